//! The stack pointer differs on exit.

use asmlens_flow::NodeId;
use asmlens_flow::values::{Exit, Offset};
use asmlens_inline::block::{Base, Place};
use asmlens_targets::effects::{Flow, Machine};

use crate::analysis::{Analysis, X87Imbalance};
use crate::draft::{Draft, Reporter, Violation};
use crate::{Documentation, Doubt, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "unbalanced-stack",
    severity: Severity::Warning,
    summary: "The stack pointer differs on exit",
    explanation: "The compiler reaches local variables and the return address through the stack pointer, so a block
must leave it as it found it, on every path. The same holds for the depth of the x87 register stack,
which may change only as the operands and clobbers say.",
    language: "rust",
    bad: r#"pub fn spill(x: u64) {
    unsafe { core::arch::asm!("push {}", in(reg) x) };
}"#,
    good: r#"pub fn spill(x: u64) {
    unsafe { core::arch::asm!("push {}", "add rsp, 8", in(reg) x) };
}"#,
};

/// Where the stack pointer ends, from where it began.
enum Depth {
    Always(i64),
    Sometimes(i64),
    Aligned,
    Unknown,
}

struct Unbalanced {
    depth: Depth,
    moved_at: NodeId,
    exit: NodeId,
}

impl Violation for Unbalanced {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let ends = |depth: i64| {
            format!(
                "ends {} bytes {} than it began",
                depth.unsigned_abs(),
                if depth < 0 { "lower" } else { "higher" }
            )
        };
        let fault = match self.depth {
            Depth::Always(depth) => ends(depth),
            Depth::Sometimes(depth) => ends(depth) + ", on some path",
            Depth::Aligned => "is aligned, and never put back".into(),
            Depth::Unknown => "may not end where it began".into(),
        };
        let exit =
            block.code[self.exit].is_instruction().then(|| block.at(self.exit, "leaves here"));
        Draft::new(["stack"], format!("the stack pointer {fault}"))
            .labels(block.at(self.moved_at, "first moved here"))
            .labels(exit.unwrap_or_default())
            .consequence("The code that follows looks for its variables and its return address in the wrong place.")
            .repair("undo each push and each change of the stack pointer, on every path")
    }
}

impl Violation for X87Imbalance {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let (side, label) = if self.excess > 0 {
            ("deeper", "pushes a value")
        } else {
            ("shallower", "pops a value")
        };
        Draft::new(
            ["x87"],
            format!(
                "the x87 stack ends {} {side} than the operands say",
                self.excess.unsigned_abs()
            ),
        )
        .labels(block.at(self.node, label))
        .consequence(
            "The compiler loses count of the x87 stack, and later results are wrong or NaN.",
        )
        .repair("pop what the block pushes, apart from its outputs")
    }
}

/// A local variable is used while the stack pointer, which it may be addressed from, is moved.
struct StaleOperand {
    operand: usize,
    used_at: NodeId,
}

impl Violation for StaleOperand {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let name = block.operand_name(self.operand);
        Draft::new([&name], format!("`{name}` is used while the stack pointer is moved"))
            .labels(block.at(self.used_at, "used here"))
            .label(Place::Operand(self.operand), "a local variable")
            .consequence("Without a frame pointer, the operand then names other memory.")
            .repair("pass the value or its address in a register")
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let unbalanced = block.resumptions().filter_map(|exit| stack_pointer(block, exit));
    if let Some((unbalanced, doubt)) = unbalanced.max_by_key(|(_, doubt)| doubt.is_none()) {
        report.add(unbalanced).doubt(doubt);
    }
    if !block.is_inline() {
        return;
    }
    if let Some(imbalance) = block.x87_imbalance().filter(|it| it.popped_inputs.is_empty()) {
        report.add(imbalance);
    }
    if let Some(stale) = stale_operand(block) {
        report.add(stale).doubt(Some(Doubt::CompilerChoice));
    }
}

fn moves_stack(block: &Analysis<'_>, node: NodeId) -> bool {
    block.code[node].effects.writes.iter().any(|write| block.is_stack_pointer(write.slice.reg))
}

fn stack_pointer(block: &Analysis<'_>, exit: &Exit) -> Option<(Unbalanced, Option<Doubt>)> {
    let (depth, doubt) =
        match (exit.state.stack_depths.as_deref(), block.facts.stack_offset(&exit.state)) {
            (Some([0]), _) => return None,
            (Some(&[depth]), _) => (Depth::Always(depth), None),
            (Some(depths), _) => {
                // A push and a pop under the same condition look like this.
                let is_symmetric =
                    depths.iter().all(|depth| depths.contains(&depth.wrapping_neg()));
                (
                    Depth::Sometimes(*depths.iter().find(|&&depth| depth != 0)?),
                    Doubt::PathCondition.when(is_symmetric),
                )
            }
            (_, Some(Offset::AtMost(_))) => (Depth::Aligned, None),
            // A naked function may be there to switch stacks.
            _ if !block.is_inline() => return None,
            (_, Some(_)) => (Depth::Unknown, Some(Doubt::LostValue)),
            (_, None) => (Depth::Unknown, Some(Doubt::ContextSwitch)),
        };
    let moves = block.leaving().filter(|&(node, _)| moves_stack(block, node));
    let (moved_at, _) = moves.min_by_key(|(_, effects)| effects.flow != Flow::Next)?;
    let callee_may_pop = block.machine.registers().callee_may_pop && !block.facts.calls.is_empty();
    let is_output =
        block.declared.owned(block.machine.stack_pointer().reg, |slot| slot.is_output) != 0;
    let doubt = doubt
        .or(Doubt::CalleeConvention.when(callee_may_pop))
        .or(Doubt::ContextSwitch.when(is_output));
    Some((Unbalanced { depth, moved_at, exit: exit.node }, doubt))
}

fn stale_operand(block: &Analysis<'_>) -> Option<StaleOperand> {
    block.facts.memory_uses.iter().filter(|used| used.stack_has_moved).find_map(|used| {
        let operand = block.memory_operand(used)?;
        let is_local =
            matches!(block.asm.operands[operand].value.lives_at.as_ref()?.base, Base::Local(_));
        // `pop` works out its address afterwards.
        let pops = used.access.writes && moves_stack(block, used.node);
        (is_local && !pops).then_some(StaleOperand { operand, used_at: used.node })
    })
}
