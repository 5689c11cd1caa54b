//! Changes to a module. They are listed first, and made to its tree when the file is written.

mod asm;
mod dead_debug;
mod debug;
mod linkage;
mod liveness;
mod loops;
mod names;
mod summary;
mod sweep;
mod used;

use crate::error::{ErrorKind, Result};
use crate::module::{GlobalId, GlobalKind, Linkage, Module};
use crate::numbering::Numbering;
use crate::tree::Tree;
use crate::write::StringTable;
use std::collections::{BTreeMap, BTreeSet};

/// What to take out of a module. It is gone from the bytes, and not only unreferenced.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum StripMode {
    /// [`Names`](Self::Names) and [`Debug`](Self::Debug).
    All,
    /// The names of local functions and variables, of values in functions, and of types.
    ///
    /// The members of `llvm.used` and `llvm.compiler.used` keep theirs. A summary knows globals by
    /// name, so it goes too.
    Names,
    /// Debug info.
    Debug,
    /// `llvm.dbg.declare` calls and `#dbg_declare` records, and what only they refer to.
    DebugDeclare,
    /// The debug entries of variables and compile units that the module no longer has.
    DeadDebug,
}

impl StripMode {
    /// Whether globals lose their names.
    pub fn strips_names(self) -> bool {
        matches!(self, Self::All | Self::Names)
    }
}

/// The changes to make to one module: see [`BitcodeFile::write`](crate::BitcodeFile::write).
///
/// Their order does not matter, and ids always mean what they do in the module as it was read.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Edits {
    protected: BTreeSet<GlobalId>,
    internalized: BTreeSet<GlobalId>,
    unimportable: BTreeSet<GlobalId>,
    asm: BTreeMap<usize, Vec<u8>>,
    stripped: BTreeSet<StripMode>,
    kept_names: BTreeSet<GlobalId>,
}

impl Edits {
    /// Adds a global to `llvm.compiler.used`, so that the optimiser neither drops nor changes it.
    ///
    /// If it is local, ThinLTO will not rename it, nor import anything that might refer to it.
    ///
    /// LLVM allows no ifunc in the list. A visible one gets a reference in file-scope asm instead,
    /// which linkers heed in the same way; a local one cannot be protected.
    pub fn protect(&mut self, global: GlobalId) -> &mut Self {
        self.protected.insert(global);
        self
    }

    /// Gives a definition internal linkage.
    ///
    /// Other modules may have a comdat of the same name, so all the visible members of one must
    /// become internal together. For one that is local already, only its comdat changes: it no
    /// longer yields to those others.
    pub fn internalize(&mut self, global: GlobalId) -> &mut Self {
        self.internalized.insert(global);
        self
    }

    /// Stops ThinLTO from copying a definition into other modules.
    pub fn forbid_import(&mut self, global: GlobalId) -> &mut Self {
        self.unimportable.insert(global);
        self
    }

    /// Replaces the text of `module.asm[index]`. One index past the end adds a fragment.
    pub fn replace_asm(&mut self, index: usize, text: impl Into<Vec<u8>>) -> &mut Self {
        self.asm.insert(index, text.into());
        self
    }

    /// Takes names or debug info out. Modes add up.
    pub fn strip(&mut self, mode: StripMode) -> &mut Self {
        self.stripped.insert(mode);
        self
    }

    /// Lets a local global keep its name when names are stripped.
    pub fn keep_name(&mut self, global: GlobalId) -> &mut Self {
        self.kept_names.insert(global);
        self
    }

    /// Whether nothing is to change.
    pub fn is_empty(&self) -> bool {
        self.protected.is_empty()
            && self.internalized.is_empty()
            && self.unimportable.is_empty()
            && self.asm.is_empty()
            && self.stripped.is_empty()
    }

    fn strips_names(&self) -> bool {
        self.stripped.iter().any(|mode| mode.strips_names())
    }

    /// Whether the string table would be left with names that must not stay in the file.
    pub(crate) fn drops_names(&self, module: &Module<'_>) -> bool {
        let has_intrinsics = || module.globals.iter().any(|it| debug::is_debug_name(it.name));
        self.strips_names() || !self.stripped.is_empty() && has_intrinsics()
    }

    /// Checks the edits, and leaves out those that would change nothing.
    pub(crate) fn needed_by(mut self, module: &Module<'_>) -> Result<Self> {
        let require =
            |holds: bool, or| if holds { Ok(()) } else { Err(ErrorKind::InvalidEdit(or)) };
        let sets = [&self.protected, &self.internalized, &self.unimportable, &self.kept_names];
        let exist = sets.iter().filter_map(|set| set.last()).all(|id| module.has_global(*id));
        require(exist, "a global does not exist")?;
        for global in self.protected.iter().map(|&id| &module[id]) {
            let is_named = !global.name.is_empty() && !global.is_intrinsic();
            require(is_named, "only a global with a name of its own can be protected")?;
        }
        for global in self.internalized.iter().map(|&id| &module[id]) {
            let is_definition = !global.is_undefined() && global.linkage != Linkage::Appending;
            require(is_definition, "only a definition can become internal")?;
        }
        self.internalized
            .retain(|&id| !module[id].linkage.is_local() || module[id].comdat.is_some());
        let is_ifunc = |id: &GlobalId| matches!(module[*id].kind, GlobalKind::IFunc(_));
        asm::refer_to(module, &mut self.asm, self.protected.extract_if(.., is_ifunc))?;
        if !self.protected.is_empty() {
            for member in module.compiler_used()? {
                self.protected.remove(&member);
            }
        }
        if !self.unimportable.is_empty() {
            let importable = module.summary()?.into_iter().filter(|e| !e.not_eligible_to_import);
            let importable = importable.map(|entry| entry.global).collect();
            self.unimportable = &self.unimportable & &importable;
        }
        self.asm.retain(|&index, text| module.asm.get(index).is_none_or(|old| old.text != *text));
        Ok(self)
    }

    pub(crate) fn apply(
        &self,
        module: &Module<'_>,
        tree: &mut Tree<'_>,
        strings: &mut StringTable<'_>,
    ) -> Result<()> {
        // What looks ids up comes before what adds records, whose ids are in no table.
        let has = |mode| self.stripped.contains(&mode);
        if has(StripMode::All) || has(StripMode::Debug) {
            debug::strip(module, tree)?;
        } else {
            if has(StripMode::DebugDeclare) {
                debug::strip_declares(module, tree);
            }
            if has(StripMode::DeadDebug) {
                dead_debug::strip(module, tree)?;
            }
        }
        if self.stripped.iter().any(|&mode| mode != StripMode::Names) {
            sweep::remove_unused(module, tree)?;
        }
        if self.strips_names() {
            names::strip(module, tree, &self.kept_names | &self.protected)?;
        }
        linkage::internalize(module, tree, &self.internalized)?;
        asm::replace(tree, &self.asm)?;
        let mut numbering = Numbering::default();
        let list = used::append(module, tree, &mut numbering, strings, &self.protected)?;
        summary::update(module, tree, self, list)?;
        numbering.apply(module, tree, strings)
    }
}
