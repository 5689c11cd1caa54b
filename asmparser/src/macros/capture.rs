//! Collects a body up to its `.endm` or `.endr`, without reading it.

use std::sync::Arc;

use asmlens_mc::{Cause, Diagnostic, Pattern, Span, Text};

use super::Header;
use super::repeat::Repetition;
use crate::{Cursor, Result};

/// What to do with a body once it is whole.
pub(super) enum BodyUse {
    Define(Header),
    Repeat(Repetition),
    /// The opening statement had an error, which its body should not multiply.
    DiscardMacro,
    DiscardRepeat,
}

pub(crate) struct Capture {
    purpose: BodyUse,
    opener: Span,
    /// How many inner bodies are open.
    depth: usize,
    /// The body so far, from earlier fragments.
    parts: Vec<Text>,
}

impl Capture {
    pub(super) fn new(purpose: BodyUse, opener: Span) -> Self {
        Self { purpose, opener, depth: 0, parts: Vec::new() }
    }

    fn is_macro(&self) -> bool {
        matches!(self.purpose, BodyUse::Define(_) | BodyUse::DiscardMacro)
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
        if !self.parts.is_empty() {
            self.parts.push(body);
            body = self.join(cursor)?;
        }
        match self.purpose {
            BodyUse::Define(header) => super::register(cursor, header, body),
            BodyUse::Repeat(repetition) => repetition.start(cursor.state, body, self.opener),
            BodyUse::DiscardMacro | BodyUse::DiscardRepeat => Ok(()),
        }
    }

    /// The parts of a body that was spread over fragments, as one text.
    fn join(&self, cursor: &mut Cursor<'_>) -> Result<Text> {
        let name = if self.is_macro() { ".macro" } else { ".rept" };
        let mut pattern = Pattern::new(name.into(), cursor.slice(Span::NONE));
        let lines = self.parts.iter().flat_map(|part| {
            let end = Span { start: part.span().end, ..part.span() };
            [(part.bytes(), part.span()), (&b"\n"[..], end)]
        });
        let fillings: Vec<_> = lines.collect();
        (0..fillings.len()).for_each(|index| pattern.add_hole(0..0, index));
        cursor.state.expand(&Arc::new(pattern), fillings.into_iter(), self.opener)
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
    capture.parts.push(cursor.slice(cursor.span_of(start, cursor.bytes().len())));
    cursor.state.capture = Some(capture);
    None
}
