//! `asmlens lint --fix` and `--diff`, and the report formats that other programs read.

mod convergence;
mod files;
mod fixtures;
mod formats;
mod grades;
mod inputs;
mod language;
mod verification;

/// Overwrites rdx without saying so.
const FAULTY: &str = r#"long product(long a, long b) {
    __asm__("mulq %1" : "+a"(a) : "r"(b));
    return a;
}
"#;

/// [`FAULTY`] after its safe fix.
const FIXED: &str = r#"long product(long a, long b) {
    __asm__("mulq %1" : "+a"(a) : "r"(b) : "rdx");
    return a;
}
"#;

/// The fixtures are for x86-64, whatever the host is.
const LINT: &str = "$ASMLENS lint --target x86_64-linux-gnu";
