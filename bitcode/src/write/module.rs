//! Encoding a module's tree, and making again the records that depend on where things land: the
//! offsets of functions, the metadata index, and the hash.

use crate::bitstream::{BitWriter, BlockInfo, Field, Writer};
use crate::codes::{block, metadata, module, value_name};
use crate::error::{Error, Result};
use crate::module::Fields;
use crate::operands::Space;
use crate::tree::{Item, Record, Tree};
use rustc_hash::FxHashMap;

/// Encodes a module that starts `origin` bytes after its identification block does.
///
/// Given the string table, it gets a new hash, if it has one at all.
pub(super) fn encode(
    tree: &Tree<'_>,
    info: &BlockInfo,
    origin: usize,
    rehash_with: Option<&[u8]>,
) -> Result<Vec<u8>> {
    let mut encoder = Encoder { writer: Writer::new(info), origin, offsets: FxHashMap::default() };
    encoder.module(tree, rehash_with)?;
    Ok(encoder.writer.finish())
}

struct Encoder<'info> {
    writer: Writer<'info>,
    origin: usize,
    /// Where each function's body is, by value id.
    offsets: FxHashMap<u64, u32>,
}

impl Encoder<'_> {
    fn module(&mut self, tree: &Tree<'_>, rehash_with: Option<&[u8]>) -> Result<()> {
        let globals = tree.records().filter(|record| record.defines == Some(Space::Value));
        let mut defined = (0..).zip(globals).filter(|(_, global)| has_body(global));
        let mut names_offset = None;
        self.writer.enter_block(tree.id, tree.width);
        for item in &tree.items {
            match (item, rehash_with) {
                (Item::Record(record), _) if record.code == module::VALUE_NAMES_OFFSET => {
                    names_offset = Some(self.placeholder(record, &[0])?);
                }
                (Item::Record(record), Some(names)) if record.code == module::HASH => {
                    self.record_with(record, &hash(self.writer.bytes(), names))?;
                }
                (Item::Block(names), _) if names.id == block::VALUE_NAMES => {
                    if let Some(position) = names_offset {
                        self.writer.patch(position, self.offset()?);
                    }
                    self.function_offsets(names)?;
                }
                (Item::Block(body), _) if body.id == block::FUNCTION => {
                    if let (Some((id, _)), Ok(offset)) = (defined.next(), self.offset()) {
                        self.offsets.insert(id, offset);
                    }
                    self.block(body)?;
                }
                _ => self.item(item)?,
            }
        }
        self.writer.end_block();
        Ok(())
    }

    /// The current place, in words from the one before the identification block.
    fn offset(&self) -> Result<u32> {
        let position = self.origin * 8 + self.writer.position();
        let words = u32::try_from(position / 32 + 1).ok().filter(|_| position.is_multiple_of(32));
        words.ok_or_else(|| Error::corrupt("a block that has an offset does not start on a word"))
    }

    fn item(&mut self, item: &Item<'_>) -> Result<()> {
        match item {
            Item::Record(record) => self.record_with(record, &record.operands),
            Item::Block(child) => self.block(child),
            Item::Abbreviation(abbreviation) => {
                self.writer.define(abbreviation);
                Ok(())
            }
        }
    }

    fn record_with(&mut self, record: &Record<'_>, operands: &[u64]) -> Result<()> {
        self.writer.record(record.abbreviation, record.code, operands, record.blob)
    }

    /// Writes a record of 32-bit zeros to be patched later, and returns where they start.
    fn placeholder(&mut self, record: &Record<'_>, zeros: &[u64]) -> Result<usize> {
        let can_patch = self.writer.fields(record.abbreviation).is_some_and(|fields| {
            fields.len() == zeros.len() + 1 && fields[1..].iter().all(|&f| f == Field::Fixed(32))
        });
        if !can_patch {
            return Err(Error::corrupt("an offset is not 32 bits wide"));
        }
        self.record_with(record, zeros)?;
        Ok(self.writer.position() - 32 * zeros.len())
    }

    fn block(&mut self, tree: &Tree<'_>) -> Result<()> {
        self.writer.enter_block(tree.id, tree.width);
        match tree.id {
            block::METADATA => self.metadata(&tree.items)?,
            _ => tree.items.iter().try_for_each(|item| self.item(item))?,
        }
        self.writer.end_block();
        Ok(())
    }

    fn function_offsets(&mut self, tree: &Tree<'_>) -> Result<()> {
        self.writer.enter_block(tree.id, tree.width);
        for item in &tree.items {
            match item {
                Item::Record(entry) if entry.code == value_name::FUNCTION_OFFSET => {
                    let misplaced = || Error::corrupt("a function's offset leads to no body");
                    let offset = *self.offsets.get(&entry.get(0)).ok_or_else(misplaced)?;
                    self.record_with(entry, &[entry.get(0), offset.into()])?;
                }
                _ => self.item(item)?,
            }
        }
        self.writer.end_block();
        Ok(())
    }

    fn metadata(&mut self, items: &[Item<'_>]) -> Result<()> {
        let mut index: Option<Index> = None;
        for run in items.chunk_by(|a, b| as_string(a).is_some() && as_string(b).is_some()) {
            let Item::Record(record) = &run[0] else {
                self.item(&run[0])?;
                continue;
            };
            match (record.code, &mut index) {
                _ if as_string(&run[0]).is_some() => self.strings(record.abbreviation, run)?,
                (metadata::INDEX_OFFSET, _) => {
                    let placeholder = self.placeholder(record, &[0, 0])?;
                    let start = self.writer.position();
                    index = Some(Index { placeholder, start, last: start, distances: Vec::new() });
                }
                (metadata::INDEX, Some(index)) => {
                    let distance = (self.writer.position() - index.start) as u64;
                    self.writer.patch(index.placeholder, distance as u32);
                    self.writer.patch(index.placeholder + 32, (distance >> 32) as u32);
                    self.record_with(record, &std::mem::take(&mut index.distances))?;
                }
                (_, index) => {
                    if let (Some(index), Some(_)) = (index, record.defines) {
                        index.add(self.writer.position());
                    }
                    self.record_with(record, &record.operands)?;
                }
            }
        }
        Ok(())
    }

    /// Joins strings into one record: `[count, offset]`, and a blob of the lengths, then the bytes.
    fn strings(&mut self, abbreviation: u32, strings: &[Item<'_>]) -> Result<()> {
        let mut lengths = BitWriter::default();
        for string in strings.iter().filter_map(as_string) {
            lengths.vbr(string.len() as u64, 6);
        }
        let mut blob = lengths.finish();
        let operands = [strings.len() as u64, blob.len() as u64];
        strings.iter().filter_map(as_string).for_each(|string| blob.extend_from_slice(string));
        self.writer.record(abbreviation, metadata::STRINGS, &operands, Some(&blob))
    }
}

/// Where each metadata node starts, so that ThinLTO can load only those that it imports.
struct Index {
    placeholder: usize,
    start: usize,
    last: usize,
    distances: Vec<u64>,
}

impl Index {
    fn add(&mut self, position: usize) {
        self.distances.push((position - self.last) as u64);
        self.last = position;
    }
}

fn as_string<'a>(item: &Item<'a>) -> Option<&'a [u8]> {
    match item {
        Item::Record(record) if record.code == metadata::STRING => record.blob,
        _ => None,
    }
}

fn has_body(global: &Record<'_>) -> bool {
    global.code == module::FUNCTION && global.get(Fields::IS_DECLARATION) == 0
}

/// What the ThinLTO cache knows a module by. Any change to its contents or names must change it.
fn hash(contents: &[u8], names: &[u8]) -> [u64; 5] {
    let mut hasher = sha1_smol::Sha1::new();
    hasher.update(names);
    hasher.update(contents);
    let digest = hasher.digest().bytes();
    std::array::from_fn(|index| u32::from_be_bytes(digest.as_chunks().0[index]).into())
}
