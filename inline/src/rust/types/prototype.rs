//! The parameters and the result of a foreign or naked function.

use std::rc::Rc;

use syn::{FnArg, ReturnType};

use super::resolve::Resolved;
use super::{Environment, Length, Resolver, TypeExpr};
use crate::block::{Signature, Type, TypeKind};
use crate::rust::cfg::{Attributes, Condition};

/// A signature whose names are not resolved yet.
pub(in crate::rust) struct Prototype {
    convention: Rc<str>,
    parameters: Vec<(Condition, TypeExpr)>,
    is_variadic: bool,
    result: Option<TypeExpr>,
    never_returns: bool,
}

impl Environment {
    pub(in crate::rust) fn prototype(
        &self,
        signature: &syn::Signature,
        convention: Rc<str>,
    ) -> Prototype {
        let parameter = |input: &FnArg| match input {
            FnArg::Typed(it) => (Attributes::of(&it.attrs).condition, self.of_type(&it.ty)),
            FnArg::Receiver(_) => (Condition::ALWAYS, TypeExpr::Unknown),
        };
        let result = match &signature.output {
            ReturnType::Type(_, ty) => Some(&**ty),
            ReturnType::Default => None,
        };
        let never_returns = matches!(result, Some(syn::Type::Never(_)));
        Prototype {
            convention,
            parameters: signature.inputs.iter().map(parameter).collect(),
            is_variadic: signature.variadic.is_some(),
            result: result.filter(|_| !never_returns).map(|ty| self.of_type(ty)),
            never_returns,
        }
    }
}

impl Resolver<'_> {
    pub(in crate::rust) fn signature(&self, prototype: &Prototype) -> Signature {
        let Prototype { convention, parameters, is_variadic, result, never_returns } = prototype;
        let parameters = parameters.iter().filter(|(condition, _)| (self.holds)(condition));
        let is_unit =
            |ty: &&TypeExpr| matches!(self.resolve(ty), Some(Resolved::Tuple(it)) if it.is_empty());
        Signature {
            convention: (&**convention != "C").then(|| convention.to_string()),
            parameters: parameters.map(|(_, ty)| self.passed(ty)).collect(),
            is_variadic: *is_variadic,
            result: result.as_ref().filter(|ty| !is_unit(ty)).map(|ty| self.passed(ty)),
            never_returns: *never_returns,
            location: None,
        }
    }

    fn passed(&self, ty: &TypeExpr) -> Type {
        match self.resolve(ty) {
            Some(Resolved::Pointer(pointee)) if self.may_be_unsized(&pointee) => Type::default(),
            // With one field it may be `transparent`, and go as that field does.
            Some(Resolved::Record(_, record)) if record.fields.len() > 1 => match self.layout(ty) {
                Some(layout) => Type { kind: TypeKind::Aggregate, size: Some(layout.size) },
                None => Type::default(),
            },
            _ => self.ty(ty),
        }
    }

    fn may_be_unsized(&self, ty: &TypeExpr) -> bool {
        match (ty, self.resolve(ty)) {
            (_, Some(Resolved::Sequence(_, Length::Slice))) | (TypeExpr::Unknown, _) => true,
            (TypeExpr::Named(name), None) => {
                matches!(&*name.last, "str" | "CStr" | "OsStr" | "Path")
            }
            _ => false,
        }
    }
}
