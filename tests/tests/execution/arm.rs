//! 32-bit Arm, in both instruction sets.

use asmlens_targets::effects::{Bank, Flags};
use asmlens_tests::{InstructionSet, alternatives, have_tools};

use crate::cpu::Cpu;

pub(crate) const ARM: Cpu = Cpu {
    target: "armv7-linux-gnueabihf",
    assembler: "arm-linux-gnueabihf-as -W -mimplicit-it=always -march=armv8.6-a+crypto+fp16+i8mm",
    linker: "arm-linux-gnueabihf-ld",
    emulator: "qemu-arm -cpu max",
    preamble: ".syntax unified",
    driver: include_str!("drivers/arm.s"),
    banks: &[(Bank::General, 0, 4, 15), (Bank::Vector, 72, 16, 16)],
    flags: &[
        (Flags::SIGN, 64, 1 << 31),
        (Flags::ZERO, 64, 1 << 30),
        (Flags::CARRY, 64, 1 << 29),
        (Flags::OVERFLOW, 64, 1 << 28),
        (Flags::SATURATION, 64, 1 << 27),
        (Flags::GREATER_EQUAL, 64, 0xf << 16),
        (Flags::FLOAT_CONDITION, 68, 0xf << 28),
        (Flags::FLOAT_EXCEPTIONS, 68, 0x0800_009f),
    ],
    tidy: |_| {},
};

pub(crate) const THUMB: Cpu = Cpu { preamble: ".syntax unified; .thumb", ..ARM };

fn check(cpu: &Cpu, own: &str) {
    if have_tools(&cpu.tools()) {
        cpu.check(&alternatives(&[include_str!("cases/arm-and-thumb.txt"), own].concat()));
    }
}

#[test]
fn each_arm_class_does_what_the_tables_say() {
    check(&ARM, include_str!("cases/arm.txt"));
}

#[test]
fn each_thumb_class_does_what_the_tables_say() {
    check(&THUMB, include_str!("cases/thumb.txt"));
}

fn check_random(cpu: &Cpu, set: InstructionSet, triple: &str) {
    if have_tools(&cpu.tools()) && have_tools(&["llvm-mc-22"]) {
        let options = format!("-triple={triple} -mattr=+v8.6a,+crypto,+fullfp16");
        let mut lines = set.random_instructions(&options, 60_000);
        // Most instructions have no defined result with these as operands.
        lines.retain(|line| !line.contains("pc") && !line.contains("sp"));
        // LLVM lets these have more than 16 bits of fraction, and GNU as then garbles them.
        lines.retain(|line| {
            !(line.starts_with("vcvt") && line.contains("f16") && line.contains('#'))
        });
        cpu.check_runnable(lines);
    }
}

#[test]
fn random_arm_encodings_do_what_the_tables_say() {
    check_random(&ARM, InstructionSet::A32, "armv8a");
}

#[test]
fn random_thumb_encodings_do_what_the_tables_say() {
    check_random(&THUMB, InstructionSet::T32, "thumbv8a");
}
