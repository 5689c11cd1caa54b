//! Returns and tail calls: what the caller gets back.

use std::collections::VecDeque;

use asmlens_targets::convention::Routine;
use asmlens_targets::effects::{Bank, Destination, Flow, Slice};
use asmlens_targets::mc::Symbol;
use rustc_hash::FxHashSet;

use super::facts::{Depth, Exit, ExitKind};
use super::state::{Origin, State};
use super::walk::{Onward, Walk};
use crate::NodeId;
use crate::frame::{Held, Move, Slot, cells_in};

/// The most exits of one function at which a lost register is traced to its cause.
const MAX_BLAMED: usize = 8;

/// How many of the caller's registers a function loads from elsewhere, if it resumes a context.
const CONTEXT_SIZE: usize = 4;

impl Walk<'_, '_> {
    /// Follows a return to `target`. `before` is the stack pointer before the instruction.
    pub(super) fn return_through(
        &mut self,
        id: NodeId,
        target: Held,
        before: Held,
        mut state: State,
        onward: &mut Onward,
    ) {
        let (stack, node) = (self.layout.stack, &self.program.code[id]);
        let after = state.values.registers[stack];
        let is_own = self.is_return_address(target) || target == Held::Unknown;
        // What `ret $n` removes is for the convention to judge, and no imbalance.
        let popped = match (self.link, node.effects.flow, before, after) {
            (None, Flow::Return, Held::Frame(before), Held::Frame(after)) => {
                after - before - self.layout.word
            }
            (None, _, _, Held::Frame(after @ 1..)) if is_own => after,
            _ => 0,
        };
        let depth = after.plus(-popped);
        let is_saved =
            matches!(target, Held::Caller(cell, 0) if self.layout.precious >> cell & 1 != 0);
        let previous =
            self.program.code.preceding(id).next().map(|it| &self.program.code[it].effects);
        let is_fresh = previous
            .is_some_and(|it| it.memory.iter().any(|it| it.writes) && it.flow == Flow::Next);
        let arguments = self
            .own
            .declaration
            .convention
            .as_ref()
            .map_or(&[][..], |it| it.passing.integer_arguments);
        let may_be_code = match target {
            Held::Caller(cell, _) => arguments.contains(&cell) || !self.is_bound && !is_saved,
            held => !held.is_on_stack() && !matches!(held, Held::Constant(_)),
        };
        match (self.link, target) {
            _ if is_own => {}
            (_, Held::Stacked(_)) if !self.function.is_global => {
                return self.summary.returns_for_caller |= self.is_recording;
            }
            // `push target; ret` is a jump.
            (None, _)
                if depth == Held::Frame(self.layout.entry_depth()) && is_fresh && may_be_code =>
            {
                return self.tail_call(id, None, None, ExitKind::TailCall, state, onward);
            }
            // A thunk has put another address in the place of its own.
            (None, Held::Caller(..) | Held::Loaded | Held::Near(_) | Held::Frame(_))
                if depth == Held::Frame(0) && (!is_saved || !self.is_bound) =>
            {
                return self.summary.is_opaque |= self.is_recording;
            }
            (Some(_), Held::Caller(_, 0) | Held::Constant(..0) | Held::Near(_))
                if !is_saved && depth == Held::Frame(0) =>
            {
                return self.summary.is_opaque |= self.is_recording;
            }
            _ => {}
        }
        if !self.is_recording {
            return;
        }
        self.record_exit(
            id,
            ExitKind::Return,
            (depth, popped),
            (!is_own).then_some(target),
            &state,
        );
        if self.is_bound && !self.is_switched(&state) {
            state.values.registers.set(stack, Held::Frame(popped));
        } else if self.link.is_none() && !is_own && !self.is_switched(&state) {
            return self.summary.is_opaque = true;
        }
        self.add_to_summary(state);
    }

    /// Follows a jump to another function, which then returns in this one's place.
    pub(super) fn tail_call(
        &mut self,
        id: NodeId,
        symbol: Option<Symbol>,
        label: Option<NodeId>,
        kind: ExitKind,
        mut state: State,
        onward: &mut Onward,
    ) {
        let (stack, code) = (self.layout.stack, self.program.code);
        let frame = state.values.registers[stack].plus(-self.layout.entry_depth());
        let link = match (self.link, state.values.registers[stack]) {
            (Some(link), _) => state.values.registers[link],
            (None, Held::Frame(at)) => state.values.load(Slot::Frame(at), &self.layout),
            (None, _) => Held::Unknown,
        };
        // With a return address of its own making, the jump is a call.
        let resumes = match link {
            Held::Label(label) => Some(label),
            _ => None,
        };
        if !self.is_recording && resumes.is_none() {
            return;
        }
        let mut target = self.resolve(symbol, label);
        if target.callee.routine == Some(Routine::Return) && resumes.is_none() {
            state.values.registers.set(stack, frame);
            return self.return_through(id, link, Held::Unknown, state, onward);
        }
        target.is_private |= symbol.is_none() && !self.is_bound;
        self.program.tail_called.extend(label);
        let is_returning =
            target.summary.as_ref().is_none_or(|it| it.is_opaque || it.exit.is_some());
        if let Some(resumes) = resumes {
            state.values.registers.set(stack, frame);
            target.is_private = true;
            if self.enter(id, &target, frame, &mut state) {
                self.go(id, resumes, state, None, onward);
            }
            return;
        }
        let callee = target.callee.clone();
        if !is_returning || callee.declaration.returns == Some(false) {
            return;
        }
        let is_exempt =
            callee.declaration.convention.is_none() || callee.routine == Some(Routine::Irregular);
        let kind = match callee.declaration.returns {
            _ if callee.routine == Some(Routine::Indirect) => ExitKind::Jump,
            Some(true) => ExitKind::TailCall,
            _ if callee.seems_fatal && label.is_none() && !code.outline().is_compiled => {
                ExitKind::Jump
            }
            _ => kind,
        };
        // A static function of a compiler's may be the epilogue that several share.
        let is_shared = label.is_some() && !target.is_bound;
        let is_kept = self.link.is_none() || self.is_return_address(link) || link == Held::Unknown;
        if !is_exempt && !is_shared {
            self.record_exit(id, kind, (frame, 0), (!is_kept).then_some(link), &state);
        }
        if frame != Held::Frame(0) && !self.is_bound && !self.is_switched(&state) {
            return self.summary.is_opaque = true;
        }
        let modes = state.modes;
        state.values.registers.set(stack, frame);
        self.enter(id, &target, frame, &mut state);
        state.modes = modes;
        if is_shared && !is_exempt {
            self.record_exit(id, kind, (frame, 0), None, &state);
        }
        if self.is_bound && frame != Held::Frame(0) && !self.is_switched(&state) {
            state.values.registers.set(stack, Held::Frame(0));
        }
        self.add_to_summary(state);
    }

    fn is_switched(&self, state: &State) -> bool {
        matches!(state.values.registers[self.layout.stack], Held::Dynamic(_))
            && state.values.last_move == Move::Switched
    }

    fn add_to_summary(&mut self, state: State) {
        // Whoever switches stacks comes back only as some other context resumes this one.
        if matches!(state.values.registers[self.layout.stack], Held::Dynamic(_)) {
            self.summary.is_opaque = true;
        }
        match &mut self.summary.exit {
            Some(known) => _ = known.join(&state, &self.layout),
            none => *none = Some(state),
        }
    }

    /// `frame` is what the caller's stack pointer will be, before `popped` more bytes go.
    fn record_exit(
        &mut self,
        node: NodeId,
        kind: ExitKind,
        (frame, popped): (Held, i32),
        wrong_return: Option<Held>,
        state: &State,
    ) {
        let values = &state.values;
        let depth = match (frame, values.last_move) {
            (Held::Frame(at), _) => Depth::Exact(at),
            (Held::Uneven(low, high, _), _) => Depth::Between(low, high),
            (_, Move::Lowered(_)) => Depth::Lowered,
            (_, Move::Lost(_)) => Depth::Lost,
            (_, Move::Switched) => return,
        };
        let is_lost = |&cell: &usize| match values.registers[cell] {
            Held::Unknown => false,
            Held::Loaded => values.escaped >> cell & 1 == 0,
            held => held != Held::Caller(cell as u8, 0),
        };
        let is_loaded = |&cell: &usize| cell < 32 && values.registers[cell] == Held::Loaded;
        if wrong_return == Some(Held::Loaded)
            && cells_in(self.own.preserved).filter(is_loaded).count() >= CONTEXT_SIZE
        {
            return;
        }
        let mut lost: Vec<(Slice, NodeId)> = Vec::new();
        // Without a word on the ABI, only the low word of a RISC-V float is sure to be preserved.
        let is_owed = |&cell: &usize| {
            let slice = self.layout.slice(cell);
            slice.reg.bank != Bank::Float || slice.start == 0
        };
        for slice in cells_in(self.own.preserved)
            .filter(is_owed)
            .filter(is_lost)
            .map(|it| self.layout.slice(it))
        {
            match lost.last_mut() {
                Some((last, _)) if last.reg == slice.reg => {
                    last.bits = slice.start + slice.bits - last.start
                }
                _ => lost
                    .extend((self.is_bound && depth == Depth::Exact(0)).then_some((slice, node))),
            }
        }
        let has_escaped = self.link.is_some_and(|it| values.escaped >> it & 1 != 0);
        let is_wrong = wrong_return.is_some_and(|it| it != Held::Loaded || !has_escaped);
        let float_result =
            self.own.declaration.convention.as_ref().and_then(|it| it.passing.float_result);
        let mut float_cells =
            float_result.map(|it| self.layout.cells(it.low(32))).unwrap_or_default();
        self.function.facts.exits.push(Exit {
            node,
            kind,
            depth,
            popped,
            lost,
            lost_return_address: is_wrong.then_some(node),
            origins: state.origins.map(|it| match it {
                Origin::Entry(register) => Some(register),
                _ => None,
            }),
            partly_written: state
                .origins
                .iter()
                .enumerate()
                .filter(|it| *it.1 == Origin::Partial)
                .fold(0, |all, it| all | 1 << it.0),
            keeps_float_result: float_cells
                .any(|it| values.registers[it] == Held::Caller(it as u8, 0)),
            modes: state.modes,
        });
    }

    /// Points each lost register at the last instruction that wrote it, in place of the exit.
    pub(super) fn assign_blame(&mut self) {
        let mut exits = std::mem::take(&mut self.function.facts.exits);
        self.function.nodes.sort_unstable();
        let faulty =
            exits.iter_mut().filter(|it| !it.lost.is_empty() || it.lost_return_address.is_some());
        for exit in faulty.take(MAX_BLAMED) {
            for (slice, blamed) in &mut exit.lost {
                *blamed = self.last_write(exit.node, *slice).unwrap_or(exit.node);
            }
            if let (Some(blamed), Some(link)) = (&mut exit.lost_return_address, self.link) {
                *blamed = self.last_write(exit.node, self.layout.slice(link)).unwrap_or(exit.node);
            }
        }
        self.function.facts.exits = exits;
    }

    /// The nearest write of `slice` on a path to `exit`. A reload is named only if nothing else is.
    fn last_write(&mut self, exit: NodeId, slice: Slice) -> Option<NodeId> {
        let (code, cells) = (self.program.code, self.layout.cells(slice));
        let (mut pending, mut seen, mut reload) =
            (VecDeque::from([exit]), FxHashSet::default(), None);
        while let Some(id) = pending.pop_front() {
            let effects = &code[id].effects;
            let is_hit = |it: Slice| self.layout.cells(it).any(|cell| cells.contains(&cell));
            let mut is_written = effects.writes.iter().any(|it| is_hit(it.slice))
                && !code.outline().roles.contains_key(&id);
            if let Flow::Call(Destination::Symbol(..)) = effects.flow
                && let Some(summary) = code.target(id).and_then(|it| self.program.summary(it))
                && let Some(exit) = &summary.exit
            {
                is_written |=
                    cells.clone().any(|it| exit.values.registers[it] != Held::Caller(it as u8, 0));
            }
            let is_from_stack = effects.memory.iter().any(|it| {
                it.reads && it.address.base == Some(self.layout.slice(self.layout.stack))
            });
            match (is_written, is_from_stack) {
                (true, false) => return Some(id),
                (true, true) => reload = reload.or(Some(id)),
                _ => {
                    let before = code.preceding(id).find(|&it| code[it].next == Some(id));
                    let within = before.filter(|_| {
                        !self.program.blocks.is_leader[id] && id != self.function.entry
                    });
                    let others = self.predecessors.get(&id).into_iter().flatten().copied();
                    pending.extend(within.into_iter().chain(others).filter(|&it| seen.insert(it)));
                }
            }
        }
        reload
    }
}
