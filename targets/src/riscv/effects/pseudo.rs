//! Pseudo-instructions that the assembler expands to several real ones.

use asmlens_mc::{Flavor, OperandKind};

use super::EffectsBuilder;
use super::forms::{Values, spellings};
use super::matcher::Matcher;
use crate::effects::{Bank, Flow, Operation};

const RETURN_ADDRESS: u8 = 1;
/// `t1`, in which a far jump forms its address.
const SCRATCH: u8 = 6;

impl EffectsBuilder<'_> {
    /// `None`, with nothing added, if the instruction is not one of them.
    pub(super) fn add_pseudo(&mut self, matcher: &Matcher<'_>) -> Option<()> {
        let (mnemonic, operands) = (&matcher.instruction.mnemonic, &matcher.instruction.operands);
        let integer = |index| matcher.register(index, Bank::General);
        let value = |index: usize| {
            let is_value =
                matches!(operands[index].kind, OperandKind::Address(_) | OperandKind::Immediate(_));
            is_value.then(|| matcher.value(&operands[index]))
        };
        match (mnemonic.as_str(), operands.len()) {
            ("li" | "la" | "lla" | "lga", 2) => {
                let value = value(1)?;
                let operation = match value.as_constant() {
                    Some(number) => Operation::Copy(number.into()),
                    None => Operation::Address(value.address(), self.xlen),
                };
                self.write_integer(integer(0)?, Some(operation));
            }
            ("la.tls.ie" | "la.tls.gd", 2) => self.write_integer(integer(0)?, None),
            ("call", 1) => {
                self.effects.flow = Flow::Call(value(0)?.destination());
                self.write_integer(RETURN_ADDRESS, None);
            }
            ("call", 2) => {
                let link = integer(0)?;
                self.effects.flow = Flow::Call(value(1)?.destination());
                self.write_integer(link, None);
                if matcher.context.flavor() == Flavor::Gnu && link != SCRATCH {
                    self.write_integer(SCRATCH, None);
                }
            }
            ("tail", 1) | ("jump", 2) => {
                let scratch = if operands.len() == 1 { SCRATCH } else { integer(1)? };
                self.effects.flow = Flow::Jump(value(0)?.destination());
                self.write_integer(scratch, None);
            }
            // `lw a0, symbol`; a store or a float load names a register for the address.
            (_, count @ (2 | 3)) if matches!(operands[1].kind, OperandKind::Address(_)) => {
                let form = spellings(mnemonic).first()?.form;
                let &[data, b'o' | b'q'] = &form.fields[..] else { return None };
                let bank = if data.is_ascii_uppercase() { Bank::Float } else { Bank::General };
                let (register, symbol) = (matcher.register(0, bank)?, value(1)?);
                let scratch = if data == b'd' { (count == 2).then_some(0)? } else { integer(2)? };
                if symbol.as_constant().is_some() || form.only.is_some_and(|it| it != self.xlen) {
                    return None;
                }
                let values = Values { rd: register, rs2: register, ..Values::default() };
                self.add_move(form, &values, symbol.address());
                self.write_integer(scratch, None);
            }
            _ => return None,
        }
        Some(())
    }
}
