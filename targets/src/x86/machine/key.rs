//! Tells when two instructions are the same, for those that name only registers and numbers.

use asmlens_mc::{Instruction, Memory, Operand, OperandKind, Register};

use crate::effects::InstructionKey;

/// The key of `instruction`, unless it has a prefix, a symbol or a decoration.
pub(super) fn of(instruction: &Instruction) -> Option<InstructionKey> {
    let Instruction { mnemonic, prefixes, operands, mode, .. } = instruction;
    let mode = [mode.bits, mode.intel_syntax.into(), mode.wide_stack.into(), 0];
    let mut key =
        InstructionKey { mnemonic: *mnemonic, mode: u32::from_le_bytes(mode), operands: [0; 3] };
    if !prefixes.is_empty() || !(1..=key.operands.len()).contains(&operands.len()) {
        return None;
    }
    for (packed, operand) in key.operands.iter_mut().zip(operands) {
        *packed = pack(operand)?;
    }
    Some(key)
}

/// A number that is never 0: the operand's value, and below it its kind and registers.
fn pack(operand: &Operand) -> Option<u128> {
    if operand.indirect || operand.mask.is_some() || operand.zeroing || operand.broadcast.is_some()
    {
        return None;
    }
    let number = |register: Option<Register>| register.map_or(0, |it| it.0.wrapping_add(1));
    let fields = match operand.kind {
        OperandKind::Register(register) => [1, register.0, 0, 0],
        OperandKind::Immediate(_) => [2, 0, 0, 0],
        OperandKind::Memory(Memory { segment: None, base, index, scale, size, .. }) => {
            let sizes = u16::from_le_bytes([scale.unwrap_or(1), size.unwrap_or(0)]);
            [3, number(base), number(index), sizes]
        }
        _ => return None,
    };
    let value = operand.expr().map_or(Some(0), |it| it.as_constant())?;
    Some(fields.iter().fold(u128::from(value as u64), |all, &it| all << 16 | u128::from(it)))
}
