//! In a function with `.cfi_*` directives, the stated frame differs from what the instructions do.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "cfi-mismatch",
    severity: Severity::Warning,
    summary: "In a function with `.cfi_*` directives, the stated frame differs from what the instructions do",
    explanation: "Debuggers, profilers and exceptions unwind the stack by these directives. Where they are wrong, a
backtrace is lost or an exception ends the program.",
    language: "asm",
    bad: r#"f:  .cfi_startproc
    pushq %rbx
    call g
    popq %rbx
    ret
    .cfi_endproc
    .section .note.GNU-stack, "", @progbits"#,
    good: r#"f:  .cfi_startproc
    pushq %rbx
    .cfi_def_cfa_offset 16
    .cfi_offset %rbx, -16
    call g
    popq %rbx
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .section .note.GNU-stack, "", @progbits"#,
};
