//! A fix is safe only if no asm relies on the fault that it mends.

use asmlens_tests::Scratch;
use serde_json::Value;

const X86_64: &str = "x86_64-linux-gnu";
const AARCH64: &str = "aarch64-linux-gnu";

/// The fixed text of a file, and the repairs that the findings on the original offer.
fn fix(target: &str, name: &str, source: &str) -> (String, String) {
    let scratch = Scratch::default();
    scratch.write(name, source);
    let report = scratch.asmlens(&["lint", name, "--target", target, "--format", "json"]);
    let report: Value = serde_json::from_str(&report.stdout).expect(&report.stderr);
    let mut text = source.as_bytes().to_vec();
    let findings = report["findings"].as_array().unwrap();
    assert!(!findings.is_empty(), "nothing is found in {source}");
    if findings.iter().any(|finding| finding["fix"]["safety"] == "safe") {
        scratch.asmlens(&["lint", name, "--target", target, "--fix"]);
        text = scratch.read(name);
    }
    (String::from_utf8(text).unwrap(), report["findings"].to_string())
}

/// Checks that `source` has faults, that none has a safe fix, and that a finding gives `reason`.
#[track_caller]
fn withheld(target: &str, source: &str, reason: &str) {
    let name = if source.contains("asm!") { "case.rs" } else { "case.c" };
    let (_, findings) = fix(target, name, source);
    assert!(!findings.contains(r#""safe""#) && findings.contains(reason), "{source}\n{findings}");
}

/// Checks that `--fix` puts `expected` into `source`.
#[track_caller]
fn made(target: &str, source: &str, expected: &str) {
    let (fixed, findings) = fix(target, "case.c", source);
    assert!(fixed != source && fixed.contains(expected), "{fixed}\n{findings}");
}

fn function(body: &str) -> String {
    format!("long f(long a, long b, long *p) {{ long r = 0; {body} return r; }}\n")
}

#[test]
fn a_block_that_counts_on_where_an_operand_lives() {
    asmlens_tests::require!("gcc", "clang-22");
    let reason = "which registers the compiler chooses";
    let reads_argument = r#"__asm__("movq %%rdi, %%rcx; leaq 1(%%rcx), %0" : "=r"(r));"#;
    withheld(X86_64, &function(reads_argument), reason);
    let never_named =
        r#"__asm__ volatile("mov x0, #5; str x0, [%1]" : "+r"(a) : "r"(p) : "memory");"#;
    withheld(AARCH64, &function(never_named), "; but ");
    let passed_on = r#"__asm__ volatile("ldr %0, [%0]; bl g" : "+r"(p) : : "memory", "x30");"#;
    withheld(AARCH64, &format!("void g(void) {{}}\n{}", function(passed_on)), reason);
}

#[test]
fn a_block_that_counts_on_operands_sharing_a_register() {
    asmlens_tests::require!("gcc");
    let in_place = r#"__asm__("incq %1; imulq %1, %1" : "=r"(r) : "r"(a + 1));"#;
    withheld(X86_64, &function(in_place), "other fault");
    let same_variable = r#"__asm__("incq %0; addq %1, %0" : "+r"(r) : "r"(r));"#;
    withheld(X86_64, &function(same_variable), "sharing a register");
}

#[test]
fn a_block_that_counts_on_the_frame() {
    asmlens_tests::require!("gcc");
    let reason = "layout of the stack frame";
    for body in [
        r#"__asm__ volatile("movq (%%rsp), %%rbx; leaq 1(%%rbx), %0" : "=r"(r));"#,
        r#"__asm__ volatile("movq %0, %%rbx; leaq 1(%%rbx), %%rax; ret" : : "r"(a) : "rax"); __asm__("mulq %1" : "+a"(r) : "r"(b));"#,
        r#"__asm__ volatile("pushq %1; popq %%rbx; leaq 1(%%rbx), %0" : "=r"(r) : "r"(a));"#,
    ] {
        withheld(
            X86_64,
            &function(body),
            if body.contains("ret") { "another asm" } else { reason },
        );
    }
}

#[test]
fn a_write_that_is_the_purpose_of_its_block() {
    asmlens_tests::require!("gcc", "clang-22");
    let reason = "what the block is there for";
    for body in [
        r#"__asm__ volatile("movq %0, %%r15" : : "r"(p));"#,
        r#"__asm__ volatile("movq %0, %%rax; addq %1, %%rax" : : "r"(a), "r"(b) : "cc");"#,
        r#"__asm__ volatile("incq %0" : : "r"(r));"#,
        r#"for (; a; a--) __asm__ volatile("movq $0, (%0); addq $8, %0" : : "r"(p) : "memory");"#,
        r#"__asm__ volatile("std");"#,
    ] {
        withheld(X86_64, &function(body), reason);
    }
    let restore = r#"__asm__ volatile("ldp x19, x20, [%0]" : : "r"(p) : "memory");"#;
    withheld(AARCH64, &function(restore), "context-switch");
    let rust = r#"pub unsafe fn f(p: *const u8) { core::arch::asm!("fld f8, 0({0})", in(reg) p) }"#;
    withheld("riscv64gc-unknown-none-elf", rust, reason);
    withheld(X86_64, "__asm__(\".section .boot, \\\"aw\\\"\");\nint first = 1;\n", reason);
}

#[test]
fn state_that_another_statement_takes_up() {
    asmlens_tests::require!("gcc");
    let reason = "another asm statement";
    let sum =
        r#"__asm__ volatile("movq %0, %%xmm6; paddq %%xmm6, %%xmm6; movq %%xmm6, %0" : "+r"(a));"#;
    let fetch =
        r#"long g(void) { long r; __asm__ volatile("movq %%xmm6, %0" : "=r"(r)); return r; }"#;
    withheld(X86_64, &(function(sum) + fetch), reason);
    let install =
        r#"__asm__ volatile("movq (%1), %%r15; addq (%%r15), %0" : "+r"(r) : "r"(p) : "memory");"#;
    let read =
        r#"long g(void) { register long r __asm__("r15"); __asm__("" : "=r"(r)); return r; }"#;
    withheld(X86_64, &(function(install) + read), reason);
    let two_copies = r#"__asm__ volatile("std; lodsb" : "+S"(p), "+a"(r) : : "memory");
        __asm__ volatile("lodsb; cld" : "+S"(p), "+a"(r) : : "memory");"#;
    withheld(X86_64, &function(two_copies), reason);
    withheld(X86_64, "__asm__(\".data; pair: .long 1\");\n__asm__(\".long 2\");\n", reason);
    let syntax = "__asm__(\".intel_syntax noprefix; g: ret\");\n__asm__(\"h: push 4; ret\");\n";
    withheld(X86_64, syntax, reason);
}

#[test]
fn a_label_is_renamed_only_where_it_is_used() {
    asmlens_tests::require!("gcc");
    let with = |rest: &str| function(&format!(r#"__asm__("jmp done; {rest}\n done:" : "+r"(r));"#));
    let quoted = with(r#".ascii \"done\" # done"#);
    made(X86_64, &quoted, r#"jmp done%=; .ascii \"done\" # done\n done%=:"#);
    let mnemonic = function(r#"__asm__("loop: loop loop" : "+c"(a));"#);
    made(X86_64, &mnemonic, "loop%=: loop loop%=");
    withheld(X86_64, &with(r".if 0\n jmp done\n .endif"), "named-label");
    withheld(X86_64, &(with("") + "__asm__(\".set alias, done\");"), "other asm names the label");
}

#[test]
fn a_fix_names_no_register_that_the_compiler_keeps() {
    asmlens_tests::require!("gcc", "clang-22");
    let reason = "which the compiler reserves";
    withheld(X86_64, &function(r#"__asm__("movq %0, %%rbp; addq %%rbp, %0" : "+r"(r));"#), reason);
    withheld(AARCH64, &function(r#"__asm__("mov x29, %0; add %0, x29, x29" : "+r"(r));"#), reason);
    let thumb = function(r#"__asm__("mov r7, %0; add %0, r7" : "+r"(r));"#);
    withheld("thumbv7m-none-eabi", &thumb, reason);
}

#[test]
fn a_fix_leaves_the_compiler_enough_registers() {
    asmlens_tests::require!("gcc");
    let source = r#"int f(int *v) { int r;
        __asm__("movl %1, %0; orl %2, %0; orl %3, %0; orl %4, %0; orl %5, %0; orl %6, %0" : "=r"(r)
            : "r"(v[0]), "r"(v[1]), "r"(v[2]), "r"(v[3]), "r"(v[4]), "r"(v[5])); return r; }"#;
    withheld("i686-linux-gnu", source, "run out of registers");
}

#[test]
fn plain_faults_keep_their_safe_fixes() {
    asmlens_tests::require!("gcc");
    for (body, expected) in [
        (r#"__asm__ volatile("cpuid" : "+a"(r));"#, r#""rbx""#),
        (
            r#"__asm__("movq %1, %%rcx; shlq %%cl, %0; xorl %%ecx, %%ecx" : "+r"(r) : "r"(a));"#,
            r#""rcx""#,
        ),
        (r#"__asm__ volatile("1: decq %0; jnz 1b" : : "r"(a)); r = a;"#, "\"="),
        (r#"__asm__ volatile("lock xaddq %1, %0" : "+m"(*p) : "r"(a));"#, "\"="),
        (r#"__asm__ volatile("syscall" : "+a"(r) : "D"(a) : "memory");"#, r#""r11""#),
        (r#"__asm__ volatile("std; lodsb" : "+S"(p), "+a"(r) : : "memory");"#, "cld"),
        (r#"__asm__("mulq %1" : "+a"(r) : "r"(a)); __asm__("mulq %1" : "+a"(r) : "r"(b));"#, "rdx"),
    ] {
        made(X86_64, &function(body), expected);
    }
    made(X86_64, "__asm__(\".data; one: .long 1\");\n", ".previous");
}
