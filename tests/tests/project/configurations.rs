//! Every branch of C: asm behind `#if` is checked in a configuration that reaches it.

use asmlens_tests::require;
use serde_json::json;

use crate::{FAULTY, Run, lint, lint_as_built, project};

const AARCH64: &str = "mov x9, #1";
const ARM: &str = "mov r4, #1";
const RISCV: &str = "li t0, 1";
const X86: &str = "movl $1, %%ebx";

/// A function on one line, which overwrites a register that it does not declare.
fn function(instruction: &str) -> String {
    format!("void f(void) {{ __asm__ volatile(\"{instruction}\" :); }}\n")
}

/// Each finding as `LINE RULE OPTIONS`.
fn found(run: &Run) -> Vec<String> {
    let findings = run.report["findings"].as_array().expect(&run.stderr).iter();
    let show = |it: &serde_json::Value| {
        let options = it["configuration"].as_str().unwrap_or_default();
        format!("{} {} {options}", it["line"], it["rule"].as_str().unwrap()).trim().to_owned()
    };
    findings.map(show).collect()
}

/// The findings for one function under `condition`.
fn under(condition: &str, instruction: &str) -> Vec<String> {
    let text = format!("#if {condition}\n{}#endif\n", function(instruction));
    found(&lint_as_built(&project(&[("a.c", &text)]), "a.c"))
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "the host's own branch needs no search")]
fn the_cpu_s_macros_give_the_target_and_the_others_are_defined() {
    require!("cc", "clang-22");
    for (condition, instruction, options) in [
        ("defined(__aarch64__) && FAST > 2", AARCH64, "--target aarch64-linux-gnu -DFAST=3"),
        ("defined(__riscv) && __riscv_xlen == 32", RISCV, "--target riscv32-linux-gnu"),
        ("defined __i386__", X86, "--target i686-linux-gnu"),
        ("defined(__arm__) && !defined(__thumb__)", ARM, "--target armv7-linux-gnueabihf"),
        ("defined(__thumb2__)", ARM, "--target thumbv7em-none-eabihf"),
        ("defined(__APPLE__) && defined(__aarch64__)", AARCH64, "--target aarch64-apple-darwin"),
        ("defined(__AVX2__) && !defined(PORTABLE)", X86, "-mavx2"),
        ("defined(USE_ARM64)", "nop; mov w9, #1", "--target aarch64-linux-gnu -DUSE_ARM64"),
        ("defined(BOARD)", RISCV, "--target riscv64-linux-gnu -DBOARD"),
    ] {
        assert_eq!(under(condition, instruction), [format!("2 missing-clobber {options}")]);
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "the host's own branch needs no search")]
fn what_cannot_be_reached_or_read_is_a_note_and_a_named_cpu_s_mistake_is_an_error() {
    require!("cc", "clang-22");
    for condition in ["0", "defined(_MSC_VER)", "defined(__sparc__)", "A && !defined(A)"] {
        assert_eq!(under(condition, X86), ["2 unchecked-asm"], "{condition}");
    }
    assert_eq!(under("defined(BOARD)", "rsil a2, 15"), ["2 unchecked-asm"]);
    let error = "2 invalid-asm --target aarch64-linux-gnu";
    assert_eq!(under("defined(__aarch64__)", "add x0, x1"), [error]);

    let text = format!("#ifdef A\n#include \"absent.h\"\n{FAULTY}#endif\n");
    let run = lint_as_built(&project(&[("a.c", &text)]), "a.c --verbose");
    run.says(0, "a.c:3:18: not reached: with `-DA`, it does not preprocess: ");
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "the host's own branch needs no search")]
fn a_header_s_macro_is_checked_where_a_file_uses_it() {
    require!("cc", "clang-22");
    let define = |text: &str| format!("#define SPOIL() __asm__ volatile(\"{text}\" :)\n");
    let header = format!(
        "#ifndef M_H\n#define M_H\n#if __x86_64__\n{}#elif __aarch64__\n{}#else\n{}#endif\n#endif\n",
        define("nop"),
        define(AARCH64),
        define(RISCV)
    );
    let scratch = project(&[
        ("m.h", &header),
        ("a.c", "#include \"m.h\"\n"),
        ("b.c", "#include \"m.h\"\n#ifdef WANTED\nvoid f(void) { SPOIL(); }\n#endif\n"),
        ("c.S", "#ifdef __aarch64__\nb .Lnone\n#endif\n.section .note.GNU-stack\n"),
    ]);
    let run = lint_as_built(&scratch, "--verbose");
    assert_eq!(
        found(&run),
        [
            "2 undefined-label --target aarch64-linux-gnu",
            "6 missing-clobber --target aarch64-linux-gnu -DWANTED",
            "8 missing-clobber --target riscv64-linux-gnu -DWANTED",
        ]
    );
    run.says(1, "b.c: also checked with `-DWANTED`");
    assert_eq!(run.report, lint_as_built(&scratch, "--jobs 1").report);
}

#[test]
fn a_database_or_a_target_fixes_the_configuration_unless_all_are_asked_for() {
    require!("clang-22");
    let text = format!(
        "{}#ifndef ON\n{}#endif\n#ifdef __aarch64__\n{}#endif\n",
        function("nop").replace(" f(", " g("),
        function(X86),
        function(AARCH64)
    );
    let scratch = project(&[("a.c", &text)]);
    let notes = ["3 unchecked-asm", "6 unchecked-asm"];
    assert_eq!(found(&lint(&scratch, "-D ON")), notes);
    let all = found(&lint(&scratch, "-D ON --all-configurations"));
    assert_eq!(all, ["3 missing-clobber -UON", notes[1]]);

    let command = "clang-22 --target=x86_64-linux-gnu -mno-red-zone -DON -c a.c";
    let entry = json!([{"directory": scratch.path(""), "file": "a.c", "command": command}]);
    scratch.write("compile_commands.json", entry.to_string());
    assert_eq!(found(&lint_as_built(&scratch, "")), notes);
    let all = found(&lint_as_built(&scratch, "--all-configurations"));
    assert_eq!(all, ["3 missing-clobber -UON", "6 missing-clobber --target aarch64-linux-gnu"]);
}
