//! Tells a write that a block is there to make from one that is a by-product.

use asmlens_targets::effects::{Effects, Flags, Flow, Operation, Reg, SideEffect, Source};

use crate::analysis::Analysis;
use crate::listing::{Step, StepKind};
use crate::operands::Home;

/// Whether the block puts a value in the undeclared `reg` and has no use for it.
pub(super) fn leaves_value_in(block: &Analysis<'_>, reg: Reg) -> bool {
    let is_scratch = block.listing.instructions().any(|(_, step)| reads(&step.effects, reg));
    let is_pointer = block.facts.touches.iter().any(|touch| {
        let address = &touch.access.address;
        address.base.into_iter().chain(address.index.map(|it| it.0)).any(|it| it.reg == reg)
    });
    dead_writes(block, reg).any(|(at, step)| {
        let effects = &step.effects;
        let wipes = is_scratch
            && effects
                .transfers
                .iter()
                .all(|it| it.operation == Operation::Copy(Source::Constant(0)))
            && !effects.transfers.is_empty();
        // Unrolled code steps its pointer once too often.
        let steps_pointer = is_pointer && reads(effects, reg);
        !wipes && !steps_pointer && !has_other_result(block, at, reg)
    })
}

/// Whether the block gives an input a new value that only the program's variable could be meant to get.
pub(super) fn updates_variable(block: &Analysis<'_>, input: usize) -> bool {
    let value = &block.asm.operands[input].value;
    let is_observable = value.lives_at.is_some() && value.read_later != Some(false);
    let mut parts = block.declared.slots[input].registers().iter();
    is_observable
        && parts.any(|it| dead_writes(block, it.reg).any(|(at, _)| !sets_used_flags(block, at)))
}

/// Whether the block sets the direction flag for no instruction of its own.
pub(super) fn only_sets_direction(block: &Analysis<'_>) -> bool {
    let is_read = read_later(block, |effects| effects.flags_read.intersects(Flags::DIRECTION));
    let mut steps = block.listing.instructions();
    steps.any(|(at, step)| {
        step.effects.flags_written.intersects(Flags::DIRECTION)
            && !step.effects.flags_cleared.intersects(Flags::DIRECTION)
            && !is_read[at]
    })
}

fn reads(effects: &Effects, reg: Reg) -> bool {
    effects.reads.iter().any(|read| read.slice.reg == reg)
}

/// The instructions that name `reg` as their destination, and after which nothing reads it.
fn dead_writes<'a>(block: &'a Analysis<'_>, reg: Reg) -> impl Iterator<Item = (usize, &'a Step)> {
    let is_argument = block.declared.callee.arguments.contains(&reg);
    let is_read = read_later(block, |effects| {
        reads(effects, reg)
            || is_argument && matches!(effects.flow, Flow::Call(_))
            || effects.side_effect == Some(SideEffect::SystemCall)
    });
    block.listing.instructions().filter(move |&(at, step)| {
        let writes = &step.effects.writes;
        // A decoder does not say which registers are named.
        let is_sole = step.kind == StepKind::Encoded && writes.len() == 1;
        let is_named = writes.iter().any(|it| it.slice.reg == reg && (!it.implicit || is_sole));
        is_named && block.facts.leaves(at) && !is_read[at]
    })
}

/// Whether the instruction at `at` does something useful besides writing `reg`.
fn has_other_result(block: &Analysis<'_>, at: usize, reg: Reg) -> bool {
    let effects = &block.step(at).effects;
    let is_base =
        |reg| effects.memory.iter().any(|it| it.address.base.is_some_and(|it| it.reg == reg));
    let mut others =
        effects.writes.iter().map(|it| it.slice.reg).filter(|&it| it != reg && !is_base(it));
    sets_used_flags(block, at)
        || effects.memory.iter().any(|access| access.writes)
        || others.any(|other| {
            block.declared.owned(other, |slot| slot.is_output) != 0
                || read_later(block, |effects| reads(effects, other))[at]
        })
}

fn sets_used_flags(block: &Analysis<'_>, at: usize) -> bool {
    let written = block.step(at).effects.flags_written;
    block
        .slots()
        .any(|(_, slot)| matches!(slot.home, Home::Flags(flags) if flags.intersects(written)))
        || read_later(block, |effects| effects.flags_read.intersects(written))[at]
}

/// For each step, whether an instruction that passes `test` can follow it.
fn read_later(block: &Analysis<'_>, test: impl Fn(&Effects) -> bool) -> Vec<bool> {
    let mut is_read = vec![false; block.listing.steps.len()];
    let readers = block.listing.instructions().filter(|(_, step)| test(&step.effects));
    let mut pending: Vec<usize> = readers.map(|(at, _)| at).collect();
    while let Some(at) = pending.pop() {
        let before = block.facts.predecessors(at);
        pending.extend(before.filter(|&it| !std::mem::replace(&mut is_read[it], true)));
    }
    is_read
}
