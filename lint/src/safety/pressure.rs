//! Whether a compiler can still find registers for a block's operands after some edits.

use asmlens_inline::block::{Base, Edit};
use asmlens_targets::effects::{Clobber, Machine, Reg};
use rustc_hash::FxHashSet;

use crate::analysis::Analysis;

/// Whether `edits` make the block need more registers than a function with a frame pointer has.
pub(super) fn is_exceeded<'a>(block: &Analysis<'_>, edits: impl Iterator<Item = &'a Edit>) -> bool {
    let (mut clobbered, mut early) = (Vec::new(), Vec::new());
    for edit in edits {
        match edit {
            Edit::AddClobber(name) => {
                if let Some(Clobber::Register(slice)) = block.machine.clobber(name) {
                    clobbered.push(slice.reg);
                }
            }
            &Edit::MakeEarlyClobber(operand) | &Edit::MakeInputScratch(operand) => {
                early.push(operand);
            }
            _ => {}
        }
    }
    let before = shortfall(block, &[], &[]);
    shortfall(block, &clobbered, &early) > before
}

/// How many registers are lacking, with more registers `clobbered` and more operands `early`.
fn shortfall(block: &Analysis<'_>, clobbered: &[Reg], early: &[usize]) -> usize {
    let declared = &block.declared;
    let fixed = block.slots().filter(|(_, slot)| !slot.is_flexible());
    let mut taken: FxHashSet<Reg> =
        fixed.flat_map(|(_, slot)| slot.registers()).map(|part| part.reg).collect();
    taken.extend(declared.clobbered.keys().chain(clobbered));
    let pointers = block.slots().filter(|(_, slot)| slot.is_memory()).filter_map(|(index, _)| {
        let base = &block.asm.operands[index].value.lives_at.as_ref()?.base;
        matches!(base, Base::Pointer(_)).then_some(base)
    });
    let pointers = pointers.collect::<FxHashSet<_>>().len();
    let general = block.machine.register_class("reg").map(|class| class.registers);

    // Each class must hold the operands that cannot leave it.
    let flexible = || {
        let slots = block.slots().filter(|(_, slot)| slot.is_flexible() && slot.tied_to.is_none());
        slots.filter(|(_, slot)| !slot.allows.memory)
    };
    let lack = flexible().filter_map(|(_, slot)| slot.allows.registers).map(|class| {
        let (mut throughout, mut inputs, mut outputs) = (0, 0, 0);
        for (index, slot) in flexible() {
            let is_within =
                slot.allows.registers.is_some_and(|set| set.iter().all(|it| class.contains(it)));
            let is_both = slot.is_output && declared.input_of(index).is_some();
            *match slot.is_output {
                _ if slot.early || is_both || early.contains(&index) => &mut throughout,
                true => &mut outputs,
                false => &mut inputs,
            } += if is_within { slot.registers().len() } else { 0 };
        }
        if general.is_some_and(|general| general.iter().all(|it| class.contains(it))) {
            inputs += pointers;
        }
        let free = class
            .iter()
            .filter(|&reg| !block.contract.is_frame_pointer(reg) && !taken.contains(&reg));
        (throughout + inputs.max(outputs)).saturating_sub(free.count())
    });
    lack.max().unwrap_or(0)
}
