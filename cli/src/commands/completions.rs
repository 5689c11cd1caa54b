//! `asmlens completions`: a script that teaches a shell the command line.

use std::io::Write;

use clap::CommandFactory;

use crate::output;
use crate::status::{Result, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The shell to write the script for
    shell: clap_complete::Shell,
}

pub(crate) fn run(arguments: Arguments) -> Result<Status> {
    // The generator panics if a write fails, which one to memory cannot.
    let mut script = Vec::new();
    clap_complete::generate(
        arguments.shell,
        &mut crate::Arguments::command(),
        "asmlens",
        &mut script,
    );
    let mut out = output::stdout();
    out.write_all(&script)?;
    out.flush()?;
    Ok(Status::Clean)
}
