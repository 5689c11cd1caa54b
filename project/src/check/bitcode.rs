//! Checking objects and archives: their LLVM bitcode if they have any, else their machine code.

use std::io;
use std::path::Path;

use asmlens_bitcode::BitcodeFile;
use asmlens_lto::file::{self, FileKind};
use asmlens_lto::{Host, Reader};
use asmlens_targets::Triple;

use super::object;
use crate::discovery::Task;
use crate::input::{Input, read_file};
use crate::results::Results;
use crate::{At, Failure, Result, Session};

/// Reads the members of thin archives.
#[derive(Default)]
struct ThinArchives(typed_arena::Arena<Vec<u8>>);

impl Host for ThinArchives {
    fn read(&self, path: &Path) -> io::Result<&[u8]> {
        Ok(self.0.alloc(read_file(path)?))
    }
}

pub(crate) fn check(
    session: &Session<'_>,
    task: &Task,
    input: &Input,
    results: &mut Results,
) -> Result<()> {
    let mut has_code = false;
    Reader::new(&ThinArchives::default()).each_object(
        &input.path,
        &input.bytes,
        &mut |name, bytes| match bytes
            .at(name)
            .and_then(|bytes| check_object(session, task, name, bytes, results))
        {
            Ok(found) => has_code |= found,
            Err(failure) => results.failures.push(failure),
        },
    );
    // A NASM file may well hold only data.
    if !has_code && task.source_of_object().is_none() && results.failures.is_empty() {
        let help = "lint its source, or compile it with `clang -flto` or `rustc --emit=llvm-bc`";
        return Err(Failure::at(&input.name, "it holds no machine code and no LLVM bitcode")
            .with_help(help));
    }
    Ok(())
}

/// Checks the code in `bytes`, and tells whether there is any.
fn check_object(
    session: &Session<'_>,
    task: &Task,
    name: &str,
    bytes: &[u8],
    results: &mut Results,
) -> Result<bool> {
    let bytes = match file::bitcode(bytes) {
        Some(bitcode) => bitcode,
        None if asmlens_bitcode::is_bitcode(bytes) => bytes,
        None if FileKind::of(bytes).is_none_or(|it| it == FileKind::Import) => return Ok(false),
        None => return object::check(session, task, name, bytes, results),
    };
    let target = task.target.as_ref().map(|target| target.parse::<Triple>()).transpose();
    for module in &BitcodeFile::parse(bytes).at(name)?.modules {
        let known = target.as_ref().ok().and_then(Option::as_ref);
        let mut unit = asmlens_inline::bitcode::read(module, Path::new(name), known).at(name)?;
        if let Err(unknown) = &target {
            unit.skip_all(&unknown.to_string());
        }
        session.config.state_conventions_in(&mut unit.blocks);
        session.take(task, session.linter.check(&unit), &unit.blocks, results);
    }
    Ok(true)
}
