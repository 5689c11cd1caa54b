//! PowerPC, s390x, LoongArch and MIPS against LLVM's assembler, and the generic reading of other CPUs.

use asmlens_targets::mc::{Context, Instruction, OperandKind, Streamer};
use asmlens_targets::{Assembler, Triple};
use asmlens_tests::{Scratch, require};

/// The undefined and global names in `text`, by our reading and by LLVM's.
fn names(target: &str, text: &str) -> [Vec<String>; 2] {
    let scratch = Scratch::default();
    scratch.write("a.s", text);
    let assemble =
        format!("llvm-mc-22 -triple={target} -filetype=obj a.s -o a.o && llvm-nm-22 a.o");
    let ours = scratch.asmlens(&["symbols", "a.s", "--target", target, "--format", "nm"]);
    [ours, scratch.shell(&assemble)].map(|outcome| {
        let listing = outcome.success();
        let rows = listing.lines().map(|line| &line[line.rfind(' ').unwrap() - 1..]);
        let mut rows =
            Vec::from_iter(rows.filter(|it| it.starts_with(char::is_uppercase)).map(String::from));
        rows.sort();
        rows
    })
}

#[test]
fn a_name_is_a_symbol_by_its_position() {
    require!("llvm-mc-22", "llvm-nm-22");
    for (target, text) in [
        (
            "powerpc64le-linux-gnu",
            ".globl f; f: addis 3, 2, x@toc@ha; ld 3, x@toc@l(3); cror 4*cr1+eq, lt, so; beq- cr7, eq
             bl __tls_get_addr(t@tlsgd); add 3, 3, u@tls; lis 4, (1 << 20)@h; bne $+8; .tc a[TC], y",
        ),
        ("s390x-linux-gnu", "mvc 0(8,%r1), 16(2); larl 1, r1; brasl %r14, g@PLT:tls_gdcall:t; .insn rre,0xb92e0000,2,4"),
        ("loongarch64-linux-gnu", "pcalau12i $a0, %pc_hi20(a0); la.got $t0, x; b ra; .dword y"),
        ("mipsel-linux-gnu", ".ent f; .globl f; f: .set noreorder; lw $t0, %got(t0)($gp); jal sp; .end f; .set a, b; .word a"),
    ] {
        let [ours, theirs] = names(target, text);
        assert_eq!(ours, theirs, "for {target}");
    }
}

#[test]
fn any_other_cpu_gets_every_use_and_perhaps_more() {
    require!("llvm-mc-22", "llvm-nm-22");
    for (target, text) in [
        (
            "sparc64-linux-gnu",
            ".register %g2, #scratch\n.globl f\nf: sethi %hi(x), %o0 ! not y\ncall g\n.xword z",
        ),
        ("avr-none", ".globl f\nf: ldi r24, lo8(x) ; not y\ncall g\n.word gs(z)"),
        ("hexagon-linux", ".globl f\nf: { r0 = memw(##x) // not y\n call g }\nif (p0) jump:nt z"),
        ("m68k-linux-gnu", ".globl f\nf: jsr g | not y\n.long x, z"),
    ] {
        let scratch = Scratch::default();
        scratch.write("a.s", text);
        let outcome = scratch.asmlens(&["symbols", "a.s", "--target", target, "--format", "nm"]);
        assert!(outcome.stderr.contains("approximate"), "{outcome:?}");
        let listing = outcome.success();
        let has = |row| listing.lines().any(|it| it == row);
        assert!(
            ["T f", "U g", "U x", "U z"].into_iter().all(has) && !has("U y"),
            "{target}: {listing}"
        );
        let report =
            scratch.asmlens(&["lint", "a.s", "--target", target, "--format", "gcc"]).stdout;
        assert!(report.lines().count() == 1 && report.contains("unchecked-asm"), "{report}");
    }
}

#[test]
fn a_number_is_the_register_that_its_position_makes_it() {
    struct Names(Triple, Vec<String>);

    impl Streamer for Names {
        fn instruction(&mut self, _: &Context, instruction: &Instruction) {
            for operand in &instruction.operands {
                if let OperandKind::Register(it) = operand.kind {
                    self.1.extend(self.0.register_name(it));
                }
            }
        }
    }

    for (target, text, expected) in [
        (
            "powerpc64-linux-gnu",
            "lfdx 1, %r2, 1+2; xxlor %v2, 34, 3; cmpwi cr7, 4, 5",
            "f1 r2 r3 vs2 vs34 vs3 cr7 r4",
        ),
        ("s390x-linux-gnu", "ldgr 1, 2; vlr %f3, 24; lhi 4, 5", "f1 r2 v3 v24 r4"),
        ("mips64-linux-gnuabi64", "move $t0, $a4", "12 8"),
        ("x86_64-linux-gnu", "addl %r9d, %eax; fadd %st(2)", "r9d eax st(2)"),
    ] {
        let mut names = Names(target.parse().unwrap(), Vec::new());
        Assembler::new(&target.parse().unwrap()).feed("a.s", text, &mut names);
        assert_eq!(names.1.join(" "), expected);
    }
}
