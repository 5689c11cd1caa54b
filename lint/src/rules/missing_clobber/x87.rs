//! The x87 stack: the part of it that is the compiler's, and the room that a block needs.

use asmlens_flow::NodeId;
use asmlens_inline::block::{Edit, Place};
use asmlens_targets::effects::{Bank, Reg, RegSet};

use crate::analysis::Analysis;
use crate::draft::{Draft, Reporter, Violation, list};
use crate::{Doubt, Safety};

const STACK: RegSet = RegSet::new(Bank::X87, 0xff);

#[derive(Clone, Copy)]
enum Deed {
    PopsInput,
    Overwrites,
    /// It pushes so many values.
    Pushes(i32),
}

/// What the instruction at `node` does needs `clobbers`.
struct X87Undeclared {
    deed: Deed,
    node: NodeId,
    clobbers: Vec<Reg>,
}

impl Violation for X87Undeclared {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let (names, policy) =
            (self.clobbers.iter().map(|&reg| block.register_name(reg)), block.contract.policy);
        let (message, label, consequence) = match self.deed {
            Deed::PopsInput => (
                "an x87 input is popped, but not declared as clobbered".into(),
                "pops it",
                "The compiler loses count of the x87 stack, and later results are wrong or NaN.",
            ),
            Deed::Overwrites => (
                format!("{} of the x87 stack is overwritten but not declared", list(names.clone())),
                "written here",
                "The compiler may be keeping a value there, which is then lost.",
            ),
            Deed::Pushes(count) => (
                format!(
                    "the block needs room for {count} more on the x87 stack than it has declared"
                ),
                "pushes a value",
                "The compiler may have filled the stack, and a push onto a full one gives NaN.",
            ),
        };
        let clobbers = list(names.clone().map(|name| (policy.clobber)(&name)));
        Draft::new(names.clone(), message)
            .labels(block.at(self.node, label))
            .label(Place::Clobbers, "not declared here")
            .consequence(consequence)
            .repair(format!("add {clobbers}{}", policy.clobber_list))
            .fix(Safety::Safe, names.map(Edit::AddClobber))
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let (declared, facts) = (&block.declared, &block.facts);
    if let Some(imbalance) = block.x87_imbalance() {
        if !imbalance.popped_inputs.is_empty() {
            report.add(X87Undeclared {
                deed: Deed::PopsInput,
                node: imbalance.node,
                clobbers: imbalance.popped_inputs,
            });
        }
        return;
    }
    if !STACK.iter().all(|reg| block.is_allocatable(reg)) || block.resumptions().next().is_none() {
        return;
    }
    let count = |test: &dyn Fn(Reg) -> bool| STACK.iter().filter(|&reg| test(reg)).count() as i32;
    let is_input = |reg| declared.owned(reg, |slot| slot.is_input) != 0;
    let undeclared = || STACK.iter().filter(|&reg| declared.writable(reg) == 0 && !is_input(reg));
    let (node, peak) = facts.x87_peak.unwrap_or((NodeId::FIRST, 0));

    // What the block pushes lands in the registers that were last on entry.
    let below = undeclared().filter(|reg| i32::from(reg.number) < 8 - peak);
    let changes = below.filter_map(|reg| {
        Some((reg, block.resumptions().find_map(|exit| facts.cell(&exit.state, reg)?.change)?))
    });
    if let Some((reg, change)) =
        changes.min_by_key(|it| it.1).filter(|it| block.doubt(it.1).is_none())
    {
        report.add(X87Undeclared {
            deed: Deed::Overwrites,
            node: change.node,
            clobbers: vec![reg],
        });
    }

    // Each output or clobber beyond the inputs is a register that the compiler leaves empty.
    let room = count(&|reg| declared.writable(reg) != 0 && !is_input(reg));
    let has_outputs = block.contract.policy.has_x87_outputs;
    let (lack, needed) =
        if has_outputs { (peak - room, peak - room) } else { (peak * i32::from(room < 8), 8) };
    if lack > 0 {
        let clobbers = undeclared().collect::<Vec<_>>();
        let clobbers = clobbers[clobbers.len().saturating_sub(needed as usize)..].into();
        // Without a type that needs them, only the 32-bit convention puts values there.
        let is_unused = !has_outputs && block.asm.settings.target.pointer_size() == 8;
        report
            .add(X87Undeclared { deed: Deed::Pushes(lack), node, clobbers })
            .doubt(Doubt::FeatureOff.when(is_unused));
    }
}
