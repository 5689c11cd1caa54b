//! A push, call or store lands in the red zone, or `nostack` is broken.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "red-zone",
    severity: Severity::Warning,
    summary: "A push, call or store lands in the red zone, or `nostack` is broken",
    explanation: "On x86-64 outside Windows, a function that calls nothing keeps its variables in the 128 bytes below
the stack pointer, and a C compiler does not know that the block pushes or calls. Step over them
first, with `lea -128(%rsp), %rsp`. There is no red zone under `-mno-red-zone`. Rust leaves the
stack free unless the block says `nostack`.",
    language: "c",
    bad: r#"unsigned long flags(void) {
    unsigned long f;
    __asm__ volatile("pushfq; popq %0" : "=r"(f));
    return f;
}"#,
    good: r#"unsigned long flags(void) {
    unsigned long f;
    __asm__ volatile("leaq -128(%%rsp), %%rsp; pushfq; popq %0; leaq 128(%%rsp), %%rsp" : "=r"(f));
    return f;
}"#,
};
