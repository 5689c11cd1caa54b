//! Whole functions: their signatures, their fixes, and what cannot be followed.

use std::fmt::Write;

use asmlens_tests::{Scratch, require};
use serde_json::Value;

const X86_64: &str = "x86_64-linux-gnu";

/// Each warning and error, as its rule and its message.
fn warnings(name: &str, text: &str, target: &str) -> Vec<String> {
    let scratch = Scratch::default();
    scratch.write(name, text);
    let outcome = scratch.asmlens(&["lint", name, "--target", target, "--format", "json"]);
    let report: Value =
        serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"));
    let found = report["findings"].as_array().unwrap().iter().filter(|it| it["severity"] != "note");
    found
        .map(|it| format!("{}: {}", it["rule"].as_str().unwrap(), it["message"].as_str().unwrap()))
        .collect()
}

/// Checks that `f`, declared so and defined in file-scope asm, has a warning that holds `expected`;
/// if that is empty, none.
#[track_caller]
fn check(target: &str, declaration: &str, body: &str, expected: &str) {
    let text = format!("{declaration};\n__asm__(\".globl f; .type f, %function; f: {body}\");\n");
    let found = warnings("f.i", &text, target);
    assert_eq!(found.len(), usize::from(!expected.is_empty()), "{text}{found:?}");
    assert!(found.iter().all(|it| it.contains(expected)), "{text}{found:?}");
}

#[test]
fn a_body_takes_only_the_arguments_that_it_is_declared_with() {
    check(X86_64, "long f(long, long)", "leaq (%rdi,%rsi), %rax; ret", "");
    check(X86_64, "long f(long, double)", "leaq (%rdi,%rsi), %rax; ret", "reads `rsi`");
    check(X86_64, "long f(long, ...)", "leaq (%rdi,%rsi), %rax; ret", "");
    check(X86_64, "__attribute__((ms_abi)) long f(double, long)", "leaq 1(%rdx), %rax; ret", "");
    check(
        X86_64,
        "struct big { long a[4]; } f(long)",
        "movq %rsi, (%rdi); movq %rdi, %rax; ret",
        "",
    );
    check("i686-linux-gnu", "int f(int, long long)", "movl 12(%esp), %eax; ret", "");
    check("i686-linux-gnu", "int f(int, int)", "movl 12(%esp), %eax; ret", "beyond its arguments");
}

#[test]
fn the_upper_half_of_a_narrow_argument_is_not_its_own() {
    check(X86_64, "long f(int)", "movq %rdi, %rax; ret", "has only 32 bits");
    check(X86_64, "int f(int)", "movq %rdi, %rax; ret", "");
    check(X86_64, "void f(char *, int)", "andq $7, %rsi; movb $0, (%rdi,%rsi); ret", "");
    check("aarch64-linux-gnu", "int f(char *, int)", "ldrb w0, [x0, w1, sxtw]; ret", "");
    check(
        "aarch64-linux-gnu",
        "int f(char *, int)",
        "mov x2, x1; ldrb w0, [x0, x2]; ret",
        "32 bits",
    );
    check("riscv64-linux-gnu", "long f(long, int)", "add a0, a0, a1; ret", "");
}

#[test]
fn a_result_is_set_in_full_on_every_path() {
    check(
        X86_64,
        "int f(long)",
        "testq %rdi, %rdi; jz 1f; movl $1, %eax; 1: ret",
        "unwritten-output",
    );
    check(X86_64, "int f(long)", "testq %rdi, %rdi; sete %al; ret", "unwritten-output");
    check(X86_64, "_Bool f(long)", "testq %rdi, %rdi; sete %al; ret", "");
    check(X86_64, "double f(long)", "movq %rdi, %rax; ret", "`xmm0`");
    check("i686-linux-gnu", "long long f(void)", "movl $1, %eax; ret", "`edx`");
    check("aarch64-linux-gnu", "long f(long)", "ret", "");
}

#[test]
fn a_declaration_says_how_a_function_returns() {
    check(X86_64, "_Noreturn void f(void)", "ret", "declared not to");
    check("i686-linux-gnu", "__attribute__((stdcall)) void f(int, int)", "ret $8", "");
    check("i686-linux-gnu", "__attribute__((stdcall)) void f(int, int)", "ret", "expects 8");
    check(
        "i686-linux-gnu",
        "struct s { int a, b; } f(void)",
        "movl 4(%esp), %eax; ret",
        "expects 4",
    );
}

#[test]
fn a_save_and_a_reload_may_share_a_condition() {
    let body = |second| {
        format!(
            "cbz x0, 1f; str x19, [x29, #16]; mov x19, x1; 1: cbz {second}, 2f; ldr x19, [x29, #16]; 2:"
        )
    };
    let body = |second| {
        format!(
            "stp x29, x30, [sp, #-32]!; mov x29, sp; {} ldp x29, x30, [sp], #32; ret",
            body(second)
        )
    };
    check("aarch64-linux-gnu", "void f(long, long)", &body("x0"), "");
    check("aarch64-linux-gnu", "void f(long, long)", &body("x1"), "`x19` is overwritten");
}

#[test]
fn rust_answers_to_the_same_rules() {
    let found = warnings(
        "a.rs",
        r#"use core::arch::{asm, global_asm, naked_asm};
        global_asm!(".globl leaks", "leaks: push rax", "ret");
        #[unsafe(naked)]
        pub extern "win64" fn zero() { naked_asm!("xor esi, esi", "ret") }
        extern "C" fn tick() {}
        pub fn call() { unsafe { asm!("push rax", "call {}", "pop rax", sym tick, clobber_abi("C")) } }"#,
        X86_64,
    );
    let rules: Vec<_> = found.iter().filter_map(|it| it.split(':').next()).collect();
    assert_eq!(rules, ["unbalanced-stack", "missing-clobber", "stack-alignment"], "{found:?}");
}

#[test]
fn a_function_that_cannot_be_followed_does_not_cost_the_others() {
    let text = ".globl lost, loud\nlost: nop; jmp . + 100\nloud: xorl %ebx, %ebx; ret\n";
    let found = warnings("a.s", text, X86_64);
    assert!(
        matches!(&found[..], [lost, loud] if lost.starts_with("unchecked-asm") && lost.contains("`lost`") && loud.contains("`loud`")),
        "{found:?}"
    );
}

#[test]
fn a_comment_that_names_no_convention_is_reported() {
    let found = warnings("a.s", ".globl f\n# asmlens: convention(pascal)\nf: ret\n", X86_64);
    assert!(matches!(&found[..], [only] if only.contains("`pascal`")), "{found:?}");
}

#[test]
fn a_long_chain_of_helpers_is_summarised() {
    let mut text = String::from(".globl f\nf: call h0; ret\n");
    for index in 0..3000 {
        writeln!(text, ".type h{index}, @function\nh{index}: call h{}; ret", index + 1).unwrap();
    }
    let found = warnings("a.s", &(text + "h3000: incq %rbx; ret\n"), X86_64);
    assert!(matches!(&found[..], [only] if only.contains("`rbx` is overwritten")), "{found:?}");
}

#[test]
fn any_number_of_entries_may_share_a_body() {
    let entries = (0..600).map(|it| format!(".globl f{it}\nf{it}: jmp .Lbody\n"));
    let text = String::from_iter(entries)
        + ".globl last\nlast: incq %rbx\n.Lbody: .rept 3000; incq %rdi; .endr; ret\n";
    let found = warnings("a.s", &text, X86_64);
    assert!(matches!(&found[..], [only] if only.contains("but `last` must")), "{found:?}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_mechanical_faults_are_fixed() {
    require!("gcc", "readelf");
    let scratch = Scratch::default();
    scratch.write(
        "a.S",
        "\t.globl copy\ncopy:\n\tvmovdqu (%rsi), %ymm0\n\tvmovdqu %ymm0, (%rdi)\n\tret\n",
    );
    let lint = |more: &[&str]| {
        scratch.asmlens(
            &[&["lint", "a.S", "--format", "json"], more, &["--", "-fcf-protection"]].concat(),
        )
    };
    lint(&["--fix", "--unsafe-fixes"]).success();
    let report: Value = serde_json::from_str(&lint(&[]).success()).unwrap();
    assert_eq!(report["findings"], serde_json::json!([]));
    let object = scratch.shell("gcc -c a.S && readelf -snSW a.o && cat a.S").success();
    for expected in
        ["IBT, SHSTK", ".note.GNU-stack", "FUNC", "copy:\n\tendbr64\n", "\tvzeroupper\n\tret\n"]
    {
        assert!(object.contains(expected), "{expected}: {object}");
    }
}
