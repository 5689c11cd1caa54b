//! Draws messages at the source text, with codespan-reporting.
//!
//! A [`Report`] points at bytes of any text. [`assembly`] makes one from a parser's diagnostic.

pub(crate) mod assembly;
mod excerpt;

use std::borrow::Cow;
use std::ops::Range;

use asmlens_targets::mc::LineIndex;
pub(crate) use codespan_reporting::diagnostic::Severity;
use codespan_reporting::diagnostic::{self, LabelStyle};
use codespan_reporting::term::{self, termcolor::Buffer};

use self::excerpt::Excerpts;
use crate::terminal;

/// The most characters of a message that are shown. One may quote a line of any length.
const MAX_MESSAGE: usize = 1000;

/// A stretch of some text. The text may hold any bytes, and lines of any length.
#[derive(Clone)]
pub(crate) struct Snippet<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) text: &'a [u8],
    pub(crate) lines: &'a LineIndex,
    pub(crate) range: Range<usize>,
    /// The number to show for the line on which the range starts.
    pub(crate) line: usize,
}

/// A message with the places that it is about.
pub(crate) struct Report<'a> {
    header: diagnostic::Diagnostic<usize>,
    labels: Vec<(LabelStyle, Snippet<'a>, String)>,
}

impl<'a> Report<'a> {
    pub(crate) fn new(severity: Severity, message: &str) -> Self {
        let header = diagnostic::Diagnostic::new(severity).with_message(shown(message));
        Self { header, labels: Vec::new() }
    }

    /// Sets the name in brackets after the severity.
    pub(crate) fn code(&mut self, code: &str) -> &mut Self {
        self.header.code = Some(code.into());
        self
    }

    /// Marks the place of the fault.
    pub(crate) fn primary(&mut self, snippet: Snippet<'a>, message: &str) -> &mut Self {
        self.labels.push((LabelStyle::Primary, snippet, shown(message)));
        self
    }

    /// Marks a place that explains it.
    pub(crate) fn secondary(&mut self, snippet: Snippet<'a>, message: &str) -> &mut Self {
        self.labels.push((LabelStyle::Secondary, snippet, shown(message)));
        self
    }

    /// Adds a line below the source.
    pub(crate) fn note(&mut self, note: &str) -> &mut Self {
        self.header.notes.push(shown(note));
        self
    }

    /// Adds lines below the source, which are to be copied and so are not cut short.
    pub(crate) fn verbatim(&mut self, lines: &str) -> &mut Self {
        self.header.notes.push(terminal::printable_lines(lines));
        self
    }

    /// Draws the report into a buffer from [`terminal::buffer_for`].
    pub(crate) fn draw(&self, buffer: &mut Buffer) {
        let snippets: Vec<_> = self.labels.iter().map(|(_, snippet, _)| snippet).collect();
        let (excerpts, places) = Excerpts::of(&snippets);
        let labels = self.labels.iter().zip(places).map(|((style, _, message), (file, range))| {
            diagnostic::Label::new(*style, file, range).with_message(message)
        });
        let config = term::Config { tab_width: 8, ..term::Config::default() };
        let whole = self.header.clone().with_labels_iter(labels);
        if term::emit_to_write_style(buffer, &config, &excerpts, &whole).is_err() {
            // The message must not be lost with its drawing.
            let _ = term::emit_to_write_style(buffer, &config, &excerpts, &self.header);
        }
    }

    /// Draws the report on standard error.
    pub(crate) fn print(&self) {
        let mut buffer = terminal::buffer_for(&std::io::stderr());
        self.draw(&mut buffer);
        terminal::write_stderr(buffer.as_slice());
    }
}

fn shown(message: &str) -> String {
    match message.char_indices().nth(MAX_MESSAGE) {
        Some((end, _)) => terminal::printable_lines(&message[..end]) + "…",
        None => terminal::printable_lines(message),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(text: &[u8], ranges: &[Range<usize>]) -> String {
        let lines = &LineIndex::default();
        let mut report = Report::new(Severity::Error, "bad\x07");
        for range in ranges {
            report.primary(
                Snippet {
                    name: "a.s".into(),
                    text,
                    range: range.clone(),
                    lines,
                    line: lines.line_of(text, range.start) as usize,
                },
                "",
            );
        }
        let mut buffer = Buffer::no_color();
        report.draw(&mut buffer);
        String::from_utf8(buffer.into_inner()).unwrap()
    }

    #[test]
    fn odd_bytes_are_shown_safely_and_keep_their_columns() {
        let drawing = drawn(b"\xef\xbb\xbf\xe9\x1b\xc3\xa9 oops\r\nnext", &[8..12, 8..12]);
        assert!(drawing.contains("a.s:1:5"), "{drawing}");
        assert!(drawing.contains("1 │ \u{fffd}\u{fffd}é oops\n  │     ^^^^"), "{drawing}");
        assert!(!drawing.contains(|c: char| c.is_control() && c != '\n'), "{drawing}");
    }

    #[test]
    fn a_long_line_is_clipped_around_the_place() {
        let text = [&b"x".repeat(5000)[..], b"HERE", &b"y".repeat(5000)].concat();
        let drawing = drawn(&text, &[5000..5004, 9000..10004]);
        assert!(drawing.contains("a.s:1:5001") && drawing.contains("xHEREy"), "{drawing}");
        assert!(drawing.len() < 1500, "{drawing}");
    }

    #[test]
    fn the_line_between_two_places_is_shown() {
        let drawing = drawn(b"a\nb\nc\nd\ne\nf", &[0..1, 4..5, 11..11]);
        assert!(drawing.contains("2 │ b") && !drawing.contains("4 │ d"), "{drawing}");
        assert!(drawing.contains("6 │ f"), "{drawing}");
    }
}
