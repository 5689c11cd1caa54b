//! Sorts what the assemblers refuse by whether the build's own one does.

use asmlens_inline::block::Settings;
use asmlens_targets::mc::{Flavor, Span};
use asmlens_targets::validate::{Refusal, Validator};

/// What a [`Validator`] found, for one build.
pub(crate) struct Acceptance {
    /// What the build's assembler refuses; if that is not known, what both do.
    pub invalid: Vec<(Span, Refusal)>,
    /// What only the other assembler refuses, or may.
    pub unportable: Vec<(Span, Refusal)>,
}

impl Acceptance {
    /// `is_reported` tells the statements that are already known to be invalid.
    pub(crate) fn new(
        validator: &mut Validator,
        settings: &Settings,
        is_reported: impl Fn(Span) -> bool,
    ) -> Self {
        let is_invalid = |(_, refusal): &(Span, Refusal)| {
            refusal.accepted_by.is_none_or(|by| settings.assembler.is_some_and(|own| own != by))
        };
        let refusals = validator.take_refusals().into_iter().filter(|it| !is_reported(it.0));
        let (invalid, mut unportable): (Vec<_>, Vec<_>) = refusals.partition(is_invalid);
        // On Apple's systems there is no other assembler.
        if Settings::new(settings.target.clone()).assembler == Some(Flavor::Llvm) {
            unportable.clear();
        }
        Self { invalid, unportable }
    }
}
