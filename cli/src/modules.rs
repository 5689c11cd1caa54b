//! Reads the files on the command line into modules, and reports what is wrong with them.

use std::path::{Path, PathBuf};

use asmlens_lto::{Module, Reader};
use asmlens_project::input::{Input, Kind};

use crate::assembly::AssemblyOptions;
use crate::status::{Failure, Result, Status};
use crate::system::System;
use crate::{render, terminal};

/// Hands each module of each input to `visit`. An input that cannot be read costs only itself.
pub(crate) fn for_each(
    paths: &[PathBuf],
    options: &AssemblyOptions,
    machine_code: bool,
    mut visit: impl FnMut(Module) -> Result<()>,
) -> Result<Status> {
    let target = options.triple()?;
    let system = System::with(options);
    let reader =
        Reader::new(&system).with_target(target.as_ref()).prefer_machine_code(machine_code);
    let mut status = Status::Clean;
    let mut outcome = Ok(());
    for path in paths {
        read(path, options, &reader, &mut |module| match module {
            Ok(module) if outcome.is_ok() => {
                status = status.max(report(&module));
                outcome = visit(module);
            }
            Ok(_) => {}
            Err(failure) => status = status.max(crate::status::report(&failure)),
        });
        std::mem::replace(&mut outcome, Ok(()))?;
    }
    Ok(status)
}

fn read(
    path: &Path,
    options: &AssemblyOptions,
    reader: &Reader<'_>,
    visit: &mut dyn FnMut(Result<Module>),
) {
    match Input::read(path).and_then(|input| Ok((input.kind()?, input))) {
        Ok((Kind::Binary, input)) => {
            reader.each_module(input.shown_path(), &input.bytes, &mut |module| {
                visit(module.map_err(|error| Failure::at(&error.name, error.cause)));
            })
        }
        Ok((_, input)) => visit(
            options.text(input).map(|text| reader.assembly(&text.name, text.bytes, &text.triple)),
        ),
        Err(failure) => visit(Err(failure)),
    }
}

/// Draws a module's diagnostics, and gives the status that they earn.
pub(crate) fn report(module: &Module) -> Status {
    let status = render::assembly::print(&module.sources, &module.diagnostics);
    if !module.is_complete() {
        terminal::incomplete(&module.name);
    }
    status
}
