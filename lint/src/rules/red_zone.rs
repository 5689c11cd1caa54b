//! A push, call or store lands in the red zone, or `nostack` is broken.

use asmlens_inline::block::{Edit, Place, Promise};
use asmlens_targets::effects::{Flow, Machine};

use crate::analysis::Analysis;
use crate::draft::Draft;
use crate::flow::Offset;
use crate::{Documentation, Rule, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "red-zone",
    severity: Severity::Warning,
    summary: "A push, call or store lands in the red zone, or `nostack` is broken",
    explanation: "On x86-64 outside Windows, a function that calls nothing keeps its variables in the 128 bytes below
the stack pointer, and a C compiler does not know that the block pushes or calls. Step over them
first, with `lea -128(%rsp), %rsp`. There is no red zone under `-mno-red-zone`. Rust leaves the
stack free unless the block says `nostack`.",
    language: "c",
    bad: r#"unsigned long flags(void) {
    unsigned long f;
    __asm__ volatile("pushfq; popq %0" : "=r"(f));
    return f;
}"#,
    good: r#"unsigned long flags(void) {
    unsigned long f;
    __asm__ volatile("leaq -128(%%rsp), %%rsp; pushfq; popq %0; leaq 128(%%rsp), %%rsp" : "=r"(f));
    return f;
}"#,
};

pub(super) fn check(block: &Analysis<'_>, drafts: &mut Vec<Draft>) {
    let zone = i64::from(block.declared.callee.red_zone);
    if block.is_rust() && block.asm.promises(Promise::NoStack) {
        drafts.extend(check_nostack(block));
    } else if !block.is_rust() && zone > 0 && !block.asm.settings.no_red_zone {
        drafts.extend(check_zone(block, zone));
    }
}

/// The first store that may land less than `depth` bytes below the stack pointer's first value.
fn first_store(block: &Analysis<'_>, depth: i64) -> Option<usize> {
    let facts = block.facts;
    let mut stores = facts.touches.iter().filter(|touch| {
        touch.access.writes
            && !touch.is_idle
            && facts.leaves(touch.step)
            && facts.is_on_stack(&touch.pointer)
    });
    let store = stores.find(|touch| match touch.pointer.offset {
        Offset::Exact(start) | Offset::AtMost(start) => {
            start < 0 && start.saturating_add(touch.access.size.unwrap_or(1).into()) > -depth
        }
        Offset::Unknown => depth == i64::MAX && touch.stack_has_moved,
    });
    store.map(|touch| touch.step)
}

fn label(block: &Analysis<'_>, step: usize) -> &'static str {
    match block.step(step).effects.flow {
        Flow::Call(_) => "the call uses the stack",
        _ => "stores below the stack pointer",
    }
}

fn check_nostack(block: &Analysis<'_>) -> Option<Draft> {
    let calls = block.facts.calls.iter().filter(|call| block.facts.leaves(call.step));
    let calls = calls.map(|call| (!block.knows_callee(call), call.step));
    let (is_doubtful, step) =
        first_store(block, i64::MAX).map(|step| (false, step)).or(calls.min())?;
    let draft = Draft::new(Rule::RedZone, "the block uses the stack, in spite of `nostack`")
        .labels(block.at(step, label(block, step)))
        .label(Place::Promise(Promise::NoStack), "promised here")
        .consequence(
            "The compiler may keep variables below the stack pointer, and need not align it.",
        )
        .repair("remove `nostack`")
        .fix(Safety::Safe, [Edit::RemovePromise(Promise::NoStack)]);
    Some(draft.note_if(is_doubtful))
}

fn check_zone(block: &Analysis<'_>, zone: i64) -> Option<Draft> {
    let step = first_store(block, zone)?;
    let draft = Draft::new(Rule::RedZone, "the block writes to the red zone")
        .labels(block.at(step, label(block, step)))
        .consequence(format!(
            "The compiler may be keeping variables in the {zone} bytes below the stack pointer."
        ))
        .repair(format!("move the stack pointer down by {zone} first, and back afterwards"));
    // Declaring the stack pointer makes some compilers set up a frame.
    let names_stack = block.declared.writable(block.machine.stack_pointer().reg) != 0;
    Some(draft.note_if(names_stack || block.moves_stack_by_guess()))
}
