//! A register is changed, and is neither an output, nor a clobber, nor put back.

mod borrowed;
mod x87;

use std::collections::BTreeMap;

use asmlens_flow::values::{Change, ChangeKind, Undefined};
use asmlens_flow::{ByteMask, mask_of};
use asmlens_inline::block::{Edit, Place};
use asmlens_targets::effects::{Action, Bank, Operation, Reg, When};

use rustc_hash::FxHashSet;

use crate::analysis::Analysis;
use crate::draft::{Anchor, Draft, Reporter, Violation, list};
use crate::{Documentation, Doubt, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "missing-clobber",
    severity: Severity::Warning,
    summary: "A register is changed, and is neither an output, nor a clobber, nor put back",
    explanation:
        "The compiler does not read the template. It takes every register that is not an output or a
clobber to hold the same value afterwards, and may be keeping a variable there. Implicit results
are the usual cause: `mul` writes `rdx`, `cpuid` writes `rbx`, and `syscall` writes `rcx` and `r11`.
A register that is saved and restored in full needs no clobber, unless the compiler may give it to
an operand, or to the address of one. A call changes every scratch register of the callee's convention,
which comes from its declaration or from `asmlens.toml`; with neither, that is a note. On the x87 stack, each
value that the block pushes for itself needs a clobber. A context switch is one note.

A global or naked function must give back the callee-saved registers of its calling convention, in
full, and keep its return address. What its local helpers change counts as its own doing.",
    language: "c",
    bad: r#"long product(long a, long b) {
    __asm__("mulq %1" : "+a"(a) : "r"(b));
    return a;
}"#,
    good: r#"long product(long a, long b) {
    __asm__("mulq %1" : "+a"(a) : "r"(b) : "rdx");
    return a;
}"#,
};

/// The most instructions that one finding points at.
const MAX_LABELS: usize = 4;

/// The bytes of a vector register that a compiler uses without AVX.
const LOW_LANE: ByteMask = 0xffff;

/// Registers that change and share a repair, each with the bytes that do.
struct Undeclared(Vec<(Change, Reg, ByteMask)>);

impl Violation for Undeclared {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let names: Vec<String> =
            self.0.iter().flat_map(|&(_, reg, bytes)| block.clobber_names(reg, bytes)).collect();
        let mut changes = self.0.clone();
        changes.sort_unstable();
        let (kind, policy) = (changes[0].0.kind, block.contract.policy);
        let verb = match (kind, names.len()) {
            (ChangeKind::Callee | ChangeKind::Reloaded | ChangeKind::ByLeaf, _) => "may be",
            (_, 1) => "is",
            _ => "are",
        };
        let callee = (kind == ChangeKind::Callee).then(|| block.callee_at(changes[0].0.node));
        let convention =
            callee.and_then(|it| it.convention.clone().or((!it.is_known).then(|| "C".into())));
        let mut registers = self.0.iter().map(|change| change.1);
        let (repair, edits) = if policy.has_abi_clobber
            && let Some(abi) = convention
        {
            (format!("add `clobber_abi(\"{abi}\")`"), vec![Edit::AddClobberAbi(abi)])
        } else if let Some(reg) = registers.clone().find(|&reg| !block.contract.can_clobber(reg)) {
            (
                format!(
                    "save and restore `{}`, which the compiler reserves",
                    block.register_name(reg)
                ),
                Vec::new(),
            )
        } else {
            let is_refused = registers.any(|reg| block.is_off(reg));
            let edits = names.iter().cloned().map(Edit::AddClobber).filter(|_| !is_refused);
            let clobbers = list(names.iter().map(|name| (policy.clobber)(name)));
            (format!("add {clobbers}{}", policy.clobber_list), edits.collect())
        };
        let by_instruction = changes.chunk_by(|a, b| a.0 == b.0).take(MAX_LABELS);
        Draft::new(&names, format!("{} {verb} overwritten but not declared", list(&names)))
            .labels(by_instruction.flat_map(|changes| label(block, changes)))
            .label(Place::Clobbers, "not declared here")
            .consequence("The compiler may be keeping a value there, which is then lost.")
            .repair(repair)
            .fix(Safety::Safe, edits)
    }
}

/// What one instruction does to the registers that it changes.
fn label(block: &Analysis<'_>, changes: &[(Change, Reg, ByteMask)]) -> Vec<(Anchor, String)> {
    let (change, first, _) = changes[0];
    let node = &block.code[change.node];
    let writes = |reg| node.effects.writes.iter().filter(move |write| write.slice.reg == reg);
    let shown = list(changes.iter().flat_map(|&(_, reg, _)| {
        let bytes = writes(reg).map(|write| mask_of(write.slice)).reduce(|all, bytes| all | bytes);
        block.clobber_names(reg, bytes.unwrap_or(ByteMask::MAX))
    }));
    let message = match change.kind {
        ChangeKind::Callee => "the function that this calls may change any scratch register".into(),
        ChangeKind::System => format!("the result comes back in {shown}"),
        ChangeKind::Reloaded => "this may not bring back what was saved".into(),
        _ if writes(first).next().is_none() => format!("may also write {shown}"),
        _ if writes(first).any(|write| write.implicit) => {
            format!("`{}` also writes {shown}", node.mnemonic)
        }
        _ => format!("writes {shown}"),
    };
    block.at(change.node, message)
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    check_undeclared(block, report);
    check_groups(block, report);
    borrowed::check(block, report);
    x87::check(block, report);
}

fn check_undeclared(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let (declared, facts) = (&block.declared, &block.facts);
    let mut changes = BTreeMap::<Reg, (Change, ByteMask)>::new();
    for exit in block.resumptions() {
        for &reg in facts.registers.iter().filter(|reg| reg.bank != Bank::X87) {
            let Some(change) = facts.cell(&exit.state, reg).and_then(|it| it.change) else {
                continue;
            };
            let spoken_for = declared.writable(reg) | declared.owned(reg, |slot| slot.is_input);
            let bytes = facts.changed(&exit.state, reg) & !spoken_for;
            if bytes != 0 && block.is_allocatable(reg) && !declared.is_stand_in(reg) {
                let known = changes.entry(reg).or_insert((change, 0));
                *known = (known.0.min(change), known.1 | bytes);
            }
        }
    }
    let left = left_on_purpose(block, &changes);
    let mut by_repair = BTreeMap::<_, Vec<_>>::new();
    for (reg, (change, bytes)) in changes {
        let effects = &block.code[change.node].effects;
        let is_upper = reg.bank == Bank::Vector && bytes & LOW_LANE == 0;
        let doubt = match change.kind {
            _ if block.switches_context() || left.contains(&reg) => Some(Doubt::ContextSwitch),
            _ if effects.action == Some(Action::SetsThreadPointer) => Some(Doubt::ThreadPointer),
            ChangeKind::Callee
                if reg.bank != Bank::General && !block.contract.policy.has_abi_clobber =>
            {
                let is_preserved_in_part = bytes & 1 == 0;
                match block.doubt(change) {
                    // Most asm calls a function that leaves these alone.
                    Some(_) => continue,
                    None if is_upper => continue,
                    None => Doubt::CalleeBody.when(is_preserved_in_part),
                }
            }
            ChangeKind::Wholesale if !block.is_enabled(reg) => continue,
            // `fxrstor` is there to change everything.
            ChangeKind::Wholesale if effects.side_effect.is_some() => Some(Doubt::WholeBank),
            _ if is_upper => Doubt::FeatureOff.when(!block.has_feature("avx")),
            ChangeKind::Wholesale => None,
            // Only a program that turns the feature on has the state that the kernel discards.
            ChangeKind::System if !block.is_enabled(reg) => Some(Doubt::FeatureOff),
            _ if block.is_off(reg) => Some(Doubt::FeatureOff),
            _ => block.doubt(change),
        };
        let is_deliberate = doubt == Some(Doubt::ContextSwitch);
        let repair = (!is_deliberate)
            .then(|| (change.kind == ChangeKind::Callee, !block.contract.can_clobber(reg)));
        by_repair.entry((doubt, repair)).or_default().push((change, reg, bytes));
    }
    for ((doubt, _), changes) in by_repair {
        report.add(Undeclared(changes)).doubt(doubt);
    }
}

/// The registers that a result of unknown size may fill, beyond the one that names it.
fn check_groups(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let mut spills =
        block.leaving().filter_map(|(node, it)| Some((node, it.may_spill_into?))).peekable();
    if spills.peek().is_none() {
        return;
    }
    let accesses = block.effects().flat_map(|it| it.reads.iter().chain(&it.writes));
    let named: FxHashSet<Reg> = accesses.filter(|it| !it.implicit).map(|it| it.slice.reg).collect();
    let mut changes = BTreeMap::new();
    for (node, spilled) in spills {
        // A register that is named starts another group.
        for reg in spilled.iter().take_while(|it| !named.contains(it)) {
            if block.declared.writable(reg) == 0 && block.is_allocatable(reg) {
                changes.entry(reg).or_insert((
                    Change { kind: ChangeKind::ByLeaf, node },
                    reg,
                    LOW_LANE,
                ));
            }
        }
    }
    if !changes.is_empty() {
        report.add(Undeclared(changes.into_values().collect())).doubt(Some(Doubt::VectorType));
    }
}

/// The registers that the block gives a value which it has no use for itself: several that it
/// loads from memory, or one of the platform's that it sets from an operand or a symbol.
fn left_on_purpose(block: &Analysis<'_>, changes: &BTreeMap<Reg, (Change, ByteMask)>) -> Vec<Reg> {
    let is_unread = |reg: Reg| {
        !block
            .effects()
            .flat_map(|it| &it.reads)
            .any(|it| it.slice.reg == reg && it.when == When::Always)
    };
    let is_only_saved = |reg: Reg| {
        let mut readers =
            block.effects().filter(|effects| effects.reads.iter().any(|it| it.slice.reg == reg));
        readers.all(|effects| {
            effects
                .memory
                .iter()
                .any(|it| it.writes && it.address.base.is_none_or(|it| it.reg != reg))
        })
    };
    let (mut loaded, mut installed) = (Vec::new(), Vec::new());
    for (&reg, (change, _)) in changes {
        let effects = &block.code[change.node].effects;
        let is_named = effects.writes.iter().any(|it| it.slice.reg == reg && !it.implicit);
        let is_given = !effects.reads.is_empty()
            || effects.transfers.iter().any(|it| matches!(it.operation, Operation::Address(..)));
        let is_platforms = reg.bank == Bank::General
            && (block.machine.registers().reserved)(block.machine.target()).contains(&reg.number);
        let is_saved_first =
            || block.facts.uses.iter().any(|it| it.cause.what == Undefined::Register(reg));
        if is_named
            && effects.memory.iter().any(|it| it.reads)
            && (is_unread(reg) || is_only_saved(reg) && is_saved_first())
        {
            loaded.push(reg);
        } else if is_platforms && is_given && is_unread(reg) {
            installed.push(reg);
        }
    }
    installed.extend(if loaded.len() > 1 { loaded } else { Vec::new() });
    installed
}
