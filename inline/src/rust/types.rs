//! The types and values of operands, as far as the source shows them.
//!
//! While the crate is read, each type and expression is reduced to a [`TypeExpr`]. Its names are
//! looked up later, by a [`Resolver`], when every item and the configuration are known.

mod constant;
mod environment;
mod layout;
mod object;
mod prototype;
mod resolve;

use std::rc::Rc;

use syn::{BinOp, Expr, Lit, Member, Type, UnOp};

use super::cfg::Condition;
use super::limits::check_nesting;
use super::scope::{Name, Namespace};
pub(super) use environment::{Environment, Local};
pub(super) use layout::Repr;
pub(super) use prototype::Prototype;
pub(super) use resolve::Resolver;

/// A type whose names are not resolved yet.
#[derive(Clone, Default)]
pub(super) enum TypeExpr {
    #[default]
    Unknown,
    /// The type with this name.
    Named(Name),
    /// That of a number without a suffix: `i32` or `f64`, unless its use asks for another.
    Literal {
        is_float: bool,
    },
    Pointer(Rc<TypeExpr>, Borrow),
    /// A function pointer, with its calling convention.
    Function(Rc<str>),
    MaybeUninit(Rc<TypeExpr>),
    /// `Cell` or `UnsafeCell`.
    Cell(Rc<TypeExpr>),
    /// An array or slice.
    Sequence(Rc<TypeExpr>, Length),
    /// A written type, and the value that is cast or coerced to it.
    Cast(Rc<TypeExpr>, Rc<TypeExpr>),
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

/// How a pointer comes by its pointee.
#[derive(Clone, Copy, Debug)]
pub(super) enum Borrow {
    /// Its type is a raw pointer, which says nothing.
    None,
    /// `&`.
    Shared,
    /// `&mut` or `&raw mut`.
    Unique,
    /// `&raw const`.
    Raw,
}

/// The length of an array or slice.
#[derive(Clone)]
pub(super) enum Length {
    Slice,
    Counted(u64),
    Written(Rc<(Expr, Environment)>),
}

/// A struct or union.
pub(super) struct Record {
    pub(super) fields: Vec<(String, Condition, TypeExpr)>,
    pub(super) repr: Repr,
    pub(super) is_union: bool,
}

/// What an item in the namespace of types is.
pub(super) enum TypeItem {
    Alias(TypeExpr),
    Record(Record),
}

/// What an item in the namespace of values is.
pub(super) enum ValueItem {
    Constant(TypeExpr, Box<Expr>),
    /// Of an enum without fields: the last explicit discriminant, and how many variants follow that.
    Variant(Option<Box<Expr>>, i128),
    Static {
        ty: TypeExpr,
        is_mutable: bool,
    },
    ForeignStatic(TypeExpr),
    /// A naked one has no convention.
    Function {
        result: TypeExpr,
        convention: Option<Rc<str>>,
        /// That of a short `const fn` without generics.
        definition: Option<Box<(syn::Signature, syn::Block)>>,
    },
}

/// The items of a crate.
#[derive(Default)]
pub(super) struct Items {
    pub(super) types: Namespace<TypeItem>,
    pub(super) values: Namespace<ValueItem>,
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
    pub(super) fn name(&self, path: &syn::Path) -> Name {
        Name::new(path, self.scope)
    }

    pub(super) fn named(&self, name: &str) -> TypeExpr {
        TypeExpr::Named(Name { last: name.into(), qualifier: None, scope: self.scope })
    }

    pub(super) fn of_type(&self, ty: &Type) -> TypeExpr {
        let of = |ty| Rc::new(self.of_type(ty));
        match ty {
            Type::Array(array) => TypeExpr::Sequence(of(&array.elem), self.length(&array.len)),
            Type::Slice(slice) => TypeExpr::Sequence(of(&slice.elem), Length::Slice),
            Type::FnPtr(function) => TypeExpr::Function(convention(function.abi.as_ref())),
            Type::Group(inner) => self.of_type(&inner.elem),
            Type::Paren(inner) => self.of_type(&inner.elem),
            Type::Ptr(pointer) => TypeExpr::Pointer(of(&pointer.elem), Borrow::None),
            Type::Reference(reference) => {
                TypeExpr::Pointer(of(&reference.elem), borrow(reference.mutability.is_some()))
            }
            Type::Tuple(tuple) => {
                TypeExpr::Tuple(tuple.elems.iter().map(|ty| self.of_type(ty)).collect())
            }
            Type::Path(path) if path.qself.is_none() => {
                let name = self.name(&path.path);
                match (&*name.last, first_type_argument(&path.path)) {
                    ("MaybeUninit", Some(inner)) => TypeExpr::MaybeUninit(of(inner)),
                    ("Cell" | "UnsafeCell", Some(inner)) => TypeExpr::Cell(of(inner)),
                    ("NonNull", Some(inner)) => TypeExpr::Pointer(of(inner), Borrow::None),
                    ("PhantomData", _) => TypeExpr::Tuple(Rc::new([])),
                    // `None` is the null pointer.
                    ("Option", Some(inner @ (Type::FnPtr(_) | Type::Reference(_)))) => {
                        self.of_type(inner)
                    }
                    _ => TypeExpr::Named(name),
                }
            }
            _ => TypeExpr::Unknown,
        }
    }

    fn length(&self, length: &Expr) -> Length {
        Length::Written(Rc::new((length.clone(), self.clone())))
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
                Lit::Int(_) => TypeExpr::Literal { is_float: false },
                Lit::Float(_) => TypeExpr::Literal { is_float: true },
                Lit::Byte(_) => self.named("u8"),
                Lit::ByteStr(text) => {
                    let length = Length::Counted(text.value().len() as u64);
                    let bytes = TypeExpr::Sequence(self.named("u8").into(), length);
                    TypeExpr::Pointer(bytes.into(), Borrow::Shared)
                }
                _ => TypeExpr::Unknown,
            },
            Expr::Cast(cast) => TypeExpr::Cast(self.of_type(&cast.ty).into(), of(&cast.expr)),
            Expr::Reference(reference) => {
                TypeExpr::Pointer(of(&reference.expr), borrow(reference.mutability.is_some()))
            }
            Expr::RawAddr(address) => {
                let is_mutable = matches!(address.mutability, syn::PointerMutability::Mut(_));
                TypeExpr::Pointer(of(&address.expr), raw_borrow(is_mutable))
            }
            Expr::Macro(call) => {
                let name = self.name(&call.mac.path).last;
                let is_address = matches!(&*name, "addr_of" | "addr_of_mut")
                    && check_nesting(&call.mac.tokens).is_ok();
                let place = is_address.then(|| call.mac.parse_body().ok()).flatten();
                place.map_or(TypeExpr::Unknown, |place| {
                    TypeExpr::Pointer(
                        self.of_value(&place).into(),
                        raw_borrow(name.ends_with("mut")),
                    )
                })
            }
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
            Expr::Repeat(array) => TypeExpr::Sequence(of(&array.expr), self.length(&array.len)),
            Expr::Array(array) if let Some(first) = array.elems.first() => {
                TypeExpr::Sequence(of(first), Length::Counted(array.elems.len() as u64))
            }
            Expr::Struct(record) => TypeExpr::Named(self.name(&record.path)),
            Expr::Unsafe(inner) => match inner.block.stmts.as_slice() {
                [syn::Stmt::Expr(only, None)] => self.of_value(only),
                _ => TypeExpr::Unknown,
            },
            _ => TypeExpr::Unknown,
        }
    }
}

pub(super) fn borrow(is_mutable: bool) -> Borrow {
    if is_mutable { Borrow::Unique } else { Borrow::Shared }
}

fn raw_borrow(is_mutable: bool) -> Borrow {
    if is_mutable { Borrow::Unique } else { Borrow::Raw }
}

/// The calling convention that `extern "name"` gives, or its absence.
pub(super) fn convention(abi: Option<&syn::Abi>) -> Rc<str> {
    let name = |abi: &syn::Abi| abi.name.as_ref().map_or("C".into(), syn::LitStr::value);
    abi.map_or("Rust".into(), |abi| name(abi).replace("-unwind", "").into())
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
