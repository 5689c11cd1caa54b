//! Which blocks of a unit define the macros and symbols that another needs in order to assemble.

use std::collections::BTreeSet;
use std::sync::Arc;

use asmlens_inline::block::{Asm, Kind};
use rustc_hash::FxHashMap;

use crate::assemble::Provider;

/// The most blocks that are assembled ahead of one that does not name them.
const MAX_UNNAMED_PROVIDERS: usize = 256;

struct Entry {
    /// Its index in the unit.
    block: usize,
    provider: Arc<Provider>,
    /// The entries that it needs in turn.
    needs: BTreeSet<usize>,
}

#[derive(Default)]
pub(crate) struct Scope {
    entries: Vec<Entry>,
    /// The last entry to define each name, in lower case.
    names: FxHashMap<String, usize>,
}

/// Some entries of a [`Scope`].
pub(crate) type Needs = BTreeSet<usize>;

impl Scope {
    pub(crate) fn add(
        &mut self,
        block: usize,
        names: &[String],
        provider: Arc<Provider>,
        needs: Needs,
    ) {
        self.names.extend(names.iter().map(|name| (name.clone(), self.entries.len())));
        self.entries.push(Entry { block, provider, needs });
    }

    /// The entries that define a word of the template, or of one of those entries.
    pub(crate) fn named_by(&self, asm: &Asm) -> Needs {
        let mut needs = Needs::new();
        let mut pending = self.defining_words_of(asm);
        while let Some(entry) = pending.pop() {
            if needs.insert(entry) {
                pending.extend(&self.entries[entry].needs);
                pending.extend(self.defining_words_of(&self.entries[entry].provider.asm));
            }
        }
        needs
    }

    fn defining_words_of(&self, asm: &Asm) -> Vec<usize> {
        if self.names.is_empty() {
            return Vec::new();
        }
        let text = asm.template.text.to_lowercase();
        let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.');
        let words = || text.split(|c| !is_in_word(c)).filter(|word| !word.is_empty());
        let own = words().zip(words().skip(1)).filter(|(first, _)| *first == ".macro");
        let own: BTreeSet<&str> = own.map(|(_, name)| name).collect();
        let foreign = words().filter(|word| !own.contains(word));
        foreign.filter_map(|word| self.names.get(word).copied()).collect()
    }

    /// `needs` and the file-scope entries, whose names a macro may paste together.
    pub(crate) fn widened(&self, needs: &Needs) -> Needs {
        let entries = self.entries.iter().enumerate().take(MAX_UNNAMED_PROVIDERS);
        let global = entries.filter(|(_, entry)| entry.provider.asm.kind == Kind::FileScope);
        global.map(|(index, _)| index).chain(needs.iter().copied()).collect()
    }

    pub(crate) fn providers(&self, needs: &Needs) -> Vec<Arc<Provider>> {
        needs.iter().map(|&entry| self.entries[entry].provider.clone()).collect()
    }

    /// The block that is provider number `index` among `needs`.
    pub(crate) fn block(&self, needs: &Needs, index: usize) -> Option<usize> {
        Some(self.entries[*needs.iter().nth(index)?].block)
    }
}
