//! Changing file-scope asm.

use crate::codes::module;
use crate::error::{ErrorKind, Result};
use crate::module::{GlobalId, Module};
use crate::tree::{Item, Record, Tree};
use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};

/// Adds lines that name these ifuncs and emit nothing. To LTO, that is a use from outside.
pub(super) fn refer_to(
    module: &Module<'_>,
    texts: &mut BTreeMap<usize, Vec<u8>>,
    ifuncs: impl Iterator<Item = GlobalId>,
) -> Result<()> {
    let old = texts.get(&0).or(module.asm.first().map(|asm| &asm.text));
    let old = old.map_or(&[][..], Vec::as_slice);
    let present = OnceCell::<HashSet<_>>::new();
    let mut added = Vec::new();
    for ifunc in ifuncs {
        let line = reference(module, ifunc)?;
        let lines = || old.split_inclusive(|&byte| byte == b'\n').collect();
        if !present.get_or_init(lines).contains(line.as_slice()) {
            added.extend(line);
        }
    }
    if !added.is_empty() {
        // At the start, no macro, condition or `.end` can hide them.
        added.extend_from_slice(old);
        texts.insert(0, added);
    }
    Ok(())
}

fn reference(module: &Module<'_>, ifunc: GlobalId) -> Result<Vec<u8>> {
    let name = module.symbol_name(ifunc)?;
    if module[ifunc].linkage.is_local() {
        return Err(ErrorKind::InvalidEdit("LLVM has no way to protect a static ifunc").into());
    }
    if name.iter().any(|byte| b"\"\\\n".contains(byte)) {
        return Err(ErrorKind::InvalidEdit("asm cannot spell the name of an ifunc").into());
    }
    let prefix = module.data_layout.mangling().private_prefix().as_bytes();
    Ok([b".set \"", prefix, b"keep.", &name, b"\", \"", &name, b"\"\n"].concat())
}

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
