//! `asmlens strip`: removes names or debug info from bitcode.

use std::path::PathBuf;

use asmlens_bitcode::{StripMode, SummaryKind};

use crate::assembly::AssemblyOptions;
use crate::rewrite::Job;
use crate::status::{Result, Status};
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Bitcode files; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// What to remove
    #[arg(long, default_value = "all")]
    mode: Mode,

    /// The file to write, or for several inputs a folder
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,

    #[command(flatten)]
    assembly: AssemblyOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Mode {
    /// Names and debug info
    All,
    /// The names of internal globals, locals and types
    Names,
    /// Debug info
    Debug,
    /// Declare intrinsics and records, and the constants that die with them
    DebugDeclare,
    /// Debug entries for functions and globals that are gone
    DeadDebug,
}

pub(crate) fn run(Arguments { inputs, mode, output, assembly }: Arguments) -> Result<Status> {
    let mode = match mode {
        Mode::All => StripMode::All,
        Mode::Names => StripMode::Names,
        Mode::Debug => StripMode::Debug,
        Mode::DebugDeclare => StripMode::DebugDeclare,
        Mode::DeadDebug => StripMode::DeadDebug,
    };
    let (inputs, reads_asm) = (&inputs, mode.strips_names());
    let mut is_thin = false;
    let status = Job { inputs, output: &output, assembly: &assembly, reads_asm }.run(|set| {
        is_thin = set.bitcode().any(|module| module.summary_kind() == Some(SummaryKind::Thin));
        set.strip(mode)
    })?;
    if status == Status::Clean && is_thin && mode.strips_names() {
        terminal::note(
            "the ThinLTO summary needs names and was dropped, so the module will go through full LTO",
        );
    }
    Ok(status)
}
