//! What `instructions.txt` leaves to code on PowerPC.
//!
//! The field `cr0` is among the flags, since `"cc"` names it. Each other field is a register with a
//! byte for each of its bits. `xer` has the carry in its first byte, and the overflow in its second.

use asmlens_mc::{Instruction, Register};

use super::register::{
    FIRST_ACCUMULATOR, FIRST_BIT, FIRST_FIELD, FIRST_FLOAT, FIRST_VECTOR, FIRST_VSX,
};
use crate::effects::{
    Bank, Clobber, Flags, Flow, Place, Reg, Slice, Test, Transfer, Unmatched, When,
};
use crate::isa_table::{Builder, Semantics, Value};

pub(super) const LINK: Reg = Reg::new(Bank::Special, 0);
pub(super) const COUNT: Reg = Reg::new(Bank::Special, 1);
pub(super) const CARRY: Reg = Reg::new(Bank::Special, 2);

/// The bits of `cr0`: less, greater, equal, and summary overflow.
const FLAGS: [Flags; 4] = [Flags::SIGN, Flags::CARRY, Flags::ZERO, Flags::OVERFLOW];

pub(super) struct PowerPc {
    pub(super) bits: u16,
}

fn field(number: u16) -> Slice {
    Reg::new(Bank::Condition, number as u8).low(32)
}

impl Semantics for PowerPc {
    fn word_bits(&self) -> u16 {
        self.bits
    }

    fn numbers_are_registers(&self) -> bool {
        true
    }

    /// A scalar has the lowest bits of its VSX register, in this numbering.
    fn slice(&self, register: Register) -> Option<Slice> {
        let number = register.0 % 64;
        let reg = |bank| Reg::new(bank, (number % 32) as u8);
        Some(match register.0 - number {
            0 => reg(Bank::General).low(self.bits),
            FIRST_FLOAT if number < 32 => reg(Bank::Float).low(64),
            FIRST_VSX if number < 32 => reg(Bank::Float).low(128),
            FIRST_FLOAT | FIRST_VECTOR | FIRST_VSX => reg(Bank::Vector).low(128),
            FIRST_FIELD if number > 0 => field(number),
            FIRST_BIT if number > 3 => field(number / 4).reg.slice(number % 4 * 8, 8),
            _ => return None,
        })
    }

    fn flags(&self, register: Register) -> Option<Flags> {
        match register.0 {
            FIRST_FIELD => Some(Flags::NZCV),
            FIRST_BIT..FIRST_ACCUMULATOR => FLAGS.get(usize::from(register.0 % 64)).copied(),
            _ => None,
        }
    }

    fn named(&self, name: &str) -> Option<Clobber> {
        Some(Clobber::Register(match name {
            "cr0" => return Some(Clobber::Flags(Flags::NZCV)),
            "fpscr" => return Some(Clobber::Flags(Flags::FLOAT_EXCEPTIONS)),
            "cr1" => field(1),
            "cr6" => field(6),
            "lr" => LINK.low(self.bits),
            "ctr" => COUNT.low(self.bits),
            "xer" => CARRY.low(self.bits),
            "ca" => CARRY.low(8),
            "ov" => CARRY.slice(8, 8),
            _ => return None,
        }))
    }

    fn admits(&self, condition: &str, _: &Instruction) -> Result<(), String> {
        match condition.parse() == Ok(self.bits) {
            true => Ok(()),
            false => Err(format!("is only for {condition} bits")),
        }
    }

    fn irregular(&self, name: &str, it: &mut Builder<'_>) -> Result<(), Unmatched> {
        match name {
            "rotate" => super::rotate::apply(it, self.bits)?,
            "condition" => {
                let code = it.bound(0);
                self.test(it, 4 * it.constant("bf")? + code / 2, code % 2 == 0);
            }
            "bit" => self.test(it, it.constant("ba")?, it.bound(0) == 0),
            "options" => self.options(it)?,
            "from-fields" | "to-fields" => self.move_fields(it, name == "to-fields")?,
            "multiple" => {
                let (first, address) = (it.constant("rt")? as u8, it.address("d"));
                let is_store = it.instruction.mnemonic.starts_with('s');
                it.move_multiple((first..32).map(|it| Reg::general(it).low(32)), address, is_store);
                for write in &mut it.effects.writes {
                    write.slice.bits = self.bits;
                }
            }
            _ => self.accumulator(it, name)?,
        }
        Ok(())
    }
}

impl PowerPc {
    /// Reads one bit of the condition register, which must be set or clear for a branch to be taken.
    fn test(&self, it: &mut Builder<'_>, bit: i64, is_set: bool) {
        let condition = (bit % 4 * 2) as u8 + u8::from(!is_set);
        let test = match self.slice(Register(FIRST_BIT + bit as u16)) {
            Some(slice) => {
                it.read(slice, true);
                Test::of_values(condition, slice.into(), 0.into())
            }
            None => {
                it.effects.flags_read |= FLAGS[bit as usize];
                Test::of_flags(condition)
            }
        };
        // A branch that also counts is decided by more than the bit.
        let counts = it.effects.writes.iter().any(|it| it.slice.reg == COUNT);
        it.effects.test = (!counts).then_some(test);
    }

    /// The first operand of `bc`, which says whether it tests a bit and whether it counts.
    fn options(&self, it: &mut Builder<'_>) -> Result<(), Unmatched> {
        let options = it.constant("u5")?;
        let (tests, counts) = (options & 0x10 == 0, options & 4 == 0);
        if counts {
            it.run("$ctr = $ctr - 1")?;
        }
        if tests {
            self.test(it, it.constant("ba")?, options & 8 != 0);
        }
        if let (Flow::Branch(to), false) = (it.effects.flow, tests || counts) {
            it.effects.flow = Flow::Jump(to);
        }
        Ok(())
    }

    /// `mfcr` and `mtcrf`, with the fields in a mask whose highest bit is `cr0`.
    fn move_fields(&self, it: &mut Builder<'_>, is_write: bool) -> Result<(), Unmatched> {
        let has_mask = it.instruction.operands.len() > 1;
        let mask = if has_mask { it.constant("m")? } else { 0xff };
        let general = Reg::general(it.constant("rt")? as u8);
        let fields = (1..8).filter(|number| mask << number & 0x80 != 0).map(field);
        let flags = if mask & 0x80 == 0 { Flags::NONE } else { Flags::NZCV };
        if is_write {
            it.read(general.low(32), true);
            fields.for_each(|field| it.write(field, false, When::Always));
            it.effects.flags_written |= flags;
            it.effects.transfers.push(Transfer::copy(Place::Flags, general.low(32)));
        } else {
            it.write(general.low(self.bits), true, When::Always);
            fields.for_each(|field| it.read(field, false));
            it.effects.flags_read |= flags;
            it.effects.transfers.push(Transfer::copy(general.low(self.bits), Place::Flags));
        }
        Ok(())
    }

    /// `sets-accumulator` or `updates-accumulator`.
    fn accumulator(&self, it: &mut Builder<'_>, name: &str) -> Result<(), Unmatched> {
        let Value::Register(_, number) = it.operand("acc") else { return Ok(()) };
        for part in (0..4).map(|it| Reg::new(Bank::Float, (4 * number + it) as u8).low(128)) {
            if name == "updates-accumulator" {
                it.read(part, false);
            }
            it.write(part, false, When::Always);
        }
        Ok(())
    }
}

#[cfg(test)]
#[test]
fn every_row_applies() {
    super::table::TABLE.exercise(&PowerPc { bits: 64 });
}
