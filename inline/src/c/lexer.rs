//! The tokens of C and C++.

mod cursor;
mod keyword;
mod skip;

use std::hash::BuildHasher;
use std::ops::Range;

use logos::{Lexer, Logos};
use memchr::memmem;
use rustc_hash::FxBuildHasher;

pub(super) use self::cursor::Cursor;
pub(super) use self::skip::{end_of_braces, end_of_plain_group, last_pure_group};

/// The standard's limit on the delimiter of a raw string.
const MAX_RAW_DELIMITER: usize = 16;

/// A sort of token. The lexer gives [`Name`](Self::Name) for keywords; a [`Cursor`] tells them apart.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false, skip br"[ \t\r\x0b\x0c]+", skip br"\\[ \t]*\r?\n")]
pub(super) enum Kind {
    #[regex(br"([A-Za-z_$\x80-\xff]|\\[uU])([A-Za-z0-9_$\x80-\xff]|\\[uU])*")]
    Name,
    #[regex(br"\.?[0-9]([A-Za-z0-9_.]|'[A-Za-z0-9]|[eEpP][+-])*")]
    Number,
    #[regex(br#"(u8|[uUL])?""#, |lexer| quoted(lexer, b'"'))]
    #[regex(br#"(u8|[uUL])?R""#, raw_string)]
    String,
    #[regex(br"(u8|[uUL])?'", |lexer| quoted(lexer, b'\''))]
    Character,
    #[token(b"/*", block_comment)]
    #[token(b"//", line_comment)]
    Comment,
    #[token(b"\n")]
    Newline,
    #[token(b"#")]
    Hash,
    #[token(b"##")]
    Paste,
    #[token(b"(")]
    OpenParen,
    #[token(b")")]
    CloseParen,
    #[token(b"[")]
    OpenBracket,
    #[token(b"]")]
    CloseBracket,
    #[token(b"{")]
    OpenBrace,
    #[token(b"}")]
    CloseBrace,
    #[token(b",")]
    Comma,
    #[token(b";")]
    Semicolon,
    #[token(b":")]
    Colon,
    #[token(b"::")]
    Scope,
    #[token(b"?")]
    Question,
    #[token(b".")]
    Dot,
    #[token(b"...")]
    Ellipsis,
    #[token(b"->")]
    Arrow,
    #[token(b"=")]
    Assign,
    #[regex(br"([-+*/%&|^]|<<|>>)=")]
    CompoundAssign,
    #[regex(br"\+\+|--")]
    Increment,
    #[token(b"*")]
    Star,
    #[token(b"&")]
    Ampersand,
    #[token(b"&&")]
    And,
    #[token(b"<")]
    Less,
    #[token(b">")]
    Greater,
    #[token(b">>")]
    ShiftRight,
    /// Any other operator, known by its text.
    #[regex(br"[-+/%|^~!]|<<|\|\||[<>=!]=")]
    Operator,

    Asm,
    Attribute,
    Typedef,
    Static,
    Extern,
    Register,
    Const,
    /// A qualifier or specifier that changes no size.
    Qualifier,
    /// `int`, `unsigned` and the like.
    Primitive,
    /// `auto` and `__auto_type`.
    Auto,
    Typeof,
    Atomic,
    /// `struct`, `union` or `class`.
    Record,
    Enum,
    /// `if`, `for` and others that take a condition and a statement.
    Control,
    /// `else`, `do` and others that a statement or declaration may follow directly.
    Prefix,
    Case,
    /// `return`, `goto` and others that never start a declaration.
    Jump,
    Namespace,
    Template,
    Using,
    OperatorName,
    /// A byte that starts no token.
    Stray,
    End,
}

impl Kind {
    /// Whether it can only be the start of a declaration or a type.
    pub(super) fn is_specifier(self) -> bool {
        use Kind::*;
        matches!(self, Typedef | Static | Extern | Register | Const | Qualifier | Primitive)
            || matches!(self, Auto | Typeof | Atomic | Record | Enum)
    }
}

/// An unterminated literal ends with its line, as an apostrophe in `#error` text must.
fn quoted(lexer: &mut Lexer<'_, Kind>, quote: u8) {
    let rest = lexer.remainder();
    let mut at = 0;
    while let Some(&byte) = rest.get(at).filter(|&&byte| byte != b'\n') {
        at += match byte {
            b'\\' if rest[at + 1..].starts_with(b"\r\n") => 3,
            b'\\' => 2,
            _ => 1,
        };
        if byte == quote {
            break;
        }
    }
    lexer.bump(at.min(rest.len()));
}

fn raw_string(lexer: &mut Lexer<'_, Kind>) {
    let rest = lexer.remainder();
    let delimiter = rest.iter().take(MAX_RAW_DELIMITER + 1).position(|b| b"( )\\\n\"".contains(b));
    let Some(open) = delimiter.filter(|&at| rest[at] == b'(') else { return quoted(lexer, b'"') };
    let closer = [b")", &rest[..open], b"\""].concat();
    lexer.bump(memmem::find(rest, &closer).map_or(rest.len(), |at| at + closer.len()));
}

fn block_comment(lexer: &mut Lexer<'_, Kind>) {
    let rest = lexer.remainder();
    lexer.bump(memmem::find(rest, b"*/").map_or(rest.len(), |at| at + 2));
}

fn line_comment(lexer: &mut Lexer<'_, Kind>) {
    let rest = lexer.remainder();
    let continues = |end: usize| rest[..end].ends_with(b"\\") || rest[..end].ends_with(b"\\\r");
    let end = memchr::memchr_iter(b'\n', rest).find(|&end| !continues(end));
    lexer.bump(end.unwrap_or(rest.len()));
}

/// Bytes of a text. Texts are under 4 GiB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Span {
    pub(super) start: u32,
    pub(super) end: u32,
}

impl Span {
    pub(super) fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(super) fn of(self, text: &[u8]) -> &[u8] {
        &text[self.range()]
    }

    pub(super) fn first_byte(self) -> Self {
        Self { end: self.start + 1, ..self }
    }

    pub(super) fn last_byte(self) -> Self {
        Self { start: self.end.saturating_sub(1), ..self }
    }

    /// From the start of this to the end of `last`.
    pub(super) fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end.max(self.start) }
    }
}

/// The first token from `offset` on, which may be a comment or a line end.
///
/// This is a fast path: a table look-up on the first byte settles names and brackets, which are nine
/// tokens in ten. Starting a [`Lexer`] would cost more than reading them.
#[inline(always)]
fn next_token(text: &[u8], offset: usize) -> (Kind, Span) {
    let mut start = offset;
    while let Some(b' ' | b'\t') = text.get(start) {
        start += 1;
    }
    let kind = match text.get(start) {
        None => return (Kind::End, Span::new(text.len()..text.len())),
        Some(&byte) => PLAIN_TOKENS[usize::from(byte)],
    };
    let end = match kind {
        Some(Kind::Name) => end_of_name(text, start),
        _ => start + 1,
    };
    // A name may be the prefix of a literal, and an operator the start of a longer one.
    let may_go_on = match kind {
        Some(Kind::Name) => matches!(text.get(end), Some(b'"' | b'\'' | b'\\')),
        Some(Kind::Star | Kind::Assign) => text.get(end) == Some(&b'='),
        _ => false,
    };
    kind.filter(|_| !may_go_on)
        .map_or_else(|| any_token(text, start), |kind| (kind, Span::new(start..end)))
}

/// The token that `byte` is, whatever follows it.
#[inline]
fn punctuation(byte: u8) -> Option<Kind> {
    let is_whole =
        |kind: &Kind| !matches!(kind, Kind::Name | Kind::Newline | Kind::Star | Kind::Assign);
    PLAIN_TOKENS[usize::from(byte)].filter(is_whole)
}

/// The token that each byte most often starts.
const PLAIN_TOKENS: [Option<Kind>; 256] = {
    let (mut table, mut byte) = ([None; 256], 0);
    while byte < table.len() {
        table[byte] = match byte as u8 {
            b'A'..=b'Z' | b'a'..=b'z' | b'_' | b'$' | 0x80.. => Some(Kind::Name),
            b'\n' => Some(Kind::Newline),
            b'(' => Some(Kind::OpenParen),
            b')' => Some(Kind::CloseParen),
            b'[' => Some(Kind::OpenBracket),
            b']' => Some(Kind::CloseBracket),
            b'{' => Some(Kind::OpenBrace),
            b'}' => Some(Kind::CloseBrace),
            b',' => Some(Kind::Comma),
            b';' => Some(Kind::Semicolon),
            b'*' => Some(Kind::Star),
            b'=' => Some(Kind::Assign),
            _ => None,
        };
        byte += 1;
    }
    table
};

#[inline(never)]
fn any_token(text: &[u8], offset: usize) -> (Kind, Span) {
    let mut lexer = Kind::lexer(text);
    lexer.bump(offset);
    let kind = lexer.next().map_or(Kind::End, |kind| kind.unwrap_or(Kind::Stray));
    (kind, Span::new(lexer.span()))
}

/// Every token from `offset` on, with comments, line ends and directives.
pub(super) fn raw_tokens(text: &[u8], mut offset: usize) -> impl Iterator<Item = (Kind, Span)> {
    std::iter::from_fn(move || {
        let (kind, span) = next_token(text, offset);
        offset = span.end as usize;
        (kind != Kind::End).then_some((kind, span))
    })
}

pub(super) fn name_hash(name: &[u8]) -> u64 {
    FxBuildHasher.hash_one(name)
}

#[inline]
pub(super) fn is_name_byte(byte: u8) -> bool {
    name_bytes(byte.into()) != 0
}

/// SWAR (SIMD within a register): sets the top bit of each byte that may be in a name.
#[inline(always)]
fn name_bytes(bytes: u64) -> u64 {
    const ONES: u64 = u64::MAX / 0xff;
    let at_least = |bytes: u64, byte: u8| (bytes & (ONES * 0x7f)) + ONES * u64::from(0x80 - byte);
    let within = |bytes, first, last: u8| at_least(bytes, first) & !at_least(bytes, last + 1);
    let letters = within(bytes | (ONES * 0x20), b'a', b'z');
    let signs = within(bytes, b'_', b'_') | within(bytes, b'$', b'$');
    (bytes | letters | within(bytes, b'0', b'9') | signs) & (ONES * 0x80)
}

/// Where the name bytes from `at` on end. Testing eight at once avoids a mispredicted branch.
#[inline(always)]
pub(super) fn end_of_name(text: &[u8], mut at: usize) -> usize {
    while let Some(&bytes) = text[at..].first_chunk() {
        let others = name_bytes(u64::from_le_bytes(bytes)) ^ 0x8080_8080_8080_8080;
        if others != 0 {
            return at + others.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + text[at..].iter().take_while(|&&byte| is_name_byte(byte)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_to_a_token_agrees_with_the_grammar() {
        let text = b"a1 $\xe9\t(){}[],;\nu8\"s\" L'c' R\"(x)\" a\\u00e9 b\\\n\r 1e+3 ## * *= = == a_long_name_0123456789@AZ[`az{/:";
        for offset in 0..=text.len() {
            assert_eq!(next_token(text, offset), any_token(text, offset), "{offset}");
        }
    }

    #[test]
    fn names_are_made_of_letters_digits_and_what_is_not_ascii() {
        for byte in 0..=u8::MAX {
            let expected = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
            assert_eq!(is_name_byte(byte), expected);
            let text = [b"a_z", &[byte][..], b"+...."].concat();
            assert_eq!(end_of_name(&text, 0), 3 + usize::from(expected));
        }
    }

    #[test]
    fn an_open_quote_ends_with_its_line() {
        let kinds: Vec<_> = raw_tokens(b"don't\nx \xff", 0).map(|(kind, _)| kind).collect();
        assert_eq!(kinds, [Kind::Name, Kind::Character, Kind::Newline, Kind::Name, Kind::Name]);
    }
}
