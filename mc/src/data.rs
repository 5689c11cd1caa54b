//! What data directives put in a section.

use std::borrow::Cow;

use crate::Expr;

/// One item of a data directive: `.byte 1, 2` is two.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Data<'a> {
    /// `.byte`, `.long` and their like.
    Integer {
        /// The size in bytes: 1 to 8.
        size: u8,
        /// The value.
        value: Expr,
    },
    /// `.uleb128` or `.sleb128`.
    Leb128 {
        /// Whether it is `.sleb128`.
        signed: bool,
        /// The value.
        value: Expr,
    },
    /// A string with its escapes resolved and any terminator added, a float, or an `.octa`.
    Bytes(Cow<'a, [u8]>),
    /// `.inst` or `.insn`: an instruction given by its encoding.
    Instruction {
        /// The size in bytes, if certain.
        size: Option<u8>,
        /// The encoding.
        value: Expr,
    },
    /// `.fill`, `.skip`, `.zero` and their like.
    Fill {
        /// How many copies.
        count: Expr,
        /// The size of each, in bytes.
        size: u8,
        /// The value of each.
        value: Expr,
    },
    /// `.nops`: this many bytes of instructions that do nothing.
    Nops(Expr),
    /// `.align` and its like.
    Align {
        /// The alignment in bytes.
        alignment: u64,
        /// The padding. Without it, code is padded with no-ops and data with zeros.
        fill: Option<i64>,
        /// The most bytes to add.
        limit: Option<u64>,
    },
    /// `.org`: padding up to a place.
    Origin(Expr),
    /// `.incbin`
    File {
        /// The path, as written.
        #[cfg_attr(feature = "serde", serde(serialize_with = "crate::serialize::text"))]
        path: Cow<'a, [u8]>,
        /// How many of its bytes are included, if the loader found it.
        size: Option<u64>,
    },
}

impl Data<'_> {
    /// The same, borrowing nothing.
    pub fn into_owned(self) -> Data<'static> {
        match self {
            Self::Integer { size, value } => Data::Integer { size, value },
            Self::Leb128 { signed, value } => Data::Leb128 { signed, value },
            Self::Bytes(bytes) => Data::Bytes(bytes.into_owned().into()),
            Self::Instruction { size, value } => Data::Instruction { size, value },
            Self::Fill { count, size, value } => Data::Fill { count, size, value },
            Self::Nops(count) => Data::Nops(count),
            Self::Align { alignment, fill, limit } => Data::Align { alignment, fill, limit },
            Self::Origin(place) => Data::Origin(place),
            Self::File { path, size } => Data::File { path: path.into_owned().into(), size },
        }
    }
}
