//! The preserve list: what asm names and some module defines.
//!
//! The optimiser cannot see these uses, so it may drop, rename or specialise the definitions.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::{AsmPiece, Mention, Module, Name, Symbol};

/// A symbol that must outlast link-time optimisation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Preserved<'a> {
    /// Its name.
    pub name: &'a Name,
    /// The modules that define it, each with its row: several for a weak or common symbol.
    pub definitions: Vec<(&'a Module, &'a Symbol)>,
    /// The asm that names it.
    pub uses: Vec<AsmUse<'a>>,
}

/// A place where asm names a symbol.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct AsmUse<'a> {
    /// The module that holds the asm.
    pub module: &'a Module,
    /// The asm.
    pub piece: &'a AsmPiece,
    /// The name in it.
    pub mention: &'a Mention,
    /// What this use demands of the definition.
    pub reason: Reason,
}

/// Why a symbol is on the list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// Asm in the module that defines it names it. It may become internal, if it is protected.
    OwnAsm,
    /// Asm in another module names it. It must stay external.
    OtherAsm,
}

impl Reason {
    /// The name that output uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::OwnAsm => "own-asm",
            Self::OtherAsm => "other-asm",
        }
    }
}

impl Preserved<'_> {
    /// Whether it is static, so that no linker option can name it.
    pub fn is_internal(&self) -> bool {
        self.definitions.iter().all(|(_, symbol)| !symbol.is_external())
    }
}

/// The preserve list of these modules, sorted by name. Statics of one name have an entry each.
pub fn preserve_list(modules: &[Module]) -> Vec<Preserved<'_>> {
    let mut external: FxHashMap<&[u8], Vec<_>> = FxHashMap::default();
    for (_, mention) in modules.iter().flat_map(Module::asm_needs) {
        external.entry(&mention.name).or_default();
    }
    for module in modules {
        for symbol in module.symbols.iter().filter(|it| it.is_defined() && it.is_external()) {
            if let Some(definitions) = external.get_mut(module.answers_to(&symbol.name)) {
                definitions.push((module, symbol));
            }
        }
    }

    let mut list = BTreeMap::new();
    for (index, module) in modules.iter().enumerate() {
        for (piece, mention) in module.asm_needs() {
            let name = &mention.name;
            let own = module.symbol(name).filter(|symbol| symbol.is_defined());
            let local = own.filter(|symbol| !symbol.is_external()).map(|own| [(module, own)]);
            let definitions = local.as_ref().map_or(&external[&**name][..], |local| local);
            if definitions.is_empty() {
                continue;
            }
            let entry = list.entry((name, local.map(|_| index))).or_insert_with(|| Preserved {
                name,
                definitions: definitions.to_vec(),
                uses: Vec::new(),
            });
            let reason = if own.is_some() { Reason::OwnAsm } else { Reason::OtherAsm };
            entry.uses.push(AsmUse { module, piece, mention, reason });
        }
    }
    list.into_values().collect()
}
