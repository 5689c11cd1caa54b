//! Template strings: their value, and where in the source each byte of it came from.

use std::ops::Range;
use std::sync::Arc;

use super::source::{Expansion, Extent};

/// A stretch of text with one origin.
#[derive(Clone, Debug)]
pub(super) struct Segment {
    /// Its bytes in the text.
    pub(super) bytes: Range<usize>,
    pub(super) source: Extent,
    pub(super) spelling: Spelling,
    /// The string literal, token or file that it is part of.
    pub(super) whole: Extent,
    pub(super) call: Option<Arc<Expansion>>,
}

/// How a [`Segment`] is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spelling {
    /// Byte for byte, in a string with escapes.
    Quoted,
    /// Byte for byte, in a raw string or a file.
    Raw,
    /// In some other way: an escape, a number, a token.
    Other,
}

/// A string under construction.
#[derive(Debug, Default)]
pub(super) struct Text {
    pub(super) value: String,
    pub(super) segments: Vec<Segment>,
}

impl Text {
    /// Adds text that stands for all of `source`.
    pub(super) fn push(&mut self, text: &str, source: &Extent, call: &Option<Arc<Expansion>>) {
        self.push_part(text, source, 0..source.bytes.len(), Spelling::Other, call);
    }

    pub(super) fn push_file(&mut self, whole: &Extent) {
        self.push_part(whole.text(), whole, 0..whole.bytes.len(), Spelling::Raw, &None);
    }

    fn push_part(
        &mut self,
        text: &str,
        whole: &Extent,
        part: Range<usize>,
        spelling: Spelling,
        call: &Option<Arc<Expansion>>,
    ) {
        if text.is_empty() {
            return;
        }
        let bytes = self.value.len()..self.value.len() + text.len();
        let source = whole.with_bytes(whole.bytes.start + part.start..whole.bytes.start + part.end);
        self.segments.push(Segment {
            bytes,
            source,
            spelling,
            whole: whole.clone(),
            call: call.clone(),
        });
        self.value.push_str(text);
    }

    /// Adds the value of the string literal at `literal`, which the lexer has found well formed.
    pub(super) fn push_string(&mut self, literal: &Extent, call: &Option<Arc<Expansion>>) {
        let written = literal.text();
        let (Some(open), Some(end)) = (written.find('"'), written.rfind('"')) else { return };
        let spelling = if open == 0 { Spelling::Quoted } else { Spelling::Raw };
        let is_special = |c| c == '\r' || (c == '\\' && spelling == Spelling::Quoted);
        let mut at = open + 1;
        while at < end {
            let special = written[at..end].find(is_special).map_or(end, |length| at + length);
            self.push_part(&written[at..special], literal, at..special, spelling, call);
            let (value, length) = unescape(&written[special..end]);
            at = special + length;
            self.push_part(&String::from_iter(value), literal, special..at, Spelling::Other, call);
        }
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn unescape(text: &str) -> (Option<char>, usize) {
    let hexadecimal = |digits: Option<&str>| {
        char::from_u32(u32::from_str_radix(&digits?.replace('_', ""), 16).ok()?)
    };
    match text.as_bytes() {
        // rustc reads CRLF as LF.
        [] | [b'\r', ..] => (None, 1),
        [_, b'\n' | b'\r', ..] => {
            (None, text.len() - text[1..].trim_start_matches([' ', '\t', '\n', '\r']).len())
        }
        [_, b'x', ..] => (hexadecimal(text.get(2..4)), 4),
        [_, b'u', ..] => {
            let close = text.find('}').unwrap_or(text.len());
            (hexadecimal(text.get(3..close)), close + 1)
        }
        [_, b'n', ..] => (Some('\n'), 2),
        [_, b'r', ..] => (Some('\r'), 2),
        [_, b't', ..] => (Some('\t'), 2),
        [_, b'0', ..] => (Some('\0'), 2),
        _ => (text[1..].chars().next(), 2),
    }
}
