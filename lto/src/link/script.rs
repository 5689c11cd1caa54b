//! Linker scripts, as far as they name inputs and symbols.

use std::path::PathBuf;

use asmlens_targets::mc::without_byte_order_mark;

use super::host;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Word(&'a [u8]),
    Quoted(&'a [u8]),
    Mark(u8),
}

/// Splits a script at blanks and at `marks`, leaving out comments.
pub(super) fn tokens<'a>(text: &'a [u8], marks: &'static [u8]) -> impl Iterator<Item = Token<'a>> {
    let mut rest = without_byte_order_mark(text);
    std::iter::from_fn(move || {
        let until = |end: &[u8], skip: usize, rest: &mut &'a [u8]| {
            let text = &rest[skip..];
            let length = memchr::memmem::find(text, end).unwrap_or(text.len());
            *rest = text.get(length + end.len()..).unwrap_or_default();
            &text[..length]
        };
        loop {
            rest = rest.trim_ascii_start();
            match rest {
                [] => return None,
                [b'/', b'*', ..] => until(b"*/", 2, &mut rest),
                [b'#', ..] => until(b"\n", 1, &mut rest),
                [b'"', ..] => return Some(Token::Quoted(until(b"\"", 1, &mut rest))),
                [mark, ..] if marks.contains(mark) => {
                    return rest.split_off_first().map(|&mark| Token::Mark(mark));
                }
                _ => {
                    let ends = |byte: &u8| byte.is_ascii_whitespace() || marks.contains(byte);
                    let length = rest.iter().position(ends).unwrap_or(rest.len());
                    return rest.split_off(..length).map(Token::Word);
                }
            };
        }
    })
}

/// The words in an expression that could be symbols.
pub(super) fn names(expression: &[u8]) -> impl Iterator<Item = &[u8]> {
    let words = expression.split(|byte| !byte.is_ascii_alphanumeric() && !b"_.$".contains(byte));
    words.filter(|word| word.first().is_some_and(|first| !first.is_ascii_digit()))
}

/// What a linker script adds to the link.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Script {
    /// Paths and `-lNAME`s, and whether each is in a `GROUP`.
    pub(super) inputs: Vec<(Vec<u8>, bool)>,
    pub(super) library_folders: Vec<PathBuf>,
    pub(super) roots: Vec<Vec<u8>>,
}

impl Script {
    /// `None` if the text does not look like a script.
    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        let mut script = Self::default();
        let mut tokens = tokens(text, b"(){};,=").peekable();
        let mut has_syntax = tokens.peek().is_none();
        while let Some(token) = tokens.next() {
            has_syntax |=
                matches!(token, Token::Mark(b'(' | b'{' | b'=') | Token::Word(b"INCLUDE"));
            let Token::Word(keyword) = token else { continue };
            if keyword == b"INCLUDE" {
                if let Some(Token::Word(file) | Token::Quoted(file)) = tokens.next() {
                    script.inputs.push((file.to_vec(), false));
                }
                continue;
            }
            let lists = ["INPUT", "GROUP", "STARTUP", "SEARCH_DIR", "ENTRY", "EXTERN"];
            if !lists.iter().any(|name| name.as_bytes() == keyword) {
                continue;
            }
            has_syntax = true;
            let mut depth = 0;
            for token in tokens.by_ref() {
                match (token, keyword) {
                    (Token::Mark(b'('), _) => depth += 1,
                    (Token::Mark(b')'), _) if depth <= 1 => break,
                    (Token::Mark(b')'), _) => depth -= 1,
                    (Token::Mark(_) | Token::Word(b"AS_NEEDED"), _) => {}
                    (Token::Word(item) | Token::Quoted(item), b"SEARCH_DIR") => {
                        script.library_folders.push(host::path(item));
                    }
                    (Token::Word(item) | Token::Quoted(item), b"ENTRY" | b"EXTERN") => {
                        script.roots.push(item.to_vec());
                    }
                    (Token::Word(item) | Token::Quoted(item), _) => {
                        script.inputs.push((item.to_vec(), keyword == b"GROUP"));
                    }
                }
            }
        }
        (has_syntax && !text.contains(&0)).then_some(script)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_names_inputs_and_roots() {
        let text =
            b"/* GNU ld */ ENTRY(start) GROUP ( \"a b.so\", -lm AS_NEEDED ( c.so ) ) INPUT(d.o)";
        let script = Script::parse(text).unwrap();
        let inputs = [("a b.so", true), ("-lm", true), ("c.so", true), ("d.o", false)];
        assert_eq!(script.inputs, inputs.map(|(name, grouped)| (name.into(), grouped)));
        assert_eq!(script.roots, [b"start"]);
        assert_eq!(Script::parse(b"just some words"), None);
    }
}
