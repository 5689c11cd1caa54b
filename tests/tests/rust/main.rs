//! `asmlens lint` on Rust files, Cargo workspaces and bitcode.

mod bitcode;
mod cargo;
mod files;
mod fixtures;

use asmlens_tests::{Outcome, Scratch};
use serde_json::Value;

/// A function that overwrites rdx without saying so, on its second line.
const FAULTY: &str = r#"#[cfg(target_arch = "x86_64")]
pub unsafe fn widen(n: i64) { unsafe { core::arch::asm!("cqo", in("rax") n) } }
"#;

/// The JSON report of `asmlens lint ARGUMENTS`.
struct Linted {
    report: Value,
    outcome: Outcome,
}

impl Linted {
    #[track_caller]
    fn of(outcome: Outcome) -> Self {
        let report =
            serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"));
        Self { report, outcome }
    }

    #[track_caller]
    fn new(scratch: &Scratch, arguments: &[&str]) -> Self {
        Self::of(scratch.asmlens(&[&["lint", "--format", "json"], arguments].concat()))
    }

    /// The warnings and errors.
    fn findings(&self) -> impl Iterator<Item = &Value> {
        let all = self.report["findings"].as_array().unwrap();
        all.iter().filter(|finding| finding["severity"] != "note")
    }

    fn each(&self, key: &str) -> Vec<&str> {
        self.findings().map(|finding| finding[key].as_str().unwrap()).collect()
    }

    fn count(&self, key: &str) -> u64 {
        self.report["summary"][key].as_u64().unwrap()
    }
}
