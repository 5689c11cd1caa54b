//! Flags change without `"cc"`, or `preserves_flags` is broken.

use asmlens_flow::NodeId;
use asmlens_flow::values::ChangeKind;
use asmlens_inline::block::{Edit, Place, Promise};
use asmlens_targets::effects::{self, Bank, Flags, Machine};

use crate::analysis::Analysis;
use crate::draft::{Draft, Reporter, Violation};
use crate::{Documentation, Doubt, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "flags-clobbered",
    severity: Severity::Warning,
    summary: r#"Flags change without `"cc"`, or `preserves_flags` is broken"#,
    explanation: "The compiler may compare before the block and branch after it. On x86, C compilers take every asm
statement to change the flags, so there the rule applies only to Rust.",
    language: "rust",
    bad: r#"pub fn next(mut x: u64) -> u64 {
    unsafe { core::arch::asm!("inc {}", inout(reg) x, options(nostack, preserves_flags)) };
    x
}"#,
    good: r#"pub fn next(mut x: u64) -> u64 {
    unsafe { core::arch::asm!("inc {}", inout(reg) x, options(nostack)) };
    x
}"#,
};

struct FlagsClobbered {
    flags: Flags,
    /// Which flags, or which register that counts as one.
    names: String,
    changed_at: NodeId,
}

impl Violation for FlagsClobbered {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let labels = block.at(self.changed_at, format!("changes {}", self.names));
        let draft = |message: &str| Draft::new(["flags"], message).labels(labels);
        let (policy, quirks) = (block.contract.policy, &block.machine.registers().quirks);
        let register = quirks.flags_register.filter(|_| Flags::STATUS.intersects(self.flags));
        let draft = match block.asm.promises(Promise::PreservesFlags) {
            _ if let Some(name) = register => {
                draft(&format!("`{name}` changes, but is not declared"))
                    .label(Place::Clobbers, "not declared here")
                    .repair(format!("add `{}`{}", (policy.clobber)(name), policy.clobber_list))
                    .fix(Safety::Safe, [Edit::AddClobber(name.into())])
            }
            true => draft("the flags change, in spite of `preserves_flags`")
                .label(Place::Promise(Promise::PreservesFlags), "promised here")
                .repair("remove `preserves_flags`")
                .fix(Safety::Safe, [Edit::RemovePromise(Promise::PreservesFlags)]),
            false => draft("the flags change, but are not declared")
                .label(Place::Clobbers, "no `\"cc\"` here")
                .repair("add `\"cc\"` to the clobbers")
                .fix(Safety::Safe, [Edit::AddClobber("cc".into())]),
        };
        draft.consequence(
            "The compiler may compare before the block, and branch on the result after it.",
        )
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let mut changes = Vec::new();
    for exit in block.resumptions() {
        for (index, flag) in (block.contract.kept_flags - Flags::DIRECTION).iter() {
            let Some(change) = exit.state.flags[index].change else { continue };
            let doubt = match change.kind {
                ChangeKind::Callee if block.callee_at(change.node).keeps_flags => continue,
                ChangeKind::Callee => None,
                _ => block.doubt(change),
            };
            // Arithmetic raises these in passing, but a write to their register is meant to change them.
            let effects = &block.code[change.node].effects;
            let is_in_passing = effects.side_effect.is_none()
                && effects.transfers.iter().all(|it| it.to != effects::Place::Flags);
            let doubt =
                doubt.or(Doubt::FloatStatus.when(flag == Flags::FLOAT_EXCEPTIONS && is_in_passing));
            changes.push((doubt, change, flag));
        }
    }
    if let Some(fault) = changed_condition(block) {
        report.add(fault);
        return;
    }
    let Some(&(doubt, change, _)) = changes.iter().min_by_key(|it| (it.0.is_some(), it.1)) else {
        return;
    };
    let flags = changes.iter().filter(|it| it.1 == change).fold(Flags::NONE, |all, it| all | it.2);
    let names = block.flag_names(flags);
    report.add(FlagsClobbered { flags, names, changed_at: change.node }).doubt(doubt);
}

/// A write to a condition register, where `preserves_flags` covers those.
fn changed_condition(block: &Analysis<'_>) -> Option<FlagsClobbered> {
    let is_promised = block.asm.promises(Promise::PreservesFlags)
        && block.machine.registers().quirks.conditions_are_flags
        && block.resumptions().next().is_some();
    block.code.instructions().filter(|_| is_promised).find_map(|(id, node)| {
        let write = node.effects.writes.iter().find(|it| it.slice.reg.bank == Bank::Condition)?;
        let names = format!("`{}`", block.machine.name(write.slice));
        Some(FlagsClobbered { flags: Flags::NONE, names, changed_at: id })
    })
}
