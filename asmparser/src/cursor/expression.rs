//! Expressions. Open operators wait on a stack of our own, so no input can overflow the real one.

use asmlens_mc::{
    BinaryOp, Cause, Definition, Diagnostic, EvaluationError, Expr, ObjectFormat, Span, UnaryOp,
};

use super::literal::short_integer;
use super::{Cursor, Quoted, character};
use crate::{Result, Token};

/// Target hooks do recurse, as in `%hi(%hi(x))`.
const MAX_HOOKS: usize = 32;

/// Something that awaits the operand to its right.
#[derive(Debug)]
pub(crate) enum Pending {
    Unary(Option<UnaryOp>),
    Binary { op: BinaryOp, precedence: u8, left: Tree },
    Group { closer: Token },
}

/// An expression and its height.
type Tree = (Expr, usize);

fn operator(token: Token) -> Option<BinaryOp> {
    Some(match token {
        Token::Plus => BinaryOp::Add,
        Token::Minus => BinaryOp::Subtract,
        Token::Star => BinaryOp::Multiply,
        Token::Slash => BinaryOp::Divide,
        Token::Percent => BinaryOp::Remainder,
        Token::LessLess => BinaryOp::ShiftLeft,
        Token::GreaterGreater => BinaryOp::ShiftRight,
        Token::Ampersand => BinaryOp::And,
        Token::Pipe => BinaryOp::Or,
        Token::Caret => BinaryOp::Xor,
        Token::Bang => BinaryOp::OrNot,
        Token::EqualEqual => BinaryOp::Equal,
        Token::NotEqual => BinaryOp::NotEqual,
        Token::Less => BinaryOp::Less,
        Token::LessEqual => BinaryOp::LessOrEqual,
        Token::Greater => BinaryOp::Greater,
        Token::GreaterEqual => BinaryOp::GreaterOrEqual,
        Token::AmpersandAmpersand => BinaryOp::LogicalAnd,
        Token::PipePipe => BinaryOp::LogicalOr,
        _ => return None,
    })
}

/// GNU's order is not C's: `1 + 2 << 3` is 17. Apple's is nearly C's.
fn precedence(op: BinaryOp, format: ObjectFormat) -> u8 {
    use BinaryOp::*;
    let (gnu, apple) = match op {
        Multiply | Divide | Remainder => (6, 6),
        ShiftLeft | ShiftRight => (6, 4),
        And | Or | Xor | OrNot => (5, 2),
        Add | Subtract => (4, 5),
        LogicalAnd => (2, 1),
        LogicalOr => (1, 1),
        _ => (3, 3),
    };
    if format == ObjectFormat::MachO { apple } else { gnu }
}

impl Cursor<'_> {
    /// Takes an expression.
    #[inline]
    pub fn expression(&mut self) -> Result<Expr> {
        match self.lone_number() {
            Some(value) => Ok(Expr::Constant(value)),
            None => self.any_expression(),
        }
    }

    /// Takes an expression that is plainly one number, as most are.
    #[inline(always)]
    fn lone_number(&mut self) -> Option<i64> {
        let is_alone = match self.bytes.get(self.at.end..)? {
            [b'\n' | b',' | b'(' | b')' | b']', ..] => true,
            [b' ', next, ..] => next.is_ascii_alphanumeric(),
            _ => false,
        };
        if self.token() != Token::Number || !is_alone {
            return None;
        }
        let value = short_integer(self.text())?;
        self.seek(self.at.end);
        Some(value as i64)
    }

    /// Reads sums of plain operands, which are nearly all the rest, without the operator stack.
    fn any_expression(&mut self) -> Result<Expr> {
        let is_plain = |token| matches!(token, Token::Identifier | Token::Number);
        let floor = self.state.operators.len();
        let is_negative =
            self.token() == Token::Minus && self.rest().get(1).is_some_and(u8::is_ascii_digit);
        if is_negative {
            self.advance();
        } else if !is_plain(self.token()) {
            return self.with_operators(None, floor);
        }
        let (mut sum, mut height) = (self.operand()?, 0);
        if is_negative {
            sum = Expr::unary(UnaryOp::Negate, sum);
        }
        while let Some((op, precedence)) = self.binary_operator() {
            if !matches!(op, BinaryOp::Add | BinaryOp::Subtract) || height > 1 {
                return self.with_operators(Some((sum, height)), floor);
            }
            self.advance();
            let right = is_plain(self.token()).then(|| self.operand()).transpose()?;
            let is_term = matches!(self.token(), Token::Plus | Token::Minus)
                || operator(self.token()).is_none();
            match right {
                Some(right) if is_term => {
                    (sum, height) = (Expr::binary(op, sum, right), height + 1)
                }
                right => {
                    self.push_operator(Pending::Binary { op, precedence, left: (sum, height) })?;
                    return self.with_operators(right.map(|right| (right, 0)), floor);
                }
            }
        }
        Ok(sum)
    }

    /// Goes on from the operators above `floor`, and the operand after them if it has been taken.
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
                    tree =
                        self.reduce(tree, next.map_or(0, |(_, precedence)| precedence), floor)?;
                }
                if let Some((op, precedence)) = next {
                    self.advance_bytes(if self.rest().starts_with(b"!!") {
                        2
                    } else {
                        self.text().len()
                    });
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

    /// The binary operator at the cursor, if any, and how tightly it binds: from 1 to 6.
    #[inline]
    pub fn binary_operator(&self) -> Option<(BinaryOp, u8)> {
        let op = match operator(self.token())? {
            BinaryOp::OrNot if self.rest().starts_with(b"!!") => BinaryOp::Xor,
            op => op,
        };
        Some((op, precedence(op, self.context().format())))
    }

    #[inline]
    fn prefixes_and_operand(&mut self, floor: usize) -> Result<Expr> {
        loop {
            let pending = match self.token() {
                Token::Minus => Pending::Unary(Some(UnaryOp::Negate)),
                Token::Tilde => Pending::Unary(Some(UnaryOp::Complement)),
                Token::Bang => Pending::Unary(Some(UnaryOp::Not)),
                Token::Plus => Pending::Unary(None),
                Token::LeftParen => Pending::Group { closer: Token::RightParen },
                Token::LeftBracket => Pending::Group { closer: Token::RightBracket },
                Token::End | Token::Comma
                    if self.is_gnu()
                        && matches!(
                            self.state.operators[floor..],
                            [.., Pending::Binary { .. }]
                        ) =>
                {
                    self.warn(self.statement_span(), "an operand is missing, and counts as 0");
                    return Ok(Expr::Constant(0));
                }
                _ => return self.operand(),
            };
            self.push_operator(pending)?;
            self.advance();
        }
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
    fn too_deep(&self, limit: usize) -> Box<Diagnostic> {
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

    fn combine(&mut self, op: BinaryOp, left: Expr, right: Expr) -> Result<Expr> {
        if !matches!((op, &right), (BinaryOp::Divide | BinaryOp::Remainder, Expr::Constant(0))) {
            return Ok(Expr::binary(op, left, right));
        }
        if !self.is_gnu() {
            return Err(self.error(self.statement_span(), "division by zero"));
        }
        self.warn(self.statement_span(), "division by zero; the divisor counts as 1");
        Ok(Expr::binary(op, left, Expr::Constant(1)))
    }

    /// Takes a number, character, symbol or register with any modifier, but no operator.
    #[inline(always)]
    pub fn operand(&mut self) -> Result<Expr> {
        // The commonest are built in place: moving a `Result` just after writing it is slow.
        let next = self.bytes.get(self.at.end);
        if self.token() == Token::Identifier
            && matches!(next, Some(b'\n' | b',' | b'-' | b'+'))
            && self.text() != b"."
            && !self.context().mode().bare_registers
        {
            let span = self.span();
            let symbol = self.state.context.intern(self.text(), span);
            let definition = self.context().definition(symbol);
            if !matches!(definition, Definition::Equated(value) if !matches!(value, Expr::View)) {
                self.seek(self.at.end);
                return Ok(Expr::symbol(symbol, span));
            }
        }
        self.any_operand()
    }

    #[inline(never)]
    fn any_operand(&mut self) -> Result<Expr> {
        let expr = match self.token() {
            Token::Number => self.number()?,
            Token::Identifier if !self.context().mode().bare_registers => self.symbol_operand()?,
            Token::Character => {
                let value = character(self.text()).map_or(0, |(value, _)| value);
                self.advance();
                Expr::Constant(value.into())
            }
            _ => self.unusual_operand()?,
        };
        self.modified(expr)
    }

    fn unusual_operand(&mut self) -> Result<Expr> {
        if let Some(hook) = self.state.dialect.operand {
            if self.hooks == MAX_HOOKS {
                return Err(self.too_deep(MAX_HOOKS));
            }
            self.hooks += 1;
            let result = hook(self);
            self.hooks -= 1;
            if let Some(result) = result {
                return result;
            }
        }
        if self.at_symbol() { self.symbol_operand() } else { Err(self.expected("an expression")) }
    }

    #[inline]
    fn number(&mut self) -> Result<Expr> {
        let (text, span) = (self.text(), self.span());
        let expr = match short_integer(text) {
            Some(value) => Expr::Constant(value as i64),
            None => match self.numeric_label_operand()? {
                Some(label) => label,
                None => Expr::Constant(self.long_integer()?),
            },
        };
        self.advance();
        if self.token() == Token::Identifier {
            return Ok(self.label_direction(text, span)?.unwrap_or(expr));
        }
        Ok(expr)
    }

    #[inline]
    fn symbol_operand(&mut self) -> Result<Expr> {
        if self.text() == b"." {
            self.advance();
            return Ok(self.here());
        }
        let (symbol, span) = self.symbol()?;
        let mention = Expr::symbol(symbol, span);
        Ok(match self.context().definition(symbol) {
            Definition::Equated(_) if !self.folds_symbols || self.token() == Token::At => mention,
            Definition::Equated(known @ (Expr::Constant(_) | Expr::Register(_))) => known.clone(),
            Definition::Equated(value) => {
                let constant = self.context().constant_with(value, &mut |_, _| None);
                if constant == Err(EvaluationError::TooComplex) {
                    return Err(self.not_constant(span, EvaluationError::TooComplex));
                }
                constant.map_or(mention, Expr::Constant)
            }
            _ => mention,
        })
    }

    /// What `.` stands for.
    pub(crate) fn here(&self) -> Expr {
        self.absolute_offset().map_or(Expr::Here, Expr::Constant)
    }

    /// Applies `@modifier` or `(modifier)`, if one follows.
    #[inline]
    fn modified(&mut self, expr: Expr) -> Result<Expr> {
        match self.token() {
            Token::At => self.at_modifier(expr),
            Token::LeftParen if !self.state.dialect.parenthesised_modifiers.is_empty() => {
                Ok(self.parenthesised_modifier(expr))
            }
            _ => Ok(expr),
        }
    }

    fn at_modifier(&mut self, expr: Expr) -> Result<Expr> {
        let at = self.span();
        self.advance();
        let name = self.identifier()?;
        let Some(modifier) = find_word(self.state.dialect.modifiers, name) else {
            let message = format!("unknown relocation modifier {}", Quoted(name));
            return Err(self.error(self.span_from(at), message));
        };
        Ok(with_modifier(expr, modifier))
    }

    fn parenthesised_modifier(&mut self, expr: Expr) -> Expr {
        let start = self.checkpoint();
        self.advance();
        let modifier = find_word(self.state.dialect.parenthesised_modifiers, self.text());
        self.advance();
        match modifier {
            Some(modifier) if self.eat(Token::RightParen) => with_modifier(expr, modifier),
            _ => {
                self.rewind(start);
                expr
            }
        }
    }

    /// The value of `expr`, if it is a number that is known by now.
    #[inline]
    pub fn evaluate(&self, expr: &Expr) -> Option<i64> {
        self.state.constant(expr).ok()
    }

    /// Takes an expression whose value must be known by now.
    #[inline]
    pub fn constant(&mut self) -> Result<i64> {
        self.lone_number().map_or_else(|| self.any_constant(), Ok)
    }

    fn any_constant(&mut self) -> Result<i64> {
        let start = self.span();
        let expr = self.any_expression()?;
        self.state.constant(&expr).map_err(|error| self.not_constant(self.span_from(start), error))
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

pub(super) fn find_word(words: &[&'static str], name: &[u8]) -> Option<&'static str> {
    words.iter().copied().find(|word| word.as_bytes().eq_ignore_ascii_case(name))
}

fn with_modifier(mut expr: Expr, modifier: &'static str) -> Expr {
    match &mut expr {
        Expr::Symbol(mention) if mention.modifier.is_none() => {
            mention.modifier = Some(modifier);
            expr
        }
        _ => Expr::Target(modifier, Box::new(expr)),
    }
}
