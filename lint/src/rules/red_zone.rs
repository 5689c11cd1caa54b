//! A push, call or store lands in the red zone, or `nostack` is broken.

use asmlens_flow::NodeId;
use asmlens_flow::values::Offset;
use asmlens_inline::block::{Edit, Place, Promise};
use asmlens_targets::effects::{Flow, Machine};

use crate::analysis::Analysis;
use crate::contract::StackRights;
use crate::draft::{Draft, Reporter, Violation};
use crate::{Documentation, Doubt, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "red-zone",
    severity: Severity::Warning,
    summary: "A push, call or store lands in the red zone, or `nostack` is broken",
    explanation: "On x86-64 outside Windows, a function that calls nothing keeps its variables in the 128 bytes below
the stack pointer, and a C compiler does not know that the block pushes or calls. Step over them
first, with `lea -128(%rsp), %rsp`. There is no red zone under `-mno-red-zone`. Rust leaves the
stack free unless the block says `nostack`. On every CPU, what lies at and above the stack pointer is the
frame of the function around the block.

A whole function may keep values in its own red zone, but not below it, nor across a call.",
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

struct StackUsed {
    node: NodeId,
}

impl Violation for StackUsed {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let label = match block.code[self.node].effects.flow {
            Flow::Call(_) => "the call uses the stack",
            _ => "stores below the stack pointer",
        };
        let draft = |message| Draft::new(["below"], message).labels(block.at(self.node, label));
        match block.contract.stack {
            StackRights::RedZone(zone) => draft("the block writes to the red zone")
                .consequence(format!("The compiler may be keeping variables in the {zone} bytes below the stack pointer."))
                .repair(format!("move the stack pointer down by {zone} first, and back afterwards")),
            _ => draft("the block uses the stack, in spite of `nostack`")
                .label(Place::Promise(Promise::NoStack), "promised here")
                .consequence("The compiler may keep variables below the stack pointer, and need not align it.")
                .repair("remove `nostack`")
                .fix(Safety::Safe, [Edit::RemovePromise(Promise::NoStack)]),
        }
    }
}

/// A store at or above the stack pointer's first value, where the function's own frame is.
struct FrameWritten {
    node: NodeId,
}

impl Violation for FrameWritten {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        Draft::new(["above"], "the block writes into the frame of the function around it")
            .labels(block.at(self.node, "stores into the frame"))
            .consequence(
                "The compiler keeps its variables, saved registers and return address there.",
            )
            .repair("move the stack pointer down first, or pass the memory as an operand")
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let into_frame = block.facts.memory_uses.iter().find(|used| {
        let end = |start: i64| start.saturating_add(used.access.size.unwrap_or(1).into());
        let is_above = !block.facts.is_on_stack(&used.pointer)
            || matches!(used.pointer.offset, Offset::Exact(start) if end(start) > 0);
        used.access.writes
            && !used.is_idle
            && block.facts.leaves[used.node]
            && block.is_in_frame(used)
            && is_above
    });
    if let Some(used) = into_frame {
        report
            .add(FrameWritten { node: used.node })
            .doubt(Doubt::ContextSwitch.when(block.switches_context()));
    }
    let found = match block.contract.stack {
        StackRights::Any => None,
        StackRights::RedZone(zone) => {
            // Declaring the stack pointer makes some compilers set up a frame.
            let names_stack = block.declared.writable(block.machine.stack_pointer().reg) != 0;
            first_store(block, zone).map(|node| (Doubt::CompilerCovers.when(names_stack), node))
        }
        StackRights::None => {
            let calls = block.facts.calls.iter().filter(|call| block.facts.leaves[call.node]);
            let calls = calls.map(|call| {
                (Doubt::CalleeConvention.when(!block.callee(call.callee).is_known), call.node)
            });
            first_store(block, i64::MAX).map(|node| (None, node)).or(calls.min())
        }
    };
    if let Some((doubt, node)) = found {
        report.add(StackUsed { node }).doubt(doubt);
    }
}

/// The first store that may land less than `depth` bytes below the stack pointer's first value.
fn first_store(block: &Analysis<'_>, depth: i64) -> Option<NodeId> {
    let facts = &block.facts;
    let mut stores = facts.memory_uses.iter().filter(|used| {
        used.access.writes
            && !used.is_idle
            && facts.leaves[used.node]
            && facts.is_on_stack(&used.pointer)
    });
    let store = stores.find(|used| match used.pointer.offset {
        Offset::Exact(start) | Offset::AtMost(start) => {
            start < 0 && start.saturating_add(used.access.size.unwrap_or(1).into()) > -depth
        }
        Offset::Unknown => depth == i64::MAX && used.stack_has_moved,
    });
    store.map(|used| used.node)
}
