//! A register that the compiler's code never sees changed needs no clobber, unless the compiler may
//! give it to an operand.

use asmlens_flow::NodeId;
use asmlens_flow::values::ChangeKind;
use asmlens_inline::block::{Base, Edit, Place};
use asmlens_targets::effects::{Bank, Reg, Slice};

use crate::Safety;
use crate::analysis::Analysis;
use crate::contract::End;
use crate::draft::{Draft, Reporter, Violation};
use crate::operands::Slot;

/// `reg` is overwritten while `operand`, or its address, may be in it.
struct Borrowed {
    reg: Reg,
    operand: usize,
    written_at: NodeId,
    /// Where it is put back; otherwise the block never ends, and this is where the operand is read.
    later: Result<NodeId, NodeId>,
}

impl Violation for Borrowed {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let (name, operand) = (block.register_name(self.reg), block.operand_name(self.operand));
        let (victim, label) = match block.declared.slots[self.operand].is_memory() {
            true => (
                format!("the address of `{operand}`"),
                format!("may be addressed through `{name}`"),
            ),
            false => (format!("`{operand}`"), format!("may be given `{name}`")),
        };
        let (deed, later, consequence) = match self.later {
            Ok(node) => (
                "borrowed",
                block.at(node, "puts it back"),
                "Saving and restoring the register does not keep the compiler from choosing it.",
            ),
            Err(node) => (
                "overwritten",
                block.at(node, format!("{victim} is used afterwards")),
                "Though the block never ends, the compiler may choose the register for an operand.",
            ),
        };
        // A block that never ends can have no outputs in Rust, and so no clobbers.
        let can_clobber =
            block.contract.can_clobber(self.reg) && block.contract.end != End::Forbidden;
        Draft::new([&name], format!("`{name}` is {deed}, but {victim} may be in it"))
            .labels(block.at(self.written_at, format!("writes `{name}`")))
            .labels(later)
            .label(Place::Operand(self.operand), label)
            .consequence(consequence)
            .repair(match can_clobber {
                true => format!("declare `{name}` as clobbered"),
                false => format!("give {victim} a register by name"),
            })
            .fix(Safety::Safe, can_clobber.then(|| Edit::AddClobber(name.clone())))
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let facts = &block.facts;
    for &reg in
        facts.registers.iter().filter(|&&reg| block.is_allocatable(reg) && reg.bank != Bank::X87)
    {
        if !block.is_unmentioned(reg)
            || block.resumptions().any(|exit| facts.changed(&exit.state, reg) != 0)
        {
            continue;
        }
        let restoration =
            facts.restorations.iter().find(|it| it.reg == reg && facts.leaves[it.node]);
        let found = block.slots().find_map(|(operand, slot)| {
            let read =
                block.overlaps.get(&(operand, reg)).filter(|it| it.is_read && it.input_is_intact);
            let read = read.filter(|it| {
                it.change.kind == ChangeKind::Direct || block.doubt(it.change).is_none()
            });
            let is_undone = |part: &Slice| {
                let mut writes = block
                    .resumptions()
                    .filter_map(|exit| facts.cell(&exit.state, part.reg)?.last_write);
                writes
                    .any(|at| restoration.is_some_and(|it| (it.change.node..it.node).contains(&at)))
            };
            let is_lost =
                slot.is_output && !slot.discarded && slot.registers().iter().any(is_undone);
            let (written_at, later) = match (restoration, read) {
                (Some(it), _) if read.is_some() || is_lost => (it.change.node, Ok(it.node)),
                (None, Some(it)) => (it.change.node, Err(it.node)),
                _ => return None,
            };
            may_use(block, operand, slot, reg).then_some(Borrowed {
                reg,
                operand,
                written_at,
                later,
            })
        });
        if let Some(borrowed) = found {
            report.add(borrowed);
        }
    }
}

/// Whether the compiler may keep an operand in `reg`, or reach it through `reg`.
fn may_use(block: &Analysis<'_>, operand: usize, slot: &Slot, reg: Reg) -> bool {
    if !slot.is_memory() {
        return slot.is_flexible() && slot.allows.registers.is_some_and(|set| set.contains(reg));
    }
    reg.bank == Bank::General
        && match &block.asm.operands[operand].value.lives_at {
            _ if !block.machine.registers().has_absolute_addresses => true,
            Some(place) if matches!(place.base, Base::Pointer(_)) || place.offset.is_none() => true,
            Some(place) => {
                matches!(place.base, Base::Local(_)) && block.contract.is_frame_pointer(reg)
            }
            None => false,
        }
}
