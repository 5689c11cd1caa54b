//! The block leaves the assembler in another syntax or mode.

use asmlens_inline::block::Edit;
use asmlens_targets::mc::{Mode, Span};

use crate::analysis::Analysis;
use crate::assemble::Assembled;
use crate::draft::{Condition, Draft, Reporter, Violation};
use crate::safety::Reliance;
use crate::{Documentation, Doubt, Safety, Severity};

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

struct ModeLeft {
    span: Span,
    /// The directive that is still in force, and the one that would undo it.
    leaked: &'static str,
    undo: &'static str,
}

impl Violation for ModeLeft {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let Self { span, leaked, undo } = *self;
        Draft::new([leaked], format!("`{leaked}` is still in force when the block ends"))
            .labels(block.labels_at(span, "never undone"))
            .consequence("The code that the compiler prints next fails to assemble, or means something else.")
            .repair(format!("end the block with `{undo}`"))
            .fix(Safety::Safe, [Edit::AppendLine(undo.into())])
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let modes = &block.listing.modes;
    let (Some(&(first, _)), Some(&(last, _))) = (modes.first(), modes.last()) else { return };
    let mut add = |left: ModeLeft| {
        let is_for_what_follows = !block.emits_after(left.span);
        report
            .add(left)
            .doubt(Doubt::ForWhatFollows.when(is_for_what_follows && block.is_at_file_scope()))
            .only_if(Condition::NotRestoredLater)
            .relies_on(is_for_what_follows.then_some(Reliance::Purpose));
    };
    // rustc puts Intel syntax between directives of its own.
    let is_bracketed =
        block.is_at_file_scope() && block.contract.policy.is_llvm_only && first.intel_syntax;
    let assembly = &block.machine.target().cpu().assembly;
    let last_change = |differs: &dyn Fn(Mode, Mode) -> bool| {
        modes.windows(2).rfind(|it| differs(it[0].0, it[1].0)).map_or(Span::NONE, |it| it[1].1)
    };
    match assembly.option_stack.filter(|_| last.saved_options > first.saved_options) {
        _ if block.is_reset_after() => {}
        // Taking the options back off the stack undoes the rest too.
        Some([leaked, undo]) => {
            add(ModeLeft {
                span: last_change(&|old, new| new.saved_options > old.saved_options),
                leaked,
                undo,
            });
        }
        None => {
            let parts = assembly.mode_parts.iter().skip(is_bracketed.into());
            for part in parts.filter(|part| part(first) != part(last)) {
                let span = last_change(&|old, new| part(old) != part(new));
                add(ModeLeft { span, leaked: part(last), undo: part(first) });
            }
        }
    }
    if let Some(span) = block.listing.alternate_macros {
        add(ModeLeft { span, leaked: ".altmacro", undo: ".noaltmacro" });
    }
}

/// Whether the block only sets the mode that it would be in anyway.
pub(crate) fn restores(block: &Assembled<'_>) -> bool {
    let (text, stack) = (&block.text.text, block.machine.target().cpu().assembly.option_stack);
    matches!(block.listing.modes[..], [(first, _), (only, _)] if first == only && block.listing.last_emission.is_none())
        || stack.is_some_and(|[push, pop]| text.contains(pop) && !text.contains(push))
}
