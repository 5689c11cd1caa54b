//! The syntax of asm templates: GCC's `%0` and LLVM's `$0`.
//!
//! Each reader splits a template into tokens and drops the dialect that is not in use. It knows
//! nothing of the operands, so it also serves where they are not known, as in a GCC LTO object.

use std::ops::Range;

use asmlens_targets::Triple;

/// A token, and its bytes in the template.
pub type Spanned<'a> = (Range<usize>, Token<'a>);

/// What the compiler prints for a stretch of a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// The stretch itself.
    Text,
    /// Other text, as for `${:comment}`.
    Replaced(&'static str),
    /// An operand, with its modifier letter.
    Operand(Reference<'a>, Option<u8>),
    /// `%=` or `${:uid}`.
    UniqueNumber,
    /// An escape that is malformed, or that only one of the compiler's back ends knows.
    Unknown,
}

/// How a template refers to an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference<'a> {
    /// `%0` or `$0`.
    Number(usize),
    /// `%[name]`.
    Name(&'a [u8]),
}

/// The tokens of an extended `asm` statement in C.
pub fn gcc<'a>(text: &'a [u8], target: &Triple, intel_syntax: bool) -> Vec<Spanned<'a>> {
    let (cpu, mut reader) = (target.cpu(), Reader::new(text, intel_syntax));
    while let rest @ [_, ..] = reader.rest() {
        match *rest {
            [b'{', ..] if cpu.assembly.has_intel_syntax && reader.alternative.is_none() => {
                reader.switch(1, Some(0));
            }
            [b'|', ..] if let Some(index) = reader.alternative => reader.switch(1, Some(index + 1)),
            [b'}', ..] if reader.alternative.is_some() => reader.switch(1, None),
            [b'%', b'=', ..] => reader.push(2, Token::UniqueNumber),
            [b'%', mark, ..] if let Some(text) = (cpu.c.punctuation)(mark.into(), intel_syntax) => {
                reader.push(2, Token::Replaced(text));
            }
            [b'%', b'%' | b'{' | b'|' | b'}', ..] => {
                reader.at += 1;
                reader.push(1, Token::Text);
            }
            [b'%', ref after @ ..] => {
                let (length, token) = gcc_operand(after).unwrap_or((1, Token::Unknown));
                reader.push(rest.len().min(1 + length), token);
            }
            _ => reader.text_before(b"%{|}"),
        }
    }
    reader.tokens
}

/// `0`, `k0` or `l[name]`, with its length.
fn gcc_operand(text: &[u8]) -> Option<(usize, Token<'_>)> {
    let modifier = text.first().copied().filter(u8::is_ascii_alphabetic);
    let letters = if text.starts_with(b"cc") { 2 } else { usize::from(modifier.is_some()) };
    let (length, reference) = match &text[letters..] {
        [b'[', rest @ ..] => {
            memchr::memchr(b']', rest).map(|end| (end + 2, Reference::Name(&rest[..end])))?
        }
        rest => number(rest)?,
    };
    Some((letters + length, Token::Operand(reference, modifier)))
}

/// The tokens of inline asm in LLVM IR.
pub fn llvm<'a>(text: &'a [u8], target: &Triple, intel_syntax: bool) -> Vec<Spanned<'a>> {
    let mut reader = Reader::new(text, intel_syntax);
    while let rest @ [_, ..] = reader.rest() {
        match (rest, reader.alternative) {
            // LLVM prints no dollar sign in Intel syntax.
            ([b'$', b'$', ..], _) if intel_syntax => reader.at += 2,
            ([b'$', b'$', ..], _) => reader.push(2, Token::Replaced("$")),
            ([b'$', b'(', ..], _) => reader.switch(2, Some(0)),
            ([b'$', b'|', ..], Some(index)) => reader.switch(2, Some(index + 1)),
            ([b'$', b')', ..], Some(_)) => reader.switch(2, None),
            ([b'$', b'|', ..], None) => reader.push(2, Token::Replaced("|")),
            ([b'$', b')', ..], None) => reader.push(2, Token::Replaced("}")),
            ([b'$', b'{', after @ ..], _) => match memchr::memchr(b'}', after) {
                Some(end) => reader.push(end + 3, llvm_braced(&after[..end], target)),
                None => reader.push(rest.len(), Token::Unknown),
            },
            ([b'$', after @ ..], _) => match number(after) {
                Some((length, number)) => reader.push(1 + length, Token::Operand(number, None)),
                None => reader.push(1, Token::Unknown),
            },
            _ => reader.text_before(b"$"),
        }
    }
    reader.tokens
}

/// `N`, `N:modifier` or `:name`.
fn llvm_braced(text: &[u8], target: &Triple) -> Token<'static> {
    match (text, number(text).map(|(length, number)| (number, &text[length..]))) {
        (b":uid", _) => Token::UniqueNumber,
        (b":private", _) => Token::Replaced(target.private_prefix()),
        (b":comment", _) => Token::Replaced((target.cpu().assembly.comment)(target)),
        (_, Some((number, rest @ ([] | [b':', ..])))) => {
            Token::Operand(number, rest.get(1).copied())
        }
        _ => Token::Unknown,
    }
}

fn number(text: &[u8]) -> Option<(usize, Reference<'static>)> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    Some((digits, Reference::Number(str::from_utf8(&text[..digits]).ok()?.parse().ok()?)))
}

struct Reader<'a> {
    text: &'a [u8],
    at: usize,
    dialect: usize,
    /// Inside `{att|intel}`, the number of the alternative that is being read.
    alternative: Option<usize>,
    tokens: Vec<Spanned<'a>>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a [u8], intel_syntax: bool) -> Self {
        Self { text, at: 0, dialect: intel_syntax.into(), alternative: None, tokens: Vec::new() }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    fn switch(&mut self, length: usize, alternative: Option<usize>) {
        (self.at, self.alternative) = (self.at + length, alternative);
    }

    fn text_before(&mut self, marks: &[u8]) {
        let length = self.rest()[1..].iter().take_while(|byte| !marks.contains(byte)).count();
        self.push(1 + length, Token::Text);
    }

    fn push(&mut self, length: usize, token: Token<'a>) {
        let range = self.at..self.at + length;
        self.at = range.end;
        match self.tokens.last_mut() {
            _ if self.alternative.is_some_and(|index| index != self.dialect) => {}
            Some((last, Token::Text)) if token == Token::Text && last.end == range.start => {
                last.end = range.end;
            }
            _ => self.tokens.push((range, token)),
        }
    }
}

/// The pieces of a block's template. `index` finds an operand, and an error names an escape.
pub(crate) fn pieces(
    text: &str,
    tokens: Vec<Spanned<'_>>,
    index: impl Fn(Reference<'_>) -> Option<usize>,
) -> Result<Vec<crate::block::Piece>, String> {
    use crate::block::{Piece, PieceKind};
    let piece = |(range, token): Spanned<'_>| {
        let kind = match token {
            Token::Text => PieceKind::Text,
            Token::Replaced(text) => PieceKind::Replaced(text.into()),
            Token::UniqueNumber => PieceKind::UniqueNumber,
            Token::Operand(reference, modifier) if let Some(index) = index(reference) => {
                PieceKind::Operand { index, modifier: modifier.map(char::from) }
            }
            Token::Operand(..) | Token::Unknown => {
                let is_part = |c: &char| c.is_ascii_alphanumeric() || "[]_".contains(*c);
                let (escape, rest) =
                    text[range.start..].split_at(text.ceil_char_boundary(range.end) - range.start);
                let rest: String = rest.chars().take_while(is_part).collect();
                return Err(format!("`{}{rest}` names no operand", escape.escape_debug()));
            }
        };
        Ok(Piece { range, kind })
    };
    tokens.into_iter().map(piece).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(triple: &str, text: &str, intel_syntax: bool) -> String {
        let read = if text.contains('%') { gcc } else { llvm };
        let print = |(range, token): Spanned<'_>| match token {
            Token::Text => text[range].to_owned(),
            Token::Replaced(text) => text.into(),
            Token::Operand(Reference::Number(number), None) => format!("<{number}>"),
            Token::Operand(_, modifier) => format!("<{}>", char::from(modifier.unwrap_or(b'?'))),
            Token::UniqueNumber => "<uid>".into(),
            Token::Unknown => "<unknown>".into(),
        };
        read(text.as_bytes(), &triple.parse().unwrap(), intel_syntax)
            .into_iter()
            .map(print)
            .collect()
    }

    #[test]
    fn escapes_are_read_as_llvm_prints_them() {
        let text = "add$(l $$1, ${1:k}$| $2, $$1$) ${:comment} ${:private}${:uid}";
        assert_eq!(printed("x86_64-linux-gnu", text, false), "addl $1, <k> # .L<uid>");
        assert_eq!(printed("i686-pc-windows-msvc", text, true), "add <2>, 1 # L<uid>");
    }

    #[test]
    fn escapes_are_read_as_gcc_prints_them() {
        let text = "{movl %%eax, %l[x]|mov %0}%{z%} %=";
        assert_eq!(printed("x86_64-linux-gnu", text, false), "movl %eax, <l>{z} <uid>");
        assert_eq!(printed("armv7-linux", "push {%0}", false), "push {<0>}");
    }

    #[test]
    fn a_broken_escape_is_unknown() {
        for text in ["${0", "$", "$é", "${:other}", "%", "%c", "%[x", "$99999999999999999999999"] {
            assert!(printed("x86_64-linux-gnu", text, false).starts_with("<unknown>"), "{text}");
        }
    }
}
