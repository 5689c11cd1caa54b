//! A store through a shared reference or to a constant; an access beyond the object pointed to.

use asmlens_flow::NodeId;
use asmlens_flow::values::{MemoryUse, Offset, Root};
use asmlens_inline::block::{Object, Place};
use asmlens_targets::effects::Flow;

use crate::analysis::Analysis;
use crate::draft::{Draft, Reporter, Violation};
use crate::{Documentation, Doubt, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "invalid-memory-access",
    severity: Severity::Warning,
    summary: "A store through a shared reference or to a constant, or an access beyond the object pointed to",
    explanation: "Asm may do with a pointer only what the code around it could. The compiler takes a constant, and
whatever a shared reference leads to outside an `UnsafeCell`, never to change, whatever the block
declares. An access that is wider than the variable behind the pointer reaches its neighbours. The rule
follows a pointer operand back to a variable, a literal or a reference; of other pointers it knows nothing.",
    language: "rust",
    bad: r#"pub fn control_word() -> u32 {
    let word = 0u32;
    unsafe { core::arch::asm!("stmxcsr [{}]", in(reg) &word) };
    word
}"#,
    good: r#"pub fn control_word() -> u32 {
    let mut word = 0u32;
    unsafe { core::arch::asm!("stmxcsr [{}]", in(reg) &mut word) };
    word
}"#,
};

/// An access through a pointer operand that its object does not allow.
struct InvalidAccess {
    operand: usize,
    node: NodeId,
    /// If it lies outside the object: its first and last bytes, and the object's size.
    overrun: Option<(i64, i64, u64)>,
}

impl Violation for InvalidAccess {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let (name, operand) = (block.operand_name(self.operand), Place::Operand(self.operand));
        let Some((first, last, size)) = self.overrun else {
            return Draft::new([&name], format!("the block writes through `{name}`, which is read-only"))
                .labels(block.at(self.node, "written here"))
                .label(operand, "points to a constant, or comes from a shared reference")
                .consequence("The compiler takes the memory to keep its value, and may put it in a read-only section.")
                .repair("take the pointer from a mutable variable or reference");
        };
        Draft::new([&name], format!("the block reaches beyond the object that `{name}` points to"))
            .labels(block.at(self.node, format!("accesses bytes {first} to {last}")))
            .label(operand, format!("the object has {size} bytes"))
            .consequence("The other bytes belong to another variable, or are not mapped.")
            .repair("point to an object that is large enough, or narrow the access")
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let mut found: Vec<_> =
        block.facts.memory_uses.iter().filter_map(|it| judge(block, it)).collect();
    found.sort_by_key(|(access, doubt)| (access.operand, doubt.is_some(), access.node));
    found.dedup_by_key(|(access, _)| access.operand);
    for (access, doubt) in found {
        report.add(access).doubt(doubt);
    }
}

fn judge(block: &Analysis<'_>, used: &MemoryUse) -> Option<(InvalidAccess, Option<Doubt>)> {
    let (operand, object) = used.pointer.roots.iter().find_map(|&root| object_at(block, root))?;
    let is_forbidden = object.is_read_only && used.access.writes && !used.is_idle;
    let overrun = overrun(used, object).filter(|_| !is_forbidden);
    if !is_forbidden && overrun.is_none() {
        return None;
    }
    // A length or a mask may keep the access within bounds.
    let mut before = block.code.preceding(used.node).map(|id| &block.code[id].effects);
    let is_guarded = overrun.is_some()
        && (block.code[used.node].effects.predicate.is_some()
            || before.any(|it| matches!(it.flow, Flow::Branch(_))));
    let doubt = Doubt::PathCondition.when(is_guarded).or(block.doubt_about_memory(used));
    Some((InvalidAccess { operand, node: used.node, overrun }, doubt))
}

/// The operand whose value `root` is, and what that points to.
fn object_at(block: &Analysis<'_>, root: Root) -> Option<(usize, Object)> {
    let index = match root {
        Root::Register(reg) => block.declared.living_in(reg).find(|(_, slot)| slot.is_input)?.0,
        Root::Symbol(symbol) => block.operand_of(symbol)?,
    };
    let slot = &block.declared.slots[index];
    let object = block.asm.operands[index].value.object?;
    (!slot.is_memory() || slot.allows.address).then_some((index, object))
}

fn overrun(used: &MemoryUse, object: Object) -> Option<(i64, i64, u64)> {
    let (Offset::Exact(offset), [_]) = (used.pointer.offset, &used.pointer.roots[..]) else {
        return None;
    };
    let (first, size) = (object.offset?.checked_add(offset)?, object.size?);
    let last = first.checked_add(i64::from(used.access.size?) - 1)?;
    (first < 0 || u64::try_from(last).is_ok_and(|last| last >= size)).then_some((first, last, size))
}
