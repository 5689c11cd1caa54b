//! Cutting the references to debug info. The [sweep](super::sweep) then removes the info itself.

use super::loops;
use crate::codes::{block, function, metadata, module as code};
use crate::error::Result;
use crate::module::{Module, bytes};
use crate::operands::{Call, is_debug_note, is_instruction};
use crate::tree::{Item, Record, Tree};

/// The attachments that are debug info, or point into it.
const DEBUG_KINDS: [&str; 3] = ["dbg", "heapallocsite", "DIAssignID"];

pub(super) fn is_debug_name(name: &[u8]) -> bool {
    name.starts_with(b"llvm.dbg.")
}

pub(super) fn strip(module: &Module<'_>, tree: &mut Tree<'_>) -> Result<()> {
    remove_intrinsics(module, tree, is_debug_name);
    let mut kinds = Vec::new();
    for name in DEBUG_KINDS {
        kinds.extend(module.metadata_kind(name)?);
    }
    let is_debug = |kind, _| kinds.contains(&kind);
    for table in tree.blocks_mut(block::METADATA) {
        remove_named(table, |name| is_debug_name(name) || name == b"llvm.gcov");
        table.retain_records(|r| r.code != metadata::GLOBAL_ATTACHMENT || detach(r, is_debug));
    }
    for body in tree.blocks_mut(block::FUNCTION) {
        body.retain_records(|record| !is_debug_note(record.code));
        for attachments in body.blocks_mut(block::ATTACHMENTS) {
            attachments.retain_records(|r| r.code != metadata::ATTACHMENT || detach(r, is_debug));
        }
    }
    loops::strip_locations(module, tree)
}

pub(super) fn strip_declares(module: &Module<'_>, tree: &mut Tree<'_>) {
    use function::{DEBUG_DECLARE, DEBUG_DECLARE_VALUE};
    remove_intrinsics(module, tree, |name| name == b"llvm.dbg.declare");
    for body in tree.blocks_mut(block::FUNCTION) {
        body.retain_records(|record| !matches!(record.code, DEBUG_DECLARE | DEBUG_DECLARE_VALUE));
    }
}

/// Removes pairs of kind and node from a record of attachments, and says whether any are left.
pub(super) fn detach(record: &mut Record<'_>, mut remove: impl FnMut(u64, u32) -> bool) -> bool {
    // The global or instruction comes first; a function's own attachments have neither.
    let (owner, pairs) = record.operands.split_at(record.operands.len() % 2);
    if !pairs.as_chunks().0.iter().any(|&[kind, node]| remove(kind, node as u32)) {
        return true;
    }
    let mut operands = owner.to_vec();
    let pairs = pairs.as_chunks().0.iter();
    operands.extend(pairs.filter(|&&[kind, node]| !remove(kind, node as u32)).flatten());
    record.operands = operands.into();
    record.operands.len() > 1
}

/// Removes named lists. Each is two records: the name, then the nodes.
pub(super) fn remove_named(table: &mut Tree<'_>, remove: impl Fn(&[u8]) -> bool) {
    let mut removing = false;
    table.retain_records(|record| {
        if record.code == metadata::NAME {
            removing = remove(&bytes(&record.operands));
        }
        !(removing && matches!(record.code, metadata::NAME | metadata::NAMED_NODE))
    });
}

/// Removes the declarations of the intrinsics with such a name, and all calls of them.
fn remove_intrinsics(module: &Module<'_>, tree: &mut Tree<'_>, remove: impl Fn(&[u8]) -> bool) {
    let intrinsics: Vec<_> = (module.iter_globals())
        .filter(|(_, global)| global.function().is_some() && global.is_declaration())
        .filter_map(|(id, global)| remove(global.name).then_some(id.0))
        .collect();
    if intrinsics.is_empty() {
        return;
    }
    let is_intrinsic = |id: u32| intrinsics.binary_search(&id).is_ok();
    tree.retain_records(|record| record.code != code::FUNCTION || !is_intrinsic(record.id));
    for body in tree.blocks_mut(block::FUNCTION) {
        remove_instructions(body, |record| {
            let call = Call::parse(record.code, &record.operands);
            record.code == function::CALL
                && call.is_some_and(|call| is_intrinsic(call.target(&record.operands, record.id)))
        });
    }
}

/// Removes instructions, with the bundles before them and the locations after them.
fn remove_instructions(body: &mut Tree<'_>, remove: impl Fn(&Record<'_>) -> bool) {
    let is_bundle =
        |item: &mut Item<'_>| matches!(item, Item::Record(r) if r.code == function::OPERAND_BUNDLE);
    let mut kept = Vec::with_capacity(body.items.len());
    let mut removing = false;
    // A later instruction may say that it is at the same place "again".
    let mut removed_location = None;
    for item in std::mem::take(&mut body.items) {
        let Item::Record(mut record) = item else {
            kept.push(item);
            continue;
        };
        match record.code {
            function::LOCATION if removing => {
                removed_location = Some(record);
                continue;
            }
            function::LOCATION => removed_location = None,
            function::LOCATION_AGAIN if removing => continue,
            function::LOCATION_AGAIN => record = removed_location.take().unwrap_or(record),
            code if is_instruction(code) => {
                removing = remove(&record);
                if removing {
                    while kept.pop_if(is_bundle).is_some() {}
                    continue;
                }
            }
            _ => {}
        }
        kept.push(Item::Record(record));
    }
    body.items = kept;
}
