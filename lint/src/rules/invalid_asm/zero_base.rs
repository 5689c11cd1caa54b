//! An operand may be given register 0, in a position where that means the number zero.

use asmlens_flow::NodeId;
use asmlens_inline::block::{Edit, Place};
use asmlens_targets::effects::{Machine, Reg};

use crate::Safety;
use crate::analysis::Analysis;
use crate::draft::{Condition, Draft, Reporter, Violation};
use crate::operands::Slot;

const ZERO: Reg = Reg::general(0);

struct MayBeZero {
    operand: usize,
    node: NodeId,
    /// GCC's constraint and Rust's class for the registers that will do.
    class: (&'static str, &'static str),
}

impl Violation for MayBeZero {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let (name, zero) = (block.operand_name(self.operand), block.machine.name(ZERO.low(8)));
        let mnemonic = block.code[self.node].mnemonic;
        Draft::new(
            [&name],
            format!("`{name}` may be `{zero}`, which `{mnemonic}` takes for the number zero"),
        )
        .labels(block.at(self.node, format!("cannot use the value of `{zero}` here")))
        .label(Place::Operand(self.operand), format!("allows `{zero}`"))
        .consequence(
            "Where the compiler chooses it, the operand's value is ignored, or the build fails.",
        )
        .repair((block.contract.policy.make_base)(self.class))
        .fix(Safety::Safe, [Edit::MakeBase(self.operand)])
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let Some(class) = block.machine.registers().quirks.base_class else { return };
    for (operand, slot) in block.slots().filter(|(_, slot)| slot.tied_to.is_none()) {
        // The second register of a pair is never the lowest.
        let Some(first) = slot.registers().first().filter(|_| may_be_zero(block, operand, slot))
        else {
            continue;
        };
        let mut uses = block.code.instructions();
        if let Some((node, _)) =
            uses.find(|it| it.1.effects.nonzero_registers >> first.reg.number & 1 != 0)
        {
            report.add(MayBeZero { operand, node, class }).only_if(Condition::Emitted);
        }
    }
}

/// Whether the constraint allows register 0, and nothing else that the block declares takes it.
fn may_be_zero(block: &Analysis<'_>, operand: usize, slot: &Slot) -> bool {
    let declared = &block.declared;
    let is_needed_first =
        |index: usize| declared.input_of(index).is_some() || declared.slots[index].early;
    let is_taken = declared.living_in(ZERO).any(|(index, other)| {
        !other.is_flexible()
            && (is_needed_first(index) && is_needed_first(operand)
                || other.is_output && slot.is_output)
    });
    slot.is_flexible()
        && slot.allows.registers.is_some_and(|set| set.contains(ZERO))
        && !declared.clobbered.contains_key(&ZERO)
        && !declared.reserved.contains(&ZERO)
        && !is_taken
}
