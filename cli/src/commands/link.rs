//! `asmlens link`: runs a link, with the repairs that its asm needs under LTO.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use asmlens_lto::link::{Command, Link};

use crate::link;
use crate::output::{self, Product};
use crate::status::{Failure, Result, Status};
use crate::system::System;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  asmlens link -- clang -flto main.o libpart.a -o prog
  make CC=\"asmlens link -- gcc\"
  RUSTC_WRAPPER=asmlens cargo build --release")]
pub(crate) struct Arguments {
    /// Report the hazards and link nothing; exit 1 if there are any
    #[arg(long)]
    check: bool,

    /// Write the hazards and repairs to FILE, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// A compiler driver, a linker or rustc, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Arguments {
    /// Cargo's `RUSTC_WRAPPER` takes no arguments of its own, so `asmlens rustc ...` is a link too.
    pub(crate) fn of_rustc_wrapper() -> Option<Self> {
        let first = std::env::args_os().nth(1)?;
        // With a workspace wrapper such as clippy, rustc comes second.
        let is_rustc =
            |word: &OsString| Path::new(word).file_stem().is_some_and(|it| it == "rustc");
        let is_wrapper = Path::new(&first).is_absolute() || is_rustc(&first);
        (is_wrapper && std::env::args_os().skip(1).take(2).any(|word| is_rustc(&word))).then(|| {
            Self { check: false, report: None, command: std::env::args_os().skip(1).collect() }
        })
    }
}

pub(crate) fn run(arguments: Arguments) -> Result<Status> {
    if let Some(path) = &arguments.report {
        Product::LinkReport.check_destination(path, &arguments.command)?;
    }
    let system = System::default();
    let command = Command::parse(&arguments.command, &system);
    if command.links() && command.reads_standard_input() {
        system.save_standard_input().map_err(|error| Failure::at("<stdin>", error))?;
    }
    let link = Link::analyse(&command, &system);
    // A build's compiles go through here too, and must not wipe out the report of its link.
    if let Some(path) = arguments.report.filter(|path| command.links() || !path.exists()) {
        output::write_file(&path, &link::json(&link)?)?;
    }
    link::print_warnings(&link, arguments.check);
    if arguments.check {
        let mut out = output::stdout();
        link::write_hazards(&mut out, &link)?;
        out.flush()?;
        return Ok(match (link.warnings(), link.hazards()) {
            ([], []) => Status::Clean,
            ([], _) => Status::Findings,
            _ => Status::Failed,
        });
    }
    link::print_repairs(&link);
    let words =
        link.prepare().map_err(|cause| Failure::new(format!("cannot repair the link: {cause}")))?;
    system.finish(&words, !link.repairs().is_empty())
}
