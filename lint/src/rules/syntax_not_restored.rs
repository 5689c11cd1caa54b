//! The block leaves the assembler in another syntax or mode.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "syntax-not-restored",
    severity: Severity::Warning,
    summary: "The block leaves the assembler in another syntax or mode",
    explanation: "Directives such as `.intel_syntax`, `.code32`, `.thumb`, `.altmacro` and `.option push` stay in
force for the code that the compiler prints next, which then fails to assemble or means something
else.",
    language: "c",
    bad: r#"long times_five(long x) {
    __asm__(".intel_syntax noprefix; lea rax, [rax + rax * 4]" : "+a"(x));
    return x;
}"#,
    good: r#"long times_five(long x) {
    __asm__(".intel_syntax noprefix; lea rax, [rax + rax * 4]; .att_syntax" : "+a"(x));
    return x;
}"#,
};
