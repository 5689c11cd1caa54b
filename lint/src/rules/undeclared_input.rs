//! A register, flag or write-only output is read before it is written.

use asmlens_inline::block::{Edit, Kind, Place};
use asmlens_targets::effects::{Action, Bank, Flags, Machine, Reg, When};

use crate::analysis::{Analysis, list};
use crate::draft::Draft;
use crate::flow::{Cause, Offset, Undefined, UseKind};
use crate::listing::Step;
use crate::operands::Home;
use crate::{Documentation, Rule, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "undeclared-input",
    severity: Severity::Warning,
    summary: "A register, flag or write-only output is read before it is written",
    explanation: "Only inputs have a value when a block starts. Any other register, the flags, an `=` output, and
the bits of a register above a narrow input hold whatever the compiler left there. Saving a
register in order to restore it is no use of its value. A block that only copies a callee-saved register
to an output is taken to do so on purpose, and gets a note.",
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

const CONSEQUENCE: &str =
    "It holds whatever the compiler left there, which changes with optimisation.";

pub(super) fn check(block: &Analysis<'_>, drafts: &mut Vec<Draft>) {
    let mut reads = Vec::new();
    for used in &block.facts.uses {
        // Storing a register that the block was not given is how its value is saved.
        let is_save = used.kind == UseKind::Stored
            && used.cause.step.is_none()
            && !matches!(used.cause.what, Undefined::Register(reg) if is_live_output(block, reg));
        reads.extend((!is_save).then_some((used.cause, used.step)));
    }
    reads.extend(reaching_outputs(block));
    let mut reads: Vec<_> = reads
        .into_iter()
        .map(|(cause, at)| {
            let step = cause.step.unwrap_or(at);
            (is_doubtful(block, cause, step), step, cause.what)
        })
        .collect();
    reads.sort_by_key(|&(is_doubtful, step, _)| (is_doubtful, step));
    let mut reported = Vec::new();
    // The registers that the block never mentions to the compiler share a finding.
    let mut strangers = [Vec::new(), Vec::new()];
    for (is_doubtful, step, what) in reads {
        let subject = match what {
            Undefined::Flag(_) => None,
            Undefined::Register(reg) | Undefined::UpperBits(reg) => Some(reg),
        };
        if reported.contains(&subject) {
            continue;
        }
        reported.push(subject);
        let draft = match what {
            Undefined::Flag(flag) => read_flag(block, flag, step),
            Undefined::UpperBits(reg) => read_upper_bits(block, reg, step),
            Undefined::Register(reg) => {
                match output_in(block, reg).filter(|&it| is_plain_output(block, it)) {
                    Some(index) => read_output(block, index, step),
                    None => {
                        strangers[usize::from(is_doubtful)].push((reg, step));
                        continue;
                    }
                }
            }
        };
        drafts.push(draft.note_if(is_doubtful));
    }
    for (reads, is_doubtful) in strangers.iter().zip([false, true]).filter(|it| !it.0.is_empty()) {
        drafts.push(read_registers(block, reads).note_if(is_doubtful));
    }
    check_memory(block, drafts);
}

/// The undefined values that end up in outputs, each with the step that put it there.
fn reaching_outputs(block: &Analysis<'_>) -> Vec<(Cause, usize)> {
    let (facts, mut found) = (block.facts, Vec::new());
    for exit in block.resumptions() {
        for (_, slot) in block.slots().filter(|(_, slot)| slot.is_output && !slot.discarded) {
            if let Home::Flags(flags) = slot.home {
                let causes =
                    flags.iter().filter_map(|(index, _)| facts.undefined_flag(&exit.state, index));
                found.extend(causes.filter_map(|cause| Some((cause, cause.step?))));
            }
            for (reg, bytes) in slot.filled(slot.output_size, 1) {
                let Some(cell) =
                    exit.state.resolve(reg).and_then(|reg| facts.cell(&exit.state, reg))
                else {
                    continue;
                };
                let Some(cause) = facts.undefined(cell, bytes) else { continue };
                // What merely stays in an output is for `unwritten-output`.
                let has_stayed = cause.step.is_none()
                    && (cause.what == Undefined::UpperBits(reg) || cell.unwritten & bytes != 0);
                found.extend(cell.last_write.filter(|_| !has_stayed).map(|step| (cause, step)));
            }
        }
    }
    found
}

fn output_in(block: &Analysis<'_>, reg: Reg) -> Option<usize> {
    block.declared.living_in(reg).find(|(_, slot)| slot.is_output).map(|(index, _)| index)
}

/// Rust's `_` says outright that the value is of no interest.
fn is_live_output(block: &Analysis<'_>, reg: Reg) -> bool {
    output_in(block, reg)
        .is_some_and(|index| !(block.is_rust() && block.declared.slots[index].discarded))
}

/// Whether an earlier step wrote `reg` under the very condition under which `step` reads it.
fn is_written_alike(block: &Analysis<'_>, reg: Reg, step: usize) -> bool {
    let predicate = block.step(step).effects.predicate;
    let mut earlier = block.listing.steps[..step].iter().rev().map(|step| &step.effects);
    predicate.is_some()
        && earlier.any(|it| {
            it.predicate == predicate && it.writes.iter().any(|write| write.slice.reg == reg)
        })
}

fn is_port_write(step: &Step) -> bool {
    step.effects.action == Some(Action::WritesPort)
}

fn is_doubtful(block: &Analysis<'_>, cause: Cause, step: usize) -> bool {
    let registers = block.machine.registers();
    match cause.what {
        Undefined::Flag(_) => cause.doubtful,
        Undefined::UpperBits(_) => cause.doubtful || !registers.has_subregisters,
        Undefined::Register(reg) => {
            let mut reads = block.step(step).effects.reads.iter();
            let is_call_number = reads
                .any(|read| read.slice.reg == reg && read.when == When::ByConvention)
                && block.knows_system_calls()
                && registers.system_call_number_is_in_register;
            let is_declared = block.declared.writable(reg) != 0;
            // The frame pointer, the link register and their kin hold something worth reading.
            let is_ambient = reg.bank == Bank::General
                && (Some(reg) == block.machine.link_register()
                    || !block
                        .machine
                        .register_class("reg")
                        .is_some_and(|it| it.registers.contains(reg)));
            let is_sampled = cause.step.is_none()
                && block.declared.callee.preserved.iter().any(|it| it.reg == reg);
            cause.doubtful && !is_call_number
                || !is_declared && (is_ambient || is_sampled)
                || !block.is_rust() && !block.is_enabled(reg)
                || is_written_alike(block, reg, step)
                || block.signals_emulator()
                // Basic asm has no inputs, so `outb %al, $0x80` means any value.
                || block.asm.kind == Kind::Basic && is_port_write(block.step(step))
        }
    }
}

fn read_flag(block: &Analysis<'_>, flag: Flags, step: usize) -> Draft {
    let message = format!("the flag {} is read before the block sets it", block.flag_names(flag));
    Draft::new(Rule::UndeclaredInput, message)
        .labels(block.at(step, "read here"))
        .consequence(CONSEQUENCE)
        .repair("set the flag in the block, from an input")
}

fn read_upper_bits(block: &Analysis<'_>, reg: Reg, step: usize) -> Draft {
    let input = block.declared.living_in(reg).find(|(_, slot)| slot.is_input);
    let (index, bits) =
        input.map_or((0, 0), |(index, slot)| (index, slot.size.unwrap_or(0).saturating_mul(8)));
    let message =
        format!("`{}` has only {bits} bits, but more are read", block.operand_name(index));
    Draft::new(Rule::UndeclaredInput, message)
        .labels(block.at(step, "read here"))
        .label(Place::Operand(index), format!("{bits} bits wide"))
        .consequence("The rest of the register holds whatever the compiler left there.")
        .repair("convert the value to a type as wide as the register, or read only its own bits")
}

fn read_registers(block: &Analysis<'_>, reads: &[(Reg, usize)]) -> Draft {
    let names =
        |reads: &[(Reg, usize)]| list(reads.iter().map(|&(reg, _)| block.register_name(reg)));
    let steps = reads.chunk_by(|a, b| a.1 == b.1).take(MAX_LABELS);
    let predicate = if reads.len() == 1 {
        "is read, but is not an input"
    } else {
        "are read, but are not inputs"
    };
    Draft::new(Rule::UndeclaredInput, format!("{} {predicate}", names(reads)))
        .labels(steps.flat_map(|reads| block.at(reads[0].1, format!("reads {}", names(reads)))))
        .consequence("Such a register holds whatever the compiler left there, even right after another block.")
        .repair("pass the value as an input, or set it in the block")
}

/// Whether an output has a variable whose old value the block may have meant to read.
fn is_plain_output(block: &Analysis<'_>, index: usize) -> bool {
    let slot = &block.declared.slots[index];
    block.declared.input_of(index).is_none()
        && (slot.is_flexible() || !block.is_rust() || !slot.discarded)
}

fn read_output(block: &Analysis<'_>, index: usize, step: usize) -> Draft {
    let slot = &block.declared.slots[index];
    let is_implicit = block.step(step).effects.reads.iter().any(|read| {
        read.implicit && slot.registers().iter().any(|part| part.reg == read.slice.reg)
    });
    // An implicit source, such as the sub-leaf of `cpuid`, is seldom the output's old value.
    let is_old_value = !(is_implicit || block.is_rust() && slot.discarded);
    Draft::new(
        Rule::UndeclaredInput,
        format!("the output `{}` is read before it is written", block.operand_name(index)),
    )
    .labels(block.at(step, "read here"))
    .label(Place::Operand(index), "declared as only an output")
    .consequence(CONSEQUENCE)
    .repair(match block.is_rust() {
        true => "give it a value: declare it as `inout`, or write it first",
        false => "give it a value: use `+` instead of `=`, tie an input to it, or write it first",
    })
    .fix(Safety::Unsafe, is_old_value.then_some(Edit::MakeReadWrite(index)))
}

/// Reads of `"=m"` operands.
fn check_memory(block: &Analysis<'_>, drafts: &mut Vec<Draft>) {
    for touch in block.facts.touches.iter().filter(|it| it.access.reads && !it.was_stored) {
        let Some(index) = block.memory_operand(touch) else { continue };
        if block.has_memory_twin(index, |slot| slot.is_input) {
            continue;
        }

        let may_be_written = touch.may_be_stored && touch.pointer.offset != Offset::Exact(0);
        let draft = read_output(block, index, touch.step)
            .consequence(
                "The compiler takes the old value to be dead, and may drop the store that set it.",
            )
            .fix(Safety::Safe, [Edit::MakeReadWrite(index)]);
        // No store to volatile memory is dropped.
        drafts.push(draft.note_if(may_be_written || block.is_volatile(touch)));
    }
}
