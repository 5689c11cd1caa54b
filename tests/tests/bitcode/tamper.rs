//! Making bitcode that no LLVM writes, by changing the records of a real file.

use asmlens_bitcode::bitstream::{BLOCK_INFO, Block, BlockInfo, Cursor, Entry, Record, Writer};

pub(crate) const MODULE: u32 = 8;
pub(crate) const FUNCTION: u32 = 12;
pub(crate) const IDENTIFICATION: u32 = 13;
pub(crate) const METADATA: u32 = 15;
pub(crate) const SUMMARY: u32 = 20;

/// Copies a file. `change` gets each record and its block's id, and may return one to add after it.
pub(crate) fn tamper(
    data: &[u8],
    mut change: impl FnMut(u32, &mut Record<'_>) -> Option<(u32, Vec<u64>)>,
) -> Vec<u8> {
    let mut blocks: Vec<Block> = Vec::new();
    while let offset = blocks.last().map_or(4, |last| last.end)
        && offset < data.len()
    {
        blocks.extend(Block::top_level(data, offset).unwrap());
    }
    let info = block_info(data, *blocks.iter().find(|block| block.id == MODULE).unwrap());
    let mut writer = Writer::new(&info);
    blocks.into_iter().for_each(|block| copy(data, block, &info, &mut writer, &mut change));
    [&data[..4], &writer.finish()].concat()
}

fn block_info(data: &[u8], module: Block) -> BlockInfo {
    let (none, mut record) = (BlockInfo::default(), Record::default());
    let mut cursor = Cursor::new(data, module, &none);
    loop {
        if let Entry::Block(block @ Block { id: BLOCK_INFO, .. }) =
            cursor.next(&mut record).unwrap()
        {
            return BlockInfo::read(data, block).unwrap();
        }
    }
}

fn copy(
    data: &[u8],
    block: Block,
    info: &BlockInfo,
    writer: &mut Writer<'_>,
    change: &mut impl FnMut(u32, &mut Record<'_>) -> Option<(u32, Vec<u64>)>,
) {
    let (mut cursor, mut record) = (Cursor::new(data, block, info), Record::default());
    writer.enter_block(block.id, block.width);
    loop {
        match cursor.next(&mut record).unwrap() {
            Entry::Record => {
                let added =
                    if record.blob.is_none() { change(block.id, &mut record) } else { None };
                writer
                    .record(record.abbreviation, record.code, &record.operands, record.blob)
                    .unwrap();
                if let Some((code, operands)) = added {
                    writer.record(0, code, &operands, None).unwrap();
                }
            }
            Entry::Block(child) => copy(data, child, info, writer, change),
            Entry::Abbreviation => drop(writer.define(cursor.defined().last().unwrap())),
            Entry::End => return writer.end_block(),
        }
    }
}
