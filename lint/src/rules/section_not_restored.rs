//! The block ends in another section than it began in.

use asmlens_inline::block::{Edit, Kind};
use asmlens_targets::mc::{SectionChange, SectionFlags};

use crate::assemble::Assembled;
use crate::draft::{Condition, Draft};
use crate::listing::SectionEvent;
use crate::safety::Reliance;
use crate::{Documentation, Rule, Safety, Severity};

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

/// The assembler's sections. `None` is the one that the compiler chose, whatever its name.
#[derive(Clone, Copy, Default)]
struct Sections {
    current: Option<SectionEvent>,
    previous: Option<SectionEvent>,
}

pub(super) fn check(block: &Assembled<'_>, drafts: &mut Vec<Draft>) {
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
    let Some(event) = now.current else { return };
    let (last, section) = (event, block.context().section(event.section));
    // rustc names the section of whatever follows; GCC does after a function, and needs only code.
    let is_harmless = match block.asm.kind {
        Kind::FileScope => block.is_rust() || section.flags.contains(SectionFlags::EXECUTABLE),
        _ => false,
    };
    if is_harmless {
        return;
    }
    let (event, line) = match pushed.first() {
        Some(&(Sections { current: None, .. }, push)) => {
            (push, Some(vec![".popsection"; pushed.len()]))
        }
        _ => (event, (pushed.is_empty() && now.previous.is_none()).then(|| vec![".previous"])),
    };
    let repair = match &line {
        Some(lines) => format!("end the block with `{}`", lines[0]),
        None => "switch with `.pushsection`, and return with `.popsection`".into(),
    };
    let message =
        format!("the block ends in section `{}`, not in the one where it began", section.name());
    let mut draft = Draft::new(Rule::SectionNotRestored, message)
        .labels(block.labels_at(event.span, "never undone"))
        .consequence("The code that the compiler prints next is assembled into that section.")
        .repair(repair)
        .fix(
            Safety::Safe,
            line.into_iter().flatten().map(|line| Edit::AppendLine(line.into())).take(1),
        )
        .only_if(Condition::NotRestoredLater);
    // A switch that the block emits nothing after is meant for what follows it.
    if !block.emits_after(last.span) {
        draft.demote(Reliance::Purpose);
    }
    drafts.push(draft);
}

/// Whether the block's first change of section is a return from an earlier block's.
pub(super) fn restores(block: &Assembled<'_>) -> bool {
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
