//! The tokenizer.

use logos::Logos;
use wide::u8x16;

/// A kind of token. [`Cursor::text`](crate::Cursor::text) gives its spelling.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false)]
#[non_exhaustive]
pub enum Token {
    /// A name, or `.` alone.
    #[regex(br"[A-Za-z_.\x80-\xff][A-Za-z0-9_.$\x80-\xff]*")]
    Identifier,
    /// A digit and the letters and digits after it: `42`, `0x2a`, `1f`.
    #[regex(br"[0-9][A-Za-z0-9_]*")]
    Number,
    /// `"text"`
    #[regex(br#""([^"\\\n]|\\[\x00-\xff])*""#)]
    String,
    /// A `"` that is never closed, and the rest of its line.
    UnterminatedString,
    /// `'a'` or `'a`
    #[token(b"'")]
    Character,
    /// A line end, a statement separator, or the end of the text.
    #[token(b"\n")]
    End,
    /// `,`
    #[token(b",")]
    Comma,
    /// `:`
    #[token(b":")]
    Colon,
    /// `(`
    #[token(b"(")]
    LeftParen,
    /// `)`
    #[token(b")")]
    RightParen,
    /// `[`
    #[token(b"[")]
    LeftBracket,
    /// `]`
    #[token(b"]")]
    RightBracket,
    /// `{`
    #[token(b"{")]
    LeftBrace,
    /// `}`
    #[token(b"}")]
    RightBrace,
    /// `$`
    #[token(b"$")]
    Dollar,
    /// `#`, where it starts no comment.
    #[token(b"#")]
    Hash,
    /// `@`, where it starts no comment.
    #[token(b"@")]
    At,
    /// `?`
    #[token(b"?")]
    Question,
    /// `+`
    #[token(b"+")]
    Plus,
    /// `-`
    #[token(b"-")]
    Minus,
    /// `*`
    #[token(b"*")]
    Star,
    /// `/`
    #[token(b"/")]
    Slash,
    /// `%`
    #[token(b"%")]
    Percent,
    /// `~`
    #[token(b"~")]
    Tilde,
    /// `!`
    #[token(b"!")]
    Bang,
    /// `^`
    #[token(b"^")]
    Caret,
    /// `&`
    #[token(b"&")]
    Ampersand,
    /// `&&`
    #[token(b"&&")]
    AmpersandAmpersand,
    /// `|`
    #[token(b"|")]
    Pipe,
    /// `||`
    #[token(b"||")]
    PipePipe,
    /// `=`
    #[token(b"=")]
    Equal,
    /// `==`
    #[token(b"==")]
    EqualEqual,
    /// `!=` or `<>`
    #[token(b"!=")]
    #[token(b"<>")]
    NotEqual,
    /// `<`
    #[token(b"<")]
    Less,
    /// `<=`
    #[token(b"<=")]
    LessEqual,
    /// `<<`
    #[token(b"<<")]
    LessLess,
    /// `>`
    #[token(b">")]
    Greater,
    /// `>=`
    #[token(b">=")]
    GreaterEqual,
    /// `>>`
    #[token(b">>")]
    GreaterGreater,
    /// A byte that starts no token.
    Unknown,
}

impl Token {
    /// The token that `text` starts with, and its length. Comments are the caller's business.
    #[inline(always)]
    pub(crate) fn first(text: &[u8]) -> (Self, usize) {
        let mut lexer = Self::lexer(text);
        match lexer.next() {
            Some(Ok(token)) => (token, lexer.span().end),
            Some(Err(())) => (Self::Unknown, 1),
            None => (Self::End, 0),
        }
    }

    /// The token that `byte` is whatever follows it, if it is one of the commonest.
    ///
    /// Half of all tokens are these, and they need no state machine.
    #[inline(always)]
    pub(crate) fn lone(byte: u8) -> Option<Self> {
        const LONE: [Option<Token>; 256] = {
            let mut table = [None; 256];
            table[b'\n' as usize] = Some(Token::End);
            table[b',' as usize] = Some(Token::Comma);
            table[b'(' as usize] = Some(Token::LeftParen);
            table[b')' as usize] = Some(Token::RightParen);
            table[b'[' as usize] = Some(Token::LeftBracket);
            table[b']' as usize] = Some(Token::RightBracket);
            table[b'$' as usize] = Some(Token::Dollar);
            table[b'%' as usize] = Some(Token::Percent);
            table[b'-' as usize] = Some(Token::Minus);
            table[b'+' as usize] = Some(Token::Plus);
            table[b':' as usize] = Some(Token::Colon);
            table
        };
        LONE[usize::from(byte)]
    }

    /// What to call the token when it is missing.
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Identifier => "a name",
            Self::Number => "a number",
            Self::String => "a string",
            Self::End => "the end of the statement",
            Self::Comma => "`,`",
            Self::Colon => "`:`",
            Self::LeftParen => "`(`",
            Self::RightParen => "`)`",
            Self::LeftBracket => "`[`",
            Self::RightBracket => "`]`",
            Self::LeftBrace => "`{`",
            Self::RightBrace => "`}`",
            Self::Hash => "`#`",
            Self::Percent => "`%`",
            Self::Equal => "`=`",
            Self::Minus => "`-`",
            _ => "punctuation",
        }
    }
}

/// Whether `byte` is blank space within a line.
#[inline(always)]
pub(crate) fn is_blank(byte: u8) -> bool {
    const BLANKS: &ByteSet = &ByteSet::of(b" \t\r\x0b\x0c");
    BLANKS.has(byte)
}

/// A set of bytes that takes one look-up to test.
pub(crate) struct ByteSet([bool; 256]);

impl ByteSet {
    pub(crate) const fn of(bytes: &[u8]) -> Self {
        let (mut table, mut index) = ([false; 256], 0);
        while index < bytes.len() {
            table[bytes[index] as usize] = true;
            index += 1;
        }
        Self(table)
    }

    /// These bytes, and those that can be part of a name.
    pub(crate) const fn name_parts_and(bytes: &[u8]) -> Self {
        let (Self(mut table), mut index) = (Self::of(bytes), 0);
        while index < table.len() {
            let byte = index as u8;
            table[index] |=
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | 0x80..);
            index += 1;
        }
        Self(table)
    }

    #[inline(always)]
    pub(crate) fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte)]
    }

    /// How many bytes at the start of `text` are in the set.
    #[inline(always)]
    pub(crate) fn run(&self, text: &[u8]) -> usize {
        text.iter().position(|&byte| !self.has(byte)).unwrap_or(text.len())
    }
}

const NAME_PARTS: &ByteSet = &ByteSet::name_parts_and(b"");

/// Whether `byte` can be part of a name.
#[inline(always)]
pub(crate) fn is_name_part(byte: u8) -> bool {
    NAME_PARTS.has(byte)
}

/// Whether `byte` is ASCII, and starts a [`Token::Identifier`].
#[inline(always)]
pub(crate) fn is_name_start(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'.' | b'_')
}

/// The length of the [`Token::Number`] that `text` starts with. Most are too short to repay
/// starting the state machine.
#[inline(always)]
pub(crate) fn number_length(text: &[u8]) -> usize {
    const PARTS: &ByteSet =
        &ByteSet::of(b"0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    PARTS.run(text)
}

/// The length of the unquoted name that `text` starts with: 0 if it starts with none.
#[inline(always)]
pub fn name_length(text: &[u8]) -> usize {
    match text.first() {
        Some(b'0'..=b'9') => 0,
        _ => word_length(text),
    }
}

/// The length of the name or number that `text` starts with.
///
/// It tests sixteen bytes at once, since no branch predictor can guess where a name ends.
#[inline(always)]
pub(crate) fn word_length(text: &[u8]) -> usize {
    let Some(&chunk) = text.first_chunk() else { return long_word_length(text) };
    let (bytes, each) = (u8x16::from_array(chunk), u8x16::splat);
    let within = |bytes: u8x16, first: u8, last: u8| {
        (bytes - each(first)).saturating_sub(each(last - first)).simd_eq(each(0))
    };
    let alphanumeric = within(bytes | each(0x20), b'a', b'z') | within(bytes, b'0', b'9');
    let is = |byte| bytes.simd_eq(each(byte));
    // A byte that is not ASCII has its top bit set as it is.
    let parts = (alphanumeric | is(b'_') | is(b'.') | is(b'$') | bytes).to_bitmask();
    match parts.trailing_ones() {
        length @ ..16 => length as usize,
        _ => 16 + long_word_length(&text[16..]),
    }
}

#[inline(never)]
fn long_word_length(text: &[u8]) -> usize {
    NAME_PARTS.run(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcuts_agree_with_the_tokenizer() {
        for (byte, length) in (0..=u8::MAX).flat_map(|byte| (1..20).map(move |it| (byte, it))) {
            let text = [&vec![b'a'; length], &[byte][..], &[b' '; 8]].concat();
            assert_eq!(Token::first(&text), (Token::Identifier, word_length(&text)), "{text:?}");
        }
        for (first, second) in
            (0..=u8::MAX).flat_map(|it| (0..=u8::MAX).map(move |next| (it, next)))
        {
            let (text, found) = ([first, second], Token::first(&[first, second]));
            assert!(Token::lone(first).is_none_or(|token| found == (token, 1)), "{text:?}");
            assert!(!is_name_start(first) || found.0 == Token::Identifier, "{text:?}");
            assert!(!first.is_ascii_digit() || found == (Token::Number, number_length(&text)));
        }
    }
}
