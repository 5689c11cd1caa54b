//! Turns a [`TypeExpr`] into a type, for one configuration.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use asmlens_targets::{Os, Triple};

use super::environment::find_local;
use super::{Items, Length, Local, Record, TypeExpr, TypeItem, ValueItem};
use crate::block::{Type, TypeKind};
use crate::rust::cfg::Condition;
use crate::rust::scope::{Name, Scopes};

/// Look-ups for one operand, so that aliases and constants that refer to each other end.
const MAX_STEPS: u32 = 4096;

/// A type whose outermost layer is known.
#[derive(Clone)]
pub(super) enum Resolved<'a> {
    Integer {
        size: u64,
        is_signed: bool,
    },
    Float(u64),
    Vector(u64),
    /// A number whose type is left to inference.
    Number,
    Atomic(u64),
    /// With its calling convention.
    Function(Option<Rc<str>>),
    Pointer(Rc<TypeExpr>),
    Cell(Rc<TypeExpr>),
    Sequence(Rc<TypeExpr>, Length),
    Tuple(Rc<[TypeExpr]>),
    Record(Name, &'a Record),
}

/// Looks names up as they are in one configuration.
pub(in crate::rust) struct Resolver<'a> {
    pub(super) items: &'a Items,
    pub(super) scopes: &'a Scopes,
    pub(super) holds: &'a dyn Fn(&Condition) -> bool,
    pub(super) target: &'a Triple,
    /// What `line!()` gives within a macro's expansion.
    pub(in crate::rust) call_line: Option<u32>,
    /// The predicate of each `cfg!` that has been evaluated.
    pub(in crate::rust) predicates: RefCell<Vec<Condition>>,
    steps: Cell<u32>,
    has_met_maybe_uninit: Cell<bool>,
}

impl<'a> Resolver<'a> {
    pub(in crate::rust) fn new(
        items: &'a Items,
        scopes: &'a Scopes,
        holds: &'a dyn Fn(&Condition) -> bool,
        target: &'a Triple,
    ) -> Self {
        Self {
            items,
            scopes,
            holds,
            target,
            call_line: None,
            predicates: RefCell::default(),
            steps: Cell::new(MAX_STEPS),
            has_met_maybe_uninit: Cell::new(false),
        }
    }

    pub(in crate::rust) fn ty(&self, ty_expr: &TypeExpr) -> Type {
        let word = u64::from(self.target.pointer_size());
        let (kind, size) = match self.resolve(ty_expr) {
            Some(Resolved::Number) => match self.fallback(ty_expr) {
                Some(true) => (TypeKind::Float, 8),
                Some(false) => (TypeKind::Integer, 4),
                None => return Type::default(),
            },
            Some(Resolved::Integer { size, .. }) => (TypeKind::Integer, size),
            Some(Resolved::Float(size)) => (TypeKind::Float, size),
            Some(Resolved::Vector(size)) => (TypeKind::Vector, size),
            Some(Resolved::Function(_)) => (TypeKind::Function, word),
            Some(Resolved::Pointer(_)) => (TypeKind::Pointer, word),
            _ => return Type::default(),
        };
        Type { kind, size: Some(size) }
    }

    pub(in crate::rust) fn is_bare_number(&self, ty_expr: &TypeExpr) -> bool {
        matches!(self.resolve(ty_expr), Some(Resolved::Number))
    }

    /// If nothing gives a number a type, so that it is an `i32` or `f64`: whether it is the latter.
    fn fallback(&self, ty_expr: &TypeExpr) -> Option<bool> {
        self.step()?;
        match ty_expr {
            TypeExpr::Literal { is_float } => Some(*is_float),
            TypeExpr::Arithmetic(sides) => self.fallback(&sides[0]).and(self.fallback(&sides[1])),
            TypeExpr::Variable(local) => {
                let local = self.binding(local).filter(|local| !local.is_used.get())?;
                self.fallback(&local.declared)
            }
            _ => None,
        }
    }

    /// The calling convention of a function or function pointer, even after a cast.
    pub(in crate::rust) fn convention(&self, ty_expr: &TypeExpr) -> Option<Rc<str>> {
        match (self.resolve(ty_expr), ty_expr) {
            (Some(Resolved::Function(convention)), _) => convention,
            (_, TypeExpr::Cast(_, value)) => self.convention(value),
            _ => None,
        }
    }

    /// Whether the type is a `MaybeUninit`, which asm need not fill.
    pub(in crate::rust) fn may_be_uninitialised(&self, ty_expr: &TypeExpr) -> bool {
        self.has_met_maybe_uninit.set(false);
        self.resolve(ty_expr);
        self.has_met_maybe_uninit.get()
    }

    pub(super) fn step(&self) -> Option<()> {
        self.steps.set(self.steps.get().checked_sub(1)?);
        Some(())
    }

    pub(super) fn resolve(&self, ty_expr: &TypeExpr) -> Option<Resolved<'a>> {
        self.step()?;
        match ty_expr {
            TypeExpr::Unknown => None,
            TypeExpr::Named(name) => self.named(name),
            TypeExpr::Literal { .. } => Some(Resolved::Number),
            TypeExpr::Pointer(pointee, _) => Some(Resolved::Pointer(pointee.clone())),
            TypeExpr::Function(convention) => Some(Resolved::Function(Some(convention.clone()))),
            TypeExpr::Cell(inner) => Some(Resolved::Cell(inner.clone())),
            TypeExpr::Cast(to, _) => self.resolve(to),
            TypeExpr::MaybeUninit(inner) => {
                self.has_met_maybe_uninit.set(true);
                self.resolve(inner)
            }
            TypeExpr::Sequence(element, length) => {
                Some(Resolved::Sequence(element.clone(), length.clone()))
            }
            TypeExpr::Tuple(parts) => Some(Resolved::Tuple(parts.clone())),
            TypeExpr::Item(name) => match self.value(name) {
                Some(
                    ValueItem::Constant(ty_expr, _)
                    | ValueItem::Static { ty: ty_expr, .. }
                    | ValueItem::ForeignStatic(ty_expr),
                ) => self.resolve(ty_expr),
                Some(ValueItem::Function { convention, .. }) => {
                    Some(Resolved::Function(convention.clone()))
                }
                Some(ValueItem::Variant(..)) => None,
                None => self.primitive(
                    name.qualifier.as_ref().filter(|_| matches!(&*name.last, "MAX" | "MIN"))?,
                ),
            },
            TypeExpr::Returned(name) => match self.value(name) {
                Some(ValueItem::Function { result, .. }) => self.resolve(result),
                _ if name.last.starts_with("from") => self.primitive(name.qualifier.as_ref()?),
                _ => None,
            },
            TypeExpr::Variable(local) => self.variable(local),
            TypeExpr::Field(whole, name) => match self.behind_references(whole)? {
                Resolved::Tuple(parts) => self.resolve(parts.get(name.parse::<usize>().ok()?)?),
                Resolved::Record(_, record) => {
                    self.resolve(self.fields(record).find(|(field, _)| **field == **name)?.1)
                }
                _ => None,
            },
            TypeExpr::Method(receiver, name) => self.method(receiver, name),
            TypeExpr::Pointee(pointer) => match self.resolve(pointer)? {
                Resolved::Pointer(pointee) => self.resolve(&pointee),
                _ => None,
            },
            TypeExpr::Element(sequence) => match self.behind_references(sequence)? {
                Resolved::Sequence(element, _) => self.resolve(&element),
                _ => None,
            },
            TypeExpr::Arithmetic(sides) => {
                let [left, right] = [&sides[0], &sides[1]].map(|side| self.resolve(side));
                match (left, right) {
                    (Some(typed @ (Resolved::Integer { .. } | Resolved::Float(_))), _)
                    | (
                        None | Some(Resolved::Number),
                        Some(typed @ (Resolved::Integer { .. } | Resolved::Float(_))),
                    )
                    | (Some(Resolved::Number), Some(typed @ Resolved::Number)) => Some(typed),
                    _ => None,
                }
            }
        }
    }

    pub(super) fn value(&self, name: &Name) -> Option<&'a ValueItem> {
        Some(&self.items.values.find(name, self.scopes, self.holds)?.value)
    }

    /// The fields that are compiled.
    pub(super) fn fields(
        &self,
        record: &'a Record,
    ) -> impl Iterator<Item = (&'a str, &'a TypeExpr)> {
        let fields = record.fields.iter().filter(|(_, condition, _)| (self.holds)(condition));
        fields.map(|(name, _, ty)| (name.as_str(), ty))
    }

    /// `local`, or the variable that it hides if it is not compiled.
    pub(super) fn binding(&self, local: &Rc<Local>) -> Option<Rc<Local>> {
        self.step()?;
        if (self.holds)(&local.condition) {
            return Some(local.clone());
        }
        self.binding(&find_local(local.previous.as_ref(), &local.name)?)
    }

    fn variable(&self, local: &Rc<Local>) -> Option<Resolved<'a>> {
        let local = self.binding(local)?;
        match self.resolve(&local.declared) {
            vague @ (None | Some(Resolved::Number)) => {
                self.resolve(&local.expected.borrow()).or(vague)
            }
            known => known,
        }
    }

    pub(super) fn behind_references(&self, ty_expr: &TypeExpr) -> Option<Resolved<'a>> {
        match self.resolve(ty_expr)? {
            Resolved::Pointer(pointee) => self.behind_references(&pointee),
            other => Some(other),
        }
    }

    fn named(&self, name: &Name) -> Option<Resolved<'a>> {
        let mut name = name.clone();
        if &*name.last == "Self" {
            name.last = self.scopes.self_type(name.scope)?.into();
        }
        match self.items.types.find(&name, self.scopes, self.holds).map(|declared| &declared.value)
        {
            Some(TypeItem::Alias(ty_expr)) => self.resolve(ty_expr),
            Some(TypeItem::Record(record)) => Some(Resolved::Record(name, record)),
            None => self.primitive(&name.last),
        }
    }

    fn method(&self, receiver: &TypeExpr, name: &Rc<str>) -> Option<Resolved<'a>> {
        const KEEPS_INTEGER_TYPE: [&str; 7] =
            ["wrapping_", "saturating_", "rotate_", "swap_bytes", "reverse_bits", "min", "max"];
        if let Some(Resolved::Record(record, _)) = self.behind_references(receiver) {
            let method = Name { last: name.clone(), qualifier: Some(record.last), ..record };
            return self.resolve(&TypeExpr::Returned(method));
        }
        match (&**name, self.resolve(receiver)) {
            ("as_ptr" | "as_mut_ptr", _)
            | ("cast" | "cast_const" | "cast_mut", Some(Resolved::Pointer(_))) => {
                Some(Resolved::Pointer(Rc::default()))
            }
            ("read" | "read_volatile" | "read_unaligned", Some(Resolved::Pointer(to))) => {
                self.resolve(&to)
            }
            ("len", _) | ("addr", Some(Resolved::Pointer(_))) => self.primitive("usize"),
            (_, Some(known @ Resolved::Integer { .. })) => {
                KEEPS_INTEGER_TYPE.iter().any(|start| name.starts_with(start)).then_some(known)
            }
            (
                "add" | "offset" | "sub" | "wrapping_add" | "wrapping_sub",
                Some(known @ Resolved::Pointer(_)),
            ) => Some(known),
            ("to_bits", Some(Resolved::Float(size))) => {
                Some(Resolved::Integer { size, is_signed: false })
            }
            _ => None,
        }
    }

    /// A type of the language, of `core::ffi` or of `core::arch`.
    pub(super) fn primitive(&self, name: &str) -> Option<Resolved<'a>> {
        let word = u64::from(self.target.pointer_size());
        let bytes = |bits: &str| Some(u64::from(bits.parse::<u16>().ok()?) / 8);
        let is_signed = !name.starts_with('u') && !name.starts_with("c_u");
        let size = match name {
            "bool" | "c_char" | "c_schar" | "c_uchar" => 1,
            "c_short" | "c_ushort" => 2,
            "c_int" | "c_uint" | "char" => 4,
            "AtomicPtr" => return Some(Resolved::Atomic(word)),
            _ if let Some(plain) = name.strip_prefix("Atomic") => {
                let Resolved::Integer { size, .. } = self.primitive(&plain.to_lowercase())? else {
                    return None;
                };
                return Some(Resolved::Atomic(size));
            }
            "c_long" | "c_ulong" if self.target.os() == Os::Windows => 4,
            "c_long" | "c_ulong" | "isize" | "usize" => word,
            "c_longlong" | "c_ulonglong" => 8,
            "f16" | "f32" | "f64" | "f128" => return Some(Resolved::Float(bytes(&name[1..])?)),
            _ if let Some(rest) = name.strip_prefix("__m") => {
                return Some(Resolved::Vector(bytes(rest.trim_end_matches(char::is_alphabetic))?));
            }
            // `uint8x16_t`
            _ if let Some((lane, count)) =
                name.strip_suffix("_t").and_then(|name| name.split_once('x')) =>
            {
                let lane = bytes(lane.trim_start_matches(char::is_alphabetic))?;
                return Some(Resolved::Vector(lane * u64::from(count.parse::<u8>().ok()?)));
            }
            _ => bytes(name.strip_prefix(['i', 'u'])?)
                .filter(|size| size.is_power_of_two() && *size <= 16)?,
        };
        Some(Resolved::Integer { size, is_signed })
    }
}
