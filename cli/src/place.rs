//! Places in assembly, for tables and JSON.

use std::fmt;

use asmlens_targets::mc::{SourceMap, Span};

/// Where the user typed some text.
#[derive(serde::Serialize)]
pub(crate) struct Place<'a> {
    file: &'a str,
    pub(crate) line: usize,
    column: usize,
}

impl<'a> Place<'a> {
    pub(crate) fn of(sources: &'a SourceMap, span: Span) -> Option<Self> {
        sources.place(span).map(|it| Self { file: it.file, line: it.line, column: it.column })
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
