//! Expansions, kept as a body and what filled its holes.
//!
//! Their text is needed while it is read, and seldom again. So it is dropped, and rebuilt on demand.

use std::ops::Range;
use std::sync::Arc;

use super::{Span, Text};

/// The body of a macro or repeat, and the holes that each expansion fills.
#[doc(hidden)]
#[derive(Debug)]
pub struct Pattern {
    name: Arc<str>,
    body: Text,
    holes: Vec<Hole>,
    /// How many holes each filling has.
    uses: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
struct Hole {
    start: u32,
    end: u32,
    filling: usize,
}

impl Pattern {
    /// A body with no holes yet. `name` is what [`Expansion`](super::Expansion) will call it.
    pub fn new(name: Arc<str>, body: Text) -> Self {
        Self { name, body, holes: Vec::new(), uses: Vec::new() }
    }

    /// Makes a hole of `range` of the body, for the filling with this index. With no such filling,
    /// it is left empty. The range is cut to what lies in the body after the last hole.
    pub fn add_hole(&mut self, range: Range<usize>, filling: usize) {
        let length = self.body.bytes().len();
        let start = range.start.clamp(self.holes.last().map_or(0, |it| it.end as usize), length);
        let end = range.end.clamp(start, length) as u32;
        self.holes.push(Hole { start: start as u32, end, filling });
        self.uses.resize(self.uses.len().max(filling + 1), 0);
        self.uses[filling] += 1;
    }

    /// How many holes there are.
    pub fn hole_count(&self) -> usize {
        self.holes.len()
    }

    /// The most bytes that an expansion can take, if its fillings have these lengths.
    pub fn largest_size(&self, lengths: impl IntoIterator<Item = usize>) -> usize {
        let sizes = lengths.into_iter().zip(&self.uses).map(|(it, &uses)| it.saturating_mul(uses));
        sizes.fold(self.body.bytes().len(), usize::saturating_add)
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }
}

/// The fillings of all expansions, end to end.
#[derive(Clone, Debug, Default)]
pub(super) struct Fillings {
    text: Vec<u8>,
    entries: Vec<Filling>,
}

#[derive(Clone, Copy, Debug)]
struct Filling {
    start: u32,
    end: u32,
    origin: Span,
}

/// Says where a part of an expansion was copied from. It lasts until the next piece starts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    offset: u32,
    origin: Span,
}

impl Fillings {
    /// Stores one expansion's fillings, and says which entries they are.
    pub(super) fn add<'a>(
        &mut self,
        fillings: impl Iterator<Item = (&'a [u8], Span)>,
    ) -> Option<Range<u32>> {
        let first = self.entries.len().try_into().ok()?;
        self.text.truncate(self.entries.last().map_or(0, |last| last.end as usize));
        for (text, origin) in fillings {
            let start = self.text.len().try_into().ok()?;
            self.text.extend_from_slice(text);
            self.entries.push(Filling { start, end: self.text.len().try_into().ok()?, origin });
        }
        // Padding, so that `copy` can move a fixed number of bytes at the end too.
        self.text.extend_from_slice(&[0; SHORT]);
        Some(first..self.entries.len().try_into().ok()?)
    }

    fn get(&self, entries: &Range<u32>) -> &[Filling] {
        &self.entries[entries.start as usize..entries.end as usize]
    }

    /// The text of `pattern` with these entries in its holes.
    pub(super) fn fill(&self, pattern: &Pattern, entries: &Range<u32>) -> Vec<u8> {
        let (body, fillings) = (pattern.body.bytes(), self.get(entries));
        let size = pattern.largest_size(fillings.iter().map(|it| (it.end - it.start) as usize));
        // Not zeros, for which glibc's `calloc` would bypass the thread cache.
        let (mut text, mut length, mut copied) = (vec![b' '; size + SHORT], 0, 0);
        for hole in &pattern.holes {
            length += copy(&mut text[length..], body, copied, hole.start);
            if let Some(filling) = fillings.get(hole.filling) {
                length += copy(&mut text[length..], &self.text, filling.start, filling.end);
            }
            copied = hole.end;
        }
        length += copy(&mut text[length..], body, copied, body.len() as u32);
        text.truncate(length);
        text
    }

    /// Where each part of that text came from: the body, a filling, the body, and so on.
    pub(super) fn pieces(&self, pattern: &Pattern, entries: &Range<u32>) -> Vec<Piece> {
        let (body, fillings) = (pattern.body.span(), self.get(entries));
        let in_body = |start, end| Span { start: body.start + start, end: body.start + end };
        let (mut pieces, mut offset, mut copied) = (Vec::new(), 0, 0);
        for hole in &pattern.holes {
            pieces.push(Piece { offset, origin: in_body(copied, hole.start) });
            offset += hole.start - copied;
            let filling = fillings.get(hole.filling);
            let typed = filling.map(|it| it.origin).filter(|&origin| origin != Span::NONE);
            pieces.push(Piece { offset, origin: typed.unwrap_or(in_body(hole.start, hole.end)) });
            offset += filling.map_or(0, |it| it.end - it.start);
            copied = hole.end;
        }
        pieces.push(Piece { offset, origin: in_body(copied, body.end - body.start) });
        pieces
    }
}

const SHORT: usize = 32;

/// Copies a part of `source`, and gives its length. Most are short, and a copy of a fixed size
/// needs no call, so `out` may get more than the part.
#[inline(always)]
fn copy(out: &mut [u8], source: &[u8], start: u32, end: u32) -> usize {
    let (start, length) = (start as usize, (end - start) as usize);
    match (out.first_chunk_mut::<SHORT>(), source.get(start..start + SHORT)) {
        (Some(out), Some(chunk)) if length <= SHORT => out.copy_from_slice(chunk),
        _ => copy_long(&mut out[..length], &source[start..][..length]),
    }
    length
}

/// Apart, or the optimiser merges the two kinds of copy into one call.
#[inline(never)]
fn copy_long(out: &mut [u8], part: &[u8]) {
    out.copy_from_slice(part);
}

/// Maps a range of an expansion to the argument that holds all of it, else to the body.
pub(super) fn origin(pieces: &[Piece], range: Range<u32>) -> Option<Span> {
    let at = |offset: u32| pieces.partition_point(|piece| piece.offset <= offset).checked_sub(1);
    let within = |index: usize, offset: u32| {
        let Piece { offset: start, origin } = pieces[index];
        origin.start.saturating_add(offset - start).min(origin.end)
    };
    let first = at(range.start)?;
    let last = at(range.end.saturating_sub(1).max(range.start))?;
    let (mut start, mut end) = (within(first, range.start), within(last, range.end));
    if first != last {
        // Pieces alternate: body, argument, body. An argument stands in the gap between two.
        if first % 2 == 1 {
            start = pieces[first - 1].origin.end;
        }
        if last % 2 == 1 {
            end = pieces.get(last + 1).map_or(start, |next| next.origin.start);
        }
    }
    Some(Span { start, end: end.max(start) })
}

/// Maps a range of an argument that lost blanks, comments or quotes on its way into `text`, so that
/// offsets in it are not those of what was `typed`.
pub(super) fn within_argument<'a>(
    pieces: &[Piece],
    text: &[u8],
    range: &Range<u32>,
    typed: impl FnOnce(Span) -> &'a [u8],
) -> Option<Span> {
    /// Keeps many look-ups in one huge argument from taking quadratic time.
    const FARTHEST: usize = 16 << 10;
    let index = pieces.partition_point(|piece| piece.offset <= range.start).checked_sub(1)?;
    let (Piece { offset, origin }, end) = (pieces[index], pieces.get(index + 1)?.offset);
    let is_shortened = index % 2 == 1 && end - offset < origin.end - origin.start;
    let copy = &text[offset as usize..range.end as usize];
    if !is_shortened || range.is_empty() || range.end > end || copy.len() > FARTHEST {
        return None;
    }
    let (typed, mut start, mut at) = (typed(origin), 0, 0);
    for (index, &byte) in copy.iter().enumerate() {
        at += loop {
            at += match &typed[at..] {
                [b'/', b'*', rest @ ..] if !copy[index..].starts_with(b"/*") => {
                    memchr::memmem::find(rest, b"*/")? + 4
                }
                [first, ..] if *first == byte => break 1,
                _ if byte == b' ' => break 0,
                [b' ' | b'\t' | b'"' | b'<' | b'>' | b'!', ..] => 1,
                _ => return None,
            };
        };
        if index == (range.start - offset) as usize {
            start = at.saturating_sub(1);
        }
    }
    Some(Span { start: origin.start + start as u32, end: origin.start + at as u32 })
}
