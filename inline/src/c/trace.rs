//! The way back from preprocessed text to what the user typed.
//!
//! Line markers say which source lines gave a statement. Those lines are expanded again, by an
//! expander that remembers where each token was written, and its tokens are matched with the real
//! ones. All this is done only for a statement that has something to report.

mod align;
mod definitions;
mod expand;
mod file;
mod macro_index;
mod markers;
mod provenance;

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use self::definitions::Definitions;
use self::expand::{Expander, SourceLines};
pub(super) use self::file::{File, Files};
use self::macro_index::MacroIndex;
pub(super) use self::markers::Markers;
pub(super) use self::provenance::{ExpansionId, SourceSpan};
use self::provenance::{ExpansionLog, Provenance, Spelling, Token};
use super::lexer::{Cursor, Kind, Span, raw_tokens};
use crate::block::Location;

/// How many bytes of traces are kept for one translation unit.
const MAX_KEPT: usize = 32 << 20;

/// Traces the statements of one translation unit.
pub(super) struct Tracer {
    text: Arc<File>,
    pub(super) markers: Markers,
    files: Arc<Files>,
    macro_index: OnceLock<MacroIndex>,
    traces: Mutex<Traces>,
}

/// The traces made so far.
#[derive(Default)]
struct Traces {
    /// Findings come in order, and one line may hold many statements.
    last: Option<Arc<Trace>>,
    /// By their lines, as a report comes back to each statement for its text and its fix.
    kept: FxHashMap<Span, Arc<Trace>>,
    size: usize,
}

/// Whole lines of preprocessed text, with the source of each token.
pub(super) struct Trace {
    lines: Span,
    /// Those whose source was found.
    tokens: Vec<(Span, Token)>,
    log: ExpansionLog,
}

/// Tokens that come from one file, under one set of macros.
#[derive(Default)]
struct Run {
    file: Option<usize>,
    /// The lines of the file that they come from.
    lines: Vec<u32>,
    tokens: Vec<(Kind, Span)>,
}

impl Tracer {
    pub(super) fn new(text: Arc<File>, markers: Markers, files: Arc<Files>) -> Self {
        Self { text, markers, files, macro_index: OnceLock::new(), traces: Mutex::default() }
    }

    /// Where the user wrote `span`, which is a part of `whole`.
    pub(super) fn locate(&self, whole: Span, span: Span) -> Location {
        let trace = self.trace(whole);
        trace.range(span).map(|spot| trace.log.location(spot)).unwrap_or_else(|| {
            // The source is gone or has changed, so the preprocessed text must show the place.
            let in_text = self.text.location(span);
            match self.markers.source_line(&self.text, span.start) {
                Some(source) => Location {
                    expanded_at: Some(Box::new(in_text)),
                    ..Location::new(self.markers.files[source.file].path.clone(), source.line, 0)
                },
                None => in_text,
            }
        })
    }

    /// The file and line that the line markers give for `span`.
    pub(super) fn line(&self, span: Span) -> Option<(Arc<Path>, u32)> {
        let source = self.markers.source_line(&self.text, span.start)?;
        Some((self.markers.files[source.file].path.clone(), source.line))
    }

    pub(super) fn is_in_system_header(&self, offset: u32) -> bool {
        self.markers.in_system_header(offset)
    }

    /// Where the name at `span` was written, or else the macro that gave it. This expands nothing.
    pub(super) fn locate_name(&self, span: Span) -> Location {
        let Some(source) = self.markers.source_line(&self.text, span.start) else {
            return self.text.location(span);
        };
        let path = &self.markers.files[source.file].path;
        let in_source = |file: Arc<File>| {
            let (line, name) = (file.line(source.line)?, span.of(&self.text.bytes));
            let tokens = raw_tokens(&file.bytes[..line.end as usize], line.start as usize);
            let words: Vec<_> = tokens
                .filter(|(kind, _)| *kind == Kind::Name)
                .take(64)
                .map(|(_, span)| span)
                .collect();
            let word = words.iter().find(|word| word.of(&file.bytes) == name).or(words.first())?;
            Some(file.location(*word))
        };
        self.files
            .get(path)
            .and_then(in_source)
            .unwrap_or_else(|| Location::new(path.clone(), source.line, 0))
    }

    pub(super) fn trace(&self, span: Span) -> Arc<Trace> {
        let mut traces = self.traces.lock().unwrap_or_else(PoisonError::into_inner);
        let covers =
            |trace: &Arc<Trace>| trace.lines.start <= span.start && span.end <= trace.lines.end;
        let trace = traces.last.take().filter(covers).unwrap_or_else(|| {
            let lines = self.markers.whole_lines(&self.text, span);
            traces.kept.get(&lines).cloned().unwrap_or_else(|| {
                let trace = Arc::new(self.new_trace(lines));
                traces.size += size_of_val(&trace.tokens[..]) + trace.log.size();
                if traces.size <= MAX_KEPT {
                    traces.kept.insert(lines, trace.clone());
                }
                trace
            })
        });
        traces.last.insert(trace).clone()
    }

    fn new_trace(&self, lines: Span) -> Trace {
        let mut trace = Trace { lines, tokens: Vec::new(), log: ExpansionLog::default() };
        let text: &[u8] = &self.text.bytes;
        let mut cursor = Cursor::new(text, lines.start, false);
        let mut run = Run::default();
        while cursor.span.start < lines.end {
            let gap = &text[cursor.previous_end as usize..cursor.span.start as usize];
            if run.tokens.is_empty() || gap.iter().rev().any(|&byte| byte == b'\n') {
                let source = self.markers.source_line(&self.text, cursor.span.start);
                let mut passed = gap.split(|&byte| byte == b'\n');
                // A statement may have an `#include` or a `#define` in the middle.
                if source.map(|it| it.file) != run.file
                    || passed
                        .any(|line| line.starts_with(b"#define") || line.starts_with(b"#undef"))
                {
                    self.add_run(&mut trace, std::mem::take(&mut run));
                }
                run.file = source.map(|it| it.file);
                run.lines.extend(source.map(|it| it.line));
            }
            run.tokens.push((cursor.kind, cursor.bump()));
        }
        self.add_run(&mut trace, run);
        trace
    }

    fn add_run(&self, Trace { tokens, log, .. }: &mut Trace, mut run: Run) {
        if run.file.is_none() {
            // Text without markers is its own source.
            let mut own = |kind, span| log.written(&self.text, true, kind, span, ExpansionId::TOP);
            return tokens.extend(run.tokens.iter().map(|&(kind, span)| (span, own(kind, span))));
        }
        run.lines.sort_unstable();
        run.lines.dedup();
        tokens.extend(self.match_with_source(log, &run).into_iter().flatten());
    }

    /// The tokens of `run` that expanding its lines gives too, each with its counterpart there.
    fn match_with_source(&self, log: &mut ExpansionLog, run: &Run) -> Option<Vec<(Span, Token)>> {
        let output = run.tokens.first()?.1.to(run.tokens.last()?.1);
        let (file, _) = self.source_of(output.start)?;
        let expander = Expander::new(log, Definitions::new(self, output));
        let ours = expander.lines(SourceLines::new(&file, &run.lines)?)?;
        let text: &[u8] = &self.text.bytes;
        let real: Vec<_> = run.tokens.iter().map(|(_, span)| span.of(text)).collect();
        let texts: Vec<_> = ours.iter().map(|token| log.text(token)).collect();
        let (mut matched, mut equal) = (Vec::with_capacity(real.len().min(ours.len())), 0);
        align::align(&real, &texts, |theirs, own, is_equal| {
            equal += usize::from(is_equal);
            let spelling = if is_equal { ours[own].spelling } else { Spelling::Derived };
            matched.push((run.tokens[theirs].1, Token { spelling, ..ours[own] }));
        });
        (2 * equal > real.len().min(texts.len())).then_some(matched)
    }

    /// The file and line that the text at `offset` came from.
    fn source_of(&self, offset: u32) -> Option<(Arc<File>, u32)> {
        let source = self.markers.source_line(&self.text, offset)?;
        Some((self.files.get(&self.markers.files[source.file].path)?, source.line))
    }

    fn macro_index(&self) -> &MacroIndex {
        self.macro_index.get_or_init(|| MacroIndex::new(&self.markers, self.files.clone()))
    }
}

impl Trace {
    /// The innermost stretch of source that gave all of `span`.
    pub(super) fn range(&self, span: Span) -> Option<SourceSpan<'_>> {
        let from = self.tokens.partition_point(|(token, _)| token.end <= span.start);
        let to =
            self.tokens.partition_point(|(token, _)| token.start < span.end.max(span.start + 1));
        let mut inside = self.tokens.get(from..to)?.iter().map(|(at, token)| (*at, token));
        let first = inside.next()?;
        let last = inside.next_back().unwrap_or(first);
        let end = |(at, token): (Span, &Token), offset: u32| -> (Provenance, Option<Span>) {
            self.log.byte(token, offset.clamp(at.start, at.end - 1) - at.start)
        };
        self.log.range([end(first, span.start), end(last, span.end.saturating_sub(1))])
    }

    /// The token that holds `span`.
    fn token(&self, span: Span) -> Option<&(Span, Token)> {
        let index = self.tokens.partition_point(|(token, _)| token.end <= span.start);
        self.tokens.get(index).filter(|(at, _)| at.start <= span.start && span.end <= at.end)
    }

    /// Where the token that holds `span` was written, then the first (`side` 0) or last (1) token
    /// of each macro use that it came through.
    pub(super) fn backtrace(
        &self,
        span: Span,
        side: usize,
    ) -> impl Iterator<Item = SourceSpan<'_>> {
        let all = self.token(span).map(|(_, it)| self.log.backtrace((it.provenance, None), side));
        all.into_iter().flatten().map(|(_, spot)| spot)
    }

    /// Where `span` was written, if it lies in one token that was written just as it reads.
    pub(super) fn verbatim(&self, span: Span) -> Option<SourceSpan<'_>> {
        let (at, token) = self.token(span).filter(|(_, it)| it.spelling == Spelling::Verbatim)?;
        let byte = |offset: u32| self.log.byte(token, offset - at.start).1;
        let first = byte(span.start)?;
        let end = if span.end > span.start { byte(span.end - 1)?.end } else { first.start };
        Some(SourceSpan {
            span: Span { start: first.start, end },
            ..self.log.spot(token.provenance)?
        })
    }
}
