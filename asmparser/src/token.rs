//! The tokenizer.

use logos::Logos;

/// A kind of token. [`Cursor::text`](crate::Cursor::text) gives its spelling.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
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
    /// A fast path: half of all tokens are these, and they need no state machine.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bytes::{is_name_start, number_length, word_length};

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
