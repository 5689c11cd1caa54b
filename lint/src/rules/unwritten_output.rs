//! Some bits of an output are unwritten on some path.

use asmlens_flow::values::{Exit, ExitKind, Offset};
use asmlens_flow::{NodeId, TableEdge};
use asmlens_inline::block::{Edit, Place, TypeKind};
use asmlens_targets::effects::{self, Bank, Flags, Operation, SideEffect};

use crate::analysis::Analysis;
use crate::draft::{Draft, Reporter, Violation};
use crate::operands::{Home, Slot};
use crate::{Documentation, Doubt, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "unwritten-output",
    severity: Severity::Warning,
    summary: "Some bits of an output are unwritten on some path",
    explanation: "`=` tells the compiler that the old value is dead, so it drops the code that computed it. If the
block then skips the write, or writes only a part of the register, the output holds garbage. On a
jump to an `asm goto` label the output may well go unused, so that is a note. A function that is
declared with a result must set all of it on every path.",
    language: "c",
    bad: r#"int lowest_bit(unsigned x) {
    int index = -1;
    __asm__("testl %1, %1; jz 1f; bsfl %1, %0; 1:" : "=r"(index) : "r"(x));
    return index;
}"#,
    good: r#"int lowest_bit(unsigned x) {
    int index = -1;
    __asm__("testl %1, %1; jz 1f; bsfl %1, %0; 1:" : "+r"(index) : "r"(x));
    return index;
}"#,
};

/// How an output falls short at one exit.
#[derive(Clone, Copy, PartialEq)]
enum Gap {
    /// No instruction writes it.
    Never,
    /// Some path misses this write.
    Sometimes(NodeId),
    /// This instruction writes only so many of its bytes.
    Partly(NodeId, u32),
    /// These flags are left alone, or undefined.
    Flags(Flags),
}

struct Unwritten<'a> {
    output: usize,
    gap: Gap,
    exit: &'a Exit,
}

impl Violation for Unwritten<'_> {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let (name, place) = (block.operand_name(self.output), Place::Operand(self.output));
        let keep = block.contract.policy.make_read_write;
        let draft = |fault: &str| Draft::new([&name], format!("the output `{name}` {fault}"));
        let draft = match self.gap {
            Gap::Never => draft("is never written")
                .label(place, "declared as only an output")
                .repair(format!("write it, or {keep}")),
            Gap::Sometimes(node) => {
                let fault = match self.exit.kind {
                    ExitKind::Label(label) => format!(
                        "is not written on the way to `{}`",
                        block.typed_name(&block.context().name(label).to_string())
                    ),
                    _ => "is not written on every path".into(),
                };
                draft(&fault)
                    .labels(block.at(node, "this write may not happen"))
                    .label(place, "declared as only an output")
                    .repair(format!("write it on every path, or {keep}"))
                    .fix(Safety::Unsafe, [Edit::MakeReadWrite(self.output)])
            }
            Gap::Partly(node, bytes) => {
                let bits =
                    block.declared.slots[self.output].output_size.unwrap_or(0).saturating_mul(8);
                draft("is written only in part")
                    .labels(block.at(node, format!("writes {} bits", 8 * bytes)))
                    .label(place, format!("{bits} bits wide"))
                    .repair("extend the result to the whole operand, or use a narrower type")
            }
            Gap::Flags(flags) => {
                let last =
                    block.instructions_before(self.exit.node).pop().unwrap_or(self.exit.node);
                draft(&format!("tests {}, which the block does not set", block.flag_names(flags)))
                    .labels(block.at(last, "the last instruction"))
                    .label(place, "tested here")
                    .repair("use an instruction that sets the flag, or test another")
            }
        };
        draft.consequence("The program then reads whatever the compiler left there.")
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    // An empty template is how a program asks for an arbitrary value, or reads a named register.
    if block.effects().next().is_none() {
        return;
    }
    let mut exits: Vec<&Exit> = block.resumptions().collect();
    exits.sort_by_key(|exit| exit.kind != ExitKind::End);
    for (output, slot) in block.slots().filter(|(_, slot)| slot.is_output && !slot.discarded) {
        if let Some((exit, gap)) =
            exits.iter().find_map(|&exit| Some((exit, gap(block, output, exit)?)))
        {
            report.add(Unwritten { output, gap, exit }).doubt(doubt(block, slot, gap, exit));
        }
    }
}

fn gap(block: &Analysis<'_>, index: usize, exit: &Exit) -> Option<Gap> {
    let slot = &block.declared.slots[index];
    match slot.home {
        Home::Flags(flags) => {
            let unwritten = flags.iter().filter(|&(at, _)| exit.state.flags[at].unwritten);
            let unwritten = unwritten.fold(Flags::NONE, |all, (_, flag)| all | flag);
            (!unwritten.is_empty()).then_some(Gap::Flags(unwritten))
        }
        Home::Memory(_) => memory_gap(block, index, exit),
        _ => slot.filled(slot.output_size, 1).filter(|(reg, _)| reg.bank != Bank::X87).find_map(
            |(reg, bytes)| {
                let cell = block
                    .facts
                    .cell(&exit.state, reg)
                    .filter(|cell| cell.unwritten & bytes != 0)?;
                let mut writes = block
                    .code
                    .instructions()
                    .filter(|(_, node)| node.effects.writes.iter().any(|it| it.slice.reg == reg));
                Some(
                    match (
                        cell.last_write.or_else(|| Some(writes.next()?.0)),
                        bytes & !cell.unwritten,
                    ) {
                        (Some(node), 0) => Gap::Sometimes(node),
                        (Some(node), written) => Gap::Partly(node, written.count_ones()),
                        (None, _) => Gap::Never,
                    },
                )
            },
        ),
    }
}

/// A scalar `"=m"` that the block stores to, but not in full or not always.
fn memory_gap(block: &Analysis<'_>, index: usize, exit: &Exit) -> Option<Gap> {
    let is_scalar = !matches!(
        block.asm.operands[index].value.ty.kind,
        TypeKind::Aggregate | TypeKind::Unknown | TypeKind::Float
    );
    let size = block.declared.slots[index].output_size.filter(|_| is_scalar)?;
    if block.has_memory_twin(index, |slot| slot.is_input) || block.declared.clobbers_memory {
        return None;
    }
    let mut stores = block.facts.memory_uses.iter().filter(|used| used.access.writes);
    let is_exact = |offset| matches!(offset, Offset::Exact(_));
    let store = stores.find(|it| {
        block.memory_operand(it) == Some(index)
            && is_exact(it.pointer.offset)
            && it.access.size.is_some()
    })?;
    match block.facts.stored_bytes(&exit.state, store.pointer.roots[0], size)? {
        0 => Some(Gap::Sometimes(store.node)),
        stored => (stored < size).then_some(Gap::Partly(store.node, stored as u32)),
    }
}

fn doubt(block: &Analysis<'_>, slot: &Slot, gap: Gap, exit: &Exit) -> Option<Doubt> {
    let is_patched = block
        .facts
        .table_edges
        .values()
        .flatten()
        .any(|it| matches!(it, TableEdge::Replacement(_)));
    // Another output may tell the program whether this one is valid.
    let is_status = |(index, other): (usize, &Slot)| {
        matches!(block.asm.operands[index].value.ty.kind, TypeKind::Integer | TypeKind::Unknown)
            && other.is_output
            && !other.discarded
            && !other.is_memory()
            && self::gap(block, index, exit).is_none()
    };
    // Code that the template does not show can answer only in a register that it knows of.
    let is_named = !slot.is_flexible();
    match gap {
        _ if exit.kind != ExitKind::End => Some(Doubt::UnusedResult),
        _ if is_named && block.signals_emulator() => Some(Doubt::Emulator),
        _ if is_patched && (is_named || gap != Gap::Never) => Some(Doubt::Patched),
        Gap::Never | Gap::Flags(_) => Doubt::Firmware.when(
            is_named && block.effects().any(|it| it.side_effect == Some(SideEffect::ChangesState)),
        ),
        Gap::Sometimes(_) => Doubt::UnusedResult.when(block.slots().any(is_status)),
        // A program picks single bits out of a status word.
        Gap::Partly(node, _) => {
            let mut transfers = block.code[node].effects.transfers.iter();
            Doubt::UnusedResult.when(
                transfers.any(|it| it.operation == Operation::Copy(effects::Place::Flags.into())),
            )
        }
    }
}
