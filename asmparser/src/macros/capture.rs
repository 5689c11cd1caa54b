//! Collects a body up to its `.endm` or `.endr`, without reading it.

use asmlens_mc::{Cause, Diagnostic, Piece, Span, Text};

use super::Header;
use super::repeat::Repetition;
use crate::{Cursor, Result};

/// What to do with a body once it is whole.
pub(super) enum Purpose {
    Define(Header),
    Repeat(Repetition),
    /// The opening statement had an error, which its body should not multiply.
    DiscardMacro,
    DiscardRepeat,
}

pub(crate) struct Capture {
    purpose: Purpose,
    opener: Span,
    /// How many inner bodies are open.
    depth: usize,
    /// The parts in earlier fragments.
    earlier: Vec<Text>,
}

impl Capture {
    pub(super) fn new(purpose: Purpose, opener: Span) -> Self {
        Self { purpose, opener, depth: 0, earlier: Vec::new() }
    }

    fn is_macro(&self) -> bool {
        matches!(self.purpose, Purpose::Define(_) | Purpose::DiscardMacro)
    }

    /// Counts one directive. True if it is the one that ends the body.
    fn is_closed_by(&mut self, name: &[u8]) -> bool {
        let (openers, closers): (&[&str], &[&str]) = match self.is_macro() {
            true => (&[".macro"], &[".endm", ".endmacro"]),
            false => (&[".rept", ".rep", ".irp", ".irpc", ".irep", ".irepc"], &[".endr"]),
        };
        let is_among =
            |words: &[&str]| words.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(name));
        if is_among(closers) {
            let Some(depth) = self.depth.checked_sub(1) else { return true };
            self.depth = depth;
        }
        self.depth += usize::from(is_among(openers));
        false
    }

    pub(crate) fn unterminated(&self) -> Diagnostic {
        let message = match self.is_macro() {
            true => "unterminated macro: its `.endm` never comes",
            false => "unterminated repeat: its `.endr` never comes",
        };
        *Diagnostic::error(Cause::Unterminated, self.opener, message)
    }

    fn finish(mut self, cursor: &mut Cursor<'_>, mut body: Text) -> Result<()> {
        if !self.earlier.is_empty() {
            self.earlier.push(body);
            let (mut text, mut pieces) = (Vec::new(), Vec::new());
            for part in &self.earlier {
                pieces.push(Piece { offset: text.len() as u32, origin: part.span() });
                text.extend_from_slice(part.bytes());
                let end = Span { start: part.span().end, end: part.span().end };
                pieces.push(Piece { offset: text.len() as u32, origin: end });
                text.push(b'\n');
            }
            cursor.state.spend(text.len(), self.opener)?;
            let name = if self.is_macro() { ".macro" } else { ".rept" };
            body = cursor.state.add_expansion(name.into(), text, pieces, self.opener)?;
        }
        match self.purpose {
            Purpose::Define(header) => super::register(cursor, header, body),
            Purpose::Repeat(repetition) => repetition.start(cursor.state, body, self.opener),
            Purpose::DiscardMacro | Purpose::DiscardRepeat => Ok(()),
        }
    }
}

/// Collects from `start` on. Gives the offset after the body, or `None` if the text ends first.
pub(crate) fn capture(cursor: &mut Cursor<'_>, start: usize) -> Option<usize> {
    let mut capture = cursor.state.capture.take()?;
    let mut offset = start;
    while let Some((name_start, name_end)) = cursor.next_directive(offset) {
        offset = cursor.statement_end(name_end).1;
        if capture.is_closed_by(&cursor.bytes()[name_start..name_end]) {
            let body = cursor.slice(cursor.span_of(start, name_start));
            capture.finish(cursor, body).unwrap_or_else(|error| cursor.state.report(*error));
            return Some(offset);
        }
    }
    capture.earlier.push(cursor.slice(cursor.span_of(start, cursor.bytes().len())));
    cursor.state.capture = Some(capture);
    None
}
