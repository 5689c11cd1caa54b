//! An input-only operand is changed.

use asmlens_inline::block::{Base, Edit, Place};
use asmlens_targets::effects::{Bank, Flow, Machine};

use crate::analysis::Analysis;
use crate::draft::Draft;
use crate::flow::{Culprit, Manner, Touch};
use crate::operands::{Home, Slot, mask_of};
use crate::{Documentation, Rule, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "input-modified",
    severity: Severity::Warning,
    summary: "An input-only operand is changed",
    explanation: "The compiler takes an input to be unchanged afterwards, and reuses the register or memory for
later reads of the same value. Make the operand an output as well; if the program does not want the
new value, send it to a scratch variable, or to `_` in Rust.",
    language: "c",
    bad: r#"void clear(char *p, unsigned long n) {
    __asm__ volatile("rep stosb" : : "D"(p), "c"(n), "a"(0) : "memory");
}"#,
    good: r#"void clear(char *p, unsigned long n) {
    __asm__ volatile("rep stosb" : "+&D"(p), "+&c"(n) : "a"(0) : "memory");
}"#,
};

pub(super) fn check(block: &Analysis<'_>, drafts: &mut Vec<Draft>) {
    for (index, slot) in block.slots() {
        if let Some((culprit, is_doubtful)) = change(block, slot) {
            drafts.push(register(block, index, culprit).note_if(is_doubtful));
        }
    }
    for touch in block.facts.touches.iter().filter(|it| it.access.writes && !it.is_idle) {
        let Some(index) = block.memory_operand(touch) else { continue };
        if block.facts.leaves(touch.step) && !block.has_memory_twin(index, |slot| slot.is_output) {
            drafts.extend(memory(block, index, touch));
        }
    }
}

/// What changes an input's registers for good, and whether that may be harmless.
fn change(block: &Analysis<'_>, slot: &Slot) -> Option<(Culprit, bool)> {
    let (declared, facts) = (&block.declared, block.facts);
    let base = match slot.home {
        Home::Memory(base) => base.map(|reg| reg.low(block.machine.width(reg.bank))),
        _ => None,
    };
    let parts = slot.registers().iter().copied().filter(|_| slot.is_input).chain(base);
    let changes = parts.flat_map(|part| block.resumptions().map(move |exit| (part, exit)));
    let changes = changes.filter_map(|(part, exit)| {
        let bytes =
            facts.changed(&exit.state, part.reg) & mask_of(part) & !declared.writable(part.reg);
        let culprit = facts.cell(&exit.state, part.reg)?.culprit?;
        let is_in_value = base.is_some()
            || slot
                .filled(slot.size, 16)
                .any(|(reg, filled)| reg == part.reg && filled & bytes != 0);
        let is_stack = part.reg == block.machine.stack_pointer().reg;
        // `missing-clobber` says all that there is to say of an unknown callee.
        let is_guess = culprit.manner == Manner::Callee && block.doubts(culprit);
        let matters =
            bytes != 0 && !is_stack && !is_guess && (is_in_value || part.reg.bank == Bank::General);
        matters.then(|| {
            (culprit, !is_in_value || block.doubts(culprit) || is_foregone(block, culprit.step))
        })
    });
    changes.min_by_key(|&(culprit, is_doubtful)| (is_doubtful, culprit))
}

/// Whether a step computes, from constants alone, a result that its author knows and we do not.
fn is_foregone(block: &Analysis<'_>, step: usize) -> bool {
    let effects = &block.step(step).effects;
    let is_constant = |reg| {
        let mut inputs = block.declared.living_in(reg);
        inputs.any(|(index, slot)| {
            slot.is_input && block.asm.operands[index].value.constant.is_some()
        })
    };
    effects.transfers.is_empty()
        && effects.memory.is_empty()
        && effects.side_effect.is_none()
        && effects.flow == Flow::Next
        && effects.reads.len() > 1
        && effects.reads.iter().all(|read| is_constant(read.slice.reg))
}

fn register(block: &Analysis<'_>, index: usize, culprit: Culprit) -> Draft {
    let (name, is_memory) = (block.operand_name(index), block.declared.slots[index].is_memory());
    let (verb, label) = match culprit.manner {
        Manner::Callee => ("may be", "the function that this calls is free to change it"),
        Manner::System => ("is", "the result comes back in it"),
        _ => ("is", "changed here"),
    };
    let subject = if is_memory { "the address of" } else { "the input" };
    let repair = match (is_memory, block.is_rust()) {
        (true, _) => "pass the address in a register that is also an output",
        (_, true) => "declare it as `inout(..) value => _`",
        (_, false) => "make it an output too, with `+` or through a scratch variable",
    };
    Draft::new(Rule::InputModified, format!("{subject} `{name}` {verb} changed"))
        .labels(block.at(culprit.step, label))
        .label(
            Place::Operand(index),
            if is_memory { "a memory operand" } else { "declared as only an input" },
        )
        .consequence(
            "The compiler takes the register to hold the old value still, and may use it again.",
        )
        .repair(repair)
        .fix(Safety::Safe, (!is_memory).then_some(Edit::MakeInputScratch(index)))
}

fn memory(block: &Analysis<'_>, index: usize, touch: &Touch) -> Option<Draft> {
    let (slot, value) = (&block.declared.slots[index], &block.asm.operands[index].value);
    let is_local = value.lives_at.as_ref().is_some_and(|it| matches!(it.base, Base::Local(_)));
    if slot.allows.address || block.declared.clobbers_memory && !is_local {
        return None;
    }
    let draft = Draft::new(
        Rule::InputModified,
        format!("the input `{}` is written", block.operand_name(index)),
    )
    .labels(block.at(touch.step, "written here"))
    .label(Place::Operand(index), "declared as only an input")
    .consequence("The compiler takes the memory to hold the old value still.")
    .repair("move it to the outputs, with `+`")
    .fix(Safety::Safe, [Edit::MakeInputReadWrite(index)]);
    let is_foreign = block.may_fault(touch.step) || block.is_volatile(touch);
    Some(draft.note_if(block.declared.clobbers_memory || is_foreign))
}
