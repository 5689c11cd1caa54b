//! The types and values of operands, as far as the source shows them.
//!
//! While the crate is read, each type and expression is reduced to a [`TypeExpr`]. Its names are
//! looked up later, by a [`Resolver`], when every item and the configuration are known.

mod constant;
mod resolve;

use std::cell::RefCell;
use std::rc::Rc;

use syn::ext::IdentExt;
use syn::{BinOp, Expr, Lit, Member, Pat, Type, UnOp};

use super::cfg::Condition;
use super::scope::{Name, Namespace, ScopeId};
pub(super) use resolve::Resolver;

/// Variables that are looked through for a name. One declared further back has an unknown type.
const MAX_LOCALS: usize = 512;

/// A type whose names are not resolved yet.
#[derive(Clone, Debug, Default)]
pub(super) enum TypeExpr {
    #[default]
    Unknown,
    /// The type with this name.
    Named(Name),
    Pointer(Rc<TypeExpr>),
    Function,
    MaybeUninit(Rc<TypeExpr>),
    /// An array or slice.
    Sequence(Rc<TypeExpr>),
    Tuple(Rc<[TypeExpr]>),
    /// The type of the constant, static or function with this name.
    Item(Name),
    /// What the function with this name returns.
    Returned(Name),
    Variable(Rc<Local>),
    Field(Rc<TypeExpr>, Rc<str>),
    /// What a method returns.
    Method(Rc<TypeExpr>, Rc<str>),
    /// What is pointed to.
    Pointee(Rc<TypeExpr>),
    Element(Rc<TypeExpr>),
    /// The result of arithmetic: the type of whichever operand shows one.
    Arithmetic(Rc<[TypeExpr; 2]>),
}

/// What an item in the namespace of types is.
#[derive(Debug)]
pub(super) enum TypeItem {
    Alias(TypeExpr),
    Record(Vec<(String, TypeExpr)>),
}

/// What an item in the namespace of values is.
pub(super) enum ValueItem {
    Constant(TypeExpr, Box<Expr>),
    Static(TypeExpr),
    /// With its result.
    Function(TypeExpr),
}

/// The items of a crate.
#[derive(Default)]
pub(super) struct Items {
    pub(super) types: Namespace<TypeItem>,
    pub(super) values: Namespace<ValueItem>,
}

/// A variable or parameter.
#[derive(Debug)]
pub(super) struct Local {
    name: String,
    condition: Condition,
    declared: TypeExpr,
    /// What a later use asks it to be.
    expected: RefCell<TypeExpr>,
    /// Whether it is mutable and starts with a value.
    pub(super) can_be_updated: bool,
    previous: Option<Rc<Local>>,
}

/// The names in scope at one point.
#[derive(Clone, Debug)]
pub(super) struct Environment {
    pub(super) scope: ScopeId,
    pub(super) locals: Option<Rc<Local>>,
}

fn find_local(latest: Option<&Rc<Local>>, name: &str) -> Option<Rc<Local>> {
    let locals = std::iter::successors(latest, |local| local.previous.as_ref());
    locals.take(MAX_LOCALS).find(|local| local.name == name).cloned()
}

/// `expression` without parentheses around it.
pub(super) fn bare(expression: &Expr) -> &Expr {
    match expression {
        Expr::Group(inner) => bare(&inner.expr),
        Expr::Paren(inner) => bare(&inner.expr),
        other => other,
    }
}

impl Environment {
    pub(super) fn declare(
        &mut self,
        name: String,
        declared: TypeExpr,
        condition: &Condition,
        can_be_updated: bool,
    ) {
        let (condition, previous) = (condition.clone(), self.locals.take());
        let expected = RefCell::default();
        self.locals =
            Some(Rc::new(Local { name, condition, declared, expected, can_be_updated, previous }));
    }

    /// Declares the variables of a pattern that are whole values or tuple fields. Returns the
    /// parts of the pattern that are something else.
    pub(super) fn bind<'p>(
        &mut self,
        pattern: &'p Pat,
        shape: TypeExpr,
        condition: &Condition,
        has_value: bool,
    ) -> Vec<&'p Pat> {
        match pattern {
            Pat::Ident(variable) if variable.by_ref.is_none() && variable.subpat.is_none() => {
                let can_be_updated = has_value && variable.mutability.is_some();
                self.declare(variable.ident.unraw().to_string(), shape, condition, can_be_updated);
                Vec::new()
            }
            Pat::Type(typed) => {
                self.bind(&typed.pat, self.of_type(&typed.ty), condition, has_value)
            }
            Pat::Tuple(tuple) if !tuple.elems.iter().any(|part| matches!(part, Pat::Rest(_))) => {
                let whole = Rc::new(shape);
                let field = |index: usize| TypeExpr::Field(whole.clone(), index.to_string().into());
                let parts = tuple.elems.iter().enumerate();
                parts
                    .flat_map(|(index, part)| self.bind(part, field(index), condition, has_value))
                    .collect()
            }
            other => vec![other],
        }
    }

    /// The variable that `expression` is.
    pub(super) fn variable(&self, expression: &Expr) -> Option<Rc<Local>> {
        let Expr::Path(path) = bare(expression) else { return None };
        find_local(self.locals.as_ref(), &path.path.get_ident()?.unraw().to_string())
    }

    /// Notes that `expression` is used where the written type `shape` is wanted.
    pub(super) fn expect(&self, expression: &Expr, shape: &TypeExpr) {
        match (bare(expression), shape) {
            (Expr::Tuple(tuple), TypeExpr::Tuple(shapes)) => {
                tuple
                    .elems
                    .iter()
                    .zip(shapes.iter())
                    .for_each(|(part, shape)| self.expect(part, shape));
            }
            (_, TypeExpr::Unknown) => {}
            _ => drop(self.variable(expression).map(|local| local.expected.replace(shape.clone()))),
        }
    }

    pub(super) fn name(&self, path: &syn::Path) -> Name {
        Name::new(path, self.scope)
    }

    pub(super) fn named(&self, name: &str) -> TypeExpr {
        TypeExpr::Named(Name { last: name.into(), qualifier: None, scope: self.scope })
    }

    pub(super) fn of_type(&self, ty: &Type) -> TypeExpr {
        let of = |ty| Rc::new(self.of_type(ty));
        match ty {
            Type::Array(array) => TypeExpr::Sequence(of(&array.elem)),
            Type::Slice(slice) => TypeExpr::Sequence(of(&slice.elem)),
            Type::FnPtr(_) => TypeExpr::Function,
            Type::Group(inner) => self.of_type(&inner.elem),
            Type::Paren(inner) => self.of_type(&inner.elem),
            Type::Ptr(pointer) => TypeExpr::Pointer(of(&pointer.elem)),
            Type::Reference(reference) => TypeExpr::Pointer(of(&reference.elem)),
            Type::Tuple(tuple) => {
                TypeExpr::Tuple(tuple.elems.iter().map(|ty| self.of_type(ty)).collect())
            }
            Type::Path(path) if path.qself.is_none() => {
                let name = self.name(&path.path);
                match (&*name.last, first_type_argument(&path.path)) {
                    ("MaybeUninit", Some(inner)) => TypeExpr::MaybeUninit(of(inner)),
                    _ => TypeExpr::Named(name),
                }
            }
            _ => TypeExpr::Unknown,
        }
    }

    pub(super) fn of_result(&self, result: &syn::ReturnType) -> TypeExpr {
        match result {
            syn::ReturnType::Type(_, ty) => self.of_type(ty),
            syn::ReturnType::Default => TypeExpr::Unknown,
        }
    }

    pub(super) fn of_value(&self, expression: &Expr) -> TypeExpr {
        let of = |expression| Rc::new(self.of_value(expression));
        match bare(expression) {
            Expr::Path(path) if path.qself.is_none() => match self.variable(expression) {
                Some(local) => TypeExpr::Variable(local),
                None => TypeExpr::Item(self.name(&path.path)),
            },
            Expr::Lit(literal) => match &literal.lit {
                Lit::Int(number) if !number.suffix().is_empty() => self.named(number.suffix()),
                Lit::Float(number) if !number.suffix().is_empty() => self.named(number.suffix()),
                Lit::Byte(_) => self.named("u8"),
                _ => TypeExpr::Unknown,
            },
            Expr::Cast(cast) => self.of_type(&cast.ty),
            Expr::Reference(reference) => TypeExpr::Pointer(of(&reference.expr)),
            Expr::RawAddr(address) => TypeExpr::Pointer(of(&address.expr)),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                TypeExpr::Pointee(of(&unary.expr))
            }
            Expr::Unary(unary) => self.of_value(&unary.expr),
            Expr::Binary(binary) => match binary.op {
                BinOp::Shl(_) | BinOp::Shr(_) => self.of_value(&binary.left),
                BinOp::Add(_)
                | BinOp::Sub(_)
                | BinOp::Mul(_)
                | BinOp::Div(_)
                | BinOp::Rem(_)
                | BinOp::BitAnd(_)
                | BinOp::BitOr(_)
                | BinOp::BitXor(_) => TypeExpr::Arithmetic(Rc::new([
                    self.of_value(&binary.left),
                    self.of_value(&binary.right),
                ])),
                _ => TypeExpr::Unknown,
            },
            Expr::Field(field) => {
                TypeExpr::Field(of(&field.base), member_name(&field.member).into())
            }
            Expr::Index(index) if !matches!(bare(&index.index), Expr::Range(_)) => {
                TypeExpr::Element(of(&index.expr))
            }
            Expr::MethodCall(call) => {
                TypeExpr::Method(of(&call.receiver), call.method.to_string().into())
            }
            Expr::Call(call) => match bare(&call.func) {
                Expr::Path(path) if path.qself.is_none() && self.variable(&call.func).is_none() => {
                    TypeExpr::Returned(self.name(&path.path))
                }
                _ => TypeExpr::Unknown,
            },
            Expr::Tuple(tuple) => {
                TypeExpr::Tuple(tuple.elems.iter().map(|part| self.of_value(part)).collect())
            }
            Expr::Repeat(array) => TypeExpr::Sequence(of(&array.expr)),
            Expr::Struct(record) => TypeExpr::Named(self.name(&record.path)),
            Expr::Unsafe(inner) => match inner.block.stmts.as_slice() {
                [syn::Stmt::Expr(only, None)] => self.of_value(only),
                _ => TypeExpr::Unknown,
            },
            _ => TypeExpr::Unknown,
        }
    }
}

fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

fn first_type_argument(path: &syn::Path) -> Option<&Type> {
    let syn::PathArguments::AngleBracketed(list) = &path.segments.last()?.arguments else {
        return None;
    };
    match list.args.first()? {
        syn::GenericArgument::Type(ty) => Some(ty),
        _ => None,
    }
}
