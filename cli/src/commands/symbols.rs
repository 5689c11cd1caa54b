//! `asmlens symbols`: what the inputs define and need.

use std::path::PathBuf;

use crate::input::Input;
use crate::status::{Failure, Result, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Assembly, bitcode, an object or an archive; `-` is standard input
    input: PathBuf,
}

pub(crate) fn run(arguments: Arguments) -> Result<Status> {
    let input = Input::read(&arguments.input)?;
    Err(Failure::new(format!("{}: no reader for {:?} input", input.name, input.kind()?)))
}
