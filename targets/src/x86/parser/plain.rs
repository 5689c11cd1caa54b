//! A fast path for the commonest AT&T operands, which reads bytes and bypasses the tokenizer.
//!
//! Each function here gives what `att` would, or declines and leaves the text to it.

use asmlens_asmparser::{Cursor, name_length};
use asmlens_mc::{Expr, Memory, Operand, OperandKind, Register, Span};
use iced_x86::Register as Iced;

use crate::x86::register::{self, NO_INDEX};

/// Takes the plain operands that come next. False if it stops before one that is not plain.
#[inline(always)]
pub(super) fn operands(cursor: &mut Cursor<'_>, operands: &mut Vec<Operand>) -> bool {
    let (length, ends_in_operand) = read(cursor, operands);
    if length > 0 {
        cursor.advance_bytes(length);
    }
    ends_in_operand
}

#[inline(always)]
fn read(cursor: &mut Cursor<'_>, operands: &mut Vec<Operand>) -> (usize, bool) {
    let (text, base) = (cursor.rest(), cursor.span().start);
    let offset = |rest: &[u8]| text.len() - rest.len();
    let (mut rest, mut taken) = (text, 0);
    loop {
        let start = base + offset(rest) as u32;
        let span = |after| Span { start, end: base + offset(after) as u32 };
        rest = if let Some((register, after)) = register(rest, cursor) {
            add(operands, span(after), || OperandKind::Register(register));
            after
        } else if let Some((value, after)) = immediate(rest) {
            add(operands, span(after), || OperandKind::Immediate(Expr::Constant(value)));
            after
        } else if let Some((Address { displacement, base, index, scale }, after)) =
            address(rest, cursor)
        {
            add(operands, span(after), || {
                let mut memory = Memory::default();
                (memory.base, memory.index, memory.scale) = (Some(base), index, scale);
                memory.displacement = displacement.map(Expr::Constant);
                OperandKind::Memory(memory)
            });
            after
        } else {
            return (taken, false);
        };
        let [b',', b' ', b'%' | b'$' | b'(' | b'-' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z', ..] =
            rest
        else {
            return (offset(rest), true);
        };
        (taken, rest) = (offset(rest) + 1, &rest[2..]);
    }
}

/// Unlike `push`, this builds the operand where it will stay. Moving it would stall store forwarding.
#[inline(always)]
fn add(operands: &mut Vec<Operand>, span: Span, kind: impl FnOnce() -> OperandKind) {
    operands.extend(std::iter::once_with(|| Operand::new(kind(), span)));
}

/// `%name`, or a symbol that was set to a register.
#[inline(always)]
fn register<'a>(text: &'a [u8], cursor: &mut Cursor<'_>) -> Option<(Register, &'a [u8])> {
    let name = match text {
        [b'%', name @ ..] => name,
        [b'A'..=b'Z' | b'a'..=b'z', ..] => return alias(text, cursor),
        _ => return None,
    };
    let (register, length) = register::at_start(name)?;
    let is_plain = register != register::of(Iced::ST0)
        && !register::is_segment(register)
        && (cursor.context().mode().bits == 64 || !register::needs_64_bits(register));
    is_plain.then(|| (register, &name[length..]))
}

#[inline(never)]
fn alias<'a>(text: &'a [u8], cursor: &mut Cursor<'_>) -> Option<(Register, &'a [u8])> {
    let (name, after) = text.split_at(name_length(text));
    if !matches!(after, [b',' | b'\n' | b')', ..]) || cursor.context().mode().bare_registers {
        return None;
    }
    let start = cursor.span().start + (cursor.rest().len() - text.len()) as u32;
    let register =
        cursor.assigned_register(name, Span { start, end: start + name.len() as u32 })?;
    Some((register, after))
}

/// `$number,`
#[inline(always)]
fn immediate(text: &[u8]) -> Option<(i64, &[u8])> {
    number(text.strip_prefix(b"$")?).filter(|(_, after)| after.starts_with(b","))
}

struct Address {
    displacement: Option<i64>,
    base: Register,
    index: Option<Register>,
    scale: Option<u8>,
}

/// `[number](base[,index[,scale]])`
#[inline(always)]
fn address<'a>(text: &'a [u8], cursor: &mut Cursor<'_>) -> Option<(Address, &'a [u8])> {
    let (displacement, rest) = number(text).map_or((None, text), |(it, rest)| (Some(it), rest));
    let (base, mut rest) = register(rest.strip_prefix(b"(")?, cursor)?;
    let mut address = Address { displacement, base, index: None, scale: None };
    if let [b',', after @ ..] = rest {
        let (index, after) = register(after, cursor).filter(|it| it.0 != NO_INDEX)?;
        (address.index, rest) = (Some(index), after);
    }
    if let [b',', digit @ (b'1' | b'2' | b'4' | b'8'), after @ ..] = rest {
        (address.scale, rest) = (Some(digit - b'0'), after);
    }
    Some((address, rest.strip_prefix(b")")?))
}

/// `[-]decimal` or `[-]0xhex`, if it is too short to overflow.
#[inline(always)]
fn number(text: &[u8]) -> Option<(i64, &[u8])> {
    let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |rest| (-1, rest));
    let (radix, digits) = match text {
        [b'0', b'x', digits @ ..] => (16, digits),
        [b'0', b'0'..=b'9', ..] => return None,
        _ => (10, text),
    };
    let (mut value, mut rest) = (0_i64, digits);
    while let [byte, after @ ..] = rest
        && let Some(digit) = char::from(*byte).to_digit(radix)
    {
        (value, rest) = (value.wrapping_mul(radix.into()).wrapping_add(digit.into()), after);
    }
    (1..16).contains(&(digits.len() - rest.len())).then(|| (sign * value, rest))
}
