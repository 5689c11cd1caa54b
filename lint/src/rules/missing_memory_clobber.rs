//! Memory is touched that no operand covers, or `nomem` or `readonly` is broken.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "missing-memory-clobber",
    severity: Severity::Warning,
    summary: "Memory is touched that no operand covers, or `nomem` or `readonly` is broken",
    explanation: r#"Passing a pointer in a register does not tell the compiler that the memory behind it is used. It
may delay or drop a store before the block, and reuse a value loaded earlier after it. Declare the
memory as an operand that is large enough, or add a `"memory"` clobber; `volatile` is not enough.
In Rust, `nomem` also promises that the block does not synchronise, which rules out a fence."#,
    language: "c",
    bad: r#"void store(long *p, long value) {
    __asm__ volatile("movq %1, (%0)" : : "r"(p), "r"(value));
}"#,
    good: r#"void store(long *p, long value) {
    __asm__ volatile("movq %1, (%0)" : : "r"(p), "r"(value) : "memory");
}"#,
};
