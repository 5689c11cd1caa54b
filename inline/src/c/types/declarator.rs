//! Declarators: the pointers, arrays and functions around a name.

use std::rc::Rc;

use super::specifiers::{Specifiers, TypeAttributes};
use super::{Declaration, Evaluator, Ty};
use crate::c::lexer::{Kind, Span};
use crate::c::outline::Entry;

/// Far more than any real declarator has. It bounds the depth of a type.
const MAX_DERIVATIONS: usize = 32;

/// One step from a type to the type that a declarator derives.
#[derive(Clone, Copy, PartialEq)]
enum Derivation {
    Pointer {
        is_const: bool,
    },
    Reference,
    Array(Option<u64>),
    /// `[]`
    OpenArray,
    Function,
}

/// A declarator, applied to its specifiers.
pub(super) struct Declarator {
    pub(super) name: Option<Span>,
    /// For a C++ reference, the type referred to.
    pub(super) ty: Ty,
    pub(super) is_reference: bool,
    pub(super) is_flexible: bool,
    pub(super) is_const: bool,
    pub(super) attributes: TypeAttributes,
}

impl Evaluator<'_> {
    /// A type as in a cast.
    pub(super) fn type_name(&mut self) -> Option<Ty> {
        let specifiers = self.specifiers()?;
        let declarator = self.declarator(&specifiers)?;
        declarator.name.is_none().then_some(declarator.ty)
    }

    /// The declaration of `entry`, whose specifiers start here.
    pub(super) fn declared(
        &mut self,
        entry: &Entry,
        declarator: Option<u32>,
    ) -> Option<Declaration> {
        let specifiers = self.specifiers()?;
        if let Some(offset) = declarator {
            self.cursor.seek(offset);
        }
        let Declarator { mut ty, is_reference, is_const, attributes, .. } =
            self.declarator(&specifiers).filter(|found| found.name == Some(entry.name))?;
        if entry.flags.is_parameter && !is_reference {
            ty = ty.decayed().const_if(ty.is_const() && !matches!(ty.plain(), Ty::Array(..)));
        }
        if let Some(alignment) = attributes.alignment.filter(|_| entry.flags.is_typedef) {
            ty = Ty::Aligned(Rc::new(ty.plain().clone().const_if(ty.is_const())), alignment);
        }
        let has_initialiser = !entry.flags.is_parameter
            && (self.cursor.eat(Kind::Assign)
                || matches!(self.cursor.kind, Kind::OpenBrace | Kind::OpenParen));
        let initialiser = has_initialiser.then_some(self.cursor.span.start);
        match ty.plain() {
            Ty::Unknown if specifiers.is_auto && has_initialiser => {
                ty = self.initialiser()?.ty;
                ty = if is_reference { ty } else { ty.decayed() }.const_if(is_const);
            }
            Ty::Pointer(_) if specifiers.is_auto && has_initialiser => {
                ty = self.initialiser().map(|value| value.ty.decayed()).unwrap_or(ty);
                if let Ty::Pointer(to) = &ty {
                    ty = Ty::clone(to).const_if(specifiers.is_const).pointer().const_if(is_const);
                }
            }
            Ty::Function(..) if matches!(specifiers.ty.plain(), Ty::Function(..)) => {}
            // `T x(value)`
            Ty::Function(result, _) if !entry.flags.is_function && !entry.flags.is_typedef => {
                ty = Ty::clone(result);
            }
            _ => {}
        }
        let is_volatile = specifiers.is_volatile && !matches!(ty.plain(), Ty::Pointer(_));
        let initial = Rc::default();
        Some(Declaration { ty, is_const, is_volatile, is_reference, initialiser, initial })
    }

    pub(super) fn declarator(&mut self, specifiers: &Specifiers) -> Option<Declarator> {
        let (mut derivations, mut attributes) = (Vec::new(), specifiers.attributes);
        let name = self.derivations(&mut derivations, &mut attributes)?;
        let mut ty = self.resized(specifiers.ty.clone(), &attributes);
        ty = ty.const_if(specifiers.is_const || specifiers.ty.is_const());
        if specifiers.is_volatile && matches!(derivations.last(), Some(Derivation::Pointer { .. }))
        {
            ty = Ty::Volatile(Rc::new(ty));
        }
        let (mut is_const, convention) =
            (specifiers.is_const, attributes.convention.unwrap_or("C"));
        for &derivation in derivations.iter().rev() {
            ty = match derivation {
                Derivation::Pointer { is_const: is_const_pointer } => {
                    is_const = is_const_pointer;
                    ty.pointer().const_if(is_const)
                }
                Derivation::Reference => ty,
                Derivation::Array(length) => Ty::Array(Rc::new(ty), length),
                Derivation::OpenArray => Ty::Array(Rc::new(ty), None),
                Derivation::Function => Ty::Function(Rc::new(ty), convention),
            };
        }
        if self.cursor.is_cxx && self.cursor.eat(Kind::Arrow) {
            ty =
                Ty::Function(Rc::new(self.nested(Self::type_name).unwrap_or_default()), convention);
        }
        let is_reference = derivations.first() == Some(&Derivation::Reference);
        let is_flexible = derivations.first() == Some(&Derivation::OpenArray);
        Some(Declarator { name, ty, is_reference, is_flexible, is_const, attributes })
    }

    /// Collects the steps from the name outwards, and returns the name.
    fn derivations(
        &mut self,
        derivations: &mut Vec<Derivation>,
        attributes: &mut TypeAttributes,
    ) -> Option<Option<Span>> {
        let mut prefixes = Vec::new();
        loop {
            match (self.cursor.kind, prefixes.last_mut()) {
                (Kind::Star, _) => prefixes.push(Derivation::Pointer { is_const: false }),
                (Kind::Ampersand | Kind::And, _) => prefixes.push(Derivation::Reference),
                (Kind::Const, Some(Derivation::Pointer { is_const })) => *is_const = true,
                (Kind::Const | Kind::Qualifier | Kind::Atomic, _) => {}
                _ if self.attribute(attributes)? => continue,
                _ => break,
            }
            self.cursor.bump();
        }
        let name = if self.cursor.kind == Kind::OpenParen && self.at_inner_declarator() {
            self.cursor.bump();
            let name = self.nested(|this| this.derivations(derivations, attributes))?;
            self.cursor.expect(Kind::CloseParen)?;
            name
        } else {
            self.cursor.expect(Kind::Name)
        };
        self.suffixes(derivations, attributes)?;
        derivations.extend(prefixes.into_iter().rev());
        (derivations.len() <= MAX_DERIVATIONS).then_some(name)
    }

    /// Whether the `(` here groups a declarator, and does not start parameters.
    fn at_inner_declarator(&mut self) -> bool {
        let next = self.cursor.peek();
        match next.kind {
            Kind::Star | Kind::Ampersand | Kind::And | Kind::OpenParen | Kind::Attribute => true,
            Kind::Name => !self.starts_type(&next),
            _ => false,
        }
    }

    fn suffixes(
        &mut self,
        derivations: &mut Vec<Derivation>,
        attributes: &mut TypeAttributes,
    ) -> Option<()> {
        loop {
            if self.attribute(attributes)? {
                continue;
            }
            let is_function = derivations.last() == Some(&Derivation::Function);
            match self.cursor.kind {
                Kind::OpenBracket => {
                    let mut after = self.cursor.clone();
                    after.skip_tree()?;
                    self.cursor.bump();
                    let is_open = self.cursor.kind == Kind::CloseBracket;
                    let length = self.size().filter(|_| self.cursor.kind == Kind::CloseBracket);
                    derivations.push(if is_open {
                        Derivation::OpenArray
                    } else {
                        Derivation::Array(length)
                    });
                    self.cursor = after;
                }
                Kind::OpenParen => {
                    self.cursor.skip_tree()?;
                    derivations.extend((!is_function).then_some(Derivation::Function));
                }
                Kind::Asm => {
                    self.cursor.bump();
                    self.cursor.skip_tree()?;
                }
                // `const noexcept(true) override`
                Kind::Const | Kind::Name | Kind::Jump if is_function && self.cursor.is_cxx => {
                    self.cursor.bump();
                }
                _ => return Some(()),
            }
        }
    }
}
