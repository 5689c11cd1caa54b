//! Reading input files, and telling what they are.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use asmlens_lto::file::FileKind;
use asmlens_targets::mc::{
    Contents, has_only_carriage_returns, normalize_path, wide_encoding, without_byte_order_mark,
};
use serde::de::DeserializeOwned;

pub use crate::survey::included_names;
use crate::{At, Failure, Result};

/// What an input holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Bitcode, an object file or an archive.
    Binary,
    /// Assembly as the assembler takes it.
    Assembly,
    /// Assembly that goes through the C preprocessor first.
    AssemblyWithCpp,
    /// C or C++, preprocessed or not.
    C,
    /// Rust source.
    Rust,
}

impl Kind {
    /// The kind of text that the extension of `path` promises.
    pub fn from_extension(path: &Path) -> Option<Self> {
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
pub struct Input {
    /// As it was given.
    pub path: PathBuf,
    /// For messages.
    pub name: String,
    /// Its contents.
    pub bytes: Contents,
}

impl Input {
    /// Reads the file at `path`, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self> {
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
    pub fn shown_path(&self) -> &Path {
        if self.path == Path::new("-") { Path::new(&self.name) } else { &self.path }
    }

    /// Fails if its lines end in CR alone, so that an assembler would see one line.
    pub fn refuse_lone_carriage_returns(&self) -> Result<()> {
        if has_only_carriage_returns(&self.bytes) {
            return Err(Failure::at(&self.name, "its lines end in CR alone")
                .with_help("save it with LF or CRLF line ends"));
        }
        Ok(())
    }

    /// Binary inputs are known by content, and text by extension. Other text counts as assembly,
    /// as it does for the assembler.
    pub fn kind(&self) -> Result<Kind> {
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

/// Reads a file that an input names, as a line marker may name any file at all. A device or a pipe
/// might never end, so it is refused.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    match fs::metadata(path)? {
        file if !file.is_file() => Err(io::Error::other("not a regular file")),
        file if file.len() > 512 << 20 => Err(io::Error::other("larger than the limit of 512 MiB")),
        _ => fs::read(path),
    }
}

/// `path` made absolute, without links if it exists, and without `.` and `..` in any case. An empty
/// path is the current folder.
pub fn real_path(path: &Path) -> PathBuf {
    let path = &Path::new(".").join(path);
    let absolute = || normalize_path(std::path::absolute(path).as_deref().unwrap_or(path));
    fs::canonicalize(path).unwrap_or_else(|_| absolute())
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

/// Fails if `bytes` are in UTF-16 or UTF-32.
pub fn refuse_wide_text(path: &Path, bytes: &[u8]) -> Result<()> {
    let refusal = |encoding| Failure::at(path, format!("the file is in {encoding}"));
    wide_encoding(bytes).map_or(Ok(()), |it| Err(refusal(it).with_help("save it as UTF-8")))
}
