//! Walking over the tokens of preprocessed text.

use memchr::memchr;

use super::keyword::Keywords;
use super::{Kind, Span, next_token, punctuation};

/// A position in preprocessed text. It passes over comments and directives, and is cheap to copy.
#[derive(Clone)]
pub(in crate::c) struct Cursor<'a> {
    source: &'a [u8],
    keywords: &'static Keywords,
    pub(in crate::c) is_cxx: bool,
    pub(in crate::c) kind: Kind,
    pub(in crate::c) span: Span,
    /// Where the token before this one ends.
    pub(in crate::c) previous_end: u32,
}

impl<'a> Cursor<'a> {
    pub(in crate::c) fn new(text: &'a [u8], offset: u32, is_cxx: bool) -> Self {
        let span = Span { start: offset, end: offset };
        let mut cursor = Self {
            source: text,
            keywords: Keywords::of(is_cxx),
            is_cxx,
            kind: Kind::End,
            span,
            previous_end: offset,
        };
        cursor.bump();
        cursor
    }

    pub(in crate::c) fn source(&self) -> &'a [u8] {
        self.source
    }

    pub(in crate::c) fn seek(&mut self, offset: u32) {
        self.span = Span { start: offset, end: offset };
        self.bump();
    }

    /// The text of the current token.
    pub(in crate::c) fn text(&self) -> &'a [u8] {
        self.span.of(self.source())
    }

    /// Moves on, and returns the token that was current.
    #[inline]
    pub(in crate::c) fn bump(&mut self) -> Span {
        let passed = self.span;
        self.previous_end = passed.end;
        // Fast path: half of all tokens are brackets or commas.
        match self.source.get(passed.end as usize).and_then(|&byte| punctuation(byte)) {
            Some(kind) => {
                (self.kind, self.span) = (kind, Span { start: passed.end, end: passed.end + 1 })
            }
            None => self.read_from(passed.end as usize),
        }
        passed
    }

    fn read_from(&mut self, mut at: usize) {
        (self.kind, self.span) = loop {
            let (kind, span) = next_token(self.source, at);
            at = span.end as usize;
            match kind {
                Kind::Newline | Kind::Comment => {}
                Kind::Hash => {
                    at = memchr(b'\n', &self.source[at..]).map_or(self.source.len(), |end| at + end)
                }
                Kind::Name => break (self.keywords.kind(span.of(self.source)), span),
                _ => break (kind, span),
            }
        };
    }

    /// A cursor at the next token.
    pub(in crate::c) fn peek(&self) -> Self {
        let mut next = self.clone();
        next.bump();
        next
    }

    pub(in crate::c) fn eat(&mut self, kind: Kind) -> bool {
        self.expect(kind).is_some()
    }

    pub(in crate::c) fn expect(&mut self, kind: Kind) -> Option<Span> {
        (self.kind == kind).then(|| self.bump())
    }

    pub(in crate::c) fn eat_text(&mut self, text: &str) -> bool {
        (self.text() == text.as_bytes()).then(|| self.bump()).is_some()
    }

    /// From `start` to the end of the last token passed.
    pub(in crate::c) fn since(&self, start: u32) -> Span {
        Span { start, end: self.previous_end.max(start) }
    }

    /// Whether `[[` starts here.
    pub(in crate::c) fn at_standard_attribute(&self) -> bool {
        self.kind == Kind::OpenBracket && self.peek().kind == Kind::OpenBracket
    }

    /// Passes one token, or one bracketed group. `None` if the group does not close.
    pub(in crate::c) fn skip_tree(&mut self) -> Option<Span> {
        let (start, mut depth, mut braces) = (self.span.start, 0u32, 0u32);
        loop {
            match self.kind {
                Kind::OpenParen | Kind::OpenBracket => depth += 1,
                Kind::CloseParen | Kind::CloseBracket => depth = depth.checked_sub(1)?,
                Kind::OpenBrace => braces += 1,
                Kind::CloseBrace => braces = braces.checked_sub(1)?,
                Kind::Semicolon if braces == 0 => return None,
                Kind::End => return None,
                _ => {}
            }
            self.bump();
            if depth == 0 && braces == 0 {
                return Some(self.since(start));
            }
        }
    }

    /// Passes the rest of one item of a list: up to a comma, or the list's end.
    pub(in crate::c) fn skip_item(&mut self) {
        while self.kind != Kind::Comma && self.skip_tree().is_some() {}
    }

    /// Passes C++ template arguments, if what starts at `<` can be some.
    pub(in crate::c) fn skip_angles(&mut self) -> bool {
        /// Bounds the look-ahead, as a comparison also starts with `<`.
        const MAX_TOKENS: usize = 1024;
        if !self.is_cxx || self.kind != Kind::Less {
            return false;
        }
        let (mut ahead, mut angles, mut parens) = (self.clone(), 0, 0);
        for _ in 0..MAX_TOKENS {
            match ahead.kind {
                Kind::OpenParen => parens += 1,
                Kind::CloseParen if parens > 0 => parens -= 1,
                Kind::CloseParen | Kind::Semicolon | Kind::Asm | Kind::End => break,
                _ if parens > 0 => {}
                Kind::Less => angles += 1,
                Kind::Greater => angles -= 1,
                Kind::ShiftRight => angles -= 2,
                _ => {}
            }
            ahead.bump();
            if angles <= 0 {
                *self = ahead;
                return true;
            }
        }
        false
    }
}
