//! The few lines that a report shows, made safe for a terminal.
//!
//! codespan-reporting wants whole files of UTF-8. Ours may be huge, or not text at all, so it gets
//! these excerpts, which keep the real line and column numbers.

use std::collections::BTreeMap;
use std::ops::Range;

use codespan_reporting::files::{Error, Files};

use super::Snippet;
use crate::terminal;

/// A line that is longer than this many bytes is clipped around its first mark.
const MAX_LINE: usize = 240;
/// A mark is cut off after this many lines.
const MAX_LINES_IN_MARK: usize = 40;

pub(super) struct Excerpts(Vec<Excerpt>);

struct Excerpt {
    name: String,
    text: String,
    lines: Vec<Line>,
}

struct Line {
    number: usize,
    /// Where it is in the excerpt.
    range: Range<usize>,
    /// How many characters are clipped from its start, less the ellipsis.
    clipped: usize,
    /// For each character and for the end: the offset in the source's line, and in the excerpt.
    offsets: Vec<(usize, usize)>,
}

/// By its number, the bytes of a line of the source, and the offset in it to keep in view.
type Wanted = BTreeMap<usize, (Range<usize>, Option<usize>)>;
/// A line number, and an offset in that line.
type Point = (usize, usize);

impl Excerpts {
    /// The excerpts, and each snippet's place in them.
    pub(super) fn of(snippets: &[&Snippet<'_>]) -> (Self, Vec<(usize, Range<usize>)>) {
        let mut files: Vec<(&Snippet<'_>, Wanted)> = Vec::new();
        let mut marks = Vec::new();
        for &snippet in snippets {
            let same = |(first, _): &(&Snippet<'_>, _)| {
                first.name == snippet.name && std::ptr::eq(first.text, snippet.text)
            };
            let file = files.iter().position(same).unwrap_or_else(|| {
                files.push((snippet, Wanted::new()));
                files.len() - 1
            });
            marks.push((file, want_lines(snippet, &mut files[file].1)));
        }
        let excerpts: Vec<_> =
            files.iter().map(|(first, wanted)| Excerpt::new(first, wanted)).collect();
        let place = |(file, [start, end]): (usize, [Point; 2])| {
            (file, excerpts[file].offset(start)..excerpts[file].offset(end))
        };
        let places = marks.into_iter().map(place).collect();
        (Self(excerpts), places)
    }
}

/// Asks for the snippet's lines and the next, which is drawn if another mark follows it.
fn want_lines(snippet: &Snippet<'_>, wanted: &mut Wanted) -> [Point; 2] {
    let text = snippet.text;
    let start = snippet.range.start.min(text.len());
    let marked = &text[start..snippet.range.end.clamp(start, text.len())];
    let end = start + marked.strip_suffix(b"\n").unwrap_or(marked).len();
    let own_number = snippet.lines.line_of(text, start);
    let first = (snippet.line.max(1), start - snippet.lines.line_around(text, start).start);
    let mut last = first;
    let lines = (own_number..).map_while(|number| snippet.lines.line(text, number));
    for (number, line) in (first.0..).zip(lines.take(MAX_LINES_IN_MARK)) {
        let (_, focus) = wanted.entry(number).or_insert((line.clone(), None));
        if line.start > end {
            break;
        }
        focus.get_or_insert(start.saturating_sub(line.start));
        last = (number, end.min(line.end) - line.start);
    }
    [first, last]
}

impl Excerpt {
    fn new(source: &Snippet<'_>, wanted: &Wanted) -> Self {
        let name = terminal::printable(source.name.as_bytes()).into_owned();
        let mut excerpt = Self { name, text: String::new(), lines: Vec::new() };
        for (&number, (line, focus)) in wanted {
            excerpt.add_line(number, source, line.clone(), focus.unwrap_or(0));
        }
        excerpt
    }

    fn add_line(&mut self, number: usize, source: &Snippet<'_>, bytes: Range<usize>, focus: usize) {
        let line = &source.text[bytes.clone()];
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let from = if line.len() > MAX_LINE { focus.saturating_sub(MAX_LINE / 3) } else { 0 };
        let is_within_character = |at: &usize| line.get(*at).is_some_and(|byte| byte >> 6 == 0b10);
        let from =
            from + (from..from + 3).take_while(|at| from > 0 && is_within_character(at)).count();
        let clipped = source.lines.column(source.text, bytes.start + from) as usize - 1;
        let (start, mut offsets, mut end) = (self.text.len(), Vec::new(), line.len());
        // Checking that bytes are UTF-8 reads all that it is given.
        let shown = &line[from.min(end)..end.min(from + MAX_LINE + 4)];
        for (offset, character) in characters(shown) {
            let offset = from + offset;
            if offset >= from + MAX_LINE {
                end = offset;
                break;
            }
            if offsets.is_empty() && clipped > 0 {
                self.text.push('…');
            }
            offsets.push((offset, self.text.len()));
            self.text.push(character);
        }
        offsets.push((end, self.text.len()));
        self.text += if end < line.len() { "…\n" } else { "\n" };
        let (range, clipped) = (start..self.text.len(), clipped.saturating_sub(1));
        self.lines.push(Line { number, range, clipped, offsets });
    }

    fn line(&self, index: usize) -> Result<&Line, Error> {
        let found = self.lines.iter().find(|line| line.number == index + 1);
        found.ok_or(Error::LineTooLarge { given: index, max: 0 })
    }

    fn offset(&self, (number, offset): Point) -> usize {
        let Ok(Line { offsets, .. }) = self.line(number - 1) else { return 0 };
        offsets[offsets.partition_point(|&(at, _)| at < offset).min(offsets.len() - 1)].1
    }
}

/// The characters to show, with their offsets. Each that is unsafe, and each stray byte, is U+FFFD.
fn characters(line: &[u8]) -> impl Iterator<Item = (usize, char)> {
    let mut offset = 0;
    let sized = line.utf8_chunks().flat_map(|chunk| {
        let valid = chunk.valid().chars().map(|character| (character.len_utf8(), character));
        valid.chain(chunk.invalid().iter().map(|_| (1, char::REPLACEMENT_CHARACTER)))
    });
    sized.filter_map(move |(size, character)| {
        offset += size;
        let is_unsafe = character != '\t' && terminal::is_unprintable(character);
        let shown = if is_unsafe { char::REPLACEMENT_CHARACTER } else { character };
        ((offset, character) != (size, '\u{feff}')).then_some((offset - size, shown))
    })
}

impl<'a> Files<'a> for Excerpts {
    type FileId = usize;
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, file: usize) -> Result<&'a str, Error> {
        Ok(&self.0[file].name)
    }

    fn source(&'a self, file: usize) -> Result<&'a str, Error> {
        Ok(&self.0[file].text)
    }

    fn line_index(&'a self, file: usize, offset: usize) -> Result<usize, Error> {
        let line = self.0[file].lines.iter().rfind(|line| line.range.start <= offset);
        line.map(|line| line.number - 1).ok_or(Error::IndexTooLarge { given: offset, max: 0 })
    }

    fn line_range(&'a self, file: usize, index: usize) -> Result<Range<usize>, Error> {
        Ok(self.0[file].line(index)?.range.clone())
    }

    fn column_number(&'a self, file: usize, index: usize, offset: usize) -> Result<usize, Error> {
        let (line, text) = (self.0[file].line(index)?, &self.0[file].text);
        Ok(1 + line.clipped + text[line.range.start..offset].chars().count())
    }
}
