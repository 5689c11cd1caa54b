//! An allow comment that silences nothing. The linter's caller reads the comments, and so finds it.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "unused-allow",
    severity: Severity::Note,
    summary: "An `asmlens: allow` comment silences nothing",
    explanation: "The fault is gone, or the comment is not beside its block.",
    language: "c",
    bad: r#"void clear(void) {
    /* asmlens: allow(missing-clobber) */
    __asm__ volatile("xorl %%ebx, %%ebx" : : : "rbx");
}"#,
    good: r#"void clear(void) {
    __asm__ volatile("xorl %%ebx, %%ebx" : : : "rbx");
}"#,
};
