//! A `noreturn` or naked block runs off its end.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "falls-through",
    severity: Severity::Warning,
    summary: "A `noreturn` or naked block runs off its end",
    explanation: "The compiler puts nothing after such a block, so control runs into whatever comes next. `hlt` and
`wfi` resume after an interrupt. A block that ends in a call or a system call may know that it does
not return, and is left alone.",
    language: "rust",
    bad: r#"pub unsafe fn park() -> ! {
    unsafe { core::arch::asm!("hlt", options(noreturn)) }
}"#,
    good: r#"pub unsafe fn park() -> ! {
    unsafe { core::arch::asm!("2: hlt", "jmp 2b", options(noreturn)) }
}"#,
};
