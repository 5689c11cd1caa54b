//! A static or private item is named only in asm text, so it may be dropped or renamed.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "asm-only-symbol",
    severity: Severity::Warning,
    summary: "A static or private item is named only in asm text, so it may be dropped or renamed",
    explanation: "The compiler does not see names in a template. It drops a `static` that nothing else uses, and Rust
and C++ give their items mangled names. Pass the item as an operand (`sym` in Rust), or mark it
`__attribute__((used))`.",
    language: "c",
    bad: r#"static int counter;
void count(void) {
    __asm__ volatile("incl counter(%%rip)" : : : "memory");
}"#,
    good: r#"__attribute__((used)) static int counter;
void count(void) {
    __asm__ volatile("incl counter(%%rip)" : : : "memory");
}"#,
};
