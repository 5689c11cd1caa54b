//! Changes that are asked for in the preprocessed text, and made in the source.
//!
//! A statement's *home* is where its punctuation was typed: in a function, or in one macro's
//! definition. Text is changed only there, as any other macro has uses that we have not seen.

use std::ops::Range;
use std::sync::Arc;

use crate::block::TextEdit;
use crate::c::lexer::{Cursor, Kind, Span, raw_tokens};
use crate::c::statement::Statement;
use crate::c::trace::{FrameId, Spot, Trace};

pub(super) struct Draft<'a> {
    trace: &'a Trace,
    text: &'a [u8],
    statement: &'a Statement,
    home: Spot<'a>,
    changes: Vec<(Range<usize>, String)>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(trace: &'a Trace, text: &'a [u8], statement: &'a Statement) -> Option<Self> {
        let colon = statement.colons.last().and_then(|&colon| trace.verbatim(colon));
        let close = trace.verbatim(statement.close);
        // Whoever uses a macro for a part of the statement means that part to stay as it is.
        let at_top = [close, colon].into_iter().flatten().find(|spot| spot.frame == FrameId::TOP);
        let home = at_top.or(close)?;
        Some(Self { trace, text, statement, home, changes: Vec::new() })
    }

    pub(super) fn is_in_macro(&self) -> bool {
        self.home.frame != FrameId::TOP
    }

    pub(super) fn source(&self) -> &'a [u8] {
        &self.home.file.bytes
    }

    pub(super) fn line_of(&self, offset: usize) -> u32 {
        self.home.file.line_of(offset as u32)
    }

    /// Where `span`, which is within one token, was typed, if that is at home.
    pub(super) fn find(&self, span: Span) -> Option<Range<usize>> {
        let is_home = |spot: &Spot<'_>| {
            spot.frame == self.home.frame && Arc::ptr_eq(spot.file, self.home.file)
        };
        self.trace.verbatim(span).filter(is_home).map(|spot| spot.span.range())
    }

    /// Where the tokens of `span` were typed, if the first and the last are at home.
    pub(super) fn find_all(&self, span: Span) -> Option<Range<usize>> {
        let first = self.find(Span { end: span.start + 1, ..span })?;
        let last = self.find(Span { start: span.end - 1, ..span })?;
        (first.start < last.end).then_some(first.start..last.end)
    }

    /// Fails if the home is a macro whose other uses may have other text in any of `spans`.
    pub(super) fn holds_in_every_use(&self, spans: impl IntoIterator<Item = Span>) -> Option<()> {
        for span in spans.into_iter().filter(|_| self.is_in_macro()) {
            let mut cursor = Cursor::new(self.text, span.start, false);
            while cursor.span.start < span.end {
                let token = cursor.bump();
                self.find(token)?;
            }
        }
        Some(())
    }

    /// Fails if the statement is the argument of a macro that may take just one.
    pub(super) fn takes_commas(&self) -> Option<()> {
        let Statement { close, operands, output_count, clobbers, .. } = self.statement;
        let has_comma =
            *output_count > 1 || operands.len() - output_count > 1 || clobbers.len() > 1;
        (has_comma || self.find(*close).is_some()).then_some(())
    }

    /// Fails if `#if` may hide a part of the statement.
    pub(super) fn is_all_in_view(&self) -> Option<()> {
        let whole = self.trace.range(self.statement.open.to(self.statement.close))?;
        let tokens = raw_tokens(whole.span.of(&whole.file.bytes), 0).map(|(kind, _)| kind);
        let mut previous = Kind::End;
        let is_directive =
            |kind| std::mem::replace(&mut previous, kind) == Kind::Newline && kind == Kind::Hash;
        (!{ tokens }.any(is_directive)).then_some(())
    }

    /// Where the text that gave `span` ends: at its last token, or else just before the next one.
    pub(super) fn end_of(&self, span: Span) -> Option<usize> {
        if let Some(last) = self.find(Span { start: span.end - 1, ..span }) {
            return Some(last.end);
        }
        let next = Cursor::new(self.text, span.end, false).span;
        let start = self.find(Span { end: next.start + 1, ..next })?.start;
        let gap = self.blanks_before(start);
        // The line before may end in a comment or be a directive.
        Some(if self.source()[gap.clone()].contains(&b'\n') { start } else { gap.start })
    }

    /// The blanks and line continuations that end at `end`.
    pub(super) fn blanks_before(&self, end: usize) -> Range<usize> {
        let before = self.source()[..end].iter().rev();
        end - before.take_while(|&&byte| byte.is_ascii_whitespace() || byte == b'\\').count()..end
    }

    /// If the token at the start of `span` starts a line: the line end and indentation before it.
    pub(super) fn line_break_before(&self, span: Span) -> Option<String> {
        let gap = &self.source()
            [self.blanks_before(self.find(Span { end: span.start + 1, ..span })?.start)];
        let newline = memchr::memrchr(b'\n', gap)?;
        let line_end = if gap[..newline].ends_with(b"\r") { "\r\n" } else { "\n" };
        let continuation = if self.is_in_macro() { " \\" } else { "" };
        Some([continuation, line_end, str::from_utf8(&gap[newline + 1..]).ok()?].concat())
    }

    pub(super) fn insert_after(&mut self, span: Span, text: &str) -> Option<()> {
        let end = self.end_of(span)?;
        self.change(end..end, text);
        Some(())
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
