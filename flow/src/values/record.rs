//! Turns what the last pass sees into facts.

use asmlens_targets::effects::{Flow, Operation, Place, Source, Transfer};

use super::compute::Inputs;
use super::execute::Executor;
use super::state::State;
use super::taint::Taint;
use super::{MemoryUse, Offset, Use, UseKind};
use crate::NodeId;

impl Executor<'_> {
    pub(super) fn note_use(&mut self, node: NodeId, taint: Taint, kind: UseKind) {
        if let Some(cause) = self.facts.taints.cause(taint).filter(|_| self.is_recording) {
            self.facts.uses.push(Use { node, cause, kind });
        }
    }

    /// Notes what a node needs, before it changes anything.
    pub(super) fn record(&mut self, state: &State, inputs: &Inputs) {
        let (at, effects) = (inputs.node, self.effects(inputs.node));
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
            let pointer = self.facts.terms.pointer(sum);
            let may_be_stored =
                pointer.roots.iter().any(|root| self.facts.written_roots.contains(root));
            self.facts.written_roots.extend(pointer.roots.iter().filter(|_| access.writes));
            self.facts.memory_uses.push(MemoryUse {
                node: at,
                access,
                pointer,
                may_be_stored,
                was_stored: self.facts.forgets_stores
                    || key.is_some_and(|key| state.stored.contains_key(&key)),
                is_idle: effects.transfers.iter().any(keeps),
                stack_has_moved,
            });
        }
        self.environment.before(&self.facts, at, state);
    }
}
