//! Resolves `.cfi_*` directives to the frame address and the saved registers at each point.

use std::sync::Arc;

use super::escape::{self, Escaped};
use crate::Cfi;

/// The most registers that a frame may have rules for. No CPU has as many, and each row holds a copy.
const MAX_SAVED_REGISTERS: usize = 256;
/// Compilers restore each state before they remember the next.
const MAX_REMEMBERED: usize = 1_000;

/// How a CPU's frames start out. Registers are DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FrameConvention {
    /// The stack pointer.
    pub stack_pointer: u32,
    /// The column of the return address.
    pub return_address: u32,
    /// Whether a call leaves the return address on the stack.
    pub call_pushes: bool,
    /// The size of an address, in bytes.
    pub pointer_size: u8,
    /// What the offsets in `.cfi_escape` are multiplied by.
    pub data_alignment: i64,
    /// How far above the caller's stack pointer the frame address lies: 160 on s390x.
    pub cfa_bias: i64,
}

impl FrameConvention {
    /// For a CPU whose calls push the return address.
    pub fn pushed_return(stack_pointer: u32, return_address: u32, pointer_size: u8) -> Self {
        Self {
            call_pushes: true,
            ..Self::link_register(stack_pointer, return_address, pointer_size)
        }
    }

    /// For a CPU whose calls leave the return address in a register.
    pub fn link_register(stack_pointer: u32, return_address: u32, pointer_size: u8) -> Self {
        let data_alignment = -i64::from(pointer_size);
        let (call_pushes, cfa_bias) = (false, 0);
        Self { stack_pointer, return_address, call_pushes, pointer_size, data_alignment, cfa_bias }
    }
}

/// Where the canonical frame address (CFA) is: the stack pointer's value before the call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CfaRule {
    /// Not said yet, after `.cfi_startproc simple`.
    #[default]
    Unknown,
    /// A register's value plus an offset.
    Register {
        /// Its DWARF number.
        register: u32,
        /// In bytes.
        offset: i64,
    },
    /// The value of a DWARF expression.
    Expression(Arc<[u8]>),
}

/// How to get back the value that a register had in the caller.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegisterRule {
    /// It cannot be had.
    Undefined,
    /// The register still has it.
    SameValue,
    /// It is saved at this offset from the frame address.
    Offset(i64),
    /// It is the frame address plus this offset.
    ValueOffset(i64),
    /// This other register has it.
    Register(u32),
    /// It is saved at the address that a DWARF expression gives.
    Expression(Arc<[u8]>),
    /// It is the value of a DWARF expression.
    ValueExpression(Arc<[u8]>),
}

/// The rules in force at one point.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FrameRules {
    /// The frame address.
    pub cfa: CfaRule,
    /// The registers that have a rule, sorted by DWARF number.
    pub registers: Vec<(u32, RegisterRule)>,
    /// Whether the return address is signed, on AArch64.
    pub signed_return_address: bool,
}

impl FrameRules {
    /// The rule for one register, if it has any.
    pub fn register(&self, register: u32) -> Option<&RegisterRule> {
        self.position(register).ok().map(|index| &self.registers[index].1)
    }

    fn position(&self, register: u32) -> Result<usize, usize> {
        self.registers.binary_search_by_key(&register, |(number, _)| *number)
    }
}

/// Follows the directives of one frame.
#[derive(Clone, Debug)]
pub struct FrameState {
    convention: FrameConvention,
    initial: FrameRules,
    rules: FrameRules,
    /// The last offset that was given. It outlives an expression for the frame address.
    cfa_offset: i64,
    remembered: Vec<(FrameRules, i64)>,
}

impl FrameState {
    /// The state after `.cfi_startproc`, with or without `simple`.
    pub fn new(convention: FrameConvention, simple: bool) -> Self {
        let pushed = convention.call_pushes && !simple;
        let offset = if pushed { -convention.data_alignment } else { convention.cfa_bias };
        let mut rules = FrameRules::default();
        if !simple {
            rules.cfa = CfaRule::Register { register: convention.stack_pointer, offset };
        }
        if pushed {
            rules.registers.push((convention.return_address, RegisterRule::Offset(-offset)));
        }
        Self {
            convention,
            initial: rules.clone(),
            rules,
            cfa_offset: offset,
            remembered: Vec::new(),
        }
    }

    /// The rules now.
    pub fn rules(&self) -> &FrameRules {
        &self.rules
    }

    /// Takes one directive. If it makes no sense, says why; the rules may then be wrong.
    pub fn apply(&mut self, cfi: &Cfi) -> Result<(), &'static str> {
        match *cfi {
            Cfi::DefineCfa(register, offset) => {
                (self.rules.cfa, self.cfa_offset) =
                    (CfaRule::Register { register, offset }, offset);
            }
            Cfi::CfaRegister(register) => self.apply(&Cfi::DefineCfa(register, self.cfa_offset))?,
            Cfi::CfaOffset(new) => {
                self.cfa_offset = new;
                if let CfaRule::Register { offset, .. } = &mut self.rules.cfa {
                    *offset = new;
                }
            }
            Cfi::AdjustCfaOffset(change) => {
                self.apply(&Cfi::CfaOffset(self.cfa_offset.wrapping_add(change)))?;
            }
            Cfi::Offset(register, offset) => self.set(register, RegisterRule::Offset(offset))?,
            Cfi::RelativeOffset(register, offset) => {
                self.set(register, RegisterRule::Offset(offset.wrapping_sub(self.cfa_offset)))?;
            }
            Cfi::ValueOffset(register, offset) => {
                self.set(register, RegisterRule::ValueOffset(offset))?;
            }
            Cfi::Register(register, holder) => {
                self.set(register, RegisterRule::Register(holder))?
            }
            Cfi::Undefined(register) => self.set(register, RegisterRule::Undefined)?,
            Cfi::SameValue(register) => self.set(register, RegisterRule::SameValue)?,
            Cfi::Restore(register) => match self.initial.register(register) {
                Some(rule) => self.set(register, rule.clone())?,
                None => self.rules.registers.retain(|(number, _)| *number != register),
            },
            Cfi::RememberState if self.remembered.len() == MAX_REMEMBERED => {
                return Err("the frame remembers more than the limit of 1000 states");
            }
            Cfi::RememberState => self.remembered.push((self.rules.clone(), self.cfa_offset)),
            Cfi::RestoreState => {
                (self.rules, self.cfa_offset) =
                    self.remembered.pop().ok_or("no frame state was remembered")?;
            }
            Cfi::NegateReturnAddressState => self.rules.signed_return_address ^= true,
            Cfi::Escape(ref values) => {
                let bytes: Option<Vec<u8>> =
                    values.iter().map(|value| Some(value.as_constant()? as u8)).collect();
                self.escape(&bytes.ok_or("`.cfi_escape` has a value that is not known yet")?)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn escape(&mut self, mut bytes: &[u8]) -> Result<(), &'static str> {
        while !bytes.is_empty() {
            let escaped = escape::next(&mut bytes, self.convention.data_alignment);
            match escaped.ok_or("`.cfi_escape` has an instruction that is unknown or cut short")? {
                Escaped::Directive(cfi) => self.apply(&cfi)?,
                Escaped::Cfa(rule) => self.rules.cfa = rule,
                Escaped::Register(register, rule) => self.set(register, rule)?,
                Escaped::Nothing => {}
            }
        }
        Ok(())
    }

    fn set(&mut self, register: u32, rule: RegisterRule) -> Result<(), &'static str> {
        match self.rules.position(register) {
            Ok(index) => self.rules.registers[index].1 = rule,
            Err(_) if self.rules.registers.len() >= MAX_SAVED_REGISTERS => {
                return Err("the frame has rules for more than the limit of 256 registers");
            }
            Err(index) => self.rules.registers.insert(index, (register, rule)),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Expr;

    fn after(directives: &[Cfi]) -> Result<FrameRules, &'static str> {
        let mut state = FrameState::new(FrameConvention::pushed_return(7, 16, 8), false);
        directives.iter().try_for_each(|cfi| state.apply(cfi))?;
        Ok(state.rules)
    }

    fn escape(bytes: &[u8]) -> Cfi {
        Cfi::Escape(bytes.iter().map(|&byte| Expr::Constant(byte.into())).collect())
    }

    #[test]
    fn relative_offsets_follow_the_remembered_frame_address() {
        let rules = after(&[
            Cfi::AdjustCfaOffset(8),
            Cfi::RememberState,
            Cfi::CfaOffset(64),
            Cfi::RestoreState,
            Cfi::RelativeOffset(6, 0),
            Cfi::CfaRegister(6),
        ]);
        let rules = rules.unwrap();
        assert_eq!(rules.cfa, CfaRule::Register { register: 6, offset: 16 });
        assert_eq!(
            rules.registers,
            [(6, RegisterRule::Offset(-16)), (16, RegisterRule::Offset(-8))]
        );
    }

    #[test]
    fn escapes_are_decoded() {
        let rules = after(&[escape(&[0x0f, 2, 0x76, 0x78, 0x2e, 16, 0x83, 3])]).unwrap();
        assert_eq!(rules.cfa, CfaRule::Expression([0x76, 0x78].into()));
        assert_eq!(rules.register(3), Some(&RegisterRule::Offset(-24)));
    }

    #[test]
    fn nonsense_is_reported() {
        assert!(after(&[Cfi::RestoreState]).is_err());
        assert!(after(&[escape(&[0x0f, 9, 0])]).is_err());
    }
}
