//! Splits an LLVM asm template at its `$` escapes.

use crate::block::{Piece, PieceKind, Settings, Template};

/// `operands` gives the block's operand for each `$N`.
pub(super) fn split(
    text: String,
    settings: &Settings,
    operands: &[usize],
) -> Result<Template, String> {
    let mut pieces = Vec::new();
    // Within `$( att $| intel $)`, which of the two is being read.
    let mut dialect = None;
    let mut at = 0;
    while at < text.len() {
        let rest = &text[at..];
        let (length, kind) = match rest.as_bytes() {
            // LLVM prints no dollar sign in Intel syntax.
            [b'$', b'$', ..] => {
                (2, (!settings.intel_syntax).then(|| PieceKind::Replaced("$".into())))
            }
            [b'$', mark @ (b'(' | b'|' | b')'), ..] => {
                let plain = match (mark, dialect) {
                    (b'|', None) => Some("|"),
                    (b')', None) => Some("}"),
                    _ => None,
                };
                dialect = match mark {
                    b'(' => Some(0),
                    b'|' => dialect.map(|index| index + 1),
                    _ => None,
                };
                (2, plain.map(|text| PieceKind::Replaced(text.into())))
            }
            [b'$', b'{', ..] => {
                let close = rest.find('}').ok_or("the template has a `${` that is never closed")?;
                (close + 1, Some(escape(&rest[2..close], settings, operands)?))
            }
            [b'$', after @ ..] if !after.first().is_some_and(u8::is_ascii_digit) => {
                return Err("the template has a stray `$`".into());
            }
            [b'$', after @ ..] => {
                let digits = after.iter().take_while(|byte| byte.is_ascii_digit()).count();
                (1 + digits, Some(escape(&rest[1..=digits], settings, operands)?))
            }
            _ => (rest.find('$').unwrap_or(rest.len()), Some(PieceKind::Text)),
        };
        if let Some(kind) =
            kind.filter(|_| dialect.is_none_or(|index| index == usize::from(settings.intel_syntax)))
        {
            pieces.push(Piece { range: at..at + length, kind });
        }
        at += length;
    }
    Ok(Template { text, pieces })
}

/// `N`, `N:modifier` or `:name`.
fn escape(text: &str, settings: &Settings, operands: &[usize]) -> Result<PieceKind, String> {
    let target = &settings.target;
    let replaced = match text.split_once(':').unwrap_or((text, "")) {
        ("", "uid") => return Ok(PieceKind::UniqueNumber),
        ("", "private") => target.private_prefix(),
        ("", "comment") => (target.cpu().assembly.comment)(target),
        (number, modifier) => {
            let index = number.parse().ok().and_then(|number: usize| operands.get(number));
            let index =
                *index.ok_or_else(|| format!("`${}` names no operand", text.escape_debug()))?;
            return Ok(PieceKind::Operand { index, modifier: modifier.chars().next() });
        }
    };
    Ok(PieceKind::Replaced(replaced.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(text: &str, intel_syntax: bool) -> Result<String, String> {
        let settings =
            Settings { intel_syntax, ..Settings::new("x86_64-linux-gnu".parse().unwrap()) };
        let template = split(text.into(), &settings, &[0, 1, 0])?;
        let print = |piece: Piece| match piece.kind {
            PieceKind::Text => text[piece.range].to_owned(),
            PieceKind::Replaced(text) => text,
            PieceKind::Operand { index, modifier } => {
                format!("<{index}{}>", String::from_iter(modifier))
            }
            PieceKind::UniqueNumber => "<uid>".into(),
        };
        Ok(template.pieces.into_iter().map(print).collect())
    }

    #[test]
    fn escapes_are_read_as_llvm_prints_them() {
        let text = "add$(l $$1, ${1:k}$| $2, $$1$) ${:comment} ${:private}${:uid}";
        assert_eq!(printed(text, false).unwrap(), "addl $1, <1k> # .L<uid>");
        assert_eq!(printed(text, true).unwrap(), "add <0>, 1 # .L<uid>");
    }

    #[test]
    fn a_broken_escape_is_an_error() {
        for text in ["$3", "${0", "$", "$é", "${:other}"] {
            assert!(printed(text, false).is_err(), "{text}");
        }
    }
}
