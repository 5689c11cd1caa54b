//! Instructions that work on registers alone.

use asmlens_mc::{OperandKind, Shift};

use super::table::{
    COMPARES, CONDITIONAL, EDITS_FLAGS, MERGES, NARROWS_UPPER, SETS_FLAGS, STICKY, UNIFORM,
    USES_CARRY, WIDENS_UPPER,
};
use super::{Analysis, width};
use crate::aarch64::register::RegisterKind;
use crate::arm_family::Condition;
use crate::arm_family::analysis::Result;
use crate::effects::{Bank, Flags, Operation, Slice, Source};

impl Analysis<'_> {
    pub(super) fn compute(&mut self, traits: u16) -> Result {
        let has = |wanted| traits & wanted != 0;
        self.validate_computation(has(UNIFORM))?;
        let mut sources = Vec::new();
        let count = self.count() - usize::from(has(CONDITIONAL));
        for index in usize::from(!has(COMPARES))..count {
            sources.push(self.source(index, traits)?);
        }
        self.use_flags(traits)?;
        if has(COMPARES) {
            return Ok(());
        }
        // `orr v0.4s, #1`
        if has(MERGES) || count == 2 && matches!(self.name, "orr" | "bic") {
            self.read_operand(0)?;
        }
        if has(NARROWS_UPPER) {
            let result = self.slice(0)?.filter(|slice| slice.reg.bank == Bank::Vector);
            self.write(result.ok_or_else(|| self.expected(0, "a vector"))?.reg.slice(64, 64));
            self.shuffle();
        } else if let Some(result) = self.write_operand(0)? {
            if self.shuffle().is_some() {
                return Ok(());
            }
            let sources: Option<Vec<_>> = sources.into_iter().collect();
            if let Some(operation) = sources.and_then(|sources| self.operation(&sources)) {
                self.transfer(result, operation);
            }
        }
        Ok(())
    }

    /// Reads operand `index`, and gives its value if that can be followed.
    fn source(&mut self, index: usize, traits: u16) -> Result<Option<Source>> {
        let shift = self.shift().filter(|_| index + 1 == self.count());
        match &self.operands[index].kind {
            OperandKind::Register(_) if self.cancels_out() => Ok(Some(Source::Constant(0))),
            OperandKind::Register(_) => {
                let Some(slice) = self.slice(index)? else { return Ok(Some(Source::Constant(0))) };
                let is_count = index == 2
                    && matches!(self.name.trim_end_matches('v'), "lsl" | "lsr" | "asr" | "ror");
                let slice = match is_count {
                    true => slice.reg.low(8),
                    false => self.part_that_matters(index, slice, traits, shift),
                };
                self.read(slice);
                let plain = |by: Shift| by.amount == Some(0) && matches!(by.op, "lsl" | "uxtx");
                Ok(shift.is_none_or(plain).then_some(slice.into()))
            }
            OperandKind::RegisterList(list) => {
                for register in list.iter() {
                    self.part(index, register)?.into_iter().for_each(|slice| self.read(slice));
                }
                Ok(None)
            }
            OperandKind::Immediate(_) => {
                Ok(self.immediate(index).zip(self.left_shift()).map(|(n, by)| (n << by).into()))
            }
            OperandKind::Float(_) | OperandKind::Keyword(_) => Ok(None),
            _ => Err(self.expected(index, "a register or an immediate")),
        }
    }

    /// How far an immediate is shifted left, unless it is shifted in some other way.
    pub(super) fn left_shift(&self) -> Option<u8> {
        let Some(shift) = self.shift() else { return Some(0) };
        shift.amount.filter(|&amount| shift.op == "lsl" && amount < 64)
    }

    /// Whether the result is the same whatever the sources hold: `eor v0.16b, v1.16b, v1.16b`.
    fn cancels_out(&self) -> bool {
        match (self.name, self.operands) {
            ("eor" | "sub" | "subs" | "bic" | "cmeq" | "sbc" | "sbcs", [_, left, right])
            | ("cmp", [left, right]) => left.kind == right.kind,
            _ => false,
        }
    }

    fn part_that_matters(
        &self,
        index: usize,
        slice: Slice,
        traits: u16,
        shift: Option<Shift>,
    ) -> Slice {
        let operand = &self.operands[index];
        let low = |bits: u16| Slice { bits: slice.bits.min(bits), ..slice };
        let half = slice.bits / 2;
        if slice.reg.bank == Bank::Vector {
            let narrower = operand.element_bits < self.operands[0].element_bits;
            return match self.name {
                _ if operand.lane.is_some() => slice,
                "fmlal2" | "fmlsl2" if slice.bits <= 64 => slice.reg.slice(slice.bits, slice.bits),
                _ if slice.bits < 64 => slice,
                "zip1" => low(half),
                "zip2" => slice.reg.slice(half, half),
                _ if traits & WIDENS_UPPER != 0 && narrower => slice.reg.slice(64, 64),
                _ => slice,
            };
        }
        match shift.map_or(self.name, |shift| shift.op) {
            "tst" | "ands"
                if (self.name == "tst" || matches!(self.slice(0), Ok(None)))
                    && let Some(mask @ 1..) = self.immediate(index + 1) =>
            {
                low((mask.ilog2() as u16 + 1).next_multiple_of(8))
            }
            "uxtb" | "sxtb" => low(8),
            "uxth" | "sxth" | "setf8" => low(16),
            "setf16" => low(24),
            "fmov" if self.named(0).is_ok_and(|result| result.kind == RegisterKind::H) => low(16),
            "uxtw" | "sxtw" => low(32),
            "crc32b" | "crc32cb" if index == 2 => low(8),
            "crc32h" | "crc32ch" if index == 2 => low(16),
            "dup" | "ins" | "mov" => low(self.operands[0].element_bits.map_or(64, u16::from)),
            _ => slice,
        }
    }

    fn use_flags(&mut self, traits: u16) -> Result {
        let has = |wanted| traits & wanted != 0;
        if has(CONDITIONAL) {
            let last = self.count() - 1;
            let condition = Condition::named_in_aarch64(self.keyword(last).as_bytes());
            let condition = condition.ok_or_else(|| self.expected(last, "a condition"))?;
            self.effects.flags_read = condition.flags();
            self.effects.test = condition.test();
        }
        if has(USES_CARRY) {
            self.effects.flags_read = Flags::CARRY;
        }
        if has(SETS_FLAGS) {
            self.effects.flags_written = Flags::NZCV;
        }
        if has(STICKY) {
            self.may_set(Flags::FLOAT_EXCEPTIONS);
        }
        if has(EDITS_FLAGS) {
            (self.effects.flags_read, self.effects.flags_written) = match self.name {
                "cfinv" => (Flags::CARRY, Flags::CARRY),
                "setf8" | "setf16" => (Flags::NONE, Flags::NZCV - Flags::CARRY),
                "rmif" => {
                    let mask = self.immediate(2).unwrap_or(15);
                    let flags = [Flags::OVERFLOW, Flags::CARRY, Flags::ZERO, Flags::SIGN];
                    let chosen = (0..4).filter(|bit| mask >> bit & 1 != 0);
                    (Flags::NONE, chosen.fold(Flags::NONE, |all, bit| all | flags[bit]))
                }
                _ => (Flags::NZCV - Flags::SIGN, Flags::NZCV),
            };
        }
        Ok(())
    }

    /// How the first operand comes from `sources`, if that is simple.
    fn operation(&self, sources: &[Source]) -> Option<Operation> {
        let result = self.named(0).ok()?;
        let bits = self.slice(0).ok()??.bits;
        let constant = sources.iter().all(|source| matches!(source, Source::Constant(_)));
        let amount = |amount: i64| u8::try_from(amount).ok().filter(|&n| u16::from(n) < bits);
        Some(match (self.name, sources) {
            ("eor" | "sub" | "subs" | "bic", _) if self.cancels_out() => Operation::Copy(0.into()),
            ("movi" | "fmov" | "dup", [Source::Constant(0)]) => Operation::Copy(0.into()),
            ("mov", &[Source::Constant(value)]) if result.is_general() => {
                Operation::Copy(truncate(value, bits).into())
            }
            _ if constant => return None,
            ("mov" | "fmov" | "ins" | "umov" | "uxtb" | "uxth" | "uxtw", &[from]) => {
                Operation::Copy(from)
            }
            ("sxtb" | "sxth" | "sxtw" | "smov", &[from]) => Operation::SignExtend(from, bits),
            ("orr", &[left, right]) if left == right => Operation::Copy(left),
            ("and", &[left, right]) => Operation::And(left, right),
            ("orr", &[left, right]) => Operation::Or(left, right),
            ("eor", &[left, right]) => Operation::Xor(left, right),
            ("mvn" | "not", &[from]) => Operation::Xor(from, (-1).into()),
            // The rest would work lane by lane on vectors.
            _ if !result.is_general() => return None,
            ("add" | "adds", &[left, right]) => Operation::Add(left, right),
            ("sub" | "subs", &[left, right]) => Operation::Subtract(left, right),
            ("ands", &[left, right]) => Operation::And(left, right),
            ("bic", &[left, Source::Constant(mask)]) => Operation::And(left, (!mask).into()),
            ("neg" | "negs", &[from]) => Operation::Negate(from),
            ("rev" | "rev64", &[from]) => Operation::ByteSwap(from),
            ("lsl", &[from, Source::Constant(by)]) => Operation::ShiftLeft(from, amount(by)?),
            ("lsr", &[from, Source::Constant(by)]) => Operation::ShiftRight(from, amount(by)?),
            ("ror", &[from, Source::Constant(by)]) => {
                Operation::RotateLeft(from, (bits as u8 - amount(by)?) % bits as u8)
            }
            _ => return None,
        })
    }

    /// `movz`, `movn` and `movk`.
    pub(super) fn move_wide(&mut self) -> Result {
        let bits = width(self.general(0)?);
        let Some(OperandKind::Immediate(expr)) = self.kind(1) else {
            return Err(self.expected(1, "an immediate"));
        };
        let (value, shift) = (self.constant(expr), self.left_shift().map(u16::from));
        if value.is_some_and(|value| !(0..=0xffff).contains(&value))
            || shift.is_some_and(|shift| shift % 16 != 0 || shift >= bits)
        {
            return Err(
                self.expected(1, "16 bits, shifted by a multiple of 16 within the register")
            );
        }
        if self.name == "movk" {
            // A modifier such as `:abs_g1:` implies a shift of its own.
            let start = shift.filter(|_| !matches!(expr, asmlens_mc::Expr::Target(..)));
            return self.write_field(start.map(|start| (start, 16)), value.map(Source::Constant));
        }
        if let (Some(result), Some(value), Some(shift)) = (self.write_operand(0)?, value, shift) {
            let value = if self.name == "movn" { !(value << shift) } else { value << shift };
            self.transfer(result, Operation::Copy(truncate(value, bits).into()));
        }
        Ok(())
    }

    /// `bfi` and its like, which keep the bits around the field.
    pub(super) fn insert_bits(&mut self) -> Result {
        self.validate_computation(true)?;
        let register = width(self.general(0)?);
        let last = self.count() - 1;
        if self.name != "bfc" {
            self.read_operand(1)?;
        }
        let number = |index| self.immediate(index).and_then(|n| u8::try_from(n).ok());
        let field = match (self.name, number(last - 1).zip(number(last))) {
            ("bfm", _) | (_, None) => None,
            (_, Some((start, bits)))
                if bits == 0 || u16::from(start) + u16::from(bits) > register =>
            {
                return Err(self.expected(last, "the width of a field within the register"));
            }
            ("bfxil", Some((_, bits))) => Some((0, bits.into())),
            (_, Some((start, bits))) => Some((start.into(), bits.into())),
        };
        self.write_field(field, None)
    }

    /// Writes the bits of the first operand that `field` gives, by their start and number.
    fn write_field(&mut self, field: Option<(u16, u16)>, value: Option<Source>) -> Result {
        let Some(register) = self.slice(0)? else { return Ok(()) };
        let Some((start, bits)) = field.filter(|(start, bits)| (start | bits) % 8 == 0) else {
            self.read(register);
            return self.write_operand(0).map(drop);
        };
        let field = register.reg.slice(start, bits);
        self.write(field);
        if let Some(value) = value {
            self.transfer(field, Operation::Copy(value));
        }
        if register.bits == 32 {
            let upper = register.reg.slice(32, 32);
            self.write(upper);
            self.transfer(upper, Operation::Copy(0.into()));
        }
        Ok(())
    }

    /// `adr` and `adrp`.
    pub(super) fn take_address(&mut self) -> Result {
        if width(self.general(0)?) != 64 {
            return Err(self.expected(0, "an `x` register"));
        }
        let Some(OperandKind::Address(label)) = self.kind(1) else {
            return Err(self.expected(1, "a label"));
        };
        let mut address = self.named_address(label);
        address.inexact |= self.name == "adrp" || address.symbol.is_none();
        if let Some(result) = self.write_operand(0)? {
            self.transfer(result, Operation::Address(address, 64));
        }
        Ok(())
    }
}

fn truncate(value: i64, bits: u16) -> i64 {
    if bits == 32 { (value as u32).into() } else { value }
}
