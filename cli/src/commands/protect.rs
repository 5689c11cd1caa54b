//! `asmlens protect`: adds what asm names to `llvm.compiler.used`.

use std::path::PathBuf;

use crate::assembly::AssemblyOptions;
use crate::rewrite::Job;
use crate::status::{Result, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Bitcode files; each is also protected from the asm of the others
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// The file to write, or for several inputs a folder
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,

    #[command(flatten)]
    assembly: AssemblyOptions,
}

pub(crate) fn run(Arguments { inputs, output, assembly }: Arguments) -> Result<Status> {
    let job = Job { inputs: &inputs, output: &output, assembly: &assembly, reads_asm: true };
    job.run(|set| set.protect())
}
