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
