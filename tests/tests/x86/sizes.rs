//! Distances across instructions, where a condition needs them.

use asmlens_tests::{Outcome, Scratch};

/// Expands `code` with a check that it is `size` bytes long.
fn expand(code: &str, size: u32) -> Outcome {
    let scratch = Scratch::default();
    scratch
        .write("a.s", format!("1: {code}\n.if . - 1b != {size}\n.error \"wrong size\"\n.endif\n"));
    scratch.asmlens(&["expand", "a.s", "--target", "x86_64-linux-gnu"])
}

#[test]
fn certain_sizes_are_known() {
    for (code, size) in [
        ("N = 1; add $N, %eax", 3),
        ("add $elsewhere, %eax", 5),
        ("call elsewhere; lock; incq 8(%r12)", 11),
        ("{disp32} jmp 1b", 5),
        (".code16; mov %eax, (%bx)", 3),
    ] {
        expand(code, size).success();
        assert!(expand(code, size + 1).stderr.contains("wrong size"), "{code}");
    }
}

#[test]
fn uncertain_sizes_are_not_guessed() {
    for code in ["jmp elsewhere", "add $N, %eax; N = 1", "frobnicate %eax"] {
        let outcome = expand(code, 1);
        assert!(outcome.status == 1 && outcome.stderr.contains("lays out"), "{code}: {outcome:?}");
    }
}
