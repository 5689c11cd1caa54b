//! Where control goes from each node.

use asmlens_targets::effects::{Bank, Destination, Flow, Machine, Reg};
use asmlens_targets::mc::Symbol;
use rustc_hash::{FxHashMap, FxHashSet};

use super::execute::Executor;
use super::state::State;
use super::{Environment, ExitKind, Obstacle, Offset, Root};
use crate::{Code, NodeId, NodeKind, NodeMap, TableEdge};

/// The most ways that one indirect jump or return is followed.
pub(super) const MAX_FAN_OUT: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Target {
    Node(NodeId),
    Exit(ExitKind),
}

pub(super) struct Edges<'a> {
    code: &'a Code,
    pub(super) tables: FxHashMap<NodeId, Vec<TableEdge>>,
    /// The symbols outside the code that it may jump to and still resume.
    labels: Vec<Symbol>,
    /// Whether each node may be reached other than from a plain node before it.
    pub(super) is_join_point: NodeMap<bool>,
    /// Where a computed jump may go.
    computed: Vec<Target>,
    /// The calls to subroutines in the block.
    local_calls: Vec<NodeId>,
    /// The state before each of those that has been reached.
    before_call: FxHashMap<NodeId, State>,
    /// Whether one of those has changed since [`Self::take_changed_calls`].
    has_changed_calls: bool,
    /// By a subroutine's first node, the registers that it writes, if all its paths are known.
    written_by: FxHashMap<NodeId, Option<FxHashSet<Reg>>>,
}

impl<'a> Edges<'a> {
    pub(super) fn new(code: &'a Code, environment: &dyn Environment) -> Self {
        let mut edges = Self {
            code,
            tables: code.table_edges(),
            labels: environment.labels(),
            is_join_point: NodeMap::new(code, false),
            computed: Vec::new(),
            local_calls: Vec::new(),
            before_call: FxHashMap::default(),
            has_changed_calls: false,
            written_by: FxHashMap::default(),
        };
        let taken = code.address_taken().iter().map(|&symbol| edges.label(symbol));
        let is_code = |target: &Target| match *target {
            Target::Node(at) => code.following(at).take(8).all(|at| !code[at].is_data()),
            Target::Exit(kind) => matches!(kind, ExitKind::Label(_)),
        };
        edges.computed = taken.filter(is_code).collect();
        code.labels().for_each(|(at, _)| edges.is_join_point[at] = true);
        for (at, node) in code.nodes() {
            let after_jump =
                node.next.filter(|_| node.effects.flow != Flow::Next || edges.is_fork(at));
            let target = code.target(at);
            after_jump.into_iter().chain(target).for_each(|to| edges.is_join_point[to] = true);
            // A call to the next instruction only fetches its address.
            if matches!(node.effects.flow, Flow::Call(_)) && target.is_some() && target != node.next
            {
                edges.local_calls.push(at);
            }
        }
        edges
    }

    /// Whether a node that is no jump has other ways on than the next node.
    pub(super) fn is_fork(&self, at: NodeId) -> bool {
        self.code[at].kind == NodeKind::End || self.tables.contains_key(&at)
    }

    fn label(&self, symbol: Symbol) -> Target {
        match self.code.label(symbol) {
            Some(at) => Target::Node(at),
            None if self.labels.contains(&symbol) => Target::Exit(ExitKind::Label(symbol)),
            None => Target::Exit(ExitKind::Jump(Some(symbol))),
        }
    }

    /// Where a jump goes, by its text alone.
    fn direct(&self, at: NodeId, destination: Destination) -> Result<Target, Obstacle> {
        match destination {
            Destination::Symbol(symbol, _) if self.code.label(symbol).is_none() => {
                Ok(self.label(symbol))
            }
            Destination::Symbol(..) | Destination::Relative(_) => {
                self.code.target(at).map(Target::Node).ok_or(Obstacle::JumpByDistance)
            }
            _ => Ok(Target::Exit(ExitKind::Jump(None))),
        }
    }

    /// Runs node `at`, which is a jump or a fork, and says where control goes with what state.
    /// `is_taken` is the outcome of a branch, if that is known.
    pub(super) fn follow(
        &mut self,
        at: NodeId,
        mut state: State,
        is_taken: Option<bool>,
        executor: &mut Executor<'_>,
    ) -> Result<Vec<(Target, State)>, Obstacle> {
        let node = &self.code[at];
        let next = node.next.map(Target::Node);
        if node.kind == NodeKind::End {
            return Ok(vec![(Target::Exit(ExitKind::End), state)]);
        }
        let before = state.clone();
        executor.execute(&mut state, at);
        let mut targets = match node.effects.flow {
            Flow::Next => return Ok(self.follow_tables(at, state)),
            Flow::Branch(_) if is_taken == Some(false) => Vec::new(),
            Flow::Jump(to) if let Some(back) = self.ways_back(at, to, &before, executor) => {
                executor.excuse_outputs(&mut state);
                back
            }
            Flow::Jump(to) | Flow::Branch(to) => self.jump(at, to, &before, executor)?,
            Flow::Call(to) => match self.direct(at, to)? {
                Target::Node(to) => {
                    self.before_call.insert(at, before);
                    self.has_changed_calls = true;
                    if !self.written_by.contains_key(&to) && self.written_by.len() < MAX_FAN_OUT {
                        self.written_by.insert(
                            to,
                            self.registers_written_from(to, executor.machine.link_register()),
                        );
                    }
                    vec![Target::Node(to)]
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
        targets.extend(
            next.filter(|_| matches!(node.effects.flow, Flow::Branch(_)) && is_taken != Some(true)),
        );
        check_fan_out(targets.len())?;
        let states = std::iter::repeat_n(state, targets.len());
        Ok(targets.into_iter().zip(states).collect())
    }

    /// If a jump goes to code outside that has been handed labels to come back to, those labels.
    fn ways_back(
        &self,
        at: NodeId,
        to: Destination,
        state: &State,
        executor: &mut Executor<'_>,
    ) -> Option<Vec<Target>> {
        let is_outside = match executor.destination(state, at, to)? {
            Root::Symbol(symbol) => matches!(self.label(symbol), Target::Exit(ExitKind::Jump(_))),
            Root::Register(_) => true,
        };
        let labels =
            executor.facts.symbols_held(state).into_iter().map(|symbol| self.label(symbol));
        let back: Vec<_> = labels.filter(|target| self.computed.contains(target)).collect();
        (is_outside && !back.is_empty()).then_some(back)
    }

    fn jump(
        &self,
        at: NodeId,
        to: Destination,
        before: &State,
        executor: &mut Executor<'_>,
    ) -> Result<Vec<Target>, Obstacle> {
        let Destination::Indirect(_) = to else { return Ok(vec![self.direct(at, to)?]) };
        Ok(match executor.destination(before, at, to) {
            Some(Root::Symbol(symbol)) if self.computed.contains(&self.label(symbol)) => {
                vec![self.label(symbol)]
            }
            _ if self.computed.is_empty() => vec![Target::Exit(ExitKind::Jump(None))],
            _ => self.computed.clone(),
        })
    }

    fn follow_tables(&self, at: NodeId, state: State) -> Vec<(Target, State)> {
        let mut next = self.code[at].next;
        let mut targets = Vec::new();
        for &edge in &self.tables[&at] {
            match edge {
                TableEdge::Resume(to) => next = Some(to),
                TableEdge::Replacement(to) => targets.push((Target::Node(to), state.clone())),
                TableEdge::Handler(symbol) => match self.label(symbol) {
                    Target::Exit(ExitKind::Jump(_)) => {}
                    Target::Node(to) if self.code[to].is_data() => {}
                    target => {
                        let mut state = state.clone();
                        state.excuse();
                        targets.push((target, state));
                    }
                },
            }
        }
        targets.extend(next.map(|next| (Target::Node(next), state)));
        targets
    }

    fn returns(
        &self,
        before: State,
        mut state: State,
        executor: &mut Executor<'_>,
    ) -> Result<Vec<(Target, State)>, Obstacle> {
        let facts = &executor.facts;
        let is_outermost = match executor.machine.link_register() {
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
                Some((Target::Node(self.code[*call].next?), state))
            });
            return Ok(back.collect());
        }
        if !is_outermost && !self.computed.is_empty() {
            return Ok(self.reenter(state, executor));
        }
        if executor.machine.link_register().is_none() {
            executor.restore_stack(&mut state, &before);
        }
        Ok(vec![(Target::Exit(ExitKind::Return), state)])
    }

    /// Whether returns must be followed again, because a call to a subroutine has been.
    pub(super) fn take_changed_calls(&mut self) -> bool {
        std::mem::take(&mut self.has_changed_calls)
    }

    fn written_by_call(&self, call: NodeId) -> Option<&FxHashSet<Reg>> {
        self.written_by.get(&self.code.target(call)?)?.as_ref()
    }

    fn registers_written_from(&self, first: NodeId, link: Option<Reg>) -> Option<FxHashSet<Reg>> {
        let mut written = FxHashSet::from_iter(link);
        let (mut pending, mut seen) = (vec![first], FxHashSet::default());
        while let Some(at) = pending.pop() {
            if !seen.insert(at) {
                continue;
            }
            if self.tables.contains_key(&at) {
                return None;
            }
            let node = &self.code[at];
            written.extend(node.effects.writes.iter().map(|write| write.slice.reg));
            if node.destination().is_some() {
                pending.push(self.code.target(at)?);
            }
            pending.extend(node.fallthrough());
        }
        Some(written)
    }

    /// A return through a frame that the block built, to a label of its own.
    fn reenter(&self, mut state: State, executor: &Executor<'_>) -> Vec<(Target, State)> {
        executor.restore_stack(&mut state, &executor.facts.entry);
        let targets = self.computed.iter().take(MAX_FAN_OUT);
        targets.map(|&target| (target, state.clone())).collect()
    }
}

fn check_fan_out(ways: usize) -> Result<(), Obstacle> {
    if ways <= MAX_FAN_OUT { Ok(()) } else { Err(Obstacle::TooManyTargets) }
}
