//! Evaluates integer constant expressions.

use proc_macro2::{TokenStream, TokenTree};
use syn::parse::ParseStream;
use syn::{BinOp, Expr, Lit, Stmt, UnOp};

use super::resolve::Resolved;
use super::{Environment, Resolver, TypeExpr, ValueItem, bare, first_type_argument};
use crate::rust::cfg::Condition;
use crate::rust::limits::check_nesting;
use crate::rust::tokens::flatten;

impl Resolver<'_> {
    /// The value of `expression`, if it is one that the source fixes.
    pub(in crate::rust) fn integer(&self, expression: &Expr, names: &Environment) -> Option<i128> {
        self.step()?;
        let of = |expression| self.integer(expression, names);
        let value = match bare(expression) {
            Expr::Lit(literal) => match &literal.lit {
                Lit::Int(number) => return number.base10_parse().ok(),
                Lit::Byte(byte) => return Some(byte.value().into()),
                Lit::Char(character) => return Some(u32::from(character.value()).into()),
                _ => return None,
            },
            Expr::Unary(unary) => match unary.op {
                UnOp::Neg(_) => of(&unary.expr)?.checked_neg()?,
                UnOp::Not(_) => !of(&unary.expr)?,
                _ => return None,
            },
            Expr::Binary(binary) => apply(&binary.op, of(&binary.left)?, of(&binary.right)?)?,
            Expr::Cast(cast) => {
                of(&cast.expr).or_else(|| Some(self.truth(&cast.expr, names)?.into()))?
            }
            Expr::Block(syn::ExprBlock { block, .. })
            | Expr::Const(syn::ExprConst { block, .. }) => self.block(block, names.clone())?,
            Expr::If(choice) => match self.truth(&choice.cond, names)? {
                true => self.block(&choice.then_branch, names.clone())?,
                false => of(&choice.else_branch.as_ref()?.1)?,
            },
            Expr::Macro(call) => return self.built_in_macro(&call.mac, names).map(i128::from),
            Expr::MethodCall(call) if call.method == "len" => {
                let Resolved::Sequence(_, length) =
                    self.behind_references(&names.of_value(&call.receiver))?
                else {
                    return None;
                };
                self.length(&length)?.into()
            }
            Expr::MethodCall(call) => {
                let argument = call.args.first().and_then(of);
                method(&call.method.to_string(), of(&call.receiver)?, argument)?
            }
            Expr::Path(_) if let Some(local) = names.variable(expression) => local.value.get()?,
            Expr::Path(path) if path.qself.is_none() => return self.constant(&path.path, names),
            Expr::Call(call) if let Some(value) = self.call(call, names) => value,
            Expr::Call(call) if let Expr::Path(path) = bare(&call.func) => {
                let layout = self.layout(&names.of_type(first_type_argument(&path.path)?))?;
                match &*names.name(&path.path).last {
                    "size_of" => layout.size.into(),
                    "align_of" => layout.align.into(),
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(self.wrap(value, &names.of_value(expression)))
    }

    /// The value of a block that has only `let`s and assertions before its last expression.
    fn block(&self, block: &syn::Block, mut names: Environment) -> Option<i128> {
        let (Stmt::Expr(last, None), before) = block.stmts.split_last()? else { return None };
        for statement in before {
            match statement {
                Stmt::Local(local) if local.attrs.is_empty() => {
                    let value = &local.init.as_ref()?.expr;
                    let (ty, number) = (names.of_value(value), self.integer(value, &names)?);
                    names.bind_constant(&local.pat, ty, number)?;
                }
                Stmt::Macro(call) if names.name(&call.mac.path).last.contains("assert") => {}
                _ => return None,
            }
        }
        self.integer(last, &names)
    }

    /// The result of a call of a `const fn`.
    fn call(&self, call: &syn::ExprCall, names: &Environment) -> Option<i128> {
        let Expr::Path(path) = bare(&call.func) else { return None };
        let declared = self.items.values.find(&names.name(&path.path), self.scopes, self.holds)?;
        let ValueItem::Function { definition: Some(definition), .. } = &declared.value else {
            return None;
        };
        let ((signature, body), mut inner) = (&**definition, Environment::new(declared.scope));
        for (parameter, argument) in signature.inputs.iter().zip(&call.args) {
            let syn::FnArg::Typed(typed) = parameter else { return None };
            inner.bind_constant(
                &typed.pat,
                inner.of_type(&typed.ty),
                self.integer(argument, names)?,
            )?;
        }
        self.block(body, inner)
    }

    /// The value of a condition.
    fn truth(&self, expression: &Expr, names: &Environment) -> Option<bool> {
        self.step()?;
        let of = |expression| self.truth(expression, names);
        match bare(expression) {
            Expr::Lit(syn::ExprLit { lit: Lit::Bool(truth), .. }) => Some(truth.value),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Not(_)) => Some(!of(&unary.expr)?),
            Expr::Binary(syn::ExprBinary { left, op, right, .. }) => {
                let order = || Some(self.integer(left, names)?.cmp(&self.integer(right, names)?));
                Some(match op {
                    BinOp::And(_) => of(left)? && of(right)?,
                    BinOp::Or(_) => of(left)? || of(right)?,
                    BinOp::Eq(_) => order()?.is_eq(),
                    BinOp::Ne(_) => order()?.is_ne(),
                    BinOp::Lt(_) => order()?.is_lt(),
                    BinOp::Le(_) => order()?.is_le(),
                    BinOp::Gt(_) => order()?.is_gt(),
                    BinOp::Ge(_) => order()?.is_ge(),
                    _ => return None,
                })
            }
            Expr::Macro(call) if &*names.name(&call.mac.path).last == "cfg" => {
                let predicate = Condition::parse_list(call.mac.tokens.clone());
                Some((self.holds)(self.predicates.borrow_mut().push_mut(predicate)))
            }
            Expr::Path(path) if names.variable(expression).is_none() => {
                let declared =
                    self.items.values.find(&names.name(&path.path), self.scopes, self.holds)?;
                let ValueItem::Constant(_, value) = &declared.value else { return None };
                self.truth(value, &Environment::new(declared.scope))
            }
            _ => None,
        }
    }

    fn built_in_macro(&self, call: &syn::Macro, names: &Environment) -> Option<u64> {
        match &*names.name(&call.path).last {
            "line" => {
                self.call_line.map(u64::from).or(Some(call.bang_token.span.start().line as u64))
            }
            "offset_of" => {
                let arguments = |input: ParseStream<'_>| {
                    Ok((input.parse()?, input.parse::<syn::Token![,]>()?, input.parse()?))
                };
                check_nesting(&call.tokens).ok()?;
                let (ty, _, path): (_, _, TokenStream) = call.parse_body_with(arguments).ok()?;
                let path: String = flatten(path).iter().map(TokenTree::to_string).collect();
                let path: Vec<_> = path.trim_end_matches(',').split('.').collect();
                self.offset_of(&names.of_type(&ty), &path)
            }
            _ => None,
        }
    }

    fn constant(&self, path: &syn::Path, names: &Environment) -> Option<i128> {
        let name = names.name(path);
        if let Some(declared) = self.items.values.find(&name, self.scopes, self.holds) {
            let of = |value| self.integer(value, &Environment::new(declared.scope));
            return match &declared.value {
                ValueItem::Constant(ty_expr, value) => Some(self.wrap(of(value)?, ty_expr)),
                ValueItem::Variant(last, since) => {
                    last.as_deref().map_or(Some(0), of)?.checked_add(*since)
                }
                _ => None,
            };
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
    fn wrap(&self, value: i128, ty_expr: &TypeExpr) -> i128 {
        let Some(Resolved::Integer { size, is_signed }) = self.resolve(ty_expr) else {
            return value;
        };
        let unused = 128 - size * 8;
        if is_signed {
            value << unused >> unused
        } else {
            ((value as u128) << unused >> unused) as i128
        }
    }
}

/// The methods of integers whose result does not depend on the width.
fn method(name: &str, value: i128, argument: Option<i128>) -> Option<i128> {
    let positive = u128::try_from(value).ok().filter(|&value| value > 0);
    let unsigned = || u128::try_from(argument?).ok();
    match name {
        "min" => Some(value.min(argument?)),
        "max" => Some(value.max(argument?)),
        "pow" => value.checked_pow(argument?.try_into().ok()?),
        "ilog2" => Some(positive?.ilog2().into()),
        "count_ones" => Some(positive?.count_ones().into()),
        "trailing_zeros" => Some(positive?.trailing_zeros().into()),
        "next_power_of_two" => positive?.checked_next_power_of_two()?.try_into().ok(),
        "next_multiple_of" => positive?.checked_next_multiple_of(unsigned()?)?.try_into().ok(),
        _ => None,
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
