//! Facts that differ between CPUs and platforms reach the findings.

use asmlens_targets::Assembler;
use asmlens_targets::effects::{Action, Machine, TargetMachine};
use asmlens_targets::mc::{Context, Instruction, Streamer};
use asmlens_tests::{Scratch, require};
use serde_json::json;

use crate::lint;

/// The messages about a function whose body is `body`.
fn messages(target: &str, body: &str, flags: &[&str]) -> Vec<String> {
    let scratch = Scratch::default();
    scratch.write("case.i", format!("void f(void) {{ {body} }}\n"));
    let report = lint(&scratch, target, &[&["case.i", "--"], flags].concat());
    assert_eq!(report["summary"]["skipped"], 0, "{target}: {body}");
    let findings = report["findings"].as_array().unwrap();
    findings.iter().map(|finding| finding["message"].as_str().unwrap().into()).collect()
}

#[test]
fn an_instruction_written_as_data_is_read_in_the_targets_byte_order() {
    require!("gcc");
    for (target, directive, register) in [
        // AArch64 fetches instructions as little-endian, whatever the order of data.
        ("aarch64-linux-gnu", ".word 0xd53be045", "x5"),
        ("aarch64_be-linux-gnu", ".word 0x45e03bd5", "x5"),
        ("aarch64_be-linux-gnu", ".inst 0xd53be045", "x5"),
        ("aarch64_be-linux-gnu", ".byte 0x45, 0xe0, 0x3b, 0xd5", "x5"),
        // So does Arm from version 6 on, but not before.
        ("armebv7r-none-eabi", ".word 0x705f1dee", "r5"),
        ("armebv7r-none-eabi", ".inst 0xee1d5f70", "r5"),
        ("armeb-linux-gnueabi", ".word 0xee1d5f70", "r5"),
        ("armeb-linux-gnueabi", ".inst 0xee1d5f70", "r5"),
    ] {
        let found = messages(target, &format!(r#"asm volatile("{directive}" :::);"#), &[]);
        assert_eq!(found, [format!("`{register}` is overwritten but not declared")], "{target}");
    }
}

#[test]
fn a_suggested_clobber_is_a_register_that_the_cpu_has() {
    require!("gcc");
    for (target, flags, instruction, names) in [
        ("thumbv7em-none-eabihf", &[][..], "vmov.f32 s16, #1.0", "`d8` is"),
        (
            "thumbv7em-none-eabihf",
            &[],
            "vmov.f32 s17, #1.0; vmov.f32 s18, #1.0",
            "`d8` and `d9` are",
        ),
        // Without NEON, clang ignores a clobber of `q4` here too.
        ("armv7-linux-gnueabihf", &[], "vmov.i8 q4, #0", "`d8` and `d9` are"),
        ("armv7-linux-gnueabihf", &["-mfpu=neon"], "vmov.i8 q4, #0", "`q4` is"),
        ("i686-linux-gnu", &[], "movb $0, %%bh", "`ebx` is"),
    ] {
        let found = messages(target, &format!(r#"asm volatile("{instruction}" :::);"#), flags);
        assert_eq!(found, [format!("{names} overwritten but not declared")], "{target}");
    }
}

#[test]
fn m16_starts_a_block_in_16_bit_code() {
    require!("gcc");
    let block = r#"asm volatile(".code32; nop; .code16gcc" :::);"#;
    assert_eq!(messages("x86_64-linux-gnu", block, &["-m16"]), [""; 0]);
    let expected = "`.code16gcc` is still in force when the block ends";
    assert_eq!(messages("x86_64-linux-gnu", block, &["-m32"]), [expected]);
}

#[test]
fn a_system_call_changes_what_its_platform_says() {
    require!("gcc");
    for (target, instruction, register) in [
        ("aarch64-linux-gnu", "svc #0", Some("`x0`")),
        ("aarch64-none-elf", "svc #0", None),
        ("riscv64-linux-gnu", "ecall", Some("`a0`")),
        ("riscv64-none-elf", "ecall", None),
    ] {
        let body = format!(r#"asm volatile("{instruction}" ::: "memory");"#);
        let found = messages(target, &body, &[]);
        let changed: Vec<_> = found.iter().filter(|it| it.contains("overwritten")).collect();
        match register {
            Some(name) => assert!(changed.iter().any(|it| it.contains(name)), "{found:?}"),
            None => assert!(changed.is_empty(), "{target}: {found:?}"),
        }
    }
}

#[test]
fn a_block_starts_in_the_instruction_set_that_the_builds_compiler_makes() {
    require!("arm-linux-gnueabihf-gcc");
    let scratch = Scratch::default();
    let template = r"adr r3, 1f\n bx r3\n .arm\n1: adr r3, 2f+1\n bx r3\n .thumb\n2:";
    scratch.write("a.c", format!(r#"void f(void) {{ asm volatile("{template}" ::: "r3"); }}"#));
    for (flag, status) in [("-O2", 0), ("-marm", 1)] {
        let command = format!("arm-linux-gnueabihf-gcc {flag} -c a.c");
        let entry = json!({"directory": scratch.path(""), "file": "a.c", "command": command});
        scratch.write("compile_commands.json", json!([entry]).to_string());
        assert_eq!(scratch.asmlens(&["lint"]).status, status, "{flag}");
    }
}

#[test]
fn effects_say_what_an_instruction_does_to_the_cpu() {
    for (target, line, action) in [
        ("x86_64-linux-gnu", "cli", Some(Action::MasksInterrupts)),
        ("x86_64-linux-gnu", "wrfsbase %rax", Some(Action::SetsThreadPointer)),
        ("x86_64-linux-gnu", "rdfsbase %rax", None),
        ("aarch64-linux-gnu", "msr daifset, #2", Some(Action::MasksInterrupts)),
        ("aarch64-linux-gnu", "msr tpidr_el0, x0", Some(Action::SetsThreadPointer)),
        ("thumbv7m-none-eabi", "cpsie i", Some(Action::UnmasksInterrupts)),
        ("thumbv7m-none-eabi", "msr primask, r0", Some(Action::SetsInterruptMask)),
        ("riscv64-none-elf", "csrci mstatus, 8", Some(Action::MasksInterrupts)),
        ("riscv64-none-elf", "mv tp, a0", Some(Action::SetsThreadPointer)),
    ] {
        let target = target.parse().unwrap();
        let mut found = Actions(TargetMachine::new(&target), Vec::new());
        Assembler::new(&target).feed("case.s", line, &mut found);
        assert_eq!(found.1, [action], "{line}");
    }
}

struct Actions(TargetMachine, Vec<Option<Action>>);

impl Streamer for Actions {
    fn instruction(&mut self, context: &Context, instruction: &Instruction) {
        self.1.push(self.0.effects(instruction, context).unwrap().action);
    }
}

#[test]
fn apx_is_followed_through_its_registers_destinations_and_pairs() {
    let overwritten = |names| vec![format!("{names} overwritten but not declared")];
    for (template, clobbers, expected) in [
        ("movl $1, %%r17d", "", overwritten("`r17` is")),
        ("movl $1, %%r17d", r#""r17""#, vec![]),
        // Whatever stands in for `r16` is not taken for the `r8` or the `r9` that is written out.
        (
            "movl $1, %%r8d; leaq 1(%%r8), %%r16; leaq (%%r16,%%r8), %%r9",
            r#""r8", "r16""#,
            overwritten("`r9` is"),
        ),
        ("movl $1, %%eax; addw $2, %%ax, %%cx", r#""rax""#, overwritten("`rcx` is")),
        (
            "movl $2, %%r16d; movl %%r16d, %%eax; shrl %%eax, %%ecx",
            r#""rax", "r16""#,
            overwritten("`rcx` is"),
        ),
        ("xorl %%ebx, %%ebx, %%ecx", r#""rcx""#, vec![]),
        ("{nf} notq %%rbx, %%r20; notq %%r20, %%rbx", r#""r20""#, vec![]),
        (
            "xorl %%eax, %%eax; ccmpeq {dfv=zf} $1, %%rax; setzune %%cl",
            r#""rax""#,
            overwritten("`rcx` is"),
        ),
        (
            "leaq -128(%%rsp), %%rsp; push2 %%rbx, %%r31; pop2 %%r31, %%rbx; leaq 128(%%rsp), %%rsp",
            "",
            vec![],
        ),
        (
            "leaq -128(%%rsp), %%rsp; push2 %%rbx, %%r31; popp %%rbx; pop %%r31; leaq 128(%%rsp), %%rsp",
            "",
            vec![],
        ),
    ] {
        let template = template.replace('{', "%{").replace('}', "%}");
        let body = format!(r#"asm volatile("{template}" ::: {clobbers});"#);
        assert_eq!(messages("x86_64-linux-gnu", &body, &["-mapxf"]), expected, "{template}");
    }
}

#[test]
fn what_clang_writes_for_apx_is_followed_and_has_no_fault() {
    require!("clang-22");
    let scratch = Scratch::default();
    let each =
        |text: &str| (0..20).map(|it| text.replace('N', &it.to_string())).collect::<String>();
    scratch.write(
        "case.c",
        format!(
            "long g(long); long f(long *p, int n, short s) {{ {} if (n > 3 && s == 7) v0 = g(v1 - v2);
             for (int i = 0; i < n; i++) {{ {} }} return {} (n < s); }}",
            each("long vN = p[N];"),
            each("vN = vN > v3 ? vN * v5 : (vN << 3 ^ v7) - p[i + N];"),
            each("vN +"),
        ),
    );
    for syntax in ["att", "intel"] {
        let options = format!("--target=x86_64-linux-gnu -O2 -fno-addrsig -mapxf -masm={syntax}");
        scratch.shell(&format!("clang-22 {options} -S case.c")).success();
        let text = String::from_utf8(scratch.read("case.s")).unwrap();
        assert!(["r16", "ccmp", "push2", "{nf}"].iter().all(|it| text.contains(it)), "{text}");
        let report = lint(&scratch, "x86_64-linux-gnu", &["case.s"]);
        assert_eq!((&report["findings"], &report["summary"]["skipped"]), (&json!([]), &json!(0)));
    }
}

#[test]
fn sme_and_mve_are_followed() {
    for (target, template, expected) in [
        (
            "aarch64-linux-gnu",
            "mov w12, #0; mova {z4.s-z5.s}, za0h.s[w12, 0:1]",
            "`x12`, `v4` and `v5` are",
        ),
        // `ptrue pn9.b`, as most code has it.
        ("aarch64-linux-gnu", ".inst 0x25207811", "`p9` is"),
        (
            "thumbv8.1m.main-none-eabihf",
            "movs r2, #0; vidup.u32 q4, r2, #4",
            "`r2`, `d8` and `d9` are",
        ),
        ("thumbv8.1m.main-none-eabihf", "mov lr, #4; dlstp.8 lr, lr; 1: letp lr, 1b", "`lr` is"),
    ] {
        let template = template.replace('{', "%{").replace('}', "%}");
        let found = messages(target, &format!(r#"asm volatile("{template}" ::: "cc");"#), &[]);
        assert_eq!(found, [format!("{expected} overwritten but not declared")], "{template}");
    }
}

#[test]
fn a_riscv_vector_is_as_large_as_the_type_that_reaches_it() {
    let set = |group| format!("vsetivli zero, 4, e32, {group}, ta, ma");
    for (template, expected) in [
        (format!("{}; vmv.v.i v4, 0", set("m1")), None),
        (format!("{}; vmv.v.i v4, 0", set("m2")), Some("`v5` is")),
        ("vsetivli zero, 4, 0xd1; vmv.v.i v4, 0".into(), Some("`v5` is")),
        (
            format!("{}; j 2f; 1: {}; j 3f; 2: vmv.v.i v4, 0; j 1b; 3:", set("m2"), set("m1")),
            Some("`v5` is"),
        ),
        // Other code set the type. A group starts at a multiple of its size.
        ("vmv.v.i v4, 0".into(), Some("`v5` and `v7` may be")),
        ("vmv.v.i v3, 0".into(), None),
        (format!("vmv.v.i v2, 0; {}; vmv.v.v v4, v3", set("m1")), None),
    ] {
        let body = format!(r#"asm volatile("{template}" ::: "v2", "v3", "v4", "v6");"#);
        let expected = expected.map(|it| format!("{it} overwritten but not declared"));
        let found = messages("riscv64-linux-gnu", &body, &["-march=rv64gcv"]);
        assert_eq!(found, Vec::from_iter(expected), "{template}");
    }
    // An operand stands for all of its group.
    let body = format!(
        r#"extern __rvv_int32m2_t g(__rvv_int32m2_t); __rvv_int32m2_t a, b, c;
           asm("{}; vadd.vv %0, %1, %2" : "=vr"(a) : "vr"(b), "vr"(c)); g(a);"#,
        set("m2")
    );
    assert_eq!(messages("riscv64-linux-gnu", &body, &["-march=rv64gcv"]), [""; 0]);
}
