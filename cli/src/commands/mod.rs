//! The commands. Each module has `Arguments`, and a `run` that takes them.

mod completions;
mod inspect;
mod lint;
mod man;
mod preserve;
mod symbols;

use crate::status::{Result, Status};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Check inline asm in C, C++, Rust and bitcode, and whole assembly files
    Lint(Box<lint::Arguments>),
    /// List what assembly, bitcode, objects and archives define and need
    Symbols(symbols::Arguments),
    /// Show sections, line table, frames and exception handlers; of bitcode, asm and debug info
    Inspect(inspect::Arguments),
    /// List what asm names and link-time optimisation would lose
    Preserve(preserve::Arguments),
    /// Print a completion script for a shell
    Completions(completions::Arguments),
    /// Print or install the manual pages
    Man(man::Arguments),
}

impl Command {
    pub(crate) fn run(self) -> Result<Status> {
        match self {
            Self::Lint(arguments) => lint::run(*arguments),
            Self::Symbols(arguments) => symbols::run(arguments),
            Self::Inspect(arguments) => inspect::run(arguments),
            Self::Preserve(arguments) => preserve::run(arguments),
            Self::Completions(arguments) => completions::run(arguments),
            Self::Man(arguments) => man::run(arguments),
        }
    }
}
