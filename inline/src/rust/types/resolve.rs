//! Turns a [`TypeExpr`] into a type, for one configuration.

use std::cell::Cell;
use std::rc::Rc;

use asmlens_targets::{Os, Triple};

use super::{Items, Local, TypeExpr, TypeItem, ValueItem, find_local};
use crate::block::{Type, TypeKind};
use crate::rust::cfg::Condition;
use crate::rust::scope::{Name, Scopes};

/// Look-ups for one operand, so that aliases and constants that refer to each other end.
const MAX_STEPS: u32 = 512;

/// A type whose outermost layer is known.
#[derive(Clone)]
pub(super) enum Resolved<'a> {
    Integer { size: u64, is_signed: bool },
    Float(u64),
    Vector(u64),
    Function,
    Pointer(Rc<TypeExpr>),
    Sequence(Rc<TypeExpr>),
    Tuple(Rc<[TypeExpr]>),
    Record(Name, &'a [(String, TypeExpr)]),
}

/// Looks names up as they are in one configuration.
pub(in crate::rust) struct Resolver<'a> {
    pub(super) items: &'a Items,
    pub(super) scopes: &'a Scopes,
    pub(super) holds: &'a dyn Fn(&Condition) -> bool,
    target: &'a Triple,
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
            steps: Cell::new(MAX_STEPS),
            has_met_maybe_uninit: Cell::new(false),
        }
    }

    pub(in crate::rust) fn ty(&self, shape: &TypeExpr) -> Type {
        let word = u64::from(self.target.pointer_size());
        let (kind, size) = match self.resolve(shape) {
            Some(Resolved::Integer { size, .. }) => (TypeKind::Integer, size),
            Some(Resolved::Float(size)) => (TypeKind::Float, size),
            Some(Resolved::Vector(size)) => (TypeKind::Vector, size),
            Some(Resolved::Function) => (TypeKind::Function, word),
            Some(Resolved::Pointer(_)) => (TypeKind::Pointer, word),
            _ => return Type::default(),
        };
        Type { kind, size: Some(size) }
    }

    /// Whether the type is a `MaybeUninit`, which asm need not fill.
    pub(in crate::rust) fn may_be_uninitialised(&self, shape: &TypeExpr) -> bool {
        self.has_met_maybe_uninit.set(false);
        self.resolve(shape);
        self.has_met_maybe_uninit.get()
    }

    pub(super) fn step(&self) -> Option<()> {
        self.steps.set(self.steps.get().checked_sub(1)?);
        Some(())
    }

    pub(super) fn resolve(&self, shape: &TypeExpr) -> Option<Resolved<'a>> {
        self.step()?;
        match shape {
            TypeExpr::Unknown => None,
            TypeExpr::Named(name) => self.named(name),
            TypeExpr::Pointer(pointee) => Some(Resolved::Pointer(pointee.clone())),
            TypeExpr::Function => Some(Resolved::Function),
            TypeExpr::MaybeUninit(inner) => {
                self.has_met_maybe_uninit.set(true);
                self.resolve(inner)
            }
            TypeExpr::Sequence(element) => Some(Resolved::Sequence(element.clone())),
            TypeExpr::Tuple(parts) => Some(Resolved::Tuple(parts.clone())),
            TypeExpr::Item(name) => match self.value(name) {
                Some(ValueItem::Constant(shape, _) | ValueItem::Static(shape)) => {
                    self.resolve(shape)
                }
                Some(ValueItem::Function(_)) => Some(Resolved::Function),
                None => self.primitive(
                    name.qualifier.as_ref().filter(|_| matches!(&*name.last, "MAX" | "MIN"))?,
                ),
            },
            TypeExpr::Returned(name) => match self.value(name) {
                Some(ValueItem::Function(result)) => self.resolve(result),
                _ if name.last.starts_with("from") => self.primitive(name.qualifier.as_ref()?),
                _ => None,
            },
            TypeExpr::Variable(local) => self.variable(local),
            TypeExpr::Field(whole, name) => match self.behind_references(whole)? {
                Resolved::Tuple(parts) => self.resolve(parts.get(name.parse::<usize>().ok()?)?),
                Resolved::Record(_, fields) => {
                    let mut named = fields.iter().filter(|(field, _)| **field == **name);
                    // Two fields of one name are under opposite conditions.
                    self.resolve(&named.next().filter(|_| named.next().is_none())?.1)
                }
                _ => None,
            },
            TypeExpr::Method(receiver, name) => self.method(receiver, name),
            TypeExpr::Pointee(pointer) => match self.resolve(pointer)? {
                Resolved::Pointer(pointee) => self.resolve(&pointee),
                _ => None,
            },
            TypeExpr::Element(sequence) => match self.behind_references(sequence)? {
                Resolved::Sequence(element) => self.resolve(&element),
                _ => None,
            },
            TypeExpr::Arithmetic(sides) => {
                let known = sides.iter().find_map(|side| self.resolve(side));
                known.filter(|known| matches!(known, Resolved::Integer { .. } | Resolved::Float(_)))
            }
        }
    }

    pub(super) fn value(&self, name: &Name) -> Option<&'a ValueItem> {
        Some(&self.items.values.find(name, self.scopes, self.holds)?.value)
    }

    fn variable(&self, local: &Local) -> Option<Resolved<'a>> {
        self.step()?;
        if !(self.holds)(&local.condition) {
            return self.variable(&*find_local(local.previous.as_ref(), &local.name)?);
        }
        self.resolve(&local.declared).or_else(|| self.resolve(&local.expected.borrow()))
    }

    fn behind_references(&self, shape: &TypeExpr) -> Option<Resolved<'a>> {
        match self.resolve(shape)? {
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
            Some(TypeItem::Alias(shape)) => self.resolve(shape),
            Some(TypeItem::Record(fields)) => Some(Resolved::Record(name, fields)),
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
            "c_schar" | "c_uchar" => 1,
            "c_short" | "c_ushort" => 2,
            "c_int" | "c_uint" => 4,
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
