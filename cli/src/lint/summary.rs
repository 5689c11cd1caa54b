//! The last words of a run, on standard error.

use asmlens_lint::Severity;

use super::results::Results;
use crate::terminal;

/// How many blocks that reached a limit are named without `--verbose`.
const MAX_LIMITS: usize = 5;

pub(crate) fn print(results: &Results, verbose: bool) {
    results.notes.iter().for_each(terminal::note);
    // Reaching a limit is rare, and may be the only sign of a runaway macro.
    let limits = results.skips.iter().filter(|skip| skip.reason.contains("the limit of"));
    let shown: Vec<_> =
        if verbose { results.skips.iter().collect() } else { limits.take(MAX_LIMITS).collect() };
    for skip in shown {
        let times = if skip.count > 1 { format!(" ({} times)", skip.count) } else { String::new() };
        terminal::note(format!("{}: skipped{times}: {}", skip.site, skip.reason));
    }
    if verbose {
        results.left_out.iter().for_each(|why| terminal::note(format!("left out {why}")));
    } else if !results.left_out.is_empty() {
        terminal::warning(format!(
            "left out {} for another CPU, or not to be compiled alone (--verbose says why)",
            counted(results.left_out.len(), "file")
        ));
    }
    results.warnings.iter().for_each(terminal::warning);
    for failure in &results.failures {
        failure.report();
    }
    if results.has_asm() {
        terminal::write_stderr(line(results, verbose).as_bytes());
    }
}

fn line(results: &Results, verbose: bool) -> String {
    let severities = [Severity::Error, Severity::Warning, Severity::Note];
    let counts = severities.map(|severity| (results.count(severity), severity.name()));
    let mut found: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|&(n, name)| counted(n, name)).collect();
    if found.is_empty() {
        found.push(if results.baselined > 0 { "no new findings" } else { "no findings" }.into());
    }
    let hidden = [(results.allowed, "allowed by comments"), (results.baselined, "in the baseline")];
    found
        .extend(hidden.iter().filter(|(count, _)| *count > 0).map(|(n, why)| format!("{n} {why}")));

    let mut line = format!("{} in {}", found.join(", "), counted(results.files.len(), "file"));
    let skipped = results.skipped();
    if results.analysed + skipped > 0 {
        line +=
            &format!("; {} analysed, {skipped} skipped", counted(results.analysed, "asm block"));
    }
    if skipped > 0 && !verbose {
        line += " (--verbose says why)";
    }
    if !results.failures.is_empty() {
        line += &format!("; {} could not be checked", counted(results.failures.len(), "input"));
    }
    line + "\n"
}

/// `1 file`, `2 files`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
