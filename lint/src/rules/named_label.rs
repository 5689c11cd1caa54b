//! A label that collides once the block is inlined or duplicated.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "named-label",
    severity: Severity::Warning,
    summary: "A label that collides once the block is inlined or duplicated",
    explanation: "Inlining, unrolling and cloning copy a block, and the assembler refuses a label that is defined
twice. Use a numeric label such as `2:`, or in C end the name with `%=`. A label that the block also
makes global, or that stands in a function that is never inlined, gets a note.",
    language: "c",
    bad: r#"static inline unsigned magnitude(int x) {
    __asm__("testl %0, %0; jns done; negl %0; done:" : "+r"(x));
    return x;
}"#,
    good: r#"static inline unsigned magnitude(int x) {
    __asm__("testl %0, %0; jns done%=; negl %0; done%=:" : "+r"(x));
    return x;
}"#,
};
