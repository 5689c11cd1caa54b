//! Memory is touched that no operand covers, or `nomem` or `readonly` is broken.

use asmlens_inline::block::{
    Address, Base, Constant, Edit, ItemKind, Kind, Place, Promise, TypeKind,
};
use asmlens_targets::effects::SideEffect;
use asmlens_targets::mc::Definition;

use crate::analysis::Analysis;
use crate::draft::Draft;
use crate::flow::{Offset, Root, Touch};
use crate::{Documentation, Rule, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "missing-memory-clobber",
    severity: Severity::Warning,
    summary: "Memory is touched that no operand covers, or `nomem` or `readonly` is broken",
    explanation: r#"Passing a pointer in a register does not tell the compiler that the memory behind it is used. It
may delay or drop a store before the block, and reuse a value loaded earlier after it. Declare the
memory as an operand that is large enough, or add a `"memory"` clobber; `volatile` is not enough.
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
    if if block.is_rust() { promise.is_none() } else { block.declared.clobbers_memory } {
        return;
    }
    let touches = block.facts.touches.iter().filter_map(|touch| access(block, touch));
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

fn access(block: &Analysis<'_>, touch: &Touch) -> Option<Breach> {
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
    let (is_likely, operand) = match coverage(block, touch, writes) {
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

/// What the program knows a root to point to.
fn target(block: &Analysis<'_>, root: Root) -> Option<Address> {
    let operand = match root {
        Root::Register(reg) => block.declared.addressed_by(reg).or_else(|| {
            block.declared.living_in(reg).find(|(_, slot)| slot.is_input).map(|(index, _)| index)
        }),
        Root::Symbol(symbol) => block.operand_of(symbol),
    };
    let known = operand.and_then(|index| {
        let (slot, value) = (&block.declared.slots[index], &block.asm.operands[index].value);
        if slot.is_memory() && !slot.allows.address {
            value.lives_at.clone()
        } else {
            value.points_to.clone()
        }
    });
    known.or_else(|| match root {
        Root::Symbol(symbol) => {
            Some(Address { base: Base::Static(block.source_name(symbol)?), offset: Some(0) })
        }
        Root::Register(_) => None,
    })
}

/// Whether the memory operands cover an access; if not, the one that it overruns.
enum Coverage {
    Covered,
    Unsure(Option<usize>),
    Uncovered(Option<usize>),
}

fn coverage(block: &Analysis<'_>, touch: &Touch, writes: bool) -> Coverage {
    let direct =
        block.memory_operand(touch).filter(|&index| !block.declared.slots[index].allows.address);
    let operands = || block.slots().filter(|(_, slot)| slot.is_memory() && !slot.allows.address);
    // Using an operand itself in the wrong direction is for other rules.
    let usable = operands().filter(|&(index, slot)| {
        Some(index) == direct
            || if writes { slot.is_output } else { slot.is_input || touch.was_stored }
    });
    let place = |index: usize| block.asm.operands[index].value.lives_at.as_ref();
    let targets: Vec<Address> =
        touch.pointer.roots.iter().filter_map(|&root| target(block, root)).collect();

    // Where each operand starts, counted from the root of the access.
    let mut spans: Vec<(Option<i64>, Option<u64>, usize)> = Vec::new();
    let mut has_stray = false;
    for (index, slot) in usable {
        let same = place(index)
            .and_then(|own| Some((own, targets.iter().find(|it| it.base == own.base)?)));
        match same {
            _ if Some(index) == direct => spans.push((Some(0), slot.size, index)),
            Some((own, target)) => {
                spans.push((
                    own.offset.zip(target.offset).map(|(a, b)| a.wrapping_sub(b)),
                    slot.size,
                    index,
                ));
            }
            None => has_stray |= is_stray(block, index),
        }
    }
    spans.sort_unstable();
    let Some(&(.., nearest)) = spans.first() else {
        return match has_stray {
            true => Coverage::Covered,
            false if !writes && is_written_first(block, touch) => Coverage::Unsure(None),
            false => Coverage::Uncovered(None),
        };
    };
    let (Offset::Exact(start), Some(size)) = (touch.pointer.offset, touch.access.size) else {
        let is_scalar = |&(_, size, index): &(_, Option<u64>, usize)| {
            size.is_some() && block.asm.operands[index].value.ty.kind != TypeKind::Aggregate
        };
        let is_sweep = direct.is_none() && !has_stray && spans.iter().all(is_scalar);
        return if is_sweep { Coverage::Unsure(Some(nearest)) } else { Coverage::Covered };
    };
    let mut covered_to = start;
    for &(from, length, _) in &spans {
        match from.zip(length) {
            Some((from, length)) if from <= covered_to => {
                covered_to = covered_to.max(from.saturating_add(length as i64))
            }
            Some(_) => {}
            None => return Coverage::Covered,
        }
    }
    match covered_to >= start.saturating_add(size.into()) || has_stray {
        true => Coverage::Covered,
        false => Coverage::Uncovered(direct.or(Some(nearest))),
    }
}

/// Whether a memory operand is there only to declare memory, and no pointer is known to lead to
/// it. The program may know that one does.
fn is_stray(block: &Analysis<'_>, index: usize) -> bool {
    let is_printed =
        block.facts.touches.iter().any(|touch| block.memory_operand(touch) == Some(index));
    let is_pointed_to = block.asm.operands[index].value.lives_at.as_ref().is_some_and(|place| {
        let mut pointers = block.slots().filter(|(_, slot)| slot.is_input && !slot.is_memory());
        pointers.any(|(it, _)| {
            block.asm.operands[it].value.points_to.as_ref().is_some_and(|to| to.base == place.base)
        })
    });
    !is_printed && !is_pointed_to
}

/// Whether a read may be of what an earlier instruction wrote through the same pointer.
fn is_written_first(block: &Analysis<'_>, read: &Touch) -> bool {
    let mut earlier = block.facts.touches.iter().take_while(|touch| touch.step < read.step);
    block.slots().any(|(_, slot)| slot.is_memory())
        && earlier.any(|touch| touch.access.writes && touch.pointer.roots == read.pointer.roots)
}
