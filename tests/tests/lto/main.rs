//! `symbols`, `preserve` and `inspect`, through the program and beside real toolchains.

mod bitcode;
mod containers;
mod diagnostics;
mod gcc;
mod hostile;
mod inspect;
mod preserve;
mod readelf;

use asmlens_tests::{Scratch, repository};
use serde_json::Value;

const X86_64: &str = "--target=x86_64-linux-gnu";

/// A folder with copies of these files of the repository.
fn scratch_with(paths: &[&str]) -> Scratch {
    let scratch = Scratch::default();
    for path in paths.iter().map(|path| repository(path)) {
        scratch.write(path.file_name().unwrap(), std::fs::read(&path).unwrap());
    }
    scratch
}

/// What a command prints with `--format json`, after checking that it succeeds.
#[track_caller]
fn json(scratch: &Scratch, arguments: &[&str]) -> Value {
    let output = scratch.asmlens(&[arguments, &["--format=json"]].concat()).success();
    serde_json::from_str(&output).unwrap()
}

#[track_caller]
fn items(array: &Value) -> &[Value] {
    array.as_array().unwrap()
}

/// The `LETTER NAME` rows of `asmlens symbols` on one file.
#[track_caller]
fn our_symbols(scratch: &Scratch, file: &str) -> Vec<String> {
    let output = scratch.asmlens(&["symbols", "--format=nm", file]).success();
    sorted(output.lines().map(String::from))
}

/// The same rows from a command that prints as `nm` does.
#[track_caller]
fn nm_symbols(scratch: &Scratch, command: &str) -> Vec<String> {
    let output = scratch.shell(command).success();
    let row = |line: &str| {
        let has_address = !line.starts_with(' ');
        if has_address { line.split_once(' ').unwrap().1 } else { line.trim_start() }.to_string()
    };
    sorted(output.lines().map(row))
}

fn sorted(rows: impl Iterator<Item = String>) -> Vec<String> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort();
    rows
}
