//! Turns what the last pass sees into facts.

use asmlens_targets::effects::{
    Effects, Flow, Operation, Place, SideEffect, Slice, Source, Transfer,
};

use super::compute::Inputs;
use super::execute::Executor;
use super::state::State;
use super::taint::Taint;
use super::{Exit, ExitKind, Offset, Overlap, Touch, Use, UseKind};

impl Executor<'_> {
    pub(super) fn note_edge(&mut self, from: usize, to: usize) {
        if self.is_recording {
            self.facts.edges.push((to, from));
        }
    }

    pub(super) fn note_exit(&mut self, kind: ExitKind, step: usize, state: State) {
        if self.is_recording {
            self.facts.exits.push(Exit { kind, step, state });
        }
    }

    pub(super) fn note_use(&mut self, step: usize, taint: Taint, kind: UseKind) {
        if let Some(cause) = self.facts.taints.cause(taint).filter(|_| self.is_recording) {
            self.facts.uses.push(Use { step, cause, kind });
        }
    }

    /// Notes what a step needs, before it changes anything.
    pub(super) fn record(&mut self, state: &State, inputs: &Inputs) {
        let (at, effects) = (inputs.step, self.effects(inputs.step));
        let has_varying_extent = effects.memory.iter().any(|access| access.size.is_none());
        let is_decisive = effects.side_effect.is_some()
            || matches!(effects.flow, Flow::Branch(_) | Flow::Jump(_) | Flow::Call(_))
            || has_varying_extent;
        if is_decisive {
            self.note_use(at, inputs.taint, UseKind::Decisive);
        }
        let stack_has_moved = self.facts.stack_offset(state) != Some(Offset::Exact(0));
        for (index, (&access, (sum, taint))) in
            effects.memory.iter().zip(&inputs.addresses).enumerate()
        {
            self.note_use(at, *taint, UseKind::Decisive);
            let keeps = |transfer: &Transfer| {
                transfer.to == Place::Memory(index as u8)
                    && matches!(
                        transfer.operation,
                        Operation::Add(_, Source::Constant(0))
                            | Operation::Or(_, Source::Constant(0))
                    )
            };
            let key = self.key(sum);
            let pointer = self.facts.values.pointer(sum);
            let may_be_stored =
                pointer.roots.iter().any(|root| self.facts.written_roots.contains(root));
            self.facts.written_roots.extend(pointer.roots.iter().filter(|_| access.writes));
            self.facts.touches.push(Touch {
                step: at,
                access,
                pointer,
                may_be_stored,
                was_stored: self.facts.forgets_stores
                    || key.is_some_and(|key| state.stored.contains_key(&key)),
                is_idle: effects.transfers.iter().any(keeps),
                stack_has_moved,
            });
        }
        self.record_overlaps(state, at, false);
    }

    /// Pairs each input that a step needs with each register that has been changed. With
    /// `own_writes`, `state` is that after the step.
    pub(super) fn record_overlaps(&mut self, state: &State, at: usize, own_writes: bool) {
        let (block, effects) = (self.block, self.effects(at));
        let passes_arguments = effects.side_effect == Some(SideEffect::SystemCall)
            || matches!(effects.flow, Flow::Call(_));
        for (operand, slot) in block.declared.slots.iter().enumerate() {
            let holds = |reg| {
                slot.registers().iter().any(|part| part.reg == reg)
                    || block.declared.addressed_by(reg) == Some(operand)
            };
            let read =
                effects.reads.iter().find(|read| holds(read.slice.reg)).map(|read| read.slice);
            let is_argument =
                passes_arguments && !slot.is_flexible() && !slot.registers().is_empty();
            let is_read = read.is_some()
                || is_argument
                || slot.is_memory() && self.names_operand(effects, operand);
            let is_written =
                !own_writes && effects.writes.iter().any(|write| holds(write.slice.reg));
            if !(slot.is_input || slot.is_memory()) || !(is_read || is_written) {
                continue;
            }
            let value = read.map(|slice| self.read(state, slice).value);
            let input_is_intact =
                slot.registers().iter().all(|part| self.facts.changed(state, part.reg) == 0);
            for (cell, &reg) in state.cells.iter().zip(&self.facts.registers) {
                let Some(culprit) = cell.culprit.filter(|_| !holds(reg)) else { continue };
                // A copy of the input would do as well as the input.
                let is_copy = read.zip(value.as_ref()).is_some_and(|(slice, value)| {
                    value.iter().all(|lane| lane.is_exact())
                        && self.read(state, Slice { reg, ..slice }).value == *value
                });
                if !is_copy || is_written {
                    let overlap = Overlap { step: at, culprit, input_is_intact, is_read };
                    let known = self.facts.overlaps.entry((operand, reg)).or_insert(overlap);
                    if is_read && !known.is_read {
                        *known = overlap;
                    }
                }
            }
        }
    }

    /// Whether an instruction has the symbol of a memory operand in an address.
    fn names_operand(&self, effects: &Effects, operand: usize) -> bool {
        let computed = effects.transfers.iter().filter_map(|transfer| match &transfer.operation {
            Operation::Address(address, _) => Some(address),
            _ => None,
        });
        let mut addresses = effects.memory.iter().map(|access| &access.address).chain(computed);
        addresses
            .any(|address| address.symbol.and_then(|it| self.block.operand_of(it)) == Some(operand))
    }
}
