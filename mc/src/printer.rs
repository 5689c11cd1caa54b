//! Writes assembly back out, after macros, repeats and conditionals.

use std::io::{self, Write};

use crate::{Context, Span, Streamer, Symbol};

/// A streamer that prints each statement on a line of its own, in the user's own spelling.
///
/// Nothing is rewritten, so the output assembles to what the input does.
#[derive(Debug)]
pub struct Printer<W> {
    out: W,
    is_label: bool,
    comment: String,
    result: io::Result<()>,
}

impl<W: Write> Printer<W> {
    /// A printer that writes to `out`, which had best be buffered.
    pub fn new(out: W) -> Self {
        Self { out, is_label: false, comment: String::new(), result: Ok(()) }
    }

    /// Adds a comment to the end of the next statement's line.
    pub fn comment(&mut self, text: &str) {
        self.comment.push_str("\t/* ");
        self.comment.push_str(&text.replace("*/", "* /"));
        self.comment.push_str(" */");
    }

    /// The writer, or the first error that it gave.
    pub fn finish(mut self) -> io::Result<W> {
        self.result?;
        self.out.flush()?;
        Ok(self.out)
    }

    fn write_line(&mut self, text: &[u8]) -> io::Result<()> {
        if !self.is_label {
            self.out.write_all(b"\t")?;
        }
        self.out.write_all(text)?;
        self.out.write_all(self.comment.as_bytes())?;
        self.out.write_all(b"\n")
    }
}

impl<W: Write> Streamer for Printer<W> {
    fn label(&mut self, _: &Context, _: Symbol, _: Span) {
        self.is_label = true;
    }

    fn statement(&mut self, _: &Context, text: &[u8], _: Span) {
        if self.result.is_ok() {
            self.result = self.write_line(text);
        }
        self.is_label = false;
        self.comment.clear();
    }
}
