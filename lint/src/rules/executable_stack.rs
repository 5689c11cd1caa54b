//! A whole ELF `.s` or `.S` file lacks `.note.GNU-stack`.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "executable-stack",
    severity: Severity::Note,
    summary: "A whole ELF `.s` or `.S` file lacks `.note.GNU-stack`",
    explanation: "GNU ld takes an object without this section to need an executable stack, and gives one to the
whole program.",
    language: "asm",
    bad: "f:  ret",
    good: r#"f:  ret
    .section .note.GNU-stack, "", @progbits"#,
};
