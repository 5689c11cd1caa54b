//! A `noreturn` or naked block runs off its end.

use asmlens_inline::block::{Place, Promise};
use asmlens_targets::effects::{Action, Flow, SideEffect};

use crate::analysis::Analysis;
use crate::draft::Draft;
use crate::flow::ExitKind;
use crate::listing::Step;
use crate::{Documentation, Rule, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "falls-through",
    severity: Severity::Warning,
    summary: "A `noreturn` or naked block runs off its end",
    explanation: "The compiler puts nothing after such a block, so control runs into whatever comes next. `hlt` and
`wfi` resume after an interrupt. A block that ends in a call or a system call may know that it does
not return, and is left alone.",
    language: "rust",
    bad: r#"pub unsafe fn park() -> ! {
    unsafe { core::arch::asm!("hlt", options(noreturn)) }
}"#,
    good: r#"pub unsafe fn park() -> ! {
    unsafe { core::arch::asm!("2: hlt", "jmp 2b", options(noreturn)) }
}"#,
};

pub(super) fn check(block: &Analysis<'_>, drafts: &mut Vec<Draft>) {
    if block.is_inline() && !block.asm.promises(Promise::NoReturn) {
        return;
    }
    let ends = block.facts.exits.iter().filter(|exit| exit.kind == ExitKind::End);
    let last = ends.flat_map(|exit| block.instructions_before(exit.step));
    let judged = last.filter_map(|at| Some((may_stop(block.step(at))?, at)));
    let Some((may_stop, step)) = judged.min() else { return };
    // C's `__builtin_unreachable()` is a claim about the whole program, not about the block.
    let is_c_claim = block.is_inline() && !block.is_rust();
    if is_c_claim && may_stop {
        return;
    }
    let draft = |message| {
        Draft::new(Rule::FallsThrough, message).labels(block.at(step, "control goes on after this"))
    };
    let draft = match block.is_inline() {
        true => draft("the block can reach its end, though it is said not to")
            .label(Place::Promise(Promise::NoReturn), "promised here")
            .repair("end it with a loop, a jump or a trap"),
        false => draft("the naked function runs off its end")
            .repair("end it with a return, a jump or a trap"),
    };
    let consequence = "The compiler puts nothing there, so control runs into whatever comes next.";
    drafts.push(
        draft.consequence(consequence).note_if(may_stop || is_c_claim && !waits(block.step(step))),
    );
}

/// Whether it halts until an interrupt, which looks like stopping and is not.
fn waits(step: &Step) -> bool {
    step.effects.action == Some(Action::Waits)
}

/// Whether an instruction may stop the machine, as a write to a reset register does; `None` if it
/// hands control to code that may know better than to return.
fn may_stop(step: &Step) -> Option<bool> {
    match (step.effects.flow, step.effects.side_effect) {
        (Flow::Call(_), _) | (_, Some(SideEffect::SystemCall)) => None,
        _ if waits(step) => Some(false),
        (_, Some(SideEffect::ChangesState)) => Some(true),
        _ => Some(step.effects.memory.iter().any(|access| access.writes)),
    }
}
