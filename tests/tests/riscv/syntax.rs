//! What is a symbol, how large an instruction is, and what is refused.

use asmlens_tests::{Scratch, require};

const FEATURES: &str = "+m,+a,+f,+d,+c,+v,+zfa,+zbb";

#[test]
fn names_are_symbols_by_their_position() {
    require!("llvm-mc-22", "llvm-nm-22");
    let scratch = Scratch::default();
    scratch.write("a.s", include_str!("names.s"));
    for target in ["riscv32-linux-gnu", "riscv64-linux-gnu"] {
        let assemble =
            format!("llvm-mc-22 -triple={target} -mattr={FEATURES} -filetype=obj a.s -o a.o");
        let listing = scratch.shell(&format!("{assemble} && llvm-nm-22 a.o")).success();
        let theirs = listing.lines().map(|line| &line[line.rfind(' ').unwrap() - 1..]);
        let mut theirs: Vec<_> =
            theirs.filter(|line| !line.contains(" .L") && !line.contains(" $")).collect();
        let ours =
            scratch.asmlens(&["symbols", "a.s", "--target", target, "--format", "nm"]).success();
        let mut ours: Vec<_> = ours.lines().collect();
        theirs.sort_unstable();
        ours.sort_unstable();
        assert_eq!(ours, theirs);
    }
}

#[test]
fn distances_over_instructions_of_certain_size_are_known() {
    let source = "1: csrr a0, mstatus; c.nop; .insn 0x13; .option push; .option norvc
        addi a0, a0, 1; .option pop
        2: .if 2b - 1b == 14; right: .endif
        3: addi a0, a0, 1
        .if . - 3b == 4; .endif\n";
    let scratch = Scratch::default();
    scratch.write("a.s", source);
    let outcome = scratch.asmlens(&["expand", "a.s", "--target", "riscv64-linux-gnu"]);
    assert!(outcome.stdout.contains("right:"), "{outcome:?}");
    assert!(outcome.stderr.contains("a.s:5:") && !outcome.stderr.contains("a.s:3:"), "{outcome:?}");
}

#[test]
fn mistakes_are_named() {
    let scratch = Scratch::default();
    scratch.write(
        "a.s",
        "addi a0, a0, 2048\nlw a0, 4(a8)\nld a0, 0(a1)\nslli a0, a0, 32\nadd a0, a1\nfadd.s fa0, fa1, 1\n\
         amoadd.w a0, a1, 4(a2)\nlui a0, %high(x)\n.option pop\n.insn 2, 0x13\nmv a0, fa0\nmv A0, a1\n",
    );
    let outcome =
        scratch.asmlens(&["lint", "a.s", "--target", "riscv32-none-elf", "--format", "gcc"]);
    insta::assert_snapshot!(outcome.stdout);
}

#[test]
fn long_encodings_hexadecimal_floats_and_unwound_csrs_are_read() {
    let source = "1: .insn 0x7f; .insn 12, 0x0123456789abcdef0123107f
        .if . - 1b == 22; right: .endif
        fli.s fa0, 0x1.4p-2; fli.s fa0, -0x1p+0
        .cfi_startproc; .cfi_offset vlenb, 8; .cfi_endproc\n";
    let scratch = Scratch::default();
    scratch.write("a.s", source);
    let outcome = scratch.asmlens(&["expand", "a.s", "--target", "riscv64-linux-gnu"]);
    assert!(outcome.success().contains("right:"));
}
