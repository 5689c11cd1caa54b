//! A register is changed, and is neither an output, nor a clobber, nor put back.

use std::collections::BTreeMap;

use asmlens_flow::values::{Change, ChangeKind, Offset, Restoration};
use asmlens_flow::{ByteMask, NodeId, mask_of};
use asmlens_inline::block::{Edit, Place};
use asmlens_targets::effects::{Bank, Flow, Machine, Reg, Slice};

use crate::analysis::{Analysis, X87Imbalance};
use crate::draft::{Anchor, Draft, Reporter, Violation, list};
use crate::operands::Slot;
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
an operand. A call changes every scratch register; where the callee may follow a convention of its own,
that is a note. A naked function answers to the callee-saved registers of its calling convention.",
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
        let mut registers = self.0.iter().map(|change| change.1);
        let (repair, edits) = if policy.has_abi_clobber && kind == ChangeKind::Callee {
            ("add `clobber_abi(\"C\")`".into(), vec![Edit::AddClobberAbi("C".into())])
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
        _ if writes(first).any(|write| write.implicit) => {
            format!("`{}` also writes {shown}", node.mnemonic)
        }
        _ => format!("writes {shown}"),
    };
    block.at(change.node, message)
}

/// A register is saved and restored, but the compiler may have put `operand` in it.
struct Borrowed {
    restoration: Restoration,
    operand: usize,
}

impl Violation for Borrowed {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let Restoration { reg, node, change } = self.restoration;
        let (name, operand) = (block.register_name(reg), block.operand_name(self.operand));
        let fix = block.contract.can_clobber(reg).then(|| Edit::AddClobber(name.clone()));
        Draft::new([&name], format!("`{name}` is borrowed, but `{operand}` may be in it"))
            .labels(block.at(change.node, format!("writes `{name}`")))
            .labels(block.at(node, "puts it back"))
            .label(Place::Operand(self.operand), format!("may be given `{name}`"))
            .consequence(
                "Saving and restoring the register does not keep the compiler from choosing it.",
            )
            .repair(match fix {
                Some(_) => format!("declare `{name}` as clobbered"),
                None => format!("give `{operand}` a register by name"),
            })
            .fix(Safety::Safe, fix)
    }
}

struct PoppedInputs(X87Imbalance);

impl Violation for PoppedInputs {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let names = self.0.popped_inputs.iter().map(|&reg| block.register_name(reg));
        Draft::new(names.clone(), "an x87 input is popped, but not declared as clobbered")
            .labels(block.at(self.0.node, "pops it"))
            .label(Place::Clobbers, "not declared here")
            .consequence(
                "The compiler loses count of the x87 stack, and later results are wrong or NaN.",
            )
            .repair(format!("add {} to the clobbers", list(names.clone())))
            .fix(Safety::Safe, names.map(Edit::AddClobber))
    }
}

/// A function returns with a callee-saved register changed.
struct NotPreserved {
    reg: Reg,
    written_at: NodeId,
    returns_at: NodeId,
}

impl Violation for NotPreserved {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let name = block.register_name(self.reg);
        Draft::new([&name], format!("`{name}` is overwritten, but a function must preserve it"))
            .labels(block.at(self.written_at, format!("writes `{name}`")))
            .labels(block.at(self.returns_at, "returns without restoring it"))
            .consequence("The caller may be keeping a value there, which is then lost.")
            .repair(format!("save and restore `{name}`, or use a scratch register"))
    }
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    if !block.is_inline() {
        return check_naked(block, report);
    }
    check_undeclared(block, report);
    check_borrowed(block, report);
    if let Some(imbalance) = block.x87_imbalance().filter(|it| !it.popped_inputs.is_empty()) {
        report.add(PoppedInputs(imbalance));
    }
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
    // A block that ends on another stack has switched contexts, and loads what another one saved.
    let switches = block.resumptions().all(|exit| facts.stack_offset(&exit.state).is_none());
    let mut by_repair = BTreeMap::<_, Vec<_>>::new();
    for (reg, (change, bytes)) in changes {
        let effects = &block.code[change.node].effects;
        let is_upper = reg.bank == Bank::Vector && bytes & LOW_LANE == 0;
        let doubt =
            match change.kind {
                // A callee need not touch any of these, and most asm calls one that does not.
                ChangeKind::Callee
                    if reg.bank != Bank::General && !block.contract.policy.has_abi_clobber =>
                {
                    match block.doubt(change) {
                        None if !is_upper => Some(Doubt::CalleeBody),
                        _ => continue,
                    }
                }
                ChangeKind::Wholesale if !block.is_enabled(reg) => continue,
                // `vzeroupper` ends much correct code, and `fxrstor` is there to change everything.
                ChangeKind::Wholesale => {
                    Doubt::WholeBank.when(is_upper || effects.side_effect.is_some())
                }
                _ if is_upper => Doubt::FeatureOff.when(!block.has_feature("avx")),
                _ if block.is_off(reg) => Some(Doubt::FeatureOff),
                _ => {
                    block.doubt(change).or(Doubt::ContextSwitch
                        .when(switches && effects.memory.iter().any(|it| it.reads)))
                }
            };
        let repair = (doubt, change.kind == ChangeKind::Callee, !block.contract.can_clobber(reg));
        by_repair.entry(repair).or_default().push((change, reg, bytes));
    }
    for ((doubt, ..), changes) in by_repair {
        report.add(Undeclared(changes)).doubt(doubt);
    }
}

/// A register that is borrowed and put back needs no clobber, unless an operand may be given it.
fn check_borrowed(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let (declared, facts) = (&block.declared, &block.facts);
    let mut seen = Vec::new();
    for &restoration in facts.restorations.iter().filter(|it| facts.leaves[it.node]) {
        let Restoration { reg, node, change } = restoration;
        if declared.writable(reg) != 0
            || declared.living_in(reg).next().is_some()
            || seen.contains(&reg)
        {
            continue;
        }
        seen.push(reg);
        let is_undone = |part: &Slice| {
            let mut cells =
                block.resumptions().filter_map(|exit| facts.cell(&exit.state, part.reg));
            cells.any(|cell| cell.last_write.is_some_and(|at| (change.node..node).contains(&at)))
        };
        let suffers = |&(index, slot): &(usize, &Slot)| {
            slot.is_flexible()
                && slot.allows.registers.is_some_and(|set| set.contains(reg))
                && (block
                    .overlaps
                    .get(&(index, reg))
                    .is_some_and(|it| it.is_read && it.input_is_intact)
                    || slot.is_output && !slot.discarded && slot.registers().iter().any(is_undone))
        };
        let is_put_back = block.resumptions().all(|exit| facts.changed(&exit.state, reg) == 0);
        if let Some((operand, _)) =
            block.slots().find(suffers).filter(|_| block.is_allocatable(reg) && is_put_back)
        {
            report.add(Borrowed { restoration, operand });
        }
    }
}

/// A naked function owes its caller the callee-saved registers, and a return address.
fn check_naked(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let Some(abi) = block.machine.abi(block.asm.function.abi.as_deref().unwrap_or("C")) else {
        return;
    };
    let (facts, link) = (&block.facts, block.machine.link_register());
    // A function that returns on another stack is switching contexts.
    let is_own_frame = |offset| matches!(offset, Some(Offset::Exact(_)));
    for exit in block.resumptions().filter(|exit| is_own_frame(facts.stack_offset(&exit.state))) {
        let reads = block.code[exit.node].effects.reads.iter().map(|it| it.slice);
        for slice in abi.preserved.iter().copied().chain(reads.filter(|it| Some(it.reg) == link)) {
            let Some(change) = facts.cell(&exit.state, slice.reg).and_then(|cell| cell.change)
            else {
                continue;
            };
            let is_call = matches!(block.code[change.node].effects.flow, Flow::Call(_));
            if facts.changed(&exit.state, slice.reg) & mask_of(slice) != 0
                && (Some(slice.reg) != link || is_call)
            {
                let violation =
                    NotPreserved { reg: slice.reg, written_at: change.node, returns_at: exit.node };
                report.add(violation).doubt(block.doubt(change));
            }
        }
    }
}
