//! The operands and directives that both CPUs spell alike.

use asmlens_asmparser::{Cursor, Result, Token};
use asmlens_mc::{Data, Expr, Name, ObjectFormat, OperandKind, Span, Word};

/// The mnemonic `name`, which has just been taken.
#[inline]
pub(crate) fn mnemonic(name: &[u8], span: Span, cursor: &Cursor<'_>) -> Result<Word> {
    let is_plain = name.first().is_some_and(u8::is_ascii_alphabetic);
    Word::new(name).filter(|_| is_plain).ok_or_else(|| {
        cursor.error(span, format!("`{:.60}` is neither an instruction nor a macro", Name(name)))
    })
}

/// Whether a name comes next, and is the whole operand.
pub(crate) fn at_lone_word(cursor: &mut Cursor<'_>) -> bool {
    cursor.token() == Token::Identifier && matches!(cursor.peek(), Token::Comma | Token::End)
}

/// Takes a name that is part of the CPU's syntax.
pub(crate) fn keyword(cursor: &mut Cursor<'_>) -> Result<OperandKind> {
    let word = Word::new(cursor.text()).filter(|_| cursor.token() == Token::Identifier);
    let word = word.ok_or_else(|| cursor.expected("the name of an option or a system register"))?;
    cursor.advance();
    Ok(OperandKind::Keyword(word))
}

/// Takes a first operand that is a name, though not a register's, and has others after it.
///
/// No instruction starts with a symbol and goes on, so this is a keyword of one that is newer than
/// our lists, unless it is plainly a register gone wrong.
pub(crate) fn leading_word(mnemonic: &[u8], cursor: &mut Cursor<'_>) -> Result<OperandKind> {
    const EVERYDAY: [&[u8]; 12] = [
        b"mov", b"add", b"sub", b"mul", b"cmp", b"and", b"or", b"eor", b"xor", b"lea", b"ld", b"st",
    ];
    let numbered = matches!(cursor.text(), [_, .., b'0'..=b'9'] if cursor.text().len() <= 5);
    if numbered || EVERYDAY.iter().any(|start| mnemonic.starts_with(start)) {
        return Err(cursor.expected("a register"));
    }
    keyword(cursor)
}

/// Takes a number or an expression, after any `#`.
#[inline]
pub(crate) fn immediate(cursor: &mut Cursor<'_>) -> Result<OperandKind> {
    cursor.eat(Token::Hash);
    if cursor.at_float() || matches!(cursor.rest(), [b'0', b'f', b'0'..=b'9', ..]) {
        return cursor.float().map(OperandKind::Float);
    }
    cursor.expression().map(OperandKind::Immediate)
}

/// Takes a place named directly, or `=value`.
#[inline]
pub(crate) fn label(cursor: &mut Cursor<'_>) -> Result<OperandKind> {
    if cursor.eat(Token::Equal) {
        return literal(cursor);
    }
    cursor.eat(Token::Hash);
    cursor.expression().map(OperandKind::Address)
}

/// Takes what follows `=`. Of a number that fills a whole vector, the low half is kept.
fn literal(cursor: &mut Cursor<'_>) -> Result<OperandKind> {
    let digits = str::from_utf8(cursor.text()).ok().and_then(|text| text.strip_prefix("0x"));
    let wide = digits.and_then(|digits| u128::from_str_radix(digits, 16).ok());
    if let Some(wide) = wide.filter(|wide| wide >> 64 != 0) {
        cursor.advance();
        return Ok(OperandKind::Literal(Expr::Target(
            "octa",
            Box::new(Expr::Constant(wide as i64)),
        )));
    }
    Ok(match immediate(cursor)? {
        OperandKind::Immediate(value) => OperandKind::Literal(value),
        float => float,
    })
}

/// Takes `:name:expression`, if a colon comes next. `names` are the CPU's operators.
pub(crate) fn relocation(cursor: &mut Cursor<'_>, names: &[&'static str]) -> Option<Result<Expr>> {
    cursor.eat(Token::Colon).then(|| {
        let name = find(names, cursor.text());
        let name = name.ok_or_else(|| cursor.expected("the name of a relocation operator"))?;
        cursor.advance();
        cursor.expect(Token::Colon)?;
        cursor.eat(Token::Hash);
        Ok(Expr::Target(name, Box::new(cursor.expression()?)))
    })
}

/// The entry of `words` that `name` spells, in either case.
#[inline]
pub(crate) fn find(words: &[&'static str], name: &[u8]) -> Option<&'static str> {
    words.iter().copied().find(|word| word.as_bytes().eq_ignore_ascii_case(name))
}

/// Takes the name of one of these shifts. The amount may touch it, as in `lsl2`.
#[inline]
pub(crate) fn shift_name(cursor: &mut Cursor<'_>, names: &[&'static str]) -> Option<&'static str> {
    let text = cursor.text();
    let letters = text.iter().position(u8::is_ascii_digit).unwrap_or(text.len());
    let name = find(names, &text[..letters])?;
    text[letters..].iter().all(u8::is_ascii_digit).then(|| cursor.advance_bytes(letters))?;
    Some(name)
}

/// `.inst encoding, ...`, where `size` gives the bytes that an encoding takes.
pub(crate) fn encodings(
    cursor: &mut Cursor<'_>,
    size: impl Fn(Option<i64>) -> Option<u8>,
) -> Result<()> {
    while !cursor.at_end() {
        let start = cursor.span();
        let value = cursor.expression()?;
        let data = Data::Instruction { size: size(cursor.evaluate(&value)), value };
        cursor.emit_data(&data, cursor.span_from(start));
        if !cursor.eat(Token::Comma) {
            break;
        }
    }
    Ok(())
}

/// Announces padding up to a multiple of `alignment` bytes.
pub(crate) fn align(cursor: &mut Cursor<'_>, alignment: u64) {
    cursor.emit_data(&Data::Align { alignment, fill: None, limit: None }, cursor.statement_span());
}

/// A directive that only mentions a symbol, for the sake of a relocation.
pub(crate) fn mention(cursor: &mut Cursor<'_>) -> Result<()> {
    let value = cursor.expression()?;
    cursor.emit_references(&value);
    Ok(())
}

/// A directive that describes the CPU. Every extension is read, whatever it says.
pub(crate) fn setting(cursor: &mut Cursor<'_>) -> Result<()> {
    if cursor.at_end() {
        return Err(cursor.expected("a name"));
    }
    cursor.skip_to_end();
    Ok(())
}

/// A directive that sets a build attribute, whose tag and value may be names or numbers.
pub(crate) fn attribute(cursor: &mut Cursor<'_>) -> Result<()> {
    if cursor.at_end() {
        return Err(cursor.expected("a tag"));
    }
    cursor.skip_constants();
    Ok(())
}

/// A directive that adds to a function's unwind codes on Windows. None of them needs a relocation.
pub(crate) fn unwind_code(name: &str, cursor: &mut Cursor<'_>) -> Option<Result<()>> {
    #[rustfmt::skip]
    const CODES: &[&str] = &[
        "add_fp", "allocz", "clear_unwound_to_call", "context", "custom", "ec_context",
        "endprologue_fragment", "nop", "nop_w", "pac_sign_lr", "save_any_reg", "save_any_reg_p",
        "save_any_reg_px", "save_any_reg_x", "save_fplr", "save_fplr_x", "save_freg", "save_freg_x",
        "save_fregp", "save_fregp_x", "save_fregs", "save_lr", "save_lrpair", "save_next",
        "save_preg", "save_r19r20_x", "save_reg", "save_reg_x", "save_regp", "save_regp_x",
        "save_regs", "save_regs_w", "save_sp", "save_zreg", "set_fp", "stackalloc_w",
        "startepilogue_cond", "trap_frame",
    ];
    let is_code = CODES.contains(&name.strip_prefix(".seh_")?);
    (is_code && cursor.context().format() == ObjectFormat::Coff).then(|| {
        cursor.skip_constants();
        Ok(())
    })
}
