//! Reading fixed and variable-width integers, least significant bit first.

use crate::error::{Error, ErrorKind, Result};

/// A position in a run of bits.
#[derive(Debug, Clone)]
pub(crate) struct BitReader<'a> {
    data: &'a [u8],
    position: usize,
    end: usize,
}

impl<'a> BitReader<'a> {
    /// Reads the bytes of `data` from `start` to `end`.
    pub(crate) fn new(data: &'a [u8], start: usize, end: usize) -> Self {
        let end = end.min(data.len());
        Self { data, position: start.min(end) * 8, end: end * 8 }
    }

    pub(crate) fn byte_offset(&self) -> usize {
        self.position / 8
    }

    pub(crate) fn bits_left(&self) -> usize {
        self.end - self.position
    }

    #[cold]
    fn truncated(&self, inside: &'static str) -> Error {
        Error::from(ErrorKind::Truncated(inside)).at(self.byte_offset())
    }

    /// Reads at most 32 bits.
    #[inline]
    pub(crate) fn fixed(&mut self, width: u32) -> Result<u64> {
        if width as usize > self.bits_left() {
            return Err(self.truncated("a record"));
        }
        let rest = &self.data[self.position / 8..];
        let word = match rest.first_chunk() {
            Some(bytes) => u64::from_le_bytes(*bytes),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let value = (word >> (self.position % 8)) & ((1 << width) - 1);
        self.position += width as usize;
        Ok(value)
    }

    /// Reads chunks of 2 to 32 bits, for as long as their top bit is set.
    #[inline]
    pub(crate) fn vbr(&mut self, width: u32) -> Result<u64> {
        let more = 1 << (width - 1);
        let (mut value, mut shift) = (0, 0);
        loop {
            let chunk = self.fixed(width)?;
            value |= (chunk & (more - 1)) << shift;
            if chunk & more == 0 {
                return Ok(value);
            }
            shift += width - 1;
            if shift >= 64 {
                return Err(Error::corrupt("a number has over 64 bits").at(self.byte_offset()));
            }
        }
    }

    /// Reads the length of a list whose items take at least `item_bits` each, so that a length
    /// that lies allocates nothing.
    #[inline]
    pub(crate) fn length(&mut self, width: u32, item_bits: u32) -> Result<usize> {
        let length = self.vbr(width)?;
        if length.saturating_mul(item_bits.into()) > self.bits_left() as u64 {
            return Err(self.truncated("a list of operands"));
        }
        Ok(length as usize)
    }

    /// Moves on to a multiple of 32 bits.
    pub(crate) fn align(&mut self) {
        self.position = self.position.next_multiple_of(32).min(self.end);
    }

    /// Takes `length` bytes that start and end on 32-bit boundaries.
    pub(crate) fn bytes(&mut self, length: u64, of: &'static str) -> Result<&'a [u8]> {
        self.align();
        if length > self.bits_left() as u64 / 8 {
            return Err(self.truncated(of));
        }
        let bytes = &self.data[self.byte_offset()..][..length as usize];
        self.position += bytes.len() * 8;
        self.align();
        Ok(bytes)
    }
}
