//! Whether a copy destroys a register or flag that is needed: by itself, or by the code after it.

use asmlens_flow::compiled::{Need, Storage};
use asmlens_flow::values::ExitKind;
use asmlens_flow::{ByteMask, NodeId, mask_of};
use asmlens_targets::effects::{
    Bank, Clobber, Flags, Flow, Machine, Operation, Place, Reg, SideEffect, Source, When,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{InBuild, Instance, Status, harmless};

/// What a real register holds for the block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tenant {
    /// A register of the analysis: a stand-in, or one that the block names.
    Own(Reg),
    /// The address of a memory operand.
    Address(Reg),
}

pub(super) fn check(copy: &Instance<'_>) -> InBuild {
    let (block, allocation) = (copy.block, &copy.allocation);
    let mut subjects = Vec::new();
    for name in &copy.fault.subject {
        match (
            block.slots().find(|it| block.operand_name(it.0) == *name),
            block.machine.clobber(name),
        ) {
            (Some((_, slot)), _) => subjects.extend(slot.registers().iter().map(|it| it.reg)),
            (_, Some(Clobber::Register(slice))) => subjects.push(slice.reg),
            _ => return InBuild::unknown(format!("`{name}` is not followed")),
        }
    }
    subjects.dedup();
    if subjects.is_empty() || subjects.iter().any(|it| it.bank == Bank::X87) {
        return InBuild::unknown("registers of this kind are not followed");
    }
    if subjects.iter().any(|&it| allocation.place(it, 1).is_none()) {
        return InBuild::unknown("the operand is not in a register");
    }
    let real: FxHashMap<NodeId, NodeId> = allocation.pairs.iter().copied().collect();
    let shared = subjects.iter().map(|&it| check_sharing(copy, &real, it));
    let left = subjects.iter().map(|&it| check_afterwards(copy, &real, it));
    let mut found = harmless();
    for next in shared.chain(left) {
        found = found.or_graver(next);
        if found.status == Status::Live {
            break;
        }
    }
    found
}

/// Whether the compiler's code needs what the block leaves changed in `subject`.
fn check_afterwards(
    copy: &Instance<'_>,
    real: &FxHashMap<NodeId, NodeId>,
    subject: Reg,
) -> InBuild {
    let (block, allocation, facts) = (copy.block, &copy.allocation, &copy.block.facts);
    let changed =
        block.resumptions().fold(0, |all, exit| all | facts.changed(&exit.state, subject));
    let Some((reg, mut bytes)) = allocation.place(subject, changed) else { return harmless() };
    let mut writers = allocation.pairs.iter().filter(|it| writes(copy, it.0, subject)).peekable();
    let is_written = writers.peek().is_some();
    let culprits = writers.clone().map(|it| it.1).filter(|&it| !is_idle(copy, it));
    let culprit = culprits.min_by_key(|&it| copy.is_redundant(it));
    if block.declared.is_stand_in(subject) && changed != 0 {
        // The operand's width may have been a guess.
        let written = writers.flat_map(|it| &copy.output.code[it.1].effects.writes);
        bytes =
            written.filter(|it| it.slice.reg == reg).fold(bytes, |all, it| all | mask_of(it.slice));
    }
    let outputs = block.slots().filter(|it| it.1.is_output).flat_map(|it| it.1.registers());
    let places = Vec::from_iter(outputs.map(|part| allocation.place_slice(*part)));
    bytes &= !places.iter().flatten().filter(|it| it.0 == reg).fold(0, |all, it| all | it.1);
    bytes &= !block.declared.clobbered.get(&reg).copied().unwrap_or(0);
    let blamed = block
        .resumptions()
        .find_map(|exit| real.get(&facts.cell(&exit.state, subject)?.change?.node));
    let is_output =
        places.iter().flatten().any(|it| it.0 == reg && it.1 & 1 != 0) && reg.bank == Bank::General;
    let Some(culprit) = culprit
        .or(blamed.copied().filter(|_| !is_written || !facts.calls.is_empty()))
        .filter(|_| bytes != 0 && !is_output)
    else {
        return harmless();
    };
    let need = match copy.need(Storage::Register(reg), bytes) {
        Need::Needed { .. } if places.contains(&None) && has_hidden_output(copy) => {
            Need::Unsure("an output that the template does not name may be there".into())
        }
        need => need,
    };
    copy.destroys(
        &format!("`{}`", block.machine.clobber_names(reg, bytes).join("`, `")),
        culprit,
        need,
    )
}

fn has_hidden_output(copy: &Instance<'_>) -> bool {
    let named = Vec::from_iter(copy.block.operands_in(&(0..usize::MAX)));
    copy.block.slots().any(|(index, it)| {
        it.is_output && !it.is_input && !it.discarded && it.is_flexible() && !named.contains(&index)
    })
}

fn writes(copy: &Instance<'_>, id: NodeId, reg: Reg) -> bool {
    copy.block.code[id].effects.writes.iter().any(|it| it.slice.reg == reg)
}

/// Whether an instruction of the copy only moves registers to themselves.
fn is_idle(copy: &Instance<'_>, real: NodeId) -> bool {
    let effects = &copy.output.code[real].effects;
    effects.writes.iter().all(|write| {
        effects.transfers.iter().any(|it| match (it.to, it.operation) {
            (Place::Register(to), Operation::Copy(Source::Place(Place::Register(from)))) => {
                to.reg == write.slice.reg && (to.reg, to.start) == (from.reg, from.start)
                    // What is cut off is still lost, for all but an operand of that width.
                    && (from.bits >= write.slice.bits || is_narrow_operand(copy, from.reg, from.bits))
            }
            _ => false,
        })
    })
}

fn is_narrow_operand(copy: &Instance<'_>, real: Reg, bits: u16) -> bool {
    let is_there = |reg| copy.allocation.place(reg, 1).is_some_and(|it| it.0 == real);
    let mut there = copy
        .block
        .slots()
        .filter(|it| it.1.registers().iter().any(|it| is_there(it.reg)))
        .peekable();
    there.peek().is_some() && there.all(|it| it.1.size.is_some_and(|size| size * 8 <= bits.into()))
}

/// Whether something else of the block is in the register of `subject`, and they get in each other's way.
fn check_sharing(copy: &Instance<'_>, real: &FxHashMap<NodeId, NodeId>, subject: Reg) -> InBuild {
    let (block, allocation) = (copy.block, &copy.allocation);
    let Some((home, _)) = allocation.place(subject, 1) else { return harmless() };
    let is_home = |reg: &Reg| allocation.place(*reg, 1).is_some_and(|it| it.0 == home);
    let others = block.facts.registers.iter().copied().filter(|&it| it != subject).filter(is_home);
    let has_address = allocation.addresses.values().flatten().any(|&it| it == home);
    let mut found = harmless();
    for other in others.map(Tenant::Own).chain(has_address.then_some(Tenant::Address(home))) {
        let is_borrowed = block
            .facts
            .restorations
            .iter()
            .any(|it| it.reg == subject || Tenant::Own(it.reg) == other);
        let is_called = block.effects().any(|it| {
            matches!(it.flow, Flow::Call(_)) || it.side_effect == Some(SideEffect::SystemCall)
        });
        let reverse = match other {
            Tenant::Own(other) => Some((other, Tenant::Own(subject))),
            Tenant::Address(_) => None,
        };
        for (writer, victim) in [(subject, other)].into_iter().chain(reverse) {
            found = found.or_graver(match interference(copy, real, writer, victim) {
                it if it.status == Status::Live && is_borrowed => {
                    InBuild::unknown(format!("{}, but the block may put it right", it.reason))
                }
                it if it.status == Status::Latent && is_called => InBuild::unknown(
                    "two of its registers are one, and it calls code that is not seen",
                ),
                it => it,
            });
        }
    }
    found
}

/// Whether a write to `writer` destroys `victim`, which is in the same register, while that is needed.
fn interference(
    copy: &Instance<'_>,
    real: &FxHashMap<NodeId, NodeId>,
    writer: Reg,
    victim: Tenant,
) -> InBuild {
    let (block, allocation, graph) = (copy.block, &copy.allocation, &copy.block.facts.graph);
    let (Tenant::Own(own) | Tenant::Address(own)) = victim;
    let bytes_of = |accesses: &[asmlens_targets::effects::Access], reg: Reg, is_sure: bool| {
        let chosen = accesses
            .iter()
            .filter(|it| it.slice.reg == reg && (!is_sure || it.when == When::Always));
        chosen.filter_map(|it| allocation.place_slice(it.slice)).fold(0, |all, it| all | it.1)
    };
    let is_given = victim == Tenant::Address(own)
        || block.declared.addressed_by(own).is_some()
        || block.declared.owned(own, |it| it.is_input) != 0;
    let first_write = allocation.pairs.iter().map(|it| it.0).find(|&it| writes(copy, it, own));
    let exits: FxHashSet<NodeId> = block
        .facts
        .exits
        .iter()
        .filter(|it| matches!(it.kind, ExitKind::End | ExitKind::Label(_)))
        .map(|it| it.node)
        .collect();
    let name = |tenant| match tenant {
        Tenant::Own(reg) => format!("`{}`", block.register_name(reg)),
        Tenant::Address(_) => "the address of a memory operand".into(),
    };

    // Each path has the write that began it, the bytes that are lost, and whether it is sure.
    let mut pending: Vec<(NodeId, NodeId, ByteMask, bool)> = Vec::new();
    for &(id, real) in allocation.pairs.iter().rev().filter(|it| !is_idle(copy, it.1)) {
        let effects = &block.code[id].effects;
        let (bytes, is_set) = (
            bytes_of(&effects.writes, writer, false),
            is_given || first_write.is_some_and(|it| it < id),
        );
        let is_sure = is_set
            && !copy.is_redundant(real)
            && !writes(copy, id, own).then_some(victim).is_some_and(|it| it == Tenant::Own(own));
        if bytes != 0 {
            pending.extend(graph.successors(id).map(|next| (next, real, bytes, is_sure)));
            pending.extend(exits.contains(&id).then_some((id, real, bytes, false)));
        }
    }
    let (mut found, mut seen) = (harmless(), FxHashSet::default());
    while let Some((id, culprit, mut bytes, mut is_sure)) = pending.pop() {
        if !seen.insert((id, bytes, is_sure)) {
            continue;
        }
        let effects = &block.code[id].effects;
        let (read, surely_read) = match victim {
            Tenant::Own(_) => {
                (bytes_of(&effects.reads, own, false), bytes_of(&effects.reads, own, true))
            }
            Tenant::Address(_)
                if allocation.addresses.get(&id).is_some_and(|it| it.contains(&own)) =>
            {
                (!0, !0)
            }
            Tenant::Address(_) => (0, 0),
        };
        let home = allocation.place(writer, 1).map_or(writer, |it| it.0);
        let sharing = format!(
            "{} and {} are both in `{}`",
            name(Tenant::Own(writer)),
            name(victim),
            block.machine.clobber_names(home, bytes).join("`, `")
        );
        let mut lines = vec![copy.line(culprit, &format!("writes {}", name(Tenant::Own(writer))))];
        let is_output =
            victim == Tenant::Own(own) && block.declared.owned(own, |it| it.is_output) != 0;
        let use_ = match real.get(&id).filter(|_| read & bytes != 0) {
            Some(&reader) => Some((reader, is_sure && surely_read & bytes != 0)),
            None if exits.contains(&id) && is_output => {
                match copy.need(Storage::Register(home), bytes) {
                    Need::Dead => None,
                    Need::Needed { used, is_returned: false, .. } => Some((used, is_sure)),
                    _ => Some((culprit, false)),
                }
            }
            None => None,
        };
        match use_ {
            Some((reader, true)) => {
                lines.push(copy.line(reader, &format!("needs {}", name(victim))));
                return InBuild::live(sharing, copy.output, culprit, lines);
            }
            Some(_) => found = InBuild::unknown(format!("{sharing}, which may do no harm")),
            None => {}
        }
        if victim == Tenant::Own(own) {
            is_sure &= bytes_of(&effects.writes, own, false) & bytes == 0;
            bytes &=
                !if effects.predicate.is_none() { bytes_of(&effects.writes, own, true) } else { 0 };
        }
        pending.extend(
            graph.successors(id).filter(|_| bytes != 0).map(|next| (next, culprit, bytes, is_sure)),
        );
    }
    found
}

pub(super) fn check_flags(copy: &Instance<'_>) -> InBuild {
    let (mut mask, mut culprit, mut has_others) = (0, None, false);
    for exit in copy.block.resumptions() {
        for (index, flag) in (copy.block.contract.kept_flags - Flags::DIRECTION).iter() {
            let Some(change) = exit.state.flags[index].change else { continue };
            mask |= 1 << index;
            has_others |= !flag.intersects(Flags::STATUS);
            culprit = culprit.or(copy.allocation.pairs.iter().find(|it| it.0 == change.node));
        }
    }
    let flags = culprit.map(|&(_, culprit)| match copy.need(Storage::Flags, mask) {
        Need::Dead if has_others => {
            InBuild::unknown("it changes status that outlives the function")
        }
        need => copy.destroys("the flags", culprit, need),
    });
    // On some CPUs, conditions are in registers.
    let are_flags = copy.block.machine.registers().quirks.conditions_are_flags;
    let conditions = copy.allocation.pairs.iter().filter(|_| are_flags).flat_map(|&(_, real)| {
        let writes = copy.output.code[real].effects.writes.iter().map(|it| it.slice);
        writes.filter(|it| it.reg.bank == Bank::Condition).map(move |it| {
            let need = copy.need(Storage::Register(it.reg), mask_of(it));
            copy.destroys(&format!("`{}`", copy.block.machine.name(it)), real, need)
        })
    });
    let found = flags.into_iter().chain(conditions).reduce(InBuild::or_graver);
    found.unwrap_or_else(|| InBuild::unknown("it is not known which flags it changes"))
}
