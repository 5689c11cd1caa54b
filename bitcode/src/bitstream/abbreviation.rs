//! Abbreviations: the shapes in which records are packed.

use super::{BitReader, BitWriter};
use crate::error::{Error, Result};
use std::sync::Arc;

/// The widest fixed field or chunk that LLVM accepts.
const MAX_WIDTH: u64 = 32;
/// Literal fields take no bits, so without a limit a small file could stand for a vast number of
/// operands. LLVM's longest abbreviation has about a dozen fields.
const MAX_FIELDS: usize = 64;

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// A character's place in [`CHAR6`].
fn char6(value: u64) -> Option<u8> {
    Some(match u8::try_from(value).ok()? {
        letter @ b'a'..=b'z' => letter - b'a',
        letter @ b'A'..=b'Z' => letter - b'A' + 26,
        digit @ b'0'..=b'9' => digit - b'0' + 52,
        b'.' => 62,
        b'_' => 63,
        _ => return None,
    })
}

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

    #[inline(always)]
    pub(super) fn read_scalar(self, bits: &mut BitReader<'_>) -> Result<u64> {
        match self {
            Self::Literal(value) => Ok(value),
            Self::Fixed(width) => bits.fixed(width),
            Self::Vbr(width) => bits.vbr(width),
            Self::Char6 => Ok(CHAR6[bits.fixed(6)? as usize].into()),
            Self::Array | Self::Blob => Err(Error::corrupt("a list stands for a single value")),
        }
    }

    #[inline]
    fn holds(self, value: u64) -> bool {
        match self {
            Self::Literal(literal) => value == literal,
            Self::Fixed(width) => value >> width == 0,
            Self::Vbr(_) => true,
            Self::Char6 => char6(value).is_some(),
            Self::Array | Self::Blob => false,
        }
    }

    /// Writes a value that the field [holds](Self::holds).
    #[inline(always)]
    fn write_scalar(self, bits: &mut BitWriter, value: u64) {
        match self {
            Self::Fixed(width) => bits.fixed(value, width),
            Self::Vbr(width) => bits.vbr(value, width),
            Self::Char6 => bits.fixed(char6(value).unwrap_or(0).into(), 6),
            Self::Literal(_) | Self::Array | Self::Blob => {}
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
        let (scalars, _) = split(&fields);
        let has_valid_width = |field: &Field| match *field {
            Field::Fixed(width) => (1..=MAX_WIDTH).contains(&width.into()),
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

    pub(super) fn write(&self, bits: &mut BitWriter) {
        bits.vbr(self.0.len() as u64, 5);
        for &field in self.fields() {
            let (encoding, width) = match field {
                Field::Literal(value) => {
                    bits.fixed(1, 1);
                    bits.vbr(value, 8);
                    continue;
                }
                Field::Fixed(width) => (1, Some(width)),
                Field::Vbr(width) => (2, Some(width)),
                Field::Array => (3, None),
                Field::Char6 => (4, None),
                Field::Blob => (5, None),
            };
            bits.fixed(encoding << 1, 4);
            if let Some(width) = width {
                bits.vbr(width.into(), 5);
            }
        }
    }

    /// Whether a record can be packed in this shape.
    #[inline]
    pub(super) fn fits(&self, code: u32, operands: &[u64], has_blob: bool) -> bool {
        let (scalars, tail) = split(&self.0);
        let Some((leading, rest)) = operands.split_at_checked(scalars.len() - 1) else {
            return false;
        };
        let tail_fits = match tail {
            _ if has_blob != (tail == [Field::Blob]) => false,
            [_, item] if item.min_bits() > 0 => rest.iter().all(|&value| item.holds(value)),
            _ => rest.is_empty(),
        };
        tail_fits
            && scalars[0].holds(code.into())
            && scalars[1..].iter().zip(leading).all(|(field, &value)| field.holds(value))
    }

    /// Packs a record that [fits](Self::fits).
    #[inline]
    pub(super) fn write_record(
        &self,
        bits: &mut BitWriter,
        code: u32,
        operands: &[u64],
        blob: &[u8],
    ) {
        let (scalars, tail) = split(&self.0);
        let (leading, rest) = operands.split_at(scalars.len() - 1);
        scalars[0].write_scalar(bits, code.into());
        for (field, &value) in scalars[1..].iter().zip(leading) {
            field.write_scalar(bits, value);
        }
        match tail {
            [_, item] => {
                bits.vbr(rest.len() as u64, 6);
                rest.iter().for_each(|&value| item.write_scalar(bits, value));
            }
            [_] => {
                bits.vbr(blob.len() as u64, 6);
                bits.bytes(blob);
            }
            _ => {}
        }
    }
}

/// The single values, then the array and its item, the blob, or nothing.
#[inline]
fn split(fields: &[Field]) -> (&[Field], &[Field]) {
    let tail = match fields {
        [.., Field::Array, item] if item.is_scalar() => 2,
        [.., Field::Blob] => 1,
        _ => 0,
    };
    fields.split_at(fields.len() - tail)
}
