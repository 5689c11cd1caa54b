//! What the registers hold, in a form that is cheap to copy and to compare.

use std::ops::Index;
use std::rc::Rc;

use super::held::Held;
use super::state::CELLS;

/// How many cells are shared or copied together.
const GROUP: usize = 16;

/// A value for each cell. Copies share a group of cells until one of them changes it: a basic block
/// changes few, and there is a copy for every block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registers([Rc<[Held; GROUP]>; CELLS / GROUP]);

impl Index<usize> for Registers {
    type Output = Held;

    #[inline]
    fn index(&self, cell: usize) -> &Held {
        &self.0[cell / GROUP][cell % GROUP]
    }
}

impl Registers {
    pub(crate) fn from_fn(value: impl Fn(usize) -> Held) -> Self {
        let group = |group| Rc::new(std::array::from_fn(|it| value(group * GROUP + it)));
        Self(std::array::from_fn(group))
    }

    #[inline]
    pub(crate) fn set(&mut self, cell: usize, held: Held) {
        if self[cell] != held {
            Rc::make_mut(&mut self.0[cell / GROUP])[cell % GROUP] = held;
        }
    }

    /// Each cell, with its value.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, Held)> {
        self.0.iter().flat_map(|group| group.iter().copied()).enumerate()
    }

    /// Where `other` differs, sets a cell to `merge(cell, own, other)`. Says whether any changed.
    pub(super) fn merge(
        &mut self,
        other: &Self,
        merge: impl Fn(usize, Held, Held) -> Held,
    ) -> bool {
        let mut is_changed = false;
        for (group, (own, other)) in self.0.iter_mut().zip(&other.0).enumerate() {
            if Rc::ptr_eq(own, other) {
                continue;
            }
            for (index, &held) in other.iter().enumerate() {
                if own[index] != held
                    && let merged = merge(group * GROUP + index, own[index], held)
                    && own[index] != merged
                {
                    (Rc::make_mut(own)[index], is_changed) = (merged, true);
                }
            }
        }
        is_changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_changes_alone() {
        let first = Registers::from_fn(|cell| Held::Caller(cell as u8, 0));
        let mut second = first.clone();
        second.set(CELLS - 1, Held::Link);
        assert_eq!(first[CELLS - 1], Held::Caller(CELLS as u8 - 1, 0));
        assert!(!second.merge(&first, |_, own, _| own));
        assert!(second.merge(&first, |cell, _, _| Held::Constant(cell as i32)));
        let changed = Vec::from_iter(second.iter().filter(|&(cell, held)| held != first[cell]));
        assert_eq!(changed, [(CELLS - 1, Held::Constant(CELLS as i32 - 1))]);
    }
}
