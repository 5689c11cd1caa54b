//! The one pass over a module block that every use of a module needs.

use super::global::Fields;
use super::{Comdat, DataLayout, Global, Module, ModuleAsm, bytes, leading, text};
use crate::bitstream::{BLOCK_INFO, Block, BlockInfo, Cursor, Entry, Record};
use crate::codes::{block, module as code};
use crate::error::{Error, ErrorKind, Result};

/// Relative value ids and a string table: LLVM 5 and later.
const MODULE_VERSION: u64 = 2;
/// Names can share their bytes, so a small file could have vast ones. Really only a comdat shares.
const MAX_NAME_OVERLAP: usize = 8;

/// What the records read so far mean for those to come.
#[derive(Default)]
struct Progress {
    has_version: bool,
    has_constants: bool,
}

impl<'a> Module<'a> {
    pub(crate) fn parse(
        stream: &'a [u8],
        module_block: Block,
        strings: Option<&'a [u8]>,
        producer: String,
    ) -> Result<Self> {
        let mut module = Self { producer, stream, ..Self::default() };
        let no_info = BlockInfo::default();
        let mut cursor = Cursor::new(stream, module_block, &no_info);
        let mut record = Record::default();
        let mut progress = Progress::default();
        let mut bodies = Vec::new();
        loop {
            match cursor.next(&mut record)? {
                Entry::Record => module
                    .add_record(&record, strings, &mut progress)
                    .map_err(|error| error.at(cursor.offset()))?,
                Entry::Block(found) => match found.id {
                    BLOCK_INFO => module.block_info = BlockInfo::read(stream, found)?,
                    block::FUNCTION => bodies.push(found),
                    block::THIN_SUMMARY | block::FULL_SUMMARY
                        if module.summary_kind().is_some() =>
                    {
                        return Err(Error::corrupt("a module has two summaries").at(found.start));
                    }
                    id => {
                        progress.has_constants |= id == block::CONSTANTS;
                        module.blocks.push(found);
                    }
                },
                Entry::Abbreviation => {}
                Entry::End => break,
            }
        }
        if !module.block_info.of(block::MODULE).is_empty() {
            let error = Error::corrupt("a module defines abbreviations for itself in advance");
            return Err(error.at(module_block.start));
        }
        if !progress.has_version {
            return Err(ErrorKind::TooOld { producer: module.producer }.into());
        }
        let names = module.globals.iter().map(|global| global.name.len());
        let names = names.chain(module.comdats.iter().map(|comdat| comdat.name.len()));
        if names.sum::<usize>() / MAX_NAME_OVERLAP > stream.len() {
            let error = Error::corrupt("the names add up to over 8 times the size of the file");
            return Err(error.at(module_block.start));
        }
        let defined: Vec<_> = (module.iter_globals())
            .filter(|(_, global)| global.function().is_some_and(|function| function.has_body))
            .map(|(id, _)| id)
            .collect();
        if defined.len() != bodies.len() {
            let error = Error::corrupt("the functions and their bodies differ in number");
            return Err(error.at(module_block.start));
        }
        module.bodies = defined.into_iter().zip(bodies).collect();
        Ok(module)
    }

    fn add_record(
        &mut self,
        record: &Record<'a>,
        strings: Option<&'a [u8]>,
        progress: &mut Progress,
    ) -> Result<()> {
        let operands = &record.operands;
        let names = strings.unwrap_or_default();
        match record.code {
            code::VERSION => {
                let producer = self.producer.clone();
                match leading(operands)? {
                    [MODULE_VERSION] if strings.is_some() => progress.has_version = true,
                    [MODULE_VERSION] => {
                        let error = ErrorKind::Truncated("the file, before its string table");
                        return Err(Error::from(error).at(self.stream.len()));
                    }
                    [..MODULE_VERSION] => return Err(ErrorKind::TooOld { producer }.into()),
                    _ => return Err(ErrorKind::TooNew { producer }.into()),
                }
            }
            code::TRIPLE => self.triple = text(operands),
            code::DATA_LAYOUT => self.data_layout = DataLayout::new(text(operands)),
            code::SOURCE_FILENAME => self.source_filename = text(operands),
            code::SECTION_NAME => self.sections.push(bytes(operands)),
            code::ASM => self.asm.push(ModuleAsm { text: bytes(operands) }),
            code::HASH => self.hash = Some(leading(operands)?.map(|word| word as u32)),
            code::COMDAT if progress.has_version => {
                self.comdats.push(Comdat::parse(operands, names)?);
            }
            code if progress.has_version && Fields::of(code).is_some() => {
                let global = Global::parse(code, operands, names)?;
                let within = |index: Option<u32>, count| index.is_none_or(|i| (i as usize) < count);
                if !within(global.section, self.sections.len())
                    || !within(global.comdat, self.comdats.len())
                {
                    return Err(Error::corrupt("a global's section or comdat does not exist"));
                }
                if progress.has_constants {
                    return Err(Error::corrupt("a global is declared after the constants"));
                }
                self.globals.push(global);
            }
            _ => {}
        }
        Ok(())
    }
}
