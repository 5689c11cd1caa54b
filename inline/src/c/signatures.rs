//! The functions that a translation unit declares, and that asm may define.

use asmlens_targets::Triple;

use super::function::DeclAttributes;
use super::lower;
use super::origin::TranslationUnit;
use super::outline::{EntryId, ScopeKind};
use super::types::Evaluator;
use crate::block::{Location, Signature, Signatures};

impl TranslationUnit {
    /// The functions that are declared outside system headers.
    pub(super) fn signatures(&self, target: &Triple) -> Signatures {
        let is_wanted = |&id: &EntryId| {
            !self.tracer.is_in_system_header(self.outline.names.entry(id).name.start)
        };
        let ids = self.linkable().filter(is_wanted);
        self.declare(ids.filter_map(|id| Some((self.symbol_name(id, target)?, id))), target)
    }

    /// How the function that links as `name` is declared.
    pub(super) fn signature_of(&self, name: &str, target: &Triple) -> Option<Signature> {
        let by_name = self.declared.get_or_init(|| {
            let named = self.linkable().filter_map(|id| Some((self.symbol_name(id, target)?, id)));
            let mut all = Vec::from_iter(named);
            all.sort_by(|one, other| one.0.cmp(&other.0));
            all
        });
        let own = by_name[by_name.partition_point(|it| *it.0 < *name)..].iter();
        self.declare(own.take_while(|it| it.0 == name).cloned(), target).get(name).cloned()
    }

    /// The declarations of what asm may define: not types, members, or what has a body here.
    fn linkable(&self) -> impl Iterator<Item = EntryId> {
        let names = &self.outline.names;
        names.ids().filter(|&id| {
            let entry = names.entry(id);
            !entry.flags.is_typedef
                && !entry.flags.has_body
                && names.kind(entry.scope) != ScopeKind::Class
        })
    }

    fn declare(&self, all: impl Iterator<Item = (String, EntryId)>, target: &Triple) -> Signatures {
        let (mut signatures, mut evaluator) = (Signatures::default(), self.evaluator(target));
        for (name, id) in all {
            let Some(signature) = self.signature_with(&mut evaluator, id) else { continue };
            let location = self.tracer.line(self.outline.names.entry(id).name);
            let location = location.map(|(path, line)| Location::new(path, line, 0));
            signatures.declare(name, Signature { location, ..signature });
        }
        signatures
    }

    /// The signature of the function `id`, without its location.
    pub(super) fn signature(&self, id: EntryId, target: &Triple) -> Option<Signature> {
        self.signature_with(&mut self.evaluator(target), id)
    }

    fn evaluator(&self, target: &Triple) -> Evaluator<'_> {
        Evaluator::new(self.text.bytes(), &self.outline, self.text.is_cxx, target)
    }

    fn signature_with(&self, evaluator: &mut Evaluator<'_>, id: EntryId) -> Option<Signature> {
        let mut signature = evaluator.prototype(id)?;
        let summary = DeclAttributes::of_entry(&self.text, &self.outline.names, id).summary;
        signature.never_returns = summary.never_returns;
        signature.convention = signature.convention.or(summary.abi);
        Some(signature)
    }

    /// The name under which `id` links, without the target's prefix, unless it is mangled or local.
    fn symbol_name(&self, id: EntryId, target: &Triple) -> Option<String> {
        let (names, text) = (&self.outline.names, self.text.bytes());
        let entry = names.entry(id);
        if names.declarations(id).any(|it| it.flags.is_static) || entry.flags.is_parameter {
            return None;
        }
        // In C++, the other declarations may be overloads.
        let mut labelled =
            names.declarations(id).take(if self.text.is_cxx { 1 } else { usize::MAX });
        match labelled.find_map(|it| it.label) {
            Some(label) => {
                let label = lower::string_at(text, label);
                Some(label.strip_prefix(target.symbol_prefix()).unwrap_or(&label).into())
            }
            None if entry.flags.has_c_linkage => {
                Some(String::from_utf8_lossy(entry.name.of(text)).into())
            }
            None => None,
        }
    }
}
