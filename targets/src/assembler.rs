//! The parser, joined to a CPU.

#[cfg(feature = "effects")]
mod validation;

use std::fmt;

use asmlens_asmparser::syntax::SourceFile;
use asmlens_asmparser::{Cursor, Limits, Loader, Parser, Result};
use asmlens_mc::{Cause, Contents, Context, Diagnostic, Flavor, Mode, Span, Streamer};

use crate::dispatch::{AnyParser, Syntax};
use crate::{Triple, foreign};

/// Reads assembly for one target, and tells a [`Streamer`] what it finds.
///
/// Feed it a file, or fragments that share their symbols, macros and sections as a compiler's
/// pieces of inline asm do. Then call [`Assembler::finish`], and look at the diagnostics: after an
/// error, the streamer has missed a statement.
#[derive(Debug)]
pub struct Assembler {
    pub(crate) triple: Triple,
    parser: Parser,
    target: AnyParser,
    #[cfg(feature = "effects")]
    validation: Option<Box<validation::Validation>>,
}

impl Assembler {
    /// An assembler at the start of the text section. It opens no files until it has a loader.
    pub fn new(triple: &Triple) -> Self {
        let target = AnyParser::new(triple);
        let mut dialect = target.dialect();
        dialect.byte_order = triple.byte_order();
        let parser = Parser::new(triple.format(), dialect);
        Self {
            triple: triple.clone(),
            parser,
            target,
            #[cfg(feature = "effects")]
            validation: None,
        }
    }

    /// Lets `.include` and `.incbin` find files.
    pub fn set_loader(&mut self, loader: impl Loader + 'static) {
        self.parser.set_loader(loader);
    }

    /// Lets columns be found in the files that line markers name, which `read` gives.
    #[doc(hidden)]
    pub fn set_originals(
        &mut self,
        read: impl Fn(&str) -> Option<Vec<u8>> + Send + Sync + 'static,
    ) {
        self.parser.set_originals(read);
    }

    /// Changes the limits on nesting and expansion.
    pub fn set_limits(&mut self, limits: Limits) {
        self.parser.set_limits(limits);
    }

    /// Follows another assembler where the two differ.
    pub fn set_flavor(&mut self, flavor: Flavor) {
        self.parser.set_flavor(flavor);
    }

    /// Changes the syntax or instruction set, starting from [`Context::mode`].
    pub fn set_mode(&mut self, mode: Mode) {
        self.parser.set_mode(mode);
    }

    /// Says whether the next fragments stand inside a compiler's function, as inline asm does.
    ///
    /// There, `.cfi_*` directives need no `.cfi_startproc` of their own.
    pub fn set_in_function(&mut self, is_in_function: bool) {
        self.parser.set_in_function(is_in_function);
    }

    /// Gives a symbol a value before the next fragment, as `--defsym` does.
    pub fn define(&mut self, name: &str, value: i64) {
        self.parser.define(name, value);
    }

    /// Adds a directive, or replaces one. `handler` gets the cursor just after the name.
    pub fn add_directive(
        &mut self,
        name: &str,
        handler: impl Fn(&mut Cursor<'_>) -> Result<()> + Send + Sync + 'static,
    ) {
        self.parser.add_directive(name, handler);
    }

    /// From here on, makes an error of each instruction that the assembler will refuse, as
    /// `asmlens lint` does. Otherwise only an operand's syntax is checked.
    ///
    /// The streamer still gets such an instruction.
    ///
    /// ```
    /// let mut assembler = asmlens_targets::Assembler::new(&"x86_64-linux-gnu".parse()?);
    /// assembler.validate_instructions();
    /// assembler.feed("demo.s", "movq %rax, %eax", &mut ());
    /// assert!(assembler.check().is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[cfg(feature = "effects")]
    pub fn validate_instructions(&mut self) {
        self.validation.get_or_insert_with(|| Box::new(validation::Validation::new(&self.triple)));
    }

    /// Reads one fragment, which messages will call `name`, and gives the span of its text.
    pub fn feed(&mut self, name: &str, text: impl Into<Contents>, out: &mut dyn Streamer) -> Span {
        let first = self.diagnostics().len();
        let span = self.read(name, text.into(), out);
        let is_symptom = |it: &&Diagnostic| it.is_error() && it.cause != Cause::Unpreprocessed;
        let error = self.diagnostics()[first..].iter().find(is_symptom);
        let text = self.context().sources().text(span);
        if let Some(summary) = error.and_then(|it| foreign::explain(&self.triple, text, it)) {
            self.parser.summarise_diagnostics(first, summary);
        }
        span
    }

    pub(crate) fn read(&mut self, name: &str, text: Contents, out: &mut dyn Streamer) -> Span {
        #[cfg(feature = "effects")]
        if let Some(validation) = self.validation.as_deref_mut() {
            let span = self.parser.feed(name, text, &mut self.target, &mut (out, &mut *validation));
            let errors = validation.take_errors(self.parser.context());
            errors.into_iter().for_each(|error| self.parser.report(error));
            return span;
        }
        self.parser.feed(name, text, &mut self.target, out)
    }

    /// The lossless view of `text`: its statements, comments and blanks as typed.
    ///
    /// It expands nothing and never fails, and leaves this assembler as it was.
    pub fn syntax<'a>(&self, text: &'a [u8]) -> SourceFile<'a> {
        self.parser.syntax(text)
    }

    /// An assembler with the settings of this one, which has been fed nothing, but with no loader.
    pub(crate) fn with_same_settings(&self) -> Self {
        Self { parser: self.parser.with_same_settings(), ..Self::new(&self.triple) }
    }

    pub(crate) fn take_loader(&mut self) -> Option<Box<dyn Loader>> {
        self.parser.take_loader()
    }

    /// Ends the input, and reports whatever was opened and never closed.
    pub fn finish(&mut self) {
        self.parser.finish();
    }

    /// The symbols, sections and text so far.
    pub fn context(&self) -> &Context {
        self.parser.context()
    }

    /// The errors and warnings so far, in the order found.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        self.parser.diagnostics()
    }

    /// Hands over the diagnostics so far, for a caller that judges each fragment by itself.
    ///
    /// The next fragment is read even if this one had `.end`, though not if it reached a limit.
    pub fn take_diagnostics(&mut self) -> Vec<Diagnostic> {
        self.parser.take_diagnostics()
    }

    /// Whether any statement was lost to an error.
    pub fn has_errors(&self) -> bool {
        self.diagnostics().iter().any(Diagnostic::is_error)
    }

    /// Whether the input is in another language, or was abandoned at a limit.
    pub fn has_given_up(&self) -> bool {
        self.parser.has_given_up()
    }

    /// Fails if any statement was lost to an error, with every error as a line of text.
    ///
    /// Instructions count only after `validate_instructions`, which the feature `effects` adds.
    pub fn check(&self) -> std::result::Result<(), Errors> {
        let line = |error: &Diagnostic| match self.context().sources().place(error.span) {
            Some(place) => format!("{}:{}:{}: {error}", place.file, place.line, place.column),
            None => error.to_string(),
        };
        let lines: Vec<_> =
            self.diagnostics().iter().filter(|it| it.is_error()).map(line).collect();
        if lines.is_empty() { Ok(()) } else { Err(Errors(lines.join("\n"))) }
    }

    /// The context and the diagnostics, to keep.
    pub fn into_parts(self) -> (Context, Vec<Diagnostic>) {
        self.parser.into_parts()
    }
}

/// The errors in an input, each as `file:line:column: message`. See [`Assembler::check`].
#[derive(Clone, PartialEq, Eq)]
pub struct Errors(String);

impl fmt::Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The same as `Display`, because this is what a `main` that returns it prints.
impl fmt::Debug for Errors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Errors {}
