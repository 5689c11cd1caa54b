//! What x86 instructions do: iced-x86's account, mended where a checker needs more.
//!
//! `lanes` narrows reads and writes to the bytes that matter, `corrections` mends the rest,
//! `transfers` and `shuffles` say how simple results are computed, and `control` gives flow and
//! side effects.

mod control;
mod corrections;
mod lanes;
mod shuffles;
mod traits;
mod transfers;

use iced_x86::{
    CodeSize, Decoder, DecoderError, DecoderOptions, Instruction, InstructionInfo, OpAccess,
    OpKind, Register, RflagsBits, UsedMemory,
};

use super::matcher::Matched;
use crate::effects::{
    Access, Address, Bank, Effects, Flags, Linear, MemoryAccess, Reg, Slice, Unmatched, When,
};

static TRAITS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/x86_traits.bin"));

/// The first instruction in `bytes`.
pub(super) fn decode(bytes: &[u8], bits: u8) -> Result<Matched, DecoderError> {
    let decoder = Decoder::try_new(bits.into(), bytes, DecoderOptions::NO_INVALID_CHECK);
    let mut decoder = decoder.map_err(|_| DecoderError::InvalidInstruction)?;
    let mut matched = Matched::new(decoder.decode());
    let instruction = &mut matched.instruction;
    if instruction.is_invalid() {
        return Err(decoder.last_error());
    }
    let from_here = |offset| Some(Linear { from_here: true, ..Linear::number(offset) });
    matched.immediate = match instruction.op0_kind() {
        OpKind::NearBranch16 => from_here((instruction.near_branch16() as i16).into()),
        OpKind::NearBranch32 | OpKind::NearBranch64 => {
            from_here((instruction.near_branch_target() as i32).into())
        }
        _ => None,
    };
    if instruction.is_ip_rel_memory_operand() {
        matched.displacement = from_here(instruction.ip_rel_memory_address() as i64);
        instruction.set_memory_displacement64(0);
    }
    Ok(matched)
}

/// Folds written prefixes into the instruction as the CPU does: `rep nop` is `pause`.
pub(super) fn apply_prefixes(matched: &mut Matched) -> Result<(), Unmatched> {
    if matched.prefixes.bytes().all(|byte| matches!(byte, 0xf0 | 0x9b)) {
        return Ok(());
    }
    let bytes = matched.encode()?.bytes;
    let bytes = bytes.strip_prefix(&[0x9b]).unwrap_or(&bytes);
    let unknown =
        |_| Unmatched::Unknown("an instruction that its prefixes turn into another".into());
    matched.instruction = decode(bytes, matched.bits()).map_err(unknown)?.instruction;
    Ok(())
}

/// The effects of a matched instruction, of which iced gave `info`.
pub(super) fn of(matched: &Matched, info: &InstructionInfo) -> Effects {
    let mut builder = EffectsBuilder {
        matched,
        instruction: &matched.instruction,
        info,
        effects: Effects::default(),
    };
    builder.add_registers();
    builder.add_flags();
    builder.add_memory();
    builder.narrow_lanes();
    builder.correct();
    builder.add_transfers();
    builder.add_control();
    let features = matched.instruction.cpuid_features().iter();
    let needed = features.filter(|&&it| !super::extensions::is_baseline(it, matched.bits()));
    builder.effects.extensions = needed.map(|&it| it as u8).collect();
    builder.effects
}

/// The bits that one of iced's registers stands for, unless it is a system register.
pub(super) fn slice(register: Register) -> Option<Slice> {
    let bank = match register {
        _ if register.is_gpr() => Bank::General,
        _ if register.is_vector_register() => Bank::Vector,
        _ if register.is_k() => Bank::Mask,
        _ if register.is_st() => Bank::X87,
        _ if register.is_mm() => Bank::Mmx,
        _ if register.is_tmm() => Bank::Tile,
        _ => return None,
    };
    let start = if (Register::AH..=Register::BH).contains(&register) { 8 } else { 0 };
    let reg = Reg::new(bank, register.full_register().number() as u8);
    Some(reg.slice(start, 8 * register.size().min(64) as u16))
}

struct EffectsBuilder<'a> {
    matched: &'a Matched,
    instruction: &'a Instruction,
    info: &'a InstructionInfo,
    effects: Effects,
}

impl EffectsBuilder<'_> {
    /// Whether the form has any of these [`traits`].
    fn is(&self, traits: u16) -> bool {
        u16::from_le_bytes(TRAITS.as_chunks().0[self.instruction.code() as usize]) & traits != 0
    }

    /// A general register at the width of a pointer.
    fn general(&self, register: Register) -> Slice {
        Reg::new(Bank::General, register.number() as u8).low(self.matched.bits().max(32).into())
    }

    /// The register in an operand.
    fn operand(&self, operand: u32) -> Option<Slice> {
        let is_register = operand < self.instruction.op_count()
            && self.instruction.op_kind(operand) == OpKind::Register;
        is_register.then(|| slice(self.instruction.op_register(operand)))?
    }

    /// The constant in an operand.
    fn constant(&self, operand: u32) -> Option<i64> {
        let number = self.instruction.try_immediate(operand).ok();
        number.filter(|_| self.matched.immediate.is_none()).map(|number| number as i64)
    }

    fn access(&self, bits: Slice) -> Access {
        let is_named = |&named: &Register| slice(named).is_some_and(|named| named.reg == bits.reg);
        if self.matched.named.iter().any(is_named) {
            Access::named(bits)
        } else {
            Access::implicit(bits)
        }
    }

    fn read(&mut self, bits: Slice, when: When) {
        let access = self.access(bits).only(when);
        if !self.effects.reads.contains(&access) {
            self.effects.reads.push(access);
        }
    }

    fn write(&mut self, bits: Slice, when: When) {
        let access = self.access(bits).only(when);
        if !self.effects.writes.contains(&access) {
            self.effects.writes.push(access);
        }
    }

    fn add_registers(&mut self) {
        use OpAccess::*;
        for used in self.info.used_registers() {
            let Some(bits) = slice(used.register()) else { continue };
            match used.access() {
                Read | ReadWrite | ReadCondWrite => self.read(bits, When::Always),
                CondRead => self.read(bits, When::Sometimes),
                _ => {}
            }
            match used.access() {
                Write | ReadWrite => self.write(bits, When::Always),
                CondWrite | ReadCondWrite => self.write(bits, When::Sometimes),
                _ => {}
            }
        }
    }

    fn add_flags(&mut self) {
        let (instruction, raises) = (self.instruction, self.is(traits::RAISES));
        let effects = &mut self.effects;
        effects.flags_read = flags(instruction.rflags_read());
        effects.flags_written = flags(instruction.rflags_modified());
        effects.flags_undefined = flags(instruction.rflags_undefined()) - Flags::FLOAT_CONDITION;
        effects.flags_cleared = flags(instruction.rflags_cleared()) - Flags::FLOAT_CONDITION;
        effects.flags_set = flags(instruction.rflags_set()) - Flags::FLOAT_CONDITION;
        let is_quiet = instruction.suppress_all_exceptions()
            || instruction.rounding_control() != iced_x86::RoundingControl::None;
        if raises && !is_quiet {
            effects.flags_written |= Flags::FLOAT_EXCEPTIONS;
            effects.flags_maybe_kept |= Flags::FLOAT_EXCEPTIONS;
        }
    }

    /// Whether the first entry of the memory list is the operand, rather than an implicit access.
    fn accesses_operand(&self) -> bool {
        (0..self.instruction.op_count()).any(|operand| {
            self.instruction.op_kind(operand) == OpKind::Memory
                && !matches!(self.info.op_access(operand), OpAccess::None | OpAccess::NoMemAccess)
        })
    }

    fn add_memory(&mut self) {
        use OpAccess::*;
        let has_operand = self.accesses_operand();
        for (index, used) in self.info.used_memory().iter().enumerate() {
            let size = used.memory_size().size() as u32;
            let is_gather = used.index().is_vector_register();
            self.effects.memory.push(MemoryAccess {
                address: self.address(used, has_operand && index == 0),
                size: (size != 0 && !is_gather).then_some(size),
                reads: matches!(used.access(), Read | CondRead | ReadWrite | ReadCondWrite),
                writes: matches!(used.access(), Write | CondWrite | ReadWrite | ReadCondWrite),
            });
        }
    }

    fn address(&self, used: &UsedMemory, is_operand: bool) -> Address {
        let symbolic = self.matched.displacement.filter(|_| is_operand);
        let offset = match used.address_size() {
            _ if symbolic.is_some() && self.instruction.is_ip_rel_memory_operand() => 0,
            CodeSize::Code16 => (used.displacement() as i16).into(),
            CodeSize::Code32 => (used.displacement() as i32).into(),
            _ => used.displacement() as i64,
        };
        let address = symbolic.unwrap_or_default().address();
        Address {
            base: slice(used.base()),
            index: slice(used.index()).map(|index| (index, used.scale() as i16)),
            offset: address.offset.wrapping_add(offset),
            thread_relative: matches!(used.segment(), Register::FS | Register::GS),
            ..address
        }
    }
}

fn flags(bits: u32) -> Flags {
    const X87: u32 = RflagsBits::C0 | RflagsBits::C1 | RflagsBits::C2 | RflagsBits::C3;
    [
        (RflagsBits::CF, Flags::CARRY),
        (RflagsBits::ZF, Flags::ZERO),
        (RflagsBits::SF, Flags::SIGN),
        (RflagsBits::OF, Flags::OVERFLOW),
        (RflagsBits::PF, Flags::PARITY),
        (RflagsBits::AF, Flags::ADJUST),
        (RflagsBits::DF, Flags::DIRECTION),
        (X87, Flags::FLOAT_CONDITION),
    ]
    .into_iter()
    .filter(|&(mask, _)| bits & mask != 0)
    .fold(Flags::NONE, |all, (_, flag)| all | flag)
}
