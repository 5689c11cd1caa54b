//! Reading one block at a time. A nested block is skipped unless the caller enters it.

use super::{
    Abbreviation, BitReader, DEFINE_ABBREVIATION, END_BLOCK, ENTER_BLOCK, FIRST_ABBREVIATION,
    Field, SET_BLOCK_ID, TOP_LEVEL_WIDTH, UNABBREVIATED,
};
use crate::error::{Error, Result};
use std::collections::BTreeMap;

/// Where a block's contents lie in the stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Block {
    /// What kind of block it is.
    pub id: u32,
    /// The width in bits of the abbreviation ids inside it.
    pub width: u32,
    /// The offset of its first byte.
    pub start: usize,
    /// The offset after its last byte.
    pub end: usize,
}

impl Block {
    /// The block outside all others that starts at byte `offset`, if one does.
    pub fn top_level(data: &[u8], offset: usize) -> Result<Option<Self>> {
        let mut bits = BitReader::new(data, offset, data.len());
        if bits.fixed(TOP_LEVEL_WIDTH)? != ENTER_BLOCK.into() {
            return Ok(None);
        }
        Self::skip(&mut bits).map(Some).map_err(|error| error.at(offset))
    }

    fn skip(bits: &mut BitReader<'_>) -> Result<Self> {
        let (id, width) = (bits.vbr(8)?, bits.vbr(4)?);
        let (Ok(id), 2..=32) = (u32::try_from(id), width) else {
            return Err(Error::corrupt("a block's header is malformed"));
        };
        bits.align();
        let words = bits.fixed(32)?;
        let start = bits.byte_offset();
        let end = start + bits.bytes(words * 4, "a block")?.len();
        Ok(Self { id, width: width as u32, start, end })
    }
}

/// A code and its operands. One value is meant to be filled again and again.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Record<'a> {
    /// What the record means within its block.
    pub code: u32,
    /// The id of the abbreviation that packs it.
    pub abbreviation: u32,
    /// The numbers after the code.
    pub operands: Vec<u64>,
    /// The bytes that end it, if its abbreviation has a blob.
    pub blob: Option<&'a [u8]>,
}

/// What [`Cursor::next`] found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    /// A record, now in the caller's buffer.
    Record,
    /// A nested block, which the cursor has moved past.
    Block(Block),
    /// A definition: see [`Cursor::defined`].
    Abbreviation,
    /// The end of the block.
    End,
}

/// The abbreviations that every block of some kind starts with.
#[derive(Debug, Clone, Default)]
pub struct BlockInfo(BTreeMap<u32, Vec<Abbreviation>>);

impl BlockInfo {
    /// Reads a block-info block.
    pub fn read(data: &[u8], block: Block) -> Result<Self> {
        let (mut info, none) = (Self::default(), Self::default());
        let mut cursor = Cursor::new(data, block, &none);
        let mut record = Record::default();
        let mut target = None;
        loop {
            match cursor.next(&mut record)? {
                Entry::Record if record.code == SET_BLOCK_ID => {
                    target = record.operands.first().and_then(|&id| u32::try_from(id).ok());
                }
                Entry::Abbreviation => {
                    let (Some(target), Some(abbreviation)) = (target, cursor.defined.pop()) else {
                        let error = Error::corrupt("a shared abbreviation is for no block");
                        return Err(error.at(cursor.offset()));
                    };
                    info.0.entry(target).or_default().push(abbreviation);
                }
                Entry::End => return Ok(info),
                Entry::Record | Entry::Block(_) => {}
            }
        }
    }

    /// The abbreviations for blocks of kind `id`.
    pub fn of(&self, id: u32) -> &[Abbreviation] {
        self.0.get(&id).map_or(&[], Vec::as_slice)
    }
}

/// Reads the entries of one block.
#[derive(Debug)]
pub struct Cursor<'a, 'info> {
    bits: BitReader<'a>,
    width: u32,
    shared: &'info [Abbreviation],
    defined: Vec<Abbreviation>,
    entry_offset: usize,
}

impl<'a, 'info> Cursor<'a, 'info> {
    /// Enters `block`, which lies in `data`.
    pub fn new(data: &'a [u8], block: Block, info: &'info BlockInfo) -> Self {
        Self {
            bits: BitReader::new(data, block.start, block.end),
            width: block.width.min(32),
            shared: info.of(block.id),
            defined: Vec::new(),
            entry_offset: block.start,
        }
    }

    /// The byte in which the latest entry starts.
    pub fn offset(&self) -> usize {
        self.entry_offset
    }

    /// The abbreviations that the block has defined so far.
    pub fn defined(&self) -> &[Abbreviation] {
        &self.defined
    }

    /// Reads the next entry.
    #[inline]
    pub fn next(&mut self, record: &mut Record<'a>) -> Result<Entry> {
        self.entry_offset = self.bits.byte_offset();
        self.entry(record).map_err(|error| error.at(self.entry_offset))
    }

    /// Calls `visit` on each remaining record, and gives its errors the record's place.
    pub fn for_each(mut self, mut visit: impl FnMut(&Record<'a>) -> Result<()>) -> Result<()> {
        let mut record = Record::default();
        loop {
            match self.next(&mut record)? {
                Entry::Record => visit(&record).map_err(|error| error.at(self.offset()))?,
                Entry::End => return Ok(()),
                Entry::Block(_) | Entry::Abbreviation => {}
            }
        }
    }

    fn entry(&mut self, record: &mut Record<'a>) -> Result<Entry> {
        match self.bits.fixed(self.width)? as u32 {
            END_BLOCK if self.bits.bits_left() < 32 => Ok(Entry::End),
            END_BLOCK => Err(Error::corrupt("a block ends before its stated length")),
            ENTER_BLOCK => Block::skip(&mut self.bits).map(Entry::Block),
            DEFINE_ABBREVIATION => {
                self.defined.push(Abbreviation::read(&mut self.bits)?);
                Ok(Entry::Abbreviation)
            }
            id => {
                record.abbreviation = id;
                record.operands.clear();
                record.blob = None;
                let code = match id {
                    UNABBREVIATED => self.unabbreviated(record)?,
                    _ => self.abbreviated(record)?,
                };
                record.code =
                    code.try_into().map_err(|_| Error::corrupt("a record's code is too large"))?;
                Ok(Entry::Record)
            }
        }
    }

    fn unabbreviated(&mut self, record: &mut Record<'a>) -> Result<u64> {
        let code = self.bits.vbr(6)?;
        for _ in 0..self.bits.length(6, 6)? {
            record.operands.push(self.bits.vbr(6)?);
        }
        Ok(code)
    }

    fn abbreviated(&mut self, record: &mut Record<'a>) -> Result<u64> {
        let index = (record.abbreviation - FIRST_ABBREVIATION) as usize;
        let fields = (self.shared.get(index))
            .or_else(|| self.defined.get(index - self.shared.len()))
            .ok_or_else(|| Error::corrupt("a record uses an undefined abbreviation"))?
            .fields();
        let bits = &mut self.bits;
        let code = fields[0].read_scalar(bits)?;
        for field in &fields[1..] {
            match field {
                Field::Array => {
                    let item = fields[fields.len() - 1];
                    let length = bits.length(6, item.min_bits())?;
                    if length > 0 && item.min_bits() == 0 {
                        return Err(Error::corrupt("the items of a list take no bits"));
                    }
                    for _ in 0..length {
                        record.operands.push(item.read_scalar(bits)?);
                    }
                    break;
                }
                Field::Blob => {
                    let length = bits.vbr(6)?;
                    record.blob = Some(bits.bytes(length, "a blob")?);
                }
                scalar => record.operands.push(scalar.read_scalar(bits)?),
            }
        }
        Ok(code)
    }
}
