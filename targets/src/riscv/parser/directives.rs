//! RISC-V's own directives.

use asmlens_asmparser::{Cursor, Result, Token};
use asmlens_mc::{Attribute, Data, Expr, Mode, Operand, OperandKind, Word};

use super::{RiscVParser, Role, operand, size};

/// The major opcodes that `.insn` knows by name, in the order of their numbers.
const OPCODES: &str = "LOAD LOAD_FP CUSTOM_0 MISC_MEM OP_IMM AUIPC OP_IMM_32 - STORE STORE_FP \
    CUSTOM_1 AMO OP LUI OP_32 - MADD MSUB NMSUB NMADD OP_FP OP_V CUSTOM_2 - BRANCH JALR - JAL \
    SYSTEM OP_VE CUSTOM_3";

impl RiscVParser {
    pub(super) fn own_directive(
        &mut self,
        name: &str,
        cursor: &mut Cursor<'_>,
    ) -> Option<Result<()>> {
        Some(match name {
            ".option" => self.option(cursor),
            ".attribute" => attribute(cursor),
            ".insn" => self.insn(cursor),
            ".variant_cc" => variant_cc(cursor),
            ".half" => cursor.integers(2),
            ".dtprelword" => cursor.integers(4),
            ".dword" | ".dtpreldword" => cursor.integers(8),
            _ => return None,
        })
    }

    /// `.option name` or `.option arch, change...`
    fn option(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let (span, mut mode) = (cursor.span(), cursor.context().mode());
        match cursor.identifier()? {
            b"push" => self.saved.push(mode),
            b"pop" => {
                let unmatched = || cursor.error(span, "`.option pop` has no `.option push`");
                mode = self.saved.pop().ok_or_else(unmatched)?;
            }
            b"rvc" => mode.compressed = Some(true),
            b"norvc" => mode.compressed = Some(false),
            b"relax" => mode.no_relaxation = false,
            b"norelax" => mode.no_relaxation = true,
            b"arch" => {
                cursor.expect(Token::Comma)?;
                for change in cursor.skip_to_end().split(|&byte| byte == b',') {
                    match change.trim_ascii() {
                        b"+c" | b"+zca" => mode.compressed = Some(true),
                        b"-c" | b"-zca" => mode.compressed = Some(false),
                        other => architecture(other, &mut mode),
                    }
                }
            }
            b"pic" | b"nopic" | b"exact" | b"noexact" => {}
            // `csr-check` and `no-csr-check`.
            b"csr" | b"no" => _ = cursor.skip_to_end(),
            _ => {
                cursor.skip_to_end();
                cursor.warn(span, "unknown option");
            }
        }
        cursor.expect_end()?;
        mode.saved_options = self.saved.len().try_into().unwrap_or(u16::MAX);
        cursor.set_mode(mode);
        Ok(())
    }

    /// `.insn [length,] encoding` or `.insn format opcode, operand...`
    fn insn(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let is_format = matches!(
            cursor.text(),
            b"r" | b"r4"
                | b"i"
                | b"s"
                | b"b"
                | b"sb"
                | b"u"
                | b"j"
                | b"uj"
                | b"cr"
                | b"ci"
                | b"ciw"
                | b"css"
                | b"cl"
                | b"cs"
                | b"ca"
                | b"cb"
                | b"cj"
        );
        let has_opcode =
            matches!(cursor.peek(), Token::Identifier | Token::Number | Token::LeftParen);
        let Some(format) = Word::new(cursor.text()).filter(|_| is_format && has_opcode) else {
            return encoding(cursor);
        };
        let instruction = &mut self.instruction;
        instruction.mnemonic = Word::new(".insn").unwrap_or_default();
        instruction.operands.clear();
        instruction.operands.push(Operand::new(OperandKind::Keyword(format), cursor.span()));
        cursor.advance();
        instruction.operands.push(opcode(cursor)?);
        while cursor.eat(Token::Comma) {
            let role = match (format.as_str(), instruction.operands.len()) {
                ("b" | "sb", 5) | ("j" | "uj" | "cj", 3) | ("cb", 4) => Role::Target,
                _ => Role::Any,
            };
            instruction.operands.push(operand(cursor, role)?);
        }
        instruction.size = size::of(instruction, cursor.context().mode());
        cursor.emit_instruction(instruction)
    }
}

fn opcode(cursor: &mut Cursor<'_>) -> Result<Operand> {
    let start = cursor.span();
    let number = match cursor.text() {
        [b'C', quadrant @ b'0'..=b'2'] => Some(usize::from(quadrant - b'0')),
        b"-" => None,
        name => OPCODES.split(' ').position(|it| it.as_bytes() == name).map(|index| index << 2 | 3),
    };
    let value = match number {
        Some(number) => {
            cursor.advance();
            Expr::Constant(number as i64)
        }
        None => cursor.expression()?,
    };
    Ok(Operand::new(OperandKind::Immediate(value), cursor.span_from(start)))
}

/// `[length,] encoding`. The lowest bits of an encoding give its length.
fn encoding(cursor: &mut Cursor<'_>) -> Result<()> {
    let start = cursor.span();
    let first = little_endian(cursor)?;
    let second = cursor.eat(Token::Comma).then(|| little_endian(cursor)).transpose()?;
    let low = |bytes: &[u8]| bytes.iter().rfold(0, |value, &byte| value << 8 | i64::from(byte));
    let stated = second.is_some().then(|| low(&first));
    let mut bytes = second.unwrap_or(first);
    let (value, span) = (low(&bytes), cursor.span_from(start));
    let size = match (value.trailing_ones(), value >> 12 & 7) {
        (..2, _) => 2,
        (2..5, _) => 4,
        (5, _) => 6,
        (6, _) => 8,
        (_, 7) => return Err(cursor.error(span, "the encoding is longer than 22 bytes")),
        (_, more) => 10 + 2 * more as usize,
    };
    if stated.is_some_and(|it| it != size as i64) || bytes.iter().skip(size).any(|&it| it != 0) {
        let message = format!(
            "the encoding {value:#x} does not have the length that is stated, or that its low bits give"
        );
        return Err(cursor.error(span, message));
    }
    cursor.expect_end()?;
    bytes.resize(size, 0);
    let data = match size {
        ..=8 => Data::Instruction { size: Some(size as u8), value: Expr::Constant(value) },
        _ => Data::Bytes(bytes.into()),
    };
    cursor.emit_data(&data, cursor.statement_span());
    Ok(())
}

/// Takes a constant, which in hexadecimal may be of any length, and gives its bytes.
fn little_endian(cursor: &mut Cursor<'_>) -> Result<Vec<u8>> {
    let byte = |digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    let digits = cursor.text().strip_prefix(b"0x").filter(|digits| digits.len() > 16);
    match digits.and_then(|digits| digits.rchunks(2).map(byte).collect()) {
        Some(bytes) => {
            cursor.advance();
            Ok(bytes)
        }
        None => Ok(cursor.constant()?.to_le_bytes().into()),
    }
}

/// `.attribute tag, value`
fn attribute(cursor: &mut Cursor<'_>) -> Result<()> {
    let is_architecture = match cursor.token() {
        Token::Identifier => matches!(cursor.identifier()?, b"arch" | b"Tag_RISCV_arch"),
        _ => cursor.constant()? == 5,
    };
    cursor.expect(Token::Comma)?;
    if cursor.token() != Token::String && !is_architecture {
        return cursor.constant().and_then(|_| cursor.expect_end());
    }
    let text = cursor.string()?;
    cursor.expect_end()?;
    if is_architecture {
        let mut mode = cursor.context().mode();
        architecture(&text, &mut mode);
        cursor.set_mode(mode);
    }
    Ok(())
}

/// Takes the width and the compression from a name such as `rv64imac_zba`.
fn architecture(name: &[u8], mode: &mut Mode) {
    let (bits, extensions) = match name {
        [b'r', b'v', b'3', b'2', rest @ ..] => (32, rest),
        [b'r', b'v', b'6', b'4', rest @ ..] => (64, rest),
        _ => return,
    };
    let has_compression = extensions.split(|&byte| byte == b'_').any(|part| {
        let mut letters = part.iter().take_while(|byte| !b"zsx".contains(byte));
        part.starts_with(b"zc") || letters.any(|&letter| letter == b'c')
    });
    (mode.bits, mode.compressed) = (bits, Some(has_compression));
}

/// `.variant_cc symbol`
fn variant_cc(cursor: &mut Cursor<'_>) -> Result<()> {
    let (symbol, span) = cursor.symbol()?;
    cursor.expect_end()?;
    cursor.emit_attribute(symbol, Attribute::Other, span);
    Ok(())
}
