//! What is known of an expression.

use super::{Integer, Ty};
use crate::c::lexer::Span;
use crate::c::outline::EntryId;

/// An expression's type and value. The default knows nothing.
#[derive(Clone, Debug, Default)]
pub(in crate::c) struct Expr {
    pub(in crate::c) ty: Ty,
    pub(in crate::c) number: Option<i128>,
    /// Where it is, if it is an lvalue.
    pub(in crate::c) lives_at: Option<SymbolicAddress>,
    /// The address that it holds, or would hold if it were cast to a pointer.
    pub(in crate::c) points_to: Option<SymbolicAddress>,
    /// The variable or function, if the expression only names one.
    pub(in crate::c) entry: Option<EntryId>,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::c) struct SymbolicAddress {
    pub(in crate::c) root: AddressBase,
    pub(in crate::c) offset: Option<i64>,
    /// The variable that `root` names.
    pub(in crate::c) variable: Option<EntryId>,
}

/// What an address is measured from.
#[derive(Clone, Copy, Debug)]
pub(in crate::c) enum AddressBase {
    /// A variable on the stack, by its name.
    Local(Span),
    /// A function or a variable with static storage, by its name.
    Static(Span),
    /// What a C++ reference refers to, by its name.
    Referent(Span),
    /// The object of a C++ member function.
    This,
    /// A string literal.
    Literal(Span),
    /// The value of an expression, and whether it is the same throughout the function.
    Pointer { expression: Span, is_stable: bool },
}

impl SymbolicAddress {
    pub(super) fn of(root: AddressBase) -> Option<Self> {
        Some(Self { root, offset: Some(0), variable: None })
    }

    /// Where the value of `expression` points.
    pub(super) fn held_by(expression: Span) -> Option<Self> {
        Self::of(AddressBase::Pointer { expression, is_stable: false })
    }

    pub(super) fn plus(self, bytes: Option<i128>) -> Self {
        let sum = |(offset, bytes): (i64, i128)| offset.checked_add(bytes.try_into().ok()?);
        Self { offset: self.offset.zip(bytes).and_then(sum), ..self }
    }

    pub(super) fn is_stable(&self) -> bool {
        !matches!(self.root, AddressBase::Pointer { is_stable: false, .. })
    }
}

impl Expr {
    pub(super) fn of(ty: Ty) -> Self {
        Self { ty, ..Self::default() }
    }

    /// `number`, wrapped to the range of `ty`.
    pub(super) fn constant(ty: Ty, number: Option<i128>) -> Self {
        let number = number.and_then(|number| match *ty.plain() {
            Ty::Bool => Some((number != 0).into()),
            Ty::Integer(Integer { size: 16, is_signed }) => {
                Some(number).filter(|&number| is_signed || number >= 0)
            }
            Ty::Integer(Integer { size, is_signed }) => {
                let spare = 128 - 8 * u32::from(size);
                let high = number << spare;
                Some(if is_signed { high >> spare } else { (high as u128 >> spare) as i128 })
            }
            Ty::Pointer(_) => Some(number),
            _ => None,
        });
        Self { number, ..Self::of(ty) }
    }

    /// The object of type `ty` at `place`, which `expression` spells.
    pub(super) fn object(ty: Ty, place: Option<SymbolicAddress>, expression: Span) -> Self {
        let points_to = match ty.plain() {
            Ty::Array(..) | Ty::Function(..) => place,
            _ => SymbolicAddress::held_by(expression),
        };
        Self { lives_at: place, points_to, ..Self::of(ty) }
    }

    /// The value alone, as an operator sees it.
    pub(super) fn loaded(self) -> Self {
        Self { ty: self.ty.decayed(), lives_at: None, entry: None, ..self }
    }
}
