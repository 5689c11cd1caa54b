//! What a pointer points to, from the reference or the variable that it is derived from.

use super::resolve::Resolved;
use super::{Borrow, Resolver, TypeExpr, ValueItem};
use crate::block::Object;

impl Resolver<'_> {
    pub(in crate::rust) fn object(&self, pointer: &TypeExpr) -> Option<Object> {
        self.step()?;
        match pointer {
            TypeExpr::Pointer(pointee, borrow) => {
                let is_shared = match borrow {
                    Borrow::None => return None,
                    Borrow::Shared => true,
                    Borrow::Unique => false,
                    Borrow::Raw => self.is_immutable(pointee),
                };
                Some(self.whole(pointee, is_shared))
            }
            TypeExpr::Cast(to, from) => self.object(from).or_else(|| self.object(to)),
            TypeExpr::Variable(local) => match &self.binding(local)?.declared {
                // It may have been given another value since.
                TypeExpr::Cast(ty, _) if local.is_mutable => self.object(ty),
                _ if local.is_mutable => None,
                value => self.object(value),
            },
            TypeExpr::Method(receiver, name) => match &**name {
                "cast" | "cast_const" | "cast_mut" | "expose_provenance" => self.object(receiver),
                "add" | "byte_add" | "byte_offset" | "offset" | "wrapping_add" => {
                    Some(Object { offset: None, ..self.object(receiver)? })
                }
                "as_ptr" | "as_mut_ptr" => {
                    let is_shared = &**name == "as_ptr";
                    match self.resolve(receiver)? {
                        Resolved::Sequence(..) => Some(self.whole(receiver, is_shared)),
                        _ if self.may_be_uninitialised(receiver) => {
                            Some(self.whole(receiver, is_shared))
                        }
                        Resolved::Pointer(to)
                            if let Resolved::Sequence(..) = self.resolve(&to)? =>
                        {
                            // `NonNull` has such a method too, and is no reference.
                            self.object(receiver).map(|_| self.whole(&to, is_shared))
                        }
                        _ => None,
                    }
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The object that a borrow of `place` gives access to.
    fn whole(&self, place: &TypeExpr, is_shared: bool) -> Object {
        // Whether a pointer to a part may reach its neighbours is not settled in Rust.
        let is_part =
            matches!(place, TypeExpr::Field(..) | TypeExpr::Element(_) | TypeExpr::Pointee(_));
        // A foreign static is often only a name for an address that the linker chooses.
        let is_foreign = matches!(place, TypeExpr::Item(name) if matches!(self.value(name), Some(ValueItem::ForeignStatic(_))));
        let layout = self.layout(place).filter(|it| it.size > 0 && !is_part && !is_foreign);
        let is_read_only = is_shared && !is_foreign && self.is_freeze(place);
        Object { size: layout.map(|it| it.size), offset: Some(0), is_read_only }
    }

    fn is_immutable(&self, place: &TypeExpr) -> bool {
        match place {
            TypeExpr::Variable(local) => !local.is_mutable,
            TypeExpr::Item(name) => {
                matches!(self.value(name), Some(ValueItem::Static { is_mutable: false, .. }))
            }
            _ => false,
        }
    }

    /// Whether a type is known to hold no `UnsafeCell`.
    fn is_freeze(&self, ty: &TypeExpr) -> bool {
        match self.resolve(ty) {
            None | Some(Resolved::Cell(_) | Resolved::Atomic(_)) => false,
            Some(Resolved::Sequence(element, _)) => self.is_freeze(&element),
            Some(Resolved::Tuple(parts)) => parts.iter().all(|part| self.is_freeze(part)),
            Some(Resolved::Record(_, record)) => {
                self.fields(record).all(|(_, ty)| self.is_freeze(ty))
            }
            Some(_) => true,
        }
    }
}
