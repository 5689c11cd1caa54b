//! What the linter reports.

use std::fmt;

use asmlens_inline::block::{Edit, Location, Skipped, TextEdit};

use crate::draft::Draft;
use crate::{Doubt, Rule};

/// What the linter made of one unit.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The faults, in the order of their blocks.
    pub findings: Vec<Finding>,
    /// How many blocks were analysed.
    pub analysed: usize,
    /// The blocks that were not, the front end's included.
    pub skipped: Vec<Skipped>,
    /// Whether a block sought a file to include.
    #[doc(hidden)]
    pub seeks_files: bool,
    /// Whether a block asked how a function is declared.
    #[doc(hidden)]
    pub seeks_signatures: bool,
}

/// One fault.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule that found it.
    pub rule: Rule,
    /// How sure it is.
    pub severity: Severity,
    /// Its block, by index in the unit; `None` in a whole assembly file.
    pub block: Option<usize>,
    /// What is wrong, in one line.
    pub message: String,
    /// The instruction at fault.
    pub primary: Label,
    /// The declarations and instructions that it conflicts with.
    pub secondary: Vec<Label>,
    /// What can go wrong, in one sentence.
    pub consequence: String,
    /// The repair, in words.
    pub repair: String,
    /// The repair as edits, for the block's [`Origin`](asmlens_inline::block::Origin) to spell.
    pub fix: Option<Fix>,
    /// In a whole assembly file, where `fix` has no edits, the change to the text.
    pub text_edit: Option<TextEdit>,
    /// Why it is only a note; `None` for a warning or an error.
    pub doubt: Option<Doubt>,
    pub(crate) subject: Vec<String>,
}

impl Finding {
    /// What it is about: the registers, operands or symbols at fault, else the kind of fault.
    ///
    /// It tells two findings of one rule in one block apart, and baselines store it.
    pub fn subject(&self) -> Vec<String> {
        self.subject.clone()
    }

    /// A draft in its place. `None` if it has no label that can be placed.
    pub(crate) fn new(
        rule: Rule,
        draft: Draft,
        block: Option<usize>,
        labels: impl IntoIterator<Item = Label>,
    ) -> Option<Self> {
        let Draft { message, subject, consequence, repair, fix, doubt, .. } = draft;
        let severity = if doubt.is_some() { Severity::Note } else { rule.documentation().severity };
        let mut labels = labels.into_iter();
        let (primary, secondary) = (labels.next()?, labels.collect());
        Some(Self {
            rule,
            severity,
            block,
            message,
            primary,
            secondary,
            consequence,
            repair,
            fix,
            text_edit: None,
            doubt,
            subject,
        })
    }
}

/// A remark on a stretch of source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Label {
    /// Where.
    pub location: Location,
    /// What to say there; may be empty.
    pub message: String,
}

/// How sure a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    /// Likely, but for a [`Doubt`]. Does not fail a run.
    Note,
    /// A breach of the GCC manual or the Rust Reference.
    Warning,
    /// The build will fail.
    Error,
}

impl Severity {
    /// `note`, `warning` or `error`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A repair that a program can make.
///
/// Two fixes of one block may hold the same edit: make it once. A fix may uncover another fault,
/// so lint again until nothing changes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fix {
    /// Whether it can be made without a look.
    pub safety: Safety,
    /// The changes, to be made together.
    pub edits: Vec<Edit>,
}

/// The grade of a [`Fix`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Safety {
    /// Code that worked still works.
    Safe,
    /// It guesses at what was meant.
    Unsafe,
}
