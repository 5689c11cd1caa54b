//! An operand's expression, as far as effects care: a symbol plus a number.

use asmlens_mc::{BinaryOp, Context, Expr, Symbol};

use super::{Address, Destination};

/// `symbol + offset`, or `. + offset`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Linear {
    pub(crate) symbol: Option<Symbol>,
    /// Whether it counts from the start of the instruction.
    pub(crate) from_here: bool,
    pub(crate) offset: i64,
    /// Whether it has a further part that is not known.
    pub(crate) inexact: bool,
    /// The relocation that is asked for: `gotpcrel`, `lo`.
    pub(crate) modifier: Option<&'static str>,
}

impl Linear {
    pub(crate) fn number(offset: i64) -> Self {
        Self { offset, ..Self::default() }
    }

    pub(crate) fn of(expr: &Expr, context: &Context) -> Self {
        if let Some(number) = expr.as_constant() {
            return Self::number(number);
        }
        match context.evaluate(expr) {
            Ok(value) => Self {
                symbol: value.plus,
                inexact: value.minus.is_some(),
                ..Self::number(value.constant)
            },
            Err(_) => Self::by_shape(expr),
        }
    }

    /// What is left when evaluation stops at `.` or at a relocation.
    pub(crate) fn by_shape(expr: &Expr) -> Self {
        let unknown = Self { inexact: true, ..Self::default() };
        let shifted = |expr, by: i64| {
            let linear = Self::by_shape(expr);
            Self { offset: linear.offset.wrapping_add(by), ..linear }
        };
        match expr {
            Expr::Constant(number) => Self::number(*number),
            Expr::Here => Self { from_here: true, ..Self::default() },
            Expr::Symbol(name) => {
                Self { symbol: Some(name.symbol), modifier: name.modifier, ..Self::default() }
            }
            // In `x@got@l`, the first says what is meant and the second which part of it.
            Expr::Target(name, inner) => {
                let inner = Self::by_shape(inner);
                Self { modifier: inner.modifier.or(Some(name)), ..inner }
            }
            Expr::Binary(op, sides) => match (op, &**sides) {
                (BinaryOp::Add, [rest, Expr::Constant(by)] | [Expr::Constant(by), rest]) => {
                    shifted(rest, *by)
                }
                (BinaryOp::Subtract, [rest, Expr::Constant(by)]) => {
                    shifted(rest, by.wrapping_neg())
                }
                _ => unknown,
            },
            _ => unknown,
        }
    }

    pub(crate) fn as_constant(self) -> Option<i64> {
        (self == Self::number(self.offset)).then_some(self.offset)
    }

    /// The value as an address with no registers.
    pub(crate) fn address(self) -> Address {
        let in_table = |name: &str| {
            name.contains("got") && !matches!(name, "gotoff" | "got_ofst")
                || name.contains("tlv")
                || name.contains("tls")
                || ["call16", "call_lo", "ie_", "desc_"].iter().any(|it| name.starts_with(it))
        };
        Address {
            symbol: self.symbol,
            offset: self.offset,
            inexact: self.inexact || self.from_here,
            constant_pool: self.modifier.is_some_and(in_table),
            ..Address::default()
        }
    }

    /// The value as the target of a jump or call.
    pub(crate) fn destination(self) -> Destination {
        match self.symbol {
            _ if self.inexact => Destination::Unknown,
            Some(symbol) => Destination::Symbol(symbol, self.offset),
            None if self.from_here => Destination::Relative(self.offset),
            None => Destination::Unknown,
        }
    }
}
