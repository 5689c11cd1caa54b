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

impl<'a> Token<'a> {
    /// The text of a word or of a string.
    pub(super) fn text(self) -> Option<&'a [u8]> {
        match self {
            Self::Word(text) | Self::Quoted(text) => Some(text),
            Self::Mark(_) => None,
        }
    }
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
fn names(expression: &[u8]) -> impl Iterator<Item = &[u8]> {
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
    /// Each symbol that it assigns, with the names in the expression.
    pub(super) assignments: Vec<(Vec<u8>, Vec<Vec<u8>>)>,
    /// Each pattern for a section in a `KEEP`, with the pattern for its file.
    pub(super) kept: Vec<(Vec<u8>, Vec<u8>)>,
}

/// What separates the words of a linker script.
pub(super) const MARKS: &[u8] = b"(){};,=";

/// `NAME = EXPRESSION`, wherever it stands.
pub(super) fn assignments(text: &[u8]) -> Vec<(Vec<u8>, Vec<Vec<u8>>)> {
    let tokens: Vec<_> = tokens(text, MARKS).collect();
    let assignment = |statement: &[Token<'_>]| {
        let at = statement.iter().position(|token| *token == Token::Mark(b'='))?;
        let words = statement[at..].iter().filter_map(|token| token.text());
        Some((
            statement[..at].last()?.text()?.into(),
            words.flat_map(names).map(Into::into).collect(),
        ))
    };
    tokens
        .split(|token| matches!(token, Token::Mark(b';' | b'{' | b'}')))
        .filter_map(assignment)
        .collect()
}

/// `KEEP(FILE(SECTION...))`, where either may be sorted and may have exclusions.
fn kept(text: &[u8]) -> Vec<(Vec<u8>, Vec<u8>)> {
    let (mut kept, mut tokens) = (Vec::new(), tokens(text, MARKS));
    while tokens.any(|token| token == Token::Word(b"KEEP")) {
        let (mut depth, mut file) = (0, None);
        while let Some(token) = tokens.next() {
            match token {
                Token::Mark(b'(') => depth += 1,
                Token::Mark(b')') if depth <= 1 => break,
                Token::Mark(b')') => depth -= 1,
                Token::Word(b"EXCLUDE_FILE" | b"INPUT_SECTION_FLAGS") => {
                    tokens.find(|token| *token == Token::Mark(b')'));
                }
                _ => match (token.text().filter(|word| !word.starts_with(b"SORT")), file) {
                    (Some(section), Some(file)) => kept.push((Vec::from(file), section.into())),
                    (Some(word), None) => file = Some(word),
                    (None, _) => {}
                },
            }
        }
    }
    kept
}

impl Script {
    /// `None` if the text does not look like a script.
    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        let mut script =
            Self { assignments: assignments(text), kept: kept(text), ..Self::default() };
        let mut tokens = tokens(text, MARKS).peekable();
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
        let text = b"SECTIONS { .v : { a = b+1; KEEP(*(SORT(.v.*) EXCLUDE_FILE(x.o) v)) } }";
        let script = Script::parse(text).unwrap();
        assert_eq!(script.assignments, [("a".into(), vec!["b".into()])]);
        assert_eq!(script.kept, [".v.*", "v"].map(|section| ("*".into(), section.into())));
        assert_eq!(Script::parse(b"just some words"), None);
    }
}
