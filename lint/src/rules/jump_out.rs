//! Control leaves the block by a way that the compiler was not told.

use asmlens_flow::NodeId;
use asmlens_flow::values::ExitKind;
use asmlens_inline::block::{ItemKind, OperandKind};

use crate::analysis::Analysis;
use crate::contract::End;
use crate::draft::{Condition, Draft, Reporter, Violation};
use crate::{Documentation, Doubt, Severity};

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

struct JumpOut {
    exit: ExitKind,
    node: NodeId,
}

impl Violation for JumpOut {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let draft = match self.exit {
            ExitKind::Jump(Some(symbol)) => {
                let name = block.typed_name(&block.context().name(symbol).to_string());
                Draft::new([&name], format!("the block jumps to `{name}`, which is outside it"))
            }
            ExitKind::Jump(None) => {
                Draft::new(["jump"], "the block jumps to an address outside it")
            }
            _ => Draft::new(
                ["return"],
                "the block returns from the function behind the compiler's back",
            ),
        };
        draft
            .labels(block.at(self.node, "leaves here"))
            .consequence(
                "Control arrives with registers and a stack that the code there does not expect.",
            )
            .repair(block.contract.policy.declare_exit)
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let can_resume = block.resumptions().next().is_some();
    for exit in block.facts.exits.iter().filter(|_| block.contract.end == End::Resumes) {
        let mut condition = Condition::Always;
        let may_be_right = match exit.kind {
            ExitKind::Return => false,
            ExitKind::Jump(Some(symbol)) => {
                if block.context().is_temporary(symbol) {
                    condition = Condition::Defined(block.context().name(symbol).to_string());
                }
                let item = block
                    .source_name(symbol)
                    .and_then(|name| block.items.get(&name))
                    .map(|it| it.kind);
                let is_sym = |index: usize| block.asm.operands[index].kind == OperandKind::Sym;
                // A branch to a function is most likely to one that never returns.
                can_resume
                    && (matches!(item, Some(ItemKind::Function | ItemKind::ForeignFunction))
                        || block.operand_of(symbol).is_some_and(is_sym))
            }
            ExitKind::Jump(None) => can_resume || block.code.labels().next().is_some(),
            _ => continue,
        };
        report
            .add(JumpOut { exit: exit.kind, node: exit.node })
            .doubt(Doubt::NeverReturns.when(block.asm.function.never_returns))
            .doubt(Doubt::ContextSwitch.when(block.facts.stack_offset(&exit.state).is_none()))
            .doubt(Doubt::JumpTarget.when(may_be_right))
            .only_if(condition);
    }
}
