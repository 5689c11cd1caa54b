//! Watches each instruction for what the rules ask about: the values that it uses, the stack that
//! it touches, and the state that it leaves the CPU in.

use asmlens_targets::convention::Role;
use asmlens_targets::effects::{
    Bank, Effects, Flags, Flow, MemoryAccess, Operation, Place, SideEffect, Slice, Source,
    Transfer, When,
};

use super::facts::{AlignmentNeed, Exposure, Input, StaleRead};
use super::program::Callee;
use super::state::{Exposed, MAX_EXPOSED, Origin, State};
use super::walk::Walk;
use crate::NodeId;
use crate::frame::{Held, Move, is_status};

/// The most faults of one kind that are kept for one function.
const MAX_KEPT: usize = 16;

/// An access this far below the stack pointer is a probe of the guard page.
const PAGE: i32 = 4096;

impl Walk<'_, '_> {
    /// Looks at an instruction before it runs.
    pub(super) fn observe(&mut self, id: NodeId, role: Option<Role>, state: &mut State) {
        let effects = &*self.program.code[id].effects;
        if self.is_recording && role.is_none() {
            self.observe_reads(id, effects, state);
        }
        for access in &effects.memory {
            self.observe_access(id, access, state);
        }
        self.observe_modes(id, role, effects, state);
        let before = state.origins;
        for write in effects.writes.iter().filter(|it| it.slice.reg.bank == Bank::General) {
            let copied = self
                .copied_register(effects, write.slice)
                .map(|it| before[usize::from(it.reg.number)]);
            let origin = &mut state.origins[usize::from(write.slice.reg.number)];
            // A conditional move leaves a value that the program counts on only if it was one.
            *origin = match (copied, *origin) {
                (Some(copied), _) if write.when == When::Always => copied,
                (_, Origin::Entry(_) | Origin::Partial)
                    if write.slice.bits < 32 && write.slice.start == 0 =>
                {
                    Origin::Partial
                }
                _ => Origin::Defined,
            };
        }
        if effects.side_effect == Some(SideEffect::SystemCall)
            || effects.side_effect == Some(SideEffect::ChangesState)
        {
            state.origins.fill(Origin::Defined);
        }
    }

    /// The general register that an instruction copies whole to `to`.
    fn copied_register(&self, effects: &Effects, to: Slice) -> Option<Slice> {
        effects.transfers.iter().find_map(|transfer| match transfer.operation {
            Operation::Copy(Source::Place(Place::Register(from))) if transfer.to == to.into() => {
                Some(from).filter(|it| {
                    it.reg.bank == Bank::General && i32::from(it.bits) == 8 * self.layout.word
                })
            }
            _ => None,
        })
    }

    fn observe_reads(&mut self, id: NodeId, effects: &Effects, state: &State) {
        for read in effects.reads.iter().filter(|it| it.when == When::Always).map(|it| it.slice) {
            let is_address = effects.memory.iter().any(|it| {
                it.address.base == Some(read) || it.address.index.is_some_and(|it| it.0 == read)
            });
            let copy = effects
                .transfers
                .iter()
                .find(|it| it.operation == Operation::Copy(read.into()))
                .filter(|_| !is_address);
            // To copy a callee's leavings is to take them for something.
            let is_stale = read.reg.bank == Bank::General
                && state.origins[usize::from(read.reg.number)] == Origin::Callee;
            let is_stored = match copy.map(|it| it.to) {
                Some(Place::Memory(index)) => {
                    let base = effects.memory[usize::from(index)].address.base;
                    if base.is_some_and(|it| {
                        state.values.registers[usize::from(it.reg.number)].is_on_stack()
                    }) {
                        continue;
                    }
                    true
                }
                Some(Place::Register(to)) if to.reg.bank != read.reg.bank => true,
                Some(Place::Register(_)) if is_stale => false,
                Some(Place::Register(to))
                    if to.reg.bank != Bank::General
                        || self.copied_register(effects, to).is_some() =>
                {
                    continue;
                }
                _ => {
                    let mut banks = effects.writes.iter().map(|it| it.slice.reg.bank);
                    !is_address && banks.any(|it| it != read.reg.bank && !is_status(it))
                }
            };
            let Some(cell) = self.layout.cells(read).next() else { continue };
            // A callee-saved register may be turned over, and back, without being used.
            let flips = |it: &Transfer| {
                it.to == read.into()
                    && matches!(
                        it.operation,
                        Operation::Xor(_, Source::Constant(-1))
                            | Operation::Negate(_)
                            | Operation::ByteSwap(_)
                    )
            };
            if self.own.preserved >> cell & 1 != 0 && effects.transfers.iter().any(flips) {
                continue;
            }
            if read.reg.bank == Bank::General {
                let drops_upper = |operation| match operation {
                    Operation::And(_, Source::Constant(mask)) => {
                        (0..=i64::from(u32::MAX)).contains(&mask)
                    }
                    Operation::ShiftLeft(_, count) => count >= 32,
                    _ => false,
                };
                let is_narrowed = !is_address
                    && (effects.transfers.iter().any(|it| drops_upper(it.operation))
                        || self.program.code[id].mnemonic.as_str().contains("bf"));
                self.use_register(
                    id,
                    cell,
                    read.start + read.bits > 32 && !is_narrowed,
                    is_stored,
                    state,
                );
            } else if let (Held::Clobbered(call), 0) = (state.values.registers[cell], read.start) {
                // Shuffles and inserts read lanes of their destination that nobody looks at again.
                let mnemonic = self.program.code[id].mnemonic;
                let is_merged = effects.writes.iter().any(|it| it.slice.reg == read.reg)
                    && !["add", "sub", "mul", "div", "xor", "eor"]
                        .iter()
                        .any(|it| mnemonic.as_str().contains(it));
                if !is_merged {
                    self.add_stale_read(StaleRead { reg: read.reg, node: id, call: Some(call) });
                }
            }
        }
    }

    /// Notes that the value in a general register matters at `node`.
    pub(super) fn use_register(
        &mut self,
        node: NodeId,
        cell: usize,
        is_wide: bool,
        is_stored: bool,
        state: &State,
    ) {
        match state.origins[cell] {
            _ if cell == self.layout.stack || Some(cell) == self.link => {}
            Origin::Defined | Origin::Partial => {}
            Origin::Entry(register) => {
                let (inputs, new) =
                    (&mut self.function.facts.inputs, Input { register, node, is_wide, is_stored });
                inputs.extend(inputs.iter().all(|it| Input { node, ..*it } != new).then_some(new));
            }
            Origin::Callee => {
                let call = match state.values.registers[cell] {
                    Held::Clobbered(call) => Some(call),
                    _ => None,
                };
                self.add_stale_read(StaleRead { reg: self.layout.slice(cell).reg, node, call });
            }
        }
    }

    fn add_stale_read(&mut self, read: StaleRead) {
        let reads = &mut self.function.facts.stale_reads;
        reads.extend(reads.iter().all(|it| it.reg != read.reg).then_some(read));
    }

    fn observe_access(&mut self, id: NodeId, access: &MemoryAccess, state: &mut State) {
        let Some(base) = access.address.base.filter(|it| it.reg.bank == Bank::General) else {
            return;
        };
        if !state.values.registers[usize::from(base.reg.number)].is_on_stack() {
            return;
        }
        let (node, stack) = (&self.program.code[id], state.values.registers[self.layout.stack]);
        let address = self.evaluator(id, state).address(&access.address);
        if self.is_recording {
            let need = |alignment| AlignmentNeed {
                node: id,
                through: None,
                alignment,
                offset: 0,
                realigned: None,
            };
            let alignment = (self.program.rules.access_alignment)(
                node.mnemonic.as_str(),
                access.size.unwrap_or(0),
            );
            // The caller aligns a vector that it passes.
            if alignment > 1 && !matches!(address, Held::Frame(0..) if alignment > 16) {
                self.need_alignment(need(alignment), address, state);
            }
            if self.program.rules.checks_stack_pointer
                && usize::from(base.reg.number) == self.layout.stack
            {
                self.need_alignment(need(16), stack, state);
            }
        }
        let (Held::Frame(start), Held::Frame(top), Some(size), None) =
            (address, stack, access.size, access.address.index)
        else {
            return;
        };
        let end = start.saturating_add_unsigned(size);
        // A push stores below the stack pointer, and moves it there at once.
        let moves_stack = node
            .effects
            .writes
            .iter()
            .any(|it| self.layout.cells(it.slice).contains(&self.layout.stack));
        let red_zone =
            self.own.declaration.convention.as_ref().map_or(0, |it| it.abi.red_zone as i32);
        let is_unsafe = start < top.saturating_sub(red_zone)
            && start > top.saturating_sub(PAGE)
            && !moves_stack;
        if access.reads && !access.writes && self.is_recording {
            let facts = &mut self.function.facts;
            let known =
                state.exposed.iter().find(|it| it.is_lost && it.start < end && start < it.end);
            let popped = (is_unsafe && state.values.spill(start).is_some())
                .then_some(Exposure { store: None, call: None });
            let exposure = known
                .map(|it| it.exposure)
                .or(popped)
                .filter(|_| facts.exposed_loads.len() < MAX_KEPT);
            facts.exposed_loads.extend(exposure.map(|it| (id, it)));
            if start >= 0
                && state.values.spill(start).is_none()
                && facts.stack_input.is_none_or(|it| it.1 < end)
            {
                facts.stack_input = Some((id, end));
            }
        }
        if access.writes && !access.reads {
            state.exposed.retain(|it| it.start >= end || start >= it.end);
            if start < top && !moves_stack && state.exposed.len() < MAX_EXPOSED {
                let exposure = Exposure { store: Some(id), call: None };
                state.exposed.push(Exposed {
                    start,
                    end,
                    exposure,
                    is_lost: start < top.saturating_sub(red_zone),
                });
            }
            self.summary.reach = self.summary.reach.max(start.saturating_neg());
        }
    }

    /// Notes that `address` must be aligned as `need` says, if its alignment can be told.
    pub(super) fn need_alignment(&mut self, need: AlignmentNeed, address: Held, state: &State) {
        let (offset, realigned) = match (address, state.values.last_move) {
            (Held::Frame(at), _) => (at, None),
            (Held::Dynamic(at), Move::Lowered(alignment @ 2..) | Move::Lost(alignment @ 2..)) => {
                (at, Some(alignment))
            }
            _ => return,
        };
        let key = |it: &AlignmentNeed| {
            (it.alignment, it.offset.rem_euclid(it.alignment as i32), it.realigned)
        };
        let (needs, need) =
            (&mut self.function.facts.alignment_needs, AlignmentNeed { offset, realigned, ..need });
        needs.extend(
            (needs.len() < MAX_KEPT && needs.iter().all(|it| key(it) != key(&need)))
                .then_some(need),
        );
    }

    /// Looks at a call of a function that counts on the whole convention.
    pub(super) fn observe_call(&mut self, id: NodeId, callee: &Callee, frame: Held, state: &State) {
        let Some(passing) = callee.declaration.convention.as_ref().map(|it| it.passing) else {
            return;
        };
        let is_call = matches!(self.program.code[id].effects.flow, Flow::Call(_));
        if is_call || frame == Held::Frame(0) {
            let need = AlignmentNeed {
                node: id,
                through: None,
                alignment: passing.stack_alignment,
                offset: 0,
                realigned: None,
            };
            self.need_alignment(need, frame, state);
        }
        let facts = &mut self.function.facts;
        facts
            .backward_calls
            .extend(state.modes.direction_set.filter(|_| is_call).map(|it| (id, it)));
        if let (Held::Frame(at), 1.., true) = (frame, passing.shadow_space, is_call) {
            let space = at..at.saturating_add_unsigned(passing.shadow_space);
            let is_saved = |held| matches!(held, Held::Caller(cell, 0) if self.own.preserved >> cell & 1 != 0 && state.values.registers[usize::from(cell)] != held);
            let holds_saves =
                state.values.spills().any(|it| space.contains(&it.0) && is_saved(it.1));
            facts
                .missing_shadow_space
                .extend((space.end > self.layout.entry_depth() || holds_saves).then_some(id));
        }
    }

    /// Looks at the stack pointer after an instruction.
    pub(super) fn observe_stack_pointer(&mut self, id: NodeId, state: &State) {
        if !self.is_recording || self.is_balanced(state) {
            return;
        }
        let (flow, function) = (self.program.code[id].effects.flow, &mut self.function);
        if flow == Flow::Next {
            function.facts.first_move.get_or_insert(id);
        }
        function.stack_use = match state.values.registers[self.layout.stack] {
            Held::Frame(at) => {
                self.summary.reach = self.summary.reach.max(at.saturating_neg());
                // The return address of a call is the callee's.
                let own = if matches!(flow, Flow::Call(_)) { 0 } else { at.min(0).unsigned_abs() };
                function.stack_use.map(|most| most.max(own.into()))
            }
            _ => None,
        };
    }

    fn observe_modes(
        &mut self,
        id: NodeId,
        role: Option<Role>,
        effects: &Effects,
        state: &mut State,
    ) {
        let modes = &mut state.modes;
        match role {
            Some(Role::Signs) => (modes.signed, modes.is_surely_signed) = (Some(id), true),
            Some(Role::Authenticates) => {
                if self.is_recording && !modes.is_surely_signed {
                    self.function.facts.unsigned_authentications.push(id);
                }
                (modes.signed, modes.is_surely_signed) = (None, false);
            }
            Some(Role::Unknown | Role::KeepsPointer) => {
                (modes.signed, modes.is_surely_signed) = (None, true)
            }
            _ => {}
        }
        if !self.program.rules.has_upper_state {
            return;
        }
        if effects.flags_written.intersects(Flags::DIRECTION) {
            modes.direction_set = effects.flags_set.intersects(Flags::DIRECTION).then_some(id);
        }
        let is_low = |slice: Slice| slice.reg.bank == Bank::Vector && slice.reg.number < 16;
        let is_wide_load = effects.memory.iter().any(|it| it.reads && it.size >= Some(32));
        for write in &effects.writes {
            match write.slice.reg.bank {
                Bank::Vector if write.when == When::Wholesale => modes.upper_halves_used = None,
                Bank::Vector if is_wide_load && is_low(write.slice) => {
                    _ = modes.upper_halves_used.get_or_insert(id)
                }
                Bank::Mmx if write.when != When::Wholesale => _ = modes.mmx_used.get_or_insert(id),
                _ => {}
            }
        }
        for read in effects
            .reads
            .iter()
            .map(|it| it.slice)
            .filter(|&it| is_low(it) && it.start + it.bits > 128)
        {
            // A caller that passes wide vectors expects the upper halves to be in use.
            if !matches!(
                state.values.registers[self.layout.cells(read.reg.low(8)).start],
                Held::Caller(..)
            ) {
                modes.upper_halves_used.get_or_insert(id);
            }
        }
        if effects.side_effect == Some(SideEffect::ResetsX87) {
            modes.mmx_used = None;
        }
    }
}
