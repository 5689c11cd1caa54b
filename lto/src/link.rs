//! Finds what link-time optimisation will get wrong about a link's asm, and decides how to mend it.
//!
//! The phases, each of which reads the one before:
//!
//! 1. A [`Command`] is a command line, read as its driver or linker will read it.
//! 2. The inputs are loaded, and resolved twice: as they would be without LTO, and as the linker will
//!    see them while their asm is still text.
//! 3. Each kind of [`Hazard`] is sought, and given the narrowest [`Repair`] that is right.
//! 4. [`Link::prepare`] makes the temporary files, and gives the command to run.
//!
//! Files and programs are reached only through the caller's [`Host`].

mod command;
mod exports;
mod hazards;
mod inputs;
mod plan;
mod program;
mod repair;
mod report;
mod resolve;
mod rustc;
mod script;
mod search;
mod toolchain;
mod unit;

use std::ffi::OsString;
use std::io;

pub use self::command::Command;
use self::command::Tool;
use self::inputs::{Inputs, Loader};
use self::plan::Plan;
pub use self::report::{Hazard, HazardKind, Repair, RepairKind, Warning};
pub use crate::Host;
use crate::host;

/// A link that has been looked at.
pub struct Link<'a> {
    command: &'a Command,
    host: &'a dyn Host,
    inputs: Inputs<'a>,
    plan: Plan,
    warnings: Vec<Warning>,
}

impl<'a> Link<'a> {
    /// Reads the inputs, finds the hazards and decides on the repairs. Nothing is linked.
    pub fn analyse(command: &'a Command, host: &'a dyn Host) -> Self {
        let (mut inputs, plan) = match command.tool {
            _ if !command.links => Default::default(),
            Tool::Rustc => rustc::analyse(command, host),
            _ => {
                let inputs = Loader::new(command, host).load();
                let plan = Plan::new(command, &inputs, hazards::find(command, host, &inputs));
                (inputs, plan)
            }
        };
        let mut warnings = if command.links { command.warnings.clone() } else { Vec::new() };
        warnings.append(inputs.warnings.get_mut());
        warnings.extend(inputs.units.iter().flat_map(unit::Unit::take_warnings));
        let warnings = report::few_of(warnings);
        Self { command, host, inputs, plan, warnings }
    }

    /// What will go wrong if the command is run as it was given.
    pub fn hazards(&self) -> &[Hazard] {
        &self.plan.hazards
    }

    /// What [`Link::prepare`] does about them.
    pub fn repairs(&self) -> &[Repair] {
        &self.plan.repairs
    }

    /// What could not be read, and so may hide a hazard.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Makes the files that the repairs need, and gives the program and its arguments. Without
    /// repairs, that is the command as it was given.
    pub fn prepare(&self) -> io::Result<Vec<OsString>> {
        repair::apply(self.command, self.host, &self.inputs, &self.plan)
    }
}
