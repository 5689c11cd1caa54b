//! Replacing file-scope asm.

use crate::codes::module;
use crate::error::{ErrorKind, Result};
use crate::tree::{Item, Record, Tree};
use std::collections::BTreeMap;

pub(super) fn replace(tree: &mut Tree<'_>, texts: &BTreeMap<usize, Vec<u8>>) -> Result<()> {
    let mut count = 0;
    for record in tree.records_mut().filter(|record| record.code == module::ASM) {
        if let Some(text) = texts.get(&count) {
            *record = Record::of_bytes(module::ASM, text);
        }
        count += 1;
    }
    for (&index, text) in texts.range(count..) {
        // Up to LLVM 22 a second record would replace the first, so a fragment joins the last one.
        let last = tree.records_mut().filter(|record| record.code == module::ASM).last();
        if index != count {
            return Err(ErrorKind::InvalidEdit("a fragment of asm does not exist").into());
        } else if let Some(last) = last {
            let separator = (last.operands.last() != Some(&b'\n'.into())).then_some(b'\n');
            let added = separator.iter().chain(text).map(|&byte| u64::from(byte));
            last.operands = last.operands.iter().copied().chain(added).collect();
        } else {
            let version = tree.last_record(|record| record.code == module::VERSION);
            let record = Item::Record(Record::of_bytes(module::ASM, text));
            tree.items.insert(version.map_or(0, |index| index + 1), record);
        }
    }
    Ok(())
}
