//! Instructions that are written as numbers, for CPUs whose instructions are one word long.

use asmlens_mc::{
    BinaryOp, ByteOrder, Expr, Instruction, Memory, Operand, OperandKind, Span, Word,
};

use super::{IsaTable, Kind, Semantics};
use crate::effects::{Decoded, Unmatched};

/// A mnemonic, its word with all operands zero, and the bits of each operand as a mask.
///
/// A memory operand has two masks, the displacement's first.
pub(crate) type Encoding = (&'static str, u32, &'static [u32]);

impl IsaTable {
    /// The first instruction in `bytes`, if it is one of `encodings`.
    pub(crate) fn decode(
        &self,
        cpu: &dyn Semantics,
        encodings: &[Encoding],
        order: ByteOrder,
        bytes: &[u8],
    ) -> Result<Decoded, Unmatched> {
        let unknown = || Unmatched::Unknown("an instruction written as data".into());
        let word = *bytes.first_chunk().ok_or_else(unknown)?;
        let word = match order {
            ByteOrder::Big => u32::from_be_bytes(word),
            ByteOrder::Little => u32::from_le_bytes(word),
        };
        let fits = |it: &&Encoding| it.2.iter().fold(word, |rest, mask| rest & !mask) == it.1;
        let instruction = encodings.iter().find(fits).and_then(|it| self.rebuild(it, word));
        let instruction = instruction.ok_or_else(unknown)?;
        let effects = self.effects(cpu, &instruction, None).map_err(|_| unknown())?;
        Ok(Decoded { length: 4, mnemonic: instruction.mnemonic.to_string(), effects })
    }

    fn rebuild(&self, &(name, _, masks): &Encoding, word: u32) -> Option<Instruction> {
        let mut instruction = Instruction::default();
        instruction.mnemonic = Word::new(name)?;
        instruction.size = Some(4);
        let mut fields = self.fields(&instruction.mnemonic, masks.len());
        fields = fields.or_else(|| self.fields(&instruction.mnemonic, masks.len().checked_sub(1)?));
        let mut masks = masks.iter();
        let mut next = |is_signed: bool| {
            let mask = masks.next()?;
            let (top, unused) = ((word & mask) << mask.leading_zeros(), mask.count_zeros());
            let signed = (top as i32).checked_shr(unused).map(i64::from);
            Some(
                if is_signed { signed } else { top.checked_shr(unused).map(i64::from) }
                    .unwrap_or(0),
            )
        };
        for field in fields? {
            let kind = match field.kind {
                Kind::Register(class) => OperandKind::Register(class.register(next(false)?)?),
                Kind::Integer(range) => {
                    OperandKind::Immediate(Expr::Constant(next(range.min < 0)?))
                }
                Kind::Target => {
                    let distance = Expr::Constant(4 * next(true)?);
                    OperandKind::Address(Expr::binary(BinaryOp::Add, Expr::Here, distance))
                }
                Kind::Memory { base, displacement, .. } => {
                    let mut memory = Memory::default();
                    memory.displacement = Some(Expr::Constant(next(true)? * displacement.step));
                    memory.base = base.register(next(false)?);
                    OperandKind::Memory(memory)
                }
                Kind::Span { .. } | Kind::Any => return None,
            };
            instruction.operands.push(Operand::new(kind, Span::NONE));
        }
        Some(instruction)
    }
}
