//! The real files and programs, for `asmlens_lto`.

use std::cell::{Cell, OnceCell};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use asmlens_driver::process::{self, Scratch};
use asmlens_lto::Host;
use asmlens_targets::asmparser::{self, Loader, SearchPath};
use asmlens_targets::{Assembler, Triple};
use filebuffer::FileBuffer;
use typed_arena::Arena;

use crate::assembly::AssemblyOptions;
use crate::signals;
use crate::status::{Failure, Result, Status};

/// A larger file is mapped, since most of an archive or a shared library is never looked at.
const MAX_COPIED_BYTES: u64 = 128 * 1024;

/// What a shell exits with when a program is missing, and when it cannot be run.
const NOT_FOUND: u8 = 127;
const NOT_EXECUTABLE: u8 = 126;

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

    /// Runs the link, and ends as it does. If it needs no temporary file, it takes this process's place.
    pub(crate) fn finish(&self, words: &[OsString], is_repaired: bool) -> Result<Status> {
        let outcome = self.command(words).and_then(|mut command| {
            if !is_repaired || self.folders.get() == 0 {
                return signals::replace_process(&mut command);
            }
            Ok(signals::end_like(signals::run_in_foreground(&mut command)?.status))
        });
        Ok(Status::Child(outcome.unwrap_or_else(|error| {
            let code =
                if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE };
            crate::status::report(&Failure::at(
                format!("cannot run `{}`", words[0].display()),
                error,
            ));
            code
        })))
    }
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
