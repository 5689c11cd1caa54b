//! The real files and programs, for the analysis of a link.

use std::cell::{Cell, OnceCell};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use asmlens_lto::link::Host;
use asmlens_targets::asmparser::{self, Loader, SearchPath};
use asmlens_targets::{Assembler, Triple};
use filebuffer::FileBuffer;
use typed_arena::Arena;

use super::session::{self, Session};
use crate::status::{Failure, Result, Status};

/// A larger file is mapped, since most of an archive or a shared library is never looked at.
const MAX_COPIED_BYTES: u64 = 128 * 1024;

/// What a shell exits with when a program is missing, and when it cannot be run.
const NOT_FOUND: u8 = 127;
const NOT_EXECUTABLE: u8 = 126;

#[derive(Default)]
pub(crate) struct Machine {
    copied: Arena<Vec<u8>>,
    mapped: Arena<FileBuffer>,
    session: Session,
    folders: Cell<usize>,
    standard_input: OnceCell<PathBuf>,
}

impl Machine {
    /// Keeps standard input in a file, so that each helper and the command can all read it.
    pub(crate) fn save_standard_input(&self) -> io::Result<()> {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes)?;
        let path = self.temporary_folder()?.join("stdin");
        self.write(&path, &bytes)?;
        self.standard_input.get_or_init(|| path);
        Ok(())
    }

    fn command(&self, words: &[OsString], input: Stdio) -> io::Result<Command> {
        let mut command = Command::new(words.first().ok_or(io::ErrorKind::InvalidInput)?);
        let saved = self.standard_input.get().map(File::open).transpose()?;
        command.args(&words[1..]).stdin(saved.map_or(input, Stdio::from));
        Ok(command)
    }

    /// Runs the link, and ends as it does. If it needs no temporary file, it takes this process's place.
    pub(crate) fn finish(&self, words: &[OsString], is_repaired: bool) -> Result<Status> {
        let outcome = self.command(words, Stdio::inherit()).and_then(|mut command| {
            if !is_repaired || self.folders.get() == 0 {
                self.session.clean_up();
                return session::replace_process(&mut command);
            }
            let status = self.session.run(&mut command)?.status;
            self.session.clean_up();
            Ok(session::end_like(status))
        });
        Ok(Status::Child(outcome.unwrap_or_else(|error| {
            let code =
                if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE };
            Failure::at(format!("cannot run `{}`", words[0].display()), error).report();
            code
        })))
    }
}

impl Host for Machine {
    fn read(&self, path: &Path) -> io::Result<&[u8]> {
        let metadata = fs::metadata(path)?;
        match metadata.len() {
            _ if path == "/dev/null" => Ok(&[]),
            _ if !metadata.is_file() => Err(io::Error::other("not a regular file")),
            ..=MAX_COPIED_BYTES => Ok(self.copied.alloc(fs::read(path)?)),
            _ => Ok(self.mapped.alloc(FileBuffer::open(path)?)),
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
        self.folders.set(self.folders.get() + 1);
        self.session.with_folder(|root| {
            let folder = root.join(self.folders.get().to_string());
            fs::create_dir(&folder).map(|()| folder)
        })
    }

    fn write(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        self.session.with_folder(|_| fs::write(path, contents))
    }

    fn assembler(&self, triple: &Triple, folders: &[PathBuf]) -> Assembler {
        let mut assembler = Assembler::new(triple);
        assembler.set_loader(FoldersFirst(folders.to_vec()));
        assembler
    }

    fn run(&self, words: &[OsString], folder: Option<&Path>) -> io::Result<Output> {
        let mut command = self.command(words, Stdio::null())?;
        if let Some(folder) = folder {
            command.current_dir(folder);
        }
        self.session.run(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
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
