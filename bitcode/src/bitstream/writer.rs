//! Writing blocks and records.

use super::{
    Abbreviation, BitWriter, BlockInfo, DEFINE_ABBREVIATION, END_BLOCK, ENTER_BLOCK,
    FIRST_ABBREVIATION, Field, TOP_LEVEL_WIDTH, UNABBREVIATED,
};
use crate::error::{ErrorKind, Result};

/// A block that has been entered and not yet ended.
#[derive(Debug)]
struct OpenBlock<'info> {
    width: u32,
    shared: &'info [Abbreviation],
    defined: Vec<Abbreviation>,
    /// The bit after its length field.
    start: usize,
}

/// Writes a bitstream. Blocks must be ended in the order opposite to that of entering them.
#[derive(Debug)]
pub struct Writer<'info> {
    bits: BitWriter,
    info: &'info BlockInfo,
    open: Vec<OpenBlock<'info>>,
}

impl<'info> Writer<'info> {
    /// Starts outside any block. The caller writes the block-info block that `info` was read from.
    pub fn new(info: &'info BlockInfo) -> Self {
        Self { bits: BitWriter::default(), info, open: Vec::new() }
    }

    /// How many bits have been written.
    pub fn position(&self) -> usize {
        self.bits.position()
    }

    /// The bytes written so far, up to the last whole 32-bit word.
    pub fn bytes(&self) -> &[u8] {
        self.bits.words()
    }

    /// The stream.
    pub fn finish(mut self) -> Vec<u8> {
        while !self.open.is_empty() {
            self.end_block();
        }
        self.bits.finish()
    }

    fn abbreviation_id(&mut self, id: u32) {
        let width = self.open.last().map_or(TOP_LEVEL_WIDTH, |block| block.width);
        self.bits.fixed(id.into(), width);
    }

    /// Starts a block whose abbreviation ids take `width` bits, from 2 to 32.
    pub fn enter_block(&mut self, id: u32, width: u32) {
        let width = width.clamp(TOP_LEVEL_WIDTH, 32);
        self.abbreviation_id(ENTER_BLOCK);
        self.bits.vbr(id.into(), 8);
        self.bits.vbr(width.into(), 4);
        self.bits.align();
        self.bits.fixed(0, 32);
        let (shared, start) = (self.info.of(id), self.position());
        self.open.push(OpenBlock { width, shared, defined: Vec::new(), start });
    }

    /// Ends the innermost block, if there is one.
    pub fn end_block(&mut self) {
        let Some(block) = self.open.pop() else { return };
        self.bits.fixed(END_BLOCK.into(), block.width);
        self.bits.align();
        self.patch(block.start - 32, ((self.position() - block.start) / 32) as u32);
    }

    /// Overwrites 32 bits that have been written, from bit `position` on.
    pub(crate) fn patch(&mut self, position: usize, value: u32) {
        self.bits.patch(position, value);
    }

    /// Defines the current block's next abbreviation, and returns its id.
    pub fn define(&mut self, abbreviation: &Abbreviation) -> u32 {
        self.abbreviation_id(DEFINE_ABBREVIATION);
        abbreviation.write(&mut self.bits);
        let Some(block) = self.open.last_mut() else { return UNABBREVIATED };
        block.defined.push(abbreviation.clone());
        FIRST_ABBREVIATION + (block.shared.len() + block.defined.len() - 1) as u32
    }

    /// The fields of one of the current block's abbreviations.
    pub(crate) fn fields(&self, abbreviation: u32) -> Option<&[Field]> {
        self.open.last()?.abbreviation(abbreviation).map(Abbreviation::fields)
    }

    /// Writes a record with this abbreviation if it fits, and in full if not.
    ///
    /// Only an abbreviation can hold a blob, so such a record must fit.
    pub fn record(
        &mut self,
        abbreviation: u32,
        code: u32,
        operands: &[u64],
        blob: Option<&[u8]>,
    ) -> Result<()> {
        if let Some(block) = self.open.last()
            && let Some(shape) = block.abbreviation(abbreviation)
            && shape.fits(code, operands, blob.is_some())
        {
            self.bits.fixed(abbreviation.into(), block.width);
            shape.write_record(&mut self.bits, code, operands, blob.unwrap_or_default());
            return Ok(());
        }
        if blob.is_some() {
            return Err(ErrorKind::InvalidEdit("a blob does not fit its abbreviation").into());
        }
        self.abbreviation_id(UNABBREVIATED);
        self.bits.vbr(code.into(), 6);
        self.bits.vbr(operands.len() as u64, 6);
        for &operand in operands {
            self.bits.vbr(operand, 6);
        }
        Ok(())
    }
}

impl OpenBlock<'_> {
    fn abbreviation(&self, id: u32) -> Option<&Abbreviation> {
        let index = id.checked_sub(FIRST_ABBREVIATION)? as usize;
        let found = self.shared.get(index).or_else(|| self.defined.get(index - self.shared.len()));
        found.filter(|_| u64::from(id) >> self.width == 0)
    }
}
