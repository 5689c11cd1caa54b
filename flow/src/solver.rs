//! A worklist solver for any dataflow problem.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

/// A dataflow problem: a lattice of states, and how they move along the graph.
pub trait Domain {
    /// Where a state is kept, such as the first node of a basic block. The solver sweeps over the
    /// points in order, so a backward problem reverses it.
    type Point: Copy + Ord;
    /// What is known there.
    type State: Clone;
    /// Why the problem cannot be solved.
    type Error;

    /// Runs from `point` in `state`, and adds the states that reach other points to `onward`.
    fn transfer(
        &mut self,
        point: Self::Point,
        state: Self::State,
        onward: &mut Vec<(Self::Point, Self::State)>,
    ) -> Result<(), Self::Error>;

    /// Widens `state` to cover `other` too, and says whether that changed it.
    fn join(&mut self, state: &mut Self::State, other: &Self::State) -> bool;

    /// Is shown the first state at each point, which the solver keeps: a place to count memory.
    fn keep(&mut self, _state: &Self::State) {}
}

/// The states of a [`Domain`], and the points whose states have yet to be passed on.
pub struct Solver<D: Domain> {
    states: BTreeMap<D::Point, D::State>,
    worklist: BTreeSet<D::Point>,
}

impl<D: Domain> Default for Solver<D> {
    fn default() -> Self {
        Self { states: BTreeMap::new(), worklist: BTreeSet::new() }
    }
}

impl<D: Domain> Solver<D> {
    /// Lets `state` reach `point`.
    pub fn add(&mut self, domain: &mut D, point: D::Point, state: D::State) {
        let is_new = match self.states.entry(point) {
            Entry::Occupied(known) => domain.join(known.into_mut(), &state),
            Entry::Vacant(entry) => {
                domain.keep(entry.insert(state));
                true
            }
        };
        self.worklist.extend(is_new.then_some(point));
    }

    /// Has `point` visited again, because its transfer function has changed.
    pub fn revisit(&mut self, point: D::Point) {
        self.worklist.extend(self.states.contains_key(&point).then_some(point));
    }

    /// Iterates to a fixpoint.
    pub fn solve(&mut self, domain: &mut D) -> Result<(), D::Error> {
        let (mut from, mut onward) = (Bound::Unbounded, Vec::new());
        // Sweeping on before going back solves a nest of loops in a few rounds.
        while let Some(&point) =
            self.worklist.range((from, Bound::Unbounded)).next().or(self.worklist.first())
        {
            self.worklist.remove(&point);
            from = Bound::Excluded(point);
            domain.transfer(point, self.states[&point].clone(), &mut onward)?;
            onward.drain(..).for_each(|(point, state)| self.add(domain, point, state));
        }
        Ok(())
    }

    /// The state at `point`, if that has been reached.
    pub fn state(&self, point: D::Point) -> Option<&D::State> {
        self.states.get(&point)
    }

    /// The state at each point that has been reached, in order.
    pub fn into_states(self) -> impl Iterator<Item = (D::Point, D::State)> {
        self.states.into_iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The points that some path has gone through, as a mask, in a graph of these edges.
    struct Visited(&'static [(u8, u8)]);

    impl Domain for Visited {
        type Point = u8;
        type State = u32;
        type Error = u8;

        fn transfer(
            &mut self,
            point: u8,
            state: u32,
            onward: &mut Vec<(u8, u32)>,
        ) -> Result<(), u8> {
            let bit = 1u32.checked_shl(point.into()).ok_or(point)?;
            onward.extend(
                self.0.iter().filter(|edge| edge.0 == point).map(|edge| (edge.1, state | bit)),
            );
            Ok(())
        }

        fn join(&mut self, state: &mut u32, other: &u32) -> bool {
            std::mem::replace(state, *state | other) != *state
        }
    }

    fn solve(edges: &'static [(u8, u8)]) -> Result<Vec<(u8, u32)>, u8> {
        let (mut solver, mut domain) = (Solver::default(), Visited(edges));
        solver.add(&mut domain, 0, 0);
        solver.solve(&mut domain)?;
        Ok(solver.into_states().collect())
    }

    #[test]
    fn a_join_point_sees_both_arms_and_dead_code_nothing() {
        let found = solve(&[(0, 1), (0, 2), (1, 3), (2, 3), (4, 3)]);
        assert_eq!(found, Ok(vec![(0, 0), (1, 0b1), (2, 0b1), (3, 0b111)]));
    }

    #[test]
    fn a_loop_reaches_its_fixpoint() {
        assert_eq!(solve(&[(0, 1), (1, 2), (2, 1)]), Ok(vec![(0, 0), (1, 0b111), (2, 0b111)]));
    }

    #[test]
    fn an_error_ends_the_search() {
        assert_eq!(solve(&[(0, 40), (40, 0)]), Err(40));
    }
}
