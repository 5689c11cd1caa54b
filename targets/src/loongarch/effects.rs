//! The operands that `instructions.txt` names, and what it leaves to code on LoongArch.

use asmlens_mc::{Instruction, Register};

use super::register::{
    FIRST_CONDITION, FIRST_FLOAT, FIRST_LASX, FIRST_LSX, FIRST_STATUS, register,
};
use crate::effects::{Bank, Clobber, Flags, Operation, Reg, Slice, Transfer, Unmatched, When};
use crate::isa_table::{Builder, Class, Encoding, Field, IsaTable, Kind, Range, Semantics};

const GENERAL: Class = Class::new("a general register", 0, 32);
const FLOAT: Class = Class::new("a floating-point register", FIRST_FLOAT, 32);
/// Those of LSX and LASX alike. The condition `sized` holds them against the mnemonic.
const VECTOR: Class = Class::new("a vector register", FIRST_LSX, 64);

pub(super) static TABLE: IsaTable = IsaTable::new(
    include_str!("instructions.txt"),
    &[
        Field::register("rd", GENERAL),
        Field::register("rj", GENERAL),
        Field::register("rk", GENERAL),
        Field::register("fd", FLOAT),
        Field::register("fj", FLOAT),
        Field::register("fk", FLOAT),
        Field::register("fa", FLOAT),
        Field::register("vd", VECTOR),
        Field::register("vj", VECTOR),
        Field::register("vk", VECTOR),
        Field::register("va", VECTOR),
        Field::register("cc", Class::new("a condition register", FIRST_CONDITION, 8)),
        Field::integer("s5", Range::signed(5)),
        Field::integer("s12", Range::signed(12)),
        Field::integer("s16", Range::signed(16)),
        Field::integer("s20", Range::signed(20)),
        Field::integer("words", Range::signed(16).by(4)),
        Field::integer("far", Range::signed(18).by(4)),
        Field::integer("u5", Range::unsigned(5)),
        Field::integer("u6", Range::unsigned(6)),
        Field::integer("u8", Range::unsigned(8)),
        Field::integer("u12", Range::unsigned(12)),
        Field::integer("u15", Range::unsigned(15)),
        Field::integer("low", Range::unsigned(6)),
        Field::integer("zero", Range::new(0, 0)),
        Field::integer("i", Range::ANY),
        Field::new("t", Kind::Target),
        Field::new("x", Kind::Any),
    ],
);

/// What code writes as a number.
pub(super) const ENCODINGS: &[Encoding] = &[
    ("nop", 0x0340_0000, &[]),
    ("break", 0x002a_0000, &[0x7fff]),
    ("dbar", 0x3872_0000, &[0x7fff]),
    ("cpucfg", 0x0000_6c00, &[0x1f, 0x1f << 5]),
];

pub(super) struct LoongArch;

impl Semantics for LoongArch {
    fn word_bits(&self) -> u16 {
        64
    }

    fn slice(&self, register: Register) -> Option<Slice> {
        let (bank, bits) = match register.0 {
            1..FIRST_FLOAT => (Bank::General, 64),
            FIRST_FLOAT..FIRST_LSX => (Bank::Vector, 64),
            FIRST_LSX..FIRST_LASX => (Bank::Vector, 128),
            FIRST_LASX..FIRST_CONDITION => (Bank::Vector, 256),
            FIRST_CONDITION..FIRST_STATUS => (Bank::Condition, 8),
            _ => return None,
        };
        Some(Reg::new(bank, (register.0 % 32) as u8).low(bits))
    }

    fn named(&self, name: &str) -> Option<Clobber> {
        Some(match name {
            "fcsr" => Clobber::Flags(Flags::FLOAT_EXCEPTIONS),
            _ => Clobber::Register(self.slice(register(name.as_bytes())?)?),
        })
    }

    fn admits(&self, _: &str, instruction: &Instruction) -> Result<(), String> {
        let is_wide = instruction.mnemonic.starts_with('x');
        let mut registers = instruction.operands.iter().filter_map(|it| it.register());
        let other = if is_wide { FIRST_LSX..FIRST_LASX } else { FIRST_LASX..FIRST_CONDITION };
        match registers.any(|it| other.contains(&it.0)) {
            true => Err(format!("takes `${}r` registers", if is_wide { 'x' } else { 'v' })),
            false => Ok(()),
        }
    }

    fn irregular(&self, name: &str, it: &mut Builder<'_>) -> Result<(), Unmatched> {
        if name != "lane" {
            return self.bit_field(name, it);
        }
        let lane = it.lane("vd", "u5", it.bound(1))?;
        match it.instruction.mnemonic.contains("ins") {
            true => it.run("<- rj:M").map(|()| it.write(lane, true, When::Always)),
            false => it.run("rd <-").map(|()| it.read(lane, true)),
        }
    }
}

impl LoongArch {
    /// `insert` or `extract`: a field from bit `low` to bit `u6`.
    fn bit_field(&self, name: &str, it: &mut Builder<'_>) -> Result<(), Unmatched> {
        let (high, low) = (it.constant("u6")? as u16, it.constant("low")? as u16);
        if high < low || i64::from(high) >= it.bound(0) {
            return Err(Unmatched::Invalid(format!(
                "bits {high} to {low} are no field of this operand"
            )));
        }
        let [to, from] = ["rd", "rj"].map(|name| it.constant(name).map(|it| Register(it as u16)));
        let (to, from) = (self.slice(to?), self.slice(from?));
        let bytes = |whole: Slice, low: u16, high: u16| {
            whole.reg.slice(low / 8 * 8, (high / 8 - low / 8 + 1) * 8)
        };
        let is_aligned = low % 8 == 0 && high % 8 == 7 && it.bound(0) == 64;
        if name == "extract" {
            let field = from.map(|it| bytes(it, low, high));
            field.into_iter().for_each(|field| it.read(field, true));
            to.into_iter().for_each(|to| it.write(to, true, When::Always));
            let copy = to.zip(field).filter(|_| is_aligned);
            it.effects.transfers.extend(copy.map(|(to, field)| Transfer::copy(to, field)));
        } else if let Some(to) = to {
            from.into_iter().for_each(|from| it.read(bytes(from, 0, high - low), true));
            it.read(to.reg.low(it.bound(0) as u16), true);
            it.write(to, true, When::Always);
            // This is how the stack pointer is aligned.
            let mask = Operation::And(to.into(), (-2 << high).into());
            let clears = from.is_none() && low == 0 && it.bound(0) == 64;
            it.effects.transfers.extend(clears.then(|| Transfer::new(to, mask)));
        }
        Ok(())
    }
}

#[cfg(test)]
#[test]
fn every_row_applies() {
    TABLE.exercise(&LoongArch);
}
