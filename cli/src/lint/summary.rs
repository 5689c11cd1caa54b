//! The last words of a run, on standard error.

use asmlens_lint::{Severity, Status};
use asmlens_project::{Results, Unchecked, counted};

use crate::terminal;

pub(crate) fn print(results: &Results, verbose: bool, hides_notes: bool) {
    results.notes.iter().for_each(terminal::note);
    if verbose {
        for it in &results.configurations {
            terminal::note(format!("{}: also checked with `{}`", it.file.name, it.options));
        }
        for (what, skips) in [("skipped", &results.skips), ("not reached", &results.unreached)] {
            for Unchecked { site, reason, count } in skips {
                let times = if *count > 1 { format!(" ({count} times)") } else { String::new() };
                terminal::note(format!("{site}: {what}{times}: {reason}"));
            }
        }
        results.left_out.iter().for_each(|why| terminal::note(format!("left out {why}")));
    }
    results.warnings.iter().for_each(terminal::warning);
    for failure in &results.failures {
        crate::status::report(failure);
    }
    if results.has_asm() || !results.unreached.is_empty() || !results.left_out.is_empty() {
        terminal::write_stderr(line(results, verbose, hides_notes).as_bytes());
    }
}

fn line(results: &Results, verbose: bool, hides_notes: bool) -> String {
    let severities = [Severity::Error, Severity::Warning, Severity::Note];
    let counts = severities.map(|severity| (results.count(severity), severity.name()));
    let mut found: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|&(n, name)| counted(n, name)).collect();
    if let Some(notes) =
        found.last_mut().filter(|_| hides_notes && results.count(Severity::Note) > 0)
    {
        *notes += " (shown by --notes)";
    }
    if found.is_empty() {
        found.push(if results.baselined > 0 { "no new findings" } else { "no findings" }.into());
    }
    let hidden =
        [(results.allowed.len(), "allowed by comments"), (results.baselined, "in the baseline")];
    found
        .extend(hidden.iter().filter(|(count, _)| *count > 0).map(|(n, why)| format!("{n} {why}")));

    let mut line = format!("{} in {}", found.join(", "), counted(results.files.len(), "file"));
    if !results.configurations.is_empty() {
        line += &format!(" and {}", counted(results.configurations.len(), "other configuration"));
    }
    let skipped = results.skipped();
    if results.analysed + skipped > 0 {
        line +=
            &format!("; {} analysed, {skipped} skipped", counted(results.analysed, "asm block"));
    }
    if !results.unreached.is_empty() {
        line += &format!("; {} not reached", results.unreached.len());
    }
    if !results.left_out.is_empty() {
        line += &format!("; left out {}", counted(results.left_out.len(), "file"));
    }
    if skipped + results.unreached.len() + results.left_out.len() > 0 && !verbose {
        line += " (--verbose says why)";
    }
    if !results.failures.is_empty() {
        line += &format!("; {} could not be checked", counted(results.failures.len(), "input"));
    }
    if results.is_confirmed && !results.problems.is_empty() {
        let counts = [Status::Live, Status::Latent, Status::Unknown]
            .map(|status| format!("{} {}", results.count_in_build(status), status.name()));
        line += &format!("\nin this build: {}", counts.join(", "));
    }
    line + "\n"
}
