//! A function returns with no `emms` or `vzeroupper`.

use asmlens_flow::NodeId;
use asmlens_flow::function::facts::ExitKind;
use asmlens_inline::block::TypeKind;

use crate::draft::{Draft, Insertion};
use crate::function::{Reporter, Subject, Text, Violation};
use crate::{Documentation, Doubt, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "vector-state",
    severity: Severity::Note,
    summary: "A function returns with no `emms` or `vzeroupper`",
    explanation: "After MMX code the x87 stack is full, and the caller's next floating-point load gives NaN. After
256-bit or 512-bit code, SSE instructions run slowly until the upper halves are cleared. Some libraries
leave both to the caller, so this is a note. A function that takes or returns vectors is left alone.",
    language: "asm",
    bad: r#"    .globl f
    .type f, @function
f:  vmovdqu (%rsi), %ymm0
    vmovdqu %ymm0, (%rdi)
    ret
    .section .note.GNU-stack, "", @progbits"#,
    good: r#"    .globl f
    .type f, @function
f:  vmovdqu (%rsi), %ymm0
    vmovdqu %ymm0, (%rdi)
    vzeroupper
    ret
    .section .note.GNU-stack, "", @progbits"#,
};

struct LeftInUse {
    used_at: NodeId,
    returns_at: NodeId,
    is_mmx: bool,
}

impl Violation for LeftInUse {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        let (instruction, state, consequence) = match self.is_mmx {
            true => ("emms", "the MMX registers", "The caller's next x87 load gives NaN."),
            false => (
                "vzeroupper",
                "the upper halves of vector registers",
                "The caller's SSE code runs slowly.",
            ),
        };
        let mut draft =
            Draft::new([instruction], format!("{function} returns with {state} in use"))
                .label(text.at(self.returns_at), format!("returns with no `{instruction}`"))
                .label(text.at(self.used_at), "used here")
                .consequence(consequence)
                .repair(format!("put `{instruction}` before the return"));
        draft.doubt(Some(Doubt::CallerClears));
        // Without a declaration the result may be a vector, which the instruction would spoil.
        let safety = if function.signature.is_some() { Safety::Safe } else { Safety::Unsafe };
        draft.insert(safety, Insertion::Before(text.code[self.returns_at].span, instruction.into()))
    }
}

pub(super) fn check_functions(text: &Text<'_>, report: &mut Reporter<'_>) {
    for (function, _) in text.bound().filter(|_| !text.is_compiled()) {
        let mut types =
            function.signature.iter().flat_map(|it| it.parameters.iter().chain(&it.result));
        if types
            .any(|it| matches!(it.kind, TypeKind::Vector | TypeKind::Unknown | TypeKind::Aggregate))
        {
            continue;
        }
        for exit in function.facts.exits.iter().filter(|it| it.kind == ExitKind::Return) {
            for (used_at, is_mmx) in
                [(exit.modes.mmx_used, true), (exit.modes.upper_halves_used, false)]
            {
                used_at.into_iter().for_each(|used_at| {
                    _ = report.add(function, LeftInUse { used_at, returns_at: exit.node, is_mmx })
                });
            }
        }
    }
}
