//! `cargo asmlens [OPTIONS]`, which is `asmlens lint [OPTIONS]` on the current Cargo package or
//! workspace.

use std::env;
use std::io::Write;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let mut arguments = env::args_os().skip(1).peekable();
    // Cargo repeats the name of the subcommand.
    arguments.next_if(|first| first == "asmlens");
    let name = format!("asmlens{}", env::consts::EXE_SUFFIX);
    let beside = env::current_exe().map(|own| own.with_file_name(&name));
    let mut command = Command::new(beside.ok().filter(|path| path.exists()).unwrap_or(name.into()));
    match arguments.peek().and_then(|first| first.to_str()) {
        Some("explain" | "effects" | "--version" | "-V") => {}
        _ => drop(command.args(["lint", "--cargo"])),
    }
    // To Cargo's users `-p` means a package, and every target is checked as it is.
    for argument in arguments {
        match argument.to_str() {
            Some("-p") => drop(command.arg("--package")),
            Some("--all-targets") => {}
            _ => drop(command.arg(argument)),
        }
    }
    match command.status() {
        Ok(status) => status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(2).into(),
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "error: cannot run asmlens: {error}");
            ExitCode::from(2)
        }
    }
}
