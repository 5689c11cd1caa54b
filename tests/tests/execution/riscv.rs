//! 32-bit and 64-bit RISC-V.

use asmlens_targets::effects::{Bank, Flags};
use asmlens_tests::{alternatives, have_tools};

use crate::cpu::Cpu;

const RV64: Cpu = Cpu {
    target: "riscv64-linux-gnu",
    assembler: "riscv64-linux-gnu-as -mno-relax -march=rv64gc_zfh_zba_zbb_zbc_zbs_zkn_zks",
    linker: "riscv64-linux-gnu-ld",
    emulator: "qemu-riscv64 -cpu rv64,Zfh=true,zkn=true,zks=true",
    preamble: "WORD = 8",
    driver: include_str!("drivers/riscv.s"),
    banks: &[(Bank::General, 0, 8, 32), (Bank::Float, 256, 8, 32)],
    flags: &[(Flags::FLOAT_EXCEPTIONS, 768, 0x1f)],
};

const RV32: Cpu = Cpu {
    target: "riscv32-linux-gnu",
    assembler: "riscv64-linux-gnu-as -mno-relax -march=rv32gc_zfh_zba_zbb_zbc_zbs_zkn_zks",
    linker: "riscv64-linux-gnu-ld -m elf32lriscv",
    emulator: "qemu-riscv32 -cpu rv32,Zfh=true,zkn=true,zks=true",
    preamble: "WORD = 4",
    banks: &[(Bank::General, 0, 4, 32), (Bank::Float, 256, 8, 32)],
    ..RV64
};

#[test]
fn each_64_bit_class_does_what_the_tables_say() {
    if have_tools(&RV64.tools()) {
        RV64.check(&alternatives(concat!(
            include_str!("cases/riscv.txt"),
            include_str!("cases/riscv64.txt")
        )));
    }
}

#[test]
fn each_32_bit_class_does_what_the_tables_say() {
    if have_tools(&RV32.tools()) {
        RV32.check(&alternatives(include_str!("cases/riscv.txt")));
    }
}
