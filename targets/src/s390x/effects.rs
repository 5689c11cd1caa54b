//! What `instructions.txt` leaves to code on s390x.
//!
//! A floating-point register is the lowest 64 bits of its vector register, in this numbering.

use asmlens_mc::{Instruction, Register};

use super::register::{FIRST_ACCESS, FIRST_FLOAT, FIRST_VECTOR};
use crate::effects::{
    Address, Bank, Clobber, Destination, Flags, Flow, Operation, Reg, Slice, Test, Transfer,
    Unmatched, When,
};
use crate::isa_table::{Builder, Semantics};

/// The condition code, which is two bits that change together.
pub(super) const CONDITION: Flags = Flags::ZERO;

pub(super) struct S390x;

impl Semantics for S390x {
    fn word_bits(&self) -> u16 {
        64
    }

    fn numbers_are_registers(&self) -> bool {
        true
    }

    fn slice(&self, register: Register) -> Option<Slice> {
        let number = register.0 % 64;
        let (bank, bits) = match register.0 - number {
            0 => (Bank::General, 64),
            FIRST_FLOAT => (Bank::Vector, 64),
            FIRST_VECTOR => (Bank::Vector, 128),
            FIRST_ACCESS => (Bank::Access, 32),
            _ => return None,
        };
        Some(Reg::new(bank, number as u8).low(bits))
    }

    fn named(&self, name: &str) -> Option<Clobber> {
        Some(match name {
            "cc" => Clobber::Flags(CONDITION),
            "fpc" => Clobber::Flags(Flags::FLOAT_EXCEPTIONS),
            _ => Clobber::Register(self.slice(super::register::register(name.as_bytes())?)?),
        })
    }

    fn admits(&self, _: &str, _: &Instruction) -> Result<(), String> {
        Ok(())
    }

    fn irregular(&self, name: &str, it: &mut Builder<'_>) -> Result<(), Unmatched> {
        match name {
            "mask" => condition(it, it.constant("m")?),
            "when" => condition(it, it.bound(0)),
            "multiple" => multiple(it)?,
            "traps" => trap_by_jump(it),
            "set-lane" | "get-lane" => {
                let lane = it.lane("v1", "m", it.bound(0))?;
                // Within each half, the first element has the highest bits.
                let lane = Slice { start: lane.start ^ (64 - lane.bits), ..lane };
                match name {
                    "set-lane" => it.write(lane, true, When::Always),
                    _ => it.read(lane, true),
                }
            }
            "bytes" => bytes_under_mask(it)?,
            "selected" => selected_bits(it)?,
            // `xc` of a field with itself gives zeros, whatever was there.
            _ => match it.address("l") == it.address("s2") {
                true => it.run("[l]:L $cc <-")?,
                false => it.run("[l]:L $cc <- [l]:L [s2]:L")?,
            },
        }
        Ok(())
    }
}

/// Makes the instruction depend on a mask with a bit for each value of the condition code.
fn condition(it: &mut Builder<'_>, mask: i64) {
    let effects = &mut it.effects;
    match (mask as u8, effects.flow) {
        (0, Flow::Branch(_)) => *effects = Default::default(),
        (15, Flow::Branch(to)) => effects.flow = Flow::Jump(to),
        (mask, _) => {
            effects.flags_read |= CONDITION;
            // Opposite masks get numbers that differ in the lowest bit.
            let number = if mask < 8 { 2 * mask } else { 2 * (15 - mask) + 1 };
            effects.test = Some(Test::of_flags(number));
        }
    }
}

/// `j .+2` lands on its own displacement, which is no instruction.
fn trap_by_jump(it: &mut Builder<'_>) {
    it.effects.flow = match it.effects.flow {
        Flow::Jump(Destination::Relative(2)) => Flow::Trap,
        Flow::Branch(Destination::Relative(2)) => Flow::Next,
        other => other,
    };
}

/// `lmg`, `stm`, `vlm` and their like. The range of registers may wrap around.
fn multiple(it: &mut Builder<'_>) -> Result<(), Unmatched> {
    let mnemonic = it.instruction.mnemonic;
    let (bank, count, [first, last]) = match mnemonic.as_bytes() {
        [b'v', ..] => (Bank::Vector, 32, ["v1", "v2"]),
        _ if mnemonic.contains("am") => (Bank::Access, 16, ["a1", "a2"]),
        _ => (Bank::General, 16, ["r1", "r2"]),
    };
    let (first, last) = (it.constant(first)?, it.constant(last)?);
    let start = if mnemonic.ends_with('h') { 32 } else { 0 };
    let (address, bits) = (it.address("sy"), it.bound(0) as u16);
    let numbers = (first..=first + (last - first).rem_euclid(count)).map(|it| (it % count) as u8);
    let registers = numbers.map(|it| Reg::new(bank, it).slice(start, bits));
    it.move_multiple(registers, address, mnemonic.contains("st"));
    Ok(())
}

/// `icm`, `stcm` and `clm`, whose mask picks bytes from one half of a register.
fn bytes_under_mask(it: &mut Builder<'_>) -> Result<(), Unmatched> {
    let (mask, reg) = (it.constant("m")?, Reg::general(it.constant("r1")? as u8));
    let (mnemonic, address): (_, Address) = (it.instruction.mnemonic, it.address("sy"));
    for byte in (0..4).filter(|byte| mask >> byte & 1 != 0) {
        let slice = reg.slice(it.bound(0) as u16 + 8 * byte, 8);
        match mnemonic.starts_with('i') {
            true => it.write(slice, true, When::Always),
            false => it.read(slice, true),
        }
    }
    if mask != 0 {
        it.touch(address, Some(mask.count_ones()), mnemonic.starts_with('s'));
    }
    Ok(())
}

/// `risbg` and its like: `r2` is rotated, and the bits in a range are combined with those of `r1`.
fn selected_bits(it: &mut Builder<'_>) -> Result<(), Unmatched> {
    let (mnemonic, from, to) = (it.instruction.mnemonic, it.constant("from")?, it.constant("to")?);
    let inserts = mnemonic.starts_with("risb");
    // The part of `r1` that takes part, and the number of its highest bit.
    let (part, wrap, base) = match &mnemonic[4..] {
        "hg" => (u64::MAX << 32, 31, 0),
        "lg" => (u64::MAX >> 32, 31, 32),
        _ => (u64::MAX, 63, 0),
    };
    let (first, last) = (base + (from & wrap), base + (to & wrap));
    let (from_first, after_last) = (u64::MAX >> first, u64::MAX >> last >> 1);
    let mask =
        part & if first <= last { from_first & !after_last } else { from_first | !after_last };
    let (by, zeroes) = (it.constant("u8")? as u32 % 64, to & 0x80 != 0 || mnemonic.ends_with('z'));
    let [target, source] =
        ["r1", "r2"].map(|name| it.constant(name).map(|it| Reg::general(it as u8)));
    let (target, source) = (target?, source?);
    let bytes = |reg: Reg, mask: u64| {
        let start = mask.trailing_zeros() / 8 * 8;
        reg.slice(start as u16, ((64 - mask.leading_zeros()).next_multiple_of(8) - start) as u16)
    };
    let changed = bytes(target, if inserts && zeroes { part } else { mask });
    let is_plain = inserts && zeroes && by == 0 && part == u64::MAX;
    it.read(if is_plain { source.low(64) } else { bytes(source, mask.rotate_right(by)) }, true);
    if !inserts || !zeroes && mask.count_ones() < changed.bits.into() {
        it.read(changed, true);
    }
    // The highest bit of the range's start asks only for a test.
    if inserts || from & 0x80 == 0 {
        it.write(changed, true, When::Always);
    }
    let and = Operation::And(source.low(64).into(), (mask as i64).into());
    it.effects.transfers.extend(is_plain.then(|| Transfer::new(changed, and)));
    Ok(())
}

#[cfg(test)]
#[test]
fn every_row_applies() {
    super::table::TABLE.exercise(&S390x);
}
