//! What one node does to the state.

use std::rc::Rc;

use asmlens_targets::effects::{
    Access, Bank, Destination, Effects, Flags, Flow, Machine, Operation, Place, Reg, SideEffect,
    Slice, Source, TargetMachine, Transfer, When,
};
use asmlens_targets::mc::ByteOrder;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::compute::Inputs;
use super::state::{RegisterState, SavedFlags, State, Value, blame};
use super::taint::{Taint, Undefined};
use super::term::{Lane, Sum, as_constant, unknown};
use super::{
    Call, Change, ChangeKind, Environment, Facts, Offset, Restoration, Role, Root, UseKind,
};
use crate::{Code, NodeId, mask_of};

/// How many bytes of memory are followed, summed over the states of all join_points.
const MEMORY_BUDGET: usize = 2 << 20;

pub(super) struct Executor<'a> {
    pub(super) code: &'a Code,
    pub(super) machine: &'a TargetMachine,
    pub(super) environment: &'a mut dyn Environment,
    pub(super) facts: Facts,
    /// Whether the states are at their fixpoint, so that what happens now is a fact.
    pub(super) is_recording: bool,
    max_stored: usize,
    /// The registers whose first values have been written to memory.
    saved: FxHashSet<Reg>,
}

impl<'a> Executor<'a> {
    pub(super) fn new(
        code: &'a Code,
        machine: &'a TargetMachine,
        environment: &'a mut dyn Environment,
        join_points: usize,
    ) -> Self {
        let max_stored = (MEMORY_BUDGET / (join_points + 1)).clamp(64, 16 << 10);
        let (facts, saved) = (Facts::on_entry(code, machine, environment), FxHashSet::default());
        Self { code, machine, environment, facts, is_recording: false, max_stored, saved }
    }

    pub(super) fn effects(&self, at: NodeId) -> &'a Effects {
        &self.code[at].effects
    }

    pub(super) fn execute(&mut self, state: &mut State, at: NodeId) {
        if !self.code[at].is_instruction() {
            return;
        }
        let effects = self.effects(at);
        let inputs = self.inputs(state, at);
        let results: SmallVec<[Value; 2]> = effects
            .transfers
            .iter()
            .map(|transfer| self.compute(state, &inputs, transfer))
            .collect();
        let kinds: SmallVec<[ChangeKind; 2]> = (effects.transfers.iter().zip(&results))
            .map(|(transfer, result)| self.change_kind(state, &inputs, transfer, result))
            .collect();
        if self.is_recording {
            self.record(state, &inputs);
        }

        let stack = state.cells[self.facts.stack_cell].clone();
        state.x87_depth = state.x87_depth.map(|depth| depth + i32::from(effects.x87_pushes));
        if let Some(depth) = state.x87_depth.filter(|_| self.is_recording && effects.x87_pushes > 0)
            && depth > self.facts.x87_peak.map_or(0, |peak| peak.1)
        {
            self.facts.x87_peak = Some((at, depth));
        }
        let is_idle = self.exchanges_nothing(state, effects);
        self.write_flags(state, &inputs, &results);
        if !is_idle {
            self.write_memory(state, &inputs, &results);
        }
        let written: SmallVec<[_; 2]> = effects
            .writes
            .iter()
            .map(|access| self.result(state, &inputs, access, &results))
            .collect();
        for (access, (value, transfer)) in effects.writes.iter().zip(written) {
            self.write(
                state,
                at,
                access,
                value,
                transfer.map_or(ChangeKind::Direct, |it| kinds[it]),
            );
        }
        for reg in effects.may_spill_into.iter().flat_map(|it| it.iter()) {
            // Code that reads one of these counts on a group that large.
            if let Some(index) = self.facts.cell_index(state, reg) {
                Rc::make_mut(&mut state.cells[index]).value.taint.fill(Taint::NONE);
            }
        }
        state.x87_depth = state.x87_depth.map(|depth| depth - i32::from(effects.x87_pops));
        match effects.side_effect {
            Some(SideEffect::ResetsX87) => state.x87_depth = None,
            // Where there is a convention, the effects have all that the kernel writes.
            Some(SideEffect::SystemCall)
                if !effects.writes.iter().any(|it| it.when == When::ByConvention) =>
            {
                self.excuse_outputs(state)
            }
            _ => {}
        }
        if !Rc::ptr_eq(&stack, &state.cells[self.facts.stack_cell]) {
            self.follow_stack(state, effects);
        }
        if self.is_recording && effects.writes_early {
            self.environment.after_early_write(&self.facts, at, state);
        }
    }

    pub(super) fn key(&mut self, address: &Sum) -> Option<(Lane, i64)> {
        self.facts.terms.cell_key(address, self.word_size())
    }

    pub(super) fn word_size(&self) -> usize {
        usize::from(self.machine.stack_pointer().bits / 8)
    }

    /// Turns a value, lowest byte first, into the bytes that memory holds; or back.
    pub(super) fn in_memory_order(&self, mut value: Value) -> Value {
        if self.machine.target().byte_order() == ByteOrder::Big {
            value.lanes.reverse();
            value.taint.reverse();
        }
        value
    }

    /// The earlier copy of the flags that an instruction loads them from, judged by one `byte`.
    fn saved_flags(&self, node: NodeId, results: &[Value], byte: u8) -> Option<SavedFlags> {
        let loaded = self.effects(node).transfers.iter().position(|it| it.to == Place::Flags)?;
        self.facts.terms.as_flags(&results[loaded].lanes, byte)
    }

    fn write_flags(&mut self, state: &mut State, inputs: &Inputs, results: &[Value]) {
        let effects = self.effects(inputs.node);
        let is_loaded = effects.transfers.iter().any(|transfer| transfer.to == Place::Flags);
        let conditions = self.machine.registers().condition_byte;
        let change = Some(Change { kind: ChangeKind::Direct, node: inputs.node });
        for (index, flag) in effects.flags_written.iter() {
            let byte = if flag == Flags::FLOAT_EXCEPTIONS { 0 } else { conditions };
            let saved = self.saved_flags(inputs.node, results, byte);
            let cell = &mut state.flags[index];
            let is_fixed = (effects.flags_cleared | effects.flags_set).intersects(flag);
            let is_defined = is_fixed || is_loaded || !Flags::STATUS.intersects(flag);
            cell.taint = if is_defined { Taint::NONE } else { inputs.taint };
            cell.unwritten = effects.flags_undefined.intersects(flag);
            let differs = match flag {
                Flags::DIRECTION => {
                    effects.flags_set.intersects(flag) || saved.is_some_and(|it| it.direction_set)
                }
                _ => !saved.is_some_and(|saved| saved.intact.intersects(flag)),
            };
            cell.change = blame(cell.change, change).filter(|_| differs);
        }
    }

    fn write_memory(&mut self, state: &mut State, inputs: &Inputs, results: &[Value]) {
        let effects = self.effects(inputs.node);
        for (index, access) in effects.memory.iter().enumerate().filter(|(_, access)| access.writes)
        {
            let size = access.size.unwrap_or(1).min(512) as usize;
            let transfer =
                effects.transfers.iter().position(|it| it.to == Place::Memory(index as u8));
            let contents = match transfer {
                Some(transfer) => results[transfer].clone().resized(size, Lane::constant(0)),
                None => Value::new(unknown(size), inputs.taint),
            };
            if let Some(Root::Register(reg)) =
                contents.lanes.first().and_then(|&it| self.facts.terms.root_of(it))
            {
                self.saved.insert(reg);
            }
            let address = &inputs.addresses[index].0;
            if !self.facts.is_on_stack(&self.facts.terms.pointer(address)) {
                self.note_use(inputs.node, contents.worst_taint(), UseKind::Stored);
            }
            let Some((base, offset)) = self.key(address) else { continue };
            if state.stored.len() < self.max_stored || state.stored.contains_key(&(base, offset)) {
                let contents = self.in_memory_order(contents);
                let bytes = contents.lanes.into_iter().zip(contents.taint);
                let keys = (0..).map(|byte| (base, offset.wrapping_add(byte)));
                Rc::make_mut(&mut state.stored).extend(keys.zip(bytes));
            } else {
                self.facts.forgets_stores = true;
            }
        }
    }

    /// A copy of a value that we lost track of may well bring back a register that was saved.
    fn change_kind(
        &self,
        state: &State,
        inputs: &Inputs,
        transfer: &Transfer,
        result: &Value,
    ) -> ChangeKind {
        let Transfer { to: Place::Register(to), operation: Operation::Copy(from), .. } = *transfer
        else {
            return ChangeKind::Direct;
        };
        let index = match from {
            Source::Place(Place::Memory(index)) => index,
            Source::Place(Place::Register(from)) if self.facts.changed(state, to.reg) != 0 => {
                let change = self.facts.cell(state, from.reg).and_then(|cell| cell.last_write);
                let is_callees =
                    change.is_some_and(|at| matches!(self.effects(at).flow, Flow::Call(_)));
                let is_result =
                    matches!(self.facts.role(from.reg), Role::Output | Role::NamedOutput);
                return if is_callees && !is_result {
                    ChangeKind::Reloaded
                } else {
                    ChangeKind::Direct
                };
            }
            _ => return ChangeKind::Direct,
        };
        let is_lost = inputs.addresses.get(usize::from(index)).is_some_and(|(sum, _)| sum.vague)
            || self.facts.forgets_stores;
        let is_unknown = result.lanes.first() == Some(&Lane::UNKNOWN);
        match is_lost && is_unknown && self.saved.contains(&to.reg) {
            true => ChangeKind::Reloaded,
            false => ChangeKind::Direct,
        }
    }

    /// What a write leaves in a register, and the first transfer that has a part in that.
    fn result(
        &mut self,
        state: &State,
        inputs: &Inputs,
        access: &Access,
        results: &[Value],
    ) -> (Value, Option<usize>) {
        let whole = access.slice;
        if whole.reg.bank == Bank::Condition
            && let Some(saved) =
                self.saved_flags(inputs.node, results, self.machine.registers().condition_byte)
            && saved.intact_fields >> whole.reg.number & 1 != 0
        {
            return (self.facts.read(&self.facts.entry, whole), None);
        }
        let transfers = self.effects(inputs.node).transfers.iter().enumerate();
        let mut parts = transfers
            .filter_map(|(index, transfer)| match transfer.to {
                Place::Register(to)
                    if to.reg == whole.reg
                        && mask_of(to) & mask_of(whole) != 0
                        && to.start >= whole.start =>
                {
                    Some((index, to))
                }
                _ => None,
            })
            .peekable();
        let first = parts.peek().copied();
        if let Some((index, _)) =
            first.filter(|(_, to)| to.start == whole.start && to.bits >= whole.bits)
        {
            return (results[index].clone(), Some(index));
        }
        let mut value = self.opaque_result(state, inputs, access);
        for (index, to) in parts {
            let part = results[index].clone().resized(usize::from(to.bits / 8), Lane::constant(0));
            let bytes = value
                .lanes
                .iter_mut()
                .zip(&mut value.taint)
                .skip(usize::from((to.start - whole.start) / 8));
            bytes
                .zip(part.lanes.into_iter().zip(part.taint))
                .for_each(|(old, new)| (*old.0, *old.1) = new);
        }
        (value, first.map(|it| it.0))
    }

    /// Whether a compare-and-exchange would store the very value that it expects, and so only loads.
    fn exchanges_nothing(&self, state: &State, effects: &Effects) -> bool {
        let [access] = effects.memory[..] else { return false };
        let is_expected = |slice: &Slice| {
            effects.writes.iter().any(|it| it.slice.reg == slice.reg && it.when == When::Sometimes)
        };
        let is_address = |slice: &Slice| {
            [access.address.base, access.address.index.map(|it| it.0)].contains(&Some(*slice))
        };
        let values = |is_wanted: bool| {
            let reads = effects
                .reads
                .iter()
                .map(|read| read.slice)
                .filter(|it| !is_address(it) && is_expected(it) == is_wanted);
            let mut lanes: Vec<Lane> =
                reads.flat_map(|slice| self.facts.read(state, slice).lanes).collect();
            lanes.sort_unstable();
            lanes
        };
        is_compare_exchange(effects)
            && values(true) == values(false)
            && values(true).iter().all(|lane| lane.is_exact())
    }

    /// What an instruction that we do not follow leaves in a register.
    fn opaque_result(&mut self, state: &State, inputs: &Inputs, access: &Access) -> Value {
        let (effects, width) = (self.effects(inputs.node), usize::from(access.slice.bits / 8));
        let is_cursor = effects.memory.iter().any(|it| it.address.base == Some(access.slice))
            && (access.implicit || effects.transfers.iter().any(|it| it.to != access.slice.into()));
        let value = match is_cursor {
            true => {
                let old = self.facts.read(state, access.slice).lanes;
                self.facts.terms.add(&old, &unknown(width), 1)
            }
            false => unknown(width),
        };
        // Whatever a compare-and-exchange expects, it is left with what memory held.
        let mut contents = Value::new(
            value,
            if is_compare_exchange(effects) { inputs.loaded } else { inputs.taint },
        );
        // The low bytes of a result often depend on the low bytes of its sources alone.
        let cause = self.facts.taints.cause(inputs.taint);
        if let Some(defined) = inputs.defined_bytes
            && cause.is_some_and(|cause| matches!(cause.what, Undefined::UpperBits(_)))
        {
            let doubtful = self.facts.taints.computed(inputs.taint, inputs.node, true);
            // That is sure for a selection.
            let low =
                if effects.test.is_some() { inputs.flags.max(inputs.loaded) } else { doubtful };
            contents.taint.iter_mut().take(defined).for_each(|it| *it = low.min(*it));
        }
        contents
    }

    fn write(
        &mut self,
        state: &mut State,
        at: NodeId,
        access: &Access,
        contents: Value,
        kind: ChangeKind,
    ) {
        let Some(index) = self.facts.cell_index(state, access.slice.reg) else { return };
        let (start, width) =
            (usize::from(access.slice.start / 8), usize::from(access.slice.bits / 8));
        let mut new = contents.resized(width, Lane::constant(0));
        let cell = Rc::make_mut(&mut state.cells[index]);
        let end = (start + width).min(cell.value.lanes.len());
        let bytes = start.min(end)..end;
        let mut is_whole = true;
        if access.when == When::Sometimes {
            new.lanes = self.facts.terms.join(&cell.value.lanes[bytes.clone()], &new.lanes);
            // `cmpxchg` keeps the old value only if that equals the new one.
            is_whole = self
                .effects(at)
                .reads
                .iter()
                .any(|read| read.implicit && read.slice.reg == access.slice.reg)
                || cell.last_write.is_some_and(|last| self.are_complementary(last, at));
            for (new, old) in new.taint.iter_mut().zip(&cell.value.taint[bytes.clone()]) {
                *new = if is_whole { *new } else { *old.max(new) };
            }
        }
        for (byte, (value, taint)) in bytes.zip(new.lanes.into_iter().zip(new.taint)) {
            (cell.value.lanes[byte], cell.value.taint[byte]) = (value, taint);
        }
        if is_whole {
            cell.unwritten &= !mask_of(access.slice);
        }
        let kind = match access.when {
            When::ByConvention => ChangeKind::System,
            When::Wholesale => ChangeKind::Wholesale,
            When::Sometimes
                if self.effects(at).side_effect.is_some()
                    && self.effects(at).flow == Flow::Next =>
            {
                ChangeKind::ByLeaf
            }
            _ => kind,
        };
        let change = Some(Change { kind, node: at });
        cell.last_write = Some(at);
        if cell.value.lanes == self.facts.entry.cells[index].value.lanes {
            if let Some(old) = cell.change.take().filter(|_| self.is_recording) {
                self.facts.restorations.push(Restoration {
                    reg: access.slice.reg,
                    node: at,
                    change: old,
                });
            }
        } else {
            cell.change =
                if kind == ChangeKind::Reloaded { change } else { blame(cell.change, change) };
        }
    }

    /// Whether two conditional moves test the same flags in different ways, and so may well cover
    /// every case between them.
    fn are_complementary(&self, first: NodeId, second: NodeId) -> bool {
        let (first, second) = (self.effects(first), self.effects(second));
        first.flags_read.intersects(second.flags_read) && first.test != second.test
    }

    /// Keeps the list of possible stack depths in node with the stack pointer.
    fn follow_stack(&self, state: &mut State, effects: &Effects) {
        let stack = Place::Register(self.machine.stack_pointer());
        let change = effects.transfers.iter().find_map(|transfer| match transfer.operation {
            _ if transfer.to != stack => None,
            Operation::Add(from, Source::Constant(by)) if from == stack.into() => Some(by),
            Operation::Subtract(from, Source::Constant(by)) if from == stack.into() => {
                by.checked_neg()
            }
            _ => None,
        });
        state.stack_depths = match self.facts.stack_offset(state) {
            Some(Offset::Exact(offset)) => Some([offset].into_iter().collect()),
            _ => (state.stack_depths.as_ref().zip(change))
                .map(|(depths, by)| depths.iter().map(|depth| depth.wrapping_add(by)).collect()),
        };
    }

    pub(super) fn restore_stack(&self, state: &mut State, from: &State) {
        state.cells[self.facts.stack_cell] = from.cells[self.facts.stack_cell].clone();
        state.stack_depths.clone_from(&from.stack_depths);
    }

    /// Code that we cannot see may have written the outputs and clobbers that it can know of.
    pub(super) fn excuse_outputs(&self, state: &mut State) {
        let roles = self.facts.roles.iter().enumerate();
        state.excuse_cells(
            roles
                .filter(|(_, role)| matches!(role, Role::NamedOutput | Role::Clobber))
                .map(|(index, _)| index),
        );
    }

    /// The symbol or the first value of a register that an indirect jump or call goes to.
    pub(super) fn destination(
        &mut self,
        state: &State,
        at: NodeId,
        to: Destination,
    ) -> Option<Root> {
        let sum = match to {
            Destination::Symbol(symbol, _) => return Some(Root::Symbol(symbol)),
            Destination::Indirect(Place::Register(slice)) => {
                self.facts.terms.as_sum(&self.facts.read(state, slice).lanes)
            }
            Destination::Indirect(Place::Memory(index)) => {
                let symbol = self.effects(at).memory.get(usize::from(index))?.address.symbol;
                return symbol.map(Root::Symbol);
            }
            _ => return None,
        };
        let pointer = self.facts.terms.pointer(&sum);
        pointer.roots.first().copied().filter(|_| pointer.offset == Offset::Exact(0))
    }

    /// Does what a function outside the block may do. `state` is that after the call instruction.
    pub(super) fn call(&mut self, state: &mut State, before: &State, at: NodeId, to: Destination) {
        let callee = self.destination(before, at, to);
        if self.is_recording {
            let stack_depth = match self.facts.stack_offset(before) {
                Some(Offset::Exact(depth)) => Some(depth),
                _ => None,
            };
            self.facts.calls.push(Call { node: at, callee, stack_depth });
        }
        self.restore_stack(state, before);
        state.x87_depth = None;
        // Registers that end up alike share a cell, which keeps states small and quick to join.
        let mut last: Option<Rc<RegisterState>> = None;
        for slice in self.environment.clobbered_by(callee) {
            let Some(index) = self.facts.cell_index(state, slice.reg) else { continue };
            let old = &state.cells[index];
            let is_spoilt = old.unwritten == 0
                && old.value.lanes.iter().all(|&lane| lane == Lane::UNKNOWN)
                && !old.value.worst_taint().is_some();
            if is_spoilt && matches!(self.facts.roles[index], Role::None | Role::Clobber) {
                continue;
            }
            let width = usize::from(slice.bits / 8);
            let contents = || Value::new(unknown(width), Taint::NONE);
            if width < old.value.lanes.len() {
                self.write(state, at, &Access::implicit(slice), contents(), ChangeKind::Callee);
                continue;
            }
            let unwritten = old.unwritten & !mask_of(slice);
            let change = blame(old.change, Some(Change { kind: ChangeKind::Callee, node: at }));
            let alike = last.take().filter(|it| {
                (it.value.lanes.len(), it.unwritten, it.change) == (width, unwritten, change)
            });
            let new =
                || RegisterState { value: contents(), unwritten, change, last_write: Some(at) };
            state.cells[index] = last.insert(alike.unwrap_or_else(|| Rc::new(new()))).clone();
        }
        for (index, _) in (Flags::STATUS & self.machine.flags()).iter() {
            let change = Some(Change { kind: ChangeKind::Callee, node: at });
            state.flags[index].change = blame(state.flags[index].change, change);
        }
        self.excuse_outputs(state);
    }

    /// Whether a read happens, and if so whether that is in doubt.
    pub(super) fn is_uncertain(&self, state: &State, access: &Access) -> Option<bool> {
        match access.when {
            When::Always => Some(false),
            When::Selected { selector, values } => {
                match as_constant(&self.facts.read(state, selector).lanes) {
                    Some(value) => values.contains(&(value as u32)).then_some(false),
                    None => Some(true),
                }
            }
            _ => Some(true),
        }
    }
}

/// Whether it updates memory, or else the registers that say what it expected there.
fn is_compare_exchange(effects: &Effects) -> bool {
    effects.memory.iter().any(|access| access.reads && access.writes)
        && effects.writes.iter().any(|write| write.when == When::Sometimes)
}
