//! `asmlens lint` on projects: finding the work, configuring, silencing and reporting.

mod allow;
mod baseline;
mod cache;
mod config;
mod configurations;
mod database;
mod driver;
mod files;
mod locations;
mod objects;
mod outputs;
mod platform;
mod preprocessor;
mod report;
mod signatures;
mod unchecked;
mod walk;

use asmlens_tests::{Outcome, Scratch};
use serde_json::Value;

/// A function, on one line, with exactly one `missing-clobber` when built for x86.
const FAULTY: &str = "void bad(void) { __asm__ volatile(\"movl $1, %%ebx\" :); }\n";
const CORRECT: &str = "void good(void) { __asm__ volatile(\"nop\"); }\n";

fn project(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::default();
    for (name, text) in files {
        scratch.write(name, text);
    }
    scratch
}

/// A run of `asmlens lint --format json`.
struct Run {
    status: i32,
    stderr: String,
    report: Value,
}

/// Runs the linter for x86-64, unless the arguments name a target.
fn lint(scratch: &Scratch, arguments: &str) -> Run {
    let target = if arguments.contains("--target") { "" } else { "--target x86_64-linux-gnu" };
    lint_as_built(scratch, &format!("{target} {arguments}"))
}

/// Runs the linter for whatever target the project says.
fn lint_as_built(scratch: &Scratch, arguments: &str) -> Run {
    Run::of(scratch.shell(&format!("\"$ASMLENS\" lint --format json {arguments}")))
}

impl Run {
    fn of(Outcome { status, stdout, stderr }: Outcome) -> Self {
        Self { status, stderr, report: serde_json::from_str(&stdout).unwrap_or_default() }
    }

    /// Each finding as `FILE:LINE SEVERITY RULE`.
    #[track_caller]
    fn findings(&self) -> Vec<String> {
        let findings = self.report["findings"].as_array().expect(&self.stderr);
        let line = |it: &Value| {
            let text = |key: &str| it[key].as_str().unwrap().to_owned();
            format!("{}:{} {} {}", text("file"), it["line"], text("severity"), text("rule"))
        };
        findings.iter().map(line).collect()
    }

    /// Each finding as `FILE:LINE`, but for the notes on asm of other builds.
    #[track_caller]
    fn places(&self) -> Vec<String> {
        let faults = self.findings().into_iter().filter(|it| !it.ends_with("note unchecked-asm"));
        faults.map(|it| it.rsplitn(3, ' ').last().unwrap().into()).collect()
    }

    #[track_caller]
    fn count(&self, what: &str) -> u64 {
        self.report["summary"][what].as_u64().expect(&self.stderr)
    }

    #[track_caller]
    fn says(&self, status: i32, words: &str) {
        assert!(self.stderr.contains(words), "no `{words}` in: {}", self.stderr);
        assert_eq!(self.status, status, "{}", self.stderr);
    }
}
