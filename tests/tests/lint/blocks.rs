//! What fixtures cannot state: notes, skips, blocks that depend on one another, and huge blocks.

use asmlens_tests::Scratch;

use crate::{X86_64, lint};

/// Checks each finding's severity and rule, then `skipped` for each block that was.
#[track_caller]
fn check_for(target: &str, source: &str, expected: &[&str]) {
    let scratch = Scratch::default();
    scratch.write("case.i", source);
    let report = lint(&scratch, target, &["case.i"]);
    let findings =
        report["findings"].as_array().unwrap().iter().filter(|it| it["rule"] != "unchecked-asm");
    let words =
        |it: &serde_json::Value| format!("{} {}", it["severity"], it["rule"]).replace('"', "");
    let mut found: Vec<String> = findings.map(words).collect();
    found.extend((0..report["summary"]["skipped"].as_u64().unwrap()).map(|_| "skipped".into()));
    assert_eq!(found, expected, "{:.400}", source);
}

#[track_caller]
fn check(source: &str, expected: &[&str]) {
    check_for(X86_64, source, expected);
}

#[test]
fn what_hangs_on_a_missing_fact_is_a_note() {
    let call = r#"asm volatile("sub $128, %%rsp; call helper; add $128, %%rsp" : : : "memory");"#;
    check(&format!("void f(void) {{ {call} }}"), &["note missing-clobber"]);
    check(
        r#"int f(void) { int a; asm("cpuid" : "=a"(a) : "0"(0) : "rbx", "rcx", "rdx"); return a; }"#,
        &["note missing-volatile"],
    );
    check(
        r#"void f(volatile int *p) { asm volatile("movl $1, (%0)" : : "r"(p)); }"#,
        &["note missing-memory-clobber"],
    );
    check(r#"void f(void) { asm volatile("vzeroupper" : :); }"#, &["note missing-clobber"]);
    check(
        r#"void f(void) { asm volatile("kxorw %%k1, %%k1, %%k1" : :); }"#,
        &["note missing-clobber"],
    );
    check(
        r#"void f(void) { asm volatile("div %2" : : "a"(0), "d"(0), "c"(1)); }"#,
        &["note input-modified"; 2],
    );
    check(
        r#"long f(void) { long b; asm("mov %%rbp, %0" : "=r"(b)); return b; }"#,
        &["note undeclared-input"],
    );
    check(
        r#"long f(long a) { long b; asm("mov %%rdi, %0" : "=r"(b)); return b; }"#,
        &["warning undeclared-input"],
    );
}

#[test]
fn a_choice_that_fails_to_assemble_is_a_note() {
    check(
        r#"int f(int a) { int b; asm("movl %1, %0" : "=rm"(b) : "rm"(a)); return b; }"#,
        &["note invalid-asm"],
    );
    let low_byte = r#"int f(int a) { asm("incb %b0" : "+r"(a)); return a; }"#;
    check_for("i686-linux-gnu", low_byte, &["note invalid-asm"]);
    check(low_byte, &[]);
}

#[test]
fn an_unknown_type_or_constant_is_settled_by_trial() {
    check(r#"void f(mystery x) { asm volatile("incl %0; decw %w0" : "+r"(x)); }"#, &[]);
    check(r#"void f(mystery x) { asm volatile("incl %0; decw %0" : "+r"(x)); }"#, &["skipped"]);
    check(r#"void f(int n) { asm volatile(".byte 0x0f, %c0" : : "i"(n)); }"#, &["skipped"]);
}

#[test]
fn what_is_unknown_skips_the_block() {
    check(r#"void f(void) { asm("frobnicate %rax"); }"#, &["error invalid-asm"]);
    check(r#"void f(int x) { asm("" : : "Wq"(x)); }"#, &["skipped"]);
    check(r#"void f(void) { asm(".rept 1000000000; nop; .endr"); }"#, &["skipped"]);
    check(r#"void f(void) { asm(".macro again; again; .endm; again"); }"#, &["skipped"]);
}

#[test]
fn code_for_the_other_x86_mode_is_an_error_only_where_it_is_emitted() {
    let function = r#"void *f(void) { void *p; asm("leaq 0(%%rip), %0" : "=r"(p)); return p; }"#;
    check_for("i686-linux-gnu", function, &["error invalid-asm"]);
    check_for("i686-linux-gnu", &format!("static inline {function}"), &["skipped"]);
}

#[test]
fn invalid_asm_in_a_function_that_is_never_emitted_is_a_note() {
    let body = r#"void f(long x) { asm volatile("movl %0, %0" : "+r"(x)); }"#;
    for (before, after, expected) in [
        ("static inline", "", "note invalid-asm"),
        ("static void f(long); inline", "struct s *p; int g() { p->f(); }", "note invalid-asm"),
        ("static inline", "void g(void) { f(1); }", "error invalid-asm"),
        ("static void f(long); void *p = f; static inline", "", "error invalid-asm"),
        ("static inline __attribute__((used))", "", "error invalid-asm"),
        ("static inline __attribute__((constructor))", "", "error invalid-asm"),
        ("extern inline", "", "error invalid-asm"),
        ("static", "", "error invalid-asm"),
    ] {
        check(&format!("{before} {body} {after}"), &[expected]);
    }
}

#[test]
fn a_register_kept_in_a_scratch_one_across_an_unknown_call_is_a_note() {
    for (restore, expected) in
        [("mov %%edx, %%ebx", "note missing-clobber"), ("", "warning missing-clobber")]
    {
        let source = format!(
            r#"long f(void *p, void *q) {{ long a; asm volatile(
                "mov %%ebx, %%edx; mov %2, %%ebx; call enter_kernel; {restore}"
                : "=a"(a) : "0"(78), "g"(p), "c"(q) : "memory", "edx"); return a; }}"#
        );
        check_for("i686-linux-gnu", &source, &[expected]);
    }
}

#[test]
fn deliberate_liberties_of_mature_code_are_notes() {
    let marker = "rolq $3, %%rdi; rolq $61, %%rdi; xchgq %%rcx, %%rcx";
    check(
        &format!(r#"long f(void) {{ long a; asm volatile("{marker}" : "=a"(a)); return a; }}"#),
        &["note unwritten-output"],
    );
    check(
        r#"int f(void) { int s; asm volatile("fnstsw %%ax" : "=a"(s)); return s & 1; }"#,
        &["note unwritten-output"],
    );
    check(
        r#"void f(volatile int *p) { asm volatile("lock incl %0" : "=m"(*p) : : "memory"); }"#,
        &["note undeclared-input"],
    );
    check(r#"void f(void) { asm volatile("outb %al, $0x80"); }"#, &["note undeclared-input"]);
    let borrow = r#"asm volatile("xchg %%ebx, %%edx; call *%%gs:16; xchg %%ebx, %%edx" : "+a"(n) : "d"(a) : "ecx");"#;
    check_for(
        "i686-linux-gnu",
        &format!("void f(int n, int a) {{ {borrow} }}"),
        &["note missing-clobber"],
    );
}

#[test]
fn a_pointer_for_the_kernel_needs_a_memory_clobber() {
    let call = |argument| {
        let operands = format!(r#""+a"(n) : "D"({argument}) : "rcx", "r11""#);
        format!(r#"long f(long n, char *p) {{ asm volatile("syscall" : {operands}); return n; }}"#)
    };
    check(&call("p"), &["warning missing-memory-clobber"]);
    check(&call("3"), &[]);
}

#[test]
fn registers_that_a_pragma_turns_off_are_free() {
    let function = |name| format!(r#"void {name}(void) {{ asm("addps %xmm1, %xmm0"); }}"#);
    let (off, on) = (function("off"), function("on"));
    let pragmas = "#pragma GCC push_options\n#pragma GCC target(\"no-sse\")";
    check(
        &format!("{pragmas}\n{off}\n#pragma GCC pop_options\n{on}"),
        &["warning missing-clobber"],
    );
}

#[test]
fn blocks_see_what_others_define() {
    let jump = r#"void f(void) { asm volatile("jmp .Lout" : :); }"#;
    check(jump, &["error undefined-label"]);
    check(&format!(r#"{jump} asm(".Lout: ret");"#), &["warning jump-out"]);
    let pasted = r#"asm(".set shift_3, 8"); asm(".macro by n, r; .if shift_\\n; shl $shift_\\n, \\r; .endif; .endm");"#;
    check(
        &format!(r#"long f(long x) {{ asm("by 3, %0" : : "r"(x)); return x; }} {pasted}"#),
        &["warning input-modified"],
    );
}

#[test]
fn state_that_a_later_statement_restores_is_a_note() {
    let split = r#"void f(void) { asm(".pushsection .notes"); asm(".popsection"); }"#;
    check(split, &["note section-not-restored"]);
    let intel =
        r#"asm(".intel_syntax noprefix"); asm("cmp esp, dword ptr [rsp]"); asm(".att_syntax");"#;
    check(&format!("void f(void) {{ {intel} }}"), &["note syntax-not-restored", "skipped"]);
    check(r#"asm(".section .rodata; x: .byte 1");"#, &["warning section-not-restored"]);
    check(r#"asm(".text; x: ret");"#, &[]);
}

#[test]
fn equal_blocks_are_judged_by_their_own_surroundings() {
    let scratch = Scratch::default();
    let user = r#"void *f(void) { void *p; asm("lea table(%%rip), %0" : "=r"(p)); return p; }"#;
    scratch.write("a.i", format!("int table[4]; {user}"));
    scratch.write("b.i", format!("static int table[4]; {user}"));
    let report = lint(&scratch, X86_64, &["--jobs", "1", "a.i", "b.i"]);
    let files: Vec<_> = crate::faults(&report).map(|finding| &finding["file"]).collect();
    assert_eq!(files, ["b.i"]);
}

#[test]
fn a_fault_is_found_among_ten_thousand_instructions_full_of_branches() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut template = String::new();
    for label in 0..2000 {
        let (offset, to) = (8 * random.u32(..64), random.u32(..2000));
        template += &format!(
            ".L{label}_%=: add %2, %0; mov %0, {offset}(%1); rol $3, %0; test %0, %0; jz .L{to}_%=\\n"
        );
    }
    let source = |last| {
        let operands = r#""+&r"(x) : "r"(p), "r"(y) : "memory""#;
        format!(
            r#"long f(long x, long *p, long y) {{ asm volatile("{template}{last}" : {operands}); return x; }}"#
        )
    };
    check(&source(""), &[]);
    check(&source("mov %0, %%rdx"), &["warning missing-clobber"]);
}
