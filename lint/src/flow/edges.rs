//! Where control goes from each step.

use asmlens_inline::block::{Kind, OperandKind};
use asmlens_targets::effects::{Destination, Flow};
use asmlens_targets::mc::Symbol;
use rustc_hash::FxHashMap;

use super::execute::Executor;
use super::state::State;
use super::{ExitKind, Offset, Root};
use crate::assemble::Assembled;
use crate::listing::{Detour, StepKind};

/// The most ways that one indirect jump or return is followed.
const MAX_FAN_OUT: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Target {
    Step(usize),
    Exit(ExitKind),
}

pub(super) struct Edges<'a> {
    block: &'a Assembled<'a>,
    /// Whether each step may be reached other than by a plain step before it.
    is_junction: Vec<bool>,
    /// Where a computed jump may go.
    computed: Vec<Target>,
    /// The calls to subroutines in the block.
    local_calls: Vec<usize>,
    /// The state before each of those that has been reached.
    before_call: FxHashMap<usize, State>,
}

impl<'a> Edges<'a> {
    pub(super) fn new(block: &'a Assembled<'a>) -> Self {
        let listing = &block.listing;
        let mut edges = Self {
            block,
            is_junction: vec![false; listing.steps.len()],
            computed: Vec::new(),
            local_calls: Vec::new(),
            before_call: FxHashMap::default(),
        };
        let taken = listing.address_taken.iter().map(|&symbol| edges.label(symbol));
        let is_code = |target: &Target| match *target {
            Target::Step(at) => listing
                .following(at)
                .take(8)
                .all(|at| !matches!(listing.steps[at].kind, StepKind::Data(_))),
            Target::Exit(kind) => matches!(kind, ExitKind::Label(_)),
        };
        edges.computed = taken.filter(is_code).collect();
        let mut junctions: Vec<usize> = listing.labels.values().copied().collect();
        for (at, step) in listing.steps.iter().enumerate() {
            if step.effects.flow != Flow::Next || edges.is_fork(at) {
                junctions.extend(step.next);
            }
            if let Some(Ok(Target::Step(to))) = step.destination().map(|to| edges.direct(at, to)) {
                junctions.push(to);
                // A call to the next instruction only fetches its address.
                let is_subroutine = step.next != Some(to);
                if matches!(step.effects.flow, Flow::Call(_)) && is_subroutine {
                    edges.local_calls.push(at);
                }
            }
        }
        junctions.into_iter().for_each(|at| edges.is_junction[at] = true);
        edges
    }

    pub(super) fn junctions(&self) -> usize {
        self.is_junction.iter().filter(|&&is_junction| is_junction).count()
    }

    pub(super) fn is_junction(&self, at: usize) -> bool {
        self.is_junction[at]
    }

    /// Whether a step that is no jump has other ways on than the next step.
    pub(super) fn is_fork(&self, at: usize) -> bool {
        let listing = &self.block.listing;
        listing.steps[at].kind == StepKind::End || listing.detours.contains_key(&at)
    }

    fn label(&self, symbol: Symbol) -> Target {
        let is_label = |&index: &usize| self.block.asm.operands[index].kind == OperandKind::Label;
        match (self.block.listing.labels.get(&symbol), self.block.operand_of(symbol)) {
            (Some(&at), _) => Target::Step(at),
            (_, Some(operand)) if is_label(&operand) => Target::Exit(ExitKind::Label(operand)),
            _ => Target::Exit(ExitKind::Jump(Some(symbol))),
        }
    }

    /// Where a jump goes, by its text alone.
    fn direct(&self, at: usize, destination: Destination) -> Result<Target, String> {
        let listing = &self.block.listing;
        let (from, distance) = match destination {
            Destination::Symbol(symbol, offset) => match self.label(symbol) {
                Target::Step(label) => (label, offset),
                exit => return Ok(exit),
            },
            Destination::Relative(distance) => (at, distance),
            _ => return Ok(Target::Exit(ExitKind::Jump(None))),
        };
        // An x86 jump has no size until layout, and none is shorter than this.
        let is_short_hop = from == at && distance == 2;
        let to =
            listing.at_distance(from, distance).or(listing.steps[at].next.filter(|_| is_short_hop));
        to.map(Target::Step).ok_or_else(|| "it jumps by a number of bytes, not to a label".into())
    }

    /// Runs step `at`, which is a jump or a fork, and says where control goes with what state.
    pub(super) fn follow(
        &mut self,
        at: usize,
        mut state: State,
        executor: &mut Executor<'_>,
    ) -> Result<Vec<(Target, State)>, String> {
        let step = &self.block.listing.steps[at];
        let next = step.next.map(Target::Step);
        let before = state.clone();
        executor.execute(&mut state, at);
        let mut targets = match step.effects.flow {
            Flow::Next if step.kind == StepKind::End => vec![Target::Exit(ExitKind::End)],
            Flow::Next => return Ok(self.detours(at, state)),
            Flow::Jump(to) | Flow::Branch(to) => self.jump(at, to, &before, executor)?,
            Flow::Call(to) => match self.direct(at, to)? {
                Target::Step(to) => {
                    self.before_call.insert(at, before);
                    vec![Target::Step(to)]
                }
                Target::Exit(_) => {
                    executor.call(&mut state, &before, at, to);
                    Vec::from_iter(next)
                }
            },
            Flow::Return => return self.returns(before, state, executor),
            Flow::Switch => return Ok(self.reenter(state, executor)),
            _ => Vec::new(),
        };
        targets.extend(next.filter(|_| matches!(step.effects.flow, Flow::Branch(_))));
        check_fan_out(targets.len())?;
        Ok(targets.into_iter().map(|target| (target, state.clone())).collect())
    }

    fn jump(
        &self,
        at: usize,
        to: Destination,
        before: &State,
        executor: &mut Executor<'_>,
    ) -> Result<Vec<Target>, String> {
        let Destination::Indirect(_) = to else { return Ok(vec![self.direct(at, to)?]) };
        Ok(match executor.destination(before, at, to) {
            Some(Root::Symbol(symbol)) if self.computed.contains(&self.label(symbol)) => {
                vec![self.label(symbol)]
            }
            _ if self.computed.is_empty() => vec![Target::Exit(ExitKind::Jump(None))],
            _ => self.computed.clone(),
        })
    }

    fn detours(&self, at: usize, state: State) -> Vec<(Target, State)> {
        let listing = &self.block.listing;
        let mut next = listing.steps[at].next;
        let mut targets = Vec::new();
        for &detour in &listing.detours[&at] {
            match detour {
                Detour::Resume(to) => next = Some(to),
                Detour::Replacement(to) => targets.push((Target::Step(to), state.clone())),
                Detour::Handler(symbol) => match self.label(symbol) {
                    Target::Exit(ExitKind::Jump(_)) => {}
                    Target::Step(to) if listing.steps[to].kind != StepKind::Place => {}
                    target => {
                        let mut state = state.clone();
                        state.excuse();
                        targets.push((target, state));
                    }
                },
            }
        }
        targets.extend(next.map(|next| (Target::Step(next), state)));
        targets
    }

    fn returns(
        &self,
        before: State,
        mut state: State,
        executor: &mut Executor<'_>,
    ) -> Result<Vec<(Target, State)>, String> {
        let facts = &executor.facts;
        let is_outermost = match self.block.machine.link_register() {
            Some(link) => facts.changed(&state, link) == 0,
            None => facts.stack_offset(&before) == Some(Offset::Exact(0)),
        };
        if !is_outermost && !self.local_calls.is_empty() {
            check_fan_out(self.before_call.len())?;
            let back = self.local_calls.iter().filter_map(|call| {
                let mut state = state.clone();
                executor.restore_stack(&mut state, self.before_call.get(call)?);
                Some((Target::Step(self.block.listing.steps[*call].next?), state))
            });
            return Ok(back.collect());
        }
        if !is_outermost && self.block.asm.kind != Kind::Naked && !self.computed.is_empty() {
            return Ok(self.reenter(state, executor));
        }
        if self.block.machine.link_register().is_none() {
            executor.restore_stack(&mut state, &before);
        }
        Ok(vec![(Target::Exit(ExitKind::Return), state)])
    }

    /// A return through a frame that the block built, to a label of its own.
    fn reenter(&self, mut state: State, executor: &Executor<'_>) -> Vec<(Target, State)> {
        executor.restore_stack(&mut state, &executor.facts.entry);
        let is_inline = self.block.asm.kind != Kind::Naked;
        let targets = self.computed.iter().filter(|_| is_inline).take(MAX_FAN_OUT);
        targets.map(|&target| (target, state.clone())).collect()
    }
}

fn check_fan_out(ways: usize) -> Result<(), String> {
    match ways {
        ..=MAX_FAN_OUT => Ok(()),
        _ => Err(format!("a jump has more destinations than the limit of {MAX_FAN_OUT}")),
    }
}
