//! Where text came from: files, macro expansions, and spans that lead back to what the user typed.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::Contents;

/// A run of bytes in a [`SourceMap`]: in a file, or in the text that a macro expanded to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The first byte, counted over all the map's text.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// No place at all, as for a symbol that the caller predefined.
    pub const NONE: Self = Self { start: 0, end: 0 };

    /// From the start of this span to the end of a later one in the same text.
    #[must_use]
    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end.max(self.start) }
    }
}

/// One file of a [`SourceMap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(u32);

/// A run of bytes in a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The file.
    pub file: FileId,
    /// Byte offsets in it.
    pub range: Range<usize>,
}

/// A file name, line and column, for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place<'a> {
    /// The file's name.
    pub file: &'a str,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
}

/// One step on the way to a piece of text: a macro call, a repeat or an `.include`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Expansion<'a> {
    /// The macro's name, or the directive: `.irp`, `.irpc`, `.rept` or `.include`.
    pub name: &'a str,
    /// The statement that asked for it.
    pub call: Span,
}

/// Says where a part of an expansion was copied from. It lasts until the next piece starts.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// Where the part starts in the expansion.
    pub offset: u32,
    /// The macro body or the argument that it came from.
    pub origin: Span,
}

/// A shared handle on some of a [`SourceMap`]'s text.
#[derive(Clone, Debug)]
pub struct Text {
    bytes: Arc<Contents>,
    base: u32,
    span: Span,
}

impl Text {
    /// The text itself.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[(self.span.start - self.base) as usize..(self.span.end - self.base) as usize]
    }

    /// Where the text lies in the map.
    pub fn span(&self) -> Span {
        self.span
    }

    /// The part of this text that `span` covers.
    #[must_use]
    pub fn slice(&self, span: Span) -> Self {
        let start = span.start.clamp(self.span.start, self.span.end);
        Self { span: Span { start, end: span.end.clamp(start, self.span.end) }, ..self.clone() }
    }
}

#[derive(Clone, Debug)]
struct Buffer {
    text: Text,
    name: Arc<str>,
    call: Option<Span>,
    kind: BufferKind,
}

#[derive(Clone, Debug)]
enum BufferKind {
    File(OnceLock<Box<Lines>>),
    Expansion(Box<[Piece]>),
}

/// All the text that a parser has read or made.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    buffers: Vec<Buffer>,
}

impl SourceMap {
    /// Adds a file. `None` once the map's 4 GiB are full.
    pub fn add_file(
        &mut self,
        name: &str,
        bytes: impl Into<Contents>,
        include: Option<Span>,
    ) -> Option<Text> {
        self.add(name.into(), bytes.into(), include, BufferKind::File(OnceLock::new()))
    }

    /// Adds text made of `pieces` of earlier text. `None` once the map's 4 GiB are full.
    pub fn add_expansion(
        &mut self,
        name: Arc<str>,
        bytes: Vec<u8>,
        call: Option<Span>,
        pieces: Vec<Piece>,
    ) -> Option<Text> {
        self.add(name, bytes.into(), call, BufferKind::Expansion(pieces.into()))
    }

    fn add(
        &mut self,
        name: Arc<str>,
        bytes: Contents,
        call: Option<Span>,
        kind: BufferKind,
    ) -> Option<Text> {
        // The gap gives the end of each buffer a position of its own, and leaves 0 to `Span::NONE`.
        let start = self.buffers.last().map_or(0, |last| last.text.span.end).checked_add(1)?;
        let end = start.checked_add(u32::try_from(bytes.len()).ok()?)?;
        let text = Text { bytes: Arc::new(bytes), base: start, span: Span { start, end } };
        self.buffers.push(Buffer { text: text.clone(), name, call, kind });
        Some(text)
    }

    fn index(&self, span: Span) -> Option<usize> {
        self.buffers.partition_point(|buffer| buffer.text.base <= span.start).checked_sub(1)
    }

    /// The bytes under `span`, after macro substitution.
    pub fn text(&self, span: Span) -> &[u8] {
        let Some(index) = self.index(span) else { return &[] };
        let text = &self.buffers[index].text;
        let end = span.end.min(text.span.end).saturating_sub(text.base);
        text.bytes.get((span.start - text.base) as usize..end as usize).unwrap_or_default()
    }

    /// Where the user typed the text under `span`: in a macro's body, or in its argument.
    pub fn locate(&self, mut span: Span) -> Option<Location> {
        loop {
            let index = self.index(span)?;
            let buffer = &self.buffers[index];
            let end = span.end.min(buffer.text.span.end).saturating_sub(buffer.text.base);
            let start = (span.start - buffer.text.base).min(end);
            match &buffer.kind {
                BufferKind::File(_) => {
                    let range = start as usize..end as usize;
                    return Some(Location { file: FileId(index as u32), range });
                }
                BufferKind::Expansion(pieces) => span = origin(pieces, start..end)?,
            }
        }
    }

    /// The macro calls, repeats and includes that led to `span`, innermost first.
    pub fn expansions(&self, span: Span) -> impl Iterator<Item = Expansion<'_>> {
        let step = |span| {
            let buffer = &self.buffers[self.index(span)?];
            let is_file = matches!(buffer.kind, BufferKind::File(_));
            let name = if is_file { ".include" } else { &buffer.name };
            Some(Expansion { name, call: buffer.call? })
        };
        std::iter::successors(step(span), move |inner| step(inner.call))
    }

    /// The statement outside every macro and include that led to `span`.
    pub fn outermost(&self, span: Span) -> Span {
        self.expansions(span).last().map_or(span, |expansion| expansion.call)
    }

    /// The name that a file was added under.
    pub fn file_name(&self, file: FileId) -> &str {
        &self.buffers[file.0 as usize].name
    }

    /// A file's contents.
    pub fn file_text(&self, file: FileId) -> &[u8] {
        self.buffers[file.0 as usize].text.bytes()
    }

    /// The line and column at which the user typed `span`, following preprocessor line markers.
    pub fn place(&self, span: Span) -> Option<Place<'_>> {
        let Location { file, range } = self.locate(span)?;
        let buffer = &self.buffers[file.0 as usize];
        let BufferKind::File(lines) = &buffer.kind else { return None };
        let text = buffer.text.bytes();
        let lines = lines.get_or_init(|| Box::new(Lines::of(text)));
        let row = lines.starts.partition_point(|&start| start as usize <= range.start) - 1;
        let before = String::from_utf8_lossy(&text[lines.starts[row] as usize..range.start]);
        let column = before.trim_start_matches('\u{feff}').chars().count() + 1;
        let marker = lines.markers[..lines.markers.partition_point(|m| m.row < row)].last();
        Some(match marker.filter(|marker| !marker.file.is_empty()) {
            Some(marker) => {
                Place { file: &marker.file, line: marker.line + (row - marker.row - 1), column }
            }
            None => Place { file: &buffer.name, line: row + 1, column },
        })
    }
}

/// Maps a range of an expansion to the argument that holds all of it, else to the body.
fn origin(pieces: &[Piece], range: Range<u32>) -> Option<Span> {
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

#[derive(Clone, Debug)]
struct Lines {
    starts: Vec<u32>,
    markers: Vec<Marker>,
}

/// `# LINE "FILE"`, as the C preprocessor writes it.
#[derive(Clone, Debug)]
struct Marker {
    row: usize,
    line: usize,
    file: String,
}

impl Lines {
    fn of(text: &[u8]) -> Self {
        let breaks = memchr::memchr_iter(b'\n', text).map(|at| at as u32 + 1);
        let starts: Vec<u32> = std::iter::once(0).chain(breaks).collect();
        let marker = |(row, &start): (usize, &u32)| Marker::parse(row, &text[start as usize..]);
        Self { markers: starts.iter().enumerate().filter_map(marker).collect(), starts }
    }
}

impl Marker {
    fn parse(row: usize, text: &[u8]) -> Option<Self> {
        let text = text.strip_prefix(b"#")?;
        let text = String::from_utf8_lossy(text.split(|&byte| byte == b'\n').next()?);
        let (line, rest) = text.trim_start_matches("line").trim_start().split_once(" \"")?;
        let file = rest.rsplit_once('"')?.0.replace("\\\"", "\"").replace("\\\\", "\\");
        Some(Self { row, line: line.parse::<u32>().ok()? as usize, file })
    }
}
