//! Follows one function to a fixpoint, and then once more to record what it does.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use asmlens_targets::convention::Role;
use asmlens_targets::effects::{Bank, Flags, Flow, Predicate};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::Function;
use super::facts::Facts;
use super::program::{Callee, Program, STEPS_PER_NODE, Summary};
use super::state::State;
use crate::frame::{Evaluator, Held, Layout, SlotCount, cells_in};
use crate::{Domain, NodeId, NodeKind, Solver};

/// How many edges cost as much as one node.
const EDGES_PER_STEP: usize = 8;

/// The most edges that may wait to be decided, each with a state.
const MAX_DOUBTFUL: usize = 500_000;

/// The states that reach other blocks.
pub(super) type Onward = Vec<(NodeId, State)>;

/// A state, and the condition that is known to hold in it.
struct Predicated(Option<Predicate>, State);

/// The function has more paths than there is time or memory for.
pub(super) struct OutOfSteps;

pub(super) struct Walk<'a, 'b> {
    pub program: &'b mut Program<'a>,
    pub layout: Layout,
    pub own: Rc<Callee>,
    /// The register that holds the return address on entry.
    pub link: Option<usize>,
    /// Whether it owes its callers a convention.
    pub is_bound: bool,
    /// The first instruction.
    pub first: Option<NodeId>,
    /// The nodes up to the next function.
    pub extent: Range<NodeId>,
    /// The blocks of other functions that it has been followed into.
    pub shared: FxHashSet<NodeId>,
    pub function: Function,
    pub summary: Summary,
    /// Whether the states are final, so that what happens is to be recorded.
    pub is_recording: bool,
    /// For each block, the nodes that lead to it.
    pub predecessors: FxHashMap<NodeId, Vec<NodeId>>,
    /// The edges that may never be taken, until it is known what else reaches their ends.
    pub doubtful: BTreeMap<(NodeId, NodeId), (State, Doubt)>,
    /// Whether each of them is taken.
    pub decided: FxHashMap<(NodeId, NodeId), bool>,
    /// Where an indirect jump may lead, for all that its operand tells.
    pub candidates: FxHashMap<NodeId, Rc<[NodeId]>>,
    steps_left: usize,
    /// The edges that have been followed and not yet paid for with a step.
    pub unpaid_edges: usize,
    kept: SlotCount,
}

/// What would show that an edge is never taken.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Doubt {
    /// Its end is reached otherwise, with another frame.
    OtherFrame,
    /// Its end is reached otherwise.
    OtherPath,
}

impl<'a, 'b> Walk<'a, 'b> {
    /// `link` is the register through which the text calls `entry`, if it does.
    pub(super) fn new(
        program: &'b mut Program<'a>,
        entry: NodeId,
        link: Option<Option<usize>>,
    ) -> Self {
        let symbol = match program.code[entry].kind {
            NodeKind::Label(symbol) => Some(symbol),
            _ => None,
        };
        let is_global = program.blocks.entries.get(&entry).is_some_and(|it| it.is_global);
        let own = if symbol.is_some() || is_global {
            program.callee(symbol)
        } else {
            program.unknown_callee.clone()
        };
        let (layout, extent) = (program.layout, program.blocks.extent(entry));
        let link = link.unwrap_or(layout.link);
        let own_steps =
            if is_global { STEPS_PER_NODE * extent.end.distance_from(entry) } else { 0 };
        Self {
            layout,
            link,
            extent,
            shared: FxHashSet::default(),
            is_bound: is_global
                && own.declaration.convention.is_some()
                && own.routine.is_none()
                && link == layout.link,
            own,
            first: program.blocks.first_emitted(entry),
            function: Function {
                symbol,
                entry,
                is_global,
                nodes: Vec::new(),
                stack_use: Some(layout.entry_depth().unsigned_abs().into()),
                changed: Vec::new(),
                callees: Vec::new(),
                facts: Facts::default(),
            },
            summary: Summary { reach: -layout.entry_depth(), ..Summary::default() },
            is_recording: false,
            predecessors: FxHashMap::default(),
            doubtful: BTreeMap::new(),
            decided: FxHashMap::default(),
            candidates: FxHashMap::default(),
            steps_left: own_steps,
            unpaid_edges: 0,
            kept: SlotCount::default(),
            program,
        }
    }

    pub(super) fn finish(mut self) -> (Function, Summary) {
        if self.solve().is_err() {
            let why = "its paths go past the limit on the work for one file".into();
            self.function.facts =
                Facts { obstacle: Some((self.function.entry, why)), ..Facts::default() };
        }
        let Self { mut function, mut summary, layout, is_bound, own, .. } = self;
        function.facts.declared_cleanup = own.declaration.popped;
        function.facts.is_bound = is_bound;
        function.nodes.sort_unstable();
        function.nodes.dedup();
        let mut seen = FxHashSet::default();
        function.callees.retain(|&it| seen.insert(it));
        if let Some(exit) = &summary.exit {
            let changed = exit.values.registers.iter().filter(|&(cell, held)| {
                cell != layout.stack && held != Held::Caller(cell as u8, 0)
            });
            function.changed = changed.map(|(cell, _)| layout.slice(cell).reg).collect();
            function.changed.dedup();
        }
        summary.is_opaque |= function.facts.obstacle.is_some();
        summary.inputs.clone_from(&function.facts.inputs);
        summary.alignment_needs.clone_from(&function.facts.alignment_needs);
        (function, summary)
    }

    fn solve(&mut self) -> Result<(), OutOfSteps> {
        let (mut solver, start) = (Solver::default(), self.program.on_entry.clone());
        solver.add(self, self.function.entry, start);
        solver.solve(self)?;
        while let Some((edge @ (_, to), (state, doubt))) = self.doubtful.pop_first() {
            let is_taken = solver
                .state(to)
                .is_none_or(|known| doubt == Doubt::OtherFrame && self.agree(known, &state));
            self.decided.insert(edge, is_taken);
            if is_taken {
                solver.add(self, to, state);
                solver.solve(self)?;
            }
        }
        self.is_recording = true;
        for (start, state) in solver.into_states() {
            self.transfer(start, state, &mut Vec::new())?;
        }
        self.assign_blame();
        Ok(())
    }

    /// Whether `new` has the frame of `known`, and has lost none of the caller's registers.
    fn agree(&self, known: &State, new: &State) -> bool {
        let (known, new, stack) = (&known.values, &new.values, self.layout.stack);
        let is_lost = |cell: usize| {
            let first = Held::Caller(cell as u8, 0);
            known.registers[cell] == first
                && new.registers[cell] != first
                && new.slots.iter().all(|it| it.1 != first)
        };
        let is_dynamic = |held| matches!(held, Held::Dynamic(_));
        let (own, its) = (known.registers[stack], new.registers[stack]);
        (own == its || is_dynamic(own) || is_dynamic(its))
            && !cells_in(self.layout.precious).any(is_lost)
    }

    pub(super) fn evaluator<'c>(&'c self, id: NodeId, state: &'c State) -> Evaluator<'c> {
        Evaluator {
            values: &state.values,
            effects: &self.program.code[id].effects,
            layout: &self.layout,
            named: self.program.blocks.named[id],
        }
    }

    /// Does what an instruction does, apart from passing control on.
    pub(super) fn execute(&mut self, id: NodeId, state: &mut State) {
        let role = self.program.code.outline().roles.get(&id).copied();
        self.observe(id, role, state);
        if !matches!(role, Some(Role::Signs | Role::Authenticates | Role::KeepsPointer)) {
            let changes = self.evaluator(id, state).changes();
            state.values.apply(&changes, &self.layout);
        }
        self.observe_stack_pointer(id, state);
    }

    /// Follows an instruction whose condition holds. Gives the state at the next, if control goes on.
    fn step(&mut self, id: NodeId, mut state: State, onward: &mut Onward) -> Option<State> {
        match self.program.code[id].effects.flow {
            Flow::Next => self.execute(id, &mut state),
            Flow::Call(_) => return self.call(id, state, onward),
            Flow::Branch(_) => {
                self.execute(id, &mut state);
                self.jump(id, state.clone(), onward);
                self.leave_probe_loop(id, &mut state);
            }
            Flow::Jump(_) | Flow::Return => {
                self.jump(id, state, onward);
                return None;
            }
            _ => return None,
        }
        Some(state)
    }

    /// Follows an instruction in each of `states`. Instructions under one condition share a state.
    fn step_all(
        &mut self,
        id: NodeId,
        states: &mut SmallVec<[Predicated; 1]>,
        onward: &mut Onward,
    ) {
        let effects = &self.program.code[id].effects;
        let is_branch = matches!(effects.flow, Flow::Branch(_));
        let tested =
            effects.test.filter(|it| is_branch && it.operands.is_none()).map(|it| it.condition);
        let condition = effects.predicate.or(tested);
        let changes_flags = effects.flags_written.intersects(Flags::STATUS)
            || effects.writes.iter().any(|it| it.slice.reg.bank == Bank::Condition)
            || matches!(effects.flow, Flow::Call(_));
        if let ([Predicated(known, state)], None, Flow::Next) =
            (&mut states[..], condition, effects.flow)
        {
            *known = known.filter(|_| !changes_flags);
            return self.execute(id, state);
        }
        let mut after = SmallVec::<[Predicated; 1]>::new();
        let mut add = |walk: &Self, known: Option<Predicate>, state: State| match after
            .iter_mut()
            .find(|it| it.0 == known)
        {
            Some(same) => _ = same.1.join(&state, &walk.layout),
            None => after.push(Predicated(known, state)),
        };
        for Predicated(known, state) in states.drain(..) {
            let opposite = condition.map(|it| Predicate(it.0 ^ 1));
            let (always, never) = (
                condition.is_none() || known == condition,
                condition.is_some() && known == opposite,
            );
            if never {
                add(self, known, state);
                continue;
            }
            if !always && !is_branch {
                add(self, opposite, state.clone());
            }
            match self.step(id, state, onward) {
                Some(_) if is_branch && always && condition.is_some() => {}
                Some(state) if is_branch => add(self, opposite.or(known), state),
                Some(state) => add(self, condition.or(known).filter(|_| !changes_flags), state),
                None => {}
            }
        }
        *states = after;
    }

    /// Pays for one node, and for the edges since the last: a jump through a table has many.
    fn spend_step(&mut self) -> Result<(), OutOfSteps> {
        let cost = 1 + self.unpaid_edges / EDGES_PER_STEP;
        self.unpaid_edges %= EDGES_PER_STEP;
        let own = cost.min(self.steps_left);
        self.steps_left -= own;
        let shared = self.program.steps_left.checked_sub(cost - own);
        self.program.steps_left = shared.unwrap_or(0);
        let is_small = !self.kept.is_over_limit() && self.doubtful.len() <= MAX_DOUBTFUL;
        shared.filter(|_| is_small).map(drop).ok_or(OutOfSteps)
    }

    pub(super) fn give_up(&mut self, id: NodeId, why: String) {
        if self.is_recording {
            self.function.facts.obstacle.get_or_insert((id, why));
        }
    }
}

impl Domain for Walk<'_, '_> {
    type Point = NodeId;
    type State = State;
    type Error = OutOfSteps;

    fn transfer(
        &mut self,
        mut id: NodeId,
        state: State,
        onward: &mut Onward,
    ) -> Result<(), OutOfSteps> {
        let (code, mut states) = (self.program.code, smallvec![Predicated(None, state)]);
        let mut last = None;
        loop {
            self.spend_step()?;
            match &code[id].kind {
                NodeKind::Instruction | NodeKind::Encoded => {
                    if self.is_recording {
                        self.function.nodes.push(id);
                        let states: &SmallVec<[Predicated; 1]> = &states;
                        states.iter().for_each(|it| self.check_unwind_directives(id, &it.1));
                    }
                    self.step_all(id, &mut states, onward);
                    last = Some(id);
                }
                NodeKind::Opaque(what) => {
                    self.stop(id, what);
                    return Ok(());
                }
                _ => {}
            }
            if states.is_empty() {
                return Ok(());
            }
            let Some(next) = self.advance(id) else { return Ok(()) };
            if self.program.blocks.is_leader[next] {
                self.notice_overrun(id, next);
                let doubt = last.and_then(|it| self.doubt_about_return(it));
                states.into_iter().for_each(|it| self.go(id, next, it.1, doubt, onward));
                return Ok(());
            }
            id = next;
        }
    }

    fn join(&mut self, state: &mut State, other: &State) -> bool {
        state.join(other, &self.layout)
    }

    fn keep(&mut self, state: &State) {
        self.kept.add(&state.values);
    }
}
