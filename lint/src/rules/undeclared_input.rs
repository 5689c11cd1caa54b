//! A register, flag or write-only output is read before it is written.

use asmlens_inline::block::{Base, Edit, Place};
use asmlens_targets::Arch;
use asmlens_targets::effects::{Bank, Reg, When};

use crate::analysis::Analysis;
use crate::draft::Draft;
use crate::flow::{Cause, Offset, Undefined, UseKind};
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
    for (is_doubtful, step, what) in reads {
        let subject = match what {
            Undefined::Flag(_) => None,
            Undefined::Register(reg) | Undefined::UpperBits(reg) => Some(reg),
        };
        if !reported.contains(&subject) {
            reported.push(subject);
            drafts.push(draft(block, what, step).note_if(is_doubtful));
        }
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
                let Some(cause) = facts.undefined(&exit.state, reg, bytes) else { continue };
                let last_write = facts.cell(&exit.state, reg).and_then(|cell| cell.last_write);
                // What merely stays in an output is for `unwritten-output`.
                let has_stayed = cause.step.is_none()
                    && matches!(cause.what, Undefined::Register(own) | Undefined::UpperBits(own) if own == reg);
                found.extend(last_write.filter(|_| !has_stayed).map(|step| (cause, step)));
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

fn is_doubtful(block: &Analysis<'_>, cause: Cause, step: usize) -> bool {
    let arch = block.asm.settings.target.arch();
    match cause.what {
        Undefined::Flag(_) => cause.doubtful,
        Undefined::UpperBits(_) => {
            cause.doubtful || !matches!(arch, Arch::X86 | Arch::X86_64 | Arch::AArch64)
        }
        Undefined::Register(reg) => {
            let mut reads = block.step(step).effects.reads.iter();
            // Arm has a second convention, with the number in the instruction.
            let is_call_number = reads
                .any(|read| read.slice.reg == reg && read.when == When::ByConvention)
                && block.knows_system_calls()
                && arch != Arch::Arm;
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
        }
    }
}

fn draft(block: &Analysis<'_>, what: Undefined, step: usize) -> Draft {
    let draft = |message: String| {
        Draft::new(Rule::UndeclaredInput, message)
            .labels(block.at(step, "read here"))
            .consequence(CONSEQUENCE)
    };
    match what {
        Undefined::Flag(flag) => {
            draft(format!("the flag {} is read before the block sets it", block.flag_names(flag)))
                .repair("set the flag in the block, from an input")
        }
        Undefined::UpperBits(reg) => {
            let input = block.declared.living_in(reg).find(|(_, slot)| slot.is_input);
            let (index, bits) =
                input.map_or((0, 0), |(index, slot)| (index, 8 * slot.size.unwrap_or(0)));
            draft(format!("the bits above the {bits} of `{}` are read", block.operand_name(index)))
                .label(Place::Operand(index), format!("{bits} bits wide"))
                .repair("convert the value to a type as wide as the register, or read only its own bits")
        }
        Undefined::Register(reg) => {
            match output_in(block, reg).filter(|&it| is_plain_output(block, it)) {
                Some(index) => read_output(block, index, step),
                None => {
                    let name = block.register_name(reg);
                    draft(format!("`{name}` is read, but is not an input"))
                        .label(Place::Clobbers, "no input gives it a value")
                        .repair(format!("give `{name}` a value, in the block or as an input"))
                }
            }
        }
    }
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
    let is_old_value = !is_implicit && !(block.is_rust() && slot.discarded);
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
        let place = block.asm.operands[index].value.lives_at.as_ref();
        let is_local = place.is_some_and(|place| matches!(place.base, Base::Local(_)));
        let mut earlier = block.facts.touches.iter().take_while(|other| other.step < touch.step);
        let may_be_written = !matches!(touch.pointer.offset, Offset::Exact(0))
            && earlier
                .any(|other| other.access.writes && block.memory_operand(other) == Some(index));
        let draft = read_output(block, index, touch.step)
            .consequence(
                "The compiler takes the old value to be dead, and may drop the store that set it.",
            )
            .fix(Safety::Safe, [Edit::MakeReadWrite(index)]);
        drafts.push(draft.note_if(may_be_written || block.declared.clobbers_memory && !is_local));
    }
}
