//! Flags change without `"cc"`, or `preserves_flags` is broken.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "flags-clobbered",
    severity: Severity::Warning,
    summary: r#"Flags change without `"cc"`, or `preserves_flags` is broken"#,
    explanation: "The compiler may compare before the block and branch after it. On x86, C compilers take every asm
statement to change the flags, so there the rule applies only to Rust.",
    language: "rust",
    bad: r#"pub fn next(mut x: u64) -> u64 {
    unsafe { core::arch::asm!("inc {}", inout(reg) x, options(nostack, preserves_flags)) };
    x
}"#,
    good: r#"pub fn next(mut x: u64) -> u64 {
    unsafe { core::arch::asm!("inc {}", inout(reg) x, options(nostack)) };
    x
}"#,
};
