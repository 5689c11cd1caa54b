//! Matches a parsed instruction to a form, or says why the assembler will refuse it.

use std::ops::RangeInclusive;

use asmlens_mc::{Context, Instruction, Operand, OperandKind};

use super::decode::decode;
use super::forms::{Alias, Field, Form, Values, spellings};
use super::system::csr_number;
use crate::effects::{Bank, Linear, Unmatched};
use crate::riscv::machine::reg;

/// Why a spelling does not fit. Later variants are nearer misses.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mismatch {
    Count,
    /// The operand at this position is not what the field takes.
    Kind(usize, Field),
    Range(usize, i64, i64),
    Width(u16),
}

pub(super) struct Matcher<'a> {
    pub(super) instruction: &'a Instruction,
    pub(super) context: &'a Context,
    pub(super) xlen: u16,
}

impl Matcher<'_> {
    pub(super) fn find(&self) -> Result<(&'static Form, Values), Unmatched> {
        let mnemonic = self.instruction.mnemonic;
        if mnemonic == ".insn" {
            let unknown =
                || Unmatched::Unknown("an `.insn` that is no standard instruction".into());
            return self.by_format().ok_or_else(unknown);
        }
        let mut nearest = None;
        for spelling in spellings(&mnemonic) {
            match self.fit(spelling) {
                Ok(values) => return Ok((spelling.form, values)),
                Err(mismatch) => nearest = nearest.max(Some(mismatch)),
            }
        }
        let is_integer = |index: usize| self.register(index, Bank::General).is_some();
        Err(Unmatched::Invalid(match nearest {
            None => return Err(Unmatched::Unknown(format!("instruction `{mnemonic}`"))),
            // Zfinx keeps floats in the integer registers.
            Some(Mismatch::Kind(index, b'D' | b'S' | b'T' | b'U'))
                if is_integer(index) && mnemonic.contains('.')
                    // A move between the two kinds of register has no twin there.
                    && !(mnemonic.starts_with("fmv") && mnemonic.contains('x')) =>
            {
                return Err(Unmatched::Unknown(format!("`{mnemonic}` on integer registers")));
            }
            Some(Mismatch::Count) => {
                let count = self.instruction.operands.len();
                format!(
                    "`{mnemonic}` does not take {count} operand{}",
                    if count == 1 { "" } else { "s" }
                )
            }
            Some(Mismatch::Kind(index, field)) => {
                format!("operand {} of `{mnemonic}` must be {}", index + 1, describe(field))
            }
            Some(Mismatch::Range(index, 0, 0)) => {
                format!("operand {} of `{mnemonic}` cannot have an offset", index + 1)
            }
            Some(Mismatch::Range(index, low, high)) => {
                format!("operand {} of `{mnemonic}` must be from {low} to {high}", index + 1)
            }
            Some(Mismatch::Width(only)) => format!("`{mnemonic}` exists only on RV{only}"),
        }))
    }

    /// The number of the register in an operand, if it is of `bank`.
    pub(super) fn register(&self, index: usize, bank: Bank) -> Option<u8> {
        let reg = reg(self.instruction.operands.get(index)?.register()?);
        (reg.bank == bank).then_some(reg.number)
    }

    /// An operand's value, offset or target.
    pub(super) fn value(&self, operand: &Operand) -> Linear {
        let value = operand.expr().map(|expr| Linear::of(expr, self.context)).unwrap_or_default();
        match u32::try_from(value.offset) {
            Ok(word) if self.xlen == 32 => Linear { offset: (word as i32).into(), ..value },
            _ => value,
        }
    }

    fn fit(&self, spelling: &Alias) -> Result<Values, Mismatch> {
        let mut operands = &self.instruction.operands[..];
        // `%tprel_add(x)` and `%tlsdesc_call(x)` only mark the instruction for the linker.
        if let [rest @ .., mark] = operands
            && matches!(self.value(mark).modifier, Some("tprel_add" | "tlsdesc_call"))
        {
            operands = rest;
        }
        let optional = usize::from(spelling.fields.last() == Some(&b'm'));
        if !(spelling.fields.len() - optional..=spelling.fields.len()).contains(&operands.len()) {
            return Err(Mismatch::Count);
        }
        let mut values = spelling.fixed;
        for (index, &field) in spelling.fields.iter().enumerate().take(operands.len()) {
            self.fill(&mut values, field, index)?;
        }
        match spelling.form.only {
            Some(only) if only != self.xlen => Err(Mismatch::Width(only)),
            _ => Ok(values),
        }
    }

    fn fill(&self, values: &mut Values, field: Field, index: usize) -> Result<(), Mismatch> {
        let operand = &self.instruction.operands[index];
        let wrong = Mismatch::Kind(index, field);
        let value = self.value(operand);
        match (field, &operand.kind) {
            (b'd' | b's' | b't' | b'x', _) => {
                values.set(field, self.register(index, Bank::General).ok_or(wrong)?.into());
            }
            (b'D' | b'S' | b'T' | b'R' | b'U', _) => {
                values.set(field, self.register(index, Bank::Float).ok_or(wrong)?.into());
            }
            (b'o' | b'q' | b'0', OperandKind::Memory(memory)) => {
                let base = memory.base.map(reg).filter(|base| base.bank == Bank::General);
                (values.rs1, values.value) = (base.ok_or(wrong)?.number, value);
            }
            (b'p' | b'a', OperandKind::Address(_))
            | (b'j' | b'u' | b'Z' | b'>' | b'<' | b'y' | b'Y', OperandKind::Immediate(_)) => {
                values.value = value;
            }
            (b'E', OperandKind::Keyword(name)) => values.csr = csr_number(name),
            (b'E', OperandKind::Immediate(_)) => {
                values.csr = value.as_constant().map(|it| it as u16)
            }
            (b'P', OperandKind::Keyword(set)) => values.set(field, set.len() as i64),
            (b'm' | b'Q', OperandKind::Keyword(_))
            | (b'P' | b'Q', OperandKind::Immediate(_))
            | (b'F', OperandKind::Keyword(_) | OperandKind::Float(_) | OperandKind::Immediate(_)) =>
                {}
            _ => return Err(wrong),
        }
        match (value.as_constant(), self.range(field)) {
            (Some(number), Some(range)) if !range.contains(&number) => {
                Err(Mismatch::Range(index, *range.start(), *range.end()))
            }
            _ => Ok(()),
        }
    }

    fn range(&self, field: Field) -> Option<RangeInclusive<i64>> {
        Some(match field {
            b'j' | b'o' | b'q' => -2048..=2047,
            b'0' => 0..=0,
            b'u' => 0..=0xf_ffff,
            b'Z' | b'<' => 0..=31,
            b'>' => 0..=i64::from(self.xlen) - 1,
            b'y' => 0..=3,
            b'Y' => 0..=10,
            b'E' => 0..=0xfff,
            _ => return None,
        })
    }

    /// `.insn FORMAT opcode, function codes, operands`
    fn by_format(&self) -> Option<(&'static Form, Values)> {
        let [format, operands @ ..] = &self.instruction.operands[..] else { return None };
        let OperandKind::Keyword(format) = format.kind else { return None };
        // The lowest bit of each operand; `VALUE` for the one that is not a plain field.
        const VALUE: u32 = 32;
        let places: &[u32] = match (format.as_str(), operands.len()) {
            ("r", 6) => &[0, 12, 25, 7, 15, 20],
            ("r" | "r4", 7) => &[0, 12, 25, 7, 15, 20, 27],
            ("i", 5) => &[0, 12, 7, 15, 20],
            ("i", 4) => &[0, 12, 7, 20],
            ("s", 4) => &[0, 12, 20, VALUE],
            ("b" | "sb", 5) => &[0, 12, 15, 20, VALUE],
            ("u" | "j" | "uj", 3) => &[0, 7, VALUE],
            _ => return None,
        };
        let (mut word, mut whole) = (0, None);
        for (operand, &place) in operands.iter().zip(places) {
            if let OperandKind::Memory(memory) = &operand.kind {
                word |= u32::from(reg(memory.base?).number) << 15;
            }
            let value = self.value(operand);
            match (operand.register(), value.as_constant()) {
                (Some(register), _) if place != VALUE => {
                    word |= u32::from(reg(register).number) << place
                }
                (None, Some(number)) if place != VALUE => word |= (number as u32) << place,
                (None, _) if place == VALUE || value.modifier.is_some() => whole = Some(value),
                _ => return None,
            }
        }
        let (form, values) = decode(word, self.xlen)?;
        Some((form, Values { value: whole.unwrap_or(values.value), ..values }))
    }
}

fn describe(field: Field) -> &'static str {
    match field {
        b'd' | b's' | b't' | b'x' => "an integer register",
        b'D' | b'S' | b'T' | b'R' | b'U' => "a floating-point register",
        b'o' | b'q' => "an address such as `8(a0)`",
        b'0' => "an address such as `(a0)`",
        b'p' | b'a' => "a label",
        b'E' => "a CSR",
        b'm' => "a rounding mode",
        b'P' | b'Q' => "some of the letters `iorw`",
        _ => "a constant",
    }
}
