//! Draws a parser's diagnostics where the user typed the text, with the expansions that led there.

use std::collections::HashMap;

use asmlens_targets::mc::{Diagnostic, FileId, LineIndex, SourceMap, Span};

use super::{Report, Severity, Snippet};
use crate::status::Status;

/// How many steps of a long chain of expansions are drawn: the innermost, and the outermost one.
const MAX_EXPANSIONS: usize = 6;

/// Draws the diagnostics on standard error, and gives the status that they earn.
pub(crate) fn print(sources: &SourceMap, diagnostics: &[Diagnostic]) -> Status {
    let mut indexes = HashMap::<_, LineIndex>::new();
    for diagnostic in diagnostics {
        let marks = marks(sources, diagnostic);
        for location in marks.iter().filter_map(|&(span, _)| sources.locate(span)) {
            indexes.entry(location.file).or_default();
        }

        let severity = if diagnostic.is_error() { Severity::Error } else { Severity::Warning };
        let mut report = Report::new(severity, &diagnostic.message);
        for (index, (span, label)) in marks.iter().enumerate() {
            match snippet(sources, &indexes, *span) {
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

/// The text under `span` in its original line if it is there, else in what the parser read.
fn snippet<'a>(
    sources: &'a SourceMap,
    indexes: &'a HashMap<FileId, LineIndex>,
    span: Span,
) -> Option<Snippet<'a>> {
    let (location, place) = (sources.locate(span)?, sources.place(span)?);
    let (text, lines, range) = match sources.in_original(span) {
        Some((original, range)) => (&original.text[..], &original.lines, range),
        None => (sources.file_text(location.file), indexes.get(&location.file)?, location.range),
    };
    Some(Snippet { name: place.file.into(), text, lines, range, line: place.line })
}
