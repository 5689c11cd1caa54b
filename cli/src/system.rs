//! The real files and programs, for `asmlens_lto`.

use std::cell::{Cell, OnceCell};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use asmlens_driver::process::{self, Scratch};
use asmlens_lint::inline::block::Unit;
use asmlens_lint::{Finding, Linter, Rule, Severity};
use asmlens_lto::{Breach, Host};
use asmlens_targets::asmparser::{self, Loader, SearchPath};
use asmlens_targets::{Assembler, Triple};
use filebuffer::FileBuffer;
use typed_arena::Arena;

use crate::assembly::AssemblyOptions;
use crate::status::{Failure, Status};
use crate::{signals, terminal};

/// A larger file is mapped, since most of an archive or a shared library is never looked at.
const MAX_COPIED_BYTES: u64 = 128 * 1024;

/// What a shell exits with when a program is missing, and when it cannot be run.
const NOT_FOUND: u8 = 127;
const NOT_EXECUTABLE: u8 = 126;

/// The faults that a function call can hide, since it saves registers and orders memory accesses.
const CONTRACT_RULES: [Rule; 8] = [
    Rule::MissingClobber,
    Rule::InputModified,
    Rule::MissingEarlyClobber,
    Rule::MissingMemoryClobber,
    Rule::FlagsClobbered,
    Rule::UndeclaredInput,
    Rule::RedZone,
    Rule::MissingVolatile,
];

#[derive(Default)]
pub(crate) struct System {
    /// `link` has none: it takes them from its command.
    options: Option<AssemblyOptions>,
    copied: Arena<Vec<u8>>,
    mapped: Arena<FileBuffer>,
    scratch: OnceCell<Scratch>,
    folders: Cell<usize>,
    standard_input: OnceCell<Vec<u8>>,
}

impl System {
    pub(crate) fn with(options: &AssemblyOptions) -> Self {
        Self { options: Some(options.clone()), ..Self::default() }
    }

    /// Keeps standard input, so that each helper and the command can all read it.
    pub(crate) fn save_standard_input(&self) -> io::Result<()> {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes)?;
        self.standard_input.get_or_init(|| bytes);
        Ok(())
    }

    /// The user's command, with the user's standard input.
    fn command(&self, words: &[OsString]) -> io::Result<Command> {
        let mut command = Command::new(words.first().ok_or(io::ErrorKind::InvalidInput)?);
        if let Some(bytes) = self.standard_input.get() {
            let path = self.temporary_folder()?.join("stdin");
            fs::write(&path, bytes)?;
            command.stdin(File::open(path)?);
        }
        command.args(&words[1..]);
        Ok(command)
    }

    /// Runs a command that needs no watching, in this process's place.
    pub(crate) fn replace_process(&self, words: &[OsString]) -> Status {
        let outcome = self.command(words).and_then(|mut it| signals::replace_process(&mut it));
        Status::Child(outcome.unwrap_or_else(|error| cannot_run(words, error)))
    }

    /// Runs one attempt at a link. A signal, or a program that cannot be run, ends asmlens too.
    pub(crate) fn run_link(&self, words: &[OsString]) -> Output {
        let run = |mut command: Command| {
            signals::run_in_foreground(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
        };
        let status = match self.command(words).and_then(run) {
            Ok(output) if output.status.code().is_some() && !signals::was_forwarded() => {
                return output;
            }
            Ok(output) => {
                replay(&output);
                signals::end_like(output.status)
            }
            Err(error) => process::shut_down(|| cannot_run(words, error)),
        };
        std::process::exit(status.into())
    }
}

/// Prints what a command printed.
pub(crate) fn replay(output: &Output) {
    // If nobody reads it, the command's status still counts.
    let _ = io::stdout().write_all(&output.stdout).and_then(|()| io::stdout().flush());
    terminal::write_stderr(&output.stderr);
}

fn cannot_run(words: &[OsString], error: io::Error) -> u8 {
    let status = if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE };
    crate::status::report(&Failure::at(format!("cannot run `{}`", words[0].display()), error));
    status
}

impl Host for System {
    fn read(&self, path: &Path) -> io::Result<&[u8]> {
        let metadata = fs::metadata(path)?;
        match metadata.len() {
            _ if path == "/dev/null" => Ok(&[]),
            _ if !metadata.is_file() => Err(io::Error::other("not a regular file")),
            ..=MAX_COPIED_BYTES => Ok(self.copied.alloc(fs::read(path)?)),
            _ => {
                signals::fail_on_truncated_mapping();
                Ok(self.mapped.alloc(FileBuffer::open(path)?))
            }
        }
    }

    fn is_file(&self, path: &Path) -> bool {
        path.is_file()
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.sort();
        paths
    }

    fn canonical(&self, path: &Path) -> Option<PathBuf> {
        path.canonicalize().ok()
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name)
    }

    fn temporary_folder(&self) -> io::Result<PathBuf> {
        signals::watch();
        let scratch = match self.scratch.get() {
            Some(scratch) => scratch,
            None => Scratch::new().map(|new| self.scratch.get_or_init(|| new))?,
        };
        self.folders.set(self.folders.get() + 1);
        let folder = scratch.path().join(self.folders.get().to_string());
        fs::create_dir(&folder).map(|()| folder)
    }

    fn write(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, contents)
    }

    fn assembler(&self, triple: &Triple, folders: &[PathBuf]) -> Assembler {
        if let Some(options) = &self.options {
            return options.assembler_with(triple, folders);
        }
        let mut assembler = Assembler::new(triple);
        assembler.set_loader(FoldersFirst(folders.to_vec()));
        assembler
    }

    fn lint(&self, unit: &Unit) -> Vec<Breach> {
        let findings = Linter::new().check(unit).findings.into_iter();
        let exposed =
            findings.filter(|it| it.severity > Severity::Note && CONTRACT_RULES.contains(&it.rule));
        let breach = |Finding { block, message, rule, .. }| {
            Some(Breach {
                block: block?,
                message,
                is_about_memory: rule == Rule::MissingMemoryClobber,
            })
        };
        exposed.filter_map(breach).collect()
    }

    fn run(&self, words: &[OsString], folder: Option<&Path>) -> io::Result<Output> {
        signals::watch();
        let mut command = Command::new(words.first().ok_or(io::ErrorKind::InvalidInput)?);
        command.args(&words[1..]).current_dir(folder.unwrap_or(".".as_ref()));
        process::output(&mut command, self.standard_input.get().map_or(&[], Vec::as_slice))
    }
}

/// Unlike an assembler, this tries the current folder last.
struct FoldersFirst(Vec<PathBuf>);

impl FoldersFirst {
    fn find(&self, path: &Path) -> PathBuf {
        self.0.iter().map(|folder| folder.join(path)).find(|it| it.is_file()).unwrap_or(path.into())
    }
}

impl Loader for FoldersFirst {
    fn load(&mut self, path: &Path) -> io::Result<asmparser::File> {
        SearchPath::default().load(&self.find(path))
    }

    fn size(&mut self, path: &Path) -> io::Result<u64> {
        SearchPath::default().size(&self.find(path))
    }
}
