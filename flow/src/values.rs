//! The value domain: which symbolic value is in each byte of each register, flag and known address.
//!
//! It sees that a register is put back, where a pointer came from, and which results depend on a
//! value that the code was never given.
//!
//! | Module | Job |
//! | --- | --- |
//! | `term`, `taint` | What a byte holds, and whether it is defined |
//! | `state`, `entry` | The machine at one point, and at the start |
//! | `execute`, `compute` | What one instruction does to it |
//! | `edges`, `conditions` | Where control goes next, and which branches go together |
//! | `record`, `facts` | What a last pass over the fixpoint saw |

mod compute;
mod conditions;
mod edges;
mod entry;
mod execute;
mod facts;
mod record;
mod state;
mod taint;
mod term;

use std::collections::BTreeSet;
use std::fmt;

use asmlens_targets::effects::{Flow, Predicate, Reg, Slice, TargetMachine};
use asmlens_targets::mc::Symbol;

use self::conditions::{Assumptions, Conditions};
use self::edges::{Edges, MAX_FAN_OUT, Target};
pub use self::entry::{Given, Role};
use self::execute::Executor;
pub use self::facts::{Call, Exit, ExitKind, Facts, MemoryUse, Restoration, Use, UseKind};
pub use self::state::{Change, ChangeKind, State};
pub use self::taint::{TaintSource, Undefined};
pub use self::term::{Offset, Root};
use crate::{Code, Domain, NodeId, NodeKind, Solver};

/// The most nodes and edges that are visited. An ordinary loop reaches its fixpoint in three rounds.
const MAX_VISITS: usize = 1_000_000;

/// The most join points. Each keeps a state.
const MAX_JOIN_POINTS: usize = 20_000;

/// What surrounds the code that is analysed.
pub trait Environment {
    /// The registers to follow besides those that instructions use.
    fn registers(&self) -> Vec<Reg>;
    fn on_entry(&self, reg: Reg) -> Given;
    /// The labels outside the code at which the program goes on as it does at its end.
    fn labels(&self) -> Vec<Symbol>;
    /// What a function outside the code may change.
    fn clobbered_by(&self, callee: Option<Root>) -> Vec<Slice>;
    /// Whether the bytes of an encoded instruction are all known.
    fn is_exact(&self, node: NodeId) -> bool;
    /// The text of an instruction, by which two comparisons are seen to be the same.
    fn spelling(&self, _: NodeId) -> Option<&[u8]> {
        None
    }
    /// Sees each instruction that can be reached, with the state before it.
    fn before(&mut self, facts: &Facts, node: NodeId, state: &State);
    /// Sees the state after each instruction that writes before it has read.
    fn after_early_write(&mut self, facts: &Facts, node: NodeId, state: &State);
}

/// Why code cannot be followed.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// Control reaches this, which is no instruction that we know.
    Opaque(Box<str>),
    UnknownEncoding,
    JumpByDistance,
    TooManyTargets,
    TooManyJoinPoints,
    NoFixpoint,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Opaque(what) => write!(f, "cannot analyse {what}"),
            Self::UnknownEncoding => {
                write!(f, "an instruction's encoding holds a constant of unknown value")
            }
            Self::JumpByDistance => write!(f, "it jumps by a number of bytes, not to a label"),
            Self::TooManyTargets => {
                write!(f, "a jump has more destinations than the limit of {MAX_FAN_OUT}")
            }
            Self::TooManyJoinPoints => {
                write!(f, "it has more labels and branches than the limit of {MAX_JOIN_POINTS}")
            }
            Self::NoFixpoint => {
                write!(f, "its loops reach no fixpoint within the limit of {MAX_VISITS} steps")
            }
        }
    }
}

/// Analyses `code` from its first node.
pub fn analyse(
    code: &Code,
    machine: &TargetMachine,
    environment: &mut dyn Environment,
) -> Result<Facts, Obstacle> {
    let conditions = Conditions::new(code, environment);
    if !conditions.is_empty() {
        match solve(code, machine, environment, conditions) {
            Err(Obstacle::NoFixpoint) => {}
            solved => return solved,
        }
    }
    solve(code, machine, environment, Conditions::default())
}

fn solve(
    code: &Code,
    machine: &TargetMachine,
    environment: &mut dyn Environment,
    conditions: Conditions,
) -> Result<Facts, Obstacle> {
    let edges = Edges::new(code, environment);
    let join_points = code.nodes().filter(|&(id, _)| edges.is_join_point[id]).count();
    if join_points > MAX_JOIN_POINTS {
        return Err(Obstacle::TooManyJoinPoints);
    }
    let executor = Executor::new(code, machine, environment, join_points);
    let entry = executor.facts.entry.clone();
    let mut domain = Values {
        code,
        edges,
        conditions,
        executor,
        visits: 0,
        returning: BTreeSet::new(),
        taken: Vec::new(),
    };
    let mut solver = Solver::default();
    solver.add(&mut domain, (NodeId::FIRST, Assumptions::default()), entry);
    solver.solve(&mut domain)?;
    while domain.edges.take_changed_calls() {
        domain.returning.iter().for_each(|&point| solver.revisit(point));
        solver.solve(&mut domain)?;
    }

    (domain.executor.is_recording, domain.visits) = (true, 0);
    for (point, state) in solver.into_states() {
        domain.transfer(point, state, &mut Vec::new())?;
    }
    let mut facts = domain.executor.facts;
    (facts.graph, facts.table_edges) = (domain.taken.into_iter().collect(), domain.edges.tables);
    let exits = facts.exits.iter().filter(|exit| !matches!(exit.kind, ExitKind::Jump(_)));
    facts.leaves = facts.graph.reaching(code, exits.map(|exit| exit.node));
    Ok(facts)
}

type Point = (NodeId, Assumptions);

struct Values<'a> {
    code: &'a Code,
    edges: Edges<'a>,
    conditions: Conditions,
    executor: Executor<'a>,
    visits: usize,
    /// The join points that lead straight to a return.
    returning: BTreeSet<Point>,
    /// The edges that the last pass has taken.
    taken: Vec<(NodeId, NodeId)>,
}

/// The states along a run of predicated instructions.
struct PredicatedStates {
    /// Where the predicate holds; without one, everywhere.
    state: State,
    /// The predicate, and the state where it fails.
    otherwise: Option<(Predicate, State)>,
}

impl Domain for Values<'_> {
    type Point = Point;
    type State = State;
    type Error = Obstacle;

    fn transfer(
        &mut self,
        first: Point,
        state: State,
        onward: &mut Vec<(Point, State)>,
    ) -> Result<(), Obstacle> {
        let ((mut at, mut assumed), mut states) =
            (first, PredicatedStates { state, otherwise: None });
        let (node, is_plain, outcome) = loop {
            let node = &self.code[at];
            self.visit(at)?;
            if let Some(cases) = self.conditions.cases(at, assumed).map(Vec::from_iter) {
                self.split(&mut states, None);
                onward.extend(cases.into_iter().map(|case| ((at, case), states.state.clone())));
                return Ok(());
            }
            let outcome = self.conditions.outcome(at, assumed);
            self.split(&mut states, node.effects.predicate.filter(|_| outcome.is_none()));
            let is_skipped = outcome == Some(false) && node.effects.predicate.is_some();
            let is_plain = is_skipped || node.effects.flow == Flow::Next && !self.edges.is_fork(at);
            if !is_skipped {
                assumed = self.conditions.after(at, assumed);
            }
            if is_plain && !is_skipped {
                self.executor.execute(&mut states.state, at);
                if !node.effects.flags_written.is_empty() {
                    self.split(&mut states, None);
                }
            }
            match node.next.filter(|&next| is_plain && !self.edges.is_join_point[next]) {
                Some(next) => self.take_edge(std::mem::replace(&mut at, next), next),
                None => break (node, is_plain, outcome),
            }
        };
        self.returning.extend((node.effects.flow == Flow::Return).then_some(first));
        let next = node.next.map(Target::Node);
        let mut targets = match is_plain {
            true => Vec::from_iter(next.map(|next| (next, states.state))),
            false => self.edges.follow(at, states.state, outcome, &mut self.executor)?,
        };
        targets.extend(next.zip(states.otherwise.map(|(_, state)| state)));
        self.visits += targets.len();
        for (target, state) in targets {
            match target {
                Target::Node(to) => {
                    self.take_edge(at, to);
                    onward.push(((to, assumed), state));
                }
                Target::Exit(kind) if self.executor.is_recording => {
                    self.executor.facts.exits.push(Exit { kind, node: at, state });
                }
                Target::Exit(_) => {}
            }
        }
        Ok(())
    }

    fn join(&mut self, state: &mut State, other: &State) -> bool {
        state.join(other, &mut self.executor.facts.terms)
    }
}

impl Values<'_> {
    fn visit(&mut self, at: NodeId) -> Result<(), Obstacle> {
        self.visits += 1;
        match &self.code[at].kind {
            _ if self.visits > MAX_VISITS => Err(Obstacle::NoFixpoint),
            NodeKind::Opaque(what) => Err(Obstacle::Opaque(what.clone())),
            NodeKind::DataLabel(_) => Err(Obstacle::Opaque("data".into())),
            NodeKind::Encoded if !self.executor.environment.is_exact(at) => {
                Err(Obstacle::UnknownEncoding)
            }
            _ => Ok(()),
        }
    }

    fn take_edge(&mut self, from: NodeId, to: NodeId) {
        self.taken.extend(self.executor.is_recording.then_some((from, to)));
    }

    /// Makes `states.state` the state in which an instruction under `predicate` runs.
    fn split(&mut self, states: &mut PredicatedStates, predicate: Option<Predicate>) {
        match (&mut states.otherwise, predicate) {
            (Some((held, _)), Some(wanted)) if *held == wanted => {}
            (Some((held, other)), Some(wanted)) if held.0 ^ 1 == wanted.0 => {
                std::mem::swap(&mut states.state, other);
                *held = wanted;
            }
            (otherwise, _) => {
                if let Some((_, other)) = otherwise {
                    self.join(&mut states.state, other);
                }
                *otherwise = predicate.map(|predicate| (predicate, states.state.clone()));
            }
        }
    }
}

#[cfg(test)]
mod tests;
