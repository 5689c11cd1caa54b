//! Reads s390x instructions and directives.
//!
//! A register may be a bare number. In `d(x,b)`, the instruction decides whether `x` is an index
//! register or a length.

use asmlens_asmparser::{Cursor, Dialect, Result, Token};
use asmlens_mc::{Expr, Instruction, Memory, Operand, OperandKind, Register, Word};

use super::register::{FIRST_ACCESS, FIRST_CONTROL, FIRST_FLOAT, register};
use super::table::TABLE;
use crate::Triple;
use crate::dispatch::Syntax;
use crate::isa_table::Kind;
use crate::machine_directive::machine;

#[rustfmt::skip]
const MODIFIERS: &[&str] = &[
    "plt", "gotent", "got", "got12", "gotoff", "gotplt", "pltoff", "tlsgd", "tlsldm", "dtpoff",
    "ntpoff", "gotntpoff", "indntpoff", "lit", "lit1", "lit2", "lit4", "lit8",
];

/// DWARF's order of the floating-point registers, and again of `v16` to `v31`.
const DWARF_ORDER: [u16; 16] = [0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15];

/// The [`Syntax`] of s390x.
#[derive(Debug)]
pub(crate) struct S390xParser {
    instruction: Instruction,
}

impl S390xParser {
    pub(crate) fn new(_: &Triple) -> Self {
        Self { instruction: Instruction::default() }
    }

    /// Takes the operands, up to the end of the statement. Says whether any is a bare value.
    #[inline(always)]
    fn operands(&mut self, cursor: &mut Cursor<'_>) -> Result<bool> {
        let (mut more, mut has_values) = (!cursor.at_end(), false);
        while more {
            let start = cursor.span();
            let kind = match cursor.expression()? {
                value if cursor.token() == Token::LeftParen => self.address(cursor, value)?,
                Expr::Register(register) => OperandKind::Register(register),
                value => {
                    has_values = true;
                    OperandKind::Immediate(value)
                }
            };
            self.instruction.operands.push(Operand::new(kind, cursor.span_from(start)));
            // `:tls_gdcall:symbol` marks the instruction for the linker.
            if cursor.eat(Token::Colon) {
                cursor.identifier()?;
                cursor.expect(Token::Colon)?;
                let (symbol, span) = cursor.symbol()?;
                cursor.emit_reference(symbol, span);
            }
            more = cursor.eat(Token::Comma);
        }
        Ok(has_values)
    }

    /// The rest of `d(b)`, `d(x,b)`, `d(,b)`, `d(length)` or `d(length,b)`.
    fn address(&self, cursor: &mut Cursor<'_>, displacement: Expr) -> Result<OperandKind> {
        cursor.advance();
        let part = |cursor: &mut Cursor<'_>| match cursor.token() {
            Token::Comma | Token::RightParen => Ok(None),
            _ => cursor.expression().map(Some),
        };
        let (start, first) = (cursor.span(), part(cursor)?);
        let second = cursor.eat(Token::Comma).then(|| part(cursor)).transpose()?;
        cursor.expect(Token::RightParen)?;
        let mut memory = Memory::default();
        memory.displacement = Some(displacement);
        let is_number = !matches!(first, None | Some(Expr::Register(_)));
        let field = (is_number || self.instruction.mnemonic.starts_with('v'))
            .then(|| self.next_field())
            .flatten();
        let span = cursor.span_from(start);
        let take = |value: Option<Expr>, first: u16, count: i64| match value {
            None => Ok(None),
            Some(Expr::Register(register)) => Ok(Some(Register(first + register.0 % 64))),
            Some(Expr::Constant(it)) if (0..count).contains(&it) => {
                Ok(Some(Register(first + it as u16)))
            }
            Some(_) => Err(cursor.error(span, "expected a register, or its number")),
        };
        let is_length = match (field, &first) {
            (Some(kind), _) => matches!(kind, Kind::Span { .. }),
            (None, Some(it)) => is_number && it.as_constant().is_none_or(|it| it > 15),
            (None, None) => false,
        };
        match (first, second) {
            (Some(length), base) if is_length => {
                memory.base = take(base.flatten(), 0, 16)?;
                memory.length = match cursor.evaluate(&length) {
                    Some(it @ 0..=256) => Some(it as u16),
                    Some(_) => return Err(cursor.error(span, "a length is from 1 to 256")),
                    None => None,
                };
                cursor.emit_references(&length);
            }
            (base, None) => memory.base = take(base, 0, 16)?,
            (index, Some(base)) => {
                let (first, count) = match field {
                    Some(Kind::Memory { index: Some(class), .. }) => (class.first, class.count),
                    _ => (0, 32),
                };
                (memory.index, memory.base) =
                    (take(index, first, count.into())?, take(base, 0, 16)?);
            }
        }
        Ok(OperandKind::Memory(memory))
    }

    /// What the table has at the position of the operand that is being read.
    fn next_field(&self) -> Option<Kind> {
        let Instruction { mnemonic, operands, .. } = &self.instruction;
        let mut counts = operands.len() + 1..operands.len() + 5;
        counts
            .find_map(|count| TABLE.fields(mnemonic, count))?
            .nth(operands.len())
            .map(|it| it.kind)
    }

    /// `.insn format, opcode, operand...`
    fn insn(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let (span, format) = (cursor.span(), cursor.mnemonic()?);
        cursor.expect(Token::Comma)?;
        self.instruction.mnemonic = Word::new(".insn").unwrap_or_default();
        self.instruction.operands.clear();
        self.instruction.operands.push(Operand::new(OperandKind::Keyword(format), span));
        self.operands(cursor)?;
        cursor.emit_instruction(&mut self.instruction)
    }
}

impl Syntax for S390xParser {
    fn dialect(&self) -> Dialect {
        let mut dialect = Dialect::default();
        dialect.comment = Some(b'#');
        dialect.word_size = 2;
        dialect.align_is_power = false;
        dialect.word_punctuation = b"%";
        dialect.modifiers = MODIFIERS;
        dialect.mode.bits = 64;
        dialect.operand = Some(term);
        dialect
    }

    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        self.instruction.mnemonic = cursor.mnemonic()?;
        self.instruction.operands.clear();
        let has_values = self.operands(cursor)?;
        // `%v1` may stand for `%f1`, and the other way round.
        let is_float = |it: &Operand| it.register().is_some_and(|it| it.0 >= FIRST_FLOAT);
        if has_values || self.instruction.operands.iter().any(is_float) {
            TABLE.classify(&mut self.instruction);
        }
        cursor.emit_instruction(&mut self.instruction)
    }

    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Option<Result<()>> {
        Some(match name {
            ".machine" => machine(cursor),
            ".insn" => self.insn(cursor),
            ".machinemode" | ".ltorg" => {
                cursor.skip_to_end();
                cursor.skip_unknown_bytes();
                Ok(())
            }
            _ => return None,
        })
    }

    fn dwarf_register(&mut self, cursor: &mut Cursor<'_>) -> Option<u32> {
        let start = cursor.checkpoint();
        cursor.eat(Token::Percent);
        let Some(Register(id)) = register(cursor.text()) else {
            cursor.rewind(start);
            return None;
        };
        cursor.advance();
        let place = DWARF_ORDER.iter().position(|&it| it == id % 16)? as u32;
        Some(match (id, u32::from(id % 64)) {
            (..FIRST_FLOAT, number) => number,
            (FIRST_FLOAT..FIRST_ACCESS, ..16) => 16 + place,
            (FIRST_FLOAT..FIRST_ACCESS, _) => 68 + place,
            (FIRST_ACCESS..FIRST_CONTROL, number) => 48 + number,
            (_, number) => 32 + number,
        })
    }
}

/// `%r1`
fn term(cursor: &mut Cursor<'_>) -> Option<Result<Expr>> {
    let [b'%', rest @ ..] = cursor.rest() else { return None };
    let length = rest.iter().take_while(|it| it.is_ascii_alphanumeric()).count();
    let name = &rest[..length];
    let Some(register) = register(name).or_else(|| register(&name.to_ascii_lowercase())) else {
        cursor.advance();
        return Some(Err(cursor.expected("a register's name after `%`")));
    };
    cursor.advance_bytes(1 + length);
    // In arithmetic, as in `%r2+1`, it is only its number.
    Some(Ok(match cursor.token() {
        Token::Comma | Token::End | Token::RightParen | Token::Colon => Expr::Register(register),
        _ => Expr::Constant((register.0 % 64).into()),
    }))
}
