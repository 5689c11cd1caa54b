//! The asm inside functions, found without reading their instructions.

use super::{GlobalId, Module, bytes, leading};
use crate::bitstream::{Entry, Record};
use crate::codes::{block, constant, function};
use crate::error::{Error, Result};

/// The syntax of an x86 template.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AsmDialect {
    /// AT&T, and the only syntax of other CPUs.
    Att,
    /// Intel.
    Intel,
}

/// The callee of an inline-asm call.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct InlineAsm {
    /// LLVM's template: `$0` and `${0:modifier}` are operands, and `$$` is a dollar sign.
    pub text: Vec<u8>,
    /// The outputs, inputs and clobbers, such as `=r,r,~{memory}`.
    pub constraints: String,
    /// `sideeffect`, which C calls `volatile`.
    pub side_effects: bool,
    /// `alignstack`.
    pub align_stack: bool,
    /// The syntax.
    pub dialect: AsmDialect,
    /// `unwind`.
    pub can_unwind: bool,
}

/// Inline asm, and the function that calls it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionAsm {
    /// The function.
    pub function: GlobalId,
    /// The asm.
    pub asm: InlineAsm,
}

impl InlineAsm {
    /// Where the flags stand in a constant's record, if it is inline asm. The length and bytes of
    /// the text follow them, then those of the constraints.
    pub(crate) fn flags_position(code: u32) -> Option<usize> {
        match code {
            constant::INLINE_ASM => Some(1),
            constant::INLINE_ASM_5 | constant::INLINE_ASM_13 => Some(0),
            _ => None,
        }
    }

    pub(crate) fn parse(code: u32, operands: &[u64]) -> Result<Option<Self>> {
        let Some(position) = Self::flags_position(code) else { return Ok(None) };
        let [flags] = leading(operands.get(position..).unwrap_or_default())?;
        let mut rest = &operands[position + 1..];
        let mut string = || {
            let length = rest.split_off_first().and_then(|&length| usize::try_from(length).ok());
            let string = length.and_then(|length| rest.split_off(..length));
            string.map(bytes).ok_or_else(|| Error::corrupt("inline asm is longer than its record"))
        };
        Ok(Some(Self {
            text: string()?,
            constraints: String::from_utf8_lossy(&string()?).into_owned(),
            side_effects: flags & 1 != 0,
            align_stack: flags & 2 != 0,
            dialect: if flags & 4 != 0 { AsmDialect::Intel } else { AsmDialect::Att },
            can_unwind: flags & 8 != 0,
        }))
    }
}

impl Module<'_> {
    /// Each distinct piece of asm in each function.
    ///
    /// This is cheap: asm is a constant, and a function's constants come before its instructions.
    pub fn inline_asm(&self) -> Result<Vec<FunctionAsm>> {
        let mut found = Vec::new();
        let mut record = Record::default();
        for &(function, body) in &self.bodies {
            let mut cursor = self.enter(body);
            loop {
                match cursor.next(&mut record)? {
                    Entry::Block(constants) if constants.id == block::CONSTANTS => {
                        self.enter(constants).for_each(|record| {
                            let asm = InlineAsm::parse(record.code, &record.operands)?;
                            found.extend(asm.map(|asm| FunctionAsm { function, asm }));
                            Ok(())
                        })?;
                    }
                    Entry::Record if record.code != function::DECLARE_BLOCKS => break,
                    Entry::End => break,
                    _ => {}
                }
            }
        }
        Ok(found)
    }
}
