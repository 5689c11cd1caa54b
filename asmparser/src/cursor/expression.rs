//! Expressions, by operator precedence with an explicit stack, so that no input can overflow the
//! call stack.

use asmlens_mc::{BinaryOp, Cause, Diagnostic, Expr, UnaryOp};

use super::literal::short_integer;
use super::{Cursor, Operator};
use crate::{Result, Token};

/// Something that awaits the operand to its right.
#[derive(Debug)]
pub(crate) enum Pending {
    Unary(Option<UnaryOp>),
    Binary { op: BinaryOp, precedence: u8, left: Tree },
    Group { closer: Token },
}

/// An expression and its height.
type Tree = (Expr, usize);

impl Cursor<'_> {
    /// Takes an expression.
    #[inline(always)]
    pub fn expression(&mut self) -> Result<Expr> {
        match self.plain_number() {
            Some(value) if self.ends_expression() => Ok(Expr::Constant(value)),
            Some(value) => self.after_number(value),
            None => self.any_expression(),
        }
    }

    /// Takes a number that is spelled as compilers do it, and has no modifier.
    #[inline(always)]
    pub(super) fn plain_number(&mut self) -> Option<i64> {
        if self.token() != Token::Number {
            return None;
        }
        let (value, number) = (short_integer(self.text())?, self.at);
        self.seek(self.at.end);
        // LLVM reads `1 f` as `1f`.
        if self.token() == Token::At || self.token() == Token::Identifier && self.text().len() == 1
        {
            self.at = number;
            return None;
        }
        Some(value as i64)
    }

    /// Whether it is plain that no operator comes next.
    #[inline(always)]
    pub(super) fn ends_expression(&self) -> bool {
        use Token::{Comma, End, LeftParen, Number, RightBracket, RightParen};
        match self.token() {
            End | Comma | Number | LeftParen | RightParen | RightBracket => true,
            // Not `shl`.
            Token::Identifier => self.text().len() > 3,
            _ => false,
        }
    }

    /// A fast path after a number: conditions in macros are mostly two numbers and an operator.
    #[inline(never)]
    pub(super) fn after_number(&mut self, left: i64) -> Result<Expr> {
        let start = self.at;
        if let Some(Operator { op, length, .. }) = self.binary_operator() {
            self.advance_bytes(length);
            if let Some(right) = self.plain_number()
                && self.ends_expression()
                && let Some(value) = op.apply(left, right)
            {
                return Ok(Expr::Constant(value));
            }
        }
        self.at = start;
        self.chain(Some(Expr::Constant(left)))
    }

    /// A fast path for `a` and `a-b`, which fill debug info. They are built in place, since moving
    /// an `Expr` just after writing it stalls store forwarding.
    pub(super) fn any_expression(&mut self) -> Result<Expr> {
        let Some(left) = self.plain_symbol() else { return self.chain(None) };
        if matches!(self.token(), Token::End | Token::Comma) {
            return Ok(Expr::Symbol(left));
        }
        let operator = self.at;
        if self.eat(Token::Minus)
            && let Some(right) = self.plain_symbol().filter(|_| self.at_end())
        {
            let sides = Box::new([Expr::Symbol(left), Expr::Symbol(right)]);
            return Ok(Expr::Binary(BinaryOp::Subtract, sides));
        }
        self.at = operator;
        self.chain(Some(Expr::Symbol(left)))
    }

    /// Reads a short expression whose operators apply from left to right, without the operator
    /// stack. Its first operand may have been taken.
    #[inline(never)]
    fn chain(&mut self, first: Option<Expr>) -> Result<Expr> {
        let is_plain = |token| matches!(token, Token::Identifier | Token::Number);
        let (floor, mut height) = (self.state.operators.len(), 0);
        let mut left = match (first, self.rest()) {
            (Some(first), _) => first,
            (None, [b'-', b'0'..=b'9', ..]) => {
                self.advance();
                Expr::unary(UnaryOp::Negate, self.any_operand()?)
            }
            (None, _) if is_plain(self.token()) => self.any_operand()?,
            (None, _) => return self.with_operators(None, floor),
        };
        let mut next = self.binary_operator();
        while let Some(Operator { op, precedence, length }) = next {
            if height > 1 {
                return self.with_operators(Some((left, height)), floor);
            }
            self.advance_bytes(length);
            let right = is_plain(self.token()).then(|| self.operand()).transpose()?;
            next = self.binary_operator();
            match right {
                Some(right) if next.is_none_or(|next| next.precedence <= precedence) => {
                    left = self.combine(op, left, right)?;
                    height = if left.operands().is_empty() { 0 } else { height + 1 };
                }
                right => {
                    self.push_operator(Pending::Binary { op, precedence, left: (left, height) })?;
                    return self.with_operators(right.map(|right| (right, 0)), floor);
                }
            }
        }
        Ok(left)
    }

    /// Continues with the operators above `floor`, and the operand after them if it has been taken.
    #[inline(never)]
    fn with_operators(&mut self, first: Option<Tree>, floor: usize) -> Result<Expr> {
        let result = self.operators_above(first, floor);
        self.state.operators.truncate(floor);
        result
    }

    #[inline]
    fn operators_above(&mut self, mut first: Option<Tree>, floor: usize) -> Result<Expr> {
        loop {
            let mut tree = match first.take() {
                Some(tree) => tree,
                None => (self.prefixes_and_operand(floor)?, 0),
            };
            loop {
                let next = self.binary_operator();
                if self.state.operators.len() > floor {
                    tree = self.reduce(tree, next.map_or(0, |next| next.precedence), floor)?;
                }
                if let Some(Operator { op, precedence, length }) = next {
                    self.advance_bytes(length);
                    self.push_operator(Pending::Binary { op, precedence, left: tree })?;
                    break;
                }
                let Some(&Pending::Group { closer }) = self.state.operators[floor..].last() else {
                    return Ok(tree.0);
                };
                self.state.operators.pop();
                self.expect(closer)?;
                tree.0 = self.modified(tree.0)?;
            }
        }
    }

    #[inline]
    fn prefixes_and_operand(&mut self, floor: usize) -> Result<Expr> {
        loop {
            let pending = match self.token() {
                Token::Minus => Pending::Unary(Some(UnaryOp::Negate)),
                Token::Tilde => Pending::Unary(Some(UnaryOp::Complement)),
                Token::Bang => Pending::Unary(Some(UnaryOp::Not)),
                Token::Plus => Pending::Unary(None),
                Token::LeftBracket => Pending::Group { closer: Token::RightBracket },
                Token::End | Token::Comma | Token::LeftParen if self.lacks_operand(floor) => {
                    self.warn(self.statement_span(), "an operand is missing, and counts as 0");
                    return Ok(Expr::Constant(0));
                }
                Token::LeftParen => Pending::Group { closer: Token::RightParen },
                _ => return self.operand(),
            };
            self.push_operator(pending)?;
            self.advance();
        }
    }

    /// Whether an operator has nothing to its right, as an empty macro argument leaves it.
    fn lacks_operand(&self, floor: usize) -> bool {
        let [.., Pending::Binary { op, .. }] = self.state.operators[floor..] else { return false };
        let is_address = |start| self.rest().starts_with(start);
        let ends_displacement =
            matches!(op, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply)
                && self.state.dialect.address_start.is_some_and(is_address);
        self.is_gnu() && (self.token() != Token::LeftParen || ends_displacement)
    }

    fn push_operator(&mut self, pending: Pending) -> Result<()> {
        self.check_depth(self.state.operators.len() + 1)?;
        self.state.operators.push(pending);
        Ok(())
    }

    /// Checks how deeply an expression nests against [`Limits`](crate::Limits).
    #[inline]
    pub fn check_depth(&self, depth: usize) -> Result<()> {
        let limit = self.state.limits.expression_depth;
        if depth <= limit { Ok(()) } else { Err(self.too_deep(limit)) }
    }

    #[cold]
    pub(super) fn too_deep(&self, limit: usize) -> Box<Diagnostic> {
        let message = format!("this expression is nested deeper than the limit of {limit}");
        Diagnostic::error(Cause::Limit, self.span(), message)
    }

    /// Applies the waiting operators that bind at least as tightly as `least`.
    fn reduce(&mut self, (mut expr, mut height): Tree, least: u8, floor: usize) -> Result<Tree> {
        let is_ready = |pending: &mut Pending| match pending {
            Pending::Unary(_) => true,
            Pending::Binary { precedence, .. } => *precedence >= least,
            Pending::Group { .. } => false,
        };
        while self.state.operators.len() > floor
            && let Some(pending) = self.state.operators.pop_if(is_ready)
        {
            match pending {
                Pending::Unary(Some(op)) => expr = Expr::unary(op, expr),
                Pending::Binary { op, left, .. } => {
                    (expr, height) = (self.combine(op, left.0, expr)?, height.max(left.1));
                }
                _ => {}
            }
            height = if expr.operands().is_empty() { 0 } else { height + 1 };
            self.check_depth(height)?;
        }
        Ok((expr, height))
    }

    #[inline]
    fn combine(&mut self, op: BinaryOp, left: Expr, right: Expr) -> Result<Expr> {
        if !matches!((op, &right), (BinaryOp::Divide | BinaryOp::Remainder, Expr::Constant(0))) {
            return Ok(Expr::binary(op, left, right));
        }
        self.object(self.statement_span(), "division by zero")?;
        Ok(Expr::binary(op, left, Expr::Constant(1)))
    }
}
