//! A bitcode file: an optional wrapper header, then modules and their string tables.

use crate::bitstream::{Block, BlockInfo, Cursor};
use crate::codes::{block, identification};
use crate::error::{Error, ErrorKind, Result};
use crate::module::{Module, text};

pub(crate) const MAGIC: &[u8; 4] = b"BC\xC0\xDE";
const WRAPPER_MAGIC: &[u8; 4] = b"\xDE\xC0\x17\x0B";
const DXIL_MAGIC: &[u8; 4] = b"DXBC";
/// Magic, version, offset, size and CPU type, four bytes each.
pub(crate) const WRAPPER_SIZE: usize = 20;
/// A block's header, length and end. Fewer bytes than this are an archiver's padding.
const SMALLEST_BLOCK: usize = 12;

/// Whether `data` starts like bitcode, raw or in a wrapper.
///
/// DXIL containers count, so that [`BitcodeFile::parse`] can refuse them by name.
pub fn is_bitcode(data: &[u8]) -> bool {
    [MAGIC, WRAPPER_MAGIC, DXIL_MAGIC].iter().any(|magic| data.starts_with(*magic))
}

/// The modules of one file, or of an object's `.llvmbc` or `.llvm.lto` section.
#[derive(Debug)]
#[non_exhaustive]
pub struct BitcodeFile<'a> {
    /// At least one. A split ThinLTO unit has two, and `ld -r` joins embedded sections.
    pub modules: Vec<Module<'a>>,
    /// The Darwin wrapper header, or nothing.
    pub(crate) wrapper: &'a [u8],
    pub(crate) stream: &'a [u8],
    /// The blocks outside all others.
    pub(crate) blocks: Vec<Block>,
}

impl<'a> BitcodeFile<'a> {
    /// Reads each module's globals, and notes where the rest lies.
    pub fn parse(data: &'a [u8]) -> Result<Self> {
        let (wrapper, stream) = unwrap(data)?;
        let blocks = top_level_blocks(stream)?;
        let mut modules = Vec::new();
        // A string table serves the modules before it.
        for group in blocks.split_inclusive(|found| found.id == block::STRING_TABLE) {
            let strings = match group.last() {
                Some(&last) if last.id == block::STRING_TABLE => Some(blob(stream, last)?),
                _ => None,
            };
            let mut producer = None;
            for &found in group {
                match found.id {
                    block::IDENTIFICATION => producer = Some(read_producer(stream, found)?),
                    block::MODULE => {
                        let producer = producer.take().unwrap_or("an unknown producer".into());
                        modules.push(Module::parse(stream, found, strings, producer)?);
                    }
                    _ => {}
                }
            }
        }
        if modules.is_empty() {
            let error = Error::from(ErrorKind::Truncated("the header, before any module"));
            return Err(error.at(stream.len()));
        }
        Ok(Self { modules, wrapper, stream, blocks })
    }
}

/// Splits a file into its wrapper header, which may be empty, and its bitstream.
fn unwrap(data: &[u8]) -> Result<(&[u8], &[u8])> {
    let (header, stream) = match data.first_chunk() {
        Some(DXIL_MAGIC) => return Err(ErrorKind::Dxil.into()),
        Some(WRAPPER_MAGIC) => {
            let truncated = |inside| Error::from(ErrorKind::Truncated(inside)).at(data.len());
            let header = data.get(..WRAPPER_SIZE).ok_or_else(|| truncated("the wrapper header"))?;
            let word = |index: usize| u32::from_le_bytes(header.as_chunks().0[index]) as usize;
            let stream = data.get(word(2)..).and_then(|rest| rest.get(..word(3)));
            (header, stream.ok_or_else(|| truncated("the wrapped bitcode"))?)
        }
        _ => (&[][..], data),
    };
    if stream.starts_with(MAGIC) { Ok((header, stream)) } else { Err(ErrorKind::NotBitcode.into()) }
}

fn top_level_blocks(stream: &[u8]) -> Result<Vec<Block>> {
    let mut blocks = Vec::new();
    let mut offset = 0;
    while stream.len() - offset >= SMALLEST_BLOCK {
        // Joined sections repeat the magic number, with padding between them.
        if stream[offset..].starts_with(MAGIC) || stream[offset..].starts_with(&[0; 4]) {
            offset += 4;
            continue;
        }
        let found = Block::top_level(stream, offset)?
            .ok_or_else(|| Error::corrupt("there is data outside any block").at(offset))?;
        offset = found.end;
        blocks.push(found);
    }
    Ok(blocks)
}

pub(crate) fn blob(stream: &[u8], block: Block) -> Result<&[u8]> {
    let mut blob = &[][..];
    Cursor::new(stream, block, &BlockInfo::default()).for_each(|record| {
        blob = record.blob.unwrap_or(blob);
        Ok(())
    })?;
    Ok(blob)
}

fn read_producer(stream: &[u8], block: Block) -> Result<String> {
    let mut producer = String::new();
    Cursor::new(stream, block, &BlockInfo::default()).for_each(|record| {
        match record.code {
            identification::PRODUCER => producer = text(&record.operands),
            identification::EPOCH if record.operands != [0] => {
                return Err(ErrorKind::TooNew { producer: producer.clone() }.into());
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(producer)
}
