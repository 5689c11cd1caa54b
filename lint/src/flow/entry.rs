//! The machine as the compiler hands it to a block.

use std::rc::Rc;

use asmlens_inline::block::{Constant, Kind, Language, TypeKind};
use asmlens_targets::effects::{Bank, Flags, Flow, Machine, Reg, RegSet};
use smallvec::smallvec;

use super::state::{Cell, Contents, State};
use super::taint::{Taint, Undefined};
use super::value::constant;
use super::{Facts, Root};
use crate::assemble::Assembled;
use crate::operands::{ByteMask, Home, mask_of};

/// Facts that know the block's registers and their first values, and nothing else yet.
pub(super) fn facts(block: &Assembled<'_>) -> Facts {
    let mut facts = Facts::default();
    facts.registers = registers(block);
    facts.stack_cell = facts.index(block.machine.stack_pointer().reg).unwrap_or(0);
    let cells =
        facts.registers.clone().into_iter().map(|reg| Rc::new(cell(block, reg, &mut facts)));
    let mut state = State {
        cells: cells.collect(),
        x87_depth: Some(0),
        stack_depths: Some(smallvec![0]),
        ..State::default()
    };
    for (index, flag) in Flags::STATUS.iter().filter(|_| block.asm.kind != Kind::Naked) {
        state.flags[index].taint = facts.taints.on_entry(Undefined::Flag(flag));
        state.flags[index].unwritten = true;
    }
    facts.entry = state;
    facts
}

/// The registers worth following.
fn registers(block: &Assembled<'_>) -> Vec<Reg> {
    let mut registers = Vec::with_capacity(32);
    registers.push(block.machine.stack_pointer().reg);
    registers.extend(block.machine.link_register());
    for slot in &block.declared.slots {
        registers.extend(slot.registers().iter().map(|part| part.reg));
        if let Home::Memory(base) = slot.home {
            registers.extend(base);
        }
    }
    let mut calls = false;
    for effects in block.listing.steps.iter().map(|step| &step.effects) {
        registers
            .extend(effects.reads.iter().chain(&effects.writes).map(|access| access.slice.reg));
        calls |= matches!(effects.flow, Flow::Call(_));
    }
    if calls {
        // Of what a callee may change, C asm is held only to the registers in ordinary use.
        let matters = |reg: &Reg| match reg.bank {
            Bank::Vector => block.is_enabled(*reg),
            bank => bank == Bank::General,
        };
        let clobbered = block.declared.callee.clobbered.iter().map(|slice| slice.reg);
        registers
            .extend(clobbered.filter(|reg| block.is_rust() || !block.is_inline() || matters(reg)));
    }
    if registers.iter().any(|reg| reg.bank == Bank::X87) {
        registers.extend(RegSet::new(Bank::X87, 0xff).iter());
    }
    registers.sort_unstable();
    registers.dedup();
    registers
}

fn cell(block: &Assembled<'_>, reg: Reg, facts: &mut Facts) -> Cell {
    let declared = &block.declared;
    let width = usize::from(block.machine.width(reg.bank).div_ceil(8)).min(64);
    let mut contents = Contents::new(facts.values.root(Root::Register(reg), width), Taint::NONE);
    let is_given = block.asm.kind == Kind::Naked
        || !block.is_allocatable(reg)
        || declared.addressed_by(reg).is_some();
    let owned = if is_given { ByteMask::MAX } else { declared.owned(reg, |slot| slot.is_input) };
    let mut upper = 0;
    for (index, slot) in declared.living_in(reg).filter(|(_, slot)| slot.is_input) {
        let value = &block.asm.operands[index].value;
        let (Some(size), [part]) = (slot.size, slot.registers()) else { continue };
        if reg.bank != Bank::General || part.start != 0 {
            continue;
        }
        if let Some(Constant::Integer(number)) = value.constant {
            // A compiler loads a constant into the whole register, or clears the rest.
            let known = if number < 0 { (size as usize).min(width) } else { width };
            contents.value[..known].copy_from_slice(&constant(number, known));
        } else if value.ty.kind == TypeKind::Integer && leaves_upper_bits_undefined(block) {
            let filled = slot.filled(Some(size), 0).fold(0, |all, (_, bytes)| all | bytes);
            upper |= mask_of(*part) & !filled;
        }
    }
    let (mut above, mut whole) = (None, None);
    for (byte, taint) in contents.taint.iter_mut().enumerate() {
        if upper >> byte & 1 != 0 {
            *taint = *above.get_or_insert_with(|| facts.taints.on_entry(Undefined::UpperBits(reg)));
        } else if owned >> byte & 1 == 0 {
            *taint = *whole.get_or_insert_with(|| facts.taints.on_entry(Undefined::Register(reg)));
        }
    }
    Cell { contents, unwritten: !owned, culprit: None, last_write: None }
}

/// Where every instruction works on whole registers, C compilers extend what they pass.
fn leaves_upper_bits_undefined(block: &Assembled<'_>) -> bool {
    block.machine.registers().has_subregisters || block.asm.language == Language::Rust
}
