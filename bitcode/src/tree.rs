//! Blocks decoded into memory, with the id that each record had in the file.
//!
//! Those ids stay valid as names while records come and go; only the writer renumbers.

use crate::bitstream::{self, Abbreviation, BitReader, Block, Entry, UNABBREVIATED};
use crate::codes::{block, metadata, summary};
use crate::error::{Error, Result};
use crate::module::{Module, Types, leading};
use crate::operands::{Context, Coverage, PerSpace, Space, Use, is_instruction, is_terminator};

/// LLVM nests three deep: module, function, constants.
const MAX_DEPTH: usize = 8;
/// Operands and arguments can take no bits at all, so a crafted file could decode to any size.
/// Real ones take about two words of memory for each byte.
const MAX_WORDS_PER_BYTE: usize = 16;

#[derive(Debug, Clone)]
pub(crate) struct Record<'a> {
    pub(crate) code: u32,
    pub(crate) abbreviation: u32,
    /// The space in which it takes an id.
    pub(crate) defines: Option<Space>,
    /// The id that it defines. In a function block it is the next value's, whatever the record.
    pub(crate) id: u32,
    /// In a function block, the number of instructions before it.
    pub(crate) instruction: u32,
    pub(crate) operands: Box<[u64]>,
    pub(crate) blob: Option<&'a [u8]>,
}

impl Record<'_> {
    pub(crate) fn new(code: u32, operands: impl Into<Box<[u64]>>) -> Self {
        let operands = operands.into();
        let abbreviation = UNABBREVIATED;
        Self { code, abbreviation, defines: None, id: 0, instruction: 0, operands, blob: None }
    }

    /// A record whose operands are these bytes.
    pub(crate) fn of_bytes(code: u32, bytes: &[u8]) -> Self {
        Self::new(code, bytes.iter().map(|&byte| byte.into()).collect::<Box<_>>())
    }

    /// Whether the operands are these bytes.
    pub(crate) fn spells(&self, bytes: &[u8]) -> bool {
        self.operands.iter().copied().eq(bytes.iter().map(|&byte| u64::from(byte)))
    }

    /// Changes an operand, unless the record is of an older kind that lacks it.
    pub(crate) fn set(&mut self, position: usize, value: u64) {
        if let Some(operand) = self.operands.get_mut(position) {
            *operand = value;
        }
    }

    /// An operand. Those that an older record lacks are zero.
    pub(crate) fn get(&self, position: usize) -> u64 {
        self.operands.get(position).copied().unwrap_or(0)
    }

    /// An operand that holds one more than an id, or zero for none.
    pub(crate) fn optional(&self, position: usize) -> Option<u32> {
        (self.get(position) as u32).checked_sub(1)
    }

    pub(crate) fn uses(&self, context: Context<'_>, mut visit: impl FnMut(Use)) -> Coverage {
        context.uses(self.code, &self.operands, self.id, &mut visit)
    }
}

#[derive(Debug)]
pub(crate) enum Item<'a> {
    Record(Record<'a>),
    Block(Box<Tree<'a>>),
    Abbreviation(Abbreviation),
}

/// What sets a function's block apart.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Body {
    /// The ids at which its own values and metadata start.
    pub(crate) first: PerSpace<u32>,
    /// Its arguments are values that no record defines.
    pub(crate) arguments: u32,
}

/// A block. Its table of metadata strings is split into one record for each string.
#[derive(Debug)]
pub(crate) struct Tree<'a> {
    pub(crate) id: u32,
    pub(crate) width: u32,
    pub(crate) items: Vec<Item<'a>>,
    pub(crate) body: Option<Body>,
    /// How many ids each space had at its end. A function's own end with the function.
    pub(crate) counts: PerSpace<u32>,
}

impl<'a> Tree<'a> {
    /// An empty block.
    pub(crate) fn new(id: u32) -> Self {
        Self { id, width: 4, items: Vec::new(), body: None, counts: PerSpace::default() }
    }

    pub(crate) fn context<'m>(&self, types: &'m Types) -> Context<'m> {
        let summary_version = match self.id {
            block::THIN_SUMMARY | block::FULL_SUMMARY => self
                .records()
                .find(|record| record.code == summary::VERSION)
                .map_or(0, |v| v.get(0)),
            _ => 0,
        };
        Context { block: self.id, types, summary_version }
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = &Record<'a>> {
        self.items.iter().filter_map(|item| if let Item::Record(r) = item { Some(r) } else { None })
    }

    pub(crate) fn into_records(self) -> impl Iterator<Item = Record<'a>> {
        let items = self.items.into_iter();
        items.filter_map(|item| if let Item::Record(r) = item { Some(r) } else { None })
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = &Self> {
        self.items
            .iter()
            .filter_map(|item| if let Item::Block(b) = item { Some(&**b) } else { None })
    }

    pub(crate) fn records_mut(&mut self) -> impl Iterator<Item = &mut Record<'a>> {
        let items = self.items.iter_mut();
        items.filter_map(|item| if let Item::Record(r) = item { Some(r) } else { None })
    }

    pub(crate) fn children_mut(&mut self) -> impl Iterator<Item = &mut Self> {
        let items = self.items.iter_mut();
        items.filter_map(|item| if let Item::Block(b) = item { Some(&mut **b) } else { None })
    }

    /// The nested blocks of kind `id`.
    pub(crate) fn blocks_mut(&mut self, id: u32) -> impl Iterator<Item = &mut Self> {
        self.children_mut().filter(move |child| child.id == id)
    }

    /// Removes the records for which `keep` is false. It may change the others.
    pub(crate) fn retain_records(&mut self, mut keep: impl FnMut(&mut Record<'a>) -> bool) {
        self.items.retain_mut(|item| if let Item::Record(r) = item { keep(r) } else { true });
    }

    /// Removes the nested blocks for which `remove` is true, and says whether there were any.
    pub(crate) fn remove_blocks(&mut self, remove: impl Fn(&Self) -> bool) -> bool {
        let before = self.items.len();
        self.items.retain(|item| !matches!(item, Item::Block(child) if remove(child)));
        self.items.len() < before
    }

    /// The index among the items of the last record that passes `test`.
    pub(crate) fn last_record(&self, test: impl Fn(&Record<'a>) -> bool) -> Option<usize> {
        self.items.iter().rposition(|item| matches!(item, Item::Record(record) if test(record)))
    }

    /// The records of the nested blocks of kind `id`.
    pub(crate) fn records_in(&self, id: u32) -> impl Iterator<Item = &Record<'a>> {
        self.children().filter(move |child| child.id == id).flat_map(Self::records)
    }
}

/// Decodes blocks in the file's order, counting ids as it goes.
pub(crate) struct Decoder<'m, 'a> {
    module: &'m Module<'a>,
    types: &'m Types,
    pub(crate) counts: PerSpace<u32>,
    buffer: bitstream::Record<'a>,
    /// How many more words may be decoded.
    budget: usize,
}

impl<'m, 'a> Decoder<'m, 'a> {
    pub(crate) fn new(module: &'m Module<'a>) -> Result<Self> {
        let (counts, buffer) = Default::default();
        let budget = module.stream.len().saturating_mul(MAX_WORDS_PER_BYTE);
        Ok(Self { module, types: module.types()?, counts, buffer, budget })
    }

    fn spend(&mut self, words: usize) -> Result<()> {
        let too_dense = || Error::corrupt("the module decodes to over 128 times its size");
        self.budget = self.budget.checked_sub(words).ok_or_else(too_dense)?;
        Ok(())
    }

    pub(crate) fn decode(&mut self, block: Block) -> Result<Tree<'a>> {
        self.nested(block, 0).map_err(|error| error.at(block.start))
    }

    fn nested(&mut self, block: Block, depth: usize) -> Result<Tree<'a>> {
        if depth > MAX_DEPTH {
            return Err(Error::corrupt("blocks are nested too deeply").at(block.start));
        }
        let outer = self.counts;
        let body = self.enter_function(block)?;
        let mut cursor = self.module.enter(block);
        let mut items = Vec::new();
        loop {
            match cursor.next(&mut self.buffer)? {
                Entry::Record => {
                    self.add_record(block.id, &mut items).map_err(|e| e.at(cursor.offset()))?;
                }
                Entry::Block(child) => {
                    items.push(Item::Block(Box::new(self.nested(child, depth + 1)?)));
                }
                Entry::Abbreviation => {
                    items.extend(cursor.defined().last().cloned().map(Item::Abbreviation));
                }
                Entry::End => break,
            }
        }
        items.shrink_to_fit();
        let counts = self.counts;
        if body.is_some() {
            self.counts = outer;
        }
        Ok(Tree { id: block.id, width: block.width, items, body, counts })
    }

    fn enter_function(&mut self, block: Block) -> Result<Option<Body>> {
        if block.id != block::FUNCTION {
            return Ok(None);
        }
        let function = (self.module.function_at(block)).ok_or_else(|| {
            Error::corrupt("a function lies inside another block").at(block.start)
        })?;
        let arguments = self.types.signature(self.module[function].value_type)?.1.len() as u32;
        self.spend(arguments as usize)?;
        let first = self.counts;
        self.counts[Space::Value] += arguments;
        Ok(Some(Body { first, arguments }))
    }

    fn add_record(&mut self, block: u32, items: &mut Vec<Item<'a>>) -> Result<()> {
        self.spend(size_of::<Item<'_>>() / 8 + self.buffer.operands.len())?;
        let bitstream::Record { code, abbreviation, ref operands, blob } = self.buffer;
        if (block, code) == (block::METADATA, metadata::STRINGS) {
            return self.add_strings(items);
        }
        let mut record = Record { abbreviation, blob, ..Record::new(code, operands.as_slice()) };
        if block == block::FUNCTION {
            record.id = self.counts[Space::Value];
            record.instruction = self.counts[Space::Instruction];
            self.counts[Space::Instruction] += u32::from(is_instruction(code));
            self.counts[Space::BasicBlock] += u32::from(is_terminator(code));
        }
        let context = Context { block, types: self.types, summary_version: 0 };
        record.defines = context.defines(code, operands);
        if let Some(space) = record.defines {
            record.id = self.counts[space];
            self.counts[space] += 1;
        }
        items.push(Item::Record(record));
        Ok(())
    }

    /// `[count, offset]`, then a blob of all the lengths and, at `offset`, all the bytes.
    fn add_strings(&mut self, items: &mut Vec<Item<'a>>) -> Result<()> {
        let malformed = || Error::corrupt("the table of metadata strings is malformed");
        let [count, offset] = leading(&self.buffer.operands)?;
        let blob = self.buffer.blob.unwrap_or_default();
        let (lengths, mut text) = blob.split_at_checked(offset as usize).ok_or_else(malformed)?;
        let mut lengths = BitReader::new(lengths, 0, lengths.len());
        for _ in 0..count {
            let length = lengths.vbr(6).map_err(|_| malformed())?;
            items.push(Item::Record(Record {
                abbreviation: self.buffer.abbreviation,
                defines: Some(Space::Metadata),
                id: self.counts[Space::Metadata],
                blob: Some(text.split_off(..length as usize).ok_or_else(malformed)?),
                ..Record::new(metadata::STRING, [])
            }));
            self.counts[Space::Metadata] += 1;
        }
        Ok(())
    }
}
