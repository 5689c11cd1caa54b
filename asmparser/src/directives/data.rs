//! Data, padding and relocations.

use std::borrow::Cow;

use asmlens_mc::{BinaryOp, Data, Expr, Span};

use super::{List, list, optional};
use crate::cursor::{FloatFormat, integer};
use crate::{Cursor, Result, Token};

pub(super) const DIRECTIVES: List = &[
    ("byte", |it| it.integers(1)),
    ("dc.b", |it| it.integers(1)),
    ("short", |it| it.integers(2)),
    ("hword", |it| it.integers(2)),
    ("value", |it| it.integers(2)),
    ("2byte", |it| it.integers(2)),
    ("dc", |it| it.integers(2)),
    ("dc.w", |it| it.integers(2)),
    ("int", |it| it.integers(4)),
    ("long", |it| it.integers(4)),
    ("4byte", |it| it.integers(4)),
    ("dc.l", |it| it.integers(4)),
    ("quad", |it| it.integers(8)),
    ("8byte", |it| it.integers(8)),
    ("word", |it| it.integers(it.state.dialect.word_size)),
    ("dc.a", |it| it.integers(it.state.dialect.pointer_size)),
    ("octa", wide_integers),
    ("uleb128", |it| leb128(it, false)),
    ("sleb128", |it| leb128(it, true)),
    ("ascii", |it| strings(it, 1, false)),
    ("asciz", |it| strings(it, 1, true)),
    ("string", |it| strings(it, 1, true)),
    ("string8", |it| strings(it, 1, true)),
    ("string16", |it| strings(it, 2, true)),
    ("string32", |it| strings(it, 4, true)),
    ("string64", |it| strings(it, 8, true)),
    ("base64", base64),
    ("hfloat", |it| floats(it, FloatFormat::Half)),
    ("float16", |it| floats(it, FloatFormat::Half)),
    ("bfloat16", |it| floats(it, FloatFormat::Brain)),
    ("float", |it| floats(it, FloatFormat::Single)),
    ("single", |it| floats(it, FloatFormat::Single)),
    ("ffloat", |it| floats(it, FloatFormat::Single)),
    ("dc.s", |it| floats(it, FloatFormat::Single)),
    ("double", |it| floats(it, FloatFormat::Double)),
    ("dfloat", |it| floats(it, FloatFormat::Double)),
    ("dc.d", |it| floats(it, FloatFormat::Double)),
    ("tfloat", |it| floats(it, FloatFormat::Extended)),
    ("dc.x", |it| floats(it, FloatFormat::Extended)),
    ("skip", |it| space(it, 1)),
    ("space", |it| space(it, 1)),
    ("zero", |it| space(it, 1)),
    ("ds.b", |it| space(it, 1)),
    ("dcb.b", |it| space(it, 1)),
    ("ds", |it| space(it, 2)),
    ("ds.w", |it| space(it, 2)),
    ("dcb", |it| space(it, 2)),
    ("dcb.w", |it| space(it, 2)),
    ("ds.l", |it| space(it, 4)),
    ("ds.s", |it| space(it, 4)),
    ("dcb.l", |it| space(it, 4)),
    ("ds.d", |it| space(it, 8)),
    ("ds.x", |it| space(it, 10)),
    ("ds.p", |it| space(it, 10)),
    ("dcb.s", |it| repeated_float(it, FloatFormat::Single)),
    ("dcb.d", |it| repeated_float(it, FloatFormat::Double)),
    ("dcb.x", |it| repeated_float(it, FloatFormat::Extended)),
    ("fill", fill),
    ("nop", nop),
    ("nops", nops),
    ("align", |it| align(it, it.state.dialect.align_is_power)),
    ("balign", |it| align(it, false)),
    ("balignw", |it| align(it, false)),
    ("balignl", |it| align(it, false)),
    ("p2align", |it| align(it, true)),
    ("p2alignw", |it| align(it, true)),
    ("p2alignl", |it| align(it, true)),
    ("org", origin),
    ("incbin", binary_file),
    ("reloc", relocation),
];

impl Cursor<'_> {
    /// Takes the operands of `.long` or its like, and announces each as `size` bytes.
    #[inline]
    pub fn integers(&mut self, size: u8) -> Result<()> {
        list(self, |cursor| {
            let start = cursor.span();
            let value = match cursor.token() {
                Token::Comma | Token::End if cursor.is_gnu() => {
                    cursor.warn(cursor.statement_span(), "a value is missing, and counts as 0");
                    Expr::Constant(0)
                }
                _ => cursor.expression()?,
            };
            let span = cursor.span_from(start);
            if let Expr::Register(_) = value {
                return Err(cursor.error(span, "a register cannot be data"));
            }
            cursor.emit_data(&Data::Integer { size, value }, span);
            Ok(())
        })
    }
}

/// `.octa [value[, value]...]`
fn wide_integers(cursor: &mut Cursor<'_>) -> Result<()> {
    list(cursor, |cursor| {
        let (start, span) = (cursor.checkpoint(), cursor.span());
        let is_negative = cursor.eat(Token::Minus);
        let literal = integer(cursor.text()).filter(|_| cursor.eat(Token::Number));
        let value = match literal.filter(|_| matches!(cursor.token(), Token::Comma | Token::End)) {
            Some(value) if is_negative => value.wrapping_neg(),
            Some(value) => value,
            None => {
                cursor.rewind(start);
                i128::from(cursor.constant()?) as u128
            }
        };
        let mut bytes = value.to_le_bytes();
        cursor.state.dialect.byte_order.arrange(&mut bytes);
        cursor.emit_data(&Data::Bytes(Cow::Borrowed(&bytes)), cursor.span_from(span));
        Ok(())
    })
}

/// `.uleb128 [value[, value]...]`
#[inline]
fn leb128(cursor: &mut Cursor<'_>, signed: bool) -> Result<()> {
    list(cursor, |cursor| {
        let start = cursor.span();
        let value = cursor.expression()?;
        cursor.emit_data(&Data::Leb128 { signed, value }, cursor.span_from(start));
        Ok(())
    })
}

/// `.asciz ["text"...[, "text"...]...]`. Strings with no comma between them are joined.
fn strings(cursor: &mut Cursor<'_>, width: usize, is_terminated: bool) -> Result<()> {
    while !cursor.at_end() {
        if cursor.eat(Token::Comma) {
            continue;
        }
        let start = cursor.span();
        let mut bytes = cursor.string()?;
        while cursor.token() == Token::String {
            bytes.to_mut().extend_from_slice(&cursor.string()?);
        }
        let mut buffer = [0; 256];
        if width == 1 && is_terminated && bytes.len() < buffer.len() {
            buffer[..bytes.len()].copy_from_slice(&bytes);
            bytes = Cow::Borrowed(&buffer[..=bytes.len()]);
        } else if is_terminated {
            let widen =
                |&byte: &u8| cursor.state.dialect.byte_order.bytes(byte.into(), width as u8);
            bytes = bytes.iter().chain(&[0]).flat_map(widen).collect();
        }
        cursor.emit_data(&Data::Bytes(bytes), cursor.span_from(start));
    }
    Ok(())
}

/// `.base64 "text"[, "text"]...`
fn base64(cursor: &mut Cursor<'_>) -> Result<()> {
    const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    list(cursor, |cursor| {
        let (span, mut bytes) = (cursor.span(), Vec::new());
        let (mut pending, mut bits) = (0_usize, 0);
        for &letter in cursor.raw_string()?.iter().filter(|&&letter| letter != b'=') {
            let digit = memchr::memchr(letter, ALPHABET);
            pending =
                pending << 6 | digit.ok_or_else(|| cursor.error(span, "this is not base64"))?;
            bits += 6;
            if bits >= 8 {
                bits -= 8;
                bytes.push((pending >> bits) as u8);
            }
        }
        cursor.emit_data(&Data::Bytes(bytes.into()), span);
        Ok(())
    })
}

/// `.float [value[, value]...]`
fn floats(cursor: &mut Cursor<'_>, format: FloatFormat) -> Result<()> {
    list(cursor, |cursor| {
        let start = cursor.span();
        let mut bytes = cursor.float_bytes(format)?;
        cursor.state.dialect.byte_order.arrange(&mut bytes);
        cursor.emit_data(&Data::Bytes(bytes.into()), cursor.span_from(start));
        Ok(())
    })
}

fn emit_last(cursor: &mut Cursor<'_>, data: &Data<'_>) -> Result<()> {
    cursor.expect_end()?;
    cursor.emit_data(data, cursor.statement_span());
    Ok(())
}

fn count(cursor: &mut Cursor<'_>) -> Result<Expr> {
    if cursor.at_end() && cursor.is_gnu() { Ok(Expr::Constant(0)) } else { cursor.expression() }
}

/// `.skip count[, value]`
fn space(cursor: &mut Cursor<'_>, size: u8) -> Result<()> {
    let count = count(cursor)?;
    let value = optional(cursor, Cursor::expression)?.unwrap_or(Expr::Constant(0));
    emit_last(cursor, &Data::Fill { count, size, value })
}

/// `.dcb.d count[, value]`
fn repeated_float(cursor: &mut Cursor<'_>, format: FloatFormat) -> Result<()> {
    let count = cursor.expression()?;
    let bytes = optional(cursor, |it| it.float_bytes(format))?.unwrap_or(format.encode(0.0));
    let mut value =
        Expr::Constant(bytes.iter().rfold(0, |value, &byte| value << 8 | i64::from(byte)));
    if bytes.len() > 8 {
        // Only the low half is kept, so it must not pass for a number.
        value = Expr::Target("tfloat", Box::new(value));
    }
    emit_last(cursor, &Data::Fill { count, size: bytes.len() as u8, value })
}

/// `.fill count[, size[, value]]`
fn fill(cursor: &mut Cursor<'_>) -> Result<()> {
    let count = count(cursor)?;
    let size = optional(cursor, Cursor::constant)?.unwrap_or(1).clamp(0, 8) as u8;
    let value = optional(cursor, Cursor::expression)?.unwrap_or(Expr::Constant(0));
    emit_last(cursor, &Data::Fill { count, size, value })
}

/// `.nop [least size]`: how big one no-op is depends on the CPU.
fn nop(cursor: &mut Cursor<'_>) -> Result<()> {
    list(cursor, |cursor| cursor.constant().map(drop))?;
    cursor.skip_unknown_bytes();
    Ok(())
}

/// `.nops size[, longest]`
fn nops(cursor: &mut Cursor<'_>) -> Result<()> {
    let size = cursor.expression()?;
    optional(cursor, Cursor::constant)?;
    emit_last(cursor, &Data::Nops(size))
}

/// Takes an alignment, given in bytes or as a power of two.
pub(super) fn alignment(cursor: &mut Cursor<'_>, is_power: bool) -> Result<u64> {
    let start = cursor.span();
    let value = cursor.constant()?;
    let span = cursor.span_from(start);
    match value {
        0..64 if is_power => Ok(1 << value),
        _ if is_power => Err(cursor.error(span, format!("cannot align to 2 to the power {value}"))),
        0 => Ok(1),
        _ if (value as u64).is_power_of_two() => Ok(value as u64),
        _ => Err(cursor.error(span, format!("the alignment {value} is not a power of two"))),
    }
}

/// `.balign alignment[, [fill][, limit]]`
fn align(cursor: &mut Cursor<'_>, is_power: bool) -> Result<()> {
    let alignment = match cursor.token() {
        // The CPUs whose `.align` takes a power of two have a word as the default.
        Token::End | Token::Comma if is_power => 4,
        Token::End | Token::Comma => 1,
        _ => alignment(cursor, is_power)?,
    };
    let fill = optional(cursor, Cursor::constant)?;
    let limit = optional(cursor, Cursor::constant)?.filter(|&it| it > 0).map(i64::unsigned_abs);
    emit_last(cursor, &Data::Align { alignment, fill, limit })
}

/// `.org place[, fill]` or `. = place`
pub(crate) fn origin(cursor: &mut Cursor<'_>) -> Result<()> {
    let start = cursor.span();
    let place = cursor.expression()?;
    let step = Expr::binary(BinaryOp::Subtract, place.clone(), Expr::Here);
    if cursor.evaluate(&step).is_some_and(|step| step < 0) && cursor.absolute_offset().is_none() {
        return Err(cursor.error(cursor.span_from(start), "`.org` cannot move backwards"));
    }
    optional(cursor, Cursor::expression)?.inspect(|fill| cursor.emit_resolved_references(fill));
    emit_last(cursor, &Data::Origin(place))
}

/// `.incbin "path"[, skip[, count]]`
fn binary_file(cursor: &mut Cursor<'_>) -> Result<()> {
    let path_span = cursor.span();
    let path = cursor.string()?;
    let skip = optional(cursor, |it| it.constant_as::<u64>("the bytes to skip"))?.unwrap_or(0);
    let count = optional(cursor, |it| it.constant_as::<u64>("the count"))?;
    cursor.expect_end()?;
    let whole = cursor.state.with_loader(&path, path_span, |loader, path| loader.size(path));
    let size = whole.and_then(|whole| part(cursor, whole, skip, count, path_span));
    // Announced even so: `link` needs to know which path was not found.
    emit_last(cursor, &Data::File { path, size: size.as_ref().ok().copied() })?;
    size.map(drop)
}

fn part(cursor: &Cursor<'_>, whole: u64, skip: u64, count: Option<u64>, span: Span) -> Result<u64> {
    match (whole.checked_sub(skip), count.filter(|&count| count > 0 || !cursor.is_gnu())) {
        (Some(left), None) => Ok(left),
        (Some(left), Some(count)) if count <= left || !cursor.is_gnu() => Ok(count.min(left)),
        _ => Err(cursor.error(span, format!("the file has only {whole} bytes"))),
    }
}

/// `.reloc place, kind[, value]`
fn relocation(cursor: &mut Cursor<'_>) -> Result<()> {
    let place = cursor.expression()?;
    cursor.expect(Token::Comma)?;
    let kind = String::from_utf8_lossy(cursor.identifier()?);
    let value = optional(cursor, Cursor::expression)?;
    cursor.expect_end()?;
    std::iter::once(&place).chain(&value).for_each(|expr| cursor.emit_references(expr));
    cursor.out.relocation(
        &cursor.state.context,
        &place,
        &kind,
        value.as_ref(),
        cursor.statement_span(),
    );
    Ok(())
}
