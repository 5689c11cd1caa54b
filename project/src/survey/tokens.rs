//! The tokens of unpreprocessed C, and what an asm statement looks like in them.

use std::ops::Range;

use crate::scan::{Lexeme, Scanner};

/// How many tokens are searched for a bracket's partner.
const MAX_BRACKETED: usize = 4096;

/// A word, a literal or a punctuator.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) text: &'a [u8],
    pub(super) start: usize,
}

/// The tokens of each line, after continued lines are joined.
pub(super) fn logical_lines<'a>(text: &'a [u8]) -> Vec<Vec<Token<'a>>> {
    let is_in_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let (mut lines, mut line) = (Vec::new(), Vec::<Token<'a>>::new());
    for (lexeme, range) in Scanner::for_preprocessor(text) {
        match (lexeme, line.last_mut()) {
            (Lexeme::Byte(b'\n'), Some(last)) if last.text == b"\\" => drop(line.pop()),
            (Lexeme::Byte(b'\n'), Some(_)) => lines.push(std::mem::take(&mut line)),
            (Lexeme::Byte(byte), Some(last))
                if is_in_word(byte) && last.is_word() && last.bytes().end == range.start =>
            {
                last.text = &text[last.start..range.end];
            }
            (Lexeme::Byte(byte), _) if !byte.is_ascii_graphic() => {}
            (Lexeme::Comment, _) => {}
            _ => line.push(Token { start: range.start, text: &text[range] }),
        }
    }
    lines.extend((!line.is_empty()).then_some(line));
    lines
}

impl Token<'_> {
    pub(super) fn bytes(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub(super) fn is_word(&self) -> bool {
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        self.text.first().is_some_and(is_in_word) && self.text.last().is_some_and(is_in_word)
    }

    pub(super) fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| text.as_bytes() == self.text)
    }

    /// Whether it is `asm` in any spelling, or a macro with such a name as `ASM_VOLATILE`.
    pub(super) fn is_asm_keyword(&self) -> bool {
        let mut words = self.text.split(|&byte| byte == b'_').filter(|word| !word.is_empty());
        words.next().is_some_and(|word| word.eq_ignore_ascii_case(b"asm"))
            && words.all(is_qualifier)
    }

    pub(super) fn string(&self) -> String {
        String::from_utf8_lossy(self.text).into_owned()
    }
}

fn is_qualifier(word: &[u8]) -> bool {
    ["volatile", "goto", "inline"].iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()))
}

/// From the opening bracket that `tokens` start with to its partner.
pub(super) fn bracketed<'a, 't>(tokens: &'a [Token<'t>]) -> &'a [Token<'t>] {
    let mut depth = 0;
    let end = tokens.iter().take(MAX_BRACKETED).position(|token| {
        depth += i32::from(token.text == b"(") - i32::from(token.text == b")");
        depth == 0
    });
    &tokens[..end.map_or(tokens.len().min(MAX_BRACKETED), |end| end + 1)]
}

/// The brackets of the statement whose keyword is at `at`. There are none if the keyword gives a
/// declaration its symbol or register instead, or is an ordinary name.
pub(super) fn statement_at<'a, 't>(tokens: &'a [Token<'t>], at: usize) -> Option<&'a [Token<'t>]> {
    let (before, after) = (&tokens[..at], &tokens[at + 1..]);
    let is_qualifier = |it: &&Token<'_>| it.text.split(|&byte| byte == b'_').any(is_qualifier);
    let qualifiers = after.iter().take_while(is_qualifier).count();
    let open = after.get(qualifiers)?;
    if open.text != b"(" {
        let is_microsoft = tokens[at].text.starts_with(b"_") && open.text == b"{";
        return is_microsoft.then_some(&[]);
    }
    let statement = bracketed(&after[qualifiers..]);
    let starts_statement = match before {
        [] => true,
        [.., last] if last.text == b")" => {
            let mut depth = 0;
            let mut outside = before.iter().rev().take(MAX_BRACKETED).skip_while(|token| {
                depth += i32::from(token.text == b")") - i32::from(token.text == b"(");
                depth > 0
            });
            outside.nth(1).is_some_and(|word| word.is_any(&["if", "while", "for"]))
        }
        [.., last] => last.is_any(&[";", "{", "}", ":", "else", "do", "__extension__"]),
    };
    let is_extended = qualifiers > 0 || statement.iter().any(|token| token.text == b":");
    (starts_statement || is_extended).then_some(statement)
}
