//! Binary operators: how they are spelled, and how tightly they bind.

use asmlens_mc::{BinaryOp, ObjectFormat};

use super::Cursor;
use crate::Token;
use crate::bytes::is_blank;

/// A binary operator in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operator {
    /// What it does.
    pub op: BinaryOp,
    /// How tightly it binds: from 1 to 6.
    pub precedence: u8,
    /// How many bytes it takes.
    pub length: usize,
}

impl Cursor<'_> {
    /// The binary operator at the cursor, if any.
    #[inline(always)]
    pub fn binary_operator(&self) -> Option<Operator> {
        match self.token() {
            Token::End | Token::Comma | Token::LeftParen => None,
            _ => self.any_operator(),
        }
    }

    fn any_operator(&self) -> Option<Operator> {
        let (op, length) = match self.token() {
            Token::Plus => (BinaryOp::Add, 1),
            Token::Minus => (BinaryOp::Subtract, 1),
            Token::Identifier if self.context().mode().intel_syntax => {
                let is_next = |it: &&(&str, _)| it.0.as_bytes().eq_ignore_ascii_case(self.text());
                self.state
                    .dialect
                    .word_operators
                    .iter()
                    .find(is_next)
                    .map(|it| (it.1, it.0.len()))?
            }
            token => self.spread_operator().or(operator(token).map(|op| (op, self.text().len())))?,
        };
        Some(Operator { op, precedence: precedence(op, self.context().format()), length })
    }

    /// `!!`, or an operator with blanks inside, such as `< <`: GNU as drops those before it reads.
    fn spread_operator(&self) -> Option<(BinaryOp, usize)> {
        let [first @ (b'<' | b'>' | b'=' | b'!' | b'&' | b'|')] = *self.text() else { return None };
        let second = 1 + self.rest()[1..].iter().position(|&byte| !is_blank(byte))?;
        match [first, self.rest()[second]] {
            _ if !self.is_gnu() => None,
            [b'!', b'!'] => Some((BinaryOp::Xor, second + 1)),
            pair => match Token::first(&pair) {
                (token, 2) => Some((operator(token)?, second + 1)),
                _ => None,
            },
        }
    }
}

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
