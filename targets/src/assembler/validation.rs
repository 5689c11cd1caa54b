//! The streamer behind [`Assembler::validate_instructions`](super::Assembler::validate_instructions).

use std::fmt;

use asmlens_mc::{Cause, Context, Data, Diagnostic, Instruction, Span, Streamer};

use crate::Triple;
use crate::cpu::AssemblerOptions;
use crate::effects::{Machine, TargetMachine, Unmatched};
use crate::validate::Validator;

/// More than a parser reports by default.
const MAX_ERRORS: usize = 1_000;

pub(super) struct Validation {
    machine: TargetMachine,
    validator: Validator,
    /// The instructions whose operands fit no form that the machine knows.
    unmatched: Vec<(Span, String)>,
}

impl Validation {
    pub(super) fn new(target: &Triple) -> Self {
        let validator = Validator::new(target, &AssemblerOptions::new(target));
        Self { machine: TargetMachine::new(target), validator, unmatched: Vec::new() }
    }

    /// One error for each statement that the assembler being followed will refuse.
    pub(super) fn take_errors(&mut self, context: &Context) -> Vec<Diagnostic> {
        let mut errors = std::mem::take(&mut self.unmatched);
        let refusals = self.validator.take_refusals().into_iter();
        let refusals = refusals.filter(|(_, it)| it.accepted_by != Some(context.flavor()));
        errors.extend(refusals.map(|(span, refusal)| (span, refusal.message)));
        errors.sort_by_key(|&(span, _)| (context.sources().outermost(span).start, span.start));
        errors.dedup_by_key(|(span, _)| span.start);
        errors
            .into_iter()
            .map(|(span, why)| *Diagnostic::error(Cause::Invalid, span, why))
            .collect()
    }
}

impl Streamer for Validation {
    fn instruction(&mut self, context: &Context, instruction: &Instruction) {
        if self.unmatched.len() < MAX_ERRORS
            && let Err(Unmatched::Invalid(why)) = self.machine.effects(instruction, context)
        {
            self.unmatched.push((instruction.span, why));
        }
        self.validator.instruction(context, instruction);
    }

    fn data(&mut self, context: &Context, data: &Data<'_>, span: Span) {
        self.validator.data(context, data, span);
    }

    fn statement(&mut self, context: &Context, text: &[u8], span: Span) {
        self.validator.statement(context, text, span);
    }
}

impl fmt::Debug for Validation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Validation").finish_non_exhaustive()
    }
}
