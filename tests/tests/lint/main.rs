//! The rules for inline asm, through the `lint`, `explain` and `effects` commands.

mod blocks;
mod cpus;
mod fixtures;
mod manual;
mod miscompiles;
mod mutations;
mod random;
mod refusals;
mod values;

use asmlens_tests::Scratch;
use serde_json::Value;

const X86_64: &str = "x86_64-linux-gnu";

/// The JSON report on some files of `scratch`.
fn lint(scratch: &Scratch, target: &str, files: &[&str]) -> Value {
    let outcome =
        scratch.asmlens(&[&["lint", "--format", "json", "--target", target], files].concat());
    serde_json::from_str(&outcome.stdout)
        .unwrap_or_else(|_| panic!("no report: {}", outcome.stderr))
}

/// The findings that fail a run.
fn faults(report: &Value) -> impl Iterator<Item = &Value> {
    let findings = report["findings"].as_array().expect("a list of findings");
    findings.iter().filter(|finding| finding["severity"] != "note")
}

fn rules(report: &Value) -> Vec<&str> {
    faults(report).filter_map(|finding| finding["rule"].as_str()).collect()
}
