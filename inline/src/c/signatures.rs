//! The functions that a translation unit declares, and that asm may define.

use asmlens_targets::Triple;

use super::function::DeclAttributes;
use super::lower;
use super::origin::TranslationUnit;
use super::outline::{EntryId, ScopeKind};
use super::types::Evaluator;
use crate::block::{Location, Signature, Signatures};

impl TranslationUnit {
    /// The functions that are declared at the offsets for which `is_wanted` holds.
    pub(super) fn signatures(
        &self,
        target: &Triple,
        is_wanted: impl Fn(u32) -> bool,
    ) -> Signatures {
        let (names, mut evaluator) = (&self.outline.names, self.evaluator(target));
        let mut signatures = Signatures::default();
        for id in names.ids() {
            let entry = names.entry(id);
            // Asm cannot define what has a body here.
            if entry.flags.is_typedef
                || entry.flags.has_body
                || names.kind(entry.scope) == ScopeKind::Class
                || !is_wanted(entry.name.start)
            {
                continue;
            }
            let Some(name) = self.symbol_name(id, target) else { continue };
            let Some(signature) = self.signature_with(&mut evaluator, id) else { continue };
            let location = self.tracer.line(entry.name);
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
