//! Reading the files that are named on the command line, and telling what they are.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use asmlens_lto::file::FileKind;
use asmlens_targets::mc::{
    Contents, has_only_carriage_returns, wide_encoding, without_byte_order_mark,
};
use serde::de::DeserializeOwned;

use crate::status::{At, Failure, Result};

/// What an input holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Bitcode, an object file or an archive.
    Binary,
    /// Assembly as the assembler takes it.
    Assembly,
    /// Assembly that goes through the C preprocessor first.
    AssemblyWithCpp,
    /// C or C++, preprocessed or not.
    C,
    Rust,
}

impl Kind {
    /// The kind of text that the extension of `path` promises.
    pub(crate) fn from_extension(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()? {
            "s" | "asm" | "ASM" => Self::Assembly,
            "S" | "sx" => Self::AssemblyWithCpp,
            "c" | "i" | "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CPP" | "ii" => Self::C,
            "m" | "mm" | "cppm" | "ccm" | "cxxm" | "c++m" | "ixx" => Self::C,
            _ if is_header(path) => Self::C,
            "rs" | "RS" => Self::Rust,
            _ => return None,
        })
    }
}

/// A file, or standard input, read whole.
pub(crate) struct Input {
    /// As it was given.
    pub(crate) path: PathBuf,
    /// For messages.
    pub(crate) name: String,
    pub(crate) bytes: Contents,
}

impl Input {
    /// Reads the file at `path`, or standard input for `-`.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let (name, bytes) = if path == "-" {
            let mut bytes = Vec::new();
            io::stdin().read_to_end(&mut bytes).at("<stdin>")?;
            ("<stdin>".into(), bytes.into())
        } else {
            (path.display().to_string(), fs::read(path).at(path)?.into())
        };
        Ok(Self { path: path.into(), name, bytes })
    }

    /// The path, or for standard input its name.
    pub(crate) fn shown_path(&self) -> &Path {
        if self.path == Path::new("-") { Path::new(&self.name) } else { &self.path }
    }

    /// With such line ends, an assembler would see one line.
    pub(crate) fn refuse_lone_carriage_returns(&self) -> Result<()> {
        if has_only_carriage_returns(&self.bytes) {
            return Err(Failure::at(&self.name, "its lines end in CR alone")
                .with_help("save it with LF or CRLF line ends"));
        }
        Ok(())
    }

    /// Binary inputs are known by content, and text by extension. Other text counts as assembly,
    /// as it does for the assembler.
    pub(crate) fn kind(&self) -> Result<Kind> {
        if FileKind::of(&self.bytes).is_some() {
            return Ok(Kind::Binary);
        }
        refuse_wide_text(self.name.as_ref(), &self.bytes)?;
        match self.path.extension().and_then(|extension| extension.to_str()) {
            Some("bc" | "o" | "obj" | "a" | "lib" | "rlib" | "so") if self.bytes.is_empty() => {
                Err(Failure::at(&self.name, "the file is empty"))
            }
            Some("bc" | "o" | "obj" | "a" | "lib" | "rlib" | "so") => {
                Err(Failure::at(&self.name, "not bitcode, an object file or an archive"))
            }
            Some("ll") => Err(Failure::at(&self.name, "LLVM IR in text form is not read")
                .with_help("turn it into bitcode with `llvm-as`")),
            _ => Ok(Kind::from_extension(&self.path).unwrap_or(Kind::Assembly)),
        }
    }
}

/// Reads a file that a line marker names, which may be any file at all.
pub(crate) fn read_original(path: &Path) -> Option<Vec<u8>> {
    const MAX_SIZE: u64 = 16 << 20;
    size_of_regular_file(path).ok().filter(|&size| size < MAX_SIZE)?;
    fs::read(path).ok()
}

/// A device or a pipe might never end, so it is refused.
pub(crate) fn size_of_regular_file(path: &Path) -> io::Result<u64> {
    match fs::metadata(path)? {
        file if file.is_file() => Ok(file.len()),
        _ => Err(io::Error::other("not a regular file")),
    }
}

/// Whether the extension of `path` promises C or C++ that is meant to be included.
pub(crate) fn is_header(path: &Path) -> bool {
    const ENDS: [&str; 12] =
        ["h", "hh", "hpp", "hxx", "h++", "H", "HPP", "inl", "ipp", "tcc", "tpp", "txx"];
    path.extension().is_some_and(|end| ENDS.iter().any(|it| end == *it))
}

/// Whether the extension of `path` promises C or C++ that has been preprocessed.
pub(crate) fn is_preprocessed(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "i" || end == "ii")
}

/// `path` without `.` and `folder/..`, whether or not it exists.
pub(crate) fn plain_path(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            _ => plain.push(part),
        }
        plain
    })
}

/// A file of settings as text, without any byte-order mark. Its comments may be in Latin-1.
pub(crate) fn text<'a>(path: &Path, bytes: &'a [u8]) -> Result<Cow<'a, str>> {
    refuse_wide_text(path, bytes)?;
    Ok(String::from_utf8_lossy(without_byte_order_mark(bytes)))
}

/// Parses a JSON file. A failure names the line and column.
pub(crate) fn parse_json<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    serde_json::from_str(&text(path, bytes)?).map_err(|error| {
        let (line, column, message) = (error.line(), error.column().max(1), error.to_string());
        let message = message.rsplit_once(" at line ").map_or(&*message, |(words, _)| words);
        Failure::new(format!("{}:{line}:{column}: {message}", path.display()))
    })
}

pub(crate) fn refuse_wide_text(path: &Path, bytes: &[u8]) -> Result<()> {
    let refusal = |encoding| Failure::at(path, format!("the file is in {encoding}"));
    wide_encoding(bytes).map_or(Ok(()), |it| Err(refusal(it).with_help("save it as UTF-8")))
}
