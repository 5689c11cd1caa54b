//! Some bits of an output are unwritten on some path.

use asmlens_inline::block::{Edit, Place, TypeKind};
use asmlens_targets::effects::{self, Bank, Flags, Operation, SideEffect};

use crate::analysis::Analysis;
use crate::draft::Draft;
use crate::flow::{Exit, ExitKind, Offset};
use crate::listing::Detour;
use crate::operands::{Home, Slot};
use crate::{Documentation, Rule, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "unwritten-output",
    severity: Severity::Warning,
    summary: "Some bits of an output are unwritten on some path",
    explanation: "`=` tells the compiler that the old value is dead, so it drops the code that computed it. If the
block then skips the write, or writes only a part of the register, the output holds garbage. On a
jump to an `asm goto` label the output may well go unused, so that is a note.",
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
    /// Some path misses the write at this step.
    Sometimes(usize),
    /// This step writes only so many of its bytes.
    Partly(usize, u32),
    /// These flags are left alone, or undefined.
    Flags(Flags),
}

pub(super) fn check(block: &Analysis<'_>, drafts: &mut Vec<Draft>) {
    // An empty template is how a program asks for an arbitrary value, or reads a named register.
    if block.listing.instructions().next().is_none() {
        return;
    }
    let mut exits: Vec<&Exit> = block.resumptions().collect();
    exits.sort_by_key(|exit| exit.kind != ExitKind::End);
    for (index, slot) in block.slots().filter(|(_, slot)| slot.is_output && !slot.discarded) {
        let first = exits.iter().find_map(|&exit| Some((exit, gap(block, index, exit)?)));
        if let Some((exit, gap)) = first {
            let is_doubtful = exit.kind != ExitKind::End || may_be_harmless(block, slot, gap, exit);
            drafts.push(draft(block, index, gap, exit).note_if(is_doubtful));
        }
    }
}

fn gap(block: &Analysis<'_>, index: usize, exit: &Exit) -> Option<Gap> {
    let (slot, facts) = (&block.declared.slots[index], block.facts);
    match slot.home {
        Home::Flags(flags) => {
            let unwritten = flags.iter().filter(|&(at, _)| exit.state.flags[at].unwritten);
            let unwritten = unwritten.fold(Flags::NONE, |all, (_, flag)| all | flag);
            (!unwritten.is_empty()).then_some(Gap::Flags(unwritten))
        }
        Home::Memory(_) => memory_gap(block, index, exit),
        _ => slot.filled(slot.output_size, 1).filter(|(reg, _)| reg.bank != Bank::X87).find_map(
            |(reg, bytes)| {
                let cell =
                    facts.cell(&exit.state, reg).filter(|cell| cell.unwritten & bytes != 0)?;
                let writes = block
                    .listing
                    .instructions()
                    .filter(|(_, step)| step.effects.writes.iter().any(|it| it.slice.reg == reg));
                Some(match cell.last_write.or(writes.map(|(at, _)| at).next()) {
                    Some(step) if bytes & !cell.unwritten != 0 => {
                        Gap::Partly(step, (bytes & !cell.unwritten).count_ones())
                    }
                    Some(step) => Gap::Sometimes(step),
                    None => Gap::Never,
                })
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
    let mut stores = block.facts.touches.iter().filter(|touch| touch.access.writes);
    let is_exact = |offset| matches!(offset, Offset::Exact(_));
    let store = stores.find(|it| {
        block.memory_operand(it) == Some(index)
            && is_exact(it.pointer.offset)
            && it.access.size.is_some()
    })?;
    match block.facts.stored_bytes(&exit.state, store.pointer.roots[0], size)? {
        0 => Some(Gap::Sometimes(store.step)),
        stored => (stored < size).then_some(Gap::Partly(store.step, stored as u32)),
    }
}

fn may_be_harmless(block: &Analysis<'_>, slot: &Slot, gap: Gap, exit: &Exit) -> bool {
    let is_patched =
        block.listing.detours.values().flatten().any(|it| matches!(it, Detour::Replacement(_)));
    // A hypervisor, debugger or firmware may answer in any register that it knows of.
    let may_trap = block
        .listing
        .instructions()
        .any(|(_, step)| step.effects.side_effect == Some(SideEffect::ChangesState));
    // Another output may tell the program whether this one is valid.
    let has_status = || {
        block.slots().any(|(index, other)| {
            let is_status = matches!(
                block.asm.operands[index].value.ty.kind,
                TypeKind::Integer | TypeKind::Unknown
            );
            other.is_output
                && !other.discarded
                && !other.is_memory()
                && is_status
                && self::gap(block, index, exit).is_none()
        })
    };
    is_patched
        || block.signals_emulator()
        || match gap {
            Gap::Never | Gap::Flags(_) => may_trap && !slot.is_flexible(),
            Gap::Sometimes(_) => has_status(),
            // A program picks single bits out of a status word.
            Gap::Partly(step, _) => {
                let mut transfers = block.step(step).effects.transfers.iter();
                transfers.any(|it| it.operation == Operation::Copy(effects::Place::Flags.into()))
            }
        }
}

fn draft(block: &Analysis<'_>, index: usize, gap: Gap, exit: &Exit) -> Draft {
    let (name, slot) = (block.operand_name(index), &block.declared.slots[index]);
    let keep = if block.is_rust() { "declare it as `inout`" } else { "use `+` instead of `=`" };
    let draft =
        |message: &str| Draft::new(Rule::UnwrittenOutput, format!("the output `{name}` {message}"));
    let declared = |draft: Draft| draft.label(Place::Operand(index), "declared as only an output");
    let draft = match gap {
        Gap::Never => declared(draft("is never written")).repair(format!("write it, or {keep}")),
        Gap::Sometimes(step) => {
            let draft = match exit.kind {
                ExitKind::Label(label) => {
                    draft(&format!("is not written on the way to `{}`", block.operand_name(label)))
                }
                _ => draft("is not written on every path"),
            };
            declared(draft.labels(block.at(step, "this write may not happen")))
                .repair(format!("write it on every path, or {keep}"))
                .fix(Safety::Unsafe, [Edit::MakeReadWrite(index)])
        }
        Gap::Partly(step, bytes) => draft("is written only in part")
            .labels(block.at(step, format!("writes {} bits", 8 * bytes)))
            .label(
                Place::Operand(index),
                format!("{} bits wide", slot.output_size.unwrap_or(0).saturating_mul(8)),
            )
            .repair("extend the result to the whole operand, or use a narrower type"),
        Gap::Flags(flags) => {
            let last = block.instructions_before(exit.step).pop().unwrap_or(exit.step);
            draft(&format!("tests {}, which the block does not set", block.flag_names(flags)))
                .labels(block.at(last, "the last instruction"))
                .label(Place::Operand(index), "tested here")
                .repair("use an instruction that sets the flag, or test another")
        }
    };
    draft.consequence("The program then reads whatever the compiler left there.")
}
