//! Memory is touched that no operand covers, or `nomem` or `readonly` is broken.

use asmlens_inline::block::{
    Address, Base, Constant, Edit, ItemKind, Kind, Place, Promise, TypeKind,
};
use asmlens_targets::effects::SideEffect;
use asmlens_targets::mc::Definition;

use crate::analysis::Analysis;
use crate::coverage::{Coverage, Operands, target};
use crate::draft::Draft;
use crate::flow::{Offset, Root, Touch};
use crate::{Documentation, Rule, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "missing-memory-clobber",
    severity: Severity::Warning,
    summary: "Memory is touched that no operand covers, or `nomem` or `readonly` is broken",
    explanation: r#"Passing a pointer in a register does not tell the compiler that the memory behind it is used. It
may delay or drop a store before the block, and reuse a value loaded earlier after it. Declare the
memory as an operand that is large enough, or add a `"memory"` clobber; `volatile` is not enough,
unless the memory is volatile too. `"=m"(*p)` covers one element, and `"=m"(*(char (*)[n])p)` all `n`.
A pointer that is passed to a system call counts as a use of its memory.
In Rust, `nomem` also promises that the block does not synchronise, which rules out a fence."#,
    language: "c",
    bad: r#"void store(long *p, long value) {
    __asm__ volatile("movq %1, (%0)" : : "r"(p), "r"(value));
}"#,
    good: r#"void store(long *p, long value) {
    __asm__ volatile("movq %1, (%0)" : : "r"(p), "r"(value) : "memory");
}"#,
};

/// Something that a block does to memory, and that its declarations do not admit.
struct Breach {
    is_doubtful: bool,
    /// Of two, the write is the one to report.
    only_reads: bool,
    step: usize,
    /// What the block does, as a clause.
    deed: &'static str,
    /// The operand that comes closest to covering it.
    operand: Option<usize>,
}

pub(super) fn check(block: &Analysis<'_>, drafts: &mut Vec<Draft>) {
    let promise =
        [Promise::NoMem, Promise::ReadOnly].into_iter().find(|&it| block.asm.promises(it));
    let is_free = if block.is_rust() { promise.is_none() } else { block.declared.clobbers_memory };
    if is_free {
        return;
    }
    let operands = Operands::new(block);
    let touches = block.facts.touches.iter().filter_map(|touch| access(block, &operands, touch));
    let breaches = touches
        .chain(unseen(block))
        .filter(|it| !it.only_reads || promise != Some(Promise::ReadOnly));
    let Some(breach) = breaches.min_by_key(|it| (it.is_doubtful, it.only_reads, it.step)) else {
        return;
    };
    let Breach { step, deed, .. } = breach;
    let draft = match promise {
        Some(promise) => {
            let is_pure = block.asm.promises(Promise::Pure);
            let mut edits = vec![Edit::RemovePromise(promise)];
            // What a callee or the kernel does, we cannot see.
            let is_seen = block.facts.calls.is_empty()
                && !block
                    .listing
                    .instructions()
                    .any(|(_, step)| step.effects.side_effect == Some(SideEffect::SystemCall));
            let is_readonly = breach.only_reads && is_seen;
            edits.extend(is_readonly.then_some(Edit::AddPromise(Promise::ReadOnly)));
            edits.extend((is_pure && !is_readonly).then_some(Edit::RemovePromise(Promise::Pure)));
            Draft::new(
                Rule::MissingMemoryClobber,
                format!("the block {deed}, in spite of `{}`", promise.name()),
            )
            .labels(block.at(step, ""))
            .label(Place::Promise(promise), "promised here")
            .repair(match is_readonly {
                true => "use `readonly` instead".into(),
                false => format!("remove `{}`", promise.name()),
            })
            .fix(Safety::Safe, edits)
        }
        None => {
            let draft = Draft::new(
                Rule::MissingMemoryClobber,
                format!("the block {deed}, and does not declare it"),
            )
            .labels(block.at(step, ""))
            .repair("add `\"memory\"` to the clobbers, or declare the memory as an operand")
            .fix(Safety::Safe, [Edit::AddClobber("memory".into())]);
            match breach.operand.map(|index| (index, block.declared.slots[index].size)) {
                Some((index, Some(size))) => {
                    draft.label(Place::Operand(index), format!("covers {size} bytes"))
                }
                _ => draft.label(Place::Clobbers, "no `\"memory\"` here"),
            }
        }
    };
    let consequence = match breach.only_reads {
        true => "The compiler may delay or drop a store that the block should see.",
        false => "The compiler may move loads and stores across the block, and reuse stale values.",
    };
    drafts.push(draft.consequence(consequence).note_if(breach.is_doubtful));
}

/// Fences, and what the kernel or a callee may do.
fn unseen<'a>(block: &'a Analysis<'_>) -> impl Iterator<Item = Breach> + 'a {
    let has_memory_operand = block.slots().any(|(_, slot)| slot.is_memory());
    let passes_pointer = block.slots().any(|(index, slot)| {
        let value = &block.asm.operands[index].value;
        let base = value.points_to.as_ref().map(|address| &address.base);
        let is_address = matches!(value.ty.kind, TypeKind::Pointer | TypeKind::Aggregate)
            || matches!(base, Some(Base::Local(_) | Base::Static(_)));
        let is_constant = matches!(value.constant, Some(Constant::Integer(_)))
            || matches!(base, Some(Base::Static(name)) if name.starts_with('"'));
        slot.is_input && is_address && !is_constant
    });
    let reached = block.listing.instructions().filter(|&(at, _)| block.facts.leaves(at));
    let effects = reached.filter_map(move |(step, instruction)| {
        let (deed, is_doubtful, only_reads) = match instruction.effects.side_effect? {
            SideEffect::Barrier if !has_memory_operand => {
                ("orders memory accesses", !block.is_rust(), false)
            }
            SideEffect::SystemCall if passes_pointer && !has_memory_operand => {
                ("passes a pointer to the kernel", !block.knows_system_calls(), true)
            }
            _ => return None,
        };
        Some(Breach { is_doubtful, only_reads, step, deed, operand: None })
    });
    let calls = block
        .facts
        .calls
        .iter()
        .filter(|call| block.facts.leaves(call.step) && block.knows_callee(call));
    effects.chain(calls.map(|call| Breach {
        is_doubtful: true,
        only_reads: true,
        step: call.step,
        deed: "calls a function that may use memory",
        operand: None,
    }))
}

fn access(block: &Analysis<'_>, operands: &Operands<'_>, touch: &Touch) -> Option<Breach> {
    let (access, pointer) = (&touch.access, &touch.pointer);
    let writes = access.writes && !touch.is_idle;
    if access.address.constant_pool || !writes && is_constant(block, touch) {
        return None;
    }
    let mut is_doubtful = !block.facts.leaves(touch.step) || block.may_fault(touch.step) || block.is_volatile(touch)
        // GCC takes basic asm to clobber memory, though clang does not.
        || block.asm.kind == Kind::Basic;
    if block.facts.is_on_stack(pointer) {
        // Below the stack pointer's first value, the memory is the block's own.
        if !writes || !matches!(pointer.offset, Offset::Exact(0..)) {
            return None;
        }
    } else if access.address.thread_relative
        && block.memory_operand(touch).is_none_or(|it| block.declared.slots[it].allows.address)
    {
        if !writes {
            return None;
        }
        is_doubtful = true;
    }
    let (is_likely, operand) = match operands.coverage(touch, writes) {
        Coverage::Covered => return None,
        Coverage::Unsure(operand) => (false, operand),
        Coverage::Uncovered(operand) => (true, operand),
    };
    let deed = match (writes, operand.is_some()) {
        (true, false) => "writes memory",
        (false, false) => "reads memory",
        (true, true) => "writes outside a memory operand",
        (false, true) => "reads outside a memory operand",
    };
    let is_guess = operand.is_some() && block.guesses_number(block.step(touch.step).span);
    Some(Breach {
        is_doubtful: is_doubtful || !is_likely || is_guess,
        only_reads: !writes,
        step: touch.step,
        deed,
        operand,
    })
}

/// Whether an access is to data of the block's own, or to an item that never changes.
fn is_constant(block: &Analysis<'_>, touch: &Touch) -> bool {
    let is_constant_item =
        |name: &str| matches!(block.items.get(name), Some((ItemKind::Constant, _)));
    let is_here = touch.pointer.roots.is_empty()
        && touch.access.address.inexact
        && touch.access.address.base.is_none();
    is_here
        || touch.pointer.roots.iter().any(|&root| match (root, target(block, root)) {
            (Root::Symbol(symbol), _)
                if block.context().definition(symbol) != Definition::Undefined =>
            {
                true
            }
            (_, Some(Address { base: Base::Static(name), .. })) => {
                name.starts_with('"') || is_constant_item(&name)
            }
            _ => false,
        })
}
