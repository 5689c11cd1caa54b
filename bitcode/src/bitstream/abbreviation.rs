//! Abbreviations: the shapes in which records are packed.

use super::BitReader;
use crate::error::{Error, Result};
use std::sync::Arc;

/// The widest fixed field or chunk that LLVM accepts.
const MAX_WIDTH: u64 = 32;
/// Literal fields take no bits, so without a limit a small file could stand for a vast number of
/// operands. LLVM's longest abbreviation has about a dozen fields.
const MAX_FIELDS: usize = 64;

pub(super) const CHAR6: &[u8; 64] =
    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// How one part of a record is packed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    /// Always this value; it takes no bits.
    Literal(u64),
    /// This many bits.
    Fixed(u32),
    /// Chunks of this many bits.
    Vbr(u32),
    /// A letter, digit, `.` or `_` in six bits.
    Char6,
    /// All further operands, each packed as the next (and last) field says.
    Array,
    /// Aligned bytes that end the record.
    Blob,
}

impl Field {
    /// The fewest bits that a value takes.
    pub(super) fn min_bits(self) -> u32 {
        match self {
            Self::Fixed(width) | Self::Vbr(width) => width,
            Self::Char6 => 6,
            Self::Literal(_) | Self::Array | Self::Blob => 0,
        }
    }

    fn is_scalar(self) -> bool {
        !matches!(self, Self::Array | Self::Blob)
    }

    #[inline]
    pub(super) fn read_scalar(self, bits: &mut BitReader<'_>) -> Result<u64> {
        match self {
            Self::Literal(value) => Ok(value),
            Self::Fixed(width) => bits.fixed(width),
            Self::Vbr(width) => bits.vbr(width),
            Self::Char6 => Ok(CHAR6[bits.fixed(6)? as usize].into()),
            Self::Array | Self::Blob => Err(Error::corrupt("a list stands for a single value")),
        }
    }
}

/// The fields of a record, starting with its code.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Abbreviation(Arc<[Field]>);

impl Abbreviation {
    /// Checks that the fields describe a record.
    pub fn new(fields: impl Into<Arc<[Field]>>) -> Result<Self> {
        let fields = fields.into();
        let scalars = match &*fields {
            [scalars @ .., Field::Array, item] if item.is_scalar() => scalars,
            [scalars @ .., Field::Blob] => scalars,
            scalars => scalars,
        };
        let has_valid_width = |field: &Field| match *field {
            Field::Fixed(width) => u64::from(width) <= MAX_WIDTH,
            Field::Vbr(width) => (2..=MAX_WIDTH).contains(&width.into()),
            _ => true,
        };
        let valid = (1..=MAX_FIELDS).contains(&scalars.len())
            && scalars.iter().all(|field| field.is_scalar())
            && fields.iter().all(has_valid_width);
        if valid { Ok(Self(fields)) } else { Err(Error::corrupt("an abbreviation is malformed")) }
    }

    /// The fields.
    pub fn fields(&self) -> &[Field] {
        &self.0
    }

    pub(super) fn read(bits: &mut BitReader<'_>) -> Result<Self> {
        let count = bits.length(5, 4)?;
        let mut fields = Vec::with_capacity(count.min(MAX_FIELDS));
        for _ in 0..count {
            fields.push(if bits.fixed(1)? == 1 {
                Field::Literal(bits.vbr(8)?)
            } else {
                match bits.fixed(3)? {
                    kind @ (1 | 2) => match bits.vbr(5)?.min(MAX_WIDTH + 1) as u32 {
                        // clang writes these when a table has one entry, such as a single type.
                        0 => Field::Literal(0),
                        width if kind == 1 => Field::Fixed(width),
                        width => Field::Vbr(width),
                    },
                    3 => Field::Array,
                    4 => Field::Char6,
                    5 => Field::Blob,
                    _ => return Err(Error::corrupt("an abbreviation has an unknown encoding")),
                }
            });
        }
        Self::new(fields)
    }
}
