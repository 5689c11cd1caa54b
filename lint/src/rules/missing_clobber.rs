//! A register is changed, and is neither an output, nor a clobber, nor put back.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "missing-clobber",
    severity: Severity::Warning,
    summary: "A register is changed, and is neither an output, nor a clobber, nor put back",
    explanation:
        "The compiler does not read the template. It takes every register that is not an output or a
clobber to hold the same value afterwards, and may be keeping a variable there. Implicit results
are the usual cause: `mul` writes `rdx`, `cpuid` writes `rbx`, and `syscall` writes `rcx` and `r11`.
A register that is saved and restored in full needs no clobber. A naked function answers to the
callee-saved registers of its calling convention.",
    language: "c",
    bad: r#"long product(long a, long b) {
    __asm__("mulq %1" : "+a"(a) : "r"(b));
    return a;
}"#,
    good: r#"long product(long a, long b) {
    __asm__("mulq %1" : "+a"(a) : "r"(b) : "rdx");
    return a;
}"#,
};
