//! The stack pointer differs on exit.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "unbalanced-stack",
    severity: Severity::Warning,
    summary: "The stack pointer differs on exit",
    explanation: "The compiler reaches local variables and the return address through the stack pointer, so a block
must leave it as it found it, on every path. The same holds for the depth of the x87 register stack,
which may change only as the operands and clobbers say.",
    language: "rust",
    bad: r#"pub fn spill(x: u64) {
    unsafe { core::arch::asm!("push {}", in(reg) x) };
}"#,
    good: r#"pub fn spill(x: u64) {
    unsafe { core::arch::asm!("push {}", "add rsp, 8", in(reg) x) };
}"#,
};
