//! Follows control and values through a block, and gathers the facts that the rules judge.
//!
//! | Module | Job |
//! | --- | --- |
//! | `value`, `taint` | What a byte holds, and whether it was ever given a value |
//! | `state`, `entry` | The machine at one point, and at the start |
//! | `execute`, `compute` | What one step does to it |
//! | `edges` | Where control goes next |
//! | `record`, `facts` | What the last pass saw |

mod compute;
mod edges;
mod entry;
mod execute;
mod facts;
mod record;
mod state;
mod taint;
mod value;

use std::collections::BTreeSet;

use asmlens_targets::effects::{Flow, Predicate};

use self::edges::{Edges, Target};
use self::execute::Executor;
pub(crate) use self::facts::{Call, Exit, ExitKind, Facts, Overlap, Touch, Use, UseKind};
use self::state::State;
pub(crate) use self::state::{Culprit, Manner};
pub(crate) use self::taint::{Cause, Undefined};
pub(crate) use self::value::{Offset, Root};
use crate::assemble::Assembled;
use crate::listing::StepKind;

/// The most steps and jumps that are followed in one block. Ordinary loops settle in three rounds.
const MAX_VISITS: usize = 1_000_000;

/// The most places where paths meet. Each keeps a state.
const MAX_JUNCTIONS: usize = 20_000;

/// Analyses a block. An error says why it must be skipped.
pub(crate) fn analyse(block: &Assembled<'_>) -> Result<Facts, String> {
    let steps = &block.listing.steps;
    let edges = Edges::new(block);
    let junctions = edges.junctions();
    if junctions > MAX_JUNCTIONS {
        return Err(format!("it has more labels and branches than the limit of {MAX_JUNCTIONS}"));
    }
    let executor = Executor::new(block, junctions);
    let mut states = vec![None; steps.len()];
    states[0] = Some(executor.facts.entry.clone());
    let mut solver =
        Solver { block, edges, executor, states, visits: 0, returning: BTreeSet::new() };

    // Sweeping forwards before going back settles each loop nest in a few rounds.
    let (mut pending, mut at) = (BTreeSet::from([0]), 0);
    while let Some(&next) = pending.range(at..).next().or(pending.first()) {
        pending.remove(&next);
        at = next + 1;
        for (to, state) in solver.run(next)? {
            let changed = match &mut solver.states[to] {
                Some(old) => old.join(&state, &mut solver.executor.facts.values),
                empty => empty.replace(state).is_none(),
            };
            pending.extend(changed.then_some(to));
            solver.visits += 1;
        }
        if pending.is_empty() && solver.edges.take_changed_calls() {
            pending.clone_from(&solver.returning);
        }
        if solver.visits > MAX_VISITS {
            return Err(format!("its loops do not settle within the limit of {MAX_VISITS} steps"));
        }
    }

    solver.executor.is_recording = true;
    for at in 0..steps.len() {
        solver.run(at)?;
    }
    let mut facts = solver.executor.facts;
    facts.mark_leaving(steps.len());
    Ok(facts)
}

struct Solver<'a> {
    block: &'a Assembled<'a>,
    edges: Edges<'a>,
    executor: Executor<'a>,
    /// What holds on reaching each junction.
    states: Vec<Option<State>>,
    visits: usize,
    /// The junctions that lead straight to a return.
    returning: BTreeSet<usize>,
}

/// The states along a run of predicated instructions.
struct Worlds {
    /// Where the predicate holds; without one, everywhere.
    state: State,
    /// The predicate, and the state where it fails.
    otherwise: Option<(Predicate, State)>,
}

impl Solver<'_> {
    /// Runs from the junction `first` to the next, and gives the states that it hands on.
    fn run(&mut self, first: usize) -> Result<Vec<(usize, State)>, String> {
        let mut onward = Vec::new();
        let Some(state) = self.states[first].clone() else { return Ok(onward) };
        let mut worlds = Worlds { state, otherwise: None };
        let mut at = first;
        loop {
            self.visits += 1;
            let step = &self.block.listing.steps[at];
            if let StepKind::Data(what) = &step.kind {
                return Err(format!("cannot analyse {what}"));
            }
            if step.kind == StepKind::Encoded && self.block.guesses_number(step.span) {
                return Err("an instruction's encoding holds a constant of unknown value".into());
            }
            self.split(&mut worlds, step.effects.predicate);
            let is_plain = step.effects.flow == Flow::Next && !self.edges.is_fork(at);
            if is_plain {
                self.executor.execute(&mut worlds.state, at);
                if !step.effects.flags_written.is_empty() {
                    self.split(&mut worlds, None);
                }
            }
            match step.next {
                Some(next) if is_plain && !self.edges.is_junction(next) => {
                    self.executor.note_edge(at, next);
                    at = next;
                    continue;
                }
                _ => {}
            }
            self.returning.extend((step.effects.flow == Flow::Return).then_some(first));
            let skipped = worlds.otherwise.map(|(_, state)| state);
            let mut targets = match is_plain {
                true => Vec::from_iter(step.next.map(|next| (Target::Step(next), worlds.state))),
                false => self.edges.follow(at, worlds.state, &mut self.executor)?,
            };
            targets.extend(step.next.map(Target::Step).zip(skipped));
            for (target, state) in targets {
                match target {
                    Target::Step(to) => {
                        self.executor.note_edge(at, to);
                        onward.push((to, state));
                    }
                    Target::Exit(kind) => {
                        self.visits += 1;
                        self.executor.note_exit(kind, at, state);
                    }
                }
            }
            return Ok(onward);
        }
    }

    /// Makes `worlds.state` the state in which an instruction under `predicate` runs.
    fn split(&mut self, worlds: &mut Worlds, predicate: Option<Predicate>) {
        match (&mut worlds.otherwise, predicate) {
            (Some((held, _)), Some(wanted)) if *held == wanted => {}
            (Some((held, other)), Some(wanted)) if held.0 ^ 1 == wanted.0 => {
                std::mem::swap(&mut worlds.state, other);
                *held = wanted;
            }
            (otherwise, _) => {
                if let Some((_, other)) = otherwise {
                    worlds.state.join(other, &mut self.executor.facts.values);
                }
                *otherwise = predicate.map(|predicate| (predicate, worlds.state.clone()));
            }
        }
    }
}
