//! Access to files and programs. The library itself opens no file and starts no program.

use std::cell::LazyCell;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Output;

use asmlens_targets::mc::wide_encoding;
use asmlens_targets::{Assembler, Triple};
use bstr::ByteSlice;

use crate::DumpRequest;

/// Files and programs, for a [`Reader`](crate::Reader) or a [`Link`](crate::link::Link).
///
/// `()` has no files and runs nothing. A host that only reads is enough to find most of a link's
/// hazards, but not to repair them.
#[allow(unused_variables)]
pub trait Host {
    /// The contents of a regular file. A pipe must be refused, or the linker would find it empty.
    fn read(&self, path: &Path) -> io::Result<&[u8]> {
        Err(io::ErrorKind::Unsupported.into())
    }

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

    /// Writes a file, and the folders above it. It lies in a [`Host::temporary_folder`], or is a map
    /// or a dependency file that the link has just written.
    fn write(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// A new assembler that seeks the files of `.include` and `.incbin` in `folders` too. It is the
    /// place to set symbols and limits.
    fn assembler(&self, triple: &Triple, folders: &[PathBuf]) -> Assembler {
        Assembler::new(triple)
    }

    /// Runs a helper to its end, in `folder` if one is given, and collects what it prints.
    fn run(&self, words: &[OsString], folder: Option<&Path>) -> io::Result<Output> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// How the blocks of `unit` break their contract with the compiler. Without a linter, none does.
    fn lint(&self, unit: &asmlens_inline::block::Unit) -> Vec<Breach> {
        Vec::new()
    }

    /// What `lto-dump` prints on both its streams, if it is installed and succeeds.
    fn lto_dump(&self, request: &DumpRequest<'_>) -> Option<Vec<u8>> {
        // It leaves a file beside its input.
        let copy = LazyCell::new(|| stash(self, "unit.o".as_ref(), request.object).ok());
        request.programs().into_iter().find_map(|program| {
            let mut words: Vec<OsString> = vec![locate(self, program.as_ref())?.into()];
            words.extend(request.arguments.iter().map(OsString::from));
            words.push(copy.as_ref()?.into());
            let output = run(self, &words, copy.as_ref()?.parent()).ok()?;
            Some([output.stdout, output.stderr].concat())
        })
    }
}

impl Host for () {}

/// A fault in an asm statement, which a call to another file may be hiding.
#[derive(Clone, Debug)]
pub struct Breach {
    /// The index of its block.
    pub block: usize,
    /// What is wrong.
    pub message: String,
    /// Whether it is an access to memory that is not declared.
    pub is_about_memory: bool,
}

/// The contents of a list or a script.
pub(crate) fn read_text<'a>(host: &'a dyn Host, path: &Path) -> io::Result<&'a [u8]> {
    let text = host.read(path)?;
    refuse_wide_text(text).map(|()| text)
}

/// An error that names the encoding, if it is UTF-16 or UTF-32.
pub(crate) fn refuse_wide_text(text: &[u8]) -> io::Result<()> {
    let refusal =
        |encoding| io::Error::other(format!("the file is in {encoding}, and is not read"));
    wide_encoding(text).map(refusal).map_or(Ok(()), Err)
}

/// One path for all the ways to name a file.
pub(crate) fn identity(host: &dyn Host, path: &Path) -> PathBuf {
    host.canonical(path).unwrap_or_else(|| path.into())
}

/// Where `program` is, by the shell's rules. Symbolic links are not followed.
pub(crate) fn locate(host: &(impl Host + ?Sized), program: &OsStr) -> Option<PathBuf> {
    let program = Path::new(program);
    if program.components().count() > 1 {
        let folder = host.canonical(program.parent()?)?;
        return Some(folder.join(program.file_name()?)).filter(|path| host.is_file(path));
    }
    let folders = host.variable("PATH")?;
    let files = [program.to_owned(), program.with_added_extension(std::env::consts::EXE_EXTENSION)];
    let places =
        std::env::split_paths(&folders).flat_map(|it| files.clone().map(|file| it.join(file)));
    { places }.find(|path| host.is_file(path))
}

/// Runs a helper. If it fails, the error holds the first line that says why.
pub(crate) fn run(
    host: &(impl Host + ?Sized),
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
pub(crate) fn stash(
    host: &(impl Host + ?Sized),
    name: &Path,
    contents: &[u8],
) -> io::Result<PathBuf> {
    let path = host.temporary_folder()?.join(name.file_name().unwrap_or("input.o".as_ref()));
    host.write(&path, contents)?;
    Ok(path)
}

/// Bytes from a file as a word of a command.
pub(crate) fn word(bytes: &[u8]) -> OsString {
    bytes.to_os_str_lossy().into()
}

/// Bytes from a file as a path.
pub(crate) fn path(bytes: &[u8]) -> PathBuf {
    word(bytes).into()
}

/// The bytes of a word or a path.
pub(crate) fn bytes(word: &(impl AsRef<OsStr> + ?Sized)) -> &[u8] {
    word.as_ref().as_encoded_bytes()
}
