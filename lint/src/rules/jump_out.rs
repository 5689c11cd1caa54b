//! Control leaves the block by a way that the compiler was not told.

use asmlens_inline::block::{ItemKind, Promise};

use crate::analysis::Analysis;
use crate::draft::{Condition, Draft};
use crate::flow::ExitKind;
use crate::{Documentation, Rule, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "jump-out",
    severity: Severity::Warning,
    summary: "Control leaves the block by a way that the compiler was not told",
    explanation: "The compiler expects a block to end at its last instruction, or at one of its `asm goto` labels or
`label` operands. A `ret` skips the function's epilogue, and is wrong once the function is inlined;
a jump elsewhere arrives with registers that the code there does not expect. A block that never
comes back should say so, with `__builtin_unreachable()` or `noreturn`.",
    language: "c",
    bad: r#"int is_odd(unsigned x) {
    __asm__ volatile("testl $1, %0; jnz odd" : : "r"(x));
    return 0;
odd:
    return 1;
}"#,
    good: r#"int is_odd(unsigned x) {
    __asm__ goto("testl $1, %0; jnz %l[odd]" : : "r"(x) : : odd);
    return 0;
odd:
    return 1;
}"#,
};

pub(super) fn check(block: &Analysis<'_>, drafts: &mut Vec<Draft>) {
    if block.asm.promises(Promise::NoReturn) {
        return;
    }
    let can_resume = block.resumptions().next().is_some();
    let repair = match block.is_rust() {
        true => "jump to a `label` operand, or add `options(noreturn)` if the block never ends",
        false => "use `asm goto`, or put `__builtin_unreachable()` after a block that never ends",
    };
    for exit in &block.facts.exits {
        let mut condition = Condition::Always;
        // On another stack, it is switching contexts, and may be switched back to.
        let mut is_doubtful =
            block.asm.function.never_returns || block.facts.stack_offset(&exit.state).is_none();
        let message = match exit.kind {
            ExitKind::Return => {
                "the block returns from the function behind the compiler's back".into()
            }
            ExitKind::Jump(Some(symbol)) => {
                let name = block.context().name(symbol).to_string();
                let item = block.source_name(symbol).and_then(|name| block.items.get(&name));
                // A branch to a function is most likely to one that never returns.
                is_doubtful |= can_resume
                    && (matches!(item, Some((ItemKind::Function | ItemKind::ForeignFunction, _)))
                        || block.is_rust() && block.operand_of(symbol).is_some());
                let message = format!(
                    "the block jumps to `{}`, which is outside it",
                    block.typed_name(&name)
                );
                if block.context().is_temporary(symbol) {
                    condition = Condition::Defined(name);
                }
                message
            }
            ExitKind::Jump(None) => {
                is_doubtful |= can_resume || !block.listing.labels.is_empty();
                "the block jumps to an address outside it".into()
            }
            _ => continue,
        };
        drafts.push(
            Draft::new(Rule::JumpOut, message)
                .labels(block.at(exit.step, "leaves here"))
                .consequence("Control arrives with registers and a stack that the code there does not expect.")
                .repair(repair)
                .only_if(condition)
                .note_if(is_doubtful),
        );
    }
}
