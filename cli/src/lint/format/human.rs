//! Problems drawn at their source.

use std::io::{self, Write};

use asmlens_lint::{Safety, Severity};
use asmlens_project::{Problem, Results, SourceRange};

use crate::render::{self, Report, Snippet};
use crate::terminal;

/// How many uses of a faulty macro are named.
const MAX_USES: usize = 3;

pub(super) fn write(out: &mut impl Write, results: &Results, with_notes: bool) -> io::Result<()> {
    let mut buffer = terminal::buffer_for(&io::stdout());
    for problem in results.problems.iter().filter(|it| with_notes || it.severity > Severity::Note) {
        buffer.clear();
        report(problem).draw(&mut buffer);
        out.write_all(buffer.as_slice())?;
    }
    Ok(())
}

fn report(problem: &Problem) -> Report<'_> {
    let severity = match problem.severity {
        Severity::Error => render::Severity::Error,
        Severity::Warning => render::Severity::Warning,
        Severity::Note => render::Severity::Note,
    };
    let mut report = Report::new(severity, &problem.message);
    report.code(problem.rule.name());

    let site = &problem.primary.site;
    match snippet(site) {
        Some(snippet) => report.primary(snippet, &problem.primary.message),
        None => report.note(&format!("at {site}")),
    };
    for label in &problem.secondary {
        match snippet(&label.site) {
            Some(snippet) => report.secondary(snippet, &label.message),
            None if label.message.is_empty() => continue,
            None if label.site.position() == site.position() => report.note(&label.message),
            None => report.note(&format!("{}: {}", label.site, label.message)),
        };
    }
    match site.outwards().skip(1).last().and_then(snippet) {
        Some(outermost) if site.bytes.is_some() => {
            report.secondary(outermost, "expanded from here")
        }
        Some(text) if site.offset().is_some() => report.secondary(text, "after preprocessing"),
        Some(_) => report.note(&format!("preprocessed from {site}")),
        None => &mut report,
    };

    if let uses @ [_, _, ..] = &problem.uses[..] {
        let first: Vec<_> = uses.iter().take(MAX_USES).map(ToString::to_string).collect();
        let more = if uses.len() > MAX_USES { ", ..." } else { "" };
        report.note(&format!("in {} uses of the macro: {}{more}", uses.len(), first.join(", ")));
    }
    if let Some(options) = &problem.configuration {
        report.note(&format!("checked with `{options}`"));
    }
    for note in problem.context.iter().chain([&problem.consequence]).filter(|note| !note.is_empty())
    {
        report.note(note);
    }
    if let Some(doubt) = problem.doubt {
        report.note(&format!("only a note, as {}; {}", doubt.reason(), doubt.advice(problem.rule)));
    }
    if let Some(clause) = problem.in_build_clause() {
        report.note(&clause);
    }
    if let Some(evidence) = super::evidence(problem) {
        report.verbatim(&evidence);
    }
    let how = match problem.fix.as_ref().map(|fix| fix.safety) {
        Some(Safety::Safe) => " (--fix does this)",
        Some(Safety::Unsafe) => " (--fix --unsafe-fixes does this)",
        None => "",
    };
    if !problem.repair.is_empty() {
        report.note(&format!("help: {}{how}", problem.repair));
    }
    report
}

/// The text of `site`; where its file is gone, the preprocessed text that came from it.
fn snippet(site: &SourceRange) -> Option<Snippet<'_>> {
    let site = site.outwards().find(|site| site.offset().is_some())?;
    let text = site.file.bytes()?;
    let range = match &site.bytes {
        Some(bytes) => bytes.clone(),
        None => site.offset().map(|start| start..site.file.line_around(start).end)?,
    };
    let (name, line) = (site.file.name.as_str().into(), site.line as usize);
    Some(Snippet { name, text, range, line, lines: site.file.lines() })
}
