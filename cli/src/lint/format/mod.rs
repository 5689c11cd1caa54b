//! The forms in which problems are printed on standard output.

mod human;
mod json;

use std::io::{self, Write};

use super::results::Results;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// Each finding drawn at its source
    Human,
    /// One object, with the findings and a summary
    Json,
}

pub(crate) fn write(out: &mut impl Write, format: Format, results: &Results) -> io::Result<()> {
    match format {
        Format::Human => human::write(out, results),
        Format::Json => json::write(out, results),
    }
}
