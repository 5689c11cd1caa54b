//! Everything that lasts from one statement to the next.

use std::sync::Arc;

use asmlens_mc::{
    Attribute, Cause, Contents, Context, Definition, Diagnostic, EvaluationError, Expr,
    ObjectFormat, Position, Span, Symbol, Value, wide_encoding,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::cursor::{NumericLabel, Pending};
use crate::directives::{Conditionals, DirectiveTable, Frames, Sections};
use crate::layout::Layout;
use crate::macros::{Capture, Input, Macros};
use crate::syntax::preprocessor::Sightings;
use crate::{Cursor, Dialect, Limits, Loader, Result};

/// An evaluation gives up long before this.
const MAX_COUNTED_STEPS: usize = 200_000;
/// How many bytes of expanded text one step of evaluation counts as.
const STEP_COST: usize = 2;

/// A directive that the caller registered.
pub(crate) type Custom = Arc<dyn Fn(&mut Cursor<'_>) -> Result<()> + Send + Sync>;

pub(crate) struct State {
    pub(crate) context: Context,
    pub(crate) dialect: Dialect,
    pub(crate) limits: Limits,
    pub(crate) loader: Option<Box<dyn Loader>>,
    pub(crate) directives: &'static DirectiveTable,
    pub(crate) custom_directives: FxHashMap<String, Custom>,
    pub(crate) layout: Layout,
    pub(crate) sections: Sections,
    pub(crate) frames: Frames,
    pub(crate) conditionals: Conditionals,
    pub(crate) macros: Macros,
    /// The texts that are being read, innermost last.
    pub(crate) sources: Vec<Input>,
    /// The body that is being collected.
    pub(crate) capture: Option<Capture>,
    pub(crate) numeric_labels: FxHashMap<u64, NumericLabel>,
    /// Those named by `.local`, whose `.comm` is not global.
    pub(crate) local_symbols: FxHashSet<Symbol>,
    /// Those that `.equiv` or `.eqv` defined, which may not be set again.
    pub(crate) fixed_symbols: FxHashSet<Symbol>,
    /// Those whose value has held a symbol, which a later assignment may have made too deep.
    pub(crate) dependent_symbols: FxHashSet<Symbol>,
    /// For each symbol that was mentioned before its value was final, those whose values did so.
    pub(crate) holders: FxHashMap<Symbol, Vec<Symbol>>,
    pub(crate) next_label_attribute: Option<Attribute>,
    /// The symbol between a COFF `.def` and its `.endef`.
    pub(crate) described_symbol: Option<(Symbol, Span)>,
    pub(crate) preprocessor_lines: Sightings,
    /// Kept for its allocation.
    pub(crate) operators: Vec<Pending>,
    /// Whether the text is inline asm, whose function the compiler has opened a frame for.
    pub(crate) is_in_function: bool,
    /// Set by `.end`, and by an error that makes going on useless.
    pub(crate) stopped: bool,
    pub(crate) diagnostics: Vec<Diagnostic>,
    errors: usize,
    expanded_bytes: usize,
}

impl State {
    pub(crate) fn new(format: ObjectFormat, dialect: Dialect) -> Self {
        let mut context = Context::new(format);
        context.set_mode(dialect.mode);
        if let Some(prefix) = dialect.private_prefix {
            context.set_private_prefix(prefix);
        }
        Self {
            context,
            dialect,
            limits: Limits::default(),
            loader: None,
            directives: DirectiveTable::of(format, dialect.overrides),
            custom_directives: FxHashMap::default(),
            layout: Layout::default(),
            sections: Sections::default(),
            frames: Frames::default(),
            conditionals: Conditionals::default(),
            macros: Macros::default(),
            sources: Vec::new(),
            capture: None,
            numeric_labels: FxHashMap::default(),
            local_symbols: FxHashSet::default(),
            fixed_symbols: FxHashSet::default(),
            dependent_symbols: FxHashSet::default(),
            holders: FxHashMap::default(),
            next_label_attribute: None,
            described_symbol: None,
            preprocessor_lines: Sightings::default(),
            operators: Vec::new(),
            is_in_function: false,
            stopped: false,
            diagnostics: Vec::new(),
            errors: 0,
            expanded_bytes: 0,
        }
    }

    #[cold]
    pub(crate) fn report(&mut self, diagnostic: Diagnostic) {
        if !diagnostic.is_error() {
            let has_room = self.diagnostics.len().saturating_sub(self.errors) < self.limits.errors;
            if has_room && self.diagnostics.last() != Some(&diagnostic) {
                self.diagnostics.push(diagnostic);
            }
            return;
        }
        self.errors += 1;
        let span = diagnostic.span;
        if self.errors > self.limits.errors {
            if !std::mem::replace(&mut self.stopped, true) {
                let message = format!("giving up at the limit of {} errors", self.limits.errors);
                self.diagnostics.push(*Diagnostic::error(Cause::Limit, span, message));
            }
        } else if self.diagnostics.last() != Some(&diagnostic) {
            // A repeat gives the same error at the same place, each time round.
            self.diagnostics.push(diagnostic);
        }
    }

    pub(crate) fn take_diagnostics(&mut self) -> Vec<Diagnostic> {
        self.stopped &= self.diagnostics.iter().any(|it| it.cause == Cause::Limit);
        self.errors = 0;
        std::mem::take(&mut self.diagnostics)
    }

    /// An error after which nothing more is read.
    pub(crate) fn fatal(&mut self, cause: Cause, span: Span, message: String) -> Box<Diagnostic> {
        self.stopped = true;
        Diagnostic::error(cause, span, message)
    }

    /// Counts `bytes` of expanded text against the limit.
    pub(crate) fn spend(&mut self, bytes: usize, span: Span) -> Result<()> {
        self.expanded_bytes = self.expanded_bytes.saturating_add(bytes);
        if self.expanded_bytes <= self.limits.expanded_bytes {
            return Ok(());
        }
        let limit = match self.limits.expanded_bytes {
            bytes if bytes.is_multiple_of(1 << 20) => format!("{} MiB", bytes >> 20),
            bytes => format!("{bytes} bytes"),
        };
        let message = format!("this expands past the limit of {limit} of text");
        let mut error = self.fatal(Cause::Limit, span, message);
        error.is_own_limit = true;
        Err(error)
    }

    /// Counts something that stays in memory against the limit, if expansion could multiply it.
    pub(crate) fn keep(&mut self, bytes: usize, span: Span) -> Result<()> {
        if self.sources.len() > 1 { self.spend(bytes, span) } else { Ok(()) }
    }

    /// Counts the work of following a symbol's assignments against the limit.
    pub(crate) fn spend_on_value(&mut self, symbol: Symbol, span: Span) -> Result<()> {
        let (mention, mut steps) = (Expr::symbol(symbol, span), 0);
        let mut open = SmallVec::<[&Expr; 8]>::from_slice(&[&mention]);
        while let Some(expr) = open.pop().filter(|_| steps < MAX_COUNTED_STEPS) {
            steps += 1;
            open.extend(expr.operands());
            if let Some(Definition::Equated(value)) =
                expr.as_symbol().map(|it| self.context.definition(it))
            {
                open.push(value);
            }
        }
        drop(open);
        self.spend(steps * STEP_COST, span)
    }

    /// Starts to read a file, and gives its span.
    pub(crate) fn open(&mut self, name: &str, bytes: Contents, from: Option<Span>) -> Result<Span> {
        let Some(text) = self.context.sources_mut().add_file(name, bytes, from) else {
            let message = format!("`{name}` takes the input past the limit of 4 GiB");
            return Err(self.fatal(Cause::Limit, from.unwrap_or(Span::NONE), message));
        };
        let span = text.span();
        if let Some(encoding) = wide_encoding(text.bytes()) {
            let (start, message) =
                (Span { end: span.start, ..span }, format!("the file is {encoding}"));
            let help = "convert it to UTF-8, which is what the assembler needs too";
            self.report(*Diagnostic::error(Cause::Foreign, start, message).with_help(help));
        } else {
            self.enter_file(text);
        }
        Ok(span)
    }

    fn distance(&self, from: Position, to: Position) -> Option<i64> {
        self.layout.distance(from, to, &self.dialect, &self.context)
    }

    pub(crate) fn evaluate(&self, expr: &Expr) -> std::result::Result<Value, EvaluationError> {
        self.context.evaluate_with(expr, &mut |from, to| self.distance(from, to))
    }

    #[inline]
    pub(crate) fn constant(&self, expr: &Expr) -> std::result::Result<i64, EvaluationError> {
        match expr {
            Expr::Constant(value) => Ok(*value),
            _ => self.context.constant_with(expr, &mut |from, to| self.distance(from, to)),
        }
    }
}
