//! What a program's declarations say of the functions that asm defines.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{Location, Type};

/// A function as C, C++ or Rust declares it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Signature {
    /// Its [calling convention](super::Item::convention); `None` for the C one.
    pub convention: Option<String>,
    /// Its named parameters. Arrays, functions and references count as pointers.
    pub parameters: Vec<Type>,
    /// Whether more arguments may follow: after `...`, or in C's `f()`.
    pub is_variadic: bool,
    /// Its result; `None` if it has none.
    pub result: Option<Type>,
    /// Whether it is `noreturn`, or returns `!`.
    pub never_returns: bool,
    /// Where it is declared.
    pub location: Option<Location>,
}

impl Signature {
    /// Whether it says nothing of its parameters, as C's `f()`.
    fn is_unprototyped(&self) -> bool {
        self.is_variadic && self.parameters.is_empty()
    }

    /// What two declarations of one function say together, unless they conflict.
    fn merge(self, other: Self) -> Option<Self> {
        let mut both = [self, other];
        both.sort_by_key(|it| {
            (it.is_unprototyped(), it.location.as_ref().map(|at| (at.path.clone(), at.line)))
        });
        let [first, second] = both;
        let have_same_parameters =
            first.parameters == second.parameters && first.is_variadic == second.is_variadic;
        let agree = (first.convention == second.convention && first.result == second.result)
            && (have_same_parameters || second.is_unprototyped());
        agree
            .then_some(Self { never_returns: first.never_returns || second.never_returns, ..first })
    }
}

/// The signatures of functions on one target, by symbol name without the target's prefix.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Signatures(FxHashMap<String, Option<Signature>>);

impl Signatures {
    /// The signature of `name`, unless it is not declared or its declarations conflict.
    pub fn get(&self, name: &str) -> Option<&Signature> {
        self.0.get(name)?.as_ref()
    }

    /// Adds one declaration.
    pub fn declare(&mut self, name: String, signature: Signature) {
        self.insert(name, Some(signature));
    }

    /// Adds the declarations of another file. The order of the files does not matter.
    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(name, signature)| self.insert(name, signature));
    }

    fn insert(&mut self, name: String, new: Option<Signature>) {
        match self.0.entry(name) {
            Entry::Vacant(entry) => _ = entry.insert(new),
            Entry::Occupied(mut entry) => {
                let both = entry.get_mut().take().zip(new);
                entry.insert(both.and_then(|(old, new)| old.merge(new)));
            }
        }
    }
}
