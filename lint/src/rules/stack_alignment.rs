//! The stack is misaligned at a call or an aligned access, or a Win64 call has no shadow space.

use asmlens_flow::NodeId;
use asmlens_flow::function::facts::AlignmentNeed;
use asmlens_flow::values::Call;
use asmlens_targets::Os;
use asmlens_targets::convention::CallingConvention;
use asmlens_targets::effects::{Destination, Flow, SideEffect};

use crate::analysis::Analysis;
use crate::contract::StackRights;
use crate::draft::{self, Draft};
use crate::function::{Reporter, Subject, Text, Violation};
use crate::{Documentation, Doubt, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "stack-alignment",
    severity: Severity::Warning,
    summary: "The stack is misaligned at a call or an aligned access, or a Win64 call has no shadow space",
    explanation: "A callee counts on the alignment that the ABI promises, and may fault on its first vector store.
That is 16 bytes, but 8 on 32-bit Arm and 4 on 32-bit Windows. On x86 the return address counts.
AArch64 faults on any access through a misaligned `sp`. A Win64 callee may overwrite the 32 bytes
above its return address. A callee in the same file is held only to what its own code needs. Rust
aligns the stack for an `asm!` block, which must keep it so for its calls.",
    language: "asm",
    bad: r#"    .globl f
    .type f, @function
f:  .cfi_startproc
    call g
    ret
    .cfi_endproc
    .section .note.GNU-stack, "", @progbits"#,
    good: r#"    .globl f
    .type f, @function
f:  .cfi_startproc
    subq $8, %rsp
    .cfi_def_cfa_offset 16
    call g
    addq $8, %rsp
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .section .note.GNU-stack, "", @progbits"#,
};

const CALLEE_FAULTS: &str =
    "The callee may fault, or compute wrongly, where it counts on the alignment.";

struct Misaligned {
    need: AlignmentNeed,
    /// What the stack is known to be aligned to.
    known: u32,
}

impl Violation for Misaligned {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        let AlignmentNeed { node, through, alignment, offset, .. } = self.need;
        let is_call = text.code[node].effects.flow != Flow::Next;
        let what = if is_call {
            "makes a call with the stack"
        } else {
            "makes an aligned access to the stack"
        };
        let (fault, repair) = match offset.rem_euclid(alignment.min(self.known) as i32) {
            0 => (
                format!("aligned to only {} of {alignment} bytes", self.known),
                "align the stack pointer first, or use an unaligned access".into(),
            ),
            by => (
                format!("{by} bytes off a multiple of {alignment}"),
                format!("make the frame {by} bytes larger, or keep it a multiple of {alignment}"),
            ),
        };
        Draft::new([if is_call { "call" } else { "access" }], format!("{function} {what} {fault}"))
            .labels(through.map(|it| (text.at(it), "calls this".into())))
            .label(text.at(node), format!("needs {alignment} bytes of alignment"))
            .consequence(if is_call { CALLEE_FAULTS } else { "The instruction faults." })
            .repair(repair)
    }
}

struct NoShadowSpace(NodeId);

impl Violation for NoShadowSpace {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        Draft::new(
            ["shadow"],
            format!("{function} makes a call with no shadow space for the callee"),
        )
        .label(text.at(self.0), "the callee may use the 32 bytes at the stack pointer")
        .consequence("The callee may overwrite a saved register or the return address.")
        .repair("lower the stack pointer by 32 more bytes before the call")
    }
}

pub(super) fn check_functions(text: &Text<'_>, report: &mut Reporter<'_>) {
    // A compiler may have been told of another alignment.
    for function in text.functions.iter().filter(|_| !text.is_compiled()) {
        let given = function
            .convention
            .as_ref()
            .filter(|it| !it.is_private)
            .map(|it| it.passing.stack_alignment);
        let needs = function
            .facts
            .alignment_needs
            .iter()
            .filter_map(|&need| Some(Misaligned { need, known: need.realigned.or(given)? }));
        let mut faulty = needs.filter(|it| {
            it.need.offset % it.need.alignment as i32 != 0 || it.known < it.need.alignment
        });
        if let Some(fault) = faulty.next() {
            let is_unsure =
                function.facts.has_unknown_cleanup && text.machine.target().os() == Os::Windows;
            // A new thread starts after its system call, on a stack of its own.
            let mut before =
                text.code.preceding(fault.need.node).take_while(|&it| it > function.function.entry);
            let may_be_thread = matches!(
                text.code[fault.need.node].effects.flow,
                Flow::Call(Destination::Indirect(_))
            ) && before
                .any(|it| text.code[it].effects.side_effect == Some(SideEffect::SystemCall));
            report
                .add(function, fault)
                .doubt(Doubt::CalleeConvention.when(is_unsure))
                .doubt(Doubt::ContextSwitch.when(may_be_thread));
        }
        function
            .facts
            .missing_shadow_space
            .iter()
            .take(1)
            .for_each(|&it| _ = report.add(function, NoShadowSpace(it)));
    }
}

/// A call in a block, with the stack so many bytes off a multiple of `alignment`.
struct MisalignedCall {
    node: NodeId,
    by: i64,
    alignment: u32,
}

impl draft::Violation for MisalignedCall {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let Self { node, by, alignment } = *self;
        Draft::new(
            ["call"],
            format!(
                "the block makes a call with the stack {by} bytes off a multiple of {alignment}"
            ),
        )
        .labels(block.at(node, format!("needs {alignment} bytes of alignment")))
        .consequence(CALLEE_FAULTS)
        .repair(format!("lower the stack pointer by {by} more bytes before the call"))
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut draft::Reporter<'_>) {
    let is_aligned = block.contract.policy.aligns_stack && block.contract.stack == StackRights::Any;
    let convention = (is_aligned && !block.facts.calls.is_empty())
        .then(|| CallingConvention::new(&block.machine, "C"));
    let Some(alignment) = convention.flatten().map(|it| it.passing.stack_alignment) else { return };
    let is_known = |call: &Call| block.callee(call.callee).convention.is_some();
    let calls = block
        .facts
        .calls
        .iter()
        .filter_map(|it| Some((it, it.stack_depth?.rem_euclid(alignment.into()))));
    if let Some((call, by)) = calls.filter(|it| it.1 != 0).min_by_key(|it| !is_known(it.0)) {
        report
            .add(MisalignedCall { node: call.node, by, alignment })
            .doubt(Doubt::CalleeConvention.when(!is_known(call)));
    }
}
