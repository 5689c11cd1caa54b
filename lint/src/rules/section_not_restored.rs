//! The block ends in another section than it began in.

use asmlens_inline::block::Edit;
use asmlens_targets::mc::{SectionChange, SectionFlags, SectionId, Span};

use crate::analysis::Analysis;
use crate::assemble::Assembled;
use crate::draft::{Condition, Draft, Reporter, Violation};
use crate::listing::SectionEvent;
use crate::safety::Reliance;
use crate::{Documentation, Doubt, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "section-not-restored",
    severity: Severity::Warning,
    summary: "The block ends in another section than it began in",
    explanation: "The compiler does not see the switch, so the rest of the function is assembled into that section.
Ending with `.text` is not enough, since the function may be in a section of its own. Pair
`.pushsection` with `.popsection`, or `.section` with `.previous`. File-scope asm and `global_asm!` may end
in any section of code: link-time optimisation puts the next file's asm right after them.",
    language: "c",
    bad: r#"void mark(void) {
    __asm__ volatile("1: nop; .pushsection .marks, \"a\"; .long 1b - .");
}"#,
    good: r#"void mark(void) {
    __asm__ volatile("1: nop; .pushsection .marks, \"a\"; .long 1b - .; .popsection");
}"#,
};

struct SectionLeft {
    section: SectionId,
    /// The directive that is never undone.
    span: Span,
    /// The directive that would undo it.
    undo: Option<&'static str>,
}

impl Violation for SectionLeft {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let name = block.context().section(self.section).name().to_string();
        Draft::new(
            [&name],
            format!("the block ends in section `{name}`, not in the one where it began"),
        )
        .labels(block.labels_at(self.span, "never undone"))
                    .consequence(match block.is_at_file_scope() {
                true => "What comes next, another file's asm under link-time optimisation, lands in that section.",
                false => "The code that the compiler prints next is assembled into that section.",
            })
        .repair(match self.undo {
            Some(line) => format!("end the block with `{line}`"),
            None => "switch with `.pushsection`, and return with `.popsection`".into(),
        })
        .fix(Safety::Safe, self.undo.map(|line| Edit::AppendLine(line.into())))
    }
}

/// The assembler's sections. `None` is the one that the compiler chose, whatever its name.
#[derive(Clone, Copy, Default)]
struct Sections {
    current: Option<SectionEvent>,
    previous: Option<SectionEvent>,
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let (mut now, mut pushed) = (Sections::default(), Vec::new());
    for &event in &block.listing.sections {
        let is_subsection = |event: SectionEvent| {
            block.context().sources().text(event.span).starts_with(b".subsection")
        };
        let is_back =
            is_subsection(event) && event.subsection == 0 && now.current.is_none_or(is_subsection);
        match event.change {
            SectionChange::Pop => now = pushed.pop().map_or(now, |(before, _)| before),
            SectionChange::Previous => {
                now = Sections { current: now.previous, previous: now.current }
            }
            change => {
                pushed.extend((change == SectionChange::Push).then_some((now, event)));
                now = Sections { current: (!is_back).then_some(event), previous: now.current };
            }
        }
    }
    let Some(last) = now.current else { return };
    // What follows file-scope asm, in its file or after link-time optimisation, expects code.
    let is_code = block.context().section(last.section).flags.contains(SectionFlags::EXECUTABLE);
    if block.is_at_file_scope() && is_code {
        return;
    }
    let (span, undo) = match pushed.first() {
        Some(&(Sections { current: None, .. }, push)) => (push.span, Some(".popsection")),
        _ => (last.span, (pushed.is_empty() && now.previous.is_none()).then_some(".previous")),
    };
    report
        .add(SectionLeft { section: last.section, span, undo })
        .doubt(Doubt::CompilerCovers.when(block.is_reset_after()))
        .only_if(Condition::NotRestoredLater)
        .relies_on((!block.emits_after(last.span)).then_some(Reliance::Purpose));
}

/// Whether the block's first change of section is a return from an earlier block's.
pub(crate) fn restores(block: &Assembled<'_>) -> bool {
    let mut words = block.text.text.split([' ', '\t', '\n', ';']);
    let first = words.find(|word| {
        matches!(
            *word,
            ".section"
                | ".pushsection"
                | ".subsection"
                | ".data"
                | ".text"
                | ".popsection"
                | ".previous"
        )
    });
    matches!(first, Some(".popsection" | ".previous" | ".text"))
}
