//! Limits that hold across modules, so that an archive of costly members costs little more than one.

use std::cell::Cell;
use std::rc::Rc;

/// Real sections of GCC's objects shrink to about a fifth. Up to this ratio, they expand for free.
const FREE_RATIO: usize = 32;
/// What the few that shrink further have to share.
const RESERVE: usize = 64 << 20;
/// The largest sections of real programs have a few tens of megabytes.
const MAX_SECTION: usize = 200 << 20;

pub(crate) const TOO_LARGE: &str =
    "it expands past the limit: 32 times its size plus a shared 64 MiB, and 200 MiB at most";

/// What is left of the shared limits. Clones draw on the same ones.
#[derive(Clone, Debug, Default)]
pub(crate) struct Budget(Rc<Spent>);

#[derive(Debug, Default)]
struct Spent {
    reserve: Cell<usize>,
    asm_ran_away: Cell<bool>,
}

impl Budget {
    /// The most that `stored` bytes may now expand to.
    pub(crate) fn room_for(&self, stored: usize) -> usize {
        let left = RESERVE - self.0.reserve.get();
        stored.saturating_mul(FREE_RATIO).saturating_add(left).min(MAX_SECTION)
    }

    /// Accounts for an expansion. One that is below the free ratio fills the reserve up again.
    pub(crate) fn spend(&self, stored: usize, expanded: usize) -> Result<(), &'static str> {
        let fits = expanded <= self.room_for(stored);
        let spent = self.0.reserve.get().saturating_add(expanded);
        self.0.reserve.set(spent.saturating_sub(stored.saturating_mul(FREE_RATIO)).min(RESERVE));
        if fits { Ok(()) } else { Err(TOO_LARGE) }
    }

    /// Notes that a module's asm took the assembler to one of its limits.
    pub(crate) fn note_runaway_asm(&self) {
        self.0.asm_ran_away.set(true);
    }

    pub(crate) fn has_seen_runaway_asm(&self) -> bool {
        self.0.asm_ran_away.get()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_sections_share_a_reserve_that_ordinary_ones_refill() {
        let budget = Budget::default();
        assert_eq!(budget.spend(1000, 40 << 20), Ok(()));
        assert_eq!(budget.clone().spend(1000, 40 << 20), Err(TOO_LARGE));
        assert_eq!(budget.spend(2 << 20, 10 << 20), Ok(()));
        assert_eq!(budget.spend(1000, 40 << 20), Ok(()));
    }
}
