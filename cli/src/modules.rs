//! Reads the files on the command line into modules, and reports what is wrong with them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use asmlens_driver::process::{self, Scratch};
use asmlens_lto::{DumpRequest, Host, Module, Reader};
use asmlens_targets::{Assembler, Triple};

use crate::assembly::AssemblyOptions;
use crate::input::{self, Input, Kind};
use crate::status::{Failure, Result, Status};
use crate::{render, terminal};

/// Real files and programs: `Reader::new(&options)`.
impl Host for AssemblyOptions {
    fn assembler(&self, triple: &Triple, name: &str) -> Assembler {
        Self::assembler(self, triple, name)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        input::read_regular_file(path)
    }

    fn lto_dump(&self, request: &DumpRequest<'_>) -> Option<Vec<u8>> {
        let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH")?).collect();
        let mut programs = request.programs();
        let file = |name: &String| format!("{name}{}", std::env::consts::EXE_SUFFIX);
        programs.retain(|name| folders.iter().any(|folder| folder.join(file(name)).is_file()));
        programs.first()?;
        // It leaves a stray file in the folder that it runs in.
        let folder = Scratch::new().ok()?;
        std::fs::File::create(folder.path().join("unit.o")).ok()?.write_all(request.object).ok()?;
        programs.into_iter().find_map(|program| {
            let mut command = Command::new(program);
            command.args(&request.arguments).arg("unit.o").current_dir(folder.path());
            let output =
                process::output(&mut command, &[]).ok().filter(|output| output.status.success())?;
            Some([output.stdout, output.stderr].concat())
        })
    }
}

/// Hands each module of each input to `visit`. An input that cannot be read costs only itself.
pub(crate) fn for_each(
    paths: &[PathBuf],
    options: &AssemblyOptions,
    machine_code: bool,
    mut visit: impl FnMut(Module) -> Result<()>,
) -> Result<Status> {
    let target = options.triple()?;
    let reader =
        Reader::new(options).with_target(target.as_ref()).prefer_machine_code(machine_code);
    let mut status = Status::Clean;
    let mut outcome = Ok(());
    for path in paths {
        read(path, options, &reader, &mut |module| match module {
            Ok(module) if outcome.is_ok() => {
                status = status.max(report(&module));
                outcome = visit(module);
            }
            Ok(_) => {}
            Err(failure) => status = status.max(failure.report()),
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
