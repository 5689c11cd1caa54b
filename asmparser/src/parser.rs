//! The parser as its users see it.

use std::fmt;
use std::sync::Arc;

use asmlens_mc::{
    Cause, Contents, Context, Diagnostic, Expr, Flavor, Mode, ObjectFormat, Span, Streamer,
};

use crate::state::State;
use crate::syntax::SourceFile;
use crate::{Cursor, Dialect, Limits, Loader, Result, TargetParser};

/// Reads one assembly input, whole or in fragments that share their state.
pub struct Parser {
    state: State,
    /// Defined, but not yet announced to a streamer.
    predefined: Vec<(String, i64)>,
}

impl Parser {
    /// A parser at the start of the text section, with no loader.
    pub fn new(format: ObjectFormat, dialect: Dialect) -> Self {
        Self { state: State::new(format, dialect), predefined: Vec::new() }
    }

    /// Lets `.include` and `.incbin` find files.
    pub fn set_loader(&mut self, loader: impl Loader + 'static) {
        self.state.loader = Some(Box::new(loader));
    }

    /// Takes the loader back, to wrap it in another.
    #[doc(hidden)]
    pub fn take_loader(&mut self) -> Option<Box<dyn Loader>> {
        self.state.loader.take()
    }

    /// A parser with the settings of this one, which has been fed nothing, but with no loader.
    #[doc(hidden)]
    pub fn with_same_settings(&self) -> Self {
        let State { context, dialect, limits, custom_directives, is_in_function, .. } = &self.state;
        let mut state = State::new(context.format(), *dialect);
        (state.context, state.custom_directives) = (context.clone(), custom_directives.clone());
        (state.limits, state.is_in_function) = (*limits, *is_in_function);
        Self { state, predefined: self.predefined.clone() }
    }

    /// The lossless view of `text`, with this parser's comments and separators.
    pub fn syntax<'a>(&self, text: &'a [u8]) -> SourceFile<'a> {
        SourceFile::new(text, &self.state.dialect)
    }

    /// Lets columns be found in the files that line markers name, which `read` gives.
    #[doc(hidden)]
    pub fn set_originals(
        &mut self,
        read: impl Fn(&str) -> Option<Vec<u8>> + Send + Sync + 'static,
    ) {
        self.state.context.sources_mut().set_originals(read);
    }

    /// Changes the limits.
    pub fn set_limits(&mut self, limits: Limits) {
        self.state.limits = limits;
    }

    /// Follows another assembler where the two differ.
    pub fn set_flavor(&mut self, flavor: Flavor) {
        self.state.context.set_flavor(flavor);
    }

    /// Changes the syntax or instruction set, as a command-line option would.
    pub fn set_mode(&mut self, mode: Mode) {
        self.state.context.set_mode(mode);
    }

    /// Says whether the next fragments stand inside a compiler's function, as inline asm does.
    ///
    /// There, `.cfi_*` directives need no `.cfi_startproc` of their own.
    pub fn set_in_function(&mut self, is_in_function: bool) {
        self.state.is_in_function = is_in_function;
    }

    /// Gives a symbol a value before the next fragment, as `--defsym` does.
    pub fn define(&mut self, name: &str, value: i64) {
        self.predefined.push((name.to_owned(), value));
    }

    /// Adds a directive, or replaces one. `handler` gets the cursor just after the name.
    pub fn add_directive(
        &mut self,
        name: &str,
        handler: impl Fn(&mut Cursor<'_>) -> Result<()> + Send + Sync + 'static,
    ) {
        let name = format!(".{}", name.trim_start_matches('.').to_ascii_lowercase());
        self.state.custom_directives.insert(name, Arc::new(handler));
    }

    /// Reads one fragment, and gives the span of its text.
    pub fn feed(
        &mut self,
        name: &str,
        text: impl Into<Contents>,
        target: &mut (impl TargetParser + ?Sized),
        streamer: &mut dyn Streamer,
    ) -> Span {
        self.announce_predefined(streamer);
        let state = &mut self.state;
        // LLVM starts a new parser for each asm statement, so `\@` counts from zero again.
        if state.is_in_function && state.context.flavor() == Flavor::Llvm {
            state.macros.calls = 0;
        }
        let first = state.diagnostics.len();
        let span = state.open(name, text.into(), None).map_err(|error| state.report(*error));
        while !state.stopped
            && let Some(source) = state.sources.last_mut()
            && let Some(text) = source.text.take()
        {
            let (offset, depth) = (source.offset, state.sources.len());
            match Cursor::new(&text, state, streamer).read_statements(offset, target) {
                Some(offset) if state.sources.len() > depth => {
                    let source = &mut state.sources[depth - 1];
                    (source.text, source.offset) = (Some(text), offset);
                }
                Some(_) => {}
                None => state.end_source().unwrap_or_else(|error| state.report(*error)),
            }
        }
        state.sources.clear();
        let (span, lines) =
            (span.unwrap_or(Span::NONE), std::mem::take(&mut state.preprocessor_lines));
        if let Some(diagnostic) = lines.diagnostic(name, state.context.sources().text(span))
            && !state.is_in_function
        {
            // It explains those that follow.
            state.diagnostics.insert(first, diagnostic);
        }
        span
    }

    fn announce_predefined(&mut self, streamer: &mut dyn Streamer) {
        let context = &mut self.state.context;
        for (name, value) in self.predefined.drain(..) {
            let symbol = context.intern(name.as_bytes(), Span::NONE);
            context.define_value(symbol, Expr::Constant(value), Span::NONE);
            streamer.assignment(context, symbol, &Expr::Constant(value), Span::NONE);
            streamer.statement(context, format!(".set {name}, {value}").as_bytes(), Span::NONE);
        }
    }

    /// Ends the input, and reports whatever was opened and never closed.
    pub fn finish(&mut self) {
        if self.has_given_up() {
            return;
        }
        let state = &mut self.state;
        // What an unterminated body swallowed would only give errors that follow from that one.
        let errors: Vec<_> = match state.capture.take() {
            Some(capture) => vec![capture.unterminated()],
            None => (state.conditionals.close_from(0, state.limits.errors).into_iter())
                .chain(state.frames.unterminated())
                .chain(state.undefined_numeric_labels())
                .chain(state.unresolvable_symbol())
                .collect(),
        };
        for error in errors {
            state.report(error);
        }
    }

    /// Whether the last error was one after which nothing that was read is worth using.
    pub fn has_given_up(&self) -> bool {
        match self.diagnostics().last().map(|last| last.cause) {
            Some(Cause::Foreign) => true,
            Some(Cause::Limit) => self.state.stopped,
            _ => false,
        }
    }

    /// The symbols, sections and text so far.
    pub fn context(&self) -> &Context {
        &self.state.context
    }

    /// The errors and warnings so far, in the order found.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.state.diagnostics
    }

    /// Hands over the diagnostics so far, for a caller that judges each fragment by itself.
    ///
    /// The next fragment is read even if this one had `.end`, though not if it reached a limit.
    pub fn take_diagnostics(&mut self) -> Vec<Diagnostic> {
        self.state.take_diagnostics()
    }

    /// Adds a diagnostic that a streamer has found.
    #[doc(hidden)]
    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.state.report(diagnostic);
    }

    /// Replaces the diagnostics from `first` on with one that explains them all.
    #[doc(hidden)]
    pub fn summarise_diagnostics(&mut self, first: usize, summary: Diagnostic) {
        self.state.diagnostics.truncate(first);
        self.state.diagnostics.push(summary);
    }

    /// The context and the diagnostics, to keep.
    pub fn into_parts(self) -> (Context, Vec<Diagnostic>) {
        (self.state.context, self.state.diagnostics)
    }
}

impl fmt::Debug for Parser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Parser").field("diagnostics", &self.diagnostics()).finish_non_exhaustive()
    }
}
