//! Instructions that work on registers alone.

use asmlens_mc::{Flavor, OperandKind};

use super::Analysis;
use super::table::{
    ARITHMETIC, COMPARES, INSTRUCTIONS, LOGICAL, MERGES, SATURATES, SETS_GE, SHORTENS, STICKY,
    TWO_RESULTS, USES_CARRY,
};
use crate::arm::machine::ArmMachine;
use crate::arm::register::{LINK, PC};
use crate::arm_family::Condition;
use crate::arm_family::analysis::{RegisterFile, Result};
use crate::effects::{Destination, Flags, Flow, Operation, Slice, Source, Unmatched};

impl<'a> Analysis<'a> {
    pub(super) fn compute(&mut self, traits: u16) -> Result {
        let has = |wanted| traits & wanted != 0;
        self.validate()?;
        let results = if has(COMPARES) { 0 } else { 1 + usize::from(has(TWO_RESULTS)) };
        let fewest = INSTRUCTIONS.get(self.name.as_bytes()).map_or(0, |row| *row.1.start());
        let shortened = has(SHORTENS) && self.count() == fewest;
        let first = if shortened || has(MERGES) { 0 } else { results };
        // `sbc r0, r1, r1` makes a mask of the carry, and `cmp r0, r0` sets it.
        let zeroes = matches!(self.base(), "eor" | "sub" | "rsb" | "bic" | "veor" | "vbic")
            || self.name == "vsub" && self.instruction.mnemonic.contains(".i");
        let cancels = (zeroes || matches!(self.base(), "sbc" | "rsc" | "cmp"))
            && matches!(&self.operands[first..], [left, right] if left.kind == right.kind)
            && self.register(first).is_ok();
        let mut sources = Vec::new();
        for index in (first..self.count()).filter(|_| !cancels) {
            sources.push(self.source(index)?);
        }
        if let Some(amount) = self.shift().and_then(|by| ArmMachine::slice(by.register?)) {
            self.read(amount.reg.low(8));
        }
        if results == 1 && self.is(0, PC) {
            return self.compute_destination(&sources);
        }
        self.use_flags(traits);
        if matches!(self.name, "vcvtb" | "vcvtt") && self.instruction.mnemonic.contains("16.f") {
            let result = self.slice(0)?.ok_or_else(|| self.expected(0, "an `s` register"))?;
            self.write(result.reg.slice(result.start + 16 * u16::from(self.name == "vcvtt"), 16));
            return Ok(());
        }
        for index in 0..results {
            let Some(result) = self.write_operand(index)? else { continue };
            let operation = match self.name {
                _ if cancels => zeroes.then(|| Operation::Copy(0.into())),
                "vswp" => sources[1 - index].map(Operation::Copy),
                _ => sources
                    .iter()
                    .copied()
                    .collect::<Option<Vec<_>>>()
                    .and_then(|s| self.operation(&s)),
            };
            operation.into_iter().for_each(|operation| self.transfer(result, operation));
        }
        self.shuffle(&sources);
        Ok(())
    }

    /// The name without the `s` that sets flags.
    fn base(&self) -> &'a str {
        let plain = |name: &&str| INSTRUCTIONS.contains_key(name.as_bytes());
        self.name.strip_suffix('s').filter(plain).unwrap_or(self.name)
    }

    /// Refuses a constant that neither instruction set can hold, even inverted or negated.
    fn validate(&self) -> Result {
        let last = self.count() - 1;
        let Some(value) = self.immediate(last).map(|value| value as u32) else { return Ok(()) };
        let rotated = |value: u32| (0..32).any(|by| value.rotate_left(by) < 256);
        let repeated = |value: u32| value >> 16 == value & 0xffff;
        let fits = [value, !value, value.wrapping_neg()].iter().any(|&v| rotated(v) || repeated(v));
        let wanted = match self.base() {
            "mul" | "mla" | "mls" | "umull" | "smull" | "umlal" | "smlal" | "sdiv" | "udiv" => {
                "a register"
            }
            "movw" if value > 0xffff => "at most 16 bits",
            "mov" if value <= 0xffff => return Ok(()),
            "add" | "sub" if (value as i32).unsigned_abs() < 4096 => return Ok(()),
            "mov" | "mvn" | "add" | "sub" | "rsb" | "adc" | "sbc" | "cmp" | "cmn" | "and"
            | "orr" | "eor" | "bic" | "tst" | "teq"
                if !fits =>
            {
                "8 bits, rotated: `ldr =` takes any value"
            }
            _ => return Ok(()),
        };
        Err(self.expected(last, wanted))
    }

    /// Reads operand `index`, and gives its value if that can be followed.
    fn source(&mut self, index: usize) -> Result<Option<Source>> {
        match &self.operands[index].kind {
            OperandKind::Register(_) => {
                let bits = match self.name {
                    "uxtb" | "sxtb" if self.shift().is_none() => 8,
                    "uxth" | "sxth" if self.shift().is_none() => 16,
                    "vdup" => self.element_bits().unwrap_or(32),
                    _ => u16::MAX,
                };
                self.read_low(index, bits)
            }
            OperandKind::RegisterList(list) => {
                list.iter().filter_map(ArmMachine::slice).for_each(|slice| self.read(slice));
                Ok(None)
            }
            OperandKind::Immediate(_) => {
                Ok(self.immediate(index).map(|value| i64::from(value as i32).into()))
            }
            OperandKind::Float(_) => Ok(None),
            // The condition of `csel` and its like, or `zr`.
            OperandKind::Keyword(word) if self.name.starts_with('c') => {
                self.effects.flags_read |=
                    Condition::named(word.as_bytes()).map_or(Flags::NONE, Condition::flags);
                Ok(None)
            }
            _ => Err(self.expected(index, "a register or an immediate")),
        }
    }

    /// An instruction whose result goes to `pc`.
    fn compute_destination(&mut self, sources: &[Option<Source>]) -> Result {
        match (self.name, sources) {
            _ if self.name != self.base() => self.effects.flow = Flow::Switch,
            ("mov" | "cpy", &[Some(Source::Place(to))]) if self.shift().is_none() => {
                self.leave(Destination::Indirect(to), self.is(1, LINK));
            }
            _ => self.leave(Destination::Unknown, false),
        }
        Ok(())
    }

    fn use_flags(&mut self, traits: u16) {
        let has = |wanted| traits & wanted != 0;
        let rotates_carry = self.shift().is_some_and(|shift| shift.op == "rrx");
        if has(USES_CARRY) || rotates_carry {
            self.effects.flags_read |= Flags::CARRY;
        }
        if self.name == "sel" {
            self.effects.flags_read |= Flags::GREATER_EQUAL;
        }
        let selector = self.name.strip_prefix("vsel").and_then(|c| Condition::named(c.as_bytes()));
        self.effects.flags_read |= selector.map_or(Flags::NONE, Condition::flags);
        if has(SATURATES) {
            self.may_set(Flags::SATURATION);
        }
        if has(SETS_GE) {
            self.effects.flags_written |= Flags::GREATER_EQUAL;
        }
        let is_float = [".f", ".bf"].iter().any(|it| self.instruction.mnemonic.contains(it))
            || self.name.starts_with('f');
        if has(STICKY) && (is_float || self.name.starts_with("vq")) {
            self.may_set(Flags::FLOAT_EXCEPTIONS);
        }
        if has(STICKY) && has(COMPARES) || self.name == "vjcvt" {
            self.effects.flags_written |= Flags::FLOAT_CONDITION;
        }
        if self.name == self.base() && !has(COMPARES) && !self.sets_flags_silently() {
            return;
        }
        // In the old syntax, `mov r0, r1` is an addition of zero.
        if has(ARITHMETIC) || self.name == "mov" && self.register(1).is_ok() {
            self.effects.flags_written |= Flags::NZCV;
        } else if has(LOGICAL) {
            self.effects.flags_written |= Flags::SIGN | Flags::ZERO;
            self.carry_from_shift();
        }
    }

    /// Whether this is Thumb in the old syntax, where work on `r0` to `r7` sets flags without an `s`.
    fn sets_flags_silently(&self) -> bool {
        let mode = self.instruction.mode;
        let mut registers = self.operands.iter().filter_map(asmlens_mc::Operand::register);
        let divided = !mode.unified_syntax && self.context.flavor() == Flavor::Gnu;
        mode.thumb && divided && registers.all(|register| register.0 < 8)
    }

    fn carry_from_shift(&mut self) {
        let last = self.count() - 1;
        let amount = match (self.base(), self.shift()) {
            ("rrx", _) => Some(1),
            (_, Some(shift)) if shift.op == "rrx" => Some(1),
            (_, Some(shift)) => shift.amount.map(i64::from),
            ("lsl" | "lsr" | "asr" | "ror", _) => self.immediate(last),
            _ if self.register(last).is_ok() => Some(0),
            // A constant of more than 8 bits is made by a rotation, or may be.
            _ => self.immediate(last).filter(|value| (0..256).contains(value)).map(|_| 0),
        };
        match amount {
            Some(0) => {}
            Some(_) => self.effects.flags_written |= Flags::CARRY,
            None => self.may_set(Flags::CARRY),
        }
    }

    /// How the first operand comes from `sources`, if that is simple.
    fn operation(&self, sources: &[Source]) -> Option<Operation> {
        if let Some(shift) = self.shift().filter(|by| by.amount != Some(0)) {
            let ("mov", &[from]) = (self.base(), sources) else { return None };
            return shifted(shift.op, from, shift.amount?.into());
        }
        Some(match (self.base(), sources) {
            ("mov" | "movw" | "cpy" | "uxtb" | "uxth", &[from]) => Operation::Copy(from),
            ("sxtb" | "sxth", &[from]) => Operation::SignExtend(from, 32),
            ("mvn", &[Source::Constant(value)]) => Operation::Copy((!value).into()),
            ("mvn", &[from]) => Operation::Xor(from, (-1).into()),
            ("orr" | "vorr", &[left, right]) if left == right => Operation::Copy(left),
            ("add" | "addw", &[left, right]) => Operation::Add(left, right),
            ("sub" | "subw", &[left, right]) | ("rsb", &[right, left]) => {
                Operation::Subtract(left, right)
            }
            ("and", &[left, right]) => Operation::And(left, right),
            ("bic", &[left, Source::Constant(mask)]) => Operation::And(left, (!mask).into()),
            ("orr", &[left, right]) => Operation::Or(left, right),
            ("eor" | "veor", &[left, right]) => Operation::Xor(left, right),
            ("neg", &[from]) => Operation::Negate(from),
            ("rev", &[from]) => Operation::ByteSwap(from),
            (op, &[from, Source::Constant(amount)]) => shifted(op, from, amount)?,
            _ => return None,
        })
    }

    /// `movt`, `bfi` and `bfc`, which keep the bits around the field.
    pub(super) fn insert_bits(&mut self) -> Result {
        let unknown = || Unmatched::Unknown(format!("`{}` on `pc`", self.name));
        let register = self.slice(0)?.ok_or_else(unknown)?;
        let last = self.count() - 1;
        if self.name == "bfi" {
            self.source(1)?;
        }
        let field = match self.name {
            "movt" => Some((16, 16)),
            _ => self.immediate(last - 1).zip(self.immediate(last)),
        };
        let Some((start @ (0 | 8 | 16 | 24), bits @ (8 | 16 | 24 | 32))) = field else {
            self.read(register);
            self.write(register);
            return Ok(());
        };
        if start + bits > 32 {
            return Err(self.expected(last, "the width of a field within the register"));
        }
        let field = register.reg.slice(start as u16, bits as u16);
        self.write(field);
        if let Some(value) = self.immediate(1).filter(|_| self.name == "movt") {
            self.transfer(field, Operation::Copy(value.into()));
        }
        Ok(())
    }

    pub(super) fn take_address(&mut self) -> Result {
        let Some(OperandKind::Address(label)) = self.kind(1) else {
            return Err(self.expected(1, "a label"));
        };
        let mut address = self.named_address(label);
        address.inexact |= address.symbol.is_none();
        match self.write_operand(0)? {
            Some(result) => self.transfer(result, Operation::Address(address, 32)),
            None => self.leave(self.destination(1)?, false),
        }
        Ok(())
    }

    /// `vmov`: the results come first, and may be a pair, as may the sources.
    pub(super) fn vector_move(&mut self) -> Result {
        let count = self.count();
        if self.operands.iter().any(|it| matches!(it.kind, OperandKind::RegisterList(_))) {
            return Err(Unmatched::Unknown(format!("`{}` with a list", self.name)));
        }
        let results = if count > 2 && self.is_core(0) == self.is_core(1) { 2 } else { 1 };
        let mut sources = Vec::new();
        for index in results..count {
            sources.push(self.source(index)?);
        }
        let mut targets = Vec::new();
        for index in 0..results {
            targets.extend(self.write_operand(index)?);
        }
        let halves = |whole: Slice| [0, 32].map(|start| whole.reg.slice(whole.start + start, 32));
        match (&targets[..], &sources[..]) {
            (&[whole], [_, _]) => targets = halves(whole).into(),
            ([_, _], [Some(Source::Place(crate::effects::Place::Register(whole)))]) => {
                sources = halves(*whole).map(|half| Some(half.into())).into();
            }
            _ => {}
        }
        let signed = self.instruction.mnemonic.contains(".s") && self.is_core(0);
        let half_precision = self.instruction.mnemonic.ends_with(".f16");
        for (to, from) in targets.into_iter().zip(sources) {
            match from {
                Some(from @ Source::Place(_)) if signed => {
                    self.transfer(to, Operation::SignExtend(from, 32));
                }
                Some(from @ (Source::Place(_) | Source::Constant(0)))
                    if !half_precision && !self.name.starts_with("fconst") =>
                {
                    self.transfer(to, Operation::Copy(from));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn shifted(op: &str, value: Source, amount: i64) -> Option<Operation> {
    let amount = u8::try_from(amount).ok().filter(|&amount| amount < 32)?;
    match op {
        "lsl" => Some(Operation::ShiftLeft(value, amount)),
        "lsr" => Some(Operation::ShiftRight(value, amount)),
        "ror" => Some(Operation::RotateLeft(value, (32 - amount) % 32)),
        _ => None,
    }
}
