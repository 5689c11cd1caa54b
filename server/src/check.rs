//! Checks one open file as `lint` would, and words the results for the editor.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use asmlens_lint::{Rule, Safety, Severity};
use asmlens_project::input::Kind;
use asmlens_project::{Baseline, Failure, Monitor, Problem, Result, SourceRange, counted};
use lsp_types::{
    Code, Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, DiagnosticTag, Location,
};

use crate::snapshot::{Document, Files, Snapshot};
use crate::worker::on_own_thread;

/// The most problems of one check that are published. Editors slow down well before that.
const MAX_PROBLEMS: usize = 1_000;

/// The most other places that one problem points at.
const MAX_RELATED: usize = 32;

/// What one check found.
#[derive(Clone, Default)]
pub(crate) struct Findings {
    /// By the real path of the file that they are in, with the URI that it goes by.
    pub(crate) by_file: BTreeMap<PathBuf, (lsp_types::Uri, Vec<Finding>)>,
    /// What `lint` would say on standard error.
    pub(crate) log: Vec<String>,
    /// Whether an input could not be checked.
    pub(crate) has_failed: bool,
    pub(crate) has_asm: bool,
}

/// A diagnostic, and what can be done about it.
#[derive(Clone)]
pub(crate) struct Finding {
    pub(crate) diagnostic: Diagnostic,
    pub(crate) fix: Option<Fix>,
    /// Where to insert which comment in the checked file, to allow it.
    pub(crate) allow: Option<(usize, String)>,
}

#[derive(Clone)]
pub(crate) struct Fix {
    pub(crate) repair: String,
    pub(crate) safety: Safety,
    pub(crate) fingerprint: String,
}

pub(crate) fn run(snapshot: &Snapshot, document: &Document, monitor: &Monitor) -> Result<Findings> {
    let project = snapshot.project(&document.path, monitor)?;
    let baseline = project.configured_baseline().map(Baseline::read).transpose()?;
    let check = || project.check(baseline.as_ref());
    let results = if document.kind == Some(Kind::Rust) { on_own_thread(check) } else { check() }?;

    let (mut findings, mut files) = (Findings::default(), snapshot.files());
    findings.has_asm = results.has_asm();
    let mut problems = Vec::from_iter(&results.problems);
    if problems.len() > MAX_PROBLEMS {
        problems.sort_by_key(|it| std::cmp::Reverse(it.severity));
        let rest = counted(problems.split_off(MAX_PROBLEMS).len(), "more finding");
        findings.add_at_top(document, format!("not shown: {rest}\nhelp: run `asmlens lint`"));
    }
    problems.into_iter().for_each(|problem| findings.add(problem, document, &mut files));
    let is_told = results.problems.iter().any(|it| it.rule == Rule::UncheckedAsm);
    for failure in &results.failures {
        findings.fail(document, failure, is_told);
    }
    if findings.has_asm {
        findings.log.extend(results.warnings.into_iter().chain(results.notes));
    }
    Ok(findings)
}

impl Findings {
    pub(crate) fn of_failure(document: &Document, failure: &Failure) -> Self {
        let mut findings = Self::default();
        findings.fail(document, failure, false);
        findings
    }

    /// Silence must mean checked. But what ails a file without asm is another server's to say.
    fn fail(&mut self, document: &Document, failure: &Failure, is_told: bool) {
        let help = failure.help.as_ref().map(|help| format!("\nhelp: {help}"));
        let message = format!("{failure}{}", help.unwrap_or_default());
        let has = |word| memchr::memmem::find(document.text.bytes(), word).is_some();
        if !is_told && (document.is_assembly() || has(b"asm") || has(b"ASM")) {
            self.add_at_top(document, format!("this file is not checked: {message}"));
        }
        self.has_failed = true;
        self.log.push(message);
    }

    fn add_at_top(&mut self, document: &Document, message: String) {
        let range = document.text.range(document.text.line(0));
        let diagnostic =
            Diagnostic { range, ..diagnostic(Rule::UncheckedAsm, Severity::Warning, message) };
        let new = || (document.uri.clone(), Vec::new());
        let (_, list) = self.by_file.entry(document.real.clone()).or_insert_with(new);
        list.push(Finding { diagnostic, fix: None, allow: None });
    }

    /// Adds it where `lint` points. If that is another file, also where this one leads there.
    fn add(&mut self, problem: &Problem, document: &Document, files: &mut Files<'_>) {
        let primary = &problem.primary.site;
        let is_own = |site: &&SourceRange| site.file.path == document.real;
        let mut uses = Vec::from_iter(&problem.uses);
        uses.extend(primary.outwards().skip(1).last());
        uses.sort_by_key(|it| it.position());
        uses.dedup_by_key(|it| it.position());
        uses.truncate(MAX_RELATED);

        let labels = problem.secondary.iter().map(|it| (&it.site, &*it.message));
        let mut related: Vec<_> = labels.take(MAX_RELATED).collect();
        related.extend(uses.iter().map(|&site| (site, "expanded from here")));
        let mut sites = vec![primary];
        if !is_own(&primary) {
            sites.extend(uses.iter().copied().filter(is_own));
        }
        let repair = (!problem.repair.is_empty()).then(|| format!("help: {}", problem.repair));
        let lines = [problem.headline(), problem.consequence.clone(), repair.unwrap_or_default()];
        let message = Vec::from_iter(lines.into_iter().filter(|it| !it.is_empty())).join("\n");
        let fix = problem.fix.as_ref().map(|fix| Fix {
            repair: problem.repair.clone(),
            safety: fix.safety,
            fingerprint: problem.fingerprint.clone(),
        });
        for (index, site) in sites.into_iter().enumerate() {
            let origin = (index > 0).then_some((primary, "the fault is here"));
            let others = related.iter().copied().filter(|it| !std::ptr::eq(it.0, site));
            let related = origin.into_iter().chain(others).map(|(site, message)| {
                DiagnosticRelatedInformation::new(location(site, files), message.into())
            });
            let related_information = Some(Vec::from_iter(related)).filter(|it| !it.is_empty());
            let Location { uri, range } = location(site, files);
            let plain = diagnostic(problem.rule, problem.severity, message.clone());
            let finding = Finding {
                diagnostic: Diagnostic { range, related_information, ..plain },
                fix: fix.clone(),
                allow: problem.allow_comment(site).filter(|_| is_own(&site)),
            };
            self.by_file.entry(site.file.path.clone()).or_insert((uri, Vec::new())).1.push(finding);
        }
    }
}

fn diagnostic(rule: Rule, severity: Severity, message: String) -> Diagnostic {
    Diagnostic {
        severity: Some(match severity {
            Severity::Error => DiagnosticSeverity::Error,
            Severity::Warning => DiagnosticSeverity::Warning,
            _ => DiagnosticSeverity::Information,
        }),
        code: Some(Code::String(rule.name().into())),
        source: Some("asmlens".into()),
        message: message.into(),
        tags: (rule == Rule::UnusedAllow).then(|| vec![DiagnosticTag::Unnecessary]),
        ..Diagnostic::default()
    }
}

fn location(site: &SourceRange, files: &mut Files<'_>) -> Location {
    files.location(&site.file.path, bytes_of(site))
}

/// Its bytes, or else its line.
fn bytes_of(site: &SourceRange) -> Range<usize> {
    let line = || site.offset().map(|start| start..site.file.line_around(start).end.max(start));
    site.bytes.clone().or_else(line).unwrap_or_default()
}
