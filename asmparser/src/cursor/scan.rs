//! Comments, separators and quotes, which depend on the dialect, and passing over unread text.

use asmlens_mc::{Cause, Diagnostic, Span, Text};

use super::{Cursor, character};
use crate::Token;
use crate::bytes::{ByteSet, is_blank, word_length};

/// The bytes that can end a statement or hide its end.
const NOTABLE: &ByteSet = &ByteSet::of(b"\n;#@/\"'\\");

/// The same, with the rarer bytes that start a comment or, as `%%` does, separate statements.
const ALL_NOTABLE: &ByteSet = &ByteSet::of(b"\n;#@/\"'\\%!|");

/// In a body that awaits its arguments, a label may be spelled `\name\()_end:`.
const LABEL_PARTS: &ByteSet = &ByteSet::name_parts_and(b"\\@()&");

impl<'a> Cursor<'a> {
    /// Corrects a token that the tokenizer cannot judge alone.
    #[inline(never)]
    pub(super) fn refine_token(&mut self) {
        let start = self.at.start;
        let (token, end) = match self.rest() {
            [b'/', b'*', ..] => return self.skip_block_comments(),
            [b'/', b'/', ..] => (Token::End, self.next_line(start)),
            [b';', ..] => (Token::End, start + 1),
            [b'%', b'%', ..] => (Token::End, start + 2),
            [b'\'', ..] => match character(self.rest()) {
                Some((_, length)) => (Token::Character, start + length),
                None => (Token::Unknown, start + 1),
            },
            [b'"', ..] => match self.string_end(start) {
                Some(end) => (Token::String, end),
                None => (Token::UnterminatedString, self.line_end(start)),
            },
            _ => return,
        };
        (self.at.token, self.at.end) = (token, end);
    }

    fn skip_block_comments(&mut self) {
        let (previous_end, start) = (self.at.previous_end, self.at.start);
        let offset = self.skip_blanks(start);
        self.seek(offset);
        self.at.previous_end = previous_end;
    }

    /// The first byte from `offset` on that is neither blank nor in a `/* */` comment.
    #[inline]
    pub(crate) fn skip_blanks(&mut self, mut offset: usize) -> usize {
        loop {
            match &self.bytes[offset..] {
                [byte, ..] if is_blank(*byte) => offset += 1,
                [b'/', b'*', ..] => offset = self.block_comment_end(offset),
                _ => return offset,
            }
        }
    }

    #[cold]
    pub(crate) fn block_comment_end(&mut self, start: usize) -> usize {
        let inside = &self.bytes[start + 2..];
        let closes = |&slash: &usize| slash > 0 && inside[slash - 1] == b'*';
        if let Some(slash) = memchr::memchr_iter(b'/', inside).find(closes) {
            return start + slash + 3;
        }
        let span = self.span_of(start, start + 2);
        self.state.report(*Diagnostic::error(Cause::Unterminated, span, "unterminated comment"));
        self.bytes.len()
    }

    pub(crate) fn line_end(&self, offset: usize) -> usize {
        memchr::memchr(b'\n', &self.bytes[offset..]).map_or(self.bytes.len(), |at| offset + at)
    }

    /// Passes over the comment at `offset`.
    #[inline(never)]
    pub(super) fn next_line(&mut self, offset: usize) -> usize {
        let end = self.line_end(offset);
        if let [b'#', b'd' | b'e' | b'i', ..] | [b'#', b' ', b'e' | b'i', ..] = self.bytes[offset..]
            && self.state.sources.len() == 1
        {
            let length = self.bytes[offset..end].trim_ascii_end().len();
            let span = self.span_of(offset, offset + length);
            self.state.preprocessor_lines.add(self.bytes, offset, span);
        }
        (end + 1).min(self.bytes.len())
    }

    /// Where the string that starts at `start` ends.
    ///
    /// Assemblers let a string hold line ends. We accept that only if its closing quote ends
    /// an operand; otherwise one missing quote would turn every later string inside out.
    pub(crate) fn string_end(&self, start: usize) -> Option<usize> {
        let mut offset = start + 1;
        loop {
            offset += memchr::memchr2(b'"', b'\\', self.bytes.get(offset..)?)?;
            if self.bytes[offset] == b'"' {
                break;
            }
            offset += 2;
        }
        let next = self.bytes[offset + 1..].iter().find(|&&byte| !is_blank(byte));
        let ends_operand = matches!(next, None | Some(b'\n' | b',' | b';'));
        let inside = &self.bytes[start..offset];
        let is_plausible = |lines| lines == 0 || ends_operand && lines < 100;
        is_plausible(memchr::memchr_iter(b'\n', inside).take(100).count()).then_some(offset + 1)
    }

    /// From somewhere in a statement: where its text ends, and where the next statement starts.
    pub(crate) fn statement_end(&mut self, mut offset: usize) -> (usize, usize) {
        let notable =
            if matches!(self.comment, b';' | b'!' | b'|') { ALL_NOTABLE } else { NOTABLE };
        loop {
            let rest = &self.bytes[offset..];
            let Some(plain) = rest.iter().position(|&byte| notable.has(byte)) else {
                return (self.bytes.len(), self.bytes.len());
            };
            offset += plain;
            offset = match &rest[plain..] {
                [b'\n', ..] => return (offset, offset + 1),
                [b'/', b'*', ..] => self.block_comment_end(offset),
                [b'/', b'/', ..] => return (offset, self.next_line(offset)),
                [byte, ..] if *byte == self.comment => return (offset, self.next_line(offset)),
                [b';', ..] => return (offset, offset + 1),
                [b'%', b'%', ..] if self.comment == b';' => return (offset, offset + 2),
                [b'\\', b'@' | b'"', ..] => offset + 2,
                [b'"', ..] => self.string_end(offset).unwrap_or_else(|| self.line_end(offset)),
                quote @ [b'\'', ..] => offset + character(quote).map_or(1, |(_, length)| length),
                _ => offset + 1,
            };
        }
    }

    /// Whether a comment to the end of the line starts here, at the start of a statement.
    pub(crate) fn is_line_comment(&self, offset: usize) -> bool {
        match self.bytes.get(offset) {
            Some(b'#') => true,
            Some(b'/') => self.state.dialect.slash_comments,
            _ => false,
        }
    }

    /// Finds the next directive from `offset` on, without reading anything else.
    ///
    /// Gives where its name starts and ends.
    pub(crate) fn next_directive(&mut self, mut offset: usize) -> Option<(usize, usize)> {
        let mut searched = offset;
        while offset < self.bytes.len() {
            if offset >= searched {
                searched = offset + memchr::memchr3(b'.', b'"', b'/', &self.bytes[offset..])?;
                offset += whole_lines(&self.bytes[offset..searched]);
            }
            let start = self.skip_blanks(offset);
            let name_end = start + word_length(&self.bytes[start..]);
            let word_end = name_end + LABEL_PARTS.run(&self.bytes[name_end..]);
            let after = self.skip_blanks(word_end);
            offset = if self.is_line_comment(start) {
                self.next_line(start)
            } else if word_end > start && self.bytes.get(after) == Some(&b':') {
                after + 1
            } else if self.bytes.get(start) == Some(&b'.') {
                return Some((start, name_end));
            } else {
                self.statement_end(start).1
            };
        }
        None
    }

    /// The whole text that is being read.
    pub(crate) fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// A handle on part of the text that is being read.
    pub(crate) fn slice(&self, span: Span) -> Text {
        self.source.slice(span)
    }
}

/// The length of the lines in `text` that surely end a statement, given that it holds no string
/// and no block comment. A character constant can still be a line end.
#[inline]
fn whole_lines(text: &[u8]) -> usize {
    match text.iter().rposition(|&byte| byte == b'\n') {
        Some(end) if !matches!(text[..end], [.., b'\'' | b'\\']) => end + 1,
        _ => 0,
    }
}
