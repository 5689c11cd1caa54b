//! Splits a macro's operands into arguments.
//!
//! Blanks can separate arguments, and the assemblers differ on which do. So the text is first copied
//! without its comments and without the blanks that do not count, and the copy is split.

use asmlens_mc::{ObjectFormat, Span};
use smallvec::SmallVec;

use crate::bytes::{ByteSet, is_name_part, name_length, word_length};
use crate::cursor::character;
use crate::{Cursor, Result};

/// Bytes with no special meaning in an argument.
const WORD: &ByteSet = &ByteSet::name_parts_and(b"%,");

/// Most arguments are short enough to need no allocation.
type Bytes = SmallVec<[u8; 16]>;

#[derive(Clone, Debug, Default)]
pub(super) struct MacroArgument {
    pub(super) text: Bytes,
    /// Where it was typed.
    pub(super) origin: Span,
}

/// A fast path: takes a call whose operands are at most `most` words with commas between them, as
/// most are.
///
/// Any other call stays untaken, and leaves `arguments` empty.
pub(super) fn plain_words(
    cursor: &mut Cursor<'_>,
    most: usize,
    arguments: &mut Vec<MacroArgument>,
) -> bool {
    let (bytes, mut end) = (cursor.bytes(), cursor.offset() + cursor.text().len());
    arguments.clear();
    while bytes.get(end) != Some(&b'\n') {
        let start = match &bytes[end..] {
            [b' ' | b'\t', ..] if arguments.is_empty() => end + 1,
            [b',', after @ ..] if !arguments.is_empty() => {
                end + 1 + after.iter().take_while(|&&byte| byte == b' ').count()
            }
            _ => bytes.len(),
        };
        let name = start + usize::from(bytes.get(start) == Some(&b'%'));
        end = name + word_length(&bytes[name..]);
        if end == name || arguments.len() == most || cursor.state.macros.alternate {
            arguments.clear();
            return false;
        }
        let text = Bytes::from_slice(&bytes[start..end]);
        arguments.push(MacroArgument { text, origin: cursor.span_of(start, end) });
    }
    cursor.seek(end);
    true
}

pub(super) struct Operands {
    text: Vec<u8>,
    /// Where each byte of `text` came from, and then where the statement ends.
    offsets: Vec<u32>,
    next: usize,
    is_gnu: bool,
    blanks_separate: bool,
    alternate: bool,
}

impl Operands {
    /// Takes the current token, and all that follows it in the statement.
    pub(super) fn after_name(cursor: &mut Cursor<'_>) -> Self {
        Self::from(cursor, cursor.offset() + cursor.text().len())
    }

    /// Takes the rest of the statement.
    pub(super) fn here(cursor: &mut Cursor<'_>) -> Self {
        Self::from(cursor, cursor.offset())
    }

    fn from(cursor: &mut Cursor<'_>, start: usize) -> Self {
        let (end, _) = cursor.statement_end(start);
        let mut operands = Self {
            text: Vec::with_capacity(end - start),
            offsets: Vec::with_capacity(end - start + 1),
            next: 0,
            is_gnu: cursor.is_gnu(),
            blanks_separate: cursor.context().format() != ObjectFormat::MachO,
            alternate: cursor.state.macros.alternate,
        };
        let last = operands.copy(cursor, start, end);
        operands.offsets.push(last as u32);
        cursor.seek(last);
        operands
    }

    /// Gives the end of the last thing copied.
    fn copy(&mut self, cursor: &mut Cursor<'_>, mut offset: usize, end: usize) -> usize {
        let (bytes, punctuation) = (cursor.bytes(), cursor.state.dialect.word_punctuation);
        let mut parentheses = 0_usize;
        loop {
            let start = cursor.skip_blanks(offset);
            if start >= end {
                return offset;
            }
            let rest = &bytes[start..end];
            let is_verbatim = parentheses > 0 && !self.is_gnu;
            if start > offset && (is_verbatim || self.keeps_blank(rest, punctuation)) {
                self.push(b" ", offset);
            }
            parentheses += usize::from(rest[0] == b'(');
            parentheses = parentheses.saturating_sub(usize::from(rest[0] == b')'));
            let length = match rest {
                [b'"', ..] => cursor.string_end(start).map_or(rest.len(), |end| end - start),
                [b'\\', b'"', ..] => 2,
                [b'\'', ..] => character(rest).map_or(1, |(_, length)| length),
                _ => WORD.run(rest).max(1),
            };
            let piece = &rest[..length.min(rest.len())];
            match character(piece).filter(|_| piece[0] == b'\'' && self.is_gnu) {
                Some((value, _)) => {
                    value.to_string().bytes().for_each(|digit| self.push(&[digit], start));
                }
                None => self.push(piece, start),
            }
            offset = start + piece.len();
        }
    }

    #[inline]
    fn push(&mut self, bytes: &[u8], offset: usize) {
        self.text.extend_from_slice(bytes);
        self.offsets.extend(offset as u32..(offset + bytes.len()) as u32);
    }

    fn keeps_blank(&self, next: &[u8], punctuation: &[u8]) -> bool {
        let (Some(&before), Some(&after)) = (self.text.last(), next.first()) else { return false };
        if self.is_gnu {
            let is_word =
                |byte: u8| is_name_part(byte) || byte == b'"' || punctuation.contains(&byte);
            return is_word(before) && (is_word(after) || b"\\'".contains(&after));
        }
        let is_operator = |byte: u8| b"+-~/*=|^&!<>,".contains(&byte);
        let is_dot = after == b'.' && name_length(next) == 1;
        let is_bracketed = self.alternate && (before == b'>' || after == b'<');
        before != b',' && is_bracketed || !(is_operator(before) || is_operator(after) || is_dot)
    }

    fn rest(&self) -> &[u8] {
        &self.text[self.next..]
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rest().is_empty()
    }

    /// The span of all that is left.
    pub(super) fn span(&self, cursor: &Cursor<'_>) -> Span {
        self.span_of(cursor, self.next, self.text.len())
    }

    fn span_of(&self, cursor: &Cursor<'_>, start: usize, end: usize) -> Span {
        let last = if end > start { self.offsets[end - 1] + 1 } else { self.offsets[start] };
        cursor.span_of(self.offsets[start] as usize, last as usize)
    }

    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let matches = self.rest().first() == Some(&byte);
        self.next += usize::from(matches);
        matches
    }

    pub(super) fn skip_separator(&mut self) {
        self.eat(b' ');
        self.eat(b',');
        self.eat(b' ');
    }

    pub(super) fn name(&mut self) -> Option<Vec<u8>> {
        let name = self.rest()[..name_length(self.rest())].to_vec();
        self.next += name.len();
        (!name.is_empty()).then_some(name)
    }

    /// Takes `name=`.
    pub(super) fn keyword(&mut self) -> Option<Vec<u8>> {
        match &self.rest()[name_length(self.rest())..] {
            [b'=', b'=', ..] => None,
            [b'=', ..] if !self.alternate || !self.is_gnu => self.name().filter(|_| self.eat(b'=')),
            _ => None,
        }
    }

    /// Takes all that is left, as one argument.
    pub(super) fn remainder(&mut self, cursor: &Cursor<'_>) -> MacroArgument {
        let origin = self.span(cursor);
        let text = match self.is_gnu {
            true => Bytes::from_slice(self.rest()),
            false => cursor.context().sources().text(origin).into(),
        };
        self.next = self.text.len();
        MacroArgument { text, origin }
    }

    /// Takes all that is left, as a list.
    pub(super) fn values(mut self, cursor: &mut Cursor<'_>) -> Result<Vec<MacroArgument>> {
        let mut values = Vec::new();
        while !self.is_empty() {
            values.push(self.value(cursor)?);
            self.skip_separator();
        }
        Ok(values)
    }

    /// Takes one argument, which may be empty only if a comma or the end comes next.
    pub(super) fn value(&mut self, cursor: &mut Cursor<'_>) -> Result<MacroArgument> {
        let start = self.next;
        let mut text = Bytes::new();
        match self.rest().first() {
            Some(b'%') if self.alternate => {
                text = self.computed(cursor)?.to_string().bytes().collect()
            }
            Some(b'<') if self.alternate => self.quoted(&mut text),
            Some(b'"') if self.alternate && self.is_gnu => {
                text.push(b'"');
                self.quoted(&mut text);
                text.push(b'"');
            }
            Some(b'"') if self.is_gnu => self.quoted(&mut text),
            _ => self.bare(&mut text),
        }
        let mut origin = self.span_of(cursor, start, self.next);
        if self.text.get(start) == Some(&b'"') && self.next - start == text.len() + 2 {
            origin = Span { start: origin.start + 1, end: origin.end - 1 };
        }
        Ok(MacroArgument { text, origin })
    }

    /// `%expression`
    fn computed(&mut self, cursor: &mut Cursor<'_>) -> Result<i64> {
        let end = cursor.checkpoint();
        cursor.seek(self.offsets[self.next] as usize + 1);
        let value = cursor.constant();
        let reached = cursor.offset() as u32;
        cursor.rewind(end);
        let taken = self.offsets.partition_point(|&offset| offset < reached);
        self.next = taken.clamp(self.next + 1, self.text.len());
        value
    }

    /// Strings that touch, without their quotes; under `.altmacro`, `<text>` too.
    fn quoted(&mut self, text: &mut Bytes) {
        loop {
            if self.eat(b'"') {
                self.string(text);
            } else if self.alternate && self.eat(b'<') {
                self.angled(text);
            } else {
                return;
            }
        }
    }

    fn take(&mut self) -> Option<u8> {
        let byte = *self.rest().first()?;
        self.next += 1;
        Some(byte)
    }

    fn string(&mut self, text: &mut Bytes) {
        while let Some(byte) = self.take() {
            match byte {
                b'!' if self.alternate => text.extend(self.take()),
                b'\\' => text.extend([byte].into_iter().chain(self.take())),
                b'"' if !self.eat(b'"') => return,
                _ => text.push(byte),
            }
        }
    }

    fn angled(&mut self, text: &mut Bytes) {
        let mut depth = 0_usize;
        while let Some(byte) = self.take() {
            match byte {
                b'!' => text.extend(self.take()),
                b'>' if depth == 0 => return,
                _ => {
                    depth = depth + usize::from(byte == b'<') - usize::from(byte == b'>');
                    text.push(byte);
                }
            }
        }
    }

    fn bare(&mut self, text: &mut Bytes) {
        let mut depth = 0_usize;
        while let Some(&byte) = self.rest().first() {
            match byte {
                // For GNU as a comma ends an argument even in parentheses.
                b',' if self.is_gnu || depth == 0 => return,
                b' ' if depth == 0 && self.blanks_separate => return,
                b'<' if self.alternate && self.is_gnu => return,
                b'(' => depth += 1,
                b'[' if self.is_gnu => depth += 1,
                b')' => depth = depth.saturating_sub(1),
                b']' if self.is_gnu => depth = depth.saturating_sub(1),
                _ => {}
            }
            let rest = self.rest();
            let length = match byte {
                b'"' => string_length(rest),
                b'\'' => character(rest).map_or(1, |(_, length)| length),
                _ => name_length(rest).max(1),
            };
            let drops_quotes = byte == b'"' && !self.is_gnu && length > 1;
            text.extend_from_slice(if drops_quotes {
                &rest[1..length - 1]
            } else {
                &rest[..length]
            });
            self.next += length;
        }
    }

    /// The texts before and after the first comma. For GNU as, one in a string counts too.
    pub(super) fn pair(&self) -> Option<(&[u8], &[u8])> {
        let mut comma = 0;
        loop {
            comma += match self.text.get(comma)? {
                b',' => break,
                b'"' if !self.is_gnu => string_length(&self.text[comma..]),
                _ => 1,
            };
        }
        Some((&self.text[..comma], &self.text[comma + 1..]))
    }
}

/// The length of the string that `text` starts with, or of all of it.
fn string_length(text: &[u8]) -> usize {
    let mut length = 1;
    while let Some(&byte) = text.get(length) {
        length += if byte == b'\\' { 2 } else { 1 };
        if byte == b'"' {
            break;
        }
    }
    length.min(text.len())
}
