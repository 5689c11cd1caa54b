//! Making definitions internal, and keeping their comdats right.

use crate::error::{ErrorKind, Result};
use crate::module::{ComdatSelection, Fields, GlobalId, Module};
use crate::operands::Space;
use crate::tree::Tree;
use std::collections::BTreeSet;

const INTERNAL: u64 = 3;
/// In a comdat's record, after the name.
const SELECTION: usize = 2;

/// Who is in a comdat.
#[derive(Clone, Copy, Default)]
struct Members {
    count: usize,
    internalized: usize,
    still_visible: usize,
}

impl Members {
    /// A group of one has no purpose once nobody else can have a copy.
    fn dissolves(self) -> bool {
        self.internalized == 1 && self.count == 1
    }
}

pub(super) fn internalize(
    module: &Module<'_>,
    tree: &mut Tree<'_>,
    globals: &BTreeSet<GlobalId>,
) -> Result<()> {
    if globals.is_empty() {
        return Ok(());
    }
    let mut comdats = vec![Members::default(); module.comdats.len()];
    for (id, global) in module.iter_globals() {
        let Some(comdat) = module.comdat_of(id)? else { continue };
        let members = &mut comdats[comdat as usize];
        members.count += 1;
        members.internalized += usize::from(globals.contains(&id));
        members.still_visible += usize::from(!globals.contains(&id) && !global.linkage.is_local());
    }
    if comdats.iter().any(|members| members.internalized > 0 && members.still_visible > 0) {
        return Err(ErrorKind::InvalidEdit("only part of a comdat would become internal").into());
    }
    let members = |comdat: u32| comdats.get(comdat as usize).copied().unwrap_or_default();
    // WebAssembly has no other selection than `any`.
    let can_keep_all = !module.triple.starts_with("wasm");

    tree.retain_records(|record| {
        if record.defines == Some(Space::Comdat) {
            // The group still ties its sections together, but must not yield to another module's.
            if members(record.id).internalized > 0 && can_keep_all {
                record.set(SELECTION, ComdatSelection::NoDeduplicate as u64);
            }
            return !members(record.id).dissolves();
        }
        if let Some(fields) = Fields::of(record.code)
            && globals.contains(&GlobalId(record.id))
        {
            if !module[GlobalId(record.id)].linkage.is_local() {
                record.set(Fields::LINKAGE, INTERNAL);
            }
            record.set(fields.visibility, 0);
            record.set(fields.dso_local, 1);
            if let Some(position) = fields.dll_storage {
                record.set(position, 0);
            }
            if let Some(position) = fields.comdat
                && record.optional(position).is_some_and(|comdat| members(comdat).dissolves())
            {
                record.set(position, 0);
            }
        }
        true
    });
    Ok(())
}
