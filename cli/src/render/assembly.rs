//! Draws a parser's diagnostics where the user typed the text, with the expansions that led there.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;

use asmlens_targets::mc::{Diagnostic, FileId, LineIndex, SourceMap, Span};

use super::{Report, Severity, Snippet};
use crate::status::Status;

/// How many steps of a long chain of expansions are drawn: the innermost, and the outermost one.
const MAX_EXPANSIONS: usize = 6;

/// Draws the diagnostics on standard error, and gives the status that they earn.
pub(crate) fn print(sources: &SourceMap, diagnostics: &[Diagnostic]) -> Status {
    let mut originals = Originals::default();
    for diagnostic in diagnostics {
        let marks = marks(sources, diagnostic);
        marks.iter().for_each(|&(span, _)| originals.load(sources, span));

        let severity = if diagnostic.is_error() { Severity::Error } else { Severity::Warning };
        let mut report = Report::new(severity, &diagnostic.message);
        for (index, (span, label)) in marks.iter().enumerate() {
            match originals.snippet(sources, *span) {
                Some(snippet) if index == 0 => report.primary(snippet, label),
                Some(snippet) => report.secondary(snippet, label),
                None => continue,
            };
        }
        let depth = sources.expansions(diagnostic.span).count();
        if depth > MAX_EXPANSIONS {
            report.note(&format!("not all of the {depth} nested expansions are shown"));
        }
        if let Some(help) = &diagnostic.help {
            report.note(&format!("help: {help}"));
        }
        report.print();
    }
    if diagnostics.iter().any(Diagnostic::is_error) { Status::Findings } else { Status::Clean }
}

/// The places to mark, with their labels. The first is the fault itself.
fn marks(sources: &SourceMap, diagnostic: &Diagnostic) -> Vec<(Span, String)> {
    let span = diagnostic.span;
    let typed = sources.locate(span).map(|at| &sources.file_text(at.file)[at.range]);
    let label = match sources.text(span) {
        text if typed == Some(text) || text.len() > 80 || text.contains(&b'\n') => String::new(),
        text => format!("expands to `{}`", String::from_utf8_lossy(text)),
    };
    let mut marks = vec![(span, label)];
    marks.extend(diagnostic.related.clone());

    let mut expansions: Vec<_> = sources.expansions(span).collect();
    // A macro that calls itself does so from one place.
    expansions.dedup_by_key(|expansion| sources.locate(expansion.call));
    if expansions.len() > MAX_EXPANSIONS {
        expansions.drain(MAX_EXPANSIONS - 1..expansions.len() - 1);
    }
    marks.extend(expansions.iter().map(|expansion| match expansion.name {
        ".include" => (expansion.call, "included from here".into()),
        name => (expansion.call, format!("in this expansion of `{name}`")),
    }));
    marks
}

/// The files that line markers name. The preprocessor has changed their lines, if only in spacing.
#[derive(Default)]
struct Originals {
    files: HashMap<String, Option<(Vec<u8>, LineIndex)>>,
    /// The lines of the texts that the parser read.
    read: HashMap<FileId, LineIndex>,
}

impl Originals {
    fn load(&mut self, sources: &SourceMap, span: Span) {
        /// A line marker may name any file at all.
        const MAX_SIZE: u64 = 16 << 20;
        let Some((location, place)) = sources.locate(span).zip(sources.place(span)) else { return };
        self.read.entry(location.file).or_default();
        self.files.entry(place.file.into()).or_insert_with(|| {
            fs::metadata(place.file).ok().filter(|file| file.is_file() && file.len() < MAX_SIZE)?;
            Some((fs::read(place.file).ok()?, LineIndex::default()))
        });
    }

    /// The text under `span` in its original line if it is there, else in what the parser read.
    fn snippet<'a>(&'a self, sources: &'a SourceMap, span: Span) -> Option<Snippet<'a>> {
        let (location, place) = (sources.locate(span)?, sources.place(span)?);
        let read = sources.file_text(location.file);
        let original = self.files.get(place.file).and_then(Option::as_ref);
        let found = original.and_then(|(original, lines)| {
            Some((&original[..], lines, find_again(read, &location.range, original, place.line)?))
        });
        let (text, lines, range) =
            found.unwrap_or((read, self.read.get(&location.file)?, location.range));
        Some(Snippet { name: place.file.into(), text, lines, range, line: place.line })
    }
}

/// Finds the text at `range` of `read` in a line of `original`, where blanks may differ.
fn find_again(
    read: &[u8],
    range: &Range<usize>,
    original: &[u8],
    line: usize,
) -> Option<Range<usize>> {
    if read == original {
        return Some(range.clone());
    }
    let dense = |text: &[u8]| -> (Vec<usize>, Vec<u8>) {
        text.iter().copied().enumerate().filter(|(_, byte)| !byte.is_ascii_whitespace()).unzip()
    };
    let read_start = memchr::memrchr(b'\n', &read[..range.start]).map_or(0, |at| at + 1);
    let (_, before) = dense(&read[read_start..range.start]);
    let (_, sought) = dense(&read[range.clone()]);

    let mut starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', original).map(|at| at + 1));
    let start = starts.nth(line.checked_sub(1)?)?;
    let (offsets, text) = dense(&original[start..starts.next().unwrap_or(original.len())]);
    let earlier = memchr::memmem::find_iter(&before, &sought).count();
    let at = memchr::memmem::find_iter(&text, &sought).nth(earlier)?;
    let last = offsets.get(at + sought.len().checked_sub(1)?)?;
    Some(start + offsets[at]..start + last + 1)
}
