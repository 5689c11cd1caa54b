//! Just enough of C, Rust and assembly to tell comments and strings from the rest.

use std::ops::Range;
use std::path::Path;

use memchr::memmem;

use crate::input::Kind;

/// A statement whose brackets never close is taken to end after this many bytes.
const MAX_STATEMENT: usize = 1 << 20;
/// A line of assembly may hold any number of statements, and is taken to end after this many.
const MAX_LINE: usize = 1 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lexeme {
    Comment,
    Literal,
    /// Any other byte.
    Byte(u8),
}

/// The pieces of a file's text, each with its bytes.
#[derive(Clone)]
pub(crate) struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    pub(crate) is_assembly: bool,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(text: &'a [u8], path: &Path) -> Self {
        let is_assembly =
            matches!(Kind::from_extension(path), Some(Kind::Assembly | Kind::AssemblyWithCpp));
        Self { text, at: 0, is_assembly }
    }

    /// A scanner to which `#` and `;` start no comment, even in assembly.
    pub(crate) fn for_preprocessor(text: &'a [u8]) -> Self {
        Self { text, at: 0, is_assembly: false }
    }

    pub(crate) fn starting_at(&self, at: usize) -> Self {
        Self { at: at.min(self.text.len()), ..self.clone() }
    }

    /// The asm statement or macro call at `start`: up to its closing bracket, or for a lone name
    /// and in assembly, the end of its line.
    pub(crate) fn statement(&self, start: usize) -> Range<usize> {
        let start = start.min(self.text.len());
        let line_up_to = |limit: usize| start..line_end(&self.text[..limit], start);
        let mut depth = 0usize;
        for (lexeme, range) in self.starting_at(start).take_while(|_| !self.is_assembly) {
            match lexeme {
                _ if range.start > start + MAX_STATEMENT => break,
                Lexeme::Byte(b'(' | b'[' | b'{') => depth += 1,
                Lexeme::Byte(b')' | b']' | b'}') if depth == 1 => return start..range.end,
                Lexeme::Byte(b')' | b']' | b'}' | b';' | b',' | b'#') if depth == 0 => {
                    return line_up_to(range.start);
                }
                Lexeme::Byte(b')' | b']' | b'}') => depth -= 1,
                _ => {}
            }
        }
        line_up_to(self.text.len().min(start + MAX_LINE))
    }

    /// The text of `range` without comments, with one blank for each run of them.
    pub(crate) fn condensed(&self, range: Range<usize>) -> String {
        let mut text = Vec::new();
        for (lexeme, at) in (Self { text: &self.text[..range.end], at: range.start, ..*self }) {
            match lexeme {
                Lexeme::Comment | Lexeme::Byte(b'\\') => text.push(b' '),
                _ => text.extend(&self.text[at]),
            }
        }
        String::from_utf8_lossy(&text).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn starts_assembly_comment(&self, rest: &[u8]) -> bool {
        self.is_assembly
            && (matches!(rest, [_, b' ' | b'\t', ..]) || rest[1..].starts_with(b"asmlens:"))
    }
}

impl Iterator for Scanner<'_> {
    type Item = (Lexeme, Range<usize>);

    fn next(&mut self) -> Option<Self::Item> {
        let rest = &self.text[self.at..];
        let until = |skip, end: &[u8]| {
            memmem::find(&rest[skip..], end).map_or(rest.len(), |at| skip + at + end.len())
        };
        let (lexeme, length) = match rest {
            [] => return None,
            [b'/', b'/', ..] => (Lexeme::Comment, line_end(rest, 0)),
            [b'/', b'*', ..] => (Lexeme::Comment, until(2, b"*/")),
            [b'#' | b'@' | b';', ..] if self.starts_assembly_comment(rest) => {
                (Lexeme::Comment, line_end(rest, 0))
            }
            [b'\'', b'\\', _, b'\'', ..] => (Lexeme::Literal, 4),
            [b'\'', _, b'\'', ..] => (Lexeme::Literal, 3),
            [b'"', ..] => (Lexeme::Literal, string_length(rest)),
            [byte, ..] => match raw_string(rest) {
                Some((start, end)) => (Lexeme::Literal, until(start, &end)),
                None => (Lexeme::Byte(*byte), 1),
            },
        };
        self.at += length;
        Some((lexeme, self.at - length..self.at))
    }
}

fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at) {
        at += if byte == b'\\' { 2 } else { 1 };
        if byte == b'"' {
            break;
        }
    }
    at.min(text.len())
}

/// If `text` starts with `R"x(` or `r#"`: how long that is, and what ends the string.
fn raw_string(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    if let Some(rest) = text.strip_prefix(b"R\"") {
        let length = rest.iter().take(17).take_while(|&&b| b != b'"').position(|&b| b == b'(')?;
        return Some((length + 3, [b")", &rest[..length], b"\""].concat()));
    }
    let rest = text.strip_prefix(b"r")?;
    let hashes = rest.iter().take(256).position(|&byte| byte != b'#')?;
    (rest[hashes] == b'"').then(|| (hashes + 2, [b"\"", &rest[..hashes]].concat()))
}

pub(crate) fn line_start(text: &[u8], at: usize) -> usize {
    memchr::memrchr(b'\n', &text[..at]).map_or(0, |newline| newline + 1)
}

pub(crate) fn line_end(text: &[u8], at: usize) -> usize {
    memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn statement(text: &str) -> String {
        let scanner = Scanner::new(text.as_bytes(), Path::new("a.c"));
        scanner.condensed(scanner.statement(0))
    }

    #[test]
    fn a_statement_ends_at_its_own_bracket() {
        assert_eq!(
            statement("asm (\")\" /* ) */ \\\n : \"i\"(')')); f()"),
            r#"asm (")" : "i"(')'))"#
        );
        assert_eq!(statement("asm(R\"x(\")x\") + 1"), "asm(R\"x(\")x\")");
        assert_eq!(statement("asm!(r#\"\")\"#, 'a) + 1"), "asm!(r#\"\")\"#, 'a)");
        assert_eq!(statement("BARRIER; f()"), "BARRIER");
    }
}
