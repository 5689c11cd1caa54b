//! Reads PowerPC instructions.
//!
//! A register is a number, and only its position in the instruction says that it is a register.

mod directives;
mod values;

use asmlens_asmparser::{Cursor, Dialect, Result, Token};
use asmlens_mc::{Expr, Instruction, Memory, Operand, OperandKind, Register, Word};

use super::register::{FIRST_BIT, FIRST_FIELD, FIRST_FLOAT, FIRST_VECTOR, FIRST_VSX, register};
use super::table::TABLE;
use crate::dispatch::Syntax;
use crate::{Arch, Triple};

/// The [`Syntax`] of PowerPC.
#[derive(Debug)]
pub(crate) struct PowerPcParser {
    bits: u8,
    instruction: Instruction,
}

impl PowerPcParser {
    pub(crate) fn new(target: &Triple) -> Self {
        let bits = if target.arch() == Arch::PowerPc64 { 64 } else { 32 };
        Self { bits, instruction: Instruction::default() }
    }

    /// An operand that is more than a number.
    fn operand(&self, cursor: &mut Cursor<'_>, value: Expr) -> Result<OperandKind> {
        let mnemonic = &self.instruction.mnemonic;
        let value = values::fold_part(value, mnemonic, cursor);
        if !cursor.eat(Token::LeftParen) {
            return Ok(match value {
                Expr::Register(register) => OperandKind::Register(register),
                // `x@tls` stands for the thread pointer.
                Expr::Symbol(it) if it.modifier == Some("tls") => {
                    self.thread_pointer(cursor, &value)
                }
                Expr::Target("pcrel", ref it) if matches!(**it, Expr::Symbol(it) if it.modifier == Some("tls")) => {
                    self.thread_pointer(cursor, &value)
                }
                value => OperandKind::Immediate(value),
            });
        }
        let (start, inner) = (cursor.span(), cursor.expression()?);
        cursor.expect(Token::RightParen)?;
        // `bl __tls_get_addr(x@tlsgd)`
        if mnemonic.starts_with('b') {
            cursor.emit_references(&inner);
            let is_modified = cursor.eat(Token::At) && cursor.eat(Token::Identifier);
            if is_modified && !cursor.at_end() {
                cursor.expression()?;
            }
            return Ok(OperandKind::Immediate(value));
        }
        let base = values::general_register(&inner, cursor);
        let mut memory = Memory::default();
        memory.base = Some(base.ok_or_else(|| cursor.error(start, "expected a base register"))?);
        memory.displacement = Some(value);
        Ok(OperandKind::Memory(memory))
    }

    fn thread_pointer(&self, cursor: &mut Cursor<'_>, marker: &Expr) -> OperandKind {
        cursor.emit_references(marker);
        OperandKind::Register(Register(if self.bits == 64 { 13 } else { 2 }))
    }
}

impl Syntax for PowerPcParser {
    fn dialect(&self) -> Dialect {
        let mut dialect = Dialect::default();
        dialect.comment = Some(b'#');
        dialect.pointer_size = self.bits / 8;
        dialect.word_size = 2;
        dialect.word_punctuation = b"%[]";
        dialect.modifiers = values::MODIFIERS;
        dialect.mode.bits = self.bits;
        dialect.operand = Some(values::term);
        dialect
    }

    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let text = cursor.rest();
        let mut mnemonic = cursor.mnemonic()?;
        // A branch may end in a hint.
        if matches!(cursor.token(), Token::Plus | Token::Minus) && cursor.is_joined() {
            mnemonic = Word::new(&text[..=mnemonic.len()]).unwrap_or(mnemonic);
            cursor.advance();
        }
        self.instruction.mnemonic = mnemonic;
        self.instruction.operands.clear();
        let mut has_names = false;
        while !cursor.at_end() {
            let start = cursor.span();
            let kind = match cursor.expression()? {
                value @ Expr::Constant(_) if cursor.token() != Token::LeftParen => {
                    OperandKind::Immediate(value)
                }
                value => {
                    has_names |= value.as_constant().is_none();
                    self.operand(cursor, value)?
                }
            };
            self.instruction.operands.push(Operand::new(kind, cursor.span_from(start)));
            if !cursor.eat(Token::Comma) {
                break;
            }
        }
        if has_names {
            values::resolve_names(&mut self.instruction, cursor.context());
        }
        TABLE.classify(&mut self.instruction);
        // A prefixed instruction may need a no-op before it. Those of VLE vary.
        let is_word =
            !matches!(mnemonic.as_bytes(), [b'p', ..] | [b's', b'e', b'_', ..] | [b'x', b'x', ..]);
        self.instruction.size = is_word.then_some(4);
        cursor.emit_instruction(&mut self.instruction)
    }

    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Option<Result<()>> {
        directives::read(name, self.bits / 8, cursor)
    }

    fn dwarf_register(&mut self, cursor: &mut Cursor<'_>) -> Option<u32> {
        let start = cursor.checkpoint();
        cursor.eat(Token::Percent);
        let number = match (cursor.text(), register(cursor.text()).map(|it| it.0)) {
            (b"lr", _) => 65,
            (b"ctr", _) => 66,
            (b"xer", _) => 76,
            (b"cr", _) => 70,
            (_, Some(it @ ..FIRST_FLOAT)) => it,
            (_, Some(it @ FIRST_FLOAT..FIRST_VECTOR)) => 32 + it % 64,
            (_, Some(it @ FIRST_VECTOR..FIRST_VSX)) => 77 + it % 64,
            (_, Some(it @ FIRST_FIELD..FIRST_BIT)) => 68 + it % 64,
            _ => {
                cursor.rewind(start);
                return None;
            }
        };
        cursor.advance();
        Some(number.into())
    }
}
