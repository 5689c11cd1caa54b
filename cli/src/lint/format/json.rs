//! Problems as one JSON object. Fields may be added, but never change.

use std::io::{self, Write};

use asmlens_lint::{InBuild, Safety, Severity, Status};
use asmlens_project::{Problem, Results, SourceRange};
use serde::Serialize;
use serde_json::{Value, json};

use crate::output;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    findings: Vec<Finding<'a>>,
    skipped: Vec<Skipped<'a>>,
    failures: Vec<String>,
    left_out: Vec<String>,
    configurations: Vec<Value>,
    summary: Summary,
}

#[derive(Serialize)]
struct Finding<'a> {
    rule: &'static str,
    severity: &'static str,
    doubt: Option<Value>,
    #[serde(flatten)]
    range: Range<'a>,
    message: &'a str,
    label: &'a str,
    consequence: &'a str,
    help: &'a str,
    context: Option<&'a str>,
    related: Vec<Related<'a>>,
    expanded_at: Vec<Range<'a>>,
    uses: Vec<Range<'a>>,
    configuration: Option<&'a str>,
    fix: Option<Fix<'a>>,
    fingerprint: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    in_build: Option<Value>,
}

#[derive(Serialize)]
struct Range<'a> {
    file: &'a str,
    line: u32,
    column: u32,
    end_line: u32,
    end_column: u32,
}

#[derive(Serialize)]
struct Related<'a> {
    #[serde(flatten)]
    range: Range<'a>,
    message: &'a str,
}

#[derive(Serialize)]
struct Fix<'a> {
    safety: &'static str,
    edits: Vec<Edit<'a>>,
}

#[derive(Serialize)]
struct Edit<'a> {
    #[serde(flatten)]
    range: Range<'a>,
    bytes: Option<[usize; 2]>,
    text: &'a str,
}

#[derive(Serialize)]
struct Skipped<'a> {
    #[serde(flatten)]
    range: Range<'a>,
    reason: &'a str,
    count: usize,
}

#[derive(Serialize)]
struct Summary {
    files: usize,
    analysed: usize,
    skipped: usize,
    unreached: usize,
    errors: usize,
    warnings: usize,
    notes: usize,
    allowed: usize,
    baselined: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    in_build: Option<Value>,
}

pub(super) fn write(out: &mut impl Write, results: &Results) -> io::Result<()> {
    let skipped = results.skips.iter().map(|skip| Skipped {
        range: range(&skip.site),
        reason: &skip.reason,
        count: skip.count,
    });
    let configurations = results.configurations.iter();
    let configurations =
        configurations.map(|it| json!({ "file": it.file.name, "options": it.options }));
    let document = Document {
        version: 1,
        findings: results.problems.iter().map(finding).collect(),
        skipped: skipped.collect(),
        failures: results.failures.iter().map(ToString::to_string).collect(),
        left_out: results.left_out.iter().map(ToString::to_string).collect(),
        configurations: configurations.collect(),
        summary: Summary {
            files: results.files.len(),
            analysed: results.analysed,
            skipped: results.skipped(),
            unreached: results.unreached.len(),
            errors: results.count(Severity::Error),
            warnings: results.count(Severity::Warning),
            notes: results.count(Severity::Note),
            allowed: results.allowed.len(),
            baselined: results.baselined,
            in_build: results.is_confirmed.then(|| {
                let all = [Status::Live, Status::Latent, Status::Unknown];
                all.into_iter().map(|it| (it.name(), results.count_in_build(it))).collect()
            }),
        },
    };
    output::write_json(out, &document)
}

fn finding(problem: &Problem) -> Finding<'_> {
    let related = problem.secondary.iter();
    Finding {
        rule: problem.rule.name(),
        severity: problem.severity.name(),
        doubt: problem.doubt.map(|it| {
            let (kind, advice) = (it.kind().name(), it.advice(problem.rule));
            json!({ "name": it.name(), "kind": kind, "reason": it.reason(), "advice": advice })
        }),
        range: range(&problem.primary.site),
        message: &problem.message,
        label: &problem.primary.message,
        consequence: &problem.consequence,
        help: &problem.repair,
        context: problem.context.as_deref(),
        related: related
            .map(|it| Related { range: range(&it.site), message: &it.message })
            .collect(),
        expanded_at: problem
            .primary
            .site
            .outwards()
            .skip(1)
            .filter(|site| site.offset().is_some())
            .map(range)
            .collect(),
        uses: problem.uses.iter().map(range).collect(),
        configuration: problem.configuration.as_deref(),
        fix: problem.fix.as_ref().map(fix),
        fingerprint: &problem.fingerprint,
        in_build: problem.in_build.as_ref().map(in_build),
    }
}

pub(super) fn in_build(InBuild { status, reason, evidence, .. }: &InBuild) -> Value {
    let evidence = evidence.as_ref().map(|it| {
        let lines = it.lines.iter().map(|(text, note)| json!({ "text": text, "note": note }));
        json!({ "command": it.command, "function": it.function, "lines": Value::from_iter(lines) })
    });
    json!({ "status": status.name(), "reason": reason, "evidence": evidence })
}

fn fix(fix: &asmlens_project::Fix) -> Fix<'_> {
    let edits = fix.edits.iter().map(|(site, text)| {
        let bytes = site.bytes.as_ref().map(|bytes| [bytes.start, bytes.end]);
        Edit { range: range(site), bytes, text }
    });
    Fix {
        safety: if fix.safety == Safety::Safe { "safe" } else { "unsafe" },
        edits: edits.collect(),
    }
}

fn range(site: &SourceRange) -> Range<'_> {
    let (end_line, end_column) = site.end().unwrap_or((site.line, site.column));
    Range { file: &site.file.name, line: site.line, column: site.column, end_line, end_column }
}
