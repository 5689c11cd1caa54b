//! x86-64, up to AVX2: what we add to iced's account, and what we take from it.

use asmlens_targets::effects::{Bank, Flags};
use asmlens_tests::{alternatives, have_tools};

use crate::cpu::Cpu;

const X86_64: Cpu = Cpu {
    target: "x86_64-linux-gnu",
    assembler: "x86_64-linux-gnu-as",
    linker: "x86_64-linux-gnu-ld",
    emulator: "qemu-x86_64 -cpu max",
    preamble: "",
    driver: include_str!("drivers/x86.s"),
    banks: &[(Bank::General, 0, 8, 16), (Bank::Vector, 256, 32, 16)],
    flags: &[
        (Flags::CARRY, 768, 1),
        (Flags::PARITY, 768, 1 << 2),
        (Flags::ADJUST, 768, 1 << 4),
        (Flags::ZERO, 768, 1 << 6),
        (Flags::SIGN, 768, 1 << 7),
        (Flags::DIRECTION, 768, 1 << 10),
        (Flags::OVERFLOW, 768, 1 << 11),
        (Flags::FLOAT_EXCEPTIONS, 772, 0x3f),
    ],
    tidy: |_| {},
};

#[test]
fn each_class_does_what_the_tables_say() {
    if have_tools(&X86_64.tools()) {
        X86_64.check(&alternatives(include_str!("cases/x86.txt")));
    }
}
