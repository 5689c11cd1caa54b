//! Keeping a summary true. It ends up as LLVM would have made it for the edited module.

use super::Edits;
use crate::codes::{block, summary as code};
use crate::error::{Error, Result};
use crate::module::summary::{describes_global, flags};
use crate::module::{Global, GlobalId, GlobalKind, Module};
use crate::operands::{SUMMARY_VERSION, Space};
use crate::tree::{Item, Record, Tree};
use std::collections::BTreeSet;

/// From this version on, a variable has flags of its own before its references.
const VARIABLE_FLAGS_VERSION: u64 = 5;

/// `list` is the id of `llvm.compiler.used`, if it has grown.
pub(super) fn update(
    module: &Module<'_>,
    tree: &mut Tree<'_>,
    edits: &Edits,
    list: Option<u32>,
) -> Result<()> {
    let is_same = list.is_none() && edits.internalized.is_empty() && edits.unimportable.is_empty();
    if is_same || module.summary_kind().is_none() {
        return Ok(());
    }
    let Restrictions { fixed_names, unimportable } = Restrictions::of(module, edits)?;
    let resolvers = resolvers(module)?;
    let is_summary = |id| matches!(id, block::THIN_SUMMARY | block::FULL_SUMMARY);
    if let Some(summary) = tree.children_mut().find(|child| is_summary(child.id)) {
        let context = summary.context(module.types()?);
        if context.summary_version > SUMMARY_VERSION {
            return Err(Error::unknown_record(summary.id, code::VERSION, &module.producer));
        }
        if let Some(list) = list {
            add_references(summary, context.summary_version, list, &edits.protected);
        }
        let is_thin = summary.id == block::THIN_SUMMARY;
        for entry in summary.records_mut().filter(|record| describes_global(record.code)) {
            let global = GlobalId(entry.get(0) as u32);
            let mut bits = entry.get(flags::POSITION);
            if edits.internalized.contains(&global) && !module[global].linkage.is_local() {
                bits &= !(flags::LINKAGE | flags::VISIBILITY | flags::CAN_AUTO_HIDE);
                bits |= flags::INTERNAL | flags::DSO_LOCAL;
                // LLVM 14 does not see that an ifunc keeps its resolver alive.
                bits |= if resolvers.contains(&global) { flags::LIVE } else { 0 };
            }
            // An entry's ids are the global's own, then those of what it refers to and calls.
            let mut stays = !is_thin || unimportable.contains(&global);
            entry.uses(context, |found| {
                stays |= found.space == Space::Summary && fixed_names.contains(&GlobalId(found.id));
            });
            bits |= if stays { flags::NOT_ELIGIBLE_TO_IMPORT } else { 0 };
            entry.set(flags::POSITION, bits);
        }
    }
    Ok(())
}

fn resolvers(module: &Module<'_>) -> Result<BTreeSet<GlobalId>> {
    let resolver = |global: &Global<'_>| match global.kind {
        GlobalKind::IFunc(resolver) => module.global_behind(resolver).transpose(),
        _ => None,
    };
    module.globals.iter().filter_map(resolver).collect()
}

/// The list is live, and so keeps alive what it refers to.
fn add_references(summary: &mut Tree<'_>, version: u64, list: u32, added: &BTreeSet<GlobalId>) {
    let is_list = |entry: &Record<'_>| entry.code == code::VARIABLE && entry.get(0) == list.into();
    if !summary.records().any(is_list) {
        let mut operands = vec![list.into(), flags::APPENDING | flags::LIVE];
        operands.extend((version >= VARIABLE_FLAGS_VERSION).then_some(0));
        summary.items.push(Item::Record(Record::new(code::VARIABLE, operands)));
    }
    for entry in summary.records_mut().filter(|entry| is_list(entry)) {
        let added = added.iter().map(|global| u64::from(global.0));
        entry.operands = entry.operands.iter().copied().chain(added).collect();
    }
}

struct Restrictions {
    /// Locals that must keep their names. Importing a user would make ThinLTO rename them.
    fixed_names: BTreeSet<GlobalId>,
    unimportable: BTreeSet<GlobalId>,
}

impl Restrictions {
    fn of(module: &Module<'_>, edits: &Edits) -> Result<Self> {
        let is_local =
            |id: &GlobalId| module[*id].linkage.is_local() || edits.internalized.contains(id);
        let listed = [module.used()?, module.compiler_used()?].into_iter().flatten();
        let listed = listed.chain(edits.protected.iter().copied());
        let mut fixed_names: BTreeSet<_> = listed.filter(is_local).collect();

        let mut unimportable = edits.unimportable.clone();
        if !fixed_names.is_empty() {
            // Any asm might name one of them.
            unimportable.extend(module.inline_asm()?.iter().map(|found| found.function));
        }
        // A section can be named after what is in it, and an ifunc has no summary to be renamed by.
        let is_fixed =
            |it: &Global<'_>| it.section.is_some() || matches!(it.kind, GlobalKind::IFunc(_));
        let others = module.iter_globals().filter(|(_, global)| is_fixed(global));
        fixed_names.extend(others.map(|(id, _)| id).filter(is_local));
        Ok(Self { fixed_names, unimportable })
    }
}
