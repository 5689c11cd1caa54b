//! An output that may share a register with an input is written before that input's last read.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "missing-early-clobber",
    severity: Severity::Warning,
    summary: "An output that may share a register with an input is written before that input's last read",
    explanation: "The compiler assumes that all inputs are read before any output is written, so it may give an
output the register of an input, or one that addresses a memory operand. Even a `+` operand shares
its register with an input that is known to hold the same value. `&` in C, and `out` or `inout` in
Rust, keep them apart. The registers of `clobber_abi` count as late outputs.",
    language: "c",
    bad: r#"long difference(long a, long b) {
    long d;
    __asm__("movq %1, %0; subq %2, %0" : "=r"(d) : "r"(a), "r"(b));
    return d;
}"#,
    good: r#"long difference(long a, long b) {
    long d;
    __asm__("movq %1, %0; subq %2, %0" : "=&r"(d) : "r"(a), "r"(b));
    return d;
}"#,
};
