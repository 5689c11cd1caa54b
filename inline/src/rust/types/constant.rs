//! Evaluates integer constant expressions.

use syn::{BinOp, Expr, Lit, UnOp};

use super::resolve::Resolved;
use super::{Environment, Resolver, TypeExpr, ValueItem, bare, first_type_argument};

impl Resolver<'_> {
    /// The value of `expression`, if it is made of literals, constants and arithmetic.
    pub(in crate::rust) fn integer(&self, expression: &Expr, names: &Environment) -> Option<i128> {
        self.step()?;
        let of = |expression| self.integer(expression, names);
        let value = match bare(expression) {
            Expr::Lit(literal) => match &literal.lit {
                Lit::Int(number) => return number.base10_parse().ok(),
                Lit::Byte(byte) => return Some(byte.value().into()),
                _ => return None,
            },
            Expr::Unary(unary) => match unary.op {
                UnOp::Neg(_) => of(&unary.expr)?.checked_neg()?,
                UnOp::Not(_) => !of(&unary.expr)?,
                _ => return None,
            },
            Expr::Binary(binary) => apply(&binary.op, of(&binary.left)?, of(&binary.right)?)?,
            Expr::Cast(cast) => of(&cast.expr)?,
            Expr::Block(block) => match block.block.stmts.as_slice() {
                [syn::Stmt::Expr(only, None)] => of(only)?,
                _ => return None,
            },
            Expr::Path(path) if path.qself.is_none() && names.variable(expression).is_none() => {
                return self.constant(&path.path, names);
            }
            Expr::Call(call) => match bare(&call.func) {
                Expr::Path(path) if &*names.name(&path.path).last == "size_of" => {
                    return Some(
                        self.ty(&names.of_type(first_type_argument(&path.path)?)).size?.into(),
                    );
                }
                _ => return None,
            },
            _ => return None,
        };
        Some(self.wrap(value, &names.of_value(expression)))
    }

    fn constant(&self, path: &syn::Path, names: &Environment) -> Option<i128> {
        let name = names.name(path);
        if let Some(declared) = self.items.values.find(&name, self.scopes, self.holds) {
            let ValueItem::Constant(shape, value) = &declared.value else { return None };
            let names = Environment { scope: declared.scope, locals: None };
            return Some(self.wrap(self.integer(value, &names)?, shape));
        }
        let Resolved::Integer { size: size @ ..=8, is_signed } =
            self.primitive(name.qualifier.as_ref()?)?
        else {
            return None;
        };
        let count = 1_i128 << (size * 8 - u64::from(is_signed));
        match &*name.last {
            "BITS" => Some(i128::from(size * 8)),
            "MAX" => Some(count - 1),
            "MIN" => Some(if is_signed { -count } else { 0 }),
            _ => None,
        }
    }

    /// `value` as a number of this type.
    fn wrap(&self, value: i128, shape: &TypeExpr) -> i128 {
        let Some(Resolved::Integer { size, is_signed }) = self.resolve(shape) else { return value };
        let unused = 128 - size * 8;
        if is_signed {
            value << unused >> unused
        } else {
            ((value as u128) << unused >> unused) as i128
        }
    }
}

fn apply(operator: &BinOp, left: i128, right: i128) -> Option<i128> {
    match operator {
        BinOp::Add(_) => left.checked_add(right),
        BinOp::Sub(_) => left.checked_sub(right),
        BinOp::Mul(_) => left.checked_mul(right),
        BinOp::Div(_) => left.checked_div(right),
        BinOp::Rem(_) => left.checked_rem(right),
        BinOp::BitAnd(_) => Some(left & right),
        BinOp::BitOr(_) => Some(left | right),
        BinOp::BitXor(_) => Some(left ^ right),
        BinOp::Shl(_) => left.checked_shl(right.try_into().ok()?),
        BinOp::Shr(_) => left.checked_shr(right.try_into().ok()?),
        _ => None,
    }
}
