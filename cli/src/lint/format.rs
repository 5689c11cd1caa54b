//! The forms in which problems are printed on standard output.

mod gcc;
mod github;
mod human;
mod json;
mod sarif;

use std::io::{self, Write};

use asmlens_lint::Evidence;
use asmlens_project::{Problem, Results};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// Each finding drawn at its source
    Human,
    /// One line for each finding, as a compiler prints it
    Gcc,
    /// One object, with the findings and a summary
    Json,
    /// A SARIF 2.1.0 log, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

/// The formats for programs have the notes whatever `with_notes` says.
pub(crate) fn write(
    out: &mut impl Write,
    format: Format,
    results: &Results,
    with_notes: bool,
) -> io::Result<()> {
    match format {
        Format::Human => human::write(out, results, with_notes),
        Format::Gcc => gcc::write(out, results),
        Format::Json => json::write(out, results),
        Format::Sarif => sarif::write(out, results),
        Format::Github => github::write(out, results),
    }
}

/// The evidence for a live problem, as lines to paste into a bug report.
fn evidence(problem: &Problem) -> Option<String> {
    let Evidence { command, function, lines, .. } = problem.in_build.as_ref()?.evidence.as_ref()?;
    let width = lines.iter().map(|(text, _)| text.chars().count()).max().unwrap_or(0).min(48);
    let lines = lines.iter().map(|(text, note)| format!("    {text:width$}  // {note}"));
    let head = [format!("$ {command}"), format!("{function}:")];
    Some(head.into_iter().chain(lines).collect::<Vec<_>>().join("\n"))
}
