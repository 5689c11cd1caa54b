//! The assembler will refuse it.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "invalid-asm",
    severity: Severity::Error,
    summary: "The assembler will refuse it",
    explanation: "A compiler passes a template on only when the function around it is emitted, so a mistake in an
inline function or a macro can wait for its first user. In C the width of a register operand follows
its type, unless a modifier such as `%k0` chooses another.",
    language: "c",
    bad: r#"unsigned long low_half(unsigned long x) {
    __asm__("movl %0, %0" : "+r"(x));
    return x;
}"#,
    good: r#"unsigned long low_half(unsigned long x) {
    __asm__("movl %k0, %k0" : "+r"(x));
    return x;
}"#,
};
