//! 32-bit and 64-bit RISC-V.

use asmlens_targets::effects::{Bank, Effects, Flags};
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
    tidy: |_| {},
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

/// With 128-bit vectors, and ones in the elements that an instruction need not keep.
const VECTORS: Cpu = Cpu {
    assembler: "riscv64-linux-gnu-as -mno-relax -march=rv64gcv",
    emulator: "qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0,vlen=128,rvv_ta_all_1s=true,rvv_ma_all_1s=true",
    preamble: "WORD = 8; VECTORS = 1",
    banks: &[(Bank::General, 0, 8, 32), (Bank::Vector, 256, 16, 32), (Bank::Float, 776, 8, 8)],
    ..RV64
};

#[test]
fn each_vector_class_does_what_the_tables_say() {
    if have_tools(&VECTORS.tools()) {
        let cases = alternatives(include_str!("cases/riscv-vector.txt"));
        let with_shape = |shape| {
            cases.iter().map(move |case| format!("vsetvli tp, zero, {shape}, ta, ma; {case}"))
        };
        VECTORS.check(&["e32, m1", "e32, m2"].into_iter().flat_map(with_shape).collect::<Vec<_>>());
    }
}

#[test]
fn without_a_vector_type_the_writes_are_bounded_by_those_with_each() {
    let vectors = |effects: &Effects| {
        let written = effects.writes.iter().map(|it| it.slice.reg);
        written.filter(|it| it.bank == Bank::Vector).fold(0_u32, |all, it| all | 1 << it.number)
    };
    for case in alternatives(include_str!("cases/riscv-vector.txt")) {
        let untyped = VECTORS.effects(&case).unwrap();
        let least = vectors(&untyped);
        let most = least | untyped.may_spill_into.map_or(0, |it| it.mask);
        for shape in ["e32, mf2", "e32, m1", "e16, m1", "e32, m2"] {
            let typed = VECTORS.effects(&format!("vsetvli tp, zero, {shape}; {case}")).unwrap();
            let written = vectors(&typed);
            let is_legal = written.count_ones() <= 8;
            assert!(
                !is_legal || (written & least, written & !most) == (least, 0),
                "{shape}: {case}"
            );
            assert_eq!(typed.may_spill_into, None);
        }
    }
}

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
