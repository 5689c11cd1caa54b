//! Tries the other choices that a block's constraints leave to the compiler.

use asmlens_inline::block::{Base, Constant, Operand};
use asmlens_targets::effects::Machine;
use asmlens_targets::mc::Flavor;

use super::{Assembled, Fault, FaultKind};
use crate::operands::{Choice, Choices, Slot};

/// What the assembler refuses under a choice that the constraints allow.
#[derive(Clone, Debug)]
pub(crate) struct Risk {
    pub fault: Fault,
    /// Whether the source shows that a compiler will make that choice.
    pub is_likely: bool,
}

/// The first choice that breaks `block`, which assembles under `choices`. A likely one goes first.
pub(super) fn find<'a>(
    block: &Assembled<'a>,
    choices: &Choices,
    attempt: impl Fn(&Choices) -> Result<Assembled<'a>, String>,
) -> Option<Risk> {
    let try_all = |choice: Choice, only_likely: bool| {
        let mut other = choices.clone();
        for (index, slot) in block.slots().filter(|(_, slot)| slot.tied_to.is_none()) {
            let is_likely = likelihood(choice, block, &block.asm.operands[index], slot);
            if is_likely.is_some_and(|it| it == only_likely) {
                other.operands[index] = choice;
            }
        }
        let faults = (other.operands != choices.operands).then(|| attempt(&other).ok())??.faults;
        let fault = faults.into_iter().find(|fault| fault.kind == FaultKind::Invalid)?;
        Some(Risk { fault, is_likely: only_likely })
    };
    let choices = [Choice::AsConstant, Choice::AtOffset, Choice::InMemory];
    [true, false]
        .into_iter()
        .find_map(|likely| choices.into_iter().find_map(|it| try_all(it, likely)))
}

/// Whether a compiler is likely to make `choice` for an operand; `None` if it cannot.
fn likelihood(
    choice: Choice,
    block: &Assembled<'_>,
    operand: &Operand,
    slot: &Slot,
) -> Option<bool> {
    let (value, is_in_register) = (&operand.value, !slot.registers().is_empty());
    match choice {
        Choice::AsConstant if slot.allows.any_constant && !slot.is_output && is_in_register => {
            match value.constant {
                Some(Constant::Integer(_)) => Some(true),
                // Inlining may make a constant of a variable, but hardly of a pointer.
                None if value.ty.kind == asmlens_inline::block::TypeKind::Integer => Some(false),
                _ => None,
            }
        }
        Choice::AtOffset
            if slot.allows.any_address && slot.is_memory() && block.machine.memory_needs_base() =>
        {
            let place = value.lives_at.as_ref();
            Some(place.is_some_and(|it| it.offset != Some(0) || matches!(it.base, Base::Local(_))))
        }
        // clang takes memory wherever it may.
        Choice::InMemory if slot.allows.memory && is_in_register && slot.size.is_some() => {
            Some(block.asm.settings.assembler == Some(Flavor::Llvm) && value.constant.is_none())
        }
        _ => None,
    }
}
