//! Some bits of an output are unwritten on some path.

use crate::{Documentation, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "unwritten-output",
    severity: Severity::Warning,
    summary: "Some bits of an output are unwritten on some path",
    explanation: "`=` tells the compiler that the old value is dead, so it drops the code that computed it. If the
block then skips the write, or writes only a part of the register, the output holds garbage. On a
jump to an `asm goto` label the output may well go unused, so that is a note.",
    language: "c",
    bad: r#"int lowest_bit(unsigned x) {
    int index = -1;
    __asm__("testl %1, %1; jz 1f; bsfl %1, %0; 1:" : "=r"(index) : "r"(x));
    return index;
}"#,
    good: r#"int lowest_bit(unsigned x) {
    int index = -1;
    __asm__("testl %1, %1; jz 1f; bsfl %1, %0; 1:" : "+r"(index) : "r"(x));
    return index;
}"#,
};
