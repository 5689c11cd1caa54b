//! A function with a frame has no unwind information.

use asmlens_flow::NodeId;
use asmlens_targets::mc::ObjectFormat;

use crate::draft::Draft;
use crate::function::{Container, Reporter, Subject, Text, Violation};
use crate::{Documentation, Doubt, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "missing-unwind-info",
    severity: Severity::Warning,
    summary: "A function with a frame has no unwind information",
    explanation: "An unwinder takes a function that it finds in no table to be a leaf that has not moved the stack
pointer. Windows on x86-64 requires a table for every other function, and ends the process if an
exception passes through one without. Elsewhere it is a note: backtraces stop there, and an exception
that reaches it ends the program. Bare-metal targets and 32-bit Windows are left alone.",
    language: "asm",
    bad: r#"    .globl f
    .type f, @function
f:  pushq %rbx
    popq %rbx
    ret
    .section .note.GNU-stack, "", @progbits"#,
    good: r#"    .globl f
    .type f, @function
f:  .cfi_startproc
    pushq %rbx
    .cfi_def_cfa_offset 16
    popq %rbx
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .section .note.GNU-stack, "", @progbits"#,
};

struct Undescribed(NodeId);

impl Violation for Undescribed {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        let directives = match text.machine.target().format() {
            ObjectFormat::Coff => "`.seh_proc` and its kin",
            _ => "`.cfi_startproc` and its kin",
        };
        Draft::new([&function.name], format!("{function} has a frame, but no unwind information"))
            .label(text.start_of(function), "starts here")
            .label(text.at(self.0), "moves the stack pointer")
            .consequence("An exception, a debugger or a profiler cannot unwind through it.")
            .repair(format!("describe its frame with {directives}"))
    }
}

pub(super) fn check_functions(text: &Text<'_>, report: &mut Reporter<'_>) {
    let target = text.machine.target();
    let is_coff = target.format() == ObjectFormat::Coff;
    // Tables that are written as data are not read.
    let has_raw_tables = text.context.sections().any(|it| {
        [".pdata", ".eh_frame", ".ARM.exidx"]
            .iter()
            .any(|name| it.1.name().as_bytes().starts_with(name.as_bytes()))
    });
    let is_naked = matches!(text.container, Container::Naked { .. });
    if target.is_bare_metal()
        || is_coff && text.word() == 32
        || has_raw_tables
        || is_naked
        || text.is_compiled()
    {
        return;
    }
    for (function, convention) in text.bound() {
        let is_described =
            |id| text.unwind.row_at(id).is_some() || text.code.outline().prologues.at(id).is_some();
        if let Some(node) = function.facts.first_move.filter(|&it| !is_described(it)) {
            let is_required = is_coff && convention.passing.shadow_space > 0;
            report.add(function, Undescribed(node)).doubt(Doubt::NotUnwound.when(!is_required));
        }
    }
}
