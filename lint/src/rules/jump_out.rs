//! Control leaves the block by a way that the compiler was not told.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "jump-out",
    severity: Severity::Warning,
    summary: "Control leaves the block by a way that the compiler was not told",
    explanation: "The compiler expects a block to end at its last instruction, or at one of its `asm goto` labels or
`label` operands. A `ret` skips the function's epilogue, and is wrong once the function is inlined;
a jump elsewhere arrives with registers that the code there does not expect. A block that never
comes back should say so, with `__builtin_unreachable()` or `noreturn`.",
    language: "c",
    bad: r#"int is_odd(unsigned x) {
    __asm__ volatile("testl $1, %0; jnz odd" : : "r"(x));
    return 0;
odd:
    return 1;
}"#,
    good: r#"int is_odd(unsigned x) {
    __asm__ goto("testl $1, %0; jnz %l[odd]" : : "r"(x) : : odd);
    return 0;
odd:
    return 1;
}"#,
};
