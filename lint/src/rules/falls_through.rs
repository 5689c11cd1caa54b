//! A `noreturn` block or a function runs off its end.

use asmlens_flow::NodeId;
use asmlens_flow::values::ExitKind;
use asmlens_inline::block::{Place, Promise};
use asmlens_targets::effects::{Action, Effects, Flow, SideEffect};

use crate::analysis::Analysis;
use crate::contract::End;
use crate::draft::{Draft, Reporter, Violation};
use crate::{Documentation, Doubt, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "falls-through",
    severity: Severity::Warning,
    summary: "A `noreturn` block or a function runs off its end",
    explanation: "The compiler puts nothing after such a block, so control runs into whatever comes next. `hlt` and
`wfi` resume after an interrupt. A block that ends in a call or a system call may know that it does
not return, and is left alone. A function must not run into data or into the next function, nor
return if it is declared `noreturn`.",
    language: "rust",
    bad: r#"pub unsafe fn park() -> ! {
    unsafe { core::arch::asm!("hlt", options(noreturn)) }
}"#,
    good: r#"pub unsafe fn park() -> ! {
    unsafe { core::arch::asm!("2: hlt", "jmp 2b", options(noreturn)) }
}"#,
};

struct FallsThrough {
    last: NodeId,
}

impl Violation for FallsThrough {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        Draft::new(["end"], "the block can reach its end, though it is said not to")
            .labels(block.at(self.last, "control goes on after this"))
            .label(Place::Promise(Promise::NoReturn), "promised here")
            .repair("end it with a loop, a jump or a trap")
            .consequence(
                "The compiler puts nothing there, so control runs into whatever comes next.",
            )
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let ends = block.facts.exits.iter().filter(|exit| exit.kind == ExitKind::End);
    let last = ends.flat_map(|exit| block.instructions_before(exit.node));
    let judged = last.filter_map(|id| Some((may_halt(&block.code[id].effects)?, id)));
    let Some((may_halt, last)) = judged.min() else { return };
    let is_doubtful = match block.contract.end {
        End::Resumes => return,
        End::Unreachable if may_halt => return,
        End::Unreachable => block.code[last].effects.action != Some(Action::Waits),
        End::Forbidden => may_halt,
    };
    report.add(FallsThrough { last }).doubt(Doubt::MayHalt.when(is_doubtful));
}

/// Whether an instruction may stop the machine, as a write to a reset register does; `None` if it
/// hands control to code that may know better than to return.
pub(super) fn may_halt(effects: &Effects) -> Option<bool> {
    match (effects.flow, effects.side_effect) {
        (Flow::Call(_), _) | (_, Some(SideEffect::SystemCall)) => None,
        _ if effects.action == Some(Action::Waits) => Some(false),
        (_, Some(SideEffect::ChangesState)) => Some(true),
        _ => Some(effects.memory.iter().any(|access| access.writes)),
    }
}
