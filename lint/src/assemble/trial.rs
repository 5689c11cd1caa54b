//! Settles by trial what the source leaves open: the sizes, values and places of operands.

use std::ops::Range;

use asmlens_inline::block::Asm;
use asmlens_targets::effects::{Access, Reg};
use rustc_hash::FxHashSet;

use super::{Assembled, Environment, FaultKind, Risk};
use crate::operands::{Choice, Choices};

/// How often a small block is assembled, at the most, in search of a reading that works.
const MAX_TRIALS: usize = 48;

/// The text that counts as one more trial.
const BYTES_PER_TRIAL: usize = 32 << 10;

/// Assembles one alternative of a block's constraints. An error says why it must be skipped.
pub(crate) fn assemble<'a>(
    asm: &'a Asm,
    alternative: usize,
    environment: Environment<'a>,
) -> Result<Assembled<'a>, String> {
    let attempt = |choices: &Choices| Assembled::new(asm, alternative, environment, choices);
    let mut choices = Choices::new(asm);
    let mut best = attempt(&choices)?;
    let (mut trials, mut risk) = (0, None);
    while let Some(line) = best.first_refusal().filter(|_| !best.faults[0].is_about_name) {
        let better = choices.variations(&best, &line).into_iter().find_map(|variation| {
            trials += 1 + best.bytes_read() / BYTES_PER_TRIAL;
            let next = (trials < MAX_TRIALS).then(|| attempt(&variation).ok())??;
            let is_better = next.first_refusal().is_none_or(|later| later.start > line.start);
            is_better.then_some((variation, next))
        });
        let Some(better) = better else { break };
        if better.0.operands.contains(&Choice::InLowRegister)
            && best.machine.registers().ignores_modifiers
        {
            risk = risk.or(best.faults.first().cloned());
        }
        (choices, best) = better;
    }
    // An instruction that takes a pair shows that an operand of unknown size is one.
    let is_half = |&index: &usize| {
        let slot = &best.declared.slots[index];
        let is_other =
            |reg: Reg| slot.registers().first().is_some_and(|it| it.reg.number + 1 == reg.number);
        best.machine.registers().quirks.base_class.is_some()
            && Choice::Pair.is_open(&asm.operands[index], slot)
            && best.implicit_registers().any(is_other)
    };
    let halves = Vec::from_iter((0..asm.operands.len()).filter(is_half));
    if !halves.is_empty() {
        halves.into_iter().for_each(|index| choices.operands[index] = Choice::Pair);
        best = attempt(&choices)?;
    }
    let mut in_use = FxHashSet::from_iter(best.implicit_registers());
    if best.machine.registers().quirks.has_numbered_registers {
        // A number that the template has itself stays when the operands move out of its way.
        let stand_ins = best.registers().filter(|&reg| best.declared.is_stand_in(reg));
        let moved = Choices { in_use: stand_ins.collect(), ..choices.clone() };
        if !moved.in_use.is_empty() {
            let other = attempt(&moved)?;
            let own = [&best, &other]
                .into_iter()
                .flat_map(|it| it.registers().filter(|&reg| !it.declared.is_stand_in(reg)));
            in_use = own.collect();
        }
    }
    if in_use.iter().any(|&reg| best.declared.is_stand_in(reg)) {
        choices.in_use = in_use;
        best = attempt(&choices)?;
    }
    if best.faults.is_empty() {
        let narrow = risk.map(|fault| Risk { fault, is_likely: false });
        best.risk = super::risk::find(&best, &choices, attempt).or(narrow);
    }
    Ok(best)
}

impl Assembled<'_> {
    /// Roughly how much text the assembler read, expansions included.
    fn bytes_read(&self) -> usize {
        let spans = self.code.nodes().map(|(_, node)| node.span);
        let spans = spans.chain(self.assembler.diagnostics().iter().map(|it| it.span));
        spans.map(|span| span.end as usize).max().unwrap_or(0)
    }

    /// The first line that another reading of its operands might mend.
    fn first_refusal(&self) -> Option<Range<usize>> {
        let fault = self.faults.iter().find(|fault| fault.kind != FaultKind::UndefinedLabel)?;
        Some(fault.line.clone())
    }

    fn accesses(&self) -> impl Iterator<Item = &Access> {
        let effects = self.code.instructions().map(|(_, node)| &node.effects);
        effects.flat_map(|effects| effects.reads.iter().chain(&effects.writes))
    }

    fn registers(&self) -> impl Iterator<Item = Reg> {
        self.accesses().map(|access| access.slice.reg)
    }

    fn implicit_registers(&self) -> impl Iterator<Item = Reg> {
        self.accesses().filter(|access| access.implicit).map(|access| access.slice.reg)
    }
}

impl Choices {
    /// The other readings of the operands in `line`, likeliest first.
    fn variations(&self, assembled: &Assembled<'_>, line: &Range<usize>) -> Vec<Self> {
        const OPTIONS: &[Choice] = &[
            Choice::Size(4),
            Choice::InRegister,
            Choice::Number(0),
            Choice::Size(1),
            Choice::Size(2),
            Choice::Number(8),
            Choice::Symbol,
            Choice::InLowRegister,
            Choice::InMemory,
            Choice::Size(8),
            Choice::Size(32),
            Choice::Size(64),
            Choice::Number(16),
            Choice::Number(4),
            Choice::Pair,
        ];
        let mut operands: Vec<usize> = assembled.operands_in(line).collect();
        if operands.is_empty() {
            // The line may be in a macro, or after an `.if`, that an operand controls.
            operands.extend(0..self.operands.len());
        }
        operands.sort_unstable();
        operands.dedup();
        let (mut together, mut alone) = (Vec::new(), Vec::new());
        for &option in OPTIONS {
            let is_open = |&index: &usize| {
                option.is_open(&assembled.asm.operands[index], &assembled.declared.slots[index])
            };
            let open: Vec<usize> = operands.iter().copied().filter(is_open).collect();
            let with = |indices: &[usize]| {
                let mut choices = self.clone();
                indices.iter().for_each(|&index| choices.operands[index] = option);
                choices
            };
            together.extend((!open.is_empty()).then(|| with(&open)));
            alone.extend(open.iter().filter(|_| open.len() > 1).map(|&index| with(&[index])));
        }
        together.append(&mut alone);
        together
    }
}
