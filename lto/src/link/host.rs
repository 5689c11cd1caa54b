//! What the analysis asks of the machine. The library itself opens no file and starts no program.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Output;

use asmlens_targets::mc::wide_encoding;
use asmlens_targets::{Assembler, Triple};
use bstr::ByteSlice;

/// Files and programs, as the link command will find them.
///
/// By default a host can only read, which is enough to find most hazards but not to repair them.
#[allow(unused_variables)]
pub trait Host {
    /// The contents of a regular file. A pipe must be refused, or the linker would find it empty.
    fn read(&self, path: &Path) -> io::Result<&[u8]>;

    /// Whether there is a file at `path`.
    fn is_file(&self, path: &Path) -> bool {
        self.read(path).is_ok()
    }

    /// The paths of what is in a folder, sorted.
    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// `path` from the root, with symbolic links followed.
    fn canonical(&self, path: &Path) -> Option<PathBuf> {
        None
    }

    /// An environment variable.
    fn variable(&self, name: &str) -> Option<OsString> {
        None
    }

    /// A new, empty folder that lasts until the link has ended. The path is absolute.
    fn temporary_folder(&self) -> io::Result<PathBuf> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Writes a file in a [`Host::temporary_folder`].
    fn write(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// A new assembler that seeks the files of `.include` and `.incbin` in `folders`, in order, and
    /// then in the current folder.
    fn assembler(&self, triple: &Triple, folders: &[PathBuf]) -> Assembler {
        Assembler::new(triple)
    }

    /// Runs a helper to its end, in `folder` if one is given, and collects what it prints.
    fn run(&self, words: &[OsString], folder: Option<&Path>) -> io::Result<Output> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// The contents of a list or a script.
pub(super) fn read_text<'a>(host: &'a dyn Host, path: &Path) -> io::Result<&'a [u8]> {
    let text = host.read(path)?;
    refuse_wide_text(text).map(|()| text)
}

/// An error that names the encoding, if it is UTF-16 or UTF-32.
pub(super) fn refuse_wide_text(text: &[u8]) -> io::Result<()> {
    let refusal =
        |encoding| io::Error::other(format!("the file is in {encoding}, and is not read"));
    wide_encoding(text).map(refusal).map_or(Ok(()), Err)
}

/// One path for all the ways to name a file.
pub(super) fn identity(host: &dyn Host, path: &Path) -> PathBuf {
    host.canonical(path).unwrap_or_else(|| path.into())
}

/// Where `program` is, by the shell's rules. Symbolic links are not followed.
pub(super) fn locate(host: &dyn Host, program: &OsStr) -> Option<PathBuf> {
    let program = Path::new(program);
    if program.components().count() > 1 {
        let folder = host.canonical(program.parent()?)?;
        return Some(folder.join(program.file_name()?)).filter(|path| host.is_file(path));
    }
    let folders = host.variable("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(program)).find(|p| host.is_file(p))
}

/// Runs a helper. If it fails, the error holds the first line that says why.
pub(super) fn run(
    host: &dyn Host,
    words: &[OsString],
    folder: Option<&Path>,
) -> io::Result<Output> {
    let program = words.first().map(|word| word.to_string_lossy()).unwrap_or_default();
    let output = host
        .run(words, folder)
        .map_err(|error| io::Error::other(format!("cannot run `{program}`: {error}")))?;
    if output.status.success() {
        return Ok(output);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let line = said.lines().find(|line| line.to_ascii_lowercase().contains("error"));
    let line = line.or(said.lines().next()).map_or(output.status.to_string(), str::to_owned);
    Err(io::Error::other(format!("`{program}` failed: {line}")))
}

/// Writes `contents` to a temporary file whose name is the last part of `name`.
pub(super) fn stash(host: &dyn Host, name: &Path, contents: &[u8]) -> io::Result<PathBuf> {
    let path = host.temporary_folder()?.join(name.file_name().unwrap_or("input.o".as_ref()));
    host.write(&path, contents)?;
    Ok(path)
}

/// Bytes from a file as a word of a command.
pub(super) fn word(bytes: &[u8]) -> OsString {
    bytes.to_os_str_lossy().into()
}

/// Bytes from a file as a path.
pub(super) fn path(bytes: &[u8]) -> PathBuf {
    word(bytes).into()
}

/// The bytes of a word or a path.
pub(super) fn bytes(word: &(impl AsRef<OsStr> + ?Sized)) -> &[u8] {
    word.as_ref().as_encoded_bytes()
}
