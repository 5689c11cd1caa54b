//! Times asmlens beside the tools that one would run instead, and prints the ratios.
//!
//! Run it as `cargo run -p asmlens-bench`. It builds asmlens for release, unless `$ASMLENS` names a
//! program. The inputs are made by the installed compilers, and kept in `target/bench`.

mod generate;
mod growth;
mod measure;
mod race;
mod server;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::Parser;

use crate::race::Race;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Times asmlens beside the tools that one would run instead.
#[derive(Parser)]
struct Arguments {
    /// Files of your own to race on: assembly, bitcode (`.bc`), preprocessed C (`.i`), or C with
    /// findings. Or folders: a Cargo package, one with `compile_commands.json`, or one of `.s` files
    files: Vec<PathBuf>,

    /// Race `lint` on your assembly files, and not `symbols`
    #[arg(long, requires = "files")]
    lint: bool,

    /// The target of those files
    #[arg(long, default_value = generate::X86_64)]
    target: String,

    /// Race only `link --check`, beside the link itself
    #[arg(long, conflicts_with = "files")]
    links: bool,

    /// Measure instead how cost grows with inputs of ten times the usual size
    #[arg(long, conflicts_with_all = ["files", "links"])]
    growth: bool,

    /// Measure only the language server: on your own files, if you name any
    #[arg(long, conflicts_with = "links")]
    server: bool,

    /// How often to run each program; its best time counts
    #[arg(long, default_value = "5", value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<()> {
    // This program is `target/PROFILE/asmlens-bench`.
    let own_path = std::env::current_exe()?;
    let target_folder = own_path.ancestors().nth(2).ok_or("no target folder")?;
    let asmlens = asmlens(target_folder)?;
    let folder = target_folder.join("bench");
    if arguments.files.is_empty() {
        eprintln!("Making what is missing in {}; the first time takes minutes.", folder.display());
    }
    let server = server::Bench::new(&asmlens, &folder.join("server"), arguments.runs)?;
    if arguments.growth {
        if !arguments.server {
            growth::run(&asmlens, &folder.join("growth"), arguments.runs)?;
        }
        return server.growth();
    } else if arguments.server {
        return server.race(&arguments.files, &arguments.target);
    }
    let races: Vec<_> = match &arguments.files[..] {
        [] if arguments.links => generate::links(&folder)?,
        [] => generate::races(&folder)?.into_iter().chain(generate::links(&folder)?).collect(),
        files => {
            let race = |file: &PathBuf| match file.is_dir() {
                true => Race::on_folder(file, &arguments.target),
                false if arguments.lint => Ok(Race::linting(file, &arguments.target)),
                false => Ok(Race::on(file, &arguments.target)),
            };
            files.iter().map(race).collect::<Result<_>>()?
        }
    };
    println!("CPU time and peak memory, best of {}, beside the fastest peer.\n", arguments.runs);
    race::print_header();
    races.iter().try_for_each(|race| race.run(&asmlens, &folder.join("cache"), arguments.runs))?;
    match arguments.files.is_empty() && !arguments.links {
        true => server.race(&[], generate::X86_64),
        false => Ok(()),
    }
}

fn asmlens(target_folder: &Path) -> Result<PathBuf> {
    if let Some(path) = std::env::var_os("ASMLENS") {
        return Ok(path.into());
    }
    let mut build = Command::new(env!("CARGO"));
    build
        .args(["build", "--release", "--package", "asmlens"])
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    if !build.status()?.success() {
        return Err("asmlens does not build".into());
    }
    Ok(target_folder.join("release/asmlens"))
}
