//! Asm that was not analysed.
//!
//! The linter lists it in [`Report::skipped`](crate::Report::skipped). Its caller makes the
//! findings, since only the caller knows which build was asked for.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "unchecked-asm",
    severity: Severity::Warning,
    summary: "Asm was not analysed, so no other rule has seen it",
    explanation: "In the build that was asked for (the compilation database's, the named target's, or this machine's)
this is a warning, so that exit status 0 means that all of its asm was checked. Asm of another port or
configuration gets a note. The message gives the reason. If it cannot be removed, review the asm, then
allow the finding with a comment or record it in the baseline.",
    language: "rust",
    bad: r#"pub fn relax() {
    unsafe { core::arch::asm!(other_crate::spin_hint!()) }
}"#,
    good: r#"pub fn relax() {
    unsafe { core::arch::asm!("pause") }
}"#,
};
