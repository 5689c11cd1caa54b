//! Judges one block, apart from where it was written.

use std::sync::Arc;

use asmlens_inline::block::{Asm, Kind, Origin, Promise};
use asmlens_targets::effects::Effects;

use crate::analysis::{Analysis, Answer, Items};
use crate::assemble::{Assembled, Environment, FaultKind, Provider, assemble};
use crate::draft::Draft;
use crate::listing::{Step, StepKind};
use crate::operands::Home;
use crate::safety::{self, Footprint};
use crate::{flow, operands, rules};

/// The most findings of one rule in one block. More would say nothing new.
const MAX_FINDINGS: usize = 32;

#[derive(Debug, Default)]
pub(crate) struct Verdict {
    pub drafts: Vec<Draft>,
    /// Why the block could not be analysed.
    pub skipped: Option<String>,
    /// Whether it failed to assemble, as it might not have with other definitions at hand.
    pub is_refused: bool,
    /// What the rules were told of the program around it.
    pub answers: Vec<Answer>,
    /// The symbols that it defines.
    pub symbols: Vec<String>,
    /// The macros and symbols that later blocks may need in order to assemble, and its text.
    pub provides: Option<(Vec<String>, Arc<Provider>)>,
    /// Whether it leaves the assembler in another section or mode.
    pub leaks_state: bool,
    /// Whether it seems to undo such a change of an earlier block.
    pub restores_state: bool,
    /// Whether it names a section before it emits anything.
    pub chooses_section: bool,
    pub footprint: Footprint,
}

impl Verdict {
    pub(crate) fn new(asm: &Arc<Asm>, origin: &dyn Origin, environment: Environment<'_>) -> Self {
        let items = Items::new(origin);
        let mut verdict = Self::default();
        for alternative in 0..operands::alternatives(asm) {
            let judged = assemble(asm, alternative, environment).and_then(|block| {
                if alternative == 0 {
                    verdict.note_definitions(asm, &block);
                }
                verdict.is_refused |= !block.faults.is_empty();
                judge(&block, &items, &mut verdict.footprint)
            });
            match judged {
                Ok(drafts) => drafts.into_iter().for_each(|draft| verdict.add(draft)),
                Err(reason) => verdict.skipped = verdict.skipped.or(Some(reason)),
            }
        }
        if verdict.is_refused && is_meant_for_64_bits(asm, environment) {
            verdict.drafts.clear();
            verdict.skipped =
                Some("it is 64-bit code, in an inline function of a 32-bit build".into());
        }
        verdict.leaks_state = verdict.drafts.iter().any(|draft| rules::is_about_state(draft.rule));
        verdict.answers = items.into_answers();
        verdict
    }

    fn add(&mut self, draft: Draft) {
        let mut kin = self.drafts.iter().filter(|other| other.rule == draft.rule);
        let is_twin =
            |other: &Draft| other.message == draft.message && other.condition == draft.condition;
        if kin.clone().count() < MAX_FINDINGS && !kin.any(is_twin) {
            self.drafts.push(draft);
        }
    }

    fn note_definitions(&mut self, asm: &Arc<Asm>, block: &Assembled<'_>) {
        let (listing, context) = (&block.listing, block.context());
        let is_shared = |symbol| asm.kind == Kind::FileScope || !context.is_numeric_label(symbol);
        let labels = listing.labels.keys().copied().filter(|&symbol| is_shared(symbol));
        self.symbols = labels.map(|symbol| context.name(symbol).to_string()).collect();
        self.symbols.extend(listing.assigned.iter().cloned());
        self.restores_state = rules::restores_state(block);
        self.chooses_section = listing.sections.first().is_some_and(|it| it.steps_before == 1);

        let mut names: Vec<String> =
            listing.macros.iter().map(|(name, _)| name.to_lowercase()).collect();
        if asm.kind == Kind::FileScope {
            names.extend(listing.assigned.iter().map(|name| name.to_lowercase()));
        }
        let provider = || Arc::new(Provider { asm: asm.clone(), text: block.text.clone() });
        self.provides = (!names.is_empty()).then(|| (names, provider()));
    }
}

/// Headers that serve both x86 modes hold inline functions that only 64-bit code calls.
fn is_meant_for_64_bits(asm: &Asm, environment: Environment<'_>) -> bool {
    let Some(twin) = asm.settings.target.cpu().wide_twin.filter(|_| asm.function.is_inline) else {
        return false;
    };
    let mut wide = asm.clone();
    Arc::make_mut(&mut wide.settings).target = asm.settings.target.with_arch(twin);
    // The types of its operands would differ too.
    wide.operands.iter_mut().for_each(|operand| operand.value.ty.size = None);
    let mut narrow = wide.clone();
    narrow.settings = asm.settings.clone();
    let assembles = |asm| assemble(asm, 0, environment).is_ok_and(|block| block.faults.is_empty());
    assembles(&wide) && !assembles(&narrow)
}

/// Whether a block only marks a place, as barriers and annotations do, and so owes nothing.
fn is_idle(block: &Assembled<'_>) -> bool {
    let (listing, nothing) = (&block.listing, Effects::default());
    let does_nothing = |step: &Step| match step.kind {
        StepKind::Data(_) => false,
        StepKind::Encoded if block.guesses_number(step.span) => false,
        _ => step.effects == nothing,
    };
    block.is_inline()
        && !block.asm.promises(Promise::NoReturn)
        && block.slots().all(|(_, slot)| slot.home == Home::Constant && !slot.is_output)
        && listing.detours.is_empty()
        && listing.following(0).all(|at| does_nothing(&listing.steps[at]))
}

/// The findings in one reading of a block, or why it must be skipped.
fn judge(
    block: &Assembled<'_>,
    items: &Items<'_>,
    footprint: &mut Footprint,
) -> Result<Vec<Draft>, String> {
    if let Some(fault) = block.faults.iter().find(|fault| fault.kind == FaultKind::Unknown) {
        return Err(fault.message.clone());
    }
    let is_guess = |line| block.text.guesses_number(line) || block.text.guesses_size(line);
    let mut refusals = block.faults.iter().filter(|fault| fault.kind == FaultKind::Invalid);
    if let Some(fault) = refusals.find(|fault| is_guess(&fault.line)) {
        return Err(format!(
            "an operand's type or value is unknown, and with each guess {}",
            fault.message
        ));
    }
    let mut drafts = Vec::new();
    rules::check_faults(block, &mut drafts);
    if !block.faults.is_empty() {
        return Ok(drafts);
    }
    rules::check_text(block, items, &mut drafts);
    if block.asm.kind != Kind::FileScope && !is_idle(block) {
        let facts = flow::analyse(block)?;
        let mut found = Vec::new();
        let analysis = Analysis::new(block, &facts, items);
        rules::check_flow(&analysis, &mut found);
        if block.is_inline() {
            *footprint = safety::grade(&analysis, &mut found);
        }
        let is_doubtful = block.text.guesses_condition(block.asm);
        drafts.extend(found.into_iter().map(|draft| draft.note_if(is_doubtful)));
    }
    Ok(drafts)
}
