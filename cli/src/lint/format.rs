//! The forms in which problems are printed on standard output.

mod gcc;
mod github;
mod human;
mod json;
mod sarif;

use std::io::{self, Write};

use asmlens_project::Results;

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
