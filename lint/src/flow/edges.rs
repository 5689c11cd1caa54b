//! Where control goes from each step.

use asmlens_inline::block::{Kind, OperandKind};
use asmlens_targets::effects::{Bank, Destination, Flow, Machine, Reg};
use asmlens_targets::mc::Symbol;
use rustc_hash::{FxHashMap, FxHashSet};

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
    /// Whether one of those has changed since [`Self::take_changed_calls`].
    has_changed_calls: bool,
    /// By a subroutine's first step, the registers that it writes, if all its paths are known.
    written_by: FxHashMap<usize, Option<FxHashSet<Reg>>>,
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
            has_changed_calls: false,
            written_by: FxHashMap::default(),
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
        if step.kind == StepKind::End {
            return Ok(vec![(Target::Exit(ExitKind::End), state)]);
        }
        let before = state.clone();
        executor.execute(&mut state, at);
        let mut targets = match step.effects.flow {
            Flow::Next => return Ok(self.detours(at, state)),
            Flow::Jump(to) | Flow::Branch(to) => self.jump(at, to, &before, executor)?,
            Flow::Call(to) => match self.direct(at, to)? {
                Target::Step(to) => {
                    self.before_call.insert(at, before);
                    self.has_changed_calls = true;
                    if !self.written_by.contains_key(&to) && self.written_by.len() < MAX_FAN_OUT {
                        self.written_by.insert(to, self.registers_written_from(to));
                    }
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
        let states = std::iter::repeat_n(state, targets.len());
        Ok(targets.into_iter().zip(states).collect())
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
                let before = self.before_call.get(call)?;
                executor.restore_stack(&mut state, before);
                // What the subroutine leaves alone is as this call had it, whatever the others had.
                if let Some(written) = self.written_by_call(*call) {
                    let cells = state.cells.iter_mut().zip(&before.cells);
                    for ((cell, old), reg) in cells.zip(&executor.facts.registers) {
                        if !written.contains(reg) && reg.bank != Bank::X87 {
                            cell.clone_from(old);
                        }
                    }
                }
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

    /// Whether returns must be followed again, because a call to a subroutine has been.
    pub(super) fn take_changed_calls(&mut self) -> bool {
        std::mem::take(&mut self.has_changed_calls)
    }

    fn written_by_call(&self, call: usize) -> Option<&FxHashSet<Reg>> {
        match self.direct(call, self.block.listing.steps[call].destination()?) {
            Ok(Target::Step(first)) => self.written_by.get(&first)?.as_ref(),
            _ => None,
        }
    }

    fn registers_written_from(&self, first: usize) -> Option<FxHashSet<Reg>> {
        let mut written = FxHashSet::from_iter(self.block.machine.link_register());
        let (mut pending, mut seen) = (vec![first], FxHashSet::default());
        while let Some(at) = pending.pop() {
            if !seen.insert(at) {
                continue;
            }
            if self.block.listing.detours.contains_key(&at) {
                return None;
            }
            let step = &self.block.listing.steps[at];
            written.extend(step.effects.writes.iter().map(|write| write.slice.reg));
            if let Some(to) = step.destination() {
                let Ok(Target::Step(to)) = self.direct(at, to) else { return None };
                pending.push(to);
            }
            let ends = matches!(step.effects.flow, Flow::Jump(_) | Flow::Return);
            pending.extend(step.next.filter(|_| !ends || step.effects.predicate.is_some()));
        }
        Some(written)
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
