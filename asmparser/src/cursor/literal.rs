//! Numbers, characters and strings.

use std::borrow::Cow;

use super::{Cursor, Quoted};
use crate::{Result, Token};

/// A number's low 128 bits, and whether it has more.
type Wide = (u128, bool);

/// The value of a [`Token::Number`], or `None` if it is no integer of up to 128 bits.
pub(crate) fn integer(text: &[u8]) -> Option<u128> {
    wide_integer(text).and_then(|(value, is_cut)| (!is_cut).then_some(value))
}

fn wide_integer(text: &[u8]) -> Option<Wide> {
    // C's suffixes arrive through headers that assembly shares with C.
    let suffix = text.iter().rev().take_while(|byte| b"uUlL".contains(byte)).take(3).count();
    let (radix, digits) = match &text[..text.len() - suffix] {
        [b'0', b'x' | b'X', digits @ ..] if digits.contains(&b'_') => {
            return Some((grouped(digits)?, false));
        }
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] if !digits.is_empty() => (2, digits),
        [b'0', digits @ ..] => (8, digits),
        digits => (10, digits),
    };
    in_radix(digits, radix)
}

fn in_radix(digits: &[u8], radix: u32) -> Option<Wide> {
    digits.iter().try_fold((0_u128, false), |(value, was_cut), &digit| {
        let (value, is_cut) = value.overflowing_mul(radix.into());
        let (value, carries) = value.overflowing_add(char::from(digit).to_digit(radix)?.into());
        Some((value, was_cut || is_cut || carries))
    })
}

/// `0x1_0_0_0`: four words of 32 bits.
fn grouped(digits: &[u8]) -> Option<u128> {
    let mut words = digits.split(|&byte| byte == b'_');
    let push = |value: u128, word| {
        Some(value << 32 | u128::from(u32::try_from(in_radix(word, 16)?.0).ok()?))
    };
    (words.clone().count() == 4).then(|| words.try_fold(0, push))?
}

/// The value of each byte as a digit, or 255.
const DIGITS: [u8; 256] = {
    let mut table = [u8::MAX; 256];
    let mut value = 0;
    while value < 16 {
        table[b"0123456789abcdef"[value] as usize] = value as u8;
        table[b"0123456789ABCDEF"[value] as usize] = value as u8;
        value += 1;
    }
    table
};

/// The spellings that compilers use, when they are too short to overflow.
#[inline(always)]
pub(super) fn short_integer(text: &[u8]) -> Option<u64> {
    let (radix, digits) = match text {
        [b'0', b'x', digits @ ..] => (16, digits),
        [b'0', _, ..] => return None,
        digits => (10, digits),
    };
    let mut value = 0_u64;
    for &digit in digits {
        let digit = DIGITS[usize::from(digit)];
        if digit >= radix {
            return None;
        }
        value = value.wrapping_mul(radix.into()).wrapping_add(digit.into());
    }
    (digits.len() <= 16).then_some(value)
}

/// The value and length of the character constant that `text` starts with.
pub(crate) fn character(text: &[u8]) -> Option<(u8, usize)> {
    let (value, length) = match text {
        [_, b'\\', rest @ ..] => escape(rest).map(|(value, length)| (value, length + 2))?,
        [_, b'\n', ..] => return None,
        [_, byte, ..] => (*byte, 2),
        _ => return None,
    };
    Some((value, length + usize::from(text.get(length) == Some(&b'\''))))
}

/// The value and length of what follows a backslash.
fn escape(text: &[u8]) -> Option<(u8, usize)> {
    let number = |digits: &[u8], radix: u8| {
        let push = |value: u8, digit: &u8| {
            value.wrapping_mul(radix).wrapping_add(DIGITS[usize::from(*digit)])
        };
        digits.iter().fold(0, push)
    };
    Some(match *text.first()? {
        b'0'..=b'9' => {
            let length = text.iter().take(3).take_while(|byte| byte.is_ascii_digit()).count();
            (number(&text[..length], 8), length)
        }
        b'x' | b'X' => {
            let length = text[1..].iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
            (number(&text[1..=length], 16), length + 1)
        }
        b'b' => (0x08, 1),
        b'f' => (0x0c, 1),
        b'n' => (b'\n', 1),
        b'r' => (b'\r', 1),
        b't' => (b'\t', 1),
        b'v' => (0x0b, 1),
        other => (other, 1),
    })
}

fn unescape(mut text: &[u8]) -> Cow<'_, [u8]> {
    let mut bytes = Vec::new();
    while let Some(at) = memchr::memchr(b'\\', text) {
        bytes.reserve(text.len() + 1);
        bytes.extend_from_slice(&text[..at]);
        let (value, length) = escape(&text[at + 1..]).unwrap_or((b'\\', 0));
        bytes.push(value);
        text = &text[at + 1 + length..];
    }
    if bytes.is_empty() {
        return Cow::Borrowed(text);
    }
    bytes.extend_from_slice(text);
    Cow::Owned(bytes)
}

impl<'a> Cursor<'a> {
    /// Takes a string, and resolves its escapes.
    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        self.raw_string().map(unescape)
    }

    /// Takes a string, and gives what stands between its quotes.
    pub(crate) fn raw_string(&mut self) -> Result<&'a [u8]> {
        let text = self.text();
        self.expect(Token::String).map(|()| &text[1..text.len() - 1])
    }

    /// Takes a string, or else everything up to a blank or a comma.
    pub(crate) fn word_or_string(&mut self, what: &str) -> Result<Cow<'a, [u8]>> {
        match self.token() {
            Token::String => return self.string(),
            Token::End | Token::Comma | Token::UnterminatedString => {
                return Err(self.expected(what));
            }
            _ => {}
        }
        let start = self.at.start;
        self.advance();
        while self.is_joined() && !matches!(self.token(), Token::End | Token::Comma) {
            self.advance();
        }
        Ok(Cow::Borrowed(&self.bytes[start..self.at.previous_end]))
    }

    /// The value of the current [`Token::Number`], in any spelling.
    pub(super) fn long_integer(&mut self) -> Result<i64> {
        let text = self.text();
        let suffixed = || match text.split_last()? {
            (b'h' | b'H', digits) if self.context().mode().intel_syntax => in_radix(digits, 16),
            _ => None,
        };
        match suffixed().or_else(|| wide_integer(text)) {
            Some((value, is_cut)) if is_cut || value > u64::MAX.into() => {
                self.object(self.span(), format!("{} does not fit in 64 bits", Quoted(text)))?;
                Ok(value as i64)
            }
            Some((value, _)) => Ok(value as i64),
            None => Err(self.error(self.span(), format!("{} is not a valid number", Quoted(text)))),
        }
    }
}
