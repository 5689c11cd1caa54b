//! Stripping names.

use crate::codes::{block, module as code, types};
use crate::error::Result;
use crate::module::{GlobalId, Mangling, Module};
use crate::tree::{Item, Tree};
use std::collections::BTreeSet;

pub(super) fn strip(
    module: &Module<'_>,
    tree: &mut Tree<'_>,
    mut kept: BTreeSet<GlobalId>,
) -> Result<()> {
    kept.extend(module.used()?);
    kept.extend(module.compiler_used()?);
    if matches!(module.data_layout.mangling(), Mangling::Coff | Mangling::CoffX86) {
        // COFF finds the leader of a comdat by name.
        let keys: BTreeSet<_> = module.comdats.iter().map(|comdat| comdat.name).collect();
        let leaders = module.iter_globals().filter(|(_, global)| keys.contains(global.name));
        kept.extend(leaders.map(|(id, _)| id));
    }
    // As in LLVM, aliases and ifuncs keep their names.
    for record in tree.records_mut().filter(|r| matches!(r.code, code::VARIABLE | code::FUNCTION)) {
        let id = GlobalId(record.id);
        if module.has_global(id) && module[id].linkage.is_local() && !kept.contains(&id) {
            record.set(0, 0);
            record.set(1, 0);
        }
    }
    for body in tree.blocks_mut(block::FUNCTION) {
        body.remove_blocks(|child| child.id == block::VALUE_NAMES);
    }
    tree.blocks_mut(block::TYPES).for_each(strip_structure_names);
    tree.remove_blocks(|child| matches!(child.id, block::THIN_SUMMARY | block::FULL_SUMMARY));
    tree.retain_records(|record| record.code != code::HASH);
    Ok(())
}

/// A name comes before its type. That of a target's own type is its meaning, and stays.
fn strip_structure_names(table: &mut Tree<'_>) {
    let mut before_structure = false;
    table.items.reverse();
    table.items.retain(|item| match item {
        Item::Record(record) if record.code == types::NAME => !before_structure,
        Item::Record(record) => {
            before_structure = matches!(record.code, types::NAMED_STRUCT | types::OPAQUE);
            true
        }
        _ => true,
    });
    table.items.reverse();
}
