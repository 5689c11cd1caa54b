//! The commands. Each module has `Arguments`, and a `run` that takes them.

mod symbols;

use crate::status::{Result, Status};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List what assembly, bitcode, objects and archives define and need
    Symbols(symbols::Arguments),
}

impl Command {
    pub(crate) fn run(self) -> Result<Status> {
        match self {
            Self::Symbols(arguments) => symbols::run(arguments),
        }
    }
}
