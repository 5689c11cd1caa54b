//! Tells the C preprocessor's lines from comments, which also start with `#`.

use asmlens_mc::{Cause, Diagnostic, Span};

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
pub(super) fn starts_line(text: &[u8], offset: usize) -> bool {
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

/// Whether `line` is a directive that cannot well be a comment, as `# if it is zero` can.
fn is_sure_directive(line: &[u8]) -> bool {
    split(line).is_some_and(|(word, rest)| match word {
        b"include" => matches!(rest, [b'"' | b'<', ..]),
        b"endif" => matches!(rest, [] | [b'\n' | b'/', ..]),
        b"define" | b"ifdef" | b"ifndef" => line[1..].starts_with(word) && name_length(rest) > 0,
        b"if" => rest.starts_with(b"defined"),
        _ => false,
    })
}

/// Whether `text` is meant for the preprocessor.
pub(super) fn has_directives(text: &[u8]) -> bool {
    memchr::memchr_iter(b'#', text)
        .any(|at| starts_line(text, at) && is_sure_directive(&text[at..]))
}

/// The comments that the parser has passed over, as far as they look like directives.
#[derive(Debug, Default)]
pub(crate) struct Sightings {
    first: Option<Span>,
    is_sure: bool,
}

impl Sightings {
    /// Looks at the comment at `offset` of `text`, whose span is `span`.
    #[cold]
    pub(crate) fn add(&mut self, text: &[u8], offset: usize, span: Span) {
        let line = &text[offset..];
        let is_sure = is_sure_directive(line);
        if (is_sure || is_directive(line) && line[1] != b' ') && starts_line(text, offset) {
            self.first.get_or_insert(span);
            self.is_sure |= is_sure;
        }
    }

    /// The complaint about the file `name`. It is an error if the name asks for the preprocessor.
    pub(crate) fn diagnostic(self, name: &str, text: &[u8]) -> Option<Diagnostic> {
        let span = self.first.filter(|_| self.is_sure && !is_line_marker(text))?;
        let message = "this line is for the C preprocessor, which has not run";
        let diagnostic = match name.ends_with(".S") || name.ends_with(".sx") {
            true => Diagnostic::error(Cause::Unpreprocessed, span, message)
                .with_help("read the output of `cc -E` instead"),
            false => Diagnostic::warning(Cause::Unpreprocessed, span, message).with_help(
                "the assembler takes it for a comment, unless the file's name ends in `.S`",
            ),
        };
        Some(*diagnostic)
    }
}
