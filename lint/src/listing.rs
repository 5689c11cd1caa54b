//! A block after the assembler has read it: its instructions in a graph, and what else it does.

mod collect;
mod tables;

use asmlens_targets::effects::{Destination, Effects, Flow};
use asmlens_targets::mc::{Mode, SectionChange, SectionId, Span, Symbol, Word};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use collect::Collector;
pub(crate) use tables::Detour;

/// An instruction, or a place between instructions.
#[derive(Clone, Debug, Default)]
pub(crate) struct Step {
    pub kind: StepKind,
    pub span: Span,
    pub mnemonic: Word,
    pub effects: Effects,
    /// Its length in bytes, if that is certain.
    pub size: Option<u64>,
    /// What follows it in its section.
    pub next: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum StepKind {
    /// A label, padding, or the start of the block.
    #[default]
    Place,
    Instruction,
    /// An instruction that was written as data.
    Encoded,
    /// Bytes that are no instruction we know; harmless unless control reaches them.
    Data(String),
    End,
}

impl Step {
    pub(crate) fn is_instruction(&self) -> bool {
        matches!(self.kind, StepKind::Instruction | StepKind::Encoded)
    }

    pub(crate) fn destination(&self) -> Option<Destination> {
        match self.effects.flow {
            Flow::Jump(to) | Flow::Branch(to) | Flow::Call(to) => Some(to),
            _ => None,
        }
    }
}

/// One change of section.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SectionEvent {
    pub change: SectionChange,
    pub section: SectionId,
    pub subsection: u32,
    /// How many steps come before it.
    pub steps_before: usize,
    pub span: Span,
}

/// Everything that the assembler reported about one block.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    /// In the order of the text, from the start of the block to its end.
    pub steps: Vec<Step>,
    /// The step of each label, in code or not.
    pub labels: FxHashMap<Symbol, usize>,
    /// The first mention of each symbol.
    pub references: Vec<(Symbol, Span)>,
    /// Each later mention of a symbol.
    pub repeated_references: Vec<(Symbol, Span)>,
    /// Each label, directive and instruction.
    pub statements: Vec<Span>,
    /// The last instruction or item of data, in any section.
    pub last_emission: Option<Span>,
    /// The symbols whose addresses are used other than to jump there, in order.
    pub address_taken: Vec<Symbol>,
    /// The symbols that it makes global or weak.
    pub exported: FxHashSet<Symbol>,
    /// The ways from a step that only a table in another section shows.
    pub detours: FxHashMap<usize, Vec<Detour>>,
    /// The macros that it defines and leaves defined.
    pub macros: Vec<(String, Span)>,
    /// The other names that it gives a meaning: assignments and register aliases.
    pub assigned: Vec<String>,
    pub sections: Vec<SectionEvent>,
    /// Each new mode, after the one that the block starts in.
    pub modes: Vec<(Mode, Span)>,
    /// The `.altmacro` that is still in force at the end.
    pub alternate_macros: Option<Span>,
}

impl Listing {
    pub(crate) fn instructions(&self) -> impl Iterator<Item = (usize, &Step)> {
        self.steps.iter().enumerate().filter(|(_, step)| step.is_instruction())
    }

    /// The steps from `first` on, in its section.
    pub(crate) fn following(&self, first: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(first), |&at| self.steps[at].next)
    }

    /// The step that lies `distance` bytes from the start of step `from`, if sizes tell.
    pub(crate) fn at_distance(&self, from: usize, distance: i64) -> Option<usize> {
        let (mut at, mut left) = (from, distance.unsigned_abs());
        while left > 0 {
            if distance < 0 {
                at = at.checked_sub(1).filter(|&before| self.steps[before].next == Some(at))?;
            }
            left = left.checked_sub(self.steps[at].size?)?;
            if distance > 0 {
                at = self.steps[at].next?;
            }
        }
        Some(at)
    }
}
