//! Reading and writing fixed and variable-width integers, least significant bit first.

use crate::error::{Error, ErrorKind, Result};

/// What one load of eight bytes is sure to give, wherever in its first byte it starts.
const PEEK_BITS: u32 = 57;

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

    #[inline]
    pub(crate) fn bits_left(&self) -> usize {
        self.end - self.position
    }

    #[cold]
    fn truncated(&self, inside: &'static str) -> Error {
        Error::from(ErrorKind::Truncated(inside)).at(self.byte_offset())
    }

    /// The next [`PEEK_BITS`] bits or more, some of which may lie past the end.
    #[inline]
    fn peek(&self) -> u64 {
        let rest = &self.data[self.position / 8..];
        let word = match rest.first_chunk() {
            Some(bytes) => u64::from_le_bytes(*bytes),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        word >> (self.position % 8)
    }

    #[inline]
    fn advance(&mut self, bits: u32) -> Result<()> {
        if bits as usize > self.bits_left() {
            return Err(self.truncated("a record"));
        }
        self.position += bits as usize;
        Ok(())
    }

    /// Reads at most 32 bits.
    #[inline]
    pub(crate) fn fixed(&mut self, width: u32) -> Result<u64> {
        let value = self.peek() & ((1 << width) - 1);
        self.advance(width).map(|()| value)
    }

    /// Reads chunks of 2 to 32 bits, for as long as their top bit is set.
    #[inline(always)]
    pub(crate) fn vbr(&mut self, width: u32) -> Result<u64> {
        let (word, more) = (self.peek(), 1 << (width - 1));
        let (mut value, mut used, mut shift) = (0, 0, 0);
        while used + width <= PEEK_BITS {
            let chunk = word >> used;
            value |= (chunk & (more - 1)) << shift;
            used += width;
            if chunk & more == 0 {
                return self.advance(used).map(|()| value);
            }
            shift += width - 1;
        }
        self.long_vbr(width)
    }

    #[cold]
    fn long_vbr(&mut self, width: u32) -> Result<u64> {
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

/// A growing run of bits.
#[derive(Debug, Default)]
pub(crate) struct BitWriter {
    words: Vec<u8>,
    /// The bits after the last whole word: fewer than 32.
    pending: u64,
    pending_count: u32,
}

impl BitWriter {
    pub(crate) fn position(&self) -> usize {
        self.words.len() * 8 + self.pending_count as usize
    }

    pub(crate) fn words(&self) -> &[u8] {
        &self.words
    }

    pub(crate) fn finish(mut self) -> Vec<u8> {
        self.align();
        self.words
    }

    /// Writes a value that fits in `width` bits, at most 32.
    #[inline]
    pub(crate) fn fixed(&mut self, value: u64, width: u32) {
        self.pending |= value << self.pending_count;
        self.pending_count += width;
        if self.pending_count >= 32 {
            self.words.extend_from_slice(&(self.pending as u32).to_le_bytes());
            self.pending >>= 32;
            self.pending_count -= 32;
        }
    }

    #[inline(always)]
    pub(crate) fn vbr(&mut self, mut value: u64, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed(value & (more - 1) | more, width);
            value >>= width - 1;
        }
        self.fixed(value, width);
    }

    pub(crate) fn align(&mut self) {
        self.fixed(0, (32 - self.pending_count) % 32);
    }

    /// Writes bytes that start and end on 32-bit boundaries.
    pub(crate) fn bytes(&mut self, bytes: &[u8]) {
        self.align();
        self.words.extend_from_slice(bytes);
        self.words.resize(self.words.len().next_multiple_of(4), 0);
    }

    /// Overwrites 32 bits that have been written.
    pub(crate) fn patch(&mut self, position: usize, value: u32) {
        let flushed = self.words.len() * 8;
        for (index, at) in (position..position + 32).enumerate() {
            let bit = value >> index & 1;
            match at.checked_sub(flushed) {
                Some(at) => self.pending = self.pending & !(1 << at) | u64::from(bit) << at,
                None => {
                    let byte = &mut self.words[at / 8];
                    *byte = *byte & !(1 << (at % 8)) | (bit as u8) << (at % 8);
                }
            }
        }
    }
}
