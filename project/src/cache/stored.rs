//! A [`Problem`] as the cache holds it. Only the program that wrote one reads it.

use std::collections::BTreeSet;

use asmlens_inline::block::Location;
use asmlens_lint::{Doubt, Rule, Safety, Severity};
use serde::{Deserialize, Serialize};

use crate::problem::Expansion;
use crate::sources::Sources;
use crate::{Fix, Label, Problem, SourceRange};

const SEVERITIES: &[Severity] = &[Severity::Note, Severity::Warning, Severity::Error];
const SAFETIES: &[Safety] = &[Safety::Safe, Safety::Unsafe];

/// A label, or an edit.
type Remark = (Location, String);

/// An enumeration is held as an index into the list of its values.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredProblem {
    rule: usize,
    severity: usize,
    doubt: Option<usize>,
    message: String,
    primary: Remark,
    secondary: Vec<Remark>,
    consequence: String,
    repair: String,
    fix: Option<(usize, Vec<Remark>)>,
    context: Option<String>,
    uses: Vec<Location>,
    statement: Location,
    asm: String,
    expansions: BTreeSet<Expansion>,
    subject: Vec<String>,
    is_doubtful: bool,
}

impl StoredProblem {
    /// Leaves out what only fixing, confirming or a later step of the run fills in.
    pub(super) fn new(problem: &Problem) -> Self {
        let label = |it: &Label| (location(&it.site), it.message.clone());
        let edit = |(site, text): &(SourceRange, String)| (location(site), text.clone());
        let fix = |it: &Fix| (index(SAFETIES, it.safety), it.edits.iter().map(edit).collect());
        Self {
            rule: index(Rule::ALL, problem.rule),
            severity: index(SEVERITIES, problem.severity),
            doubt: problem.doubt.map(|it| index(Doubt::ALL, it)),
            message: problem.message.clone(),
            primary: label(&problem.primary),
            secondary: problem.secondary.iter().map(label).collect(),
            consequence: problem.consequence.clone(),
            repair: problem.repair.clone(),
            fix: problem.fix.as_ref().map(fix),
            context: problem.context.clone(),
            uses: problem.uses.iter().map(location).collect(),
            statement: location(&problem.statement),
            asm: problem.asm.clone(),
            expansions: problem.expansions.clone(),
            subject: problem.subject.clone(),
            is_doubtful: problem.is_doubtful,
        }
    }

    pub(super) fn into_problem(self, sources: &Sources) -> Option<Problem> {
        let site = |location| SourceRange::new(sources, &location);
        let label = |(at, message): Remark| Label { site: site(at), message };
        let fix = |(safety, edits): (usize, Vec<Remark>)| {
            let edits = edits.into_iter().map(|(at, text)| (site(at), text)).collect();
            Some(Fix { safety: *SAFETIES.get(safety)?, edits, request: Vec::new(), joint: None })
        };
        Some(Problem {
            rule: *Rule::ALL.get(self.rule)?,
            severity: *SEVERITIES.get(self.severity)?,
            doubt: self.doubt.and_then(|it| Doubt::ALL.get(it)).copied(),
            message: self.message,
            primary: label(self.primary),
            secondary: self.secondary.into_iter().map(label).collect(),
            consequence: self.consequence,
            repair: self.repair,
            fix: self.fix.and_then(fix),
            context: self.context,
            uses: self.uses.into_iter().map(site).collect(),
            statement: site(self.statement),
            asm: self.asm,
            expansions: self.expansions,
            subject: self.subject,
            is_doubtful: self.is_doubtful,
            configuration: None,
            targets: None,
            in_build: None,
            leads: Vec::new(),
            fingerprint: String::new(),
        })
    }
}

/// Past the end if `value` is not listed, so that the entry is not used.
fn index<T: PartialEq>(all: &[T], value: T) -> usize {
    all.iter().take_while(|it| **it != value).count()
}

fn location(site: &SourceRange) -> Location {
    let mut own = Location::new(site.file.path.as_path(), site.line, site.column);
    own.bytes = site.bytes.clone();
    own.expanded_at = site.expanded_at.as_deref().map(|at| Box::new(location(at)));
    own
}
