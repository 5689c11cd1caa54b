//! Writing a file: its wrapper, modules and string tables.

mod module;
mod strings;

pub(crate) use strings::StringTable;

use crate::bitstream::{Abbreviation, Block, BlockInfo, Field, Writer};
use crate::codes::{block, string_table};
use crate::edit::Edits;
use crate::error::{ErrorKind, Result};
use crate::file::{BitcodeFile, MAGIC, WRAPPER_SIZE, blob};
use crate::tree::Decoder;

/// Darwin's tools expect a wrapped file's size to be a multiple of this.
const WRAPPER_ALIGNMENT: usize = 16;

impl BitcodeFile<'_> {
    /// Encodes the file again, with `edits[i]` made to module `i`. Further modules stay as they are.
    ///
    /// The output keeps the input's dialect and wrapper. An edited module gets a new hash, and the
    /// file loses its precomputed symbol table, which linkers make again when they need it.
    pub fn write(&self, edits: &[Edits]) -> Result<Vec<u8>> {
        if edits.len() > self.modules.len() {
            return Err(ErrorKind::InvalidEdit("there are edits for a module too many").into());
        }
        let edits = (self.modules.iter().enumerate())
            .map(|(index, module)| edits.get(index).cloned().unwrap_or_default().needed_by(module))
            .collect::<Result<Vec<_>>>()?;
        let is_edited = edits.iter().any(|edits| !edits.is_empty());
        let drops_names =
            self.modules.iter().zip(&edits).any(|(module, edits)| edits.drops_names(module));

        let mut out = [self.wrapper, MAGIC].concat();
        let mut modules = self.modules.iter().zip(&edits);
        for group in self.blocks.split_inclusive(|found| found.id == block::STRING_TABLE) {
            let table = group.last().filter(|last| last.id == block::STRING_TABLE);
            let source = table.map(|&table| blob(self.stream, table)).transpose()?;
            let mut strings = StringTable::new(source.unwrap_or_default(), drops_names);
            // Offsets in a module count from the start of its identification block.
            let mut identification = None;
            for &found in group {
                match found.id {
                    block::MODULE => {
                        let Some((module, edits)) = modules.next() else { continue };
                        let mut tree = Decoder::new(module)?.decode(found)?;
                        if drops_names || !edits.is_empty() {
                            edits.apply(module, &mut tree, &mut strings)?;
                        }
                        let origin = identification.take().map_or(0, |start| out.len() - start);
                        let names = (!edits.is_empty()).then(|| strings.bytes());
                        out.extend(module::encode(&tree, &module.block_info, origin, names)?);
                    }
                    block::STRING_TABLE => out.extend(encode_strings(found, strings.bytes())?),
                    block::SYMBOL_TABLE if is_edited => {}
                    block::IDENTIFICATION => {
                        identification = Some(out.len());
                        self.copy(found, &mut out);
                    }
                    block::SYMBOL_TABLE => self.copy(found, &mut out),
                    id if is_edited => {
                        let what = format!("block {id}, outside any module");
                        let producer = self.modules[0].producer.clone();
                        return Err(ErrorKind::UnknownRecord { what, producer }.into());
                    }
                    _ => self.copy(found, &mut out),
                }
            }
        }
        if !self.wrapper.is_empty() {
            finish_wrapper(&mut out)?;
        }
        Ok(out)
    }

    fn copy(&self, block: Block, out: &mut Vec<u8>) {
        let info = BlockInfo::default();
        let mut header = Writer::new(&info);
        header.enter_block(block.id, block.width);
        header.patch(header.position() - 32, ((block.end - block.start) / 4) as u32);
        out.extend_from_slice(header.bytes());
        out.extend_from_slice(&self.stream[block.start..block.end]);
    }
}

fn encode_strings(old: Block, strings: &[u8]) -> Result<Vec<u8>> {
    let info = BlockInfo::default();
    let mut writer = Writer::new(&info);
    writer.enter_block(old.id, 3);
    let shape = Abbreviation::new([Field::Literal(string_table::BLOB.into()), Field::Blob])?;
    let abbreviation = writer.define(&shape);
    writer.record(abbreviation, string_table::BLOB, &[], Some(strings))?;
    Ok(writer.finish())
}

/// Fills in the header's offset and size.
fn finish_wrapper(out: &mut Vec<u8>) -> Result<()> {
    let size = u32::try_from(out.len() - WRAPPER_SIZE)
        .map_err(|_| ErrorKind::InvalidEdit("a wrapper holds at most 4 GiB"))?;
    out[8..12].copy_from_slice(&(WRAPPER_SIZE as u32).to_le_bytes());
    out[12..16].copy_from_slice(&size.to_le_bytes());
    out.resize(out.len().next_multiple_of(WRAPPER_ALIGNMENT), 0);
    Ok(())
}
