//! Deciding which definitions become internal.

use asmlens_bitcode::{self as ir, DllStorage, Edits, GlobalId, GlobalKind, Linkage};
use asmlens_driver::flags::has_prefix;
use rustc_hash::FxHashSet;

use super::index::{Index, IndexedModule};
use super::{RestrictError, in_file};
use crate::runtime::is_runtime_symbol;
use crate::{Name, Origin};

/// Sections that a compiler names for data that only its own code refers to.
const COMPILERS_OWN_SECTIONS: &str = ".debug .xdata .rdata";

pub(super) fn restrict(
    index: &Index<'_, '_>,
    must_preserve: &FxHashSet<Name>,
    edits: &mut [Edits],
) -> Result<(), RestrictError> {
    // A name that two modules have is a use and its definition, or copies that must become one.
    let mut visible = index.shared(|unit| {
        let symbols = unit.module.symbols.iter().filter(|symbol| symbol.is_external());
        symbols.map(|symbol| unit.module.answers_to(&symbol.name)).chain(unit.external_asm_needs())
    });
    visible.extend(must_preserve.iter().map(|name| &**name));
    // `--wrap` binds `__real_NAME` to `NAME`, and `NAME` to `__wrap_NAME`.
    let names = index.units.iter().flat_map(|unit| &unit.module.symbols);
    visible.extend(names.filter_map(|symbol| symbol.name.strip_prefix(b"__real_")));
    let mut cfi_names = FxHashSet::default();
    for unit in &index.units {
        cfi_names.extend(unit.ir.cfi_names().map_err(|cause| in_file(&unit.module.name, cause))?);
    }
    let is_pasted = index.may_be_pasted();
    for unit in &index.units {
        visible.extend(unit.definitions().map(|(id, _)| unit.name(id)).filter(|it| is_pasted(it)));
        let checked = unit.definitions().filter(|(_, global)| cfi_names.contains(global.name));
        visible.extend(checked.map(|(id, _)| unit.name(id)));
    }
    let shared_comdats = index.shared(|unit| unit.ir.comdats.iter().map(|comdat| comdat.name));
    for (unit, edits) in index.units.iter().zip(edits) {
        let hidden = to_internalize(unit, &visible, &shared_comdats);
        for global in hidden.map_err(|cause| in_file(&unit.module.name, cause))? {
            edits.internalize(global);
        }
    }
    Ok(())
}

fn to_internalize(
    unit: &IndexedModule<'_, '_>,
    visible: &FxHashSet<&[u8]>,
    shared_comdats: &FxHashSet<&[u8]>,
) -> ir::Result<Vec<GlobalId>> {
    let used: FxHashSet<_> = unit.ir.used()?.into_iter().collect();
    // `.symver` copies its target's binding, so a local target would give a local version.
    let versions =
        unit.module.symbols.iter().filter(|it| it.origin == Origin::Asm && it.name.contains(&b'@'));
    let versioned: FxHashSet<_> =
        versions.filter_map(|it| it.alias_of().map(|name| &**name)).collect();
    let stays = |id, global: &ir::Global<'_>| {
        let name = unit.name(id);
        let is_needed = visible.contains(name) || visible.contains(unit.module.answers_to(name));
        !global.linkage.is_local()
            && (is_needed
                || used.contains(&id)
                || versioned.contains(name)
                || must_stay(unit.ir, global))
    };

    // The linker takes a comdat whole, so one visible member keeps all of them as they are.
    let comdats = unit.ir.comdats.iter();
    let mut comdat_stays: Vec<_> = comdats.map(|it| shared_comdats.contains(it.name)).collect();
    let mut candidates = Vec::new();
    for (id, global) in unit.ir.iter_globals() {
        match (stays(id, global), unit.ir.comdat_of(id)?) {
            (true, Some(comdat)) => comdat_stays[comdat as usize] = true,
            (true, None) => {}
            (false, comdat) => candidates.push((id, comdat)),
        }
    }
    candidates.retain(|(_, comdat)| comdat.is_none_or(|comdat| !comdat_stays[comdat as usize]));
    Ok(candidates.into_iter().map(|(id, _)| id).collect())
}

/// Whether something that no module shows depends on the global's linkage.
fn must_stay(module: &ir::Module<'_>, global: &ir::Global<'_>) -> bool {
    let section = global.section.and_then(|index| module.sections.get(index as usize));
    global.is_undefined()
        || global.is_intrinsic()
        || global.linkage == Linkage::Appending
        || global.dll_storage == DllStorage::Export
        || global.variable().is_some_and(|variable| variable.externally_initialized)
        || matches!(global.kind, GlobalKind::IFunc(_))
        || is_runtime_symbol(global.name)
        // The linker may gather it for `__start_NAME`, a table of constructors or a script's `KEEP`.
        || section.is_some_and(|name| !has_prefix(COMPILERS_OWN_SECTIONS, name))
}
