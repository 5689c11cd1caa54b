//! Whether a copy stores over something that the function keeps below the stack pointer.

use asmlens_flow::compiled::{Need, Reference, Storage};
use asmlens_flow::values::Offset;
use asmlens_targets::effects::{Bank, Flow, Machine, Reg};

use super::{InBuild, Instance, harmless};

/// No red zone is larger.
const MAX_DEPTH: i64 = 512;

pub(super) fn check(copy: &Instance<'_>) -> InBuild {
    let (block, output, site) = (copy.block, copy.output, copy.site);
    if copy.fault.subject != ["below"] {
        return InBuild::unknown("what lies in the function's frame is not followed");
    }
    let found = copy.examination.pointers(site).zip(output.regions[site.region].bounds);
    let found = found.and_then(|(pointers, (start, _))| {
        Some((pointers.stack_pointer(start)?, pointers, output.function_of(start)?))
    });
    let Some((top, pointers, function)) = found else {
        return InBuild::unknown("the stack pointer cannot be followed to the block");
    };

    let stores = block
        .facts
        .memory_uses
        .iter()
        .filter(|it| it.access.writes && !it.is_idle && block.facts.is_on_stack(&it.pointer));
    let (mut result, mut is_exact) = (harmless(), block.facts.calls.is_empty());
    for store in stores {
        let real = copy.allocation.pairs.iter().find(|it| it.0 == store.node);
        let (Offset::Exact(offset), Some(size @ 1..=64), Some(&(_, real))) =
            (store.pointer.offset, store.access.size, real)
        else {
            is_exact = false;
            continue;
        };
        let need = match copy
            .need(Storage::Stack(&pointers, top.plus(offset)), u64::MAX >> (64 - size))
        {
            Need::Needed { set: None, .. } => Need::Unsure("nothing is seen to store there".into()),
            need => need,
        };
        let what = format!("the {size} bytes at {offset} from the stack pointer");
        result = result.or_graver(copy.destroys(&what, real, need));
    }

    // The search sees only accesses at fixed places.
    let own = || output.nodes_of(function).filter(|&id| output.region_of(id).is_none());
    let is_leaf = !own().any(|id| matches!(output.code[id].effects.flow, Flow::Call(_)));
    let frame = [true, false].map(|it| {
        Reg::new(
            Bank::General,
            (output.machine.registers().frame_pointer)(output.machine.target(), it),
        )
    });
    let entry = output.nodes_of(function).find_map(|id| pointers.stack_pointer(id));
    let is_below =
        |it: &Reference| it.at.minus(top).is_some_and(|at| (-MAX_DEPTH..0).contains(&at));
    let may_reach_below = |it: &Reference| {
        let sets_frame =
            output.code[it.node].effects.writes.iter().any(|it| frame.contains(&it.slice.reg));
        let is_in_stack =
            [Some(top), entry].into_iter().flatten().any(|base| it.at.minus(base).is_some());
        match it.at.minus(top) {
            Some(_) if it.size.is_some() => {
                !is_exact && is_below(it) && pointers.stack_pointer(it.node) == Some(top)
            }
            Some(_) => is_below(it) || is_leaf && !sets_frame,
            // The stack pointer has been aligned or lowered since.
            None => is_in_stack && is_leaf && !(sets_frame && it.size.is_none()),
        }
    };
    let has_operand_below = block.slots().any(|it| it.1.allows.memory)
        && own().flat_map(|it| pointers.at(it)).any(is_below);
    let stack = output.machine.stack_pointer().reg;
    let is_lost = is_leaf && output.functions[function].name.contains(".cold")
        || own().any(|id| {
            let effects = &output.code[id].effects;
            let copies_stack =
                effects.reads.iter().any(|it| it.slice.reg == stack) && effects.memory.is_empty();
            is_leaf
                && copies_stack
                && pointers.at(id).is_empty()
                && effects.writes.iter().any(|it| it.slice.reg != stack)
        });
    if has_operand_below || is_lost || own().flat_map(|it| pointers.at(it)).any(may_reach_below) {
        return result.or_graver(InBuild::unknown(
            "the function may keep something below the stack pointer",
        ));
    }
    match block.facts.calls.is_empty() || !block.contract.policy.aligns_stack {
        true => result,
        false => result.or_graver(InBuild::unknown("the stack may not be aligned for its call")),
    }
}
