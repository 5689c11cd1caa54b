//! Whether a block's memory operands cover an access: by pointer, direction and size.

use asmlens_flow::values::{MemoryUse, Offset, Root};
use asmlens_inline::block::{Address, Base, TypeKind, Value};

use crate::analysis::Analysis;

/// What the program knows a root to point to.
pub(crate) fn target(block: &Analysis<'_>, root: Root) -> Option<Address> {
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
pub(crate) enum Coverage {
    Covered,
    Unsure(Option<usize>),
    Uncovered(Option<usize>),
}

/// A block's memory operands.
pub(crate) struct Operands<'a> {
    block: &'a Analysis<'a>,
    /// For each operand, whether it [is stray](is_stray).
    strays: Vec<bool>,
}

impl<'a> Operands<'a> {
    pub(crate) fn new(block: &'a Analysis<'a>) -> Self {
        let strays = block.slots().map(|(index, slot)| slot.is_memory() && is_stray(block, index));
        Self { block, strays: strays.collect() }
    }

    pub(crate) fn coverage(&self, used: &MemoryUse, writes: bool) -> Coverage {
        let block = self.block;
        let direct =
            block.memory_operand(used).filter(|&index| !block.declared.slots[index].allows.address);
        let operands =
            || block.slots().filter(|(_, slot)| slot.is_memory() && !slot.allows.address);
        // Using an operand itself in the wrong direction is for other rules.
        let usable = operands().filter(|&(index, slot)| {
            Some(index) == direct
                || if writes { slot.is_output } else { slot.is_input || used.was_stored }
        });
        let place = |index: usize| block.asm.operands[index].value.lives_at.as_ref();
        let targets: Vec<Address> =
            used.pointer.roots.iter().filter_map(|&root| target(block, root)).collect();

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
                None => has_stray |= self.strays[index] && !is_elsewhere(block, index, used),
            }
        }
        spans.sort_unstable();
        let Some(&(.., nearest)) = spans.first() else {
            return match has_stray {
                true => Coverage::Covered,
                false if !writes && used.may_be_stored && operands().next().is_some() => {
                    Coverage::Unsure(None)
                }
                false => Coverage::Uncovered(None),
            };
        };
        let (Offset::Exact(start), Some(size)) = (used.pointer.offset, used.access.size) else {
            let is_scalar = |&(_, size, index): &(_, Option<u64>, usize)| {
                size.is_some() && block.asm.operands[index].value.ty.kind != TypeKind::Aggregate
            };
            // No loop or `rep` stays within one scalar, though a bit offset or a mask may.
            let is_sweep = used.pointer.offset == Offset::Unknown
                || block.code[used.node]
                    .effects
                    .writes
                    .iter()
                    .any(|it| Some(it.slice) == used.access.address.base);
            return match !has_stray && spans.iter().all(is_scalar) {
                true if is_sweep && direct.is_none() => Coverage::Uncovered(Some(nearest)),
                true => Coverage::Unsure(Some(nearest)),
                false => Coverage::Covered,
            };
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
}

/// Whether a memory operand is there only to declare memory, and no pointer is known to lead to
/// it. The program may know that one does.
fn is_stray(block: &Analysis<'_>, index: usize) -> bool {
    let is_printed =
        block.facts.memory_uses.iter().any(|used| block.memory_operand(used) == Some(index));
    let is_pointed_to = block.asm.operands[index].value.lives_at.as_ref().is_some_and(|place| {
        let mut pointers = block.slots().filter(|(_, slot)| slot.is_input && !slot.is_memory());
        pointers.any(|(it, _)| {
            block.asm.operands[it].value.points_to.as_ref().is_some_and(|to| to.base == place.base)
        })
    });
    !is_printed && !is_pointed_to
}

/// Whether an access goes through a pointer that the program has no reason to think leads to a
/// memory operand: each comes from a parameter or a variable of its own.
fn is_elsewhere(block: &Analysis<'_>, operand: usize, used: &MemoryUse) -> bool {
    let is_independent = |value: &Value, place: &Option<Address>| {
        place.as_ref().is_some_and(|it| value.is_parameter || !matches!(it.base, Base::Pointer(_)))
    };
    let pointers = used.pointer.roots.iter().filter_map(|&root| match root {
        Root::Register(reg) => {
            block.declared.living_in(reg).find(|it| it.1.is_input).map(|it| it.0)
        }
        Root::Symbol(symbol) => block.operand_of(symbol),
    });
    let mut pointers = pointers
        .map(|index| &block.asm.operands[index].value)
        .filter(|it| it.ty.kind != TypeKind::Integer)
        .peekable();
    let memory = &block.asm.operands[operand].value;
    is_independent(memory, &memory.lives_at)
        && pointers.peek().is_some()
        && pointers.all(|it| is_independent(it, &it.points_to))
}
