//! The values of string, character and number tokens.

use std::ops::Range;

use super::lexer::Span;

/// Calls `emit` with each byte of a string or character literal, and the bytes that spell it.
pub(super) fn decode(token: &[u8], mut emit: impl FnMut(u8, Range<usize>)) {
    let Some(quote) = token.iter().position(|byte| b"\"'".contains(byte)) else { return };
    if let Some(contents) = raw_contents(token) {
        return contents.for_each(|at| emit(token[at], at..at + 1));
    }
    let mut at = quote + 1;
    while let Some(&byte) = token.get(at).filter(|&&byte| byte != token[quote]) {
        let start = at;
        at += 1;
        if byte != b'\\' {
            emit(byte, start..at);
            continue;
        }
        let mut digits = |skip: usize, radix: u32, most: usize| {
            at += skip;
            let digits =
                token[at..].iter().take(most).map_while(|&b| char::from(b).to_digit(radix));
            digits.inspect(|_| at += 1).fold(0u32, |sum, d| sum.wrapping_mul(radix).wrapping_add(d))
        };
        let value = match token.get(start + 1) {
            None => return,
            Some(b'0'..=b'7') => digits(0, 8, 3) as u8,
            Some(b'x') => digits(1, 16, usize::MAX) as u8,
            Some(&letter @ (b'u' | b'U')) => {
                let code = digits(1, 16, if letter == b'u' { 4 } else { 8 });
                let character = char::from_u32(code).unwrap_or('?');
                character.encode_utf8(&mut [0; 4]).bytes().for_each(|b| emit(b, start..at));
                continue;
            }
            Some(&letter) => {
                at += 1;
                let known = b"ntrabfve".iter().position(|&known| known == letter);
                known.map_or(letter, |index| b"\n\t\r\x07\x08\x0c\x0b\x1b"[index])
            }
        };
        emit(value, start..at);
    }
}

/// The bytes between the delimiters, if `token` is a raw string.
pub(super) fn raw_contents(token: &[u8]) -> Option<Range<usize>> {
    let quote = token.iter().position(|&byte| byte == b'"')?;
    if !token[..quote].ends_with(b"R") {
        return None;
    }
    let open = token.iter().position(|&byte| byte == b'(')?;
    Some(open + 1..token.len().checked_sub(open + 1 - quote)?)
}

/// The contents of adjacent string literals. A byte that is not UTF-8 becomes `_`, so that
/// offsets stay as [`decode`] counts them.
pub(super) fn join(text: &[u8], literals: &[Span]) -> String {
    let mut bytes = Vec::with_capacity(literals.iter().map(|span| span.range().len()).sum());
    for literal in literals {
        decode(literal.of(text), |byte, _| bytes.push(byte));
    }
    String::from_utf8(bytes).unwrap_or_else(|error| {
        let chunks = error.as_bytes().utf8_chunks();
        chunks.map(|chunk| chunk.valid().to_owned() + &"_".repeat(chunk.invalid().len())).collect()
    })
}

/// A number token, before a data model gives it a type.
pub(super) enum Number {
    Integer { value: u64, is_decimal: bool, is_unsigned: bool, longs: usize },
    Float { suffix: u8 },
}

pub(super) fn number(token: &[u8]) -> Option<Number> {
    let text: String =
        token.iter().filter(|&&b| b != b'\'').map(|b| char::from(b.to_ascii_lowercase())).collect();
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x', ..] => (16, &text[2..]),
        [b'0', b'b', ..] => (2, &text[2..]),
        [b'0', ..] => (8, &*text),
        _ => (10, &*text),
    };
    if digits.contains(['.', if radix == 16 { 'p' } else { 'e' }]) {
        return Some(Number::Float { suffix: *text.as_bytes().last()? });
    }
    let (digits, suffix) = digits.split_at(digits.trim_end_matches(['u', 'l']).len());
    Some(Number::Integer {
        value: u64::from_str_radix(digits, radix).ok()?,
        is_decimal: radix == 10,
        is_unsigned: suffix.contains('u'),
        longs: suffix.matches('l').count(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_raw_strings() {
        for (token, value) in [
            (&br#""a\n\t\\\"\101\x42\u00e9\%""#[..], "a\n\t\\\"ABé%"),
            (br#"u8R"x(a\n)")x""#, r#"a\n)""#),
            (b"\"caf\xe9\"", "caf_"),
            (b"\"open\\", "open"),
        ] {
            assert_eq!(join(token, &[Span::new(0..token.len())]), value);
        }
    }
}
