//! The stack pointer differs on exit.

use asmlens_inline::block::{Base, Edit, Place};
use asmlens_targets::effects::{Bank, Flow, Machine, Reg};

use crate::analysis::Analysis;
use crate::draft::Draft;
use crate::flow::{Exit, Offset};
use crate::{Documentation, Rule, Safety, Severity};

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

pub(super) fn check(block: &Analysis<'_>, drafts: &mut Vec<Draft>) {
    let pointer = block.resumptions().filter_map(|exit| stack_pointer(block, exit));
    drafts.extend(pointer.max_by_key(|draft| draft.severity));
    if block.is_inline() {
        drafts.extend(block.resumptions().find_map(|exit| x87_stack(block, exit)));
        drafts.extend(stale_operand(block));
    }
}

fn stack_pointer(block: &Analysis<'_>, exit: &Exit) -> Option<Draft> {
    let distance = |depth: i64| {
        format!("{} bytes {}", depth.unsigned_abs(), if depth < 0 { "lower" } else { "higher" })
    };
    let (message, is_doubtful) =
        match (exit.state.stack_depths.as_deref(), block.facts.stack_offset(&exit.state)) {
            (Some([0]), _) => return None,
            (Some(&[depth]), _) => (format!("ends {} than it began", distance(depth)), false),
            (Some(depths), _) => {
                // A push and a pop under the same condition look like this.
                let is_symmetric =
                    depths.iter().all(|depth| depths.contains(&depth.wrapping_neg()));
                let depth = depths.iter().copied().find(|&depth| depth != 0)?;
                (format!("ends {} than it began, on some path", distance(depth)), is_symmetric)
            }
            (_, Some(Offset::AtMost(_))) => ("is aligned, and never put back".into(), false),
            // A naked function may be there to switch stacks.
            _ if !block.is_inline() => return None,
            _ => ("may not end where it began".into(), true),
        };
    let mut moves = block.stack_moves().filter(|&at| block.step(at).effects.flow == Flow::Next);
    let step = moves.next().or(block.stack_moves().next())?;
    let callee_may_pop = block.machine.registers().callee_may_pop && !block.facts.calls.is_empty();
    let is_output =
        block.declared.owned(block.machine.stack_pointer().reg, |slot| slot.is_output) != 0;
    let mut draft = Draft::new(Rule::UnbalancedStack, format!("the stack pointer {message}"))
        .labels(block.at(step, "first moved here"))
        .consequence("The code that follows looks for its variables and its return address in the wrong place.")
        .repair("undo each push and each change of the stack pointer, on every path");
    if block.step(exit.step).is_instruction() {
        draft = draft.labels(block.at(exit.step, "leaves here"));
    }
    Some(draft.note_if(is_doubtful || callee_may_pop || is_output || block.moves_stack_by_guess()))
}

/// The block must pop the x87 inputs that are clobbered or tied, and push its x87 outputs.
fn x87_stack(block: &Analysis<'_>, exit: &Exit) -> Option<Draft> {
    let on_stack = block
        .slots()
        .flat_map(|(_, slot)| slot.registers().iter().map(move |part| (slot, part.reg)));
    let (mut expected, mut kept) = (0, Vec::<Reg>::new());
    for (slot, reg) in on_stack.filter(|(_, reg)| reg.bank == Bank::X87) {
        let is_popped = slot.is_input && block.declared.writable(reg) != 0;
        expected += i32::from(slot.is_output && !block.is_rust()) - i32::from(is_popped);
        kept.extend((slot.is_input && !is_popped).then_some(reg));
    }
    let excess = exit.state.x87_depth? - expected;
    let mut steps = block.listing.instructions();
    let (step, _) = steps.find(|(_, step)| match excess {
        0 => false,
        1.. => step.effects.x87_pushes > 0,
        _ => step.effects.x87_pops > 0,
    })?;
    let consequence =
        "The compiler loses count of the x87 stack, and later results are wrong or NaN.";
    kept.sort_unstable();
    if let Some(popped) = kept.get(..excess.unsigned_abs() as usize).filter(|_| excess < 0) {
        let names = popped.iter().map(|&reg| block.register_name(reg));
        let draft = Draft::new(
            Rule::MissingClobber,
            "an x87 input is popped, but not declared as clobbered",
        )
        .labels(block.at(step, "pops it"))
        .label(Place::Clobbers, "not declared here")
        .consequence(consequence)
        .repair(format!("add {} to the clobbers", crate::analysis::list(names.clone())))
        .fix(Safety::Safe, names.map(Edit::AddClobber));
        return Some(draft);
    }
    let (count, side) = (excess.unsigned_abs(), if excess > 0 { "deeper" } else { "shallower" });
    let draft = Draft::new(
        Rule::UnbalancedStack,
        format!("the x87 stack ends {count} {side} than the operands say"),
    )
    .labels(block.at(step, if excess > 0 { "pushes a value" } else { "pops a value" }))
    .consequence(consequence)
    .repair("pop what the block pushes, apart from its outputs");
    Some(draft)
}

/// A local variable is addressed from the stack pointer, unless there is a frame pointer.
fn stale_operand(block: &Analysis<'_>) -> Option<Draft> {
    let stack = block.machine.stack_pointer().reg;
    block.facts.touches.iter().filter(|touch| touch.stack_has_moved).find_map(|touch| {
        let index = block.memory_operand(touch)?;
        let place = block.asm.operands[index].value.lives_at.as_ref()?;
        // `pop` works out its address afterwards.
        let pops = touch.access.writes
            && block.step(touch.step).effects.writes.iter().any(|it| it.slice.reg == stack);
        let message =
            format!("`{}` is used while the stack pointer is moved", block.operand_name(index));
        (matches!(place.base, Base::Local(_)) && !pops).then(|| {
            Draft::new(Rule::UnbalancedStack, message)
                .labels(block.at(touch.step, "used here"))
                .label(Place::Operand(index), "a local variable")
                .consequence("Without a frame pointer, the operand then names other memory.")
                .repair("pass the value or its address in a register")
                .note_if(true)
        })
    })
}
