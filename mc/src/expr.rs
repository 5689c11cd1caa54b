//! Expression trees.

use std::fmt;

use crate::{Context, Register, Span, Symbol};

/// An expression. The parser has already folded constants, and symbols whose value it knew.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
// An explicit tag is quicker to test than a niche.
#[repr(u8)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Expr {
    /// A number.
    Constant(i64),
    /// A symbol, perhaps with a modifier as in `f@PLT`.
    Symbol(SymbolRef),
    /// `.`, the place where this statement's value goes.
    Here,
    /// The number that `.loc ... view SYMBOL` gives its symbol, which depends on layout.
    View,
    /// A register, as in `.set index, %rcx`.
    Register(Register),
    /// An operator and its operand.
    Unary(UnaryOp, Box<Expr>),
    /// An operator and its left and right operands.
    Binary(BinaryOp, Box<[Expr; 2]>),
    /// A CPU's own operator, named in lower case without its punctuation: `lo12`, `pcrel_hi`.
    Target(&'static str, Box<Expr>),
}

/// A mention of a symbol in an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct SymbolRef {
    /// The symbol.
    pub symbol: Symbol,
    /// The relocation modifier, in lower case without its punctuation: `plt`, `gotpcrel`.
    pub modifier: Option<&'static str>,
    /// The name alone.
    pub span: Span,
}

/// A prefix operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum UnaryOp {
    /// `-`
    Negate,
    /// `~`
    Complement,
    /// `!`
    Not,
}

/// An infix operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum BinaryOp {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `%`
    Remainder,
    /// `<<`
    ShiftLeft,
    /// `>>`, which shifts zeros in.
    ShiftRight,
    /// `&`
    And,
    /// `|`
    Or,
    /// `^`
    Xor,
    /// `!`, which is `a | ~b`.
    OrNot,
    /// `==`. Comparisons give -1 for true.
    Equal,
    /// `!=` or `<>`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
    /// `&&`, which gives 1 for true.
    LogicalAnd,
    /// `||`, which gives 1 for true.
    LogicalOr,
}

impl UnaryOp {
    /// The operator's result.
    pub fn apply(self, value: i64) -> i64 {
        match self {
            Self::Negate => value.wrapping_neg(),
            Self::Complement => !value,
            Self::Not => i64::from(value == 0),
        }
    }

    fn spelling(self) -> &'static str {
        match self {
            Self::Negate => "-",
            Self::Complement => "~",
            Self::Not => "!",
        }
    }
}

impl BinaryOp {
    /// The operator's result, as GNU as computes it. `None` on division by zero.
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        let distance = u32::try_from(right).unwrap_or(u32::MAX);
        Some(match self {
            Self::Divide | Self::Remainder if right == 0 => return None,
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide => left.wrapping_div(right),
            Self::Remainder => left.wrapping_rem(right),
            Self::ShiftLeft => left.checked_shl(distance).unwrap_or(0),
            Self::ShiftRight => (left as u64).checked_shr(distance).unwrap_or(0) as i64,
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::OrNot => left | !right,
            Self::Equal => -i64::from(left == right),
            Self::NotEqual => -i64::from(left != right),
            Self::Less => -i64::from(left < right),
            Self::LessOrEqual => -i64::from(left <= right),
            Self::Greater => -i64::from(left > right),
            Self::GreaterOrEqual => -i64::from(left >= right),
            Self::LogicalAnd => i64::from(left != 0 && right != 0),
            Self::LogicalOr => i64::from(left != 0 || right != 0),
        })
    }

    fn spelling(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::And => "&",
            Self::Or => "|",
            Self::Xor => "^",
            Self::OrNot => "!",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::LogicalAnd => "&&",
            Self::LogicalOr => "||",
        }
    }
}

impl Expr {
    /// A symbol with no modifier.
    pub fn symbol(symbol: Symbol, span: Span) -> Self {
        Self::Symbol(SymbolRef { symbol, modifier: None, span })
    }

    /// Applies a prefix operator, folding a constant.
    pub fn unary(op: UnaryOp, operand: Self) -> Self {
        match operand {
            Self::Constant(value) => Self::Constant(op.apply(value)),
            _ => Self::Unary(op, Box::new(operand)),
        }
    }

    /// Applies an infix operator, folding constants.
    #[inline]
    pub fn binary(op: BinaryOp, left: Self, right: Self) -> Self {
        if let (Self::Constant(left), Self::Constant(right)) = (&left, &right)
            && let Some(value) = op.apply(*left, *right)
        {
            return Self::Constant(value);
        }
        match (op, &left, &right) {
            // Macros compare their arguments with registers, as in `.if \base == %rsp`.
            (BinaryOp::Equal | BinaryOp::NotEqual, Self::Register(_), _)
            | (BinaryOp::Equal | BinaryOp::NotEqual, _, Self::Register(_)) => {
                Self::Constant(-i64::from((left == right) == (op == BinaryOp::Equal)))
            }
            _ => Self::Binary(op, Box::new([left, right])),
        }
    }

    /// The number, if this is one.
    #[inline]
    pub fn as_constant(&self) -> Option<i64> {
        match self {
            Self::Constant(value) => Some(*value),
            _ => None,
        }
    }

    /// The symbol, if this is one and nothing more, with or without a modifier.
    pub fn as_symbol(&self) -> Option<Symbol> {
        match self {
            Self::Symbol(mention) => Some(mention.symbol),
            _ => None,
        }
    }

    /// The operands of this node's operator.
    #[inline]
    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Unary(_, operand) | Self::Target(_, operand) => std::slice::from_ref(operand),
            Self::Binary(_, operands) => &operands[..],
            Self::Constant(_) | Self::Symbol(_) | Self::Here | Self::View | Self::Register(_) => {
                &[]
            }
        }
    }

    /// The operands of this node's operator, to change.
    pub fn operands_mut(&mut self) -> &mut [Self] {
        match self {
            Self::Unary(_, operand) | Self::Target(_, operand) => std::slice::from_mut(operand),
            Self::Binary(_, operands) => &mut operands[..],
            Self::Constant(_) | Self::Symbol(_) | Self::Here | Self::View | Self::Register(_) => {
                &mut []
            }
        }
    }

    /// Calls `visit` for each symbol in the tree, left to right.
    #[inline]
    pub fn for_each_symbol(&self, visit: &mut impl FnMut(&SymbolRef)) {
        if let Self::Symbol(mention) = self {
            visit(mention);
        }
        for operand in self.operands() {
            operand.for_each_symbol(visit);
        }
    }

    /// Shows the expression to a person, with every nested operation in parentheses.
    pub fn display<'a>(&'a self, context: &'a Context) -> impl fmt::Display + 'a {
        Shown { expr: self, context, nested: false }
    }
}

struct Shown<'a> {
    expr: &'a Expr,
    context: &'a Context,
    nested: bool,
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inner = |expr| Shown { expr, nested: true, ..*self };
        match self.expr {
            Expr::Constant(value) => write!(f, "{value}"),
            Expr::Symbol(SymbolRef { symbol, modifier, .. }) => {
                write!(f, "{}", self.context.name(*symbol))?;
                modifier.map_or(Ok(()), |modifier| write!(f, "@{modifier}"))
            }
            Expr::Here => f.write_str("."),
            Expr::View => f.write_str("<view>"),
            Expr::Register(register) => write!(f, "<register {}>", register.0),
            Expr::Unary(op, operand) => write!(f, "{}{}", op.spelling(), inner(operand)),
            Expr::Binary(..) if self.nested => write!(f, "({})", self.expr.display(self.context)),
            Expr::Binary(op, sides) => {
                write!(f, "{}{}{}", inner(&sides[0]), op.spelling(), inner(&sides[1]))
            }
            Expr::Target(name, operand) => write!(f, "%{name}({})", operand.display(self.context)),
        }
    }
}
