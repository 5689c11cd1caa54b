//! The questions that the rest of the front end asks about an expression.

use super::{AddressBase, Evaluator, Expr, Position, Ty};
use crate::block::Object;
use crate::c::outline::EntryId;

/// What is certain of an operand's expression.
pub(in crate::c) struct OperandFacts {
    /// It is accepted as an output.
    pub(in crate::c) is_writable: bool,
    /// It is a pointer, an array or a function.
    pub(in crate::c) is_address: bool,
    /// It is a number or a vector, neither `const` nor `volatile`.
    pub(in crate::c) is_unqualified: bool,
    /// It is an integer at no known offset.
    pub(in crate::c) may_be_bit_field: bool,
}

impl Evaluator<'_> {
    /// What a fix needs to know of the parenthesised expression at `position`.
    pub(in crate::c) fn operand_facts(&mut self, position: Position) -> OperandFacts {
        let Expr { ty, lives_at, entry, .. } = self.operand(position);
        let is_object =
            lives_at.is_some_and(|place| !matches!(place.root, AddressBase::Literal(_)));
        let is_volatile = entry.is_some_and(|id| self.declaration(id).is_volatile);
        let is_number = matches!(ty, Ty::Bool | Ty::Integer(_) | Ty::Float(_) | Ty::Vector(..));
        OperandFacts {
            is_writable: is_object && self.has_no_const(&ty, &mut Vec::new()),
            is_address: matches!(ty.decayed(), Ty::Pointer(_)),
            is_unqualified: is_number && !is_volatile,
            may_be_bit_field: matches!(ty.plain(), Ty::Integer(_))
                && lives_at.is_some_and(|place| place.offset.is_none()),
        }
    }

    /// `seen` holds the records that need no second look.
    fn has_no_const(&mut self, ty: &Ty, seen: &mut Vec<Position>) -> bool {
        let check = |this: &mut Self| match ty.plain() {
            Ty::Unknown | Ty::Void | Ty::Function(..) => None,
            Ty::Array(element, _) => Some(this.has_no_const(element, seen)),
            Ty::Record(keyword) if !seen.contains(keyword) => {
                seen.push(*keyword);
                let layout = this.layout(*keyword)?;
                Some(layout.fields.values().all(|field| this.has_no_const(&field.ty, seen)))
            }
            _ => Some(true),
        };
        !ty.is_const() && self.nested(check) == Some(true)
    }

    /// The expression at `position`, which a `;` or a comma ends.
    pub(in crate::c) fn full_expression(&mut self, position: Position) -> Expr {
        self.read_at(position, |this| Some(this.list_item())).unwrap_or_default()
    }

    /// Whether evaluating `expr` reads a `volatile` object.
    pub(in crate::c) fn is_volatile_read(&mut self, expr: &Expr) -> bool {
        let is_declared_so = expr.entry.is_some_and(|id| self.declaration(id).is_volatile);
        (is_declared_so || matches!(expr.ty, Ty::Volatile(_)))
            && !matches!(expr.ty.plain(), Ty::Array(..))
    }

    /// Whether `id` is a function, or a pointer to one.
    pub(in crate::c) fn is_callable(&mut self, id: EntryId) -> bool {
        !self.outline.names.entry(id).flags.is_typedef
            && self.declaration(id).ty.convention().is_some()
    }

    /// The variable or string literal that `expr` points into, if its declaration can be trusted.
    pub(in crate::c) fn object(&mut self, expr: &Expr) -> Option<Object> {
        let address = expr.points_to?;
        if let AddressBase::Literal(_) = address.root {
            return Some(Object { size: None, offset: address.offset, is_read_only: true });
        }
        let id = address.variable?;
        let declaration = self.declaration(id);
        let mut element = declaration.ty.plain();
        while let Ty::Array(inner, _) = element {
            element = inner.plain();
        }
        // A class may have `mutable` members.
        let may_change =
            declaration.is_volatile || self.cursor.is_cxx && matches!(element, Ty::Record(_));
        let size = self.size_of(&declaration.ty).filter(|&size| size > 0);
        // An `extern` variable, unless a constant array of a stated length, is often only a name for
        // an address that the linker chooses.
        let is_object = match self.outline.names.entry(id).flags.is_extern {
            true => declaration.ty.is_const() && size > self.size_of(element),
            false => !matches!(element, Ty::Function(..)),
        };
        is_object.then(|| Object {
            size,
            offset: address.offset,
            is_read_only: declaration.ty.is_const() && !may_change,
        })
    }
}
