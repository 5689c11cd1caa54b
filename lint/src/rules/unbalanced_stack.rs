//! The stack pointer differs on exit.

use asmlens_flow::values::{Call, Exit, Offset};
use asmlens_flow::{NodeId, NodeMap};
use asmlens_inline::block::{Base, Place};
use asmlens_targets::effects::{
    Bank, Effects, Flow, Machine, Operation, SideEffect, Slice, Source, When,
};

use crate::analysis::{Analysis, X87Imbalance};
use crate::draft::{Draft, Reporter, Violation};
use crate::{Documentation, Doubt, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "unbalanced-stack",
    severity: Severity::Warning,
    summary: "The stack pointer differs on exit",
    explanation: "The compiler reaches local variables and the return address through the stack pointer, so a block
must leave it as it found it, on every path. The same holds for the depth of the x87 register stack,
which may change only as the operands and clobbers say. While the stack pointer is moved, an operand that
the compiler may have put on the stack names other memory.

A global or naked function must do the same at each return and tail call, and pop just the arguments
that its declaration says.",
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

/// An operand is used while the stack pointer, which it may be addressed from, is moved.
struct StaleOperand {
    operand: usize,
    used_at: NodeId,
}

impl Violation for StaleOperand {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let name = block.operand_name(self.operand);
        Draft::new([&name], format!("`{name}` is used while the stack pointer is moved"))
            .labels(block.at(self.used_at, "used here"))
            .label(Place::Operand(self.operand), "may be on the stack")
            .consequence("Without a frame pointer, the operand then names other memory.")
            .repair("pass the value or its address in a register")
    }
}

/// MMX marks the whole x87 stack as full.
struct MmxLeftOn {
    node: NodeId,
}

impl Violation for MmxLeftOn {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        Draft::new(["mmx"], "the block ends with the x87 stack in use for MMX")
            .labels(block.at(self.node, "no `emms` follows this"))
            .consequence("Until an `emms`, floating-point code that uses the x87 stack gives NaN.")
            .repair("end the block with `emms`")
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let unbalanced = block.resumptions().filter_map(|exit| stack_pointer(block, exit));
    if let Some((unbalanced, doubt)) = unbalanced.max_by_key(|(_, doubt)| doubt.is_none()) {
        report.add(unbalanced).doubt(doubt);
    }
    if let Some(imbalance) = block.x87_imbalance().filter(|it| it.popped_inputs.is_empty()) {
        report.add(imbalance);
    }
    for (&operand, &used_at) in &block.used_off_balance {
        let doubt =
            match block.asm.operands[operand].value.lives_at.as_ref().map(|place| &place.base) {
                // An operand that may be in a register may as well be spilled.
                _ if !block.declared.slots[operand].is_memory() => None,
                Some(Base::Local(_)) => None,
                Some(Base::Static(_)) => continue,
                _ => Some(Doubt::CompilerChoice),
            };
        // Declaring the stack pointer makes some compilers set up a frame.
        let names_stack = block.declared.writable(block.machine.stack_pointer().reg) != 0;
        report
            .add(StaleOperand { operand, used_at })
            .doubt(doubt.or(Doubt::CompilerCovers.when(names_stack)));
    }
    if let Some(node) = mmx_left_on(block) {
        report.add(MmxLeftOn { node }).doubt(Some(Doubt::RestoredLater));
    }
}

/// An MMX instruction that no `emms` follows, in a block that the compiler does not know uses MMX.
fn mmx_left_on(block: &Analysis<'_>) -> Option<NodeId> {
    let is_mmx = |slice: &Slice| slice.reg.bank == Bank::Mmx;
    let uses_mmx = |effects: &Effects| {
        effects.writes.iter().any(|it| is_mmx(&it.slice) && it.when != When::Wholesale)
    };
    if !block.effects().any(uses_mmx)
        || block.slots().any(|(_, slot)| slot.registers().iter().any(is_mmx))
    {
        return None;
    }
    let mut seen = NodeMap::new(&block.code, false);
    let mut pending: Vec<NodeId> = block.resumptions().map(|exit| exit.node).collect();
    while let Some(node) = pending.pop() {
        let effects = &block.code[node].effects;
        if effects.side_effect == Some(SideEffect::ResetsX87)
            || std::mem::replace(&mut seen[node], true)
        {
            continue;
        }
        if uses_mmx(effects) {
            return Some(node);
        }
        pending.extend(block.facts.graph.predecessors(node));
    }
    None
}

/// Whether two instructions test one register, so that their branches may go together in a way
/// that the analysis does not see.
fn has_related_tests(block: &Analysis<'_>) -> bool {
    let tests = block
        .effects()
        .filter(|it| it.writes.is_empty() && (it.test.is_some() || !it.flags_written.is_empty()));
    let mut seen = Vec::new();
    tests.into_iter().any(|test| {
        let subjects = test
            .reads
            .iter()
            .map(|it| Ok(it.slice.reg))
            .chain(test.memory.iter().map(|it| Err(it.address.symbol)));
        let subjects: Vec<_> = subjects.collect();
        let is_repeated = subjects.iter().any(|it| seen.contains(it));
        seen.extend(subjects);
        is_repeated
    })
}

/// Whether each change of the stack pointer is by a constant, and all go the same way.
fn moves_one_way(block: &Analysis<'_>) -> bool {
    let stack = block.machine.stack_pointer();
    let moves = block
        .leaving()
        .filter(|&(node, effects)| moves_stack(block, node) && effects.flow == Flow::Next);
    let mut ways = moves.map(|(_, effects)| {
        match effects.transfers.iter().find(|it| it.to == stack.into())?.operation {
            Operation::Add(from, Source::Constant(by)) if from == stack.into() => Some(by < 0),
            Operation::Subtract(from, Source::Constant(by)) if from == stack.into() => Some(by > 0),
            _ => None,
        }
    });
    ways.next().flatten().is_some_and(|first| ways.all(|way| way == Some(first)))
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
                    Doubt::PathCondition.when(is_symmetric && has_related_tests(block)),
                )
            }
            (_, Some(Offset::AtMost(_))) => (Depth::Aligned, None),
            (_, Some(_)) => (Depth::Unknown, Doubt::LostValue.when(!moves_one_way(block))),
            (_, None) => (Depth::Unknown, Some(Doubt::ContextSwitch)),
        };
    let moves = block.leaving().filter(|&(node, _)| moves_stack(block, node));
    let (moved_at, _) = moves.min_by_key(|(_, effects)| effects.flow != Flow::Next)?;
    let may_pop = |call: &Call| {
        !matches!(block.callee(call.callee).convention.as_deref(), Some("C" | "cdecl"))
    };
    let callee_may_pop =
        block.machine.registers().callee_may_pop && block.facts.calls.iter().any(may_pop);
    let is_output =
        block.declared.owned(block.machine.stack_pointer().reg, |slot| slot.is_output) != 0;
    let doubt = doubt
        .or(Doubt::CalleeConvention.when(callee_may_pop))
        .or(Doubt::ContextSwitch.when(is_output));
    Some((Unbalanced { depth, moved_at, exit: exit.node }, doubt))
}
