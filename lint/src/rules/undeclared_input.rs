//! A register, flag or write-only output is read before it is written.

use std::collections::BTreeMap;

use asmlens_flow::NodeId;
use asmlens_flow::values::{Offset, TaintSource, Undefined, UseKind};
use asmlens_inline::block::{Edit, Kind, Place};
use asmlens_targets::effects::{Action, Bank, Flags, Machine, Reg, Slice, When};

use crate::analysis::Analysis;
use crate::draft::{Draft, Reporter, Violation, list};
use crate::operands::{Home, Slot};
use crate::{Documentation, Doubt, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "undeclared-input",
    severity: Severity::Warning,
    summary: "A register, flag or write-only output is read before it is written",
    explanation: "Only inputs have a value when a block starts. Any other register, the flags, an `=` output, and
the bits of a register above a narrow input hold whatever the compiler left there. Saving a
register in order to restore it is no use of its value. A block that only copies a callee-saved register
to an output is taken to do so on purpose, and gets a note. A `register ... asm(\"name\")` variable
loses its value if a function is called between its assignment and the block.

A function may use only the registers that carry its arguments, and only the declared bits of a narrow
one. After a call, a scratch register holds whatever the callee left.",
    language: "c",
    bad: r#"unsigned step(unsigned crc, unsigned word) {
    __asm__("crc32l %1, %0" : "=r"(crc) : "r"(word));
    return crc;
}"#,
    good: r#"unsigned step(unsigned crc, unsigned word) {
    __asm__("crc32l %1, %0" : "+r"(crc) : "r"(word));
    return crc;
}"#,
};

/// The most instructions that one finding points at.
const MAX_LABELS: usize = 4;

/// A read of something that has no value yet.
enum UndefinedRead {
    Flag(Flags, NodeId),
    /// The bits of a register above its narrow input.
    UpperBits(Reg, NodeId),
    /// An operand that is only an output.
    Output(usize, NodeId),
    /// Registers that the compiler is told nothing of.
    Registers(Vec<(Reg, NodeId)>),
    /// A register variable that a call has overwritten since it was set.
    AfterCall(usize, Reg),
}

impl Violation for UndefinedRead {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        const GARBAGE: &str =
            "It holds whatever the compiler left there, which changes with optimisation.";
        match *self {
            Self::Flag(flag, node) => Draft::new(
                ["flags"],
                format!("the flag {} is read before the block sets it", block.flag_names(flag)),
            )
            .labels(block.at(node, "read here"))
            .consequence(GARBAGE)
            .repair("set the flag in the block, from an input"),
            Self::UpperBits(reg, node) => {
                let input = block.declared.living_in(reg).find(|(_, slot)| slot.is_input);
                let (index, bits) = input.map_or((0, 0), |(index, slot)| {
                    (index, slot.size.unwrap_or(0).saturating_mul(8))
                });
                let name = block.operand_name(index);
                Draft::new([&name], format!("`{name}` has only {bits} bits, but more are read"))
                    .labels(block.at(node, "read here"))
                    .label(Place::Operand(index), format!("{bits} bits wide"))
                    .consequence("The rest of the register holds whatever the compiler left there.")
                    .repair("convert the value to a type as wide as the register, or read only its own bits")
            }
            Self::Output(index, node) => {
                let (slot, name) = (&block.declared.slots[index], block.operand_name(index));
                let draft = Draft::new(
                    [&name],
                    format!("the output `{name}` is read before it is written"),
                )
                .labels(block.at(node, "read here"))
                .label(Place::Operand(index), "declared as only an output")
                .repair(block.contract.policy.give_value);
                if slot.is_memory() {
                    let consequence = "The compiler takes the old value to be dead, and may drop the store that set it.";
                    return draft
                        .consequence(consequence)
                        .fix(Safety::Safe, [Edit::MakeReadWrite(index)]);
                }
                // An implicit source, such as the sub-leaf of `cpuid`, is seldom the output's old value.
                let mut implicit =
                    block.code[node].effects.reads.iter().filter(|read| read.implicit);
                let is_implicit = implicit
                    .any(|read| slot.registers().iter().any(|part| part.reg == read.slice.reg));
                let is_old_value = !is_implicit && !is_scratch(block, slot);
                draft
                    .consequence(GARBAGE)
                    .fix(Safety::Unsafe, is_old_value.then_some(Edit::MakeReadWrite(index)))
            }
            Self::AfterCall(index, reg) => {
                let callee =
                    block.asm.operands[index].value.intervening_call.as_deref().unwrap_or_default();
                let name = block.register_name(reg);
                Draft::new([&name], format!("`{name}` may be overwritten by the call of `{callee}`, before the block reads it"))
                    .label(Place::Operand(index), "a register variable that is set before the call")
                    .consequence("GCC does not keep a register variable in its register across a call.")
                    .repair("make the call first, and keep its result in an ordinary variable")
            }
            Self::Registers(ref reads) => {
                let names = |reads: &[(Reg, NodeId)]| {
                    Vec::from_iter(reads.iter().map(|it| block.register_name(it.0)))
                };
                let fault = if reads.len() == 1 {
                    "is read, but is not an input"
                } else {
                    "are read, but are not inputs"
                };
                let by_instruction = reads.chunk_by(|a, b| a.1 == b.1).take(MAX_LABELS);
                Draft::new(names(reads), format!("{} {fault}", list(names(reads))))
                    .labels(by_instruction.flat_map(|reads| block.at(reads[0].1, format!("reads {}", list(names(reads))))))
                    .consequence("Such a register holds whatever the compiler left there, even right after another block.")
                    .repair("pass the value as an input, or set it in the block")
            }
        }
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let output_in = |reg| block.declared.living_in(reg).find(|(_, slot)| slot.is_output);
    // Storing a register that the block was not given is how its value is saved.
    let uses = block.facts.uses.iter().filter(|used| {
        used.kind != UseKind::Stored
            || used.cause.node.is_some()
            || matches!(used.cause.what, Undefined::Register(reg) if output_in(reg).is_some_and(|it| !is_scratch(block, it.1)))
    });
    let reads = uses.map(|used| (used.cause, used.node)).chain(reaching_outputs(block));
    let reads = reads.map(|(source, at)| (source, source.node.unwrap_or(at)));
    let mut reads: Vec<_> =
        reads.map(|(source, node)| (doubt(block, source, node), node, source.what)).collect();
    reads.sort_by_key(|&(doubt, node, _)| (doubt.is_some(), node));
    let (mut reported, mut strangers) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (doubt, node, what) in reads {
        let subject = match what {
            Undefined::Flag(_) => None,
            Undefined::Register(reg) | Undefined::UpperBits(reg) => Some(reg),
        };
        if reported.contains(&subject) {
            continue;
        }
        reported.push(subject);
        // Whether an output has a variable whose old value the block may have meant to read.
        let is_plain = |&(index, slot): &(usize, &Slot)| {
            block.declared.input_of(index).is_none()
                && (slot.is_flexible() || !is_scratch(block, slot))
        };
        let read = match what {
            Undefined::Flag(flag) => UndefinedRead::Flag(flag, node),
            Undefined::UpperBits(reg) => UndefinedRead::UpperBits(reg, node),
            Undefined::Register(reg) if let Some((index, _)) = output_in(reg).filter(is_plain) => {
                UndefinedRead::Output(index, node)
            }
            Undefined::Register(reg) => {
                strangers.entry(doubt).or_default().push((reg, node));
                continue;
            }
        };
        report.add(read).doubt(doubt);
    }
    for (doubt, reads) in strangers {
        report.add(UndefinedRead::Registers(reads)).doubt(doubt);
    }
    for (index, slot) in block.slots().filter(|(_, slot)| slot.is_input) {
        let is_lost = |part: &Slice| {
            !block.declared.callee.preserved.iter().any(|it| it.reg == part.reg)
                && block.is_allocatable(part.reg)
        };
        let named = slot
            .allows
            .named
            .filter(|_| block.asm.operands[index].value.intervening_call.is_some());
        if let Some(Slice { reg, .. }) = named.filter(is_lost) {
            report.add(UndefinedRead::AfterCall(index, reg));
        }
    }
    for used in block.facts.memory_uses.iter().filter(|it| it.access.reads && !it.was_stored) {
        let is_write_only = |&index: &usize| !block.has_memory_twin(index, |slot| slot.is_input);
        let Some(index) = block.memory_operand(used).filter(is_write_only) else { continue };
        report
            .add(UndefinedRead::Output(index, used.node))
            .doubt(
                Doubt::Extent.when(used.may_be_stored && used.pointer.offset != Offset::Exact(0)),
            )
            // No store to volatile memory is dropped.
            .doubt(Doubt::VolatileMemory.when(block.is_volatile(used)));
    }
}

/// Whether the program says outright that an output's value is of no interest.
fn is_scratch(block: &Analysis<'_>, output: &Slot) -> bool {
    output.discarded && block.contract.policy.discards_explicitly
}

/// The undefined values that end up in outputs, each with the instruction that put it there.
fn reaching_outputs(block: &Analysis<'_>) -> Vec<(TaintSource, NodeId)> {
    let (facts, mut found) = (&block.facts, Vec::new());
    for exit in block.resumptions() {
        for (_, slot) in block.slots().filter(|(_, slot)| slot.is_output && !slot.discarded) {
            if let Home::Flags(flags) = slot.home {
                let sources =
                    flags.iter().filter_map(|(index, _)| facts.undefined_flag(&exit.state, index));
                found.extend(sources.filter_map(|source| Some((source, source.node?))));
            }
            for (reg, bytes) in slot.filled(slot.output_size, 1) {
                let Some(cell) =
                    exit.state.resolve(reg).and_then(|reg| facts.cell(&exit.state, reg))
                else {
                    continue;
                };
                let Some(source) = facts.undefined(cell, bytes) else { continue };
                // What merely stays in an output is for `unwritten-output`.
                let has_stayed = source.node.is_none()
                    && (source.what == Undefined::UpperBits(reg) || cell.unwritten & bytes != 0);
                found.extend(cell.last_write.filter(|_| !has_stayed).map(|node| (source, node)));
            }
        }
    }
    found
}

/// Whether an earlier instruction wrote `reg` under the very condition under which `node` reads it.
fn is_written_alike(block: &Analysis<'_>, reg: Reg, node: NodeId) -> bool {
    let predicate = block.code[node].effects.predicate;
    let mut earlier = block.code.preceding(node).map(|id| &block.code[id].effects);
    predicate.is_some()
        && earlier.any(|it| {
            it.predicate == predicate && it.writes.iter().any(|write| write.slice.reg == reg)
        })
}

fn doubt(block: &Analysis<'_>, source: TaintSource, node: NodeId) -> Option<Doubt> {
    let (registers, effects) = (block.machine.registers(), &block.code[node].effects);
    let reg = match source.what {
        Undefined::Flag(_) => return Doubt::PartialUse.when(source.doubtful),
        Undefined::UpperBits(_) => {
            return Doubt::PartialUse
                .when(source.doubtful)
                .or(Doubt::CompilerCovers.when(!registers.has_subregisters));
        }
        Undefined::Register(reg) => reg,
    };
    let uncertain =
        match effects.reads.iter().find(|read| read.slice.reg == reg).map(|read| read.when) {
            _ if !source.doubtful => None,
            Some(When::ByConvention) => Doubt::SystemCallConvention
                .when(!block.knows_system_calls() || !registers.system_call_number_is_in_register),
            Some(When::Selected { .. }) => Some(Doubt::SelectedFunction),
            _ => Some(Doubt::PartialUse),
        };
    // The frame pointer, the link register and their kin hold something worth reading.
    let is_ambient = Some(reg) == block.machine.link_register()
        || reg.bank == Bank::General
            && !block.machine.register_class("reg").is_some_and(|it| it.registers.contains(reg));
    let is_copied =
        source.node.is_none() && block.declared.callee.preserved.iter().any(|it| it.reg == reg);
    // Basic asm has no inputs, so `outb %al, $0x80` means any value.
    let is_any_value = block.asm.kind == Kind::Basic && effects.action == Some(Action::WritesPort);
    uncertain
        .or(Doubt::Sample
            .when(block.declared.writable(reg) == 0 && (is_ambient || is_copied) || is_any_value))
        .or(Doubt::FeatureOff.when(block.is_off(reg)))
        .or(Doubt::PathCondition.when(is_written_alike(block, reg, node)))
        .or(Doubt::Emulator.when(block.signals_emulator() && !block.declared.is_stand_in(reg)))
}
