//! Values that must be known as they are read.

use asmlens_mc::{
    Attribute, BinaryOp, Cause, Diagnostic, EvaluationError, Expr, ObjectFormat, Span, Symbol,
};

use super::{Cursor, Quoted};
use crate::Result;

/// What measuring a distance may cost, against the limit on expanded text.
const EVALUATION_COST: usize = 128;

impl Cursor<'_> {
    /// The value of `expr`, if it is a number that is known by now.
    #[inline]
    pub fn evaluate(&self, expr: &Expr) -> Option<i64> {
        expr.as_constant().or_else(|| self.evaluate_symbols(expr))
    }

    /// Encoding instructions for their sizes is slow, so first check that a distance is all that is
    /// missing.
    fn evaluate_symbols(&self, expr: &Expr) -> Option<i64> {
        let mut needs_distance = false;
        let mut pretend = |_, _| {
            needs_distance = true;
            Some(0)
        };
        match self.context().constant_with(expr, &mut pretend) {
            Err(EvaluationError::Undefined(_)) => None,
            _ if needs_distance => self.state.constant(expr).ok(),
            value => value.ok(),
        }
    }

    /// Takes an expression whose value must be known by now.
    #[inline]
    pub fn constant(&mut self) -> Result<i64> {
        let start = self.span();
        match self.plain_number() {
            Some(value) if self.ends_expression() => Ok(value),
            first => self.any_constant(first, start),
        }
    }

    fn any_constant(&mut self, first: Option<i64>, start: Span) -> Result<i64> {
        let mut expr = match first {
            Some(first) => self.after_number(first)?,
            None => self.any_expression()?,
        };
        if let Some(value) = expr.as_constant() {
            return Ok(value);
        }
        self.state.keep(EVALUATION_COST, start)?;
        self.emit_resolved_references(&expr);
        if self.is_gnu() {
            self.compare_names(&mut expr);
        }
        self.state.constant(&expr).map_err(|error| self.not_constant(self.span_from(start), error))
    }

    /// GNU as takes two undefined symbols to be unequal. Macros compare words that way: `.if \op ==
    /// add`.
    ///
    /// It makes a symbol of each such word too.
    fn compare_names(&mut self, expr: &mut Expr) {
        use EvaluationError::{Relocatable, Undefined};
        expr.operands_mut().iter_mut().for_each(|operand| self.compare_names(operand));
        let Expr::Binary(op @ (BinaryOp::Equal | BinaryOp::NotEqual), _) = *expr else { return };
        let value = match self.state.constant(expr) {
            Ok(value) => value,
            Err(Undefined(_) | Relocatable) => -i64::from(op == BinaryOp::NotEqual),
            Err(_) => return,
        };
        expr.for_each_symbol(&mut |mention| self.declare(mention.symbol, mention.span));
        *expr = Expr::Constant(value);
    }

    /// Announces a name that only a condition has mentioned so far, but that the object will list.
    fn declare(&mut self, symbol: Symbol, span: Span) {
        let context = self.context();
        if context.symbol_span(symbol) == span && !context.is_temporary(symbol) {
            let text = [b".type ", context.sources().text(span), b", \"notype\""].concat();
            self.emit_attribute(symbol, Attribute::Other, span);
            if self.context().format() == ObjectFormat::Elf {
                // The `.if` itself is not in the expanded text, so the symbol needs a statement of
                // its own there.
                self.out.statement(&self.state.context, &text, Span::NONE);
            }
        }
    }

    /// Takes a constant that must fit in `T`. `what` names it, as in "the line number".
    #[inline]
    pub fn constant_as<T: TryFrom<i64>>(&mut self, what: &str) -> Result<T> {
        let start = self.span();
        let value = self.constant()?;
        T::try_from(value)
            .map_err(|_| self.error(self.span_from(start), format!("{what} cannot be {value}")))
    }

    #[cold]
    pub(crate) fn not_constant(&self, span: Span, error: EvaluationError) -> Box<Diagnostic> {
        let (cause, reason) = match error {
            EvaluationError::Undefined(symbol) => {
                let name = Quoted(self.context().name(symbol).as_bytes());
                (Cause::Invalid, format!("{name} is not defined yet"))
            }
            EvaluationError::UnknownDistance => (Cause::UnknownDistance, error.to_string()),
            EvaluationError::TooComplex => (Cause::Limit, error.to_string()),
            _ => (Cause::Invalid, error.to_string()),
        };
        Diagnostic::error(cause, span, format!("this value must be known here, but {reason}"))
    }
}
