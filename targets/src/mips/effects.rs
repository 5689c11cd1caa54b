//! The operands that `instructions.txt` names, and what it leaves to code on MIPS.

use asmlens_mc::{ByteOrder, Instruction, Register};

use super::register::{FIRST_ACCUMULATOR, FIRST_CONDITION, FIRST_FLOAT, FIRST_VECTOR};
use crate::effects::{Bank, Clobber, Flags, Operation, Reg, Slice, Transfer, Unmatched, When};
use crate::isa_table::{Builder, Class, Encoding, Field, IsaTable, Kind, Range, Semantics};

const GENERAL: Class = Class::new("a general register", 0, 32);
const FLOAT: Class = Class::new("a floating-point register", FIRST_FLOAT, 32);
const VECTOR: Class = Class::new("a vector register", FIRST_VECTOR, 32);

pub(super) const HIGH: Reg = Reg::new(Bank::Special, 0);
pub(super) const LOW: Reg = Reg::new(Bank::Special, 1);

pub(super) static TABLE: IsaTable = IsaTable::new(
    include_str!("instructions.txt"),
    &[
        Field::register("rd", GENERAL),
        Field::register("rs", GENERAL),
        Field::register("rt", GENERAL),
        Field::register("fd", FLOAT),
        Field::register("fs", FLOAT),
        Field::register("ft", FLOAT),
        Field::register("fr", FLOAT),
        Field::register("wd", VECTOR),
        Field::register("ws", VECTOR),
        Field::register("wt", VECTOR),
        Field::register("cc", Class::new("a condition register", FIRST_CONDITION, 8)),
        Field::register("ac", Class::new("an accumulator", FIRST_ACCUMULATOR, 4)),
        Field::integer("u5", Range::unsigned(5)),
        Field::integer("u6", Range::unsigned(6)),
        Field::integer("u16", Range::unsigned(16)),
        Field::integer("i", Range::ANY),
        Field::integer("j", Range::ANY),
        // A macro makes up for a displacement that does not fit.
        Field::memory("d", GENERAL, Range::ANY),
        Field::new(
            "dx",
            Kind::Memory { base: GENERAL, index: Some(GENERAL), displacement: Range::ANY },
        ),
        Field::new("t", Kind::Target),
        Field::new("x", Kind::Any),
    ],
);

const S: u32 = 0x1f << 21;
const T: u32 = 0x1f << 16;
const D: u32 = 0x1f << 11;

/// What code writes as a number.
#[rustfmt::skip]
pub(super) const ENCODINGS: &[Encoding] = &[
    ("sll", 0, &[D, T, 0x1f << 6]),
    ("sync", 0x0f, &[0x1f << 6]),
    ("break", 0x0d, &[0x3ff << 16, 0x3ff << 6]),
    ("rdhwr", 0x7c00_003b, &[T, D]),
    ("addu", 0x21, &[D, S, T]),
    ("wait", 0x4200_0020, &[]),
    ("eretnc", 0x4200_0058, &[]),
    ("tlbinvf", 0x4200_0004, &[]),
    ("mfhc0", 0x4040_0000, &[T, D, 7]),
    ("mthc0", 0x40c0_0000, &[T, D, 7]),
    ("mfgc0", 0x4060_0000, &[T, D, 7]),
    ("mtgc0", 0x4060_0200, &[T, D, 7]),
    ("dmt", 0x4160_0bc1, &[T]),
    ("emt", 0x4160_0be1, &[T]),
    ("dvpe", 0x4160_0001, &[T]),
    ("evpe", 0x4160_0021, &[T]),
    ("ginvt", 0x7c00_00bd, &[S, 3 << 8]),
    ("cfcmsa", 0x787e_0019, &[0x1f << 6, D]),
    ("ctcmsa", 0x783e_0019, &[0x1f << 6, D]),
];

/// A CPU, in the mode of one instruction.
#[derive(Clone, Copy)]
pub(super) struct Mips {
    /// The width of the general registers that the ABI uses.
    pub(super) bits: u16,
    pub(super) pointer_bits: u16,
    pub(super) order: ByteOrder,
    pub(super) is_release_6: bool,
    /// Whether an odd floating-point register is the upper half of the even one before it.
    pub(super) pairs_floats: bool,
}

impl Semantics for Mips {
    fn word_bits(&self) -> u16 {
        self.bits
    }

    fn slice(&self, register: Register) -> Option<Slice> {
        let number = (register.0 % 32) as u8;
        Some(match register.0 {
            1..FIRST_FLOAT => Reg::general(number).low(self.bits),
            FIRST_FLOAT..FIRST_VECTOR if self.pairs_floats && number % 2 == 1 => {
                Reg::new(Bank::Float, number - 1).slice(32, 32)
            }
            FIRST_FLOAT..FIRST_VECTOR => Reg::new(Bank::Float, number).low(64),
            FIRST_VECTOR..FIRST_CONDITION => Reg::new(Bank::Float, number).low(128),
            FIRST_CONDITION..FIRST_ACCUMULATOR => Reg::new(Bank::Condition, number).low(8),
            _ => return None,
        })
    }

    fn named(&self, name: &str) -> Option<Clobber> {
        let reg = match name {
            "fcsr" => return Some(Clobber::Flags(Flags::FLOAT_EXCEPTIONS)),
            "hi" => HIGH,
            "lo" => LOW,
            _ => Reg::general(name.parse().ok()?),
        };
        Some(Clobber::Register(reg.low(self.bits)))
    }

    fn admits(&self, condition: &str, instruction: &Instruction) -> Result<(), String> {
        let holds = match condition {
            "narrow" => self.pointer_bits == 32,
            "pairs" => instruction.mode.bits == 32,
            "big" => self.order == ByteOrder::Big,
            _ => self.is_release_6,
        };
        if holds { Ok(()) } else { Err("is not in this release of the instruction set".into()) }
    }

    /// `insert`, `extract`, `set-lane` or `get-lane`.
    fn irregular(&self, name: &str, it: &mut Builder<'_>) -> Result<(), Unmatched> {
        if name.ends_with("lane") {
            let lane = it.lane("wd", "u5", it.bound(0))?;
            match name {
                "set-lane" => it.write(lane, true, When::Always),
                _ => it.read(lane, true),
            }
            return Ok(());
        }
        let (low, size) = (it.constant("u6")? as u16, it.constant("i")?);
        if !(1..=it.bound(0) - i64::from(low)).contains(&size) {
            return Err(Unmatched::Invalid("the field does not lie within the register".into()));
        }
        let [to, from] = ["rd", "rs"].map(|name| it.constant(name).map(|it| Register(it as u16)));
        let (to, from, size) = (self.slice(to?), self.slice(from?), size as u16);
        let bytes = |whole: Slice, low: u16| {
            let end = (low + size).next_multiple_of(8).min(whole.bits);
            whole.reg.slice((low / 8 * 8).min(end - 8), end - (low / 8 * 8).min(end - 8))
        };
        let is_insertion = name == "insert";
        from.into_iter()
            .for_each(|from| it.read(bytes(from, if is_insertion { 0 } else { low }), true));
        let Some(to) = to else { return Ok(()) };
        it.write(to, true, When::Always);
        if is_insertion {
            it.read(to.reg.low(to.bits.min(it.bound(0) as u16)), true);
            // This is how the stack pointer is aligned.
            let clears = from.is_none() && low == 0 && size < 64 && it.bound(0) == self.bits.into();
            let mask = || Operation::And(to.into(), (-1 << size).into());
            it.effects.transfers.extend(clears.then(|| Transfer::new(to, mask())));
        }
        Ok(())
    }
}

#[cfg(test)]
#[test]
fn every_row_applies() {
    let order = ByteOrder::Big;
    TABLE.exercise(&Mips {
        bits: 64,
        pointer_bits: 64,
        order,
        is_release_6: false,
        pairs_floats: false,
    });
}
