//! AArch64.

use asmlens_targets::effects::{Bank, Flags};
use asmlens_tests::{InstructionSet, alternatives, have_tools};

use crate::cpu::Cpu;

pub(crate) const AARCH64: Cpu = Cpu {
    target: "aarch64-linux-gnu",
    assembler: "aarch64-linux-gnu-as -W -march=armv8.6-a+crypto+sha3+sm4+fp16+fp16fml+rng+memtag+sve2+sve2-aes+sve2-sm4+sve2-sha3+sve2-bitperm+f32mm",
    linker: "aarch64-linux-gnu-ld",
    emulator: "qemu-aarch64 -cpu max,pauth-impdef=on,sve-max-vq=1",
    preamble: "",
    driver: include_str!("drivers/aarch64.s"),
    banks: &[(Bank::General, 0, 8, 32), (Bank::Vector, 256, 16, 32), (Bank::Mask, 784, 2, 16)],
    flags: &[
        (Flags::SIGN, 768, 1 << 31),
        (Flags::ZERO, 768, 1 << 30),
        (Flags::CARRY, 768, 1 << 29),
        (Flags::OVERFLOW, 768, 1 << 28),
        (Flags::FLOAT_EXCEPTIONS, 772, 0x0800_009f),
    ],
    tidy: |_| {},
};

#[test]
fn each_class_does_what_the_tables_say() {
    if have_tools(&AARCH64.tools()) {
        AARCH64.check(&alternatives(include_str!("cases/aarch64.txt")));
    }
}

/// In streaming mode, with the same contents in the matrix before each instruction.
const STREAMING: Cpu = Cpu {
    assembler: "aarch64-linux-gnu-as -march=armv9-a+sme+sme-f64+sme-i64",
    emulator: "qemu-aarch64 -cpu max,sve-max-vq=1,sme-default-vector-length=16",
    preamble: "STREAMING = 1",
    ..AARCH64
};

#[test]
fn each_sme_class_does_what_the_tables_say() {
    if have_tools(&STREAMING.tools()) {
        STREAMING.check(&alternatives(include_str!("cases/sme.txt")));
    }
}

#[test]
fn each_sve_class_does_what_the_tables_say() {
    if have_tools(&AARCH64.tools()) {
        AARCH64.check(&alternatives(include_str!("cases/sve.txt")));
    }
}

#[test]
fn random_encodings_do_what_the_tables_say() {
    if have_tools(&AARCH64.tools()) && have_tools(&["llvm-mc-22"]) {
        let options = "-triple=aarch64 -mattr=+v8.6a,+crypto,+fullfp16,+fp16fml,+sve2";
        let mut lines = InstructionSet::A64.random_instructions(options, 60_000);
        // These fault unless the pointer is signed.
        lines.retain(|line| !line.starts_with("ldra"));
        AARCH64.check_runnable(lines);
    }
}
