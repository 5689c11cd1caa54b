//! The instructions that code writes with `.insn` or as numbers, because old assemblers lack them.

use asmlens_mc::{Context, Expr, Instruction, Operand, OperandKind, Span, Word};

use super::effects::S390x;
use super::table::TABLE;
use crate::effects::{Decoded, Effects, Unmatched};

/// Each opcode without its operands, as `.insn` has it, and its mnemonic.
#[rustfmt::skip]
const OPCODES: &[(u64, &str)] = &[
    (0x0104, "ptff"), (0x0700, "bcr"), (0x0a00, "svc"),
    (0xb205_0000, "stck"), (0xb278_0000, "stcke"), (0xb27c_0000, "stckf"), (0xb2b0_0000, "stfle"),
    (0xb280_0000, "lpp"), (0xb284_0000, "lcctl"), (0xb28e_0000, "qctri"), (0xb2e4_0000, "ecctr"),
    (0xb2e8_0000, "ppa"), (0xb2fa_0000, "niai"), (0xb2f8_0000, "tend"), (0xb2ec_0000, "etnd"),
    (0xb200_0000, "lbear"), (0xb201_0000, "stbear"), (0xb221_0000, "ipte"),
    (0xb91e_0000, "kmac"), (0xb928_0000, "pckmo"), (0xb92a_0000, "kmf"), (0xb92b_0000, "kmo"),
    (0xb92c_0000, "pcc"), (0xb92e_0000, "km"), (0xb92f_0000, "kmc"), (0xb93c_0000, "prno"),
    (0xb93e_0000, "kimd"), (0xb93f_0000, "klmd"), (0xb93a_0000, "kdsa"), (0xb983_0000, "flogr"),
    (0xb98a_0000, "cspg"), (0xb98e_0000, "idte"), (0xb98b_0000, "rdp"), (0xb98f_0000, "crdte"),
    (0xb9a2_0000, "ptf"), (0xb9ae_0000, "rrbm"), (0xb9af_0000, "pfmf"), (0xb9e1_0000, "popcnt"),
    (0xc800_0000_0000, "mvcos"), (0xc801_0000_0000, "ectg"), (0xe300_0000_004d, "lgsc"),
    (0xe300_0000_0049, "stgsc"), (0xeb00_0000_004c, "ecag"), (0xeb00_0000_0071, "lpswey"),
];

fn named(opcode: u64, operands: &[Operand]) -> Option<Instruction> {
    let mut instruction = Instruction::default();
    instruction.mnemonic = Word::new(OPCODES.iter().find(|it| it.0 == opcode)?.1)?;
    // A format has room for more operands than some of its instructions take.
    let count =
        (0..=operands.len()).rev().find(|&it| TABLE.fields(&instruction.mnemonic, it).is_some())?;
    instruction.operands = operands[..count].into();
    TABLE.classify(&mut instruction);
    Some(instruction)
}

/// The effects of `.insn format, opcode, operand...`.
pub(super) fn insn(written: &Instruction, context: &Context) -> Result<Effects, Unmatched> {
    let opcode = written.operands.get(1).and_then(Operand::expr).and_then(Expr::as_constant);
    let instruction = opcode.and_then(|it| named(it as u64, &written.operands[2..]));
    let effects = instruction.and_then(|it| TABLE.effects(&S390x, &it, Some(context)).ok());
    effects.ok_or_else(|| {
        Unmatched::Unknown(format!("`.insn` with the opcode {:#x}", opcode.unwrap_or(0)))
    })
}

/// The first instruction in `bytes`, if its operands are two registers in its last byte.
pub(super) fn decode(bytes: &[u8]) -> Result<Decoded, Unmatched> {
    let decoded = || {
        let (opcode, last, length) = match *bytes {
            [1, second, ..] => (0x100 | u64::from(second), 0, 2),
            [first @ ..0x40, last, ..] => (u64::from(first) << 8, last, 2),
            [first @ 0xb9, second, 0, last, ..] => {
                (u64::from(u32::from_be_bytes([first, second, 0, 0])), last, 4)
            }
            _ => return None,
        };
        let number =
            |it: u8| Operand::new(OperandKind::Immediate(Expr::Constant(it.into())), Span::NONE);
        let instruction = named(opcode, &[number(last >> 4), number(last & 15)])?;
        let effects = TABLE.effects(&S390x, &instruction, None).ok()?;
        Some(Decoded { length, mnemonic: instruction.mnemonic.to_string(), effects })
    };
    decoded().ok_or_else(|| Unmatched::Unknown("an instruction written as data".into()))
}
