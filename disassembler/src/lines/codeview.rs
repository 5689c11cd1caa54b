//! CodeView's line table, in the `.debug$S` sections of COFF.

use std::path::Path;
use std::sync::Arc;

use super::{Lines, SourceLine};
use crate::image::{Image, number};

const LINES: u64 = 0xf2;
const STRINGS: u64 = 0xf3;
const FILES: u64 = 0xf4;
/// The longest path that is read.
const MAX_PATH: usize = 4096;

pub(super) fn read(image: &Image, lines: &mut Lines) {
    let sections = image.sections.iter().filter(|it| it.name == ".debug$S");
    let parts: Vec<_> = sections.flat_map(|it| subsections(&it.bytes)).collect();
    let of_kind = |kind| parts.iter().filter(move |it| it.0 == kind).map(|it| it.1);
    let (Some(strings), Some(files)) = (of_kind(STRINGS).next(), of_kind(FILES).next()) else {
        return;
    };
    let path = |file: u64| {
        let name = strings.get(word(files, file as usize)? as usize..)?;
        let name = name[..name.len().min(MAX_PATH)].split(|&byte| byte == 0).next()?;
        Some(Arc::from(Path::new(&*String::from_utf8_lossy(name))))
    };
    of_kind(LINES).for_each(|table| _ = read_table(table, path, lines));
}

fn word(bytes: &[u8], offset: usize) -> Option<u64> {
    number(bytes.get(offset..)?, 4, false)
}

/// The kind and the contents of each part after the version.
fn subsections(section: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    let mut offset = 4;
    std::iter::from_fn(move || {
        let (kind, size) = (word(section, offset)?, word(section, offset + 4)? as usize);
        let contents = section.get(offset + 8..)?.get(..size)?;
        offset += 8 + size.next_multiple_of(4);
        Some((kind, contents))
    })
}

/// The address and size of some code, then for each of its files a block of offsets and lines.
fn read_table(
    table: &[u8],
    path: impl Fn(u64) -> Option<Arc<Path>>,
    lines: &mut Lines,
) -> Option<()> {
    let start = word(table, 0)?;
    lines.entry(start + word(table, 8)?).or_insert(None);
    let mut blocks = table.get(12..)?;
    while !blocks.is_empty() {
        let (block, rest) = blocks.split_at_checked(word(blocks, 8)? as usize)?;
        let path = path(word(block, 0)?)?;
        for row in block.get(12..)?.chunks(8).take(word(block, 4)? as usize) {
            let line = word(row, 4)? as u32 & 0xff_ffff;
            lines.insert(
                start + word(row, 0)?,
                (line > 0).then(|| SourceLine { path: path.clone(), folder: None, line }),
            );
        }
        blocks = rest;
    }
    Some(())
}
