//! Tells a write that a block is there to make from one that is a by-product.

use asmlens_flow::{Live, Liveness, NodeId, NodeKind};
use asmlens_targets::effects::{Effects, Flags, Flow, Operation, Reg, SideEffect, Source};

use crate::analysis::Analysis;
use crate::operands::Home;

pub(super) struct Purpose<'a> {
    block: &'a Analysis<'a>,
    /// What the block, its callees and its outputs have a use for.
    used: Liveness,
    /// The same, and all that is left when the block ends.
    kept: Liveness,
}

fn reads(effects: &Effects, reg: Reg) -> bool {
    effects.reads.iter().any(|read| read.slice.reg == reg)
}

fn is_address(effects: &Effects, reg: Reg) -> bool {
    let addresses = effects.memory.iter().map(|access| &access.address);
    addresses
        .flat_map(|it| [it.base, it.index.map(|index| index.0)])
        .flatten()
        .any(|it| it.reg == reg)
}

impl<'a> Purpose<'a> {
    pub(super) fn new(block: &'a Analysis<'a>) -> Self {
        let outputs = || block.slots().filter(|(_, slot)| slot.is_output);
        let mut results: Live =
            outputs().flat_map(|(_, slot)| slot.registers()).map(|it| it.reg).collect();
        for (_, slot) in outputs() {
            results.flags |= if let Home::Flags(flags) = slot.home { flags } else { Flags::NONE };
        }
        let arguments: Live = block.declared.callee.arguments.iter().copied().collect();
        let mut exits: Vec<NodeId> = block.resumptions().map(|exit| exit.node).collect();
        exits.sort_unstable();
        let liveness = |at_exit: Live| {
            Liveness::new(&block.code, &block.facts.graph, |id| match &block.code[id].effects {
                _ if exits.binary_search(&id).is_ok() => at_exit,
                effects if effects.side_effect == Some(SideEffect::SystemCall) => Live::ALL,
                effects if matches!(effects.flow, Flow::Call(_)) => arguments,
                _ => Live::NONE,
            })
        };
        Self { block, used: liveness(results), kept: liveness(Live::ALL) }
    }

    /// Whether the block puts a value in the undeclared `reg` and has no use for it.
    pub(super) fn leaves_value_in(&self, reg: Reg) -> bool {
        let is_scratch = self.block.effects().any(|effects| reads(effects, reg));
        let is_pointer = self.block.effects().any(|effects| is_address(effects, reg));
        self.dead_writes(reg).any(|(id, effects)| {
            let is_zero = matches!(effects.transfers[..], [only] if only.operation == Operation::Copy(Source::Constant(0)));
            let mut others = effects.writes.iter().map(|it| it.slice.reg).filter(|&it| !is_address(effects, it));
            let is_by_product = is_scratch && is_zero
                // Unrolled code steps its pointer once too often.
                || is_pointer && reads(effects, reg)
                || self.sets_used_flags(id)
                || effects.memory.iter().any(|access| access.writes)
                || others.any(|other| self.used.after(id).contains(other));
            !is_by_product
        })
    }

    /// Whether the block gives an input a new value that only the program's variable can be meant to get.
    pub(super) fn updates_variable(&self, input: usize) -> bool {
        let value = &self.block.asm.operands[input].value;
        let mut writes = self.block.declared.slots[input]
            .registers()
            .iter()
            .flat_map(|it| self.dead_writes(it.reg));
        value.lives_at.is_some()
            && value.read_later != Some(false)
            && writes.any(|(id, _)| !self.sets_used_flags(id))
    }

    /// Whether the block sets the direction flag for no instruction of its own.
    pub(super) fn only_sets_direction(&self) -> bool {
        self.block.leaving().any(|(id, effects)| {
            (effects.flags_written - effects.flags_cleared - self.used.after(id).flags)
                .intersects(Flags::DIRECTION)
        })
    }

    /// The instructions that name `reg` as their destination, and leave a value that nothing reads.
    fn dead_writes(&self, reg: Reg) -> impl Iterator<Item = (NodeId, &Effects)> {
        self.block.leaving().filter(move |&(id, effects)| {
            // A decoder does not say which registers are named.
            let is_sole =
                self.block.code[id].kind == NodeKind::Encoded && effects.writes.len() == 1;
            effects.writes.iter().any(|it| it.slice.reg == reg && (!it.implicit || is_sole))
                && self.kept.after(id).contains(reg)
                && !self.used.after(id).contains(reg)
        })
    }

    fn sets_used_flags(&self, id: NodeId) -> bool {
        self.used.after(id).flags.intersects(self.block.code[id].effects.flags_written)
    }
}
