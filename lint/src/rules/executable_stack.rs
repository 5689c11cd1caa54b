//! A whole ELF `.s` or `.S` file lacks `.note.GNU-stack`.

use asmlens_targets::Triple;
use asmlens_targets::mc::{ObjectFormat, Span};

use crate::draft::{Draft, Insertion};
use crate::file::FileReport;
use crate::{Documentation, Doubt, Rule, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "executable-stack",
    severity: Severity::Note,
    summary: "A whole ELF `.s` or `.S` file lacks `.note.GNU-stack`",
    explanation: "GNU ld takes an object without this section to need an executable stack, and gives one to the
whole program. Bare-metal targets are left alone. If the build passes `-Wa,--noexecstack` or
`-z noexecstack`, there is nothing to mend.",
    language: "asm",
    bad: "f:  ret",
    good: r#"f:  ret
    .section .note.GNU-stack, "", @progbits"#,
};

pub(crate) fn check(target: &Triple, report: &mut FileReport<'_>) {
    let has_note = report.context.sections().any(|(_, it)| it.name() == ".note.GNU-stack");
    if target.format() != ObjectFormat::Elf || target.is_bare_metal() || has_note {
        return;
    }
    let sigil = target.cpu().assembly.type_sigil;
    let mut draft = Draft::new(["note"], "the file has no `.note.GNU-stack` section")
        .consequence("The linker may make the whole program's stack executable.")
        .repair(format!("End the file with `.section .note.GNU-stack, \"\", {sigil}progbits`."));
    draft.doubt(Some(Doubt::LinkerOptions));
    // Code that builds trampolines on the stack needs it to be executable.
    let note = format!(".section .note.GNU-stack, \"\", {sigil}progbits");
    report.add(
        Rule::ExecutableStack,
        draft.insert(Safety::Unsafe, Insertion::AtEnd(note)),
        Span::NONE,
        None,
    );
}
