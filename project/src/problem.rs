//! A finding as it is reported: tied to files, and free of the unit that it came from.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use asmlens_inline::block::{
    Asm, Block, Edit, Location, OperandKind, Place, RegisterSpec, TextEdit,
};
use asmlens_lint::{Doubt, Finding, InBuild, Rule, Safety, Severity};

use crate::confirm::Lead;
use crate::fix::JointFix;
use crate::results::Unchecked;
use crate::scan::Scanner;
use crate::sources::{Source, Sources};
use crate::{FileId, Session};

/// A stretch of a file.
#[derive(Clone)]
pub struct SourceRange {
    /// The file.
    pub file: Arc<Source>,
    /// From 1; 0 if unknown.
    pub line: u32,
    /// In characters from 1; 0 if unknown.
    pub column: u32,
    /// Its bytes, if the file could be read.
    pub bytes: Option<Range<usize>>,
    /// Where the macro that holds this text was used.
    pub(crate) expanded_at: Option<Box<SourceRange>>,
}

impl SourceRange {
    pub(crate) fn new(sources: &Sources, location: &Location) -> Self {
        Self {
            file: sources.get(&location.path),
            line: location.line,
            column: location.column,
            bytes: location.bytes.clone(),
            expanded_at: location.expanded_at.as_ref().map(|at| Box::new(Self::new(sources, at))),
        }
    }

    pub(crate) fn of_bytes(file: Arc<Source>, bytes: Range<usize>) -> Self {
        let (line, column) = file.position(bytes.start);
        Self { file, line, column, bytes: Some(bytes), expanded_at: None }
    }

    /// This site, then the uses of the macros that led to it.
    pub fn outwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |site| site.expanded_at.as_deref())
    }

    /// Its first byte, or else that of the first word of its line.
    pub fn offset(&self) -> Option<usize> {
        let text = self.file.bytes()?;
        if let Some(bytes) = &self.bytes {
            return Some(bytes.start.min(text.len()));
        }
        let start = self.file.line(self.line)?.start;
        Some(start + text[start..].iter().take_while(|&&b| b == b' ' || b == b'\t').count())
    }

    /// The line and column just past its end.
    pub fn end(&self) -> Option<(u32, u32)> {
        let bytes = self.bytes.clone()?;
        self.file.bytes()?.get(bytes.clone()).map(|_| self.file.position(bytes.end))
    }

    pub(crate) fn key(&self) -> (FileId, u32, u32) {
        (self.file.id, self.line, self.column)
    }

    /// The outermost macro call that led here.
    fn macro_use(&self) -> Option<Self> {
        match self.outwards().skip(1).last()? {
            // With its source gone, what follows is the place in the preprocessed text.
            _ if self.bytes.is_none() => None,
            call => Some(call.clone()),
        }
    }

    /// What sites are sorted and compared by.
    pub fn position(&self) -> (&str, u32, u32) {
        (&self.file.name, self.line, self.column)
    }
}

/// `FILE:LINE:COLUMN`, as far as they are known.
impl std::fmt::Display for SourceRange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.file.name)?;
        [self.line, self.column].iter().take_while(|&&n| n > 0).try_for_each(|n| write!(f, ":{n}"))
    }
}

/// A remark on a site.
#[derive(Clone)]
pub struct Label {
    /// Where.
    pub site: SourceRange,
    /// May be empty.
    pub message: String,
}

/// A repair, as changes to the user's files.
#[derive(Clone)]
pub struct Fix {
    /// Whether it can be made without a look.
    pub safety: Safety,
    /// To be made together.
    pub edits: Vec<(SourceRange, String)>,
    /// What the rule asked for.
    pub(crate) request: Vec<Edit>,
    /// The same with the block's other fixes, if fixes are going to be made.
    pub(crate) joint: Option<Arc<JointFix>>,
}

impl Fix {
    /// The changes to the user's files that make `edits` in `block`.
    pub(crate) fn spell(
        sources: &Sources,
        block: &Block,
        edits: &[Edit],
    ) -> Option<Vec<(SourceRange, String)>> {
        Some(block.origin.rewrite(edits)?.into_iter().map(|it| Self::place(sources, it)).collect())
    }

    fn place(sources: &Sources, edit: TextEdit) -> (SourceRange, String) {
        (SourceRange::of_bytes(sources.get(&edit.path), edit.bytes), edit.text)
    }
}

/// An asm statement after its macros have been expanded.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub(crate) struct Expansion {
    /// With its blanks condensed.
    pub(crate) template: String,
    /// The operands' constraints, then the clobbers.
    pub(crate) declarations: Vec<String>,
}

impl Expansion {
    fn of_block(asm: &Asm) -> Self {
        let operands = asm.operands.iter().filter_map(|operand| match &operand.kind {
            OperandKind::Constrained { constraint, .. } => Some(constraint.clone()),
            OperandKind::Register { direction, register, .. } => {
                let (RegisterSpec::Class(name) | RegisterSpec::Explicit(name)) = register;
                Some(format!("{}({name})", format!("{direction:?}").to_lowercase()))
            }
            _ => None,
        });
        let clobbers = asm.clobbers.iter().chain(&asm.clobber_abis).cloned();
        let template = asm.template.text.split_whitespace().collect::<Vec<_>>().join(" ");
        Self { template, declarations: operands.chain(clobbers).collect() }
    }

    /// Without a block, the text of the statement and of the macro calls around it must do.
    fn of_text(statement: &SourceRange) -> Self {
        let texts: Vec<_> = statement.outwards().filter_map(written_text).collect();
        Self { template: texts.join(" in "), declarations: Vec::new() }
    }
}

/// One thing to report.
#[derive(Clone)]
pub struct Problem {
    /// Its rule.
    pub rule: Rule,
    /// After the configuration.
    pub severity: Severity,
    /// Why it is only a note; `None` for a warning or an error.
    pub doubt: Option<Doubt>,
    /// What is wrong, in one line.
    pub message: String,
    /// The instruction at fault.
    pub primary: Label,
    /// The other places that matter.
    pub secondary: Vec<Label>,
    /// What can go wrong; may be empty.
    pub consequence: String,
    /// The repair in words; may be empty.
    pub repair: String,
    /// The repair as edits.
    pub fix: Option<Fix>,
    /// Words that identify the block, where its text cannot be pointed at.
    pub context: Option<String>,
    /// If the fault is in a macro, each use of it that has the fault.
    pub uses: Vec<SourceRange>,
    /// The options under which its asm was reached, if not the file's usual ones; else, if only some
    /// of the file's targets have the fault, those.
    pub configuration: Option<String>,
    /// If its file is checked for several targets: those that have the fault, and how many there are.
    pub(crate) targets: Option<(BTreeSet<String>, usize)>,
    /// What it does in this build, if that was [asked](crate::Options::confirm).
    pub in_build: Option<InBuild>,
    /// Where to find that out.
    pub(crate) leads: Vec<Lead>,
    /// The `asm` keyword; in an assembly file, the place of the fault.
    pub(crate) statement: SourceRange,
    /// The statement as written, without comments and with its blanks condensed.
    pub(crate) asm: String,
    /// What the statement expands to, in each of the uses that have this fault.
    pub(crate) expansions: BTreeSet<Expansion>,
    /// The registers, operands or symbols at fault.
    pub(crate) subject: Vec<String>,
    /// Whether the rule gave it as a note, whatever the configuration has made of that.
    pub(crate) is_doubtful: bool,
    /// Tells it from the run's other problems, and stays the same when lines move.
    pub fingerprint: String,
}

impl Problem {
    pub(crate) fn new(session: &Session<'_>, finding: Finding, block: Option<&Block>) -> Self {
        let sources = &*session.sources;
        let label = |label: asmlens_lint::Label| Label {
            site: SourceRange::new(sources, &label.location),
            message: label.message,
        };
        let subject = finding.subject();
        let primary = label(finding.primary);
        let statement = match block {
            Some(block) => SourceRange::new(sources, &block.origin.locate(&Place::Statement)),
            None => primary.site.clone(),
        };
        let expansion =
            block.map_or_else(|| Expansion::of_text(&statement), |it| Expansion::of_block(&it.asm));
        let asm = written_text(&statement).unwrap_or_else(|| expansion.template.clone());
        let fix = finding.fix.map(|fix| {
            // `fix::join` drops one without edits.
            let edits = match block {
                Some(block) => Fix::spell(sources, block, &fix.edits).unwrap_or_default(),
                None => finding.text_edit.into_iter().map(|it| Fix::place(sources, it)).collect(),
            };
            Fix { safety: fix.safety, edits, request: fix.edits, joint: None }
        });
        Self {
            rule: finding.rule,
            severity: finding.severity,
            doubt: finding.doubt,
            message: finding.message,
            primary,
            secondary: finding.secondary.into_iter().map(label).collect(),
            consequence: finding.consequence,
            repair: finding.repair,
            fix,
            context: block.and_then(|block| block.origin.context()),
            uses: Vec::from_iter(statement.macro_use()),
            configuration: None,
            targets: None,
            in_build: None,
            leads: Vec::new(),
            statement,
            asm,
            expansions: [expansion].into(),
            subject,
            is_doubtful: finding.severity == Severity::Note,
            fingerprint: String::new(),
        }
    }

    /// A problem that no rule of the linter has found.
    fn plain(
        rule: Rule,
        severity: Severity,
        doubt: Doubt,
        site: SourceRange,
        message: String,
    ) -> Self {
        Self {
            rule,
            severity,
            doubt: (severity == Severity::Note).then_some(doubt),
            message,
            primary: Label { site: site.clone(), message: String::new() },
            secondary: Vec::new(),
            consequence: String::new(),
            repair: String::new(),
            fix: None,
            context: None,
            asm: written_text(&site).unwrap_or_default(),
            expansions: [Expansion::of_text(&site)].into(),
            subject: Vec::new(),
            is_doubtful: severity == Severity::Note,
            uses: Vec::from_iter(site.macro_use()),
            configuration: None,
            targets: None,
            in_build: None,
            leads: Vec::new(),
            statement: site,
            fingerprint: String::new(),
        }
    }

    pub(crate) fn unused_allow(site: SourceRange, message: String, repair: &str) -> Self {
        let problem =
            Self::plain(Rule::UnusedAllow, Severity::Note, Doubt::NoFault, site, message.clone());
        Self { asm: message, repair: repair.into(), ..problem }
    }

    pub(crate) fn unchecked(skip: &Unchecked, severity: Severity, block: Option<&Block>) -> Self {
        let message = format!("this asm is not checked: {}", skip.reason);
        let mut problem = Self::plain(
            Rule::UncheckedAsm,
            severity,
            Doubt::OtherBuild,
            skip.site.clone(),
            message,
        );
        if let Some(block) = block {
            problem.expansions = [Expansion::of_block(&block.asm)].into();
            problem.context = block.origin.context();
        } else {
            // One line stands for a whole assembly file, so the reason's names must tell the rest.
            problem.subject = skip.reason.split('`').skip(1).step_by(2).map(String::from).collect();
        }
        if severity > Severity::Note {
            problem.consequence = "Any fault in it goes unreported.".into();
            problem.repair = "review it, then allow `unchecked-asm` here or in the baseline".into();
        }
        problem
    }

    /// Gives it the severity that the configuration asks for.
    pub(crate) fn at_level(mut self, severity: Severity) -> Self {
        self.doubt = (severity == Severity::Note).then(|| self.doubt.unwrap_or(Doubt::Configured));
        Self { severity, ..self }
    }

    /// The message, with what its place does not show: the block, the count, the configuration,
    /// the doubt and the status in this build.
    pub fn headline(&self) -> String {
        let uses =
            (self.uses.len() > 1).then(|| format!("in {} uses of the macro", self.uses.len()));
        let options = self.configuration.as_ref().map(|options| format!("with `{options}`"));
        let parts = [Some(self.message.clone()), self.context.clone(), uses, options];
        let doubt = self.doubt.map(|it| format!("; only a note, as {}", it.reason()));
        let in_build = self.in_build_clause().map(|it| format!("; {it}"));
        let line = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
        line + &doubt.unwrap_or_default() + &in_build.unwrap_or_default()
    }

    /// Its status in this build, and the reason.
    pub fn in_build_clause(&self) -> Option<String> {
        let InBuild { status, reason, .. } = self.in_build.as_ref()?;
        Some(format!("{} in this build: {reason}", status.name()))
    }

    /// The asm's text as a baseline and a fingerprint compare it: reformatting changes nothing.
    pub(crate) fn dense(asm: &str) -> String {
        asm.split_whitespace().collect()
    }
}

fn written_text(statement: &SourceRange) -> Option<String> {
    let scanner = Scanner::new(statement.file.bytes()?, &statement.file.path);
    Some(scanner.condensed(scanner.statement(statement.bytes.as_ref()?.start)))
}
