//! The assembler will refuse it.

use asmlens_inline::block::Place;
use asmlens_targets::mc::Span;

use crate::assemble::{Assembled, Fault, FaultKind};
use crate::draft::{Condition, Draft};
use crate::{Documentation, Rule, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "invalid-asm",
    severity: Severity::Error,
    summary: "The assembler will refuse it",
    explanation: "A compiler passes a template on only when the function around it is emitted, so a mistake in an
inline function or a macro can wait for its first user. In a `static inline` function that the unit
never mentions, it is a note. In C the width of a register operand follows
its type, unless a modifier such as `%k0` chooses another.",
    language: "c",
    bad: r#"unsigned long low_half(unsigned long x) {
    __asm__("movl %0, %0" : "+r"(x));
    return x;
}"#,
    good: r#"unsigned long low_half(unsigned long x) {
    __asm__("movl %k0, %k0" : "+r"(x));
    return x;
}"#,
};

pub(super) fn check(block: &Assembled<'_>, drafts: &mut Vec<Draft>) {
    for fault in block.faults.iter().filter(|fault| fault.kind == FaultKind::Invalid) {
        let text = block.context().sources().text(fault.span);
        let is_substituted = block.operands_in(&fault.line).next().is_some();
        let label = match is_substituted && !text.contains(&b'\n') {
            true => format!("the assembler may see `{}`", String::from_utf8_lossy(text).trim()),
            false => String::new(),
        };
        let labels = match fault.span {
            Span::NONE => vec![(Place::Template(fault.line.clone()).into(), String::new())],
            span => block.labels_at(span, label),
        };
        let mut draft = Draft::new(Rule::InvalidAsm, &fault.message)
            .labels(labels)
            .consequence("The build fails wherever this block is emitted.")
            .repair("correct the statement")
            .only_if(Condition::Emitted);
        for index in block.operands_in(&fault.line) {
            let slot = &block.declared.slots[index];
            if let Some(size) = slot.size.filter(|_| slot.is_sized_by_type && slot.is_flexible()) {
                draft = draft
                    .label(Place::Operand(index), format!("{} bits wide", size.saturating_mul(8)))
                    .repair("correct the statement, or choose a register's width with a modifier");
            }
        }
        drafts.push(draft);
    }
    if let Some(Fault { message, line, .. }) = &block.risk {
        let operands = block
            .operands_in(line)
            .filter(|&index| !block.declared.slots[index].registers().is_empty());
        drafts.push(
            Draft::new(
                Rule::InvalidAsm,
                format!("with some choices that the constraints allow, {message}"),
            )
            .label(Place::Template(line.clone()), "")
            .labels(
                operands
                    .map(|index| (Place::Operand(index).into(), "the compiler's choice".into())),
            )
            .consequence(
                "The build fails with another compiler, or at another level of optimisation.",
            )
            .repair("allow only what the instruction takes")
            .note_if(true),
        );
    }
}
