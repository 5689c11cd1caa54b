//! AT&T operands.

use asmlens_asmparser::{Cursor, Result, Token};
use asmlens_mc::{Expr, Instruction, Memory, Operand, OperandKind, Register};

use super::has_register;
use super::names::{no_index, register};
use crate::x86::register::{NO_INDEX, is_segment};

/// `[*]%register`, `$value` or `[*][%segment:][displacement][([base][, index[, scale]])]`
#[inline(never)]
pub(super) fn operand(
    cursor: &mut Cursor<'_>,
    is_branch: bool,
    operands: &mut Vec<Operand>,
) -> Result<()> {
    let start = cursor.span();
    let mut indirect = cursor.eat(Token::Star);
    let kind = if cursor.eat(Token::Dollar) {
        OperandKind::Immediate(value(cursor)?)
    } else {
        let mut memory = Memory::default();
        let mut head = head(cursor)?;
        if let Some(Expr::Register(segment)) = head
            && is_segment(segment)
            && cursor.eat(Token::Colon)
        {
            memory.segment = Some(segment);
            indirect |= cursor.eat(Token::Star);
            head = self::head(cursor)?;
        }
        match head {
            Some(Expr::Register(register)) if memory.segment.is_none() => {
                OperandKind::Register(register)
            }
            Some(head) if has_register(&head) => {
                return Err(cursor.error(
                    cursor.span_from(start),
                    "a register cannot be part of a displacement",
                ));
            }
            displacement if cursor.token() == Token::LeftParen => {
                memory.displacement = displacement;
                address(cursor, &mut memory)?;
                OperandKind::Memory(memory)
            }
            Some(target) if is_branch && !indirect && memory.segment.is_none() => {
                OperandKind::Address(target)
            }
            displacement => {
                memory.displacement = displacement;
                OperandKind::Memory(memory)
            }
        }
    };
    let mut operand = Operand::new(kind, cursor.span_from(start));
    operand.indirect = indirect;
    operands.push(operand);
    Ok(())
}

#[inline]
fn value(cursor: &mut Cursor<'_>) -> Result<Expr> {
    let start = cursor.span();
    let value = cursor.expression()?;
    match has_register(&value) {
        true => {
            Err(cursor.error(cursor.span_from(start), "a register cannot be an immediate value"))
        }
        false => Ok(value),
    }
}

/// A register or a displacement, unless the parenthesised part comes at once.
#[inline]
fn head(cursor: &mut Cursor<'_>) -> Result<Option<Expr>> {
    match cursor.token() {
        Token::Percent => register(cursor).transpose().map(|it| it.map(Expr::Register)),
        Token::LeftParen if at_address(cursor) => Ok(None),
        _ => cursor.expression().map(Some),
    }
}

/// Tells `(%rax)` and `(,%rax,8)` from `(1 + 2)`.
#[inline]
fn at_address(cursor: &mut Cursor<'_>) -> bool {
    if cursor.rest().starts_with(b"(%") {
        return true;
    }
    let start = cursor.checkpoint();
    cursor.advance();
    let is_address = match cursor.token() {
        Token::Percent | Token::Comma => true,
        Token::Identifier => matches!(cursor.operand(), Ok(Expr::Register(_))),
        _ => false,
    };
    cursor.rewind(start);
    is_address
}

/// `([base][, [index][, [scale]]])`
#[inline]
fn address(cursor: &mut Cursor<'_>, memory: &mut Memory) -> Result<()> {
    cursor.advance();
    if cursor.token() != Token::Comma {
        memory.base = Some(address_register(cursor)?);
    }
    if cursor.eat(Token::Comma) {
        // `(,1)` is an old way to say that there are no registers.
        if cursor.token() != Token::Number {
            memory.index = Some(address_register(cursor)?).filter(|&index| index != NO_INDEX);
            cursor.eat(Token::Comma);
        }
        if cursor.token() != Token::RightParen {
            let start = cursor.span();
            memory.scale = match cursor.constant()? {
                scale @ (1 | 2 | 4 | 8) => Some(scale as u8),
                _ => {
                    return Err(
                        cursor.error(cursor.span_from(start), "the scale must be 1, 2, 4 or 8")
                    );
                }
            };
        }
    }
    cursor.expect(Token::RightParen)
}

#[inline]
fn address_register(cursor: &mut Cursor<'_>) -> Result<Register> {
    if let Some(register) = register(cursor).or_else(|| no_index(cursor).map(Ok)) {
        return register;
    }
    let start = cursor.checkpoint();
    if let Ok(Expr::Register(register)) = cursor.operand() {
        return Ok(register);
    }
    cursor.rewind(start);
    Err(cursor.expected("a register"))
}

/// Refuses `mov eax, 1`, which would otherwise read as a use of a symbol `eax`.
///
/// Only string instructions have two operands that are each only an address.
#[inline]
pub(super) fn check(cursor: &Cursor<'_>, instruction: &Instruction) -> Result<()> {
    let is_direct = |operand: &&Operand| {
        matches!(
            operand.kind,
            OperandKind::Memory(Memory { base: None, index: None, segment: None, .. })
        )
    };
    let is_string = || {
        matches!(
            instruction.mnemonic.as_bytes(),
            b"movsb" | b"movsw" | b"movsl" | b"movsq" | [b'c', b'm', b'p', b's', _]
        )
    };
    match instruction.operands.iter().filter(is_direct).nth(1).filter(|_| !is_string()) {
        Some(second) => Err(cursor
            .error(second.span, format!("`{}` cannot take two addresses", instruction.mnemonic))
            .with_help("in AT&T syntax, a register needs its `%` and a number its `$`")),
        None => Ok(()),
    }
}
