//! A register, flag or write-only output is read before it is written.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "undeclared-input",
    severity: Severity::Warning,
    summary: "A register, flag or write-only output is read before it is written",
    explanation: "Only inputs have a value when a block starts. Any other register, the flags, an `=` output, and
the bits of a register above a narrow input hold whatever the compiler left there. Saving a
register in order to restore it is no use of its value. A block that only copies a named register
to an output is taken to do so on purpose, and gets a note.",
    language: "c",
    bad: r#"unsigned step(unsigned crc, unsigned word) {
    __asm__("crc32l %1, %0" : "=r"(crc) : "r"(word));
    return crc;
}"#,
    good: r#"unsigned step(unsigned crc, unsigned word) {
    __asm__("crc32l %1, %0" : "+r"(crc) : "r"(word));
    return crc;
}"#,
};
