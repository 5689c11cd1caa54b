//! Removing the types, attribute lists, constants and metadata that nothing refers to.

use super::liveness::{self, Live, is_table};
use crate::codes::{block, constant, types};
use crate::error::{Error, Result};
use crate::module::Module;
use crate::tree::Tree;

pub(super) fn remove_unused(module: &Module<'_>, tree: &mut Tree<'_>) -> Result<()> {
    let (live, functions) = liveness::analyse(module, tree)?;
    sweep_scope(module, tree, &live)?;
    for (function, live) in tree.blocks_mut(block::FUNCTION).zip(&functions) {
        sweep_scope(module, function, live)?;
        function.remove_blocks(|child| is_table(child.id) && child.records().next().is_none());
    }
    Ok(())
}

fn sweep_scope(module: &Module<'_>, scope: &mut Tree<'_>, live: &Live) -> Result<()> {
    for table in scope.children_mut().filter(|child| is_table(child.id)) {
        let context = table.context(module.types()?);
        let mut unknown = None;
        // Backwards, since a type's name and a constant's type come before what they are for.
        let mut is_needed = false;
        table.items.reverse();
        table.retain_records(|record| match (context.block, record.code, record.defines) {
            (block::CONSTANTS, constant::SET_TYPE, _) | (block::TYPES, types::NAME, _) => {
                std::mem::take(&mut is_needed)
            }
            (_, code, Some(space)) => {
                let is_live = live.contains(space, record.id);
                is_needed = is_live || (is_needed && context.block == block::CONSTANTS);
                // That it takes an id at all is only a guess.
                if !is_live && !context.knows(code, &record.operands) {
                    unknown = Some(code);
                }
                is_live
            }
            _ => true,
        });
        table.items.reverse();
        if let Some(code) = unknown {
            return Err(Error::unknown_record(table.id, code, &module.producer));
        }
    }
    Ok(())
}
