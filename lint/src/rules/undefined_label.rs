//! A local label that is never defined.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "undefined-label",
    severity: Severity::Error,
    summary: "A local label that is never defined",
    explanation: "A reference such as `1f` or `.Ldone` with no definition fails to assemble. Worse, `1f` may find a
label `1:` in some other block, and jump there. Most often `b` and `f` have been mixed up.",
    language: "c",
    bad: r#"void spin(unsigned n) {
    __asm__ volatile("1: decl %0; jnz 1f" : "+r"(n));
}"#,
    good: r#"void spin(unsigned n) {
    __asm__ volatile("1: decl %0; jnz 1b" : "+r"(n));
}"#,
};
