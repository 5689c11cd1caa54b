//! Whether the optimiser will compile a function, or drop it.

use super::Search;
use crate::Name;
use crate::gcc::Usage;
use crate::link::resolve::{Claim, Source};
use crate::link::unit::UnitId;

/// How many callers up a function is followed on the way to one that is kept.
const MAX_DEPTH: usize = 6;

impl<'p> Search<'_, 'p, '_> {
    /// A unit's claim to its own function. A static has none.
    pub(super) fn claim_of(&self, id: UnitId, function: &Name) -> Option<&'p Claim> {
        let mut claims = self.program.claims_in(self.program.unit(id).object, function);
        claims.find(|claim| claim.source == Source::Ir(id))
    }

    /// The other units that know the function by name.
    pub(super) fn sharers(&self, id: UnitId, function: &Name) -> impl Iterator<Item = UnitId> {
        let claims = self
            .claim_of(id, function)
            .into_iter()
            .flat_map(move |_| self.program.claims(function));
        let unit = move |claim: &Claim| match claim.source {
            Source::Ir(other) if other != id => Some(other),
            _ => None,
        };
        claims.filter_map(unit)
    }

    /// Whether the function surely keeps a body of its own, whoever calls it.
    pub(super) fn is_kept(&self, id: UnitId, function: &Name) -> bool {
        match self.claim_of(id, function) {
            Some(claim) => {
                self.findings.kept.contains(function) || self.program.is_preserved(claim)
            }
            None => self.program.unit(id).is_marked_used(function),
        }
    }

    /// Whether it might, as when a list that is not interpreted exports it.
    pub(super) fn may_be_kept(&self, id: UnitId, function: &Name) -> bool {
        let is_wanted =
            |claim| self.program.may_be_root(function) || self.program.may_be_exported(claim);
        let is_discardable =
            self.program.unit(id).global(function).is_some_and(|it| it.discardable);
        self.is_kept(id, function)
            || !is_discardable && self.claim_of(id, function).is_some_and(is_wanted)
    }

    /// Whether another unit's copy of the function is the one that counts.
    pub(super) fn is_overridden(&self, id: UnitId, function: &Name) -> bool {
        self.claim_of(id, function).is_some()
            && self.program.winner(function).is_none_or(|winner| winner.source != Source::Ir(id))
    }

    pub(super) fn is_never_compiled(&self, id: UnitId, function: &Name) -> bool {
        let is_unused = || {
            self.claim_of(id, function).is_some()
                && self.program.claims(function).nth(1).is_none()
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
                for other in [id].into_iter().chain(self.sharers(id, &function)) {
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
