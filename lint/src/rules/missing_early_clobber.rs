//! An output that may share a register with an input is written before that input's last read.

use asmlens_inline::block::{Base, Constant, Edit, Place, TypeKind, Value};
use asmlens_targets::effects::{Bank, Reg, RegSet};

use crate::analysis::Analysis;
use crate::draft::Draft;
use crate::flow::{Manner, Overlap};
use crate::operands::Slot;
use crate::{Documentation, Rule, Safety, Severity};

pub(super) const DOCUMENTATION: Documentation = Documentation {
    name: "missing-early-clobber",
    severity: Severity::Warning,
    summary: "An output that may share a register with an input is written before that input's last read",
    explanation: "The compiler assumes that all inputs are read before any output is written, so it may give an
output the register of an input, or one that addresses a memory operand. Even a `+` operand shares
its register with an input that is known to hold the same value. `&` in C, and `out` or `inout` in
Rust, keep them apart. The registers of `clobber_abi` count as late outputs.",
    language: "c",
    bad: r#"long difference(long a, long b) {
    long d;
    __asm__("movq %1, %0; subq %2, %0" : "=r"(d) : "r"(a), "r"(b));
    return d;
}"#,
    good: r#"long difference(long a, long b) {
    long d;
    __asm__("movq %1, %0; subq %2, %0" : "=&r"(d) : "r"(a), "r"(b));
    return d;
}"#,
};

/// How sure it is that the compiler may put two operands in one register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sharing {
    Allowed,
    /// Only in ways that code seldom meets.
    Unlikely,
}

pub(super) fn check(block: &Analysis<'_>, drafts: &mut Vec<Draft>) {
    let declared = &block.declared;
    let mut found = Vec::new();
    for (&(input, reg), &overlap) in &block.facts.overlaps {
        let slot = &declared.slots[input];
        let has_own_output = slot
            .registers()
            .iter()
            .any(|part| declared.living_in(part.reg).any(|(_, other)| other.is_output));
        // An input that is written and never put back is another rule's.
        let is_put_back = || {
            let mut restored = block.facts.restorations.iter();
            restored.any(|(reg, ..)| slot.registers().iter().any(|part| part.reg == *reg))
        };
        if has_own_output || reg.bank == Bank::X87 || !overlap.is_read && !is_put_back() {
            continue;
        }
        let output = declared.living_in(reg).find(|(_, slot)| slot.is_output);
        let sharing = match output {
            Some((output, _)) => sharing_with_output(block, output, input, reg),
            None => sharing_with_abi(block, slot, reg),
        };
        if let Some(sharing) = sharing {
            let is_doubtful = sharing == Sharing::Unlikely
                || overlap.culprit.manner == Manner::Wholesale
                // An input would have to equal the number of the system call.
                || overlap.culprit.manner == Manner::System
                    && output.is_some_and(|(output, _)| declared.input_of(output).is_some())
                || overlap.culprit.manner == Manner::Callee && block.doubts(overlap.culprit);
            found.push((is_doubtful, overlap.step, input, output.map(|it| it.0), reg, overlap));
        }
    }
    found.sort_by_key(|&(is_doubtful, step, input, ..)| (is_doubtful, step, input));
    let mut reported = Vec::new();
    for (is_doubtful, _, input, output, reg, overlap) in found {
        // A call changes many registers at once, which is one fault.
        let subject = output.ok_or(match overlap.culprit.manner {
            Manner::Callee => Err(input),
            _ => Ok(reg),
        });
        if !reported.contains(&subject) {
            reported.push(subject);
            drafts.push(draft(block, input, output, reg, overlap).note_if(is_doubtful));
        }
    }
}

/// The registers that an operand may have: its choice, or the one that it names.
fn candidates(slot: &Slot, reg: Reg) -> RegSet {
    slot.allows.registers.filter(|_| slot.is_flexible()).unwrap_or(reg.into())
}

/// Whether the constraints let `output`, now in `reg`, have a register that `input` needs.
fn sharing_with_output(
    block: &Analysis<'_>,
    output: usize,
    input: usize,
    reg: Reg,
) -> Option<Sharing> {
    let declared = &block.declared;
    let (written, needed) = (&declared.slots[output], &declared.slots[input]);
    if written.early || !block.is_allocatable(reg) {
        return None;
    }
    let own = needed.registers().iter().filter(|_| !needed.is_flexible());
    let is_candidate = |candidate: Reg| {
        let is_others = declared
            .living_in(candidate)
            .any(|(index, slot)| !slot.is_flexible() && index != input && candidate != reg);
        !is_others && !declared.clobbered.contains_key(&candidate)
    };
    let mut choices = candidates(written, reg).iter().filter(|&it| is_candidate(it));
    let shares_value = !needed.is_memory()
        && choices.any(|choice| match needed.is_flexible() {
            true => needed.allows.registers.is_some_and(|set| set.contains(choice)),
            false => own.clone().any(|part| part.reg == choice),
        });
    let by_address = (reg.bank == Bank::General && (needed.allows.memory || needed.allows.address))
        .then(|| address_sharing(block, input))
        .flatten();
    let Some(first_value) = declared.input_of(output) else {
        return shares_value.then_some(Sharing::Allowed).or(by_address);
    };
    // The register holds another input on entry, so the two must be equal.
    let (held, wanted) = (&block.asm.operands[first_value].value, &block.asm.operands[input].value);
    let is_its_address = held
        .points_to
        .as_ref()
        .zip(wanted.lives_at.as_ref())
        .is_some_and(|(to, at)| to.base == at.base);
    let is_pointer =
        |kind| matches!(kind, TypeKind::Pointer | TypeKind::Function | TypeKind::Aggregate);
    match (&held.constant, &wanted.constant) {
        _ if by_address.is_some() && is_its_address => by_address,
        _ if !shares_value || are_apart(held, wanted) => None,
        (Some(a), Some(b)) => (a == b).then_some(Sharing::Allowed),
        (Some(Constant::Integer(_)), _) | (_, Some(Constant::Integer(_)))
            if is_pointer(held.ty.kind) != is_pointer(wanted.ty.kind) =>
        {
            None
        }
        _ if held.ty.kind == TypeKind::Unknown || wanted.ty.kind == TypeKind::Unknown => {
            Some(Sharing::Allowed)
        }
        _ if is_pointer(held.ty.kind) != is_pointer(wanted.ty.kind) => None,
        _ if held.ty.size == wanted.ty.size || is_pointer(held.ty.kind) => Some(Sharing::Allowed),
        _ => Some(Sharing::Unlikely),
    }
}

/// Whether two pointers are sure to differ, as the start and the end of an array do.
fn are_apart(a: &Value, b: &Value) -> bool {
    let is_object = |base: &Base| !matches!(base, Base::Pointer(_));
    a.points_to.as_ref().zip(b.points_to.as_ref()).is_some_and(|(a, b)| match a.base == b.base {
        true => a.offset.zip(b.offset).is_some_and(|(a, b)| a != b),
        false => is_object(&a.base) && is_object(&b.base),
    })
}

/// Whether the compiler may need a register of its choice to address a memory operand.
fn address_sharing(block: &Analysis<'_>, operand: usize) -> Option<Sharing> {
    let slot = &block.declared.slots[operand];
    let has_absolute_addresses = block.machine.registers().has_absolute_addresses;
    match &block.asm.operands[operand].value.lives_at {
        Some(place) if matches!(place.base, Base::Pointer(_)) || place.offset.is_none() => {
            Some(Sharing::Allowed)
        }
        Some(_) if !has_absolute_addresses && slot.is_memory() => Some(Sharing::Allowed),
        Some(place) if matches!(place.base, Base::Static(_)) && slot.is_memory() => {
            Some(Sharing::Unlikely)
        }
        None if slot.is_memory() => Some(Sharing::Unlikely),
        _ => None,
    }
}

/// `clobber_abi` makes a late output of each register that no operand names.
fn sharing_with_abi(block: &Analysis<'_>, input: &Slot, reg: Reg) -> Option<Sharing> {
    let declared = &block.declared;
    let is_late_output =
        declared.abi_clobbered.contains_key(&reg) && declared.living_in(reg).next().is_none();
    let may_be_there =
        input.is_flexible() && input.allows.registers.is_some_and(|set| set.contains(reg));
    (is_late_output && may_be_there).then_some(Sharing::Allowed)
}

fn draft(
    block: &Analysis<'_>,
    input: usize,
    output: Option<usize>,
    reg: Reg,
    overlap: Overlap,
) -> Draft {
    let needed = match block.declared.slots[input].is_memory() {
        true => format!("the address of `{}`", block.operand_name(input)),
        false => format!("`{}`", block.operand_name(input)),
    };
    let name = output.map_or_else(|| block.register_name(reg), |output| block.operand_name(output));
    let is_in_out = output.is_some_and(|output| block.declared.input_of(output).is_some());
    let (repair, edit) = match output {
        Some(output) => {
            let repair = match (block.is_rust(), block.declared.slots[output].is_input) {
                (false, _) => "add `&` to the output's constraint",
                (true, false) if is_in_out => "join the input and the output in one `inout`",
                (true, false) => "use `out` instead of `lateout`",
                (true, true) => "use `inout` instead of `inlateout`",
            };
            // An early output may not name the register of an input that is not tied to it.
            let is_untied =
                |first: usize| first != output && block.declared.slots[first].tied_to.is_none();
            let is_possible = !block.declared.input_of(output).is_some_and(is_untied);
            match is_possible || block.is_rust() {
                true => (repair.into(), is_possible.then_some(Edit::MakeEarlyClobber(output))),
                false => (
                    "add `&` to the output's constraint, and tie its input to it by number".into(),
                    None,
                ),
            }
        }
        None if overlap.culprit.manner == Manner::Callee => {
            ("pass the input in a callee-saved register, by name".into(), None)
        }
        None => (format!("add `out(\"{name}\") _`"), Some(Edit::AddClobber(name.clone()))),
    };
    let consequence = match is_in_out {
        true => "When the two start with the same value, the compiler may give them one register.",
        false => {
            "The compiler may give the two one register, and the write then destroys the input."
        }
    };
    Draft::new(
        Rule::MissingEarlyClobber,
        format!("`{name}` is written while {needed} is still needed"),
    )
    .labels(block.at(overlap.culprit.step, "written here"))
    .labels(block.at(overlap.step, format!("{needed} is used afterwards")))
    .label(
        output.map_or(Place::ClobberAbi(0), Place::Operand),
        "may share a register with an input",
    )
    .consequence(consequence)
    .repair(repair)
    .fix(Safety::Safe, edit)
}
