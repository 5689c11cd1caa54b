//! The size of an instruction, where it is sure to be one word.

use asmlens_mc::{Expr, Instruction, Mode, OperandKind};

use super::options::has_hazards;

#[inline]
pub(super) fn of(instruction: &Instruction, mode: Mode) -> Option<u8> {
    if mode.compressed == Some(true) || !mode.no_reorder && has_hazards(mode) {
        return None;
    }
    let operands = &instruction.operands[..];
    let value = operands.last().and_then(|it| it.expr());
    let is_within = |low, high| match value {
        None | Some(Expr::Target(..)) => true,
        Some(Expr::Constant(number)) => (low..=high).contains(number),
        Some(_) => false,
    };
    let is_register = |index: usize| operands.get(index).is_some_and(|it| it.register().is_some());
    let is_word = match instruction.mnemonic.as_bytes() {
        b"li" | b"dli" => is_within(-0x8000, 0xffff),
        b"and" | b"andi" | b"or" | b"ori" | b"xor" | b"xori" | b"lui" => is_within(0, 0xffff),
        b"ld" | b"sd" | b"l.d" | b"s.d" => mode.bits == 64 && is_within(-0x8000, 0x7fff),
        // Release 6 has only nine bits for these offsets.
        b"ll" | b"sc" | b"lld" | b"scd" | b"cache" | b"pref" => is_within(-0x100, 0xff),
        b"nor" | b"mul" => value.is_none(),
        b"div" | b"divu" | b"ddiv" | b"ddivu" => {
            value.is_none()
                && operands.first().is_some_and(|it| it.register().is_some_and(|it| it.0 == 0))
        }
        // The assembler fills a delay slot with a no-op, or with an earlier instruction.
        b"b" | b"bal" | b"beqz" | b"bnez" | b"blez" | b"bgez" | b"bltz" | b"bgtz" | b"bc1t"
        | b"bc1f" | b"j" | b"jr" | b"jalr" => mode.no_reorder,
        b"beq" | b"bne" | b"beql" | b"bnel" => mode.no_reorder && is_register(1),
        b"break" | b"bitswap" => true,
        b"la" | b"dla" | b"li.s" | b"li.d" | b"abs" | b"dabs" | b"dmul" | b"seq" | b"sne"
        | b"rol" | b"ror" | b"drol" | b"dror" | b"rotl" | b"drotl" | b"saa" | b"saad"
        | b"trunc.w.s" | b"trunc.w.d" => false,
        [b'b' | b'j' | b'u', ..]
        | [b's', b'g', ..]
        | [b's', b'l', b'e', ..]
        | [b'r', b'e', b'm', ..]
        | [b'd', b'r', b'e', b'm', ..]
        | [b'm', b'u', b'l', b'o', ..]
        | [b'd', b'm', b'u', b'l', b'o', ..] => false,
        _ => match operands.last().map(|it| &it.kind) {
            Some(OperandKind::Memory(_) | OperandKind::Immediate(_)) => is_within(-0x7fff, 0x7fff),
            _ => true,
        },
    };
    is_word.then_some(4)
}
