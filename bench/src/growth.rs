//! How cost grows: each kind of input at its usual size, and at ten times that.

pub(crate) mod inputs;
mod projects;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::Command;

use crate::Result;
use crate::generate::{X86_64, make};
use crate::measure;
use crate::race::{job_of, llvm_tool};

const FACTOR: u32 = 10;

/// A command on a file that can be written at any size.
struct Case {
    command: &'static str,
    /// What `usual` counts.
    unit: &'static str,
    usual: u32,
    file: &'static str,
    write: fn(&mut dyn Write, u32) -> io::Result<()>,
}

const CASES: [Case; 7] = [
    Case {
        command: "symbols --format nm",
        unit: "kB of compiler output",
        usual: 26_000,
        file: "functions.s",
        write: inputs::compiler_output,
    },
    Case {
        command: "symbols",
        unit: "symbols",
        usual: 100_000,
        file: "symbols.s",
        write: inputs::symbols,
    },
    Case {
        command: "lint",
        unit: "instructions in one block",
        usual: 1_000,
        file: "branches.i",
        write: inputs::branches,
    },
    Case {
        command: "lint",
        unit: "functions in one file",
        usual: 2_000,
        file: "many.s",
        write: inputs::many_functions,
    },
    Case {
        command: "lint",
        unit: "instructions in one function",
        usual: 5_000,
        file: "long.s",
        write: inputs::long_function,
    },
    Case {
        command: "lint",
        unit: "C statements",
        usual: 5_000,
        file: "statements.i",
        write: inputs::c_statements,
    },
    Case {
        command: "lint",
        unit: "Rust statements",
        usual: 5_000,
        file: "statements.rs",
        write: inputs::rust_statements,
    },
];

/// Writes a project of some size, and gives the arguments of `lint`.
type WriteProject = fn(&Path, u32) -> io::Result<String>;

/// The usual size of each, and what that counts.
const PROJECTS: [(u32, &str, WriteProject); 8] = [
    (1_000, "allow comments", projects::allow_comments),
    (1_000, "named files in a database", projects::files_in_a_database),
    (300, "named Rust files", projects::loose_rust_files),
    (300, "named modules of a crate", projects::rust_modules),
    (300, "overrides and files", projects::overrides),
    (10, "files with four configurations", projects::configurations),
    (100, "faulty statements", projects::faulty_statements),
    (100, "copies in one function", projects::faulty_copies),
];

const USUAL_OBJECTS: u32 = 1_000;

/// Prints a Markdown table. Inputs are written to `folder`.
pub(crate) fn run(asmlens: &Path, folder: &Path, runs: u32) -> Result<()> {
    fs::create_dir_all(folder)?;
    let asmlens = fs::canonicalize(asmlens)?;
    let command = |arguments: String| {
        let mut command = Command::new(&asmlens);
        command.args(arguments.split_whitespace()).current_dir(folder);
        command
    };
    println!("| Command | Usual input | Its cost | Ten times as much | Time | Memory |");
    println!("| --- | --- | --- | --- | --- | --- |");
    for case in CASES {
        let mut commands = Vec::new();
        for size in [case.usual, case.usual * FACTOR] {
            let name = format!("{size}-{}", case.file);
            let mut out = BufWriter::new(File::create(folder.join(&name))?);
            (case.write)(&mut out, size)?;
            out.flush()?;
            commands.push(command(format!("{} --target {X86_64} {name}", case.command)));
        }
        print_row(case.command, case.usual, case.unit, runs, &mut commands)?;
    }

    for (usual, unit, write) in PROJECTS {
        let (mut commands, mut job) = (Vec::new(), String::new());
        for size in [usual, usual * FACTOR] {
            let project = folder.join(format!("{size} {unit}").replace(' ', "-"));
            fs::create_dir_all(&project)?;
            job = format!("lint --no-cache --target {X86_64} {}", write(&project, size)?);
            let mut lint = command(job.clone());
            lint.current_dir(project);
            commands.push(lint);
        }
        print_row(&job, usual, unit, runs, &mut commands)?;
    }

    let driver = format!("{} --target={X86_64} -flto=thin", llvm_tool("clang"));
    let mut commands = Vec::new();
    for size in [USUAL_OBJECTS, USUAL_OBJECTS * FACTOR] {
        let objects = (0..size).map(|index| object(folder, &driver, index));
        fs::write(folder.join(format!("{size}.rsp")), objects.collect::<Result<String>>()?)?;
        commands
            .push(command(format!("link --check -- {driver} -fuse-ld=lld -shared @{size}.rsp")));
    }
    print_row("link", USUAL_OBJECTS, "ThinLTO objects", runs, &mut commands)
}

/// Makes one object of the large link, and gives its line of the response file.
fn object(folder: &Path, driver: &str, index: u32) -> Result<String> {
    let name = format!("unit{index}.o");
    fs::write(folder.join("unit.c"), inputs::unit(index))?;
    make(folder, &name, &format!("{driver} -O1 -fPIC -c unit.c"))?;
    Ok(name + "\n")
}

fn print_row(job: &str, usual: u32, unit: &str, runs: u32, pair: &mut [Command]) -> Result<()> {
    let [Some(small), Some(large)] = measure::best_of(runs, pair)[..] else {
        return Err(format!("one of these fails: {pair:?}").into());
    };
    let job = job_of(job);
    let time = large.time.div_duration_f64(small.time);
    let memory = large.peak_bytes as f64 / small.peak_bytes as f64;
    println!("| {job} | {usual} {unit} | {small} | {large} | {time:.1}x | {memory:.1}x |");
    Ok(())
}
