//! The rules, one file each: its documentation, its check and its fix.

mod asm_only_symbol;
pub(crate) mod cfi_mismatch;
mod direction_flag;
pub(crate) mod executable_stack;
mod falls_through;
mod flags_clobbered;
mod input_modified;
mod invalid_asm;
mod jump_out;
mod missing_clobber;
mod missing_early_clobber;
mod missing_memory_clobber;
mod missing_volatile;
mod named_label;
mod red_zone;
mod section_not_restored;
mod syntax_not_restored;
mod unbalanced_stack;
mod unchecked_asm;
mod undeclared_input;
mod undefined_label;
mod unwritten_output;

use std::fmt;

use crate::Severity;
use crate::analysis::{Analysis, Items};
use crate::assemble::Assembled;
use crate::draft::Draft;

/// The rules on what the assembler refuses.
pub(crate) fn check_faults(block: &Assembled<'_>, drafts: &mut Vec<Draft>) {
    invalid_asm::check(block, drafts);
    undefined_label::check(block, drafts);
}

/// The rules on directives and symbols, which hold for file-scope asm too.
pub(crate) fn check_text(block: &Assembled<'_>, items: &Items<'_>, drafts: &mut Vec<Draft>) {
    named_label::check(block, items, drafts);
    section_not_restored::check(block, drafts);
    syntax_not_restored::check(block, drafts);
    asm_only_symbol::check(block, items, drafts);
}

/// The rules on what the instructions do.
pub(crate) fn check_flow(block: &Analysis<'_>, drafts: &mut Vec<Draft>) {
    missing_clobber::check(block, drafts);
    direction_flag::check(block, drafts);
    unbalanced_stack::check(block, drafts);
    falls_through::check(block, drafts);
    if block.is_inline() {
        input_modified::check(block, drafts);
        missing_early_clobber::check(block, drafts);
        missing_memory_clobber::check(block, drafts);
        flags_clobbered::check(block, drafts);
        undeclared_input::check(block, drafts);
        unwritten_output::check(block, drafts);
        red_zone::check(block, drafts);
        missing_volatile::check(block, drafts);
        jump_out::check(block, drafts);
    }
}

/// Whether `rule` finds a change of the assembler's state that outlasts the block.
pub(crate) fn is_about_state(rule: Rule) -> bool {
    matches!(rule, Rule::SectionNotRestored | Rule::SyntaxNotRestored)
}

/// Whether a block seems to undo such a change.
pub(crate) fn restores_state(block: &Assembled<'_>) -> bool {
    section_not_restored::restores(block) || syntax_not_restored::restores(block)
}

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Rule {
    /// `missing-clobber`.
    MissingClobber,
    /// `input-modified`.
    InputModified,
    /// `missing-early-clobber`.
    MissingEarlyClobber,
    /// `missing-memory-clobber`.
    MissingMemoryClobber,
    /// `flags-clobbered`.
    FlagsClobbered,
    /// `direction-flag`.
    DirectionFlag,
    /// `undeclared-input`.
    UndeclaredInput,
    /// `unwritten-output`.
    UnwrittenOutput,
    /// `red-zone`.
    RedZone,
    /// `unbalanced-stack`.
    UnbalancedStack,
    /// `missing-volatile`.
    MissingVolatile,
    /// `named-label`.
    NamedLabel,
    /// `undefined-label`.
    UndefinedLabel,
    /// `jump-out`.
    JumpOut,
    /// `falls-through`.
    FallsThrough,
    /// `section-not-restored`.
    SectionNotRestored,
    /// `syntax-not-restored`.
    SyntaxNotRestored,
    /// `asm-only-symbol`.
    AsmOnlySymbol,
    /// `invalid-asm`.
    InvalidAsm,
    /// `cfi-mismatch`.
    CfiMismatch,
    /// `executable-stack`.
    ExecutableStack,
    /// `unchecked-asm`.
    UncheckedAsm,
}

impl Rule {
    /// Every rule, in the order of the manual.
    pub const ALL: &[Self] = &[
        Self::MissingClobber,
        Self::InputModified,
        Self::MissingEarlyClobber,
        Self::MissingMemoryClobber,
        Self::FlagsClobbered,
        Self::DirectionFlag,
        Self::UndeclaredInput,
        Self::UnwrittenOutput,
        Self::RedZone,
        Self::UnbalancedStack,
        Self::MissingVolatile,
        Self::NamedLabel,
        Self::UndefinedLabel,
        Self::JumpOut,
        Self::FallsThrough,
        Self::SectionNotRestored,
        Self::SyntaxNotRestored,
        Self::AsmOnlySymbol,
        Self::InvalidAsm,
        Self::CfiMismatch,
        Self::ExecutableStack,
        Self::UncheckedAsm,
    ];

    /// Its name, such as `missing-clobber`.
    pub fn name(self) -> &'static str {
        self.documentation().name
    }

    /// What it finds, and why that matters.
    pub fn documentation(self) -> &'static Documentation {
        match self {
            Self::MissingClobber => &missing_clobber::DOCUMENTATION,
            Self::InputModified => &input_modified::DOCUMENTATION,
            Self::MissingEarlyClobber => &missing_early_clobber::DOCUMENTATION,
            Self::MissingMemoryClobber => &missing_memory_clobber::DOCUMENTATION,
            Self::FlagsClobbered => &flags_clobbered::DOCUMENTATION,
            Self::DirectionFlag => &direction_flag::DOCUMENTATION,
            Self::UndeclaredInput => &undeclared_input::DOCUMENTATION,
            Self::UnwrittenOutput => &unwritten_output::DOCUMENTATION,
            Self::RedZone => &red_zone::DOCUMENTATION,
            Self::UnbalancedStack => &unbalanced_stack::DOCUMENTATION,
            Self::MissingVolatile => &missing_volatile::DOCUMENTATION,
            Self::NamedLabel => &named_label::DOCUMENTATION,
            Self::UndefinedLabel => &undefined_label::DOCUMENTATION,
            Self::JumpOut => &jump_out::DOCUMENTATION,
            Self::FallsThrough => &falls_through::DOCUMENTATION,
            Self::SectionNotRestored => &section_not_restored::DOCUMENTATION,
            Self::SyntaxNotRestored => &syntax_not_restored::DOCUMENTATION,
            Self::AsmOnlySymbol => &asm_only_symbol::DOCUMENTATION,
            Self::InvalidAsm => &invalid_asm::DOCUMENTATION,
            Self::CfiMismatch => &cfi_mismatch::DOCUMENTATION,
            Self::ExecutableStack => &executable_stack::DOCUMENTATION,
            Self::UncheckedAsm => &unchecked_asm::DOCUMENTATION,
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The manual's entry for a rule. It displays as Markdown, without a heading.
#[derive(Debug)]
#[non_exhaustive]
pub struct Documentation {
    /// The rule's name.
    pub name: &'static str,
    /// The highest severity that it reports.
    pub severity: Severity,
    /// The fault, in one line without a full stop.
    pub summary: &'static str,
    /// Why it is one, and how to mend it.
    pub explanation: &'static str,
    /// The language of the examples, which are for x86-64 Linux: `c`, `rust` or `asm`.
    pub language: &'static str,
    /// A file with the fault.
    pub bad: &'static str,
    /// The same file, repaired.
    pub good: &'static str,
}

impl fmt::Display for Documentation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { summary, explanation, language, bad, good, .. } = self;
        writeln!(f, "{summary}.\n\n{explanation}\n")?;
        writeln!(f, "Faulty:\n\n```{language}\n{bad}\n```\n")?;
        writeln!(f, "Repaired:\n\n```{language}\n{good}\n```")
    }
}
