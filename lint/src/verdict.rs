//! Judges one block, apart from where it was written.

mod constants;
mod functions;

use std::sync::Arc;

use asmlens_flow::values::Obstacle;
use asmlens_flow::{NodeId, NodeKind};
use asmlens_inline::block::{Asm, Kind, Origin, Signature, SkipReason};
use asmlens_targets::effects::Effects;

use crate::analysis::{Analysis, Answer, Items};
use crate::assemble::{Assembled, Environment, FaultKind, Provider, assemble};
use crate::contract::End;
use crate::draft::{Condition, Draft};
use crate::operands::{self, Home};
use crate::rules::{self, Stage, section_not_restored, syntax_not_restored};
use crate::safety::{self, Footprint};
use crate::{Doubt, Rule};

/// The most findings of one rule in one block. More would say nothing new.
const MAX_FINDINGS: usize = 32;

#[derive(Debug, Default)]
pub(crate) struct Verdict {
    pub drafts: Vec<(Rule, Draft)>,
    /// Why the block could not be analysed.
    pub skipped: Option<SkipReason>,
    /// Whether it failed to assemble, as it might not have with other definitions at hand.
    pub is_refused: bool,
    /// Whether it has a name that no assembler knows, and that may thus be a macro's.
    pub has_unknown_name: bool,
    /// What the rules were told of the program around it.
    pub answers: Vec<Answer>,
    pub signatures: Vec<(String, Option<Signature>)>,
    /// Whether it sought a file to include.
    pub seeks_files: bool,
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
    pub(crate) fn new(
        asm: &Arc<Asm>,
        origin: &dyn Origin,
        signature_of: &dyn Fn(&str) -> Option<Signature>,
        environment: Environment<'_>,
    ) -> Self {
        let target = &asm.settings.target;
        if target.is_generic() {
            let skipped = Some(SkipReason::UnsupportedCpu(target.cpu_name().into()));
            return Self { skipped, ..Self::default() };
        }
        let items = Items::new(origin, signature_of);
        let mut verdict = Self::default();
        for alternative in 0..operands::alternatives(asm) {
            let block = assemble(asm, alternative, environment).map_err(SkipReason::Malformed);
            let judged = block.and_then(|block| {
                if alternative == 0 {
                    verdict.note_definitions(asm, &block);
                }
                verdict.is_refused |= !block.faults.is_empty();
                verdict.has_unknown_name |= block.faults.iter().any(|fault| fault.is_about_name);
                let (mut drafts, footprint) = judge(&block, &items)?;
                constants::try_others(&block, &mut drafts, |asm| {
                    let block = assemble(asm, alternative, environment).ok()?;
                    Some(judge(&block, &items).ok().filter(|_| block.faults.is_empty())?.0)
                });
                verdict.footprint = footprint;
                Ok(drafts)
            });
            match judged {
                Ok(drafts) => drafts.into_iter().for_each(|(rule, draft)| verdict.add(rule, draft)),
                Err(reason) => verdict.skipped = verdict.skipped.or(Some(reason)),
            }
        }
        if verdict.is_refused && is_meant_for_64_bits(asm, environment) {
            verdict.drafts.clear();
            verdict.skipped = Some(SkipReason::Other(
                "it is 64-bit code, in an inline function of a 32-bit build".into(),
            ));
        }
        verdict.leaks_state =
            verdict.drafts.iter().any(|it| it.1.condition == Condition::NotRestoredLater);
        verdict.signatures = items.signatures.take().into_iter().collect();
        verdict.answers = items.into_answers();
        verdict
    }

    fn add(&mut self, rule: Rule, draft: Draft) {
        let mut kin = self.drafts.iter().filter(|other| other.0 == rule).map(|other| &other.1);
        let is_twin =
            |other: &Draft| other.message == draft.message && other.condition == draft.condition;
        if kin.clone().count() < MAX_FINDINGS && !kin.any(is_twin) {
            self.drafts.push((rule, draft));
        }
    }

    fn note_definitions(&mut self, asm: &Arc<Asm>, block: &Assembled<'_>) {
        let (listing, context) = (&block.listing, block.context());
        let is_shared = |symbol| asm.kind == Kind::FileScope || !context.is_numeric_label(symbol);
        let labels = block.code.labels().map(|label| label.1).filter(|&symbol| is_shared(symbol));
        self.symbols = labels.map(|symbol| context.name(symbol).to_string()).collect();
        self.symbols.extend(listing.assigned.iter().cloned());
        self.restores_state =
            section_not_restored::restores(block) || syntax_not_restored::restores(block);
        self.chooses_section = listing.chooses_section;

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
fn is_idle(block: &Analysis<'_>) -> bool {
    let nothing = Effects::default();
    let mut nodes = block.code.following(NodeId::FIRST).map(|id| &block.code[id]);
    block.contract.end == End::Resumes
        && block.slots().all(|(_, slot)| slot.home == Home::Constant && !slot.is_output)
        && nodes.all(|node| {
            let is_guessed = node.kind == NodeKind::Encoded && block.guesses_number(node.span);
            !node.is_data() && !is_guessed && *node.effects == nothing
        })
        && block.code.table_edges().is_empty()
}

/// The findings in one reading of a block, or why it must be skipped.
fn judge(
    block: &Assembled<'_>,
    items: &Items<'_>,
) -> Result<(Vec<(Rule, Draft)>, Footprint), SkipReason> {
    if let Some(fault) = block.faults.iter().find(|fault| fault.kind == FaultKind::Unknown) {
        return Err(SkipReason::UnknownInstruction(fault.message.clone()));
    }
    let is_guess = |line| block.text.guesses_number(line) || block.text.guesses_size(line);
    let mut refusals = block.faults.iter().filter(|fault| fault.kind == FaultKind::Invalid);
    if let Some(fault) = refusals.find(|fault| !fault.is_about_name && is_guess(&fault.line)) {
        return Err(SkipReason::Unanalysable(format!(
            "an operand's type or value is unknown, and with each guess {}",
            fault.message
        )));
    }
    let (mut block, mut drafts) = (Analysis::new(block, items), Vec::new());
    rules::check(Stage::Refusals, &block, &mut drafts);
    if block.faults.is_empty() {
        rules::check(Stage::Directives, &block, &mut drafts);
    }
    if block.faults.is_empty() && !block.is_inline() {
        functions::check(&block, &mut drafts)?;
    }
    if !block.faults.is_empty() || !block.is_inline() || is_idle(&block) {
        return Ok((drafts, Footprint::default()));
    }
    block.follow_values().map_err(|obstacle| match obstacle {
        Obstacle::Opaque(_) | Obstacle::UnknownEncoding => {
            SkipReason::UnknownInstruction(obstacle.to_string())
        }
        Obstacle::JumpByDistance => SkipReason::Unanalysable(obstacle.to_string()),
        _ => SkipReason::Limit(obstacle.to_string()),
    })?;
    let about_text = drafts.len();
    rules::check(Stage::Inline, &block, &mut drafts);
    let footprint = safety::grade(&block, &mut drafts[about_text..]);
    // A switch of contexts breaks several rules at once, and is one thing to review.
    let is_part = |(_, draft): &(Rule, Draft)| {
        matches!(draft.doubt, Some(Doubt::ContextSwitch | Doubt::Sample))
    };
    if let Some(first) = drafts.iter().position(|it| it.1.doubt == Some(Doubt::ContextSwitch)) {
        let note = drafts.remove(first);
        drafts.retain(|it| !is_part(it));
        drafts.push(note);
    }
    Ok((drafts, footprint))
}
