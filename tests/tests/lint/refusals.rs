//! `invalid-asm` and `unportable-asm` predict what the real assemblers do.

use asmlens_tests::{InstructionSet, Scratch, accepted_by, require};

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
fn sve_and_sme_lines_are_judged_as_the_assemblers_judge_them() {
    require!("aarch64-linux-gnu-as", "llvm-mc-22");
    check_lines(
        "aarch64-linux-gnu",
        ["aarch64-linux-gnu-as -W", "llvm-mc-22 -triple=aarch64"],
        ".arch armv9.2-a+sme+mops+ls64",
        "add z3.s, p7/m, z3.s, z9.s
        !add z3.s, p8/m, z3.s, z9.s
        !add z3.s, p7/m, z4.s, z9.s
        !add z3.s, p7/z, z3.s, z9.s
        !add z3.s, z4.h, z9.s
        fmul z1.d, p0/m, z1.d, #2.0
        fmla z1.s, z2.s, z7.s[3]
        !fmla z1.s, z2.s, z8.s[3]
        !fmla z1.s, z2.s, z7.s[4]
        fcadd z1.s, p0/m, z1.s, z2.s, #270
        !fcadd z1.s, p0/m, z1.s, z2.s, #180
        ld1w {z1.s}, p0/z, [sp, #-8, mul vl]
        !ld1w {z1.s}, p0/z, [sp, #8, mul vl]
        ld1w {z1.s}, p0/z, [x0, z2.s, sxtw #2]
        !ld1w {z1.s}, p0/z, [x0, z2.d, sxtw #2]
        !ld1w {z1.s}, p0/z, [x0, xzr, lsl #2]
        !ld2w {z1.s, z3.s}, p0/z, [x0]
        fmopa za3.s, p0/m, p1/m, z1.s, z2.s
        !fmopa za4.s, p0/m, p1/m, z1.s, z2.s
        st1w {za1v.s[w15, 3]}, p0, [x0]
        !st1w {za1v.s[w11, 3]}, p0, [x0]
        !st1w {za1v.s[w15, 4]}, p0, [x0]
        zero {za7.d}
        !zero {za4.s}
        !smstart zm
        ldr za[w12, 7], [x0, #7, mul vl]
        cpyfp [x3]!, [x4]!, x5!
        !cpyfp [x3]!, [x3]!, x5!
        setp [x3]!, x4!, x5
        !setp [x3], x4!, x5
        !ld64b x3, [x0]
        st64bv x1, x2, [x0]
        !st64bv x2, x3, [x0]
        svc #65535
        !svc #65536
        !mla v0.8h, v1.8h, v16.h[0]
        !add x0, xzr, #1
        !mrs w0, tpidr_el0
        !ubfx w0, w1, #20, #13
        !cset x0, al",
    );
}

#[test]
fn mve_lines_are_judged_as_the_assemblers_judge_them() {
    require!("arm-linux-gnueabihf-as", "llvm-mc-22");
    check_lines(
        "thumbv8.1m.main-none-eabihf",
        [
            "arm-linux-gnueabihf-as -march=armv8.1-m.main+mve.fp",
            "llvm-mc-22 -triple=thumbv8.1m.main -mattr=+mve.fp",
        ],
        ".syntax unified; .thumb",
        "vaddv.s32 r2, q0
        !vaddv.s32 r3, q0
        !vaddv.f32 r2, q0
        vidup.u8 q0, r2, #8
        !vidup.u8 q0, r2, #3
        vldrw.u32 q0, [r1, #508]!
        !vldrw.u32 q0, [r1, #510]
        !vldrw.u32 q0, [r1, q0]
        !vld20.8 {q0, q2}, [r0]
        vmovlt.u8 q0, q1
        vpte.s32 ge, q0, r1; vcvtt.f32.s32 q0, q1; vmule.i8 q0, q1, q2
        !vaddt.i32 q0, q1, q2
        it eq; moveq r0, r1
        !vpst; vadde.i32 q0, q1, q2",
    );
}

#[test]
fn thumbs_registers_and_blocks_are_judged_as_the_assemblers_judge_them() {
    require!("arm-linux-gnueabihf-as", "llvm-mc-22");
    let assemblers = ["arm-linux-gnueabihf-as", "llvm-mc-22 -triple=armv7"];
    let target = "thumbv7-linux-gnueabihf";
    let preamble = ".syntax unified; .arch armv7-a; .thumb";
    check_lines(
        target,
        assemblers,
        preamble,
        "add r0, sp, r1
        !mul r0, sp, r1
        ldr r0, [pc, #-4000]
        !ldr r0, [r1, pc]
        !ubfx r0, r1, #20, #13
        itt eq; moveq r0, r1; bxeq lr
        !itt eq; bxeq lr; moveq r0, r1
        !it eq; cpsideq i",
    );
    check_lines(target, assemblers, &preamble.replace("v7", "v8"), "mul r0, sp, r1");
}

#[test]
fn a_vendors_lines_are_judged_as_the_assemblers_judge_them() {
    require!("riscv64-linux-gnu-as", "llvm-mc-22");
    check_lines(
        "riscv64-linux-gnu",
        ["riscv64-linux-gnu-as", "llvm-mc-22 -triple=riscv64"],
        r#".attribute arch, "rv64gc_xtheadba_xtheadcmo_xtheadmempair""#,
        "th.addsl a0, a1, a2, 3
        !th.addsl a0, a1, a2, 4
        th.dcache.cpa a0
        !th.dcache.cpa 0(a0)
        !th.dcache.cpa
        !th.dcache.call a0
        th.ldd a0, a1, (a2), 1, 4
        !th.ldd a0, a1, (a2), 1, 3",
    );
}

#[test]
fn nothing_that_llvm_disassembles_and_assembles_again_is_an_error() {
    require!("llvm-mc-22");
    for (target, set, options) in [
        ("aarch64-linux-gnu", InstructionSet::A64, "-triple=aarch64 -mattr=+all"),
        (
            "thumbv8.1m.main-none-eabihf",
            InstructionSet::T32,
            "-triple=thumbv8.1m.main -mattr=+mve.fp",
        ),
        ("thumbv7-linux-gnueabihf", InstructionSet::T32, "-triple=thumbv8a -mattr=+crypto"),
        ("armv7-linux-gnueabihf", InstructionSet::A32, "-triple=armv8a -mattr=+crypto"),
    ] {
        let mut lines = set.random_instructions(options, 60_000);
        // The first two claim the lines after them. The last has a list of two kinds.
        lines.retain(|line| !["vpt", "vpst", "vscclrm"].iter().any(|it| line.starts_with(it)));
        let mut found = refusals(target, "case.s", &lines.join("\n"), &[]);
        found.retain(|it| it.contains(": error"));
        let quoted =
            |it: &String| &lines[it.split(':').next().unwrap().parse::<usize>().unwrap() - 1];
        let found: Vec<_> = found.iter().map(|it| format!("{}: {it}", quoted(it))).collect();
        assert!(found.is_empty(), "{target}: {found:#?}");
    }
}

#[test]
fn refused_instructions_are_reported_up_to_the_limit_on_errors() {
    let lines =
        |count| (0..count).map(|it| format!("add x0, x1, #{}\n", 4097 + it)).collect::<String>();
    let found = |text: &str| refusals("aarch64-linux-gnu", "case.s", text, &[]);
    assert_eq!(found(&lines(500)).len(), 500);
    // An error of the parser counts too.
    let too_many = found(&format!(".frobnicate\n{}", lines(900)));
    assert_eq!(too_many.len(), 501);
    assert!(too_many[500].contains("giving up at the limit of 500 errors"), "{}", too_many[500]);
}

#[test]
fn what_only_gnu_as_accepts_is_no_error() {
    require!("as", "arm-linux-gnueabihf-as");
    for (target, assembler, preamble, lines) in [
        (X86_64, "as -W", "", "fldl %st(1); rmpquery %eax, %rcx, %rdx"),
        (X86_64, "as -W", ".intel_syntax noprefix", "movsxd cx, [rax]; movd [rbx], 5"),
        (
            "armv7-linux-gnueabihf",
            "arm-linux-gnueabihf-as -march=armv7-a -mfpu=neon",
            ".syntax unified",
            "bfi r0, #0, #4, #8; vbic.i64 q0, #0xa5000000a5; fmsrr {s3, s4}, r0, r1",
        ),
    ] {
        assert_eq!(accepted_by(assembler, preamble, vec![lines.into()]), [lines]);
        let found = refusals(target, "case.s", &format!("{preamble}\n{lines}"), &[]);
        assert!(found.iter().all(|it| !it.contains(": error")), "{found:#?}");
    }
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
