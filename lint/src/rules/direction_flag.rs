//! The x86 direction flag is set on exit.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "direction-flag",
    severity: Severity::Warning,
    summary: "The x86 direction flag is set on exit",
    explanation: "Every x86 calling convention, and the Rust Reference, requires the direction flag to be clear.
Compilers and C libraries use string instructions without clearing it first, so the next `memcpy`
runs backwards. No clobber excuses it.",
    language: "c",
    bad: r#"void copy_down(char *to, const char *from, unsigned long n) {
    __asm__ volatile("std; rep movsb" : "+D"(to), "+S"(from), "+c"(n) : : "memory");
}"#,
    good: r#"void copy_down(char *to, const char *from, unsigned long n) {
    __asm__ volatile("std; rep movsb; cld" : "+D"(to), "+S"(from), "+c"(n) : : "memory");
}"#,
};
