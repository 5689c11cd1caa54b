//! Why a file could not be read or written.

use std::fmt;

/// The result of reading or writing bitcode.
pub type Result<T> = std::result::Result<T, Error>;

/// A fault, and the byte of the file at which it was met.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<(ErrorKind, Option<usize>)>);

/// The cause of an [`Error`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The magic number is missing.
    #[error("not LLVM bitcode")]
    NotBitcode,
    /// DXIL looks like bitcode, but is a frozen fork of LLVM 3.7.
    #[error("this is a DXIL container, which is not supported")]
    Dxil,
    /// The module has no string table.
    #[error("bitcode older than LLVM 5 is not supported (written by {producer})")]
    TooOld {
        /// Who wrote the module.
        producer: String,
    },
    /// The module declares a format that is not compatible with the one that we know.
    #[error("bitcode of a newer format is not supported (written by {producer})")]
    TooNew {
        /// Who wrote the module.
        producer: String,
    },
    /// The file or a block ends in the middle of something.
    #[error("truncated bitcode: the data ends inside {0}")]
    Truncated(&'static str),
    /// The file contradicts itself or the format.
    #[error("corrupt bitcode: {0}")]
    Corrupt(&'static str),
    /// The work depends on the operands of a record whose layout we do not know.
    #[error("cannot follow the ids in {what}: its layout is unknown (written by {producer})")]
    UnknownRecord {
        /// The record and its block, such as "record 99 of the function block".
        what: String,
        /// Who wrote the module.
        producer: String,
    },
    /// The caller asked for an edit that would make the module invalid.
    #[error("cannot edit the module: {0}")]
    InvalidEdit(&'static str),
}

impl Error {
    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.0
    }

    /// The offset in bytes from the start of the bitcode, where the fault has one place.
    pub fn offset(&self) -> Option<usize> {
        self.0.1
    }

    #[cold]
    pub(crate) fn corrupt(what: &'static str) -> Self {
        ErrorKind::Corrupt(what).into()
    }

    pub(crate) fn unknown_record(block: u32, code: u32, producer: &str) -> Self {
        let what = format!("record {code} of {}", crate::codes::describe_block(block));
        ErrorKind::UnknownRecord { what, producer: producer.into() }.into()
    }

    /// Gives the error a place, unless it has a more exact one already.
    #[cold]
    pub(crate) fn at(mut self, offset: usize) -> Self {
        self.0.1.get_or_insert(offset);
        self
    }
}

impl From<ErrorKind> for Error {
    #[cold]
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new((kind, None)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind())?;
        self.offset().map_or(Ok(()), |offset| write!(f, " (at byte {offset})"))
    }
}

impl std::error::Error for Error {}
