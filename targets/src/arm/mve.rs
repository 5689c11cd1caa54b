//! What tells the instructions of MVE, the vector extension of microcontrollers, from NEON's.

use asmlens_mc::{Instruction, OperandKind};

use super::register::{NamedRegister, RegisterKind};

/// Whether an instruction may belong to MVE: it is Thumb, and its only vectors are `q` registers.
pub(super) fn is_on_quads(instruction: &Instruction) -> bool {
    let registers = instruction.operands.iter().filter_map(|operand| match &operand.kind {
        OperandKind::RegisterList(list) => list.iter().next(),
        _ => operand.register(),
    });
    let mut kinds = registers.map(|it| NamedRegister::from(it).kind);
    instruction.mode.thumb
        && kinds.clone().any(|kind| kind == RegisterKind::Q)
        && kinds.all(|kind| matches!(kind, RegisterKind::Q | RegisterKind::R))
}
