//! Flags change without `"cc"`, or `preserves_flags` is broken.

use asmlens_inline::block::{Edit, Place, Promise};
use asmlens_targets::effects::{self, Flags};

use crate::analysis::Analysis;
use crate::draft::Draft;
use crate::operands::Home;
use crate::{Documentation, Rule, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "flags-clobbered",
    severity: Severity::Warning,
    summary: r#"Flags change without `"cc"`, or `preserves_flags` is broken"#,
    explanation: "The compiler may compare before the block and branch after it. On x86, C compilers take every asm
statement to change the flags, so there the rule applies only to Rust.",
    language: "rust",
    bad: r#"pub fn next(mut x: u64) -> u64 {
    unsafe { core::arch::asm!("inc {}", inout(reg) x, options(nostack, preserves_flags)) };
    x
}"#,
    good: r#"pub fn next(mut x: u64) -> u64 {
    unsafe { core::arch::asm!("inc {}", inout(reg) x, options(nostack)) };
    x
}"#,
};

pub(super) fn check(block: &Analysis<'_>, drafts: &mut Vec<Draft>) {
    let has_flag_output = block.slots().any(|(_, slot)| matches!(slot.home, Home::Flags(_)));
    let is_free = if block.is_rust() {
        !block.asm.promises(Promise::PreservesFlags)
    } else {
        has_flag_output
    };
    if is_free {
        return;
    }
    // C compilers keep values in the condition flags alone.
    let is_kept = |flag: Flags| block.is_rust() || Flags::STATUS.intersects(flag);
    let free = block.declared.clobbered_flags | Flags::DIRECTION;
    // Saved flags that are loaded again may have been masked by a constant of unknown value.
    let is_guessed = |step: usize| {
        block.step(step).effects.transfers.iter().any(|it| it.to == effects::Place::Flags)
            && block.listing.instructions().any(|(_, step)| block.guesses_number(step.span))
    };
    let mut changes = Vec::new();
    for exit in block.resumptions() {
        for (index, flag) in
            Flags::ALL.iter().filter(|&(_, it)| is_kept(it) && !free.intersects(it))
        {
            if let Some(culprit) = exit.state.flags[index].culprit {
                changes.push((
                    flag == Flags::FLOAT_EXCEPTIONS
                        || block.doubts(culprit)
                        || is_guessed(culprit.step),
                    culprit,
                    flag,
                ));
            }
        }
    }
    let Some(&(is_doubtful, culprit, _)) = changes.iter().min_by_key(|it| (it.0, it.1)) else {
        return;
    };
    let own = changes.iter().filter(|change| change.1 == culprit);
    let flags = block.flag_names(own.fold(Flags::NONE, |all, change| all | change.2));
    let labels = block.at(culprit.step, format!("changes {flags}"));
    let draft = match block.is_rust() {
        true => Draft::new(Rule::FlagsClobbered, "the flags change, in spite of `preserves_flags`")
            .labels(labels)
            .label(Place::Promise(Promise::PreservesFlags), "promised here")
            .repair("remove `preserves_flags`")
            .fix(Safety::Safe, [Edit::RemovePromise(Promise::PreservesFlags)]),
        false => Draft::new(Rule::FlagsClobbered, "the flags change, but are not declared")
            .labels(labels)
            .label(Place::Clobbers, "no `\"cc\"` here")
            .repair("add `\"cc\"` to the clobbers")
            .fix(Safety::Safe, [Edit::AddClobber("cc".into())]),
    };
    let consequence =
        "The compiler may compare before the block, and branch on the result after it.";
    drafts.push(draft.consequence(consequence).note_if(is_doubtful));
}
