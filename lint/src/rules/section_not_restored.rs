//! The block ends in another section than it began in.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "section-not-restored",
    severity: Severity::Warning,
    summary: "The block ends in another section than it began in",
    explanation: "The compiler does not see the switch, so the rest of the function is assembled into that section.
Ending with `.text` is not enough, since the function may be in a section of its own. Pair
`.pushsection` with `.popsection`, or `.section` with `.previous`.",
    language: "c",
    bad: r#"void mark(void) {
    __asm__ volatile("1: nop; .pushsection .marks, \"a\"; .long 1b - .");
}"#,
    good: r#"void mark(void) {
    __asm__ volatile("1: nop; .pushsection .marks, \"a\"; .long 1b - .; .popsection");
}"#,
};
