//! Where text came from: files, macro expansions, and spans that lead back to what the user typed.

mod lines;
mod original;
mod pattern;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use self::lines::{Found, Lines};
pub use self::original::Original;
pub use self::pattern::Pattern;
use self::pattern::{Fillings, Piece};
use crate::Contents;

/// A run of bytes in a [`SourceMap`]: in a file, or in the text that a macro expanded to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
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
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct FileId(u32);

/// A run of bytes in a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Location {
    /// The file.
    pub file: FileId,
    /// Byte offsets in it.
    pub range: Range<usize>,
}

/// A file name, line and column, for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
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
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Expansion<'a> {
    /// The macro's name, or the directive: `.irp`, `.irpc`, `.rept` or `.include`.
    pub name: &'a str,
    /// The statement that asked for it.
    pub call: Span,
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
    span: Span,
    call: Option<Span>,
    kind: BufferKind,
}

#[derive(Clone, Debug)]
enum BufferKind {
    File(u32),
    Expansion(Instance),
}

#[derive(Clone, Debug)]
struct File {
    name: String,
    text: Text,
    lines: OnceLock<Lines>,
}

#[derive(Clone, Debug)]
struct Instance {
    pattern: Arc<Pattern>,
    fillings: Range<u32>,
    expanded: OnceLock<Box<ExpandedText>>,
}

#[derive(Clone, Debug)]
struct ExpandedText {
    text: Vec<u8>,
    pieces: Vec<Piece>,
}

/// All the text that a parser has read or made.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    buffers: Vec<Buffer>,
    files: Vec<File>,
    fillings: Fillings,
    originals: Option<original::OriginalLoader>,
    /// The size of the files that no other includes.
    own_bytes: usize,
}

impl SourceMap {
    /// Adds a file. `None` once the map's 4 GiB are full.
    pub fn add_file(
        &mut self,
        name: &str,
        bytes: impl Into<Contents>,
        include: Option<Span>,
    ) -> Option<Text> {
        let text = self.add(bytes.into(), include, BufferKind::File(self.files.len() as u32))?;
        self.own_bytes += if include.is_none() { text.bytes().len() } else { 0 };
        self.files.push(File { name: name.into(), text: text.clone(), lines: OnceLock::new() });
        Some(text)
    }

    /// Lets places be found in the files that line markers name, which `read` gives.
    #[doc(hidden)]
    pub fn set_originals(
        &mut self,
        read: impl Fn(&str) -> Option<Vec<u8>> + Send + Sync + 'static,
    ) {
        self.originals = Some(original::OriginalLoader(Arc::new(read)));
    }

    /// How many bytes it covers, those of expansions included.
    pub fn size(&self) -> usize {
        self.buffers.last().map_or(0, |last| last.span.end as usize)
    }

    pub(crate) fn own_bytes(&self) -> usize {
        self.own_bytes
    }

    /// Adds what `pattern` expands to. `None` once the map's 4 GiB are full.
    ///
    /// Each filling comes with where it was typed, or with [`Span::NONE`] if it was made up.
    #[doc(hidden)]
    pub fn add_expansion<'a>(
        &mut self,
        pattern: &Arc<Pattern>,
        fillings: impl IntoIterator<Item = (&'a [u8], Span)>,
        call: Span,
    ) -> Option<Text> {
        let fillings = self.fillings.add(fillings.into_iter())?;
        let text = self.fillings.fill(pattern, &fillings);
        let filled = Instance { pattern: pattern.clone(), fillings, expanded: OnceLock::new() };
        self.add(text.into(), Some(call), BufferKind::Expansion(filled))
    }

    fn add(&mut self, bytes: Contents, call: Option<Span>, kind: BufferKind) -> Option<Text> {
        // The gap gives the end of each buffer a position of its own, and leaves 0 to `Span::NONE`.
        let start = self.buffers.last().map_or(0, |last| last.span.end).checked_add(1)?;
        let span = Span { start, end: start.checked_add(u32::try_from(bytes.len()).ok()?)? };
        self.buffers.push(Buffer { span, call, kind });
        Some(Text { bytes: Arc::new(bytes), base: start, span })
    }

    /// The buffer in which `span` starts, and the offsets in it that `span` covers.
    fn find(&self, span: Span) -> Option<(&Buffer, Range<u32>)> {
        let count = self.buffers.partition_point(|buffer| buffer.span.start <= span.start);
        let buffer = self.buffers[..count].last()?;
        let end = span.end.min(buffer.span.end).saturating_sub(buffer.span.start);
        Some((buffer, (span.start - buffer.span.start).min(end)..end))
    }

    fn remake<'a>(
        &self,
        Instance { pattern, fillings, expanded }: &'a Instance,
    ) -> &'a ExpandedText {
        expanded.get_or_init(|| {
            let text = self.fillings.fill(pattern, fillings);
            Box::new(ExpandedText { text, pieces: self.fillings.pieces(pattern, fillings) })
        })
    }

    /// The bytes under `span`, after macro substitution.
    pub fn text(&self, span: Span) -> &[u8] {
        let Some((buffer, range)) = self.find(span) else { return &[] };
        let text = match &buffer.kind {
            BufferKind::File(index) => self.file_text(FileId(*index)),
            BufferKind::Expansion(filled) => &self.remake(filled).text,
        };
        &text[range.start as usize..range.end as usize]
    }

    /// The text from `start` on, if that is in the file that was added last.
    #[inline]
    pub(crate) fn in_last_file(&self, start: u32) -> &[u8] {
        let rest = |file: &'_ File| Some(start.checked_sub(file.text.base)? as usize..);
        self.files.last().and_then(|file| file.text.bytes.get(rest(file)?)).unwrap_or_default()
    }

    /// Where the user typed the text under `span`: in a macro's body, or in its argument.
    pub fn locate(&self, mut span: Span) -> Option<Location> {
        loop {
            let (buffer, range) = self.find(span)?;
            match &buffer.kind {
                BufferKind::File(index) => {
                    let range = range.start as usize..range.end as usize;
                    return Some(Location { file: FileId(*index), range });
                }
                BufferKind::Expansion(filled) => {
                    let ExpandedText { text, pieces } = self.remake(filled);
                    span = pattern::within_argument(pieces, text, &range, |it| self.text(it))
                        .or_else(|| pattern::origin(pieces, range))?;
                }
            }
        }
    }

    /// The span of some bytes of a file.
    pub fn span_of(&self, Location { file, range }: &Location) -> Span {
        let base = self.files[file.0 as usize].text.span().start;
        Span { start: base + range.start as u32, end: base + range.end as u32 }
    }

    /// The macro calls, repeats and includes that led to `span`, innermost first.
    pub fn expansions(&self, span: Span) -> impl Iterator<Item = Expansion<'_>> {
        let step = |span| {
            let (buffer, _) = self.find(span)?;
            let name = match &buffer.kind {
                BufferKind::File(_) => ".include",
                BufferKind::Expansion(filled) => filled.pattern.name(),
            };
            Some(Expansion { name, call: buffer.call? })
        };
        std::iter::successors(step(span), move |inner| step(inner.call))
    }

    /// The statement outside every macro and include that led to `span`.
    pub fn outermost(&self, span: Span) -> Span {
        self.expansions(span).last().map_or(span, |expansion| expansion.call)
    }

    /// Every file, in the order added. One that is included twice is there twice.
    pub fn files(&self) -> impl ExactSizeIterator<Item = FileId> + use<> {
        (0..self.files.len() as u32).map(FileId)
    }

    /// The name that a file was added under.
    pub fn file_name(&self, file: FileId) -> &str {
        &self.files[file.0 as usize].name
    }

    /// A file's contents.
    pub fn file_text(&self, file: FileId) -> &[u8] {
        self.files[file.0 as usize].text.bytes()
    }

    /// The line and column at which the user typed `span`, following preprocessor line markers.
    pub fn place(&self, span: Span) -> Option<Place<'_>> {
        let (place, original) = self.trace(span)?;
        let column = original.and_then(|(original, range)| match range {
            Some(range) => Some(original.lines.column(&original.text, range.start) as usize),
            None => original.first_column(place.line),
        });
        Some(Place { column: column.unwrap_or(place.column), ..place })
    }

    /// The bytes of `span` in the file that a line marker names, unless the preprocessor made them.
    #[doc(hidden)]
    pub fn in_original(&self, span: Span) -> Option<(&Original, Range<usize>)> {
        let (original, range) = self.trace(span)?.1?;
        Some((original, range?))
    }

    /// The file that a line marker names for `span`, and where the line starts there.
    #[doc(hidden)]
    pub fn line_in_original(&self, span: Span) -> Option<(&Original, usize)> {
        let (place, found) = self.trace(span)?;
        let original = found?.0;
        Some((original, original.lines.line(&original.text, place.line.try_into().ok()?)?.start))
    }

    fn trace(&self, span: Span) -> Option<(Place<'_>, Option<Found<'_>>)> {
        let Location { file, range } = self.locate(span)?;
        let File { name, text, lines } = &self.files[file.0 as usize];
        let lines = lines.get_or_init(|| Lines::of(text.bytes()));
        Some(lines.trace(name, text.bytes(), range, self.originals.as_ref()))
    }
}
