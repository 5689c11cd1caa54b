//! The size of an instruction, where neither compression nor relaxation can change it.

use asmlens_mc::{Expr, Instruction, Mode, OperandKind};

pub(super) fn of(instruction: &Instruction, mode: Mode) -> Option<u8> {
    let last = instruction.operands.last();
    let value = last.and_then(|operand| operand.expr());
    // The linker may drop or shorten whatever names a symbol.
    if !mode.no_relaxation && value.is_some_and(|value| value.as_constant().is_none()) {
        return None;
    }
    let is_address = |index: usize| {
        matches!(instruction.operands.get(index).map(|it| &it.kind), Some(OperandKind::Address(_)))
    };
    let uncompressed = (mode.compressed == Some(false)).then_some(4);
    match instruction.mnemonic.as_bytes() {
        // A branch that does not reach becomes two instructions.
        [b'b' | b'c', ..] | b".insn" if is_address(0) || is_address(1) || is_address(2) => {
            (instruction.mnemonic == "call").then_some(8)
        }
        b".insn" => match instruction.operands.first().map(|format| &format.kind) {
            Some(OperandKind::Keyword(format)) if format.starts_with('c') => Some(2),
            _ => Some(4),
        },
        [b'c', b'.', ..] | [b'c', b'm', b'.', ..] => Some(2),
        b"tail" | b"jump" => Some(8),
        b"j" | b"jal" => uncompressed,
        b"li" => match value {
            Some(Expr::Constant(-2048..2048)) => uncompressed,
            _ => None,
        },
        _ if is_address(1) => {
            let symbol = instruction.operands[1].expr()?;
            (mode.no_relaxation && symbol.as_constant().is_none()).then_some(8)
        }
        // These are one instruction or several, by the extensions at hand.
        b"sext.b" | b"sext.h" | b"zext.h" | b"zext.w" | b"vmsge.vx" | b"vmsgeu.vx" => None,
        b"nop"
        | b"mv"
        | b"move"
        | b"lui"
        | b"add"
        | b"addi"
        | b"addw"
        | b"addiw"
        | b"sub"
        | b"subw"
        | b"and"
        | b"andi"
        | b"or"
        | b"xor"
        | b"xori"
        | b"not"
        | b"sll"
        | b"slli"
        | b"srl"
        | b"srli"
        | b"sra"
        | b"srai"
        | b"mul"
        | b"sext.w"
        | b"zext.b"
        | b"add.uw"
        | b"lbu"
        | b"lh"
        | b"lhu"
        | b"lw"
        | b"ld"
        | b"flw"
        | b"fld"
        | b"sb"
        | b"sh"
        | b"sw"
        | b"sd"
        | b"fsw"
        | b"fsd"
        | b"jr"
        | b"jalr"
        | b"ret"
        | b"ebreak"
        | b"sbreak"
        | b"unimp"
        | b"sspush"
        | b"sspopchk"
        | [b'n', b't', b'l', ..] => uncompressed,
        _ => Some(4),
    }
}
