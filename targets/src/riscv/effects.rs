//! What RISC-V instructions do.
//!
//! Text (`matcher`) and encodings (`decode`) both become a row of the tables (`forms`) with values
//! for its fields. `compute` and `system` give that row's effects. What the assembler expands to
//! several instructions is in `pseudo`, and the vector extension in `vector`.

mod compute;
mod decode;
mod forms;
mod matcher;
mod pseudo;
mod system;
mod vector;
mod vector_type;

use asmlens_mc::{Context, Instruction, OperandKind};

use self::matcher::Matcher;
use super::machine::reg;
use crate::effects::{
    Access, Action, Bank, Decoded, Effects, Operation, Reg, Slice, Source, Transfer, Unmatched,
    When,
};

/// The least size of a vector register in an application processor; it stands for any size.
pub(super) const VECTOR_BITS: u16 = 128;

/// The number of `tp`.
const THREAD_POINTER: u8 = 4;

/// Gives the effects of one instruction after another.
pub(super) struct Analyser {
    /// The width of the integer registers.
    pub(super) xlen: u16,
    pub(super) types: vector_type::Tracker,
}

impl Analyser {
    pub(super) fn new(xlen: u16) -> Self {
        Self { xlen, types: vector_type::Tracker::default() }
    }

    pub(super) fn parsed(
        &mut self,
        instruction: &Instruction,
        context: &Context,
    ) -> Result<Effects, Unmatched> {
        if u16::from(instruction.mode.bits) != self.xlen {
            return Err(Unmatched::Unknown(format!("code for RV{}", instruction.mode.bits)));
        }
        let matcher = Matcher { instruction, context, xlen: self.xlen };
        let mut builder = EffectsBuilder::new(self.xlen, Some(instruction));
        if instruction.mnemonic.starts_with('v') {
            builder.add_vector(&matcher, &mut self.types.current)?;
        } else if builder.add_pseudo(&matcher).is_none() {
            let (form, values) = matcher.find()?;
            builder.add(form, &values);
        }
        self.types.follow(builder.effects.flow);
        Ok(builder.effects)
    }

    pub(super) fn encoded(&self, bytes: &[u8]) -> Result<Decoded, Unmatched> {
        let (length, word, full) = match *bytes {
            [low, high, ..] if low & 3 != 3 => {
                let half = u16::from_le_bytes([low, high]);
                (2, half.into(), decode::widen(half))
            }
            [a, b, c, d, ..] => {
                let word = u32::from_le_bytes([a, b, c, d]);
                (4, word, Some(word))
            }
            _ => return Err(Unmatched::Unknown("part of an instruction, written as data".into())),
        };
        let (form, values) = full
            .and_then(|full| decode::decode(full, self.xlen))
            .ok_or_else(|| Unmatched::Unknown(format!("the instruction {word:#x}")))?;
        let mut builder = EffectsBuilder::new(self.xlen, None);
        builder.add(form, &values);
        Ok(Decoded { length, mnemonic: form.name.clone(), effects: builder.effects })
    }
}

/// Collects effects, leaving out `zero`.
struct EffectsBuilder<'a> {
    xlen: u16,
    text: Option<&'a Instruction>,
    effects: Effects,
    /// Whether a group of vectors cannot start where the text has it start.
    is_misaligned: bool,
}

impl<'a> EffectsBuilder<'a> {
    fn new(xlen: u16, text: Option<&'a Instruction>) -> Self {
        Self { xlen, text, effects: Effects::default(), is_misaligned: false }
    }

    /// An integer register, unless it is `zero`.
    fn integer(&self, number: u8) -> Option<Slice> {
        (number != 0).then(|| Reg::new(Bank::General, number).low(self.xlen))
    }

    /// The value of an integer register's low bits.
    fn source(&self, number: u8, bits: u16) -> Source {
        self.integer(number).map_or(Source::Constant(0), |whole| whole.reg.low(bits).into())
    }

    fn access(&self, slice: Slice) -> Access {
        let mut operands = self.text.into_iter().flat_map(|text| &text.operands);
        let is_named = operands.any(|operand| {
            let register = match &operand.kind {
                OperandKind::Memory(memory) => memory.base,
                _ => operand.register(),
            };
            register.map(reg) == Some(slice.reg)
        });
        if is_named { Access::named(slice) } else { Access::implicit(slice) }
    }

    fn read(&mut self, slice: Slice) {
        let access = self.access(slice);
        if !self.effects.reads.contains(&access) {
            self.effects.reads.push(access);
        }
    }

    fn write(&mut self, slice: Slice, when: When) {
        self.effects.writes.push(self.access(slice).only(when));
    }

    fn read_integer(&mut self, number: u8, bits: u16) {
        if let Some(whole) = self.integer(number) {
            self.read(whole.reg.low(bits));
        }
    }

    fn write_integer(&mut self, number: u8, operation: Option<Operation>) {
        if let Some(whole) = self.integer(number) {
            self.write(whole, When::Always);
            if number == THREAD_POINTER {
                self.effects.action = Some(Action::SetsThreadPointer);
            }
            self.effects.transfers.extend(operation.map(|it| Transfer::new(whole, it)));
        }
    }
}
