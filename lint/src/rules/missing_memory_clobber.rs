//! Memory is touched that no operand covers, or `nomem` or `readonly` is broken.

use asmlens_flow::NodeId;
use asmlens_flow::values::{MemoryUse, Root};
use asmlens_inline::block::{
    Address, Base, Constant, Edit, ItemKind, Kind, Place, Promise, TypeKind,
};
use asmlens_targets::effects::{Action, SideEffect};
use asmlens_targets::mc::Definition;

use crate::analysis::Analysis;
use crate::contract::MemoryRights;
use crate::coverage::{Coverage, Operands, target};
use crate::draft::{Condition, Draft, Reporter, Violation};
use crate::{Documentation, Doubt, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "missing-memory-clobber",
    severity: Severity::Warning,
    summary: "Memory is touched that no operand covers, or `nomem` or `readonly` is broken",
    explanation: r#"Passing a pointer in a register does not tell the compiler that the memory behind it is used. It
may delay or drop a store before the block, and reuse a value loaded earlier after it. Declare the
memory as an operand that is large enough, or add a `"memory"` clobber; `volatile` is not enough,
unless the memory is volatile too. `"=m"(*p)` covers one element, and `"=m"(*(char (*)[n])p)` all `n`.
A pointer that is passed to a system call counts as a use of its memory. A block that masks interrupts
guards the accesses around it, so it needs the clobber too, unless a compiler barrier stands beside it.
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
struct UndeclaredAccess {
    only_reads: bool,
    node: NodeId,
    /// What the block does, as a clause.
    deed: &'static str,
    /// The operand that comes closest to covering it.
    operand: Option<usize>,
}

impl Violation for UndeclaredAccess {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let draft = |fault: &str| {
            Draft::new([self.deed], format!("the block {}, {fault}", self.deed))
                .labels(block.at(self.node, ""))
        };
        let draft = if let MemoryRights::Limited(promise) = block.contract.memory {
            // What a callee or the kernel does, we cannot see.
            let is_readonly = self.only_reads
                && block.facts.calls.is_empty()
                && !block.effects().any(|it| it.side_effect == Some(SideEffect::SystemCall));
            let (repair, second_edit) = match is_readonly {
                true => {
                    ("use `readonly` instead".into(), Some(Edit::AddPromise(Promise::ReadOnly)))
                }
                false => (
                    format!("remove `{}`", promise.name()),
                    block.contract.is_pure.then_some(Edit::RemovePromise(Promise::Pure)),
                ),
            };
            draft(&format!("in spite of `{}`", promise.name()))
                .label(Place::Promise(promise), "promised here")
                .repair(repair)
                .fix(Safety::Safe, [Edit::RemovePromise(promise)].into_iter().chain(second_edit))
        } else {
            let (place, label) =
                match self.operand.map(|index| (index, block.declared.slots[index].size)) {
                    Some((index, Some(size))) => {
                        (Place::Operand(index), format!("covers {size} bytes"))
                    }
                    _ => (Place::Clobbers, "no `\"memory\"` here".into()),
                };
            draft("and does not declare it")
                .label(place, label)
                .repair("add `\"memory\"` to the clobbers, or declare the memory as an operand")
                .fix(Safety::Safe, [Edit::AddClobber("memory".into())])
        };
        draft.consequence(match self.only_reads {
            true => "The compiler may delay or drop a store that the block should see.",
            false => {
                "The compiler may move loads and stores across the block, and reuse stale values."
            }
        })
    }
}

const MASKS: &str = "masks or unmasks interrupts";

type Found = (UndeclaredAccess, Option<Doubt>);

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    if block.contract.memory == MemoryRights::Any {
        return;
    }
    let (operands, may_read) =
        (Operands::new(block), block.contract.memory == MemoryRights::Limited(Promise::ReadOnly));
    let seen = block.facts.memory_uses.iter().filter_map(|used| access(block, &operands, used));
    let found = seen.chain(unseen(block)).filter(|(it, _)| !(it.only_reads && may_read));
    if let Some((access, doubt)) =
        found.min_by_key(|(it, doubt)| (doubt.is_some(), it.only_reads, it.node))
    {
        let condition =
            if access.deed == MASKS { Condition::NoBarrierBeside } else { Condition::Always };
        report.add(access).doubt(doubt).only_if(condition);
    }
}

/// Fences, and what the kernel or a callee may do.
fn unseen<'a>(block: &'a Analysis<'_>) -> impl Iterator<Item = Found> + 'a {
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
    let found = |node, deed, only_reads, doubt| {
        (UndeclaredAccess { only_reads, node, deed, operand: None }, doubt)
    };
    let effects =
        block.leaving().filter(move |_| !has_memory_operand).filter_map(move |(node, effects)| {
            Some(match effects.side_effect? {
                _ if matches!(
                    effects.action,
                    Some(
                        Action::MasksInterrupts
                            | Action::UnmasksInterrupts
                            | Action::SetsInterruptMask
                    )
                ) && !block.asm.function.has_fence =>
                {
                    found(
                        node,
                        MASKS,
                        false,
                        Doubt::CompilerCovers.when(block.asm.kind == Kind::Basic),
                    )
                }
                SideEffect::Barrier => {
                    let doubt =
                        Doubt::Barrier.when(block.contract.memory == MemoryRights::Operands);
                    found(node, "orders memory accesses", false, doubt)
                }
                SideEffect::SystemCall if passes_pointer => {
                    let doubt = Doubt::SystemCallConvention.when(!block.knows_system_calls());
                    found(node, "passes a pointer to the kernel", true, doubt)
                }
                _ => return None,
            })
        });
    let calls = block.facts.calls.iter().filter(|call| {
        block.facts.leaves[call.node] && block.callee(call.callee).convention.is_some()
    });
    effects.chain(calls.map(move |call| {
        found(call.node, "calls a function that may use memory", true, Some(Doubt::CalleeBody))
    }))
}

fn access(block: &Analysis<'_>, operands: &Operands<'_>, used: &MemoryUse) -> Option<Found> {
    let access = &used.access;
    let writes = access.writes && !used.is_idle;
    let is_thread_local = access.address.thread_relative
        && block.memory_operand(used).is_none_or(|it| block.declared.slots[it].allows.address);
    // The stack is for `red-zone`.
    if access.address.constant_pool
        || block.is_in_frame(used)
        || !writes && (is_thread_local || is_constant(block, used))
    {
        return None;
    }
    let (is_sure, operand) = match operands.coverage(used, writes) {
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
    let doubt = (block.doubt_about_memory(used))
        .or(Doubt::NeverReturns.when(!block.facts.leaves[used.node]))
        .or(Doubt::ThreadPointer.when(is_thread_local))
        // GCC takes basic asm to clobber memory, though clang does not.
        .or(Doubt::CompilerCovers.when(block.asm.kind == Kind::Basic))
        .or(Doubt::Extent.when(!is_sure));
    Some((UndeclaredAccess { only_reads: !writes, node: used.node, deed, operand }, doubt))
}

/// Whether an access is to data of the block's own, or to an item that never changes.
fn is_constant(block: &Analysis<'_>, used: &MemoryUse) -> bool {
    let is_constant_item =
        |name: &str| block.items.get(name).is_some_and(|item| item.kind == ItemKind::Constant);
    let is_here = used.pointer.roots.is_empty()
        && used.access.address.inexact
        && used.access.address.base.is_none();
    is_here
        || used.pointer.roots.iter().any(|&root| match (root, target(block, root)) {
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
