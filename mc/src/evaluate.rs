//! Reduces an expression to the form `a - b + constant`.

use std::fmt;

use crate::{BinaryOp, Context, Definition, Expr, Position, Symbol, UnaryOp};

/// How deep one evaluation may go, through operators and assignments. A cycle reaches it.
const MAX_DEPTH: usize = 1_200;
/// How many nodes one evaluation may visit: `.set` can double an expression on each line.
const MAX_STEPS: usize = 100_000;

/// What an expression comes to: `plus - minus + constant`.
///
/// The symbols are labels, or not yet defined: assignments have been followed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Value {
    /// The symbol that is added.
    pub plus: Option<Symbol>,
    /// The symbol that is subtracted.
    pub minus: Option<Symbol>,
    /// The rest.
    pub constant: i64,
}

impl Value {
    /// The number, if no symbol is left.
    pub fn as_constant(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.constant)
    }
}

/// Why an expression has no [`Value`] yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EvaluationError {
    /// It needs the value of a symbol that is not defined.
    Undefined(Symbol),
    /// It needs the distance between two places in a section, which depends on layout.
    UnknownDistance,
    /// It needs an address or a relocation, which only the linker knows.
    Relocatable,
    /// It names a register.
    Register,
    /// It divides by zero.
    DivisionByZero,
    /// Its symbols are defined through each other in a loop, or too deeply to follow.
    TooComplex,
}

impl fmt::Display for EvaluationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Undefined(_) => "it uses a symbol that is not defined yet",
            Self::UnknownDistance => "the distance depends on how the assembler lays out the code",
            Self::Relocatable => "it depends on an address, which only the linker knows",
            Self::Register => "it names a register",
            Self::DivisionByZero => "it divides by zero",
            Self::TooComplex => "its symbols are defined in a loop, or too deeply to follow",
        })
    }
}

impl std::error::Error for EvaluationError {}

impl Context {
    /// Evaluates `expr` at the current position, with what is defined so far.
    pub fn evaluate(&self, expr: &Expr) -> Result<Value, EvaluationError> {
        self.evaluate_with(expr, &mut |_, _| None)
    }

    /// As [`Context::evaluate`]; `distance(from, to)` measures across fragments of one section.
    pub fn evaluate_with(
        &self,
        expr: &Expr,
        distance: &mut dyn FnMut(Position, Position) -> Option<i64>,
    ) -> Result<Value, EvaluationError> {
        let mut evaluator = Evaluator { context: self, distance, steps: 0 };
        let sum = evaluator.sum(expr, 0)?;
        let symbol = |term| match term {
            Some(Term::Here) => Err(evaluator.obstacle(sum)),
            Some(Term::Symbol(symbol)) => Ok(Some(symbol)),
            None => Ok(None),
        };
        Ok(Value { plus: symbol(sum.plus)?, minus: symbol(sum.minus)?, constant: sum.constant })
    }

    /// Evaluates an expression that must be a number. See [`Context::evaluate_with`].
    pub fn constant_with(
        &self,
        expr: &Expr,
        distance: &mut dyn FnMut(Position, Position) -> Option<i64>,
    ) -> Result<i64, EvaluationError> {
        Evaluator { context: self, distance, steps: 0 }.constant(expr, 0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Term {
    Symbol(Symbol),
    Here,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    plus: Option<Term>,
    minus: Option<Term>,
    constant: i64,
}

impl Sum {
    fn number(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    fn term(term: Term) -> Self {
        Self { plus: Some(term), ..Self::default() }
    }

    fn negated(self) -> Self {
        Self { plus: self.minus, minus: self.plus, constant: self.constant.wrapping_neg() }
    }

    fn is_number(self) -> bool {
        self.plus.is_none() && self.minus.is_none()
    }
}

struct Evaluator<'a> {
    context: &'a Context,
    distance: &'a mut dyn FnMut(Position, Position) -> Option<i64>,
    steps: usize,
}

impl Evaluator<'_> {
    fn constant(&mut self, expr: &Expr, depth: usize) -> Result<i64, EvaluationError> {
        let sum = self.sum(expr, depth)?;
        self.number(sum)
    }

    fn number(&self, sum: Sum) -> Result<i64, EvaluationError> {
        if sum.is_number() { Ok(sum.constant) } else { Err(self.obstacle(sum)) }
    }

    fn sum(&mut self, expr: &Expr, depth: usize) -> Result<Sum, EvaluationError> {
        self.steps += 1;
        if depth > MAX_DEPTH || self.steps > MAX_STEPS {
            return Err(EvaluationError::TooComplex);
        }
        match expr {
            Expr::Constant(value) => Ok(Sum::number(*value)),
            Expr::Here => Ok(Sum::term(Term::Here)),
            Expr::View => Err(EvaluationError::UnknownDistance),
            Expr::Register(_) => Err(EvaluationError::Register),
            Expr::Target(..) => Err(EvaluationError::Relocatable),
            Expr::Symbol(mention) if mention.modifier.is_some() => {
                Err(EvaluationError::Relocatable)
            }
            Expr::Symbol(mention) => match self.context.definition(mention.symbol) {
                Definition::Equated(value) => self.sum(value, depth + 1),
                _ => Ok(Sum::term(Term::Symbol(mention.symbol))),
            },
            Expr::Unary(UnaryOp::Negate, operand) => self.sum(operand, depth + 1).map(Sum::negated),
            Expr::Unary(op, operand) => {
                self.constant(operand, depth + 1).map(|value| Sum::number(op.apply(value)))
            }
            Expr::Binary(op, sides) => {
                let left = self.sum(&sides[0], depth + 1)?;
                let right = self.sum(&sides[1], depth + 1)?;
                self.combine(*op, left, right)
            }
        }
    }

    fn combine(&mut self, op: BinaryOp, left: Sum, right: Sum) -> Result<Sum, EvaluationError> {
        use BinaryOp::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
        let (left, right) = match op {
            BinaryOp::Add => return self.add(left, right),
            BinaryOp::Subtract => return self.add(left, right.negated()),
            Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual
                if !(left.is_number() && right.is_number()) =>
            {
                let difference = self.add(left, right.negated())?;
                (self.number(difference)?, 0)
            }
            _ => (self.number(left)?, self.number(right)?),
        };
        op.apply(left, right).map(Sum::number).ok_or(EvaluationError::DivisionByZero)
    }

    fn add(&mut self, left: Sum, right: Sum) -> Result<Sum, EvaluationError> {
        let mut constant = left.constant.wrapping_add(right.constant);
        let (mut pluses, mut minuses) = ([left.plus, right.plus], [left.minus, right.minus]);
        for plus in &mut pluses {
            for minus in &mut minuses {
                if let (Some(to), Some(from)) = (*plus, *minus)
                    && let Some(distance) = self.measure(from, to)
                {
                    constant = constant.wrapping_add(distance);
                    (*plus, *minus) = (None, None);
                }
            }
        }
        let sum = Sum { plus: pluses[0].or(pluses[1]), minus: minuses[0].or(minuses[1]), constant };
        let too_many = |terms: [Option<Term>; 2]| terms.iter().all(Option::is_some);
        if too_many(pluses) || too_many(minuses) { Err(self.obstacle(sum)) } else { Ok(sum) }
    }

    fn place(&self, term: Term) -> Option<Position> {
        match term {
            Term::Here => Some(self.context.position()),
            Term::Symbol(symbol) => match self.context.definition(symbol) {
                Definition::Label(position) => Some(position),
                _ => None,
            },
        }
    }

    fn measure(&mut self, from: Term, to: Term) -> Option<i64> {
        if from == to {
            return Some(0);
        }
        match (self.place(from)?, self.place(to)?) {
            (from, to) if from.section != to.section => None,
            (from, to) if from.fragment == to.fragment => {
                Some(to.offset.wrapping_sub(from.offset) as i64)
            }
            (from, to) => (self.distance)(from, to),
        }
    }

    /// Why `sum` is not a number.
    fn obstacle(&self, sum: Sum) -> EvaluationError {
        for term in [sum.plus, sum.minus] {
            if let Some(Term::Symbol(symbol)) = term
                && self.context.definition(symbol) == Definition::Undefined
            {
                return EvaluationError::Undefined(symbol);
            }
        }
        let section = |term: Option<Term>| Some(self.place(term?)?.section);
        match (section(sum.plus), section(sum.minus)) {
            (Some(to), Some(from)) if to == from => EvaluationError::UnknownDistance,
            _ => EvaluationError::Relocatable,
        }
    }
}
