//! Instructions that run out of the text's order: in a delay slot, or in another's place.

use std::sync::Arc;

use asmlens_targets::effects::{Access, DelaySlot, Destination, Effects, Flow, Place, Unmatched};
use rustc_hash::FxHashSet;

use super::{Code, NodeId, NodeKind};

/// The length of an instruction, on the CPUs that have delay slots.
pub(super) const WORD: i64 = 4;

/// A branch as two nodes, one on each side of its delay slot. The second has the branch's size.
pub(super) struct Delayed {
    pub(super) before: Effects,
    pub(super) after: Effects,
}

impl Delayed {
    pub(super) fn new(branch: &Effects, slot: &Effects) -> Self {
        let (mut before, mut after) = (Effects::default(), branch.clone());
        after.delay_slot = None;
        if let Flow::Jump(Destination::Relative(distance))
        | Flow::Branch(Destination::Relative(distance))
        | Flow::Call(Destination::Relative(distance)) = &mut after.flow
        {
            *distance = distance.wrapping_sub(WORD);
        }
        let share = |left: &[Access], right: &[Access]| {
            left.iter().any(|it| right.iter().any(|other| it.slice.reg == other.slice.reg))
        };
        // The branch has read its operands by the time that the slot runs. A return is known by what
        // it reads, so it keeps them.
        before.reads = branch.reads.clone();
        if branch.flow != Flow::Return {
            after.reads.clear();
        }
        let is_likely = branch.delay_slot == Some(DelaySlot::IfTaken);
        if is_likely || share(&branch.reads, &slot.writes) {
            after.test = None;
            if let Flow::Jump(to) | Flow::Call(to) = &mut after.flow
                && matches!(to, Destination::Indirect(Place::Register(_)))
            {
                *to = Destination::Unknown;
            }
        }
        if share(&branch.writes, &slot.reads) {
            before.writes = branch.writes.clone();
        }
        if let (true, Flow::Branch(to)) = (is_likely, after.flow) {
            before.flow = Flow::Branch(Destination::Relative(2 * WORD));
            after.flow = Flow::Jump(to);
        }
        Self { before, after }
    }
}

impl Code {
    /// Makes each jump to one of `labels` unknown. From a delay slot it would run into the slot's branch.
    pub(super) fn refuse_jumps_to(&mut self, labels: &FxHashSet<NodeId>) {
        let is_named = |id| matches!(self[id].destination(), Some(Destination::Symbol(..)));
        let leads_there =
            |id| is_named(id) && self.target(id).is_some_and(|it| labels.contains(&it));
        let jumps =
            Vec::from_iter(self.instructions().map(|it| it.0).filter(|&it| leads_there(it)));
        jumps.into_iter().for_each(|id| self.refuse(id, "a jump into a delay slot"));
    }

    /// Gives each instruction that executes another the effects of that one too.
    pub(super) fn resolve_executed(&mut self) {
        let executing = self.instructions().filter_map(|(id, it)| Some((id, it.effects.executes?)));
        for (id, symbol) in Vec::from_iter(executing) {
            let emits = |&it: &NodeId| self[it].is_instruction() || self[it].is_data();
            let target = self.label(symbol).and_then(|it| self.following(it).find(emits));
            let is_plain =
                |it: &NodeId| self[*it].is_instruction() && self[*it].effects.flow == Flow::Next;
            let Some(target) = target.filter(is_plain) else {
                self.refuse(id, "the execution of an instruction that is not known");
                continue;
            };
            let mut effects = Effects::clone(&self[target].effects);
            // The register changes the length.
            if !self[id].effects.reads.is_empty() {
                effects.memory.iter_mut().for_each(|access| access.size = None);
                effects.transfers.clear();
            }
            effects.reads.extend(self[id].effects.reads.iter().copied());
            self.nodes[id.0 as usize].effects = Arc::new(effects);
        }
    }

    fn refuse(&mut self, id: NodeId, what: &str) {
        let node = &mut self.nodes[id.0 as usize];
        (node.kind, node.effects) = (NodeKind::Opaque(what.into()), Arc::default());
        self.refusals.push((node.span, Unmatched::Unknown(what.into())));
    }
}
