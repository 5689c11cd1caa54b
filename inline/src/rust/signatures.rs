//! The functions that a crate's `extern` blocks declare, and that asm may define.

use asmlens_targets::Triple;
use syn::ext::IdentExt;

use super::cfg::{Attributes, Condition, Solver};
use super::types::{Prototype, Resolver};
use super::walk::CrateIndex;
use crate::block::{Location, Signature, Signatures};

/// One function of an `extern` block, under one name.
pub(super) struct ForeignFunction {
    name: String,
    condition: Condition,
    prototype: Prototype,
    location: Location,
}

impl CrateIndex<'_> {
    /// Notes `function`, which is compiled under `condition`.
    pub(super) fn declare_foreign(
        &mut self,
        function: &syn::ForeignItemFn,
        condition: &Condition,
        prototype: impl Fn() -> Prototype,
    ) {
        let (attributes, ident) = (Attributes::of(&function.attrs), &function.sig.ident);
        let mut names: Vec<_> =
            attributes.values("link_name").map(|(when, name)| (when.clone(), name)).collect();
        // A macro gives the name.
        if names.is_empty() && attributes.has("link_name") {
            return;
        }
        let is_renamed = Condition::any(names.iter().map(|(when, _)| when.clone()));
        names.push((is_renamed.not(), ident.unraw().to_string()));
        for (when, name) in names {
            self.foreign.push(ForeignFunction {
                name,
                condition: condition.and(&attributes.condition).and(&when),
                prototype: prototype(),
                location: self.sources.extent(ident.span()).location(),
            });
        }
    }

    /// The functions that are declared in any configuration of `target`.
    pub(super) fn signatures(&self, solver: &Solver<'_>, target: &Triple) -> Signatures {
        let mut signatures = Signatures::default();
        for ForeignFunction { name, condition, prototype, location } in &self.foreign {
            let Some(build) = solver.solve_on(condition, target) else { continue };
            let holds = |condition: &Condition| solver.holds(condition, &build);
            let resolver = Resolver::new(&self.items, &self.scopes, &holds, target);
            let location = Some(location.clone());
            signatures
                .declare(name.clone(), Signature { location, ..resolver.signature(prototype) });
        }
        signatures
    }
}
