//! The exit statuses of the command line itself.
//!
//! Cargo builds a package's programs for `cargo test` only if it has a test like this one, so the
//! tests across crates depend on it too.

use std::process::Command;

fn status(arguments: &[&str]) -> Option<i32> {
    Command::new(env!("CARGO_BIN_EXE_asmlens")).args(arguments).output().unwrap().status.code()
}

#[test]
fn help_succeeds_and_a_mistake_is_status_two() {
    assert_eq!(status(&["--help"]), Some(0));
    assert_eq!(status(&["frobnicate"]), Some(2));
    assert_eq!(status(&["symbols"]), Some(2));
    assert_eq!(status(&["symbols", "no-such-file.s"]), Some(2));
}
