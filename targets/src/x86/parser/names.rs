//! Registers in the text.

use asmlens_asmparser::{Cursor, Result, Token};
use asmlens_mc::{Diagnostic, Expr, Mode, Name, Register, Span};
use iced_x86::Register as Iced;

use super::arch;
use crate::x86::register;
use crate::{Arch, Triple};

/// Takes a register, if one comes next by name.
#[inline]
pub(super) fn register(cursor: &mut Cursor<'_>) -> Option<Result<Register>> {
    let (start, mode) = (cursor.span(), cursor.context().mode());
    let exists = |register, mode: Mode| mode.bits == 64 || !register::needs_64_bits(register);
    let found = if cursor.eat(Token::Percent) {
        match register::find(cursor.text()) {
            Some(register) if exists(register, mode) => register,
            found => return Some(Err(no_such_register(cursor, start, found.is_some()))),
        }
    } else if mode.bare_registers && cursor.token() == Token::Identifier {
        let is_in_mode = |&register: &Register| match mode.bits {
            64 => !register::is_test(register),
            _ => exists(register, mode) && !matches!(cursor.text(), [_, b'x' | b'X', b'l' | b'L']),
        };
        let found = register::find(cursor.text()).filter(|it| *it != register::NO_INDEX);
        found.filter(|it| is_in_mode(it) && arch::has_register(*it, mode.absent_features))?
    } else {
        return None;
    };
    cursor.advance();
    Some(stack_register(cursor, found))
}

/// Takes `eiz` or `riz` without its `%`. Outside an address, these are symbols.
pub(super) fn no_index(cursor: &mut Cursor<'_>) -> Option<Register> {
    let mode = cursor.context().mode();
    (mode.bare_registers && (cursor.eat_word("eiz") || mode.bits == 64 && cursor.eat_word("riz")))
        .then_some(register::NO_INDEX)
}

#[cold]
fn no_such_register(cursor: &Cursor<'_>, start: Span, is_wide: bool) -> Box<Diagnostic> {
    if !matches!(cursor.token(), Token::Identifier | Token::Number) {
        return cursor.expected("a register's name");
    }
    let (span, name) = (start.to(cursor.span()), Name(cursor.text()));
    match is_wide {
        true => cursor.error(span, format!("`%{name}` exists only in 64-bit code")),
        false => cursor.error(span, format!("there is no register `%{name:.40}`")),
    }
}

/// Takes the `(1)` of `st(1)`.
#[inline]
fn stack_register(cursor: &mut Cursor<'_>, register: Register) -> Result<Register> {
    if register != register::of(Iced::ST0) || !cursor.eat(Token::LeftParen) {
        return Ok(register);
    }
    let index = match cursor.text() {
        [digit @ b'0'..=b'7'] => u16::from(digit - b'0'),
        _ => return Err(cursor.expected("a number from 0 to 7")),
    };
    cursor.advance();
    cursor.expect(Token::RightParen).map(|()| Register(register.0 + index))
}

/// Takes a register that a `.cfi_*` directive names, and gives its DWARF number.
pub(super) fn named_dwarf_register(cursor: &mut Cursor<'_>, triple: &Triple) -> Option<u32> {
    const SPECIAL: [(&str, u32, u32); 9] = [
        ("tr", 62, 48),
        ("ldtr", 63, 49),
        ("rflags", 49, 9),
        ("eflags", 49, 9),
        ("fs.base", 58, 93),
        ("gs.base", 59, 94),
        ("mxcsr", 64, 39),
        ("fcw", 65, 37),
        ("fsw", 66, 38),
    ];
    let start = cursor.checkpoint();
    cursor.eat(Token::Percent);
    if let Some((_, wide, narrow)) = SPECIAL.iter().find(|it| cursor.eat_word(it.0)) {
        return Some(if triple.arch() == Arch::X86_64 { *wide } else { *narrow });
    }
    let register = match register::find(cursor.text()) {
        Some(register) => {
            cursor.advance();
            stack_register(cursor, register).ok()?
        }
        None => {
            cursor.rewind(start);
            let Expr::Register(register) = cursor.expression().ok()? else { return None };
            register
        }
    };
    register::dwarf_number(register, triple)
}
