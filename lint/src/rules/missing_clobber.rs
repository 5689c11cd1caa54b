//! A register is changed, and is neither an output, nor a clobber, nor put back.

use std::collections::BTreeMap;

use asmlens_inline::block::{Edit, Place};
use asmlens_targets::effects::{Bank, Flow, Machine, Reg, Slice};

use crate::analysis::{Analysis, list};
use crate::draft::{Draft, Site};
use crate::flow::{Culprit, Manner, Offset};
use crate::operands::{ByteMask, Slot, mask_of};
use crate::{Documentation, Rule, Safety, Severity};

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

pub(super) fn check(block: &Analysis<'_>, drafts: &mut Vec<Draft>) {
    if !block.is_inline() {
        return check_naked(block, drafts);
    }
    let declared = &block.declared;
    let mut changes = BTreeMap::<Reg, (Culprit, ByteMask)>::new();
    for exit in block.resumptions() {
        for &reg in block.facts.registers.iter().filter(|reg| reg.bank != Bank::X87) {
            let Some(culprit) = block.facts.cell(&exit.state, reg).and_then(|it| it.culprit) else {
                continue;
            };
            let spoken_for = declared.writable(reg) | declared.owned(reg, |slot| slot.is_input);
            let bytes = block.facts.changed(&exit.state, reg) & !spoken_for;
            if bytes != 0 && block.is_allocatable(reg) && !declared.is_stand_in(reg) {
                let known = changes.entry(reg).or_insert((culprit, 0));
                *known = (known.0.min(culprit), known.1 | bytes);
            }
        }
    }
    // A block that ends on another stack has switched contexts, and loads what another one saved.
    let switches = block.resumptions().all(|exit| block.facts.stack_offset(&exit.state).is_none());
    // The registers that share a repair share a finding.
    let mut groups = BTreeMap::<_, (Vec<(Culprit, Reg)>, Vec<String>)>::new();
    for (reg, (culprit, bytes)) in changes {
        let is_loaded = block.step(culprit.step).effects.memory.iter().any(|access| access.reads);
        let is_upper = reg.bank == Bank::Vector && bytes & LOW_LANE == 0;
        let is_doubtful = match culprit.manner {
            // A callee need not touch any of these, and most asm calls one that does not.
            Manner::Callee if reg.bank != Bank::General && !block.is_rust() => {
                match block.doubts(culprit) {
                    false if reg.bank == Bank::Vector && !is_upper && block.is_enabled(reg) => true,
                    _ => continue,
                }
            }
            Manner::Wholesale if !block.is_enabled(reg) => continue,
            // `vzeroupper` ends much correct code, and `fxrstor` is there to change everything.
            Manner::Wholesale => is_upper || block.step(culprit.step).effects.side_effect.is_some(),
            _ if is_upper => !block.has_feature("avx"),
            _ if !block.is_rust() && !block.is_enabled(reg) => true,
            _ => block.doubts(culprit) || switches && is_loaded,
        };
        let is_callees = culprit.manner == Manner::Callee;
        let is_reserved = !block.can_be_clobbered(reg);
        let group = groups.entry((is_doubtful, is_callees, is_reserved)).or_default();
        group.0.push((culprit, reg));
        group.1.extend(block.clobber_names(reg, bytes));
    }
    for ((is_doubtful, ..), (changes, names)) in groups {
        drafts.push(undeclared(block, changes, names).note_if(is_doubtful));
    }
    check_borrowed(block, drafts);
}

/// What one step does to the registers that it is blamed for.
fn label(block: &Analysis<'_>, changes: &[(Culprit, Reg)]) -> Vec<(Site, String)> {
    let (culprit, first) = changes[0];
    let step = block.step(culprit.step);
    let names = |&(_, reg): &(Culprit, Reg)| {
        let written = step.effects.writes.iter().filter(|write| write.slice.reg == reg);
        let bytes = written.map(|write| mask_of(write.slice)).reduce(|all, bytes| all | bytes);
        block.clobber_names(reg, bytes.unwrap_or(ByteMask::MAX))
    };
    let shown = list(changes.iter().flat_map(names));
    let is_implicit =
        step.effects.writes.iter().any(|write| write.implicit && write.slice.reg == first);
    let message = match culprit.manner {
        Manner::Callee => "the function that this calls may change any scratch register".into(),
        Manner::System => format!("the result comes back in {shown}"),
        Manner::Reloaded => "this may not bring back what was saved".into(),
        _ if is_implicit => format!("`{}` also writes {shown}", step.mnemonic),
        _ => format!("writes {shown}"),
    };
    block.at(culprit.step, message)
}

fn undeclared(block: &Analysis<'_>, mut changes: Vec<(Culprit, Reg)>, names: Vec<String>) -> Draft {
    let registers: Vec<Reg> = changes.iter().map(|&(_, reg)| reg).collect();
    changes.sort_unstable();
    let culprit = changes[0].0;
    let verb = match (culprit.manner, names.len()) {
        (Manner::Callee | Manner::Reloaded | Manner::ByLeaf, _) => "may be",
        (_, 1) => "is",
        _ => "are",
    };
    let steps = changes.chunk_by(|a, b| a.0 == b.0).take(MAX_LABELS);
    let (repair, edits) = if block.is_rust() && culprit.manner == Manner::Callee {
        ("add `clobber_abi(\"C\")`".into(), vec![Edit::AddClobberAbi("C".into())])
    } else if let Some(&reg) = registers.iter().find(|&&reg| !block.can_be_clobbered(reg)) {
        (
            format!("save and restore `{}`, which the compiler reserves", block.register_name(reg)),
            Vec::new(),
        )
    } else {
        let spell = |name: &String| {
            if block.is_rust() { format!("out(\"{name}\") _") } else { format!("\"{name}\"") }
        };
        let place = if block.is_rust() { "" } else { " to the clobbers" };
        let is_accepted = block.is_rust() || registers.iter().all(|&reg| block.is_enabled(reg));
        let edits = names.iter().cloned().map(Edit::AddClobber).filter(|_| is_accepted);
        (format!("add {}{place}", list(names.iter().map(spell))), edits.collect())
    };
    Draft::new(
        Rule::MissingClobber,
        format!("{} {verb} overwritten but not declared", list(&names)),
    )
    .labels(steps.flat_map(|changes| label(block, changes)))
    .label(Place::Clobbers, "not declared here")
    .consequence("The compiler may be keeping a value there, which is then lost.")
    .repair(repair)
    .fix(Safety::Safe, edits)
}

/// A register that is borrowed and put back needs no clobber, unless an operand may be given it.
fn check_borrowed(block: &Analysis<'_>, drafts: &mut Vec<Draft>) {
    let (declared, facts) = (&block.declared, block.facts);
    let mut seen = Vec::new();
    for &(reg, restored, culprit) in &facts.restorations {
        let is_free = declared.writable(reg) == 0 && declared.living_in(reg).next().is_none();
        let is_put_back = || block.resumptions().all(|exit| facts.changed(&exit.state, reg) == 0);
        if !is_free || seen.contains(&reg) || !facts.leaves(restored) {
            continue;
        }
        seen.push(reg);
        let suffers = |&(index, slot): &(usize, &Slot)| {
            let overlap = facts.overlaps.get(&(index, reg));
            let is_undone = |part: &Slice| {
                let mut cells =
                    block.resumptions().filter_map(|exit| facts.cell(&exit.state, part.reg));
                cells.any(|cell| {
                    cell.last_write.is_some_and(|at| (culprit.step..restored).contains(&at))
                })
            };
            slot.is_flexible()
                && slot.allows.registers.is_some_and(|set| set.contains(reg))
                && (overlap.is_some_and(|it| it.is_read && it.input_is_intact)
                    || slot.is_output && !slot.discarded && slot.registers().iter().any(is_undone))
        };
        let Some((index, _)) =
            block.slots().find(suffers).filter(|_| block.is_allocatable(reg) && is_put_back())
        else {
            continue;
        };
        let (name, operand) = (block.register_name(reg), block.operand_name(index));
        let fix = block.can_be_clobbered(reg).then(|| Edit::AddClobber(name.clone()));
        drafts.push(
            Draft::new(
                Rule::MissingClobber,
                format!("`{name}` is borrowed, but `{operand}` may be in it"),
            )
            .labels(block.at(culprit.step, format!("writes `{name}`")))
            .labels(block.at(restored, "puts it back"))
            .label(Place::Operand(index), format!("may be given `{name}`"))
            .consequence(
                "Saving and restoring the register does not keep the compiler from choosing it.",
            )
            .repair(match fix {
                Some(_) => format!("declare `{name}` as clobbered"),
                None => format!("give `{operand}` a register by name"),
            })
            .fix(Safety::Safe, fix),
        );
    }
}

/// A naked function owes its caller the callee-saved registers, and a return address.
fn check_naked(block: &Analysis<'_>, drafts: &mut Vec<Draft>) {
    let Some(abi) = block.machine.abi(block.asm.function.abi.as_deref().unwrap_or("C")) else {
        return;
    };
    let facts = block.facts;
    // A function that returns on another stack is switching contexts.
    let is_own_frame = |offset| matches!(offset, Some(Offset::Exact(_)));
    for exit in block.resumptions().filter(|exit| is_own_frame(facts.stack_offset(&exit.state))) {
        let reads = &block.step(exit.step).effects.reads;
        let link = reads
            .iter()
            .map(|it| it.slice)
            .filter(|it| Some(it.reg) == block.machine.link_register());
        for slice in abi.preserved.iter().copied().chain(link) {
            let culprit = facts.cell(&exit.state, slice.reg).and_then(|cell| cell.culprit);
            let is_changed = facts.changed(&exit.state, slice.reg) & mask_of(slice) != 0;
            let Some(culprit) = culprit.filter(|_| is_changed) else { continue };
            let effects = &block.step(culprit.step).effects;
            if Some(slice.reg) == block.machine.link_register()
                && !matches!(effects.flow, Flow::Call(_))
            {
                continue;
            }
            let name = block.register_name(slice.reg);
            drafts.push(
                Draft::new(
                    Rule::MissingClobber,
                    format!("`{name}` is overwritten, but a function must preserve it"),
                )
                .labels(block.at(culprit.step, format!("writes `{name}`")))
                .labels(block.at(exit.step, "returns without restoring it"))
                .consequence("The caller may be keeping a value there, which is then lost.")
                .repair(format!("save and restore `{name}`, or use a scratch register"))
                .note_if(culprit.manner != Manner::Direct),
            );
        }
    }
}
