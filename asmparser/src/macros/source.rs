//! The stack of texts that are being read: files, macro expansions and repeats.

use asmlens_mc::{
    Cause, Diagnostic, Flavor, Span, Text, has_only_carriage_returns, without_byte_order_mark,
};
use bstr::ByteSlice;

use super::repeat::Iterations;
use crate::cursor::Quoted;
use crate::state::State;
use crate::{Cursor, Result, loader};

/// What opening a file costs beyond its text, against the limit on expanded text.
const INCLUDE_COST: usize = 4096;

pub(crate) struct Input {
    /// Lent to the cursor while it reads.
    pub(crate) text: Option<Text>,
    /// Where to go on from.
    pub(crate) offset: usize,
    kind: InputKind,
    /// How many conditionals were open when it began.
    conditionals: usize,
}

enum InputKind {
    File,
    Macro,
    Repeat(Box<Iterations>),
}

impl State {
    pub(crate) fn enter_file(&mut self, text: Text) {
        let offset = text.bytes().len() - without_byte_order_mark(text.bytes()).len();
        let conditionals = self.conditionals.depth();
        self.sources.push(Input { text: Some(text), offset, kind: InputKind::File, conditionals });
    }

    pub(super) fn enter_macro(&mut self, text: Text, call: Span) -> Result<()> {
        self.enter(text, InputKind::Macro, call)
    }

    pub(super) fn enter_repeat(&mut self, mut rounds: Iterations, opener: Span) -> Result<()> {
        let Some(text) = rounds.next(self)? else { return Ok(()) };
        self.enter(text, InputKind::Repeat(Box::new(rounds)), opener)
    }

    fn enter(&mut self, text: Text, kind: InputKind, call: Span) -> Result<()> {
        let limit = self.limits.macro_nesting;
        if self.sources.len() > limit && self.sources.len() - self.open_files() >= limit {
            let message = format!("macros and repeats are nested deeper than the limit of {limit}");
            return Err(self
                .abandon(call, message)
                .with_help("does a macro call itself without end?"));
        }
        self.sources.push(Input {
            text: Some(text),
            offset: 0,
            kind,
            conditionals: self.conditionals.depth(),
        });
        Ok(())
    }

    fn open_files(&self) -> usize {
        self.sources.iter().filter(|source| matches!(source.kind, InputKind::File)).count()
    }

    /// Gives up on all that one statement of the outermost file led to.
    fn abandon(&mut self, span: Span, message: String) -> Box<Diagnostic> {
        self.leave(1);
        Diagnostic::error(Cause::Limit, span, message)
    }

    /// Drops the sources from `depth` on, with the conditionals that they opened.
    fn leave(&mut self, depth: usize) {
        if let Some(source) = self.sources.get(depth) {
            self.conditionals.close_from(source.conditionals, 0);
        }
        self.sources.truncate(depth);
    }

    /// Moves on from a source that has been read to its end.
    pub(crate) fn end_source(&mut self) -> Result<()> {
        let Some(mut source) = self.sources.pop() else { return Ok(()) };
        if !matches!(source.kind, InputKind::File) && self.context.flavor() == Flavor::Gnu {
            for error in self.conditionals.close_from(source.conditionals, self.limits.errors) {
                self.report(error);
            }
        }
        if let InputKind::Repeat(rounds) = &mut source.kind
            && let Some(text) = rounds.next(self)?
        {
            self.sources.push(Input { text: Some(text), offset: 0, ..source });
        }
        Ok(())
    }
}

/// `.exitm`, which also ends a repeat.
pub(crate) fn exit(cursor: &mut Cursor<'_>) -> Result<()> {
    cursor.expect_end()?;
    match cursor.state.sources.iter().rposition(|source| !matches!(source.kind, InputKind::File)) {
        Some(depth) => cursor.state.leave(depth),
        None => cursor.warn(cursor.statement_span(), "`.exitm` outside a macro does nothing"),
    }
    Ok(())
}

/// `.include "path"`
pub(crate) fn include(cursor: &mut Cursor<'_>) -> Result<()> {
    let path_span = cursor.span();
    let path = cursor.string()?;
    cursor.expect_end()?;
    let span = cursor.statement_span();
    cursor.out.include(&cursor.state.context, &path, span);
    let state = &mut *cursor.state;
    let limit = state.limits.include_nesting;
    if state.open_files() > limit {
        let message = format!("includes are nested deeper than the limit of {limit}");
        return Err(state.abandon(span, message).with_help("does a file include itself?"));
    }
    let file = state.with_loader(&path, path_span, |loader, path| loader.load(path))?;
    if has_only_carriage_returns(&file.bytes) {
        let message = format!("the lines of {} end in CR alone", Quoted(&path));
        return Err(Diagnostic::error(Cause::Foreign, path_span, message)
            .with_help("save it with LF or CRLF line ends"));
    }
    state.spend(file.bytes.len().saturating_add(INCLUDE_COST), span)?;
    state.open(&file.name, file.bytes.into(), Some(span)).map(drop)
}

impl State {
    /// Asks the loader about the file that a directive names.
    pub(crate) fn with_loader<T>(
        &mut self,
        path: &[u8],
        span: Span,
        ask: impl FnOnce(&mut dyn loader::Loader, &std::path::Path) -> std::io::Result<T>,
    ) -> Result<T> {
        let answer = match &mut self.loader {
            Some(it) => ask(it.as_mut(), &path.to_path_lossy()).map_err(|error| error.to_string()),
            None => Err("no loader is set".to_owned()),
        };
        answer.map_err(|reason| {
            let message = format!("cannot read {}: {reason}", Quoted(path));
            Diagnostic::error(Cause::MissingFile, span, message)
        })
    }
}
