//! An input-only operand is changed.

use crate::{Documentation, Severity};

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
