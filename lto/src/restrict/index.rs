//! The globals of a set of modules, by the names that asm and the linker use.

use std::borrow::Cow;
use std::cell::LazyCell;

use asmlens_bitcode::{self as ir, GlobalId, SummaryKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{RestrictError, in_file};
use crate::{AsmPiece, Module, Name};

/// One module, as IR and as the linker and the assembler see it.
pub(super) struct IndexedModule<'s, 'a> {
    pub(super) ir: &'s ir::Module<'a>,
    pub(super) module: &'s Module,
    /// By global.
    names: Vec<Cow<'a, [u8]>>,
}

impl<'a> IndexedModule<'_, 'a> {
    pub(super) fn name(&self, global: GlobalId) -> &[u8] {
        &self.names[global.0 as usize]
    }

    /// The functions whose asm names a static.
    pub(super) fn functions_tied_by_asm(&self) -> impl Iterator<Item = GlobalId> {
        let statics = self.definitions().filter(|(_, global)| global.linkage.is_local());
        let statics: FxHashSet<_> = statics.map(|(id, _)| self.name(id)).collect();
        let names_static =
            |piece: &&AsmPiece| piece.uses.iter().any(|it| statics.contains(&*it.name));
        let pieces = self.module.asm.iter().filter(names_static);
        let tied: FxHashSet<_> = pieces.filter_map(|piece| piece.function.as_deref()).collect();
        self.definitions().map(|(id, _)| id).filter(move |&id| tied.contains(self.name(id)))
    }

    /// The definitions that have a name, other than LLVM's own tables.
    pub(super) fn definitions(&self) -> impl Iterator<Item = (GlobalId, &ir::Global<'a>)> {
        let globals = self.ir.iter_globals();
        globals.filter(|(_, it)| !it.is_undefined() && !it.is_intrinsic() && !it.name.is_empty())
    }

    /// What the asm names and expects the linker to find, in this module or another.
    pub(super) fn external_asm_needs(&self) -> impl Iterator<Item = &[u8]> {
        let statics = self.module.symbols.iter().filter(|it| !it.is_external());
        let statics: FxHashSet<_> = statics.map(|it| &*it.name).collect();
        self.asm_needs().filter(move |name| !statics.contains(name))
    }

    fn asm_needs(&self) -> impl Iterator<Item = &[u8]> {
        self.module.asm_needs().map(|(_, mention)| &*mention.name)
    }
}

/// A global, and the place of its module in the set.
pub(super) struct GlobalRef {
    pub(super) module: usize,
    pub(super) global: GlobalId,
}

pub(super) struct Index<'s, 'a> {
    pub(super) units: Vec<IndexedModule<'s, 'a>>,
}

impl<'s, 'a> Index<'s, 'a> {
    pub(super) fn new(
        irs: impl Iterator<Item = &'s ir::Module<'a>>,
        modules: &'s [Module],
    ) -> Result<Self, RestrictError> {
        let unit = |(ir, module): (&'s ir::Module<'a>, &'s Module)| {
            let names: ir::Result<_> =
                ir.iter_globals().map(|(id, _)| ir.symbol_name(id)).collect();
            Ok(IndexedModule {
                ir,
                module,
                names: names.map_err(|cause| in_file(&module.name, cause))?,
            })
        };
        Ok(Self { units: irs.zip(modules).map(unit).collect::<Result<_, RestrictError>>()? })
    }

    /// Tells whether asm could make a name by pasting a register's into it.
    pub(super) fn may_be_pasted(&self) -> impl Fn(&[u8]) -> bool + use<'s> {
        let pieces = self.units.iter().flat_map(|unit| &unit.module.asm);
        let prefixes: FxHashSet<_> = pieces.flat_map(|piece| &piece.pasted_prefixes).collect();
        move |name| prefixes.iter().any(|prefix| name.starts_with(prefix))
    }

    /// The definitions that asm names: a static by its own module's asm, the rest by any.
    pub(super) fn named_by_asm(&self) -> Vec<GlobalRef> {
        let by_any = LazyCell::new(|| {
            self.units.iter().flat_map(IndexedModule::external_asm_needs).collect::<FxHashSet<_>>()
        });
        let (mut named, is_pasted) = (Vec::new(), self.may_be_pasted());
        for (module, unit) in self.units.iter().enumerate() {
            let by_own: FxHashSet<_> = unit.asm_needs().collect();
            for (global, definition) in unit.definitions() {
                let name = unit.name(global);
                let bare = unit.module.answers_to(name);
                let is_visible = !definition.linkage.is_local();
                let may_differ = self.units.len() > 1 || bare.len() < name.len();
                if by_own.contains(name)
                    || is_pasted(name)
                    || is_visible && may_differ && by_any.contains(bare)
                {
                    named.push(GlobalRef { module, global });
                }
            }
        }
        named
    }

    /// The statics that asm names and another merged module has the name of, with their modules.
    pub(super) fn clashing_statics(&self) -> Vec<(String, Name)> {
        let is_merged =
            |unit: &IndexedModule<'_, '_>| unit.ir.summary_kind() != Some(SummaryKind::Thin);
        let shared = self.shared(|unit| {
            unit.names.iter().map(|name| &**name).take(if is_merged(unit) { usize::MAX } else { 0 })
        });
        let clash = |GlobalRef { module, global }| {
            let unit = &self.units[module];
            let is_static = is_merged(unit) && unit.ir[global].linkage.is_local();
            (is_static && shared.contains(unit.name(global)))
                .then(|| (unit.module.name.clone(), unit.name(global).into()))
        };
        self.named_by_asm().into_iter().filter_map(clash).collect()
    }

    /// The names that `names` gives for more than one module.
    pub(super) fn shared<'i, I: Iterator<Item = &'i [u8]>>(
        &'i self,
        names: impl Fn(&'i IndexedModule<'s, 'a>) -> I,
    ) -> FxHashSet<&'i [u8]> {
        let (mut first_in, mut shared) = (FxHashMap::default(), FxHashSet::default());
        if self.units.len() < 2 {
            return shared;
        }
        for (module, unit) in self.units.iter().enumerate() {
            shared
                .extend(names(unit).filter(|&it| *first_in.entry(it).or_insert(module) != module));
        }
        shared
    }
}
