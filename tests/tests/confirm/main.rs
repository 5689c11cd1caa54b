//! `asmlens lint --confirm`, held against running the programs.
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

mod cargo;
mod command;
mod programs;
mod random;

use asmlens_tests::Outcome;
use serde_json::Value;

/// The findings of a run with `--format json`.
#[track_caller]
fn findings(outcome: &Outcome) -> Vec<Value> {
    let document: Value =
        serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"));
    document["findings"].as_array().unwrap().clone()
}

fn status(finding: &Value) -> &str {
    finding["in_build"]["status"].as_str().unwrap()
}
