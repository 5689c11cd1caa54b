//! An output that may share a register with an input is written before that input's last read.

use asmlens_flow::values::ChangeKind;
use asmlens_inline::block::{Base, Edit, Place, TypeKind, Value};
use asmlens_targets::effects::{Bank, Reg, RegSet};

use crate::analysis::{Analysis, Overlap};
use crate::draft::{Draft, Reporter, Violation};
use crate::operands::Slot;
use crate::{Documentation, Doubt, Safety, Severity};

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

/// `reg` is written while `input` is still needed.
struct EarlyWrite {
    input: usize,
    /// The output in `reg`; `None` if `clobber_abi` gives it up.
    output: Option<usize>,
    reg: Reg,
    overlap: Overlap,
}

impl Violation for EarlyWrite {
    fn describe(&self, block: &Analysis<'_>) -> Draft {
        let (&Self { input, output, reg, overlap }, declared, policy) =
            (self, &block.declared, block.contract.policy);
        let needed = match declared.slots[input].is_memory() {
            true => format!("the address of `{}`", block.operand_name(input)),
            false => format!("`{}`", block.operand_name(input)),
        };
        let name =
            output.map_or_else(|| block.register_name(reg), |output| block.operand_name(output));
        let first_value = output.and_then(|output| declared.input_of(output));
        let (repair, edit) = match (output, first_value) {
            // An early output may not name the register of an input that is not tied to it.
            (Some(output), Some(first))
                if first != output && declared.slots[first].tied_to.is_none() =>
            {
                (policy.make_early_and_tie.into(), None)
            }
            (Some(output), Some(_)) => {
                (policy.make_early_in_out.into(), Some(Edit::MakeEarlyClobber(output)))
            }
            (Some(output), None) => {
                (policy.make_early.into(), Some(Edit::MakeEarlyClobber(output)))
            }
            _ if overlap.change.kind == ChangeKind::Callee => {
                ("pass the input in a callee-saved register, by name".into(), None)
            }
            _ => {
                (format!("add `{}`", (policy.clobber)(&name)), Some(Edit::AddClobber(name.clone())))
            }
        };
        Draft::new([&name], format!("`{name}` is written while {needed} is still needed"))
            .labels(block.at(overlap.change.node, "written here"))
            .labels(block.at(overlap.node, format!("{needed} is used afterwards")))
            .label(output.map_or(Place::ClobberAbi(0), Place::Operand), "may share a register with an input")
            .consequence(match first_value {
                Some(_) => "When the two start with the same value, the compiler may give them one register.",
                None => "The compiler may give the two one register, and the write then destroys the input.",
            })
            .repair(repair)
            .fix(Safety::Safe, edit)
    }
}

/// How sure it is that the compiler may put two operands in one register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sharing {
    Allowed,
    /// Only in ways that code seldom meets.
    Unlikely,
}

pub(super) fn check(block: &Analysis<'_>, report: &mut Reporter<'_>) {
    let declared = &block.declared;
    let mut found = Vec::new();
    for (&(input, reg), &overlap) in &block.overlaps {
        let (slot, kind) = (&declared.slots[input], overlap.change.kind);
        let has_own_output =
            slot.registers().iter().any(|part| declared.owned(part.reg, |it| it.is_output) != 0);
        // An input that is written and never put back is another rule's.
        let is_put_back = || {
            block
                .facts
                .restorations
                .iter()
                .any(|it| slot.registers().iter().any(|part| part.reg == it.reg))
        };
        if has_own_output || reg.bank == Bank::X87 || !overlap.is_read && !is_put_back() {
            continue;
        }
        let output =
            declared.living_in(reg).find(|(_, slot)| slot.is_output).map(|(index, _)| index);
        let sharing = match output {
            Some(output) => sharing_with_output(block, output, input, reg),
            None => sharing_with_abi(block, slot, reg),
        };
        let doubt = match (sharing, kind) {
            (None, _) => continue,
            (Some(Sharing::Unlikely), _) => Some(Doubt::UnlikelySharing),
            // An input would have to equal the number of the system call.
            (_, ChangeKind::System) => Doubt::UnlikelySharing
                .when(output.is_some_and(|it| declared.input_of(it).is_some())),
            (_, ChangeKind::Wholesale | ChangeKind::Callee) => block.doubt(overlap.change),
            _ => None,
        };
        found.push((doubt, EarlyWrite { input, output, reg, overlap }));
    }
    found.sort_by_key(|(doubt, write)| (doubt.is_some(), write.overlap.node, write.input));
    let mut reported = Vec::new();
    for (doubt, write) in found {
        // A call changes many registers at once, which is one fault.
        let is_call = write.output.is_none() && write.overlap.change.kind == ChangeKind::Callee;
        let subject = if is_call {
            Err(write.input)
        } else {
            Ok((write.output, write.output.is_none().then_some(write.reg)))
        };
        if !reported.contains(&subject) {
            reported.push(subject);
            report.add(write).doubt(doubt);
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
    let is_known = |value: &Value| value.ty.kind != TypeKind::Unknown;
    match (is_pointer(held.ty.kind), is_pointer(wanted.ty.kind)) {
        _ if by_address.is_some() && is_its_address => by_address,
        _ if !shares_value || !held.may_be_known_equal(wanted) => None,
        _ if held.constant.is_some() && wanted.constant.is_some() => Some(Sharing::Allowed),
        (true, false) | (false, true)
            if is_known(held) && is_known(wanted)
                || held.constant.is_some()
                || wanted.constant.is_some() =>
        {
            None
        }
        (false, false) if is_known(held) && is_known(wanted) && held.ty.size != wanted.ty.size => {
            Some(Sharing::Unlikely)
        }
        // A caller would have to pass the block its own table of constants.
        (true, true) if held.is_parameter && wanted.object.is_some_and(|it| it.is_read_only) => {
            Some(Sharing::Unlikely)
        }
        _ => Some(Sharing::Allowed),
    }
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
