//! Changes that are asked for in the preprocessed text, and made in the source.
//!
//! A statement's *home* is where its punctuation was typed: in a function, or in one macro's
//! definition. Text is changed only there, as any other macro has uses that we have not seen.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::block::TextEdit;
use crate::c::lexer::{Cursor, Span};
use crate::c::statement::Statement;
use crate::c::trace::{ExpansionId, SourceSpan, Trace};

pub(super) struct Patch<'a> {
    trace: &'a Trace,
    text: &'a [u8],
    statement: &'a Statement,
    home: SourceSpan<'a>,
    pub(super) changes: Vec<(Range<usize>, String)>,
}

impl<'a> Patch<'a> {
    pub(super) fn new(trace: &'a Trace, text: &'a [u8], statement: &'a Statement) -> Option<Self> {
        let colon = statement.colons.last().and_then(|&colon| trace.verbatim(colon));
        let close = trace.verbatim(statement.close);
        // Whoever uses a macro for a part of the statement means that part to stay as it is.
        let at_top =
            [close, colon].into_iter().flatten().find(|spot| spot.expansion == ExpansionId::TOP);
        let home = at_top.or(close)?;
        Some(Self { trace, text, statement, home, changes: Vec::new() })
    }

    pub(super) fn is_in_macro(&self) -> bool {
        self.home.expansion != ExpansionId::TOP
    }

    pub(super) fn path(&self) -> &Path {
        &self.home.file.path
    }

    pub(super) fn source(&self) -> &'a [u8] {
        &self.home.file.bytes
    }

    pub(super) fn excerpt(&self, bytes: Range<usize>) -> Option<&'a str> {
        str::from_utf8(self.source().get(bytes)?).ok()
    }

    fn is_home(&self, spot: &SourceSpan<'_>) -> bool {
        spot.expansion == self.home.expansion && Arc::ptr_eq(spot.file, self.home.file)
    }

    /// Where `span`, which is within one token, was typed, if that is at home.
    pub(super) fn find(&self, span: Span) -> Option<Range<usize>> {
        self.trace.verbatim(span).filter(|spot| self.is_home(spot)).map(|spot| spot.span.range())
    }

    /// Where the tokens of `span` were typed, if the first and the last are at home.
    pub(super) fn find_all(&self, span: Span) -> Option<Range<usize>> {
        let (first, last) = (self.find(span.first_byte())?, self.find(span.last_byte())?);
        (first.start < last.end).then_some(first.start..last.end)
    }

    /// The text at home that gave `span`, with the whole of any macro use at either end.
    pub(super) fn extent(&self, span: Span) -> Option<Range<usize>> {
        let end = |byte, side| self.trace.backtrace(byte, side).find(|spot| self.is_home(spot));
        let (first, last) = (end(span.first_byte(), 0)?.span, end(span.last_byte(), 1)?.span);
        Some(first.to(last).range())
    }

    /// The tokens of `span` in the preprocessed text.
    pub(super) fn tokens(&self, span: Span) -> impl Iterator<Item = Span> + use<'a> {
        let mut cursor = Cursor::new(self.text, span.start, false);
        std::iter::from_fn(move || (cursor.span.start < span.end).then(|| cursor.bump()))
    }

    /// Fails if the home is a macro whose other uses may have other text in any of `spans`.
    pub(super) fn holds_in_every_use(&self, spans: impl IntoIterator<Item = Span>) -> Option<()> {
        let mut tokens = spans.into_iter().flat_map(|span| self.tokens(span));
        (!self.is_in_macro() || tokens.all(|token| self.find(token).is_some())).then_some(())
    }

    /// Fails if the statement is the argument of a macro that may take just one.
    pub(super) fn takes_commas(&self) -> Option<()> {
        let Statement { close, operands, output_count, clobbers, .. } = self.statement;
        let has_comma =
            *output_count > 1 || operands.len() - output_count > 1 || clobbers.len() > 1;
        (has_comma || self.find(*close).is_some()).then_some(())
    }

    /// Where the text that gave `span` ends: at its last token, or else just before the next one.
    pub(super) fn end_of(&self, span: Span) -> Option<usize> {
        if let Some(last) = self.find(span.last_byte()) {
            return Some(last.end);
        }
        let start = self.find(Cursor::new(self.text, span.end, false).span.first_byte())?.start;
        let gap = self.blanks_before(start);
        // The line before may end in a comment or be a directive.
        Some(if self.source()[gap.clone()].contains(&b'\n') { start } else { gap.start })
    }

    pub(super) fn insert(&mut self, at: usize, text: &str) {
        self.change(at..at, text);
    }

    pub(super) fn insert_after(&mut self, span: Span, text: &str) -> Option<()> {
        self.end_of(span).map(|end| self.insert(end, text))
    }

    /// Replaces bytes of one token.
    pub(super) fn replace(&mut self, span: Span, text: &str) -> Option<()> {
        let range = self.find(span)?;
        // A macro may use its argument twice.
        if !self.changes.iter().any(|change| (&change.0, &*change.1) == (&range, text)) {
            self.change(range, text);
        }
        Some(())
    }

    /// Insertions at one place come out in the order in which they were made.
    pub(super) fn change(&mut self, bytes: Range<usize>, text: &str) {
        self.changes.push((bytes, text.into()));
    }

    /// Whether the byte at `offset` is replaced or removed.
    pub(super) fn is_changed(&self, offset: usize) -> bool {
        self.changes.iter().any(|(bytes, _)| bytes.contains(&offset))
    }

    /// The changes in order, with those that touch joined; `None` if any overlap.
    pub(super) fn finish(mut self) -> Option<Vec<TextEdit>> {
        self.changes.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
        let mut edits: Vec<TextEdit> = Vec::new();
        for (bytes, text) in self.changes {
            match edits.last_mut() {
                Some(last) if bytes.start < last.bytes.end => return None,
                Some(last) if bytes.start == last.bytes.end => {
                    last.bytes.end = bytes.end;
                    last.text += &text;
                }
                _ => edits.push(TextEdit { path: self.home.file.path.clone(), bytes, text }),
            }
        }
        (!edits.is_empty()).then_some(edits)
    }
}
