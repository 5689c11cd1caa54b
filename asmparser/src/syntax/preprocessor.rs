//! Tells the C preprocessor's lines from comments, which also start with `#`.

use std::ops::Range;

use crate::bytes::{is_blank, name_length, word_length};

const DIRECTIVES: [&[u8]; 14] = [
    b"if",
    b"ifdef",
    b"ifndef",
    b"elif",
    b"elifdef",
    b"elifndef",
    b"else",
    b"endif",
    b"define",
    b"undef",
    b"include",
    b"error",
    b"warning",
    b"pragma",
];

fn trim(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|&&byte| is_blank(byte)).count()..]
}

/// The word after the `#` that `line` starts with, and what follows that word.
fn split(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let text = trim(line.strip_prefix(b"#")?);
    let (word, rest) = text.split_at(word_length(text));
    Some((word, trim(rest)))
}

/// Whether only blanks come before `offset` on its line.
pub(crate) fn starts_line(text: &[u8], offset: usize) -> bool {
    let before = asmlens_mc::without_byte_order_mark(&text[..offset]);
    matches!(before.iter().rfind(|&&byte| !is_blank(byte)), None | Some(b'\n'))
}

/// Whether `line` is a directive, if the file is meant for the preprocessor.
pub(super) fn is_directive(line: &[u8]) -> bool {
    split(line).is_some_and(|(word, _)| DIRECTIVES.contains(&word))
}

/// `# 12 "file"`
pub(super) fn is_line_marker(line: &[u8]) -> bool {
    matches!(split(line), Some(([b'0'..=b'9', ..], [b'"', ..])))
}

/// The start of the first directive that cannot well be a comment, as `# if it is zero` can.
pub(crate) fn first_sure_directive(text: &[u8]) -> Option<Range<usize>> {
    memchr::memchr_iter(b'#', text).filter(|&at| starts_line(text, at)).find_map(|at| {
        let (word, rest) = split(&text[at..])?;
        let is_tight = text[at + 1..].starts_with(word);
        let is_sure = match word {
            b"include" => matches!(rest, [b'"' | b'<', ..]),
            b"endif" => matches!(rest, [] | [b'\n' | b'/', ..]),
            b"define" | b"ifdef" | b"ifndef" => is_tight && name_length(rest) > 0,
            b"if" => is_tight && rest.starts_with(b"defined"),
            _ => false,
        };
        is_sure.then(|| at..text.len() - trim(&text[at + 1..]).len() + word.len())
    })
}
