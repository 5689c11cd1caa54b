//! `invalid-asm` and `unportable-asm` predict what the real assemblers do.

use asmlens_tests::{Scratch, accepted_by, require};

use crate::X86_64;

/// Each finding of the two rules on one file, as `LINE: SEVERITY: MESSAGE`.
fn refusals(target: &str, name: &str, text: &str, flags: &[&str]) -> Vec<String> {
    let scratch = Scratch::default();
    scratch.write(name, format!("{text}\n"));
    let arguments = [&["lint", "--format", "gcc", "--notes", "--target", target, name], flags];
    let outcome = scratch.asmlens(&arguments.concat());
    let report = outcome.stdout + &outcome.stderr;
    let finding = |line: &str| {
        let (line, rule) = line.strip_prefix(name)?.rsplit_once(" [")?;
        let (number, rest) = line.strip_prefix(':')?.split_once(':')?;
        let is_wanted = rule.starts_with("invalid-asm") || rule.starts_with("unportable-asm");
        is_wanted.then(|| format!("{number}:{}", rest.trim_start_matches(|it| it != ' ')))
    };
    report.lines().filter_map(finding).collect()
}

#[track_caller]
fn assert_found(found: &[String], expected: &[&str]) {
    let is_alike = found.iter().zip(expected).all(|(found, part)| found.contains(part));
    assert!(is_alike && found.len() == expected.len(), "{found:#?} should be {expected:#?}");
}

/// Checks `lines`, of which both assemblers must refuse exactly those that start with `!`.
#[track_caller]
fn check_lines(target: &str, assemblers: [&str; 2], preamble: &str, lines: &str) {
    let marked: Vec<_> = lines.lines().map(str::trim).collect();
    let lines: Vec<_> = marked.iter().map(|it| it.trim_start_matches('!').to_owned()).collect();
    let good: Vec<_> = marked.iter().copied().filter(|line| !line.starts_with('!')).collect();
    for assembler in assemblers {
        assert_eq!(accepted_by(assembler, preamble, lines.clone()), good, "{assembler}");
    }
    let found = refusals(target, "case.s", &format!("{preamble}\n{}", lines.join("\n")), &[]);
    let bad = (2..).zip(&marked).filter(|(_, line)| line.starts_with('!'));
    let expected: Vec<_> = bad.map(|(number, _)| format!("{number}: error")).collect();
    assert_found(&found, &expected.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn aarch64_lines_are_judged_as_the_assemblers_judge_them() {
    require!("aarch64-linux-gnu-as", "llvm-mc-22");
    check_lines(
        "aarch64-linux-gnu",
        ["aarch64-linux-gnu-as", "llvm-mc-22 -triple=aarch64"],
        ".arch armv8-a+crc",
        "add x5, x6, w7, sxtw
        !addd x5, x6, x7
        !add x5, x6, w7
        ldr x5, [x6, w7, uxtw #3]
        !ldr x5, [x6, w7, uxtw #2]
        !add v5.4s, v6.8h, v7.4s
        ushr v5.4s, v6.4s, #32
        !ushr v5.4s, v6.4s, #40
        !fcvt d5, d6
        mrs x5, cntvct_el0
        mrs x5, s3_3_c14_c0_2
        !mrs x5, cntvct_el
        crc32w w0, w1, w2
        !ldadd w0, w1, [x2]
        .arch_extension lse
        ldadd w0, w1, [x2]",
    );
}

#[test]
fn arm_lines_are_judged_as_the_assemblers_judge_them() {
    require!("arm-linux-gnueabihf-as", "llvm-mc-22");
    let assemblers = ["arm-linux-gnueabihf-as", "llvm-mc-22 -triple=armv7"];
    check_lines(
        "armv7-linux-gnueabihf",
        assemblers,
        ".syntax unified; .arch armv7-a; .fpu neon; .arm",
        "ldr r3, [r6, #4095]
        !ldr r3, [r6, #5000]
        !ldrh r3, [r6, #500]
        add r3, r6, #0x100
        !add r3, r6, #0x101
        ldrd r4, r5, [r8]
        !ldrd r5, r6, [r8]
        !vpush {s4, s9}
        !udiv r0, r0, r1
        !mvo r0, r1",
    );
    check_lines(
        "thumbv7-linux-gnueabihf",
        assemblers,
        ".syntax unified; .arch armv7-a; .thumb",
        "!subgt r2, r2, r5
        it gt
        subgt r2, r2, r5
        it lt
        !subgt r2, r2, r5",
    );
    check_lines(
        "thumbv6m-none-eabi",
        ["arm-linux-gnueabihf-as -march=armv6s-m", "llvm-mc-22 -triple=thumbv6m"],
        ".syntax unified; .thumb; .cpu cortex-m0",
        "adds r0, r0, #255
        !adds r0, r0, #256
        rev r0, r0
        !clz r0, r0
        mrs r0, primask
        !ldrex r0, [r1]",
    );
}

#[test]
fn riscv_lines_are_judged_as_the_assemblers_judge_them() {
    require!("riscv64-linux-gnu-as", "llvm-mc-22");
    check_lines(
        "riscv64-linux-gnu",
        ["riscv64-linux-gnu-as", "llvm-mc-22 -triple=riscv64"],
        r#".attribute arch, "rv64gcv""#,
        "vsetvli t1, t2, e16, m1, ta, ma
        vadd.vi v4, v8, 15
        !vadd.vi v4, v8, 99
        !vadd.vx v4, v8, v12
        !lui t1, table
        c.lw a0, 0(a1)
        !c.lw t1, 0(t2)
        csrr t1, mstatus
        !csrr t1, mstatuss
        !clz a0, a0
        .option arch, +zbb
        clz a0, a0",
    );
}

#[test]
fn x86_lines_are_judged_as_the_assemblers_judge_them() {
    require!("as", "llvm-mc-22");
    check_lines(
        X86_64,
        ["as", "llvm-mc-22 -triple=x86_64"],
        "",
        "movq %rax, %rbx
        !movv %rax, %rbx
        !movl %rax, %rbx
        cmovnel %eax, %ebx
        !frobnicate",
    );
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    for (target, line, suggestion) in [
        (X86_64, "cpuidd", "did you mean `cpuid`?"),
        ("aarch64-linux-gnu", "mrs x0, cntvtc_el0", "did you mean `cntvct_el0`?"),
        ("riscv64-linux-gnu", "csrr a0, mhartdi", "did you mean `mhartid`?"),
    ] {
        assert_found(&refusals(target, "case.s", line, &[]), &[suggestion]);
    }
}

fn in_c(target: &str, body: &str, flags: &[&str]) -> Vec<String> {
    let text = format!("void f(long x, long *p) {{ {body} }}");
    refusals(target, "case.i", &text, &[&["--"], flags].concat())
}

#[test]
fn an_instruction_is_held_to_the_builds_cpu_only_where_that_is_known() {
    let atomic = r#"asm volatile("stadd %0, [%1]" :: "r"(x), "r"(p) : "memory");"#;
    let divide = r#"asm("udiv %0, %0, %0" : "+r"(x));"#;
    let count = r#"asm("clz %0, %0" : "+r"(x));"#;
    for (target, body, flags, expected) in [
        ("aarch64-linux-gnu", atomic, &[][..], &[][..]),
        ("aarch64-linux-gnu", atomic, &["-march=armv8-a"], &["error"]),
        ("aarch64-linux-gnu", atomic, &["-march=armv8-a+lse"], &[]),
        ("aarch64-linux-gnu", atomic, &["-march=armv8.1-a"], &[]),
        ("thumbv6m-none-eabi", divide, &[], &["error"]),
        ("thumbv6m-none-eabi", &format!("if (0) {divide}"), &[], &[]),
        ("thumbv7m-none-eabi", divide, &[], &[]),
        ("riscv64-linux-gnu", count, &["-march=rv64gc"], &["error"]),
        ("riscv64-linux-gnu", count, &["-march=rv64gc_zbb"], &[]),
    ] {
        assert_found(&in_c(target, body, flags), expected);
    }
}

#[test]
fn a_statement_that_the_compiler_or_the_assembler_refuses_is_an_error() {
    for (body, expected) in [
        (r#"asm("mulq %2" : "+a"(x), "=d"(*p) : "g"(10L));"#, &["error"][..]),
        (r#"asm("mulq %2" : "+a"(x), "=d"(*p) : "rm"(10L));"#, &[]),
        (r#"asm("incq %3" : "+r"(x));"#, &["error"]),
        (r#"asm("incq %0" : "+a"(x) :: "rax");"#, &["error"]),
        (r#"asm("incq %0" : "+a"(x) :: "rbx");"#, &[]),
        (r#"asm volatile("lock" ::: "memory");"#, &["error"]),
        (r#"asm volatile("rep; nop" ::: "memory");"#, &[]),
    ] {
        assert_found(&in_c(X86_64, body, &[]), expected);
    }
}

#[test]
fn what_one_assembler_refuses_is_an_error_only_in_a_build_that_uses_it() {
    let body = r#"asm("cmp %0, #0; subnes %0, %0, #1" : "+r"(x) :: "cc");"#;
    for (flags, expected) in [
        (&[][..], "note: LLVM's assembler does not accept"),
        (&["-fno-integrated-as"], "note: LLVM's assembler does not accept"),
        (&["-fintegrated-as"], "error"),
    ] {
        assert_found(&in_c("armv7-linux-gnueabihf", body, flags), &[expected]);
    }
}

#[test]
fn gcc_starts_thumb1_in_divided_syntax_and_clang_does_not() {
    for (template, flag, expected) in [
        ("subs %0, #1", "-O2", &["note: GNU as does not accept"][..]),
        ("subs %0, #1", "-fno-integrated-as", &["error"]),
        ("subs %0, #1", "-fintegrated-as", &[]),
        ("subs %0, #1", "-masm-syntax-unified", &[]),
        (".syntax unified; subs %0, #1", "-fno-integrated-as", &[]),
        ("sub %0, #1", "-O2", &["note: LLVM's assembler does not accept"]),
    ] {
        let body = format!(r#"asm("{template}" : "+l"(x) :: "cc");"#);
        assert_found(&in_c("thumbv6m-none-eabi", &body, &[flag]), expected);
    }
}

#[test]
fn rust_is_held_to_the_targets_cpu_only_where_it_is_sure_to_be_assembled() {
    for (attribute, expected) in [
        ("", &["error"][..]),
        (r#"#[cfg(target_arch = "arm")]"#, &["error"]),
        ("#[cfg(not(armv6m))]", &[]),
        ("#[inline]", &[]),
    ] {
        let text = format!(r#"{attribute} pub unsafe fn f() {{ core::arch::asm!("clrex") }}"#);
        assert_found(&refusals("thumbv6m-none-eabi", "case.rs", &text, &[]), expected);
    }
}

#[test]
fn an_unknown_name_is_no_error_if_an_unread_file_may_define_it() {
    let call = r#"void f(void) { asm("frobnicate"); }"#;
    assert_found(&refusals(X86_64, "case.i", call, &[]), &["error"]);
    let text = format!(r#"asm(".include \"absent.inc\""); {call}"#);
    assert_found(&refusals(X86_64, "case.i", &text, &[]), &[]);
}
