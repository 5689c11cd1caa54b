//! Whether two compiles of one file gave the same code.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Compiled, is_in_word, stable_name};
use crate::NodeKind;

impl Compiled {
    /// A hash of a function's instructions and of where its jumps lead, whatever its labels are
    /// called. `None` if some of it could not be read.
    pub fn fingerprint(&self, function: usize) -> Option<u64> {
        // The number of each label: that of the instruction which follows it.
        let (mut places, mut count) = (FxHashMap::default(), 0_usize);
        let is_emitted = |id| {
            matches!(self.code[id].kind, NodeKind::Opaque(_)) || self.code[id].is_instruction()
        };
        for id in self.nodes_of(function) {
            count += usize::from(is_emitted(id));
            places.extend(matches!(self.code[id].kind, NodeKind::Label(_)).then_some((id, count)));
        }
        let (mut hasher, mut others) = (DefaultHasher::new(), FxHashMap::default());
        for id in self.nodes_of(function).filter(|&id| is_emitted(id)) {
            for part in self.text(id).split_inclusive(|it| !is_in_word(it)) {
                let word = part.trim_end_matches(|it| !is_in_word(it));
                let label = [word, word.trim_start_matches('$')].map(|it| self.temporaries.get(it));
                let Some(&label) = label[0].or(label[1]) else {
                    (stable_name(word), &part[word.len()..]).hash(&mut hasher);
                    continue;
                };
                let next = others.len();
                let place = places.get(&label).ok_or_else(|| *others.entry(label).or_insert(next));
                (place, &part[word.len()..]).hash(&mut hasher);
            }
        }
        (!self.functions[function].is_damaged).then(|| hasher.finish())
    }

    /// Whether both have the same functions, with the same instructions.
    pub fn has_same_code(&self, other: &Self) -> bool {
        let all = |it: &Self| {
            let functions = it.functions.iter().enumerate();
            Vec::from_iter(
                functions.map(|(index, body)| (body.name.clone(), it.fingerprint(index))),
            )
        };
        all(self) == all(other)
    }

    /// The functions that name a symbol of another file.
    pub fn users_of(&self, name: &str) -> &[usize] {
        self.users.get(stable_name(name)).map_or(&[], Vec::as_slice)
    }

    /// The `functions`, and all that call them, directly or not. What a compiler concludes from a
    /// function's asm may change any of these.
    pub fn with_callers(&self, functions: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let (mut pending, mut found) = (Vec::from_iter(functions), FxHashSet::default());
        while let Some(index) = pending.pop() {
            if !found.insert(index) {
                continue;
            }
            let function = &self.functions[index];
            pending.extend(
                function
                    .calls
                    .iter()
                    .chain(&function.possible_calls)
                    .filter_map(|&call| self.function_of(call)),
            );
            pending.extend(&function.jumpers);
            pending.extend(self.function_named(&format!("{}.cold", function.name)));
        }
        found.into_iter().collect()
    }
}
