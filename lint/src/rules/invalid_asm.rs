//! The assembler will refuse it.

use asmlens_inline::block::Place;
use asmlens_targets::mc::Span;

use crate::analysis::Analysis;
use crate::assemble::{Fault, FaultKind};
use crate::draft::{Condition, Draft, Reporter, Violation};
use crate::{Documentation, Doubt, Severity};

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

/// The assembler refuses a statement, whatever the compiler chooses.
struct Refused<'a>(&'a Fault);

impl Violation for Refused<'_> {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let Fault { message, span, line, .. } = self.0;
        let text = block.context().sources().text(*span);
        let label = match block.operands_in(line).next().is_some() && !text.contains(&b'\n') {
            true => format!("the assembler may see `{}`", String::from_utf8_lossy(text).trim()),
            false => String::new(),
        };
        let labels = match *span {
            Span::NONE => vec![(Place::Template(line.clone()).into(), String::new())],
            span => block.labels_at(span, label),
        };
        let mut draft = Draft::new([block.typed_line(line)], message)
            .labels(labels)
            .consequence("The build fails wherever this block is emitted.")
            .repair("correct the statement");
        for index in block.operands_in(line) {
            let slot = &block.declared.slots[index];
            if let Some(size) = slot.size.filter(|_| slot.is_sized_by_type && slot.is_flexible()) {
                draft = draft
                    .label(Place::Operand(index), format!("{} bits wide", size.saturating_mul(8)))
                    .repair("correct the statement, or choose a register's width with a modifier");
            }
        }
        draft
    }
}

/// It refuses a statement under some of the choices that the constraints allow.
struct RefusedByChoice<'a>(&'a Fault);

impl Violation for RefusedByChoice<'_> {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let Fault { message, line, .. } = self.0;
        let operands = block
            .operands_in(line)
            .filter(|&index| !block.declared.slots[index].registers().is_empty());
        Draft::new(
            [block.typed_line(line)],
            format!("with some choices that the constraints allow, {message}"),
        )
        .label(Place::Template(line.clone()), "")
        .labels(
            operands.map(|index| (Place::Operand(index).into(), "the compiler's choice".into())),
        )
        .consequence("The build fails with another compiler, or at another level of optimisation.")
        .repair("allow only what the instruction takes")
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    for fault in block.faults.iter().filter(|fault| fault.kind == FaultKind::Invalid) {
        report.add(Refused(fault)).only_if(Condition::Emitted);
    }
    if let Some(fault) = &block.risk {
        report.add(RefusedByChoice(fault)).doubt(Some(Doubt::CompilerChoice));
    }
}
