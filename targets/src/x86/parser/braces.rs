//! What stands in braces: prefixes that choose an encoding, masks, broadcasts and rounding modes.

use asmlens_asmparser::{Cursor, Result, Token};
use asmlens_mc::{Expr, Operand, OperandKind, Word};

use crate::x86::register;

/// Takes `{text}`, and gives the text.
pub(super) fn braced(cursor: &mut Cursor<'_>) -> Result<Word> {
    cursor.advance();
    let mut text = Vec::new();
    while !matches!(cursor.token(), Token::RightBrace | Token::End) && text.len() < Word::CAPACITY {
        text.extend_from_slice(cursor.text());
        cursor.advance();
    }
    let word = Word::new(text).ok_or_else(|| cursor.expected("`}`"))?;
    cursor.expect(Token::RightBrace).map(|()| word)
}

/// `{rn-sae}`, `{sae}` or `{dfv=...}`.
pub(super) fn keyword(cursor: &mut Cursor<'_>) -> Result<Operand> {
    let start = cursor.span();
    let word = braced(cursor)?;
    let span = cursor.span_from(start);
    match word.as_str() {
        "rn-sae" | "rd-sae" | "ru-sae" | "rz-sae" | "sae" => {}
        _ if word.starts_with("dfv=") => {}
        _ => {
            return Err(
                cursor.error(span, format!("`{{{word}}}` is no mask, broadcast or rounding mode"))
            );
        }
    }
    Ok(Operand::new(OperandKind::Keyword(word), span))
}

/// `{%k1}`, `{z}` and `{1to8}` after the last of `operands`; a rounding mode is one more operand.
#[inline(never)]
pub(super) fn decorations(cursor: &mut Cursor<'_>, operands: &mut Vec<Operand>) -> Result<()> {
    let Some(index) = operands.len().checked_sub(1) else { return Ok(()) };
    while cursor.token() == Token::LeftBrace {
        let (start, operand) = (cursor.checkpoint(), &mut operands[index]);
        cursor.advance();
        if cursor.eat_word("z") {
            operand.zeroing = true;
        } else if let Some(copies) = cursor.text().strip_prefix(b"1to") {
            let copies = str::from_utf8(copies).ok().and_then(|it| it.parse::<u8>().ok());
            let copies = copies.filter(|it| matches!(it, 2 | 4 | 8 | 16 | 32));
            operand.broadcast = Some(copies.ok_or_else(|| cursor.expected("`1to2` to `1to32`"))?);
            cursor.advance();
        } else if matches!(cursor.text(), b"rn" | b"rd" | b"ru" | b"rz" | b"sae") {
            cursor.rewind(start);
            operands.push(keyword(cursor)?);
            continue;
        } else {
            let span = cursor.span();
            match cursor.operand()? {
                Expr::Register(mask) if register::is_mask(mask) => operand.mask = Some(mask),
                _ => return Err(cursor.error(cursor.span_from(span), "expected a mask register")),
            }
        }
        cursor.expect(Token::RightBrace)?;
        operand.span = cursor.span_from(operand.span);
    }
    Ok(())
}
