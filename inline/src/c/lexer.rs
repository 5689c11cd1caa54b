//! The tokens of C and C++.

mod cursor;

use std::hash::Hasher;
use std::ops::Range;

use logos::{Lexer, Logos};
use memchr::{memchr, memmem};
use rustc_hash::FxHasher;

pub(super) use self::cursor::Cursor;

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

/// Every token from `offset` on, with comments, line ends and directives.
pub(super) fn raw_tokens(text: &[u8], offset: usize) -> impl Iterator<Item = (Kind, Span)> {
    let mut lexer = Kind::lexer(text);
    lexer.bump(offset);
    lexer.spanned().map(|(kind, range)| (kind.unwrap_or(Kind::Stray), Span::new(range)))
}

pub(super) fn name_hash(name: &[u8]) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write(name);
    hasher.finish()
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// Where the braces that open at `open` end, if that is before `limit`.
///
/// Most of a translation unit is bodies without asm, and this passes them without making tokens.
pub(super) fn end_of_braces(text: &[u8], open: u32, limit: u32) -> Option<u32> {
    const MATTERS: [bool; 256] = {
        let (mut table, mut rest) = ([false; 256], b"{}\"'/#".as_slice());
        while let [byte, others @ ..] = rest {
            (table[*byte as usize], rest) = (true, others);
        }
        table
    };
    let (mut at, mut depth) = (open as usize, 0u32);
    loop {
        let from = at;
        at += text.get(at..limit as usize)?.iter().position(|&byte| MATTERS[byte as usize])?;
        match text[at] {
            b'{' => depth += 1,
            b'}' if depth <= 1 => return Some(at as u32 + 1),
            b'}' => depth -= 1,
            b'#' => at += memchr(b'\n', &text[at..])?,
            _ => {
                // A quote may belong to the word before it: `R"(`, `1'000`.
                let word = text[from..at].iter().rev().take_while(|&&b| is_name_byte(b)).count();
                let mut tokens = raw_tokens(text, at - word);
                at = tokens.find(|(_, span)| span.end as usize > at)?.1.end as usize - 1;
            }
        }
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_in_literals_and_directives_do_not_count() {
        let text = b"{ \"}\" '}' R\"x(\"})x\" 1'0 /* } */ // }\n# 1 \"}\"\n { a / b } } tail";
        let end = end_of_braces(text, 0, text.len() as u32).unwrap();
        assert_eq!(&text[end as usize..], b" tail");
        assert_eq!(end_of_braces(text, 0, end - 1), None);
    }

    #[test]
    fn an_open_quote_ends_with_its_line() {
        let kinds: Vec<_> = raw_tokens(b"don't\nx \xff", 0).map(|(kind, _)| kind).collect();
        assert_eq!(kinds, [Kind::Name, Kind::Character, Kind::Newline, Kind::Name, Kind::Name]);
    }
}
