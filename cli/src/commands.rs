//! The commands. Each module has `Arguments`, and a `run` that takes them.

mod completions;
mod effects;
mod expand;
mod explain;
mod inspect;
mod internalize;
mod link;
mod lint;
mod man;
mod preserve;
mod protect;
mod server;
mod strip;
mod symbols;

use crate::status::{Result, Status};

#[derive(clap::Subcommand)]
// Describing every command's options would be a tenth of a short run.
#[command(defer = true)]
pub(crate) enum Command {
    /// Check inline asm in C, C++, Rust and bitcode, and whole assembly files
    Lint(Box<lint::Arguments>),
    /// Serve an editor through the Language Server Protocol, on standard input and output
    Server(server::Arguments),
    /// Show what each instruction of a file's asm reads and writes, beside what is declared
    Effects(effects::Arguments),
    /// Describe a lint rule, with a faulty and a repaired example
    Explain(explain::Arguments),
    /// List what assembly, bitcode, objects and archives define and need
    Symbols(symbols::Arguments),
    /// Print assembly after its macros, repeats and conditionals
    Expand(expand::Arguments),
    /// Show sections, line table, frames and exception handlers; of bitcode, asm and debug info
    Inspect(inspect::Arguments),
    /// List what asm names and link-time optimisation would lose
    Preserve(preserve::Arguments),
    /// Run a link, with the repairs that its asm needs under link-time optimisation
    Link(link::Arguments),
    /// Add what asm names to `llvm.compiler.used`, so that the optimiser keeps it
    Protect(protect::Arguments),
    /// Make internal every definition in bitcode that nothing outside needs
    Internalize(internalize::Arguments),
    /// Remove names or debug info from bitcode, but no name that asm mentions
    Strip(strip::Arguments),
    /// Print a completion script for a shell
    Completions(completions::Arguments),
    /// Print or install the manual pages
    Man(man::Arguments),
}

impl Command {
    /// The command, if it is Cargo that runs the program in front of rustc.
    pub(crate) fn of_rustc_wrapper() -> Option<Self> {
        link::Arguments::of_rustc_wrapper().map(Self::Link)
    }

    pub(crate) fn run(self) -> Result<Status> {
        // Most runs of `link` only start the command, and would pay for a thread.
        if !matches!(self, Self::Link(_)) {
            crate::signals::watch();
        }
        match self {
            Self::Lint(arguments) => lint::run(*arguments),
            Self::Server(arguments) => server::run(arguments),
            Self::Symbols(arguments) => symbols::run(arguments),
            Self::Expand(arguments) => expand::run(arguments),
            Self::Inspect(arguments) => inspect::run(arguments),
            Self::Preserve(arguments) => preserve::run(arguments),
            Self::Link(arguments) => link::run(arguments),
            Self::Protect(arguments) => protect::run(arguments),
            Self::Internalize(arguments) => internalize::run(arguments),
            Self::Strip(arguments) => strip::run(arguments),
            Self::Effects(arguments) => effects::run(arguments),
            Self::Explain(arguments) => explain::run(arguments),
            Self::Completions(arguments) => completions::run(arguments),
            Self::Man(arguments) => man::run(arguments),
        }
    }
}
