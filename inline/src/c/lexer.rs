//! The tokens of C and C++.

mod cursor;
mod skip;

use std::hash::Hasher;
use std::ops::Range;

use logos::{Lexer, Logos};
use memchr::memmem;
use rustc_hash::FxHasher;

pub(super) use self::cursor::Cursor;
pub(super) use self::skip::{end_of_braces, end_of_plain_group};

/// The standard's limit on the delimiter of a raw string.
const MAX_RAW_DELIMITER: usize = 16;

/// A sort of token. The lexer gives [`Name`](Self::Name) for keywords; [`keyword`] tells them apart.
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
    Update,
    #[regex(br"\+\+|--")]
    Step,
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

#[inline]
fn keyword(word: &[u8], is_cxx: bool) -> Kind {
    match word {
        b"asm" | b"__asm" | b"__asm__" => Kind::Asm,
        b"__attribute__" | b"__attribute" | b"__declspec" | b"_Alignas" | b"alignas" => {
            Kind::Attribute
        }
        b"typedef" => Kind::Typedef,
        b"static" => Kind::Static,
        b"extern" => Kind::Extern,
        b"register" => Kind::Register,
        b"const" | b"__const" | b"__const__" | b"constexpr" => Kind::Const,
        b"volatile" | b"__volatile" | b"__volatile__" | b"inline" | b"__inline" | b"__inline__"
        | b"__restrict" | b"__restrict__" | b"_Noreturn" | b"__thread" | b"_Thread_local"
        | b"thread_local" | b"__seg_fs" | b"__seg_gs" | b"_Nullable" | b"_Nonnull" => {
            Kind::Qualifier
        }
        b"restrict" if !is_cxx => Kind::Qualifier,
        b"void" | b"char" | b"short" | b"int" | b"long" | b"float" | b"double" | b"signed"
        | b"__signed" | b"__signed__" | b"unsigned" | b"_Bool" | b"__int128" | b"_Complex"
        | b"__complex__" => Kind::Primitive,
        b"auto" | b"__auto_type" => Kind::Auto,
        b"typeof" | b"__typeof" | b"__typeof__" | b"typeof_unqual" | b"__typeof_unqual__" => {
            Kind::Typeof
        }
        b"_Atomic" => Kind::Atomic,
        b"struct" | b"union" => Kind::Record,
        b"enum" => Kind::Enum,
        b"if" | b"for" | b"while" | b"switch" => Kind::Control,
        b"else" | b"do" | b"__extension__" => Kind::Prefix,
        b"case" => Kind::Case,
        b"return" | b"goto" | b"__label__" | b"_Static_assert" | b"static_assert" => Kind::Jump,
        _ if !is_cxx => Kind::Name,
        b"virtual" | b"explicit" | b"mutable" | b"typename" | b"consteval" | b"constinit" => {
            Kind::Qualifier
        }
        b"friend" => Kind::Qualifier,
        b"decltype" | b"__decltype" => Kind::Typeof,
        b"class" => Kind::Record,
        b"catch" => Kind::Control,
        b"try" | b"export" => Kind::Prefix,
        b"throw" | b"delete" | b"co_return" | b"co_yield" | b"co_await" => Kind::Jump,
        b"namespace" => Kind::Namespace,
        b"template" => Kind::Template,
        b"using" => Kind::Using,
        b"operator" => Kind::OperatorName,
        _ => Kind::Name,
    }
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

    /// From the start of this to the end of `last`.
    pub(super) fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end.max(self.start) }
    }
}

/// The first token from `offset` on, which may be a comment or a line end.
///
/// Nine tokens in ten are plain names and brackets, for which starting a [`Lexer`] would cost more
/// than reading them.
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
    let mut end = start + 1;
    if kind == Some(Kind::Name) {
        while text.get(end).is_some_and(|&byte| is_name_byte(byte)) {
            end += 1;
        }
        if let Some(b'"' | b'\'' | b'\\') = text.get(end) {
            return any_token(text, start);
        }
    }
    kind.map_or_else(|| any_token(text, start), |kind| (kind, Span::new(start..end)))
}

/// What each byte is a token of its own as, or else whether it starts a name.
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
    let mut hasher = FxHasher::default();
    hasher.write(name);
    hasher.finish()
}

#[inline]
pub(super) fn is_name_byte(byte: u8) -> bool {
    const NAME_BYTES: [bool; 256] = {
        let (mut table, mut byte) = (skip::byte_set(b"0123456789"), 0);
        while byte < table.len() {
            table[byte] |= matches!(PLAIN_TOKENS[byte], Some(Kind::Name));
            byte += 1;
        }
        table
    };
    NAME_BYTES[usize::from(byte)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_to_a_token_agrees_with_the_grammar() {
        let text = b"a1 $\xe9\t(){}[],;\nu8\"s\" L'c' R\"(x)\" a\\u00e9 b\\\n\r 1e+3 ## ";
        for offset in 0..=text.len() {
            assert_eq!(next_token(text, offset), any_token(text, offset), "{offset}");
        }
    }

    #[test]
    fn an_open_quote_ends_with_its_line() {
        let kinds: Vec<_> = raw_tokens(b"don't\nx \xff", 0).map(|(kind, _)| kind).collect();
        assert_eq!(kinds, [Kind::Name, Kind::Character, Kind::Newline, Kind::Name, Kind::Name]);
    }
}
