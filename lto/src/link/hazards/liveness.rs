//! Whether the optimiser will compile a function, or drop it.

use super::Detector;
use crate::Name;
use crate::gcc::Usage;
use crate::link::resolve::{Declaration, Provider};
use crate::link::unit::UnitId;

/// How many callers up a function is followed on the way to one that is kept.
const MAX_DEPTH: usize = 6;

impl<'p> Detector<'_, 'p, '_> {
    /// A unit's declaration of its own function. A static has none.
    pub(super) fn declaration_of(&self, id: UnitId, function: &Name) -> Option<&'p Declaration> {
        let mut declarations = self.program.declarations_in(self.program.unit(id).object, function);
        declarations.find(|declaration| declaration.source == Provider::Ir(id))
    }

    /// The other units that know the function by name.
    pub(super) fn other_users(&self, id: UnitId, function: &Name) -> impl Iterator<Item = UnitId> {
        let declarations = self
            .declaration_of(id, function)
            .into_iter()
            .flat_map(move |_| self.program.declarations(function));
        let unit = move |declaration: &Declaration| match declaration.source {
            Provider::Ir(other) if other != id => Some(other),
            _ => None,
        };
        declarations.filter_map(unit)
    }

    /// Whether the function surely keeps a body of its own, whoever calls it.
    pub(super) fn is_kept(&self, id: UnitId, function: &Name) -> bool {
        match self.declaration_of(id, function) {
            Some(declaration) => {
                self.findings.kept.contains(function) || self.program.is_preserved(declaration)
            }
            None => self.program.unit(id).is_marked_used(function),
        }
    }

    /// Whether it might, as when a list that is not interpreted exports it.
    pub(super) fn may_be_kept(&self, id: UnitId, function: &Name) -> bool {
        let is_wanted = |declaration| {
            self.program.may_be_root(function) || self.program.may_be_exported(declaration)
        };
        let is_discardable =
            self.program.unit(id).global(function).is_some_and(|it| it.discardable);
        self.is_kept(id, function)
            || !is_discardable && self.declaration_of(id, function).is_some_and(is_wanted)
    }

    /// Whether another unit's copy of the function is the one that counts.
    pub(super) fn is_overridden(&self, id: UnitId, function: &Name) -> bool {
        self.declaration_of(id, function).is_some()
            && self
                .program
                .prevailing(function)
                .is_none_or(|prevailing| prevailing.source != Provider::Ir(id))
    }

    pub(super) fn is_never_compiled(&self, id: UnitId, function: &Name) -> bool {
        let is_unused = || {
            self.declaration_of(id, function).is_some()
                && self.program.declarations(function).nth(1).is_none()
                && !self.may_be_kept(id, function)
                && self.program.unit(id).uses_of(function).is_some_and(|uses| uses.is_empty())
        };
        self.is_overridden(id, function) || is_unused()
    }

    /// Whether calls that depend on no condition lead to the function from one that is kept.
    pub(super) fn is_surely_compiled(&self, id: UnitId, function: &Name) -> bool {
        let mut level = vec![(id, function.clone())];
        for _ in 0..MAX_DEPTH {
            if level.iter().any(|(id, function)| self.is_kept(*id, function)) {
                return true;
            }
            let mut callers = Vec::new();
            for (id, function) in level {
                for other in [id].into_iter().chain(self.other_users(id, &function)) {
                    let uses = self.program.unit(other).uses_of(&function).into_iter().flatten();
                    callers.extend(uses.filter(|it| it.1 == Usage::Call).map(|it| (other, it.0)));
                }
            }
            callers.sort();
            callers.dedup();
            level = callers;
        }
        false
    }
}
