//! Finds what link-time optimisation will get wrong about a link's asm, and decides how to mend it.
//!
//! The phases, each of which reads the one before:
//!
//! 1. A [`Command`] is a command line, read as its driver or linker will read it.
//! 2. The inputs are loaded, and resolved twice: as they would be without LTO, and as the linker will
//!    see them while their asm is still text.
//! 3. Each kind of [`Hazard`] is sought, and given the narrowest [`Repair`] that is right.
//! 4. [`Link::run`] links temporary copies, checks the output, and falls back if it must.
//!
//! Files and programs are reached only through the caller's [`Host`].

mod command;
mod compare;
mod hazards;
mod inputs;
mod keep;
mod loader;
mod pattern;
mod plan;
mod program;
mod repair;
mod report;
mod resolve;
mod run;
mod rustc;
mod script;
mod search;
mod sources;
mod substitutes;
mod toolchain;
mod unit;

use std::ffi::OsString;
use std::io;

pub use self::command::Command;
use self::command::Tool;
use self::hazards::Findings;
use self::inputs::Inputs;
use self::loader::Loader;
use self::plan::Plan;
pub use self::report::{Hazard, HazardKind, Repair, RepairKind, Warning};
pub use self::run::{Fallback, Outcome, Runner};
pub use crate::Host;
use crate::host;

/// What the caller asks of a [`Link`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// Shell patterns for the objects, archives and members to keep out of LTO.
    pub native: Vec<String>,
    /// Whether [`Link::run`] will follow. The command's sources then write their dependency files
    /// and the like as they are read.
    pub will_run: bool,
    /// Whether to compile even the sources that have no asm, as [`Link::link_without_lto`] needs.
    pub reads_every_source: bool,
}

/// How much intermediate code a link has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Amount {
    /// Objects and archive members.
    pub inputs: usize,
    /// Their size.
    pub bytes: usize,
}

/// A link that has been looked at.
pub struct Link<'a> {
    command: &'a Command,
    host: &'a dyn Host,
    inputs: Inputs<'a>,
    findings: Findings,
    plan: Plan,
    warnings: Vec<Warning>,
}

impl<'a> Link<'a> {
    /// Reads the inputs, finds the hazards and decides on the repairs. Nothing is linked.
    pub fn analyse(command: &'a Command, host: &'a dyn Host) -> Self {
        Self::analyse_with(command, host, &Settings::default())
    }

    /// [`Link::analyse`], with settings.
    pub fn analyse_with(command: &'a Command, host: &'a dyn Host, settings: &Settings) -> Self {
        let mut findings = Findings::default();
        let (mut inputs, plan) = match command.tool {
            _ if !command.links => Default::default(),
            Tool::Rustc => rustc::analyse(command, host),
            _ => {
                let inputs = Loader::new(command, host).load(settings);
                findings = hazards::find(command, host, &inputs, settings);
                let plan = Plan::new(command, &inputs, findings.clone());
                (inputs, plan)
            }
        };
        let mut warnings = if command.links { command.warnings.clone() } else { Vec::new() };
        warnings.append(inputs.warnings.get_mut());
        warnings.extend(inputs.units.iter().flat_map(unit::Unit::take_warnings));
        let warnings = report::few_of(warnings);
        Self { command, host, inputs, findings, plan, warnings }
    }

    /// What will go wrong if the command is run as it was given.
    pub fn hazards(&self) -> &[Hazard] {
        &self.plan.hazards
    }

    /// What [`Link::run`] or [`Link::prepare`] does about them.
    pub fn repairs(&self) -> &[Repair] {
        &self.plan.repairs
    }

    /// What could not be read, and so may hide a hazard.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Makes the files that the repairs need, and gives the program and its arguments. Without
    /// repairs, that is the command as it was given. Unlike [`Link::run`], this checks nothing.
    pub fn prepare(&self) -> io::Result<Vec<OsString>> {
        let Self { command, host, ref inputs, ref plan, .. } = *self;
        Ok(repair::Editor { command, host, inputs, plan, output: None }.apply()?.0)
    }

    /// The intermediate code that stays in LTO, and that which the repairs take out of it.
    pub fn amounts(&self) -> [Amount; 2] {
        let mut amounts = [Amount::default(); 2];
        for id in self.linked_objects() {
            let leaves = self.plan.changes.get(&id).is_some_and(|change| change.native.is_some());
            let amount = &mut amounts[usize::from(leaves)];
            amount.inputs += 1;
            amount.bytes += self.inputs.objects[id].bytes.len();
        }
        amounts
    }

    /// The objects with intermediate code that a link without LTO would take.
    fn linked_objects(&self) -> Vec<usize> {
        let mut objects =
            program::Program::new(self.command, self.host, &self.inputs).without_lto.order;
        objects.retain(|&id| !self.inputs.objects[id].units.is_empty());
        objects
    }
}
