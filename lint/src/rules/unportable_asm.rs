//! Only one of GNU as and LLVM's assembler accepts it.

use crate::analysis::Analysis;
use crate::assemble::Fault;
use crate::draft::{Draft, Reporter, Violation};
use crate::{Documentation, Doubt, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "unportable-asm",
    severity: Severity::Note,
    summary: "Only one of GNU as and LLVM's assembler accepts it",
    explanation: "GCC hands asm to GNU as, while clang has an assembler of its own. Each takes a few spellings that the
other refuses, so the code stops building when the compiler changes. Where the build's own assembler
is known and refuses it, the finding is `invalid-asm` instead. Rust and Apple's systems have only
LLVM's, and never get this note.",
    language: "c",
    bad: r#"void count(int *n) {
    __asm__("add $1, %0" : "+m"(*n));
}"#,
    good: r#"void count(int *n) {
    __asm__("addl $1, %0" : "+m"(*n));
}"#,
};

/// The finding for a statement, in a block or in a file.
pub(crate) fn draft(statement: &str, message: &str) -> Draft {
    let mut draft = Draft::new([statement], message)
        .consequence("The build fails with the other assembler.")
        .repair("use a spelling that both accept");
    draft.doubt(Some(Doubt::OtherAssembler));
    draft
}

struct Unportable<'a>(&'a Fault);

impl Violation for Unportable<'_> {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let Fault { message, span, line, .. } = self.0;
        draft(&block.typed_line(line), message).labels(block.labels_at(*span, ""))
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let is_guess = |line| block.text.guesses_number(line) || block.text.guesses_size(line);
    for fault in block.unportable.iter().filter(|fault| !is_guess(&fault.line)) {
        report.add(Unportable(fault));
    }
}
