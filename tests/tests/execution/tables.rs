//! PowerPC, s390x, LoongArch and MIPS. Every mnemonic is tried with each of some lists of operands.

use std::collections::BTreeMap;

use asmlens_targets::effects::{Bank, Effects, Flags, Flow, Unmatched};
use asmlens_tests::{accepted_by, alternatives, have_tools, repository};

use crate::cpu::Cpu;
use crate::state::is_exact;

/// How many instructions one program tries. One that the emulator lacks costs a run.
const BATCH: usize = 64;

struct Suite {
    /// The folder in `targets`.
    folder: &'static str,
    scalar: Cpu,
    /// The same CPU, for the instructions that use whole vectors.
    vector: Cpu,
    operands: &'static str,
    /// The starts of the lines that are not run, with `_` for a space. Either the tables say less
    /// than the whole truth, on purpose, or the architecture leaves a part of the result undefined.
    approximate: &'static str,
    /// The lines that we refuse since the CPU does, although the assembler takes them.
    trapping: &'static [&'static str],
}

/// Clears all but the first `kept` bytes of each of `count` vectors of 16 bytes.
fn clear_tails(state: &mut [u8], count: usize, kept: std::ops::Range<usize>) {
    for (index, byte) in state[256..256 + 16 * count].iter_mut().enumerate() {
        *byte = if kept.contains(&(index % 16)) { *byte } else { 0 };
    }
}

fn keep_lowest_bits(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte &= 1);
}

const POWERPC_VECTORS: Cpu = Cpu {
    target: "powerpc64le-linux-gnu",
    assembler: "powerpc64le-linux-gnu-as -mpower10",
    linker: "powerpc64le-linux-gnu-ld",
    emulator: "qemu-ppc64le -cpu power10",
    preamble: ".abiversion 2",
    driver: include_str!("drivers/powerpc.s"),
    banks: &[
        (Bank::General, 0, 8, 13),
        (Bank::Float, 256, 16, 8),
        (Bank::Vector, 384, 16, 8),
        (Bank::Condition, 776, 4, 8),
        (Bank::Special, 808, 8, 3),
    ],
    flags: &[
        (Flags::SIGN, 768, 8),
        (Flags::CARRY, 768, 4),
        (Flags::ZERO, 768, 2),
        (Flags::OVERFLOW, 768, 1),
    ],
    tidy: |state| {
        keep_lowest_bits(&mut state[776..808]);
        keep_lowest_bits(&mut state[824..826]);
        state[826..832].fill(0);
    },
};

const POWERPC: Suite = Suite {
    folder: "powerpc",
    scalar: Cpu {
        tidy: |state| {
            (POWERPC_VECTORS.tidy)(state);
            clear_tails(state, 8, 0..8);
        },
        ..POWERPC_VECTORS
    },
    vector: POWERPC_VECTORS,
    operands: "<|4|4,5|0,5|34,5|4,35|4,4,4|4,5,6|4,0,6|34,35,6|4,5,0|4,5,24|4,5,6,7|4,5,6,1|34,5,38,2|4,5,8,16|\
        4,5,0,32|4,5,8,24,31|4,5,0,0,27|4,5,3,28,9|4,5,16,8,15|4,16(5)|34,32(5)|6,0,4,5|1,1,4,5|128,4|56,4>",
    approximate: "mfxer mtxer mcrxr mfspr mtspr mcrfs lnia addpcis subpcis lvs lve stve lwat ldat stwat stdat \
        xxperm_ xxpermr lxs mtvsrd_ mtvsrwa mtvsrwz mtvr lxvb lxvh lxvw4 stxvb stxvh stxvw bcds. bcdsr bcdtr",
    trapping: &[],
};

const S390X_VECTORS: Cpu = Cpu {
    target: "s390x-linux-gnu",
    assembler: "s390x-linux-gnu-as -march=arch13",
    linker: "s390x-linux-gnu-ld",
    emulator: "qemu-s390x -cpu max",
    preamble: "",
    driver: include_str!("drivers/s390x.s"),
    banks: &[(Bank::General, 0, 8, 12), (Bank::Vector, 256, 16, 16)],
    flags: &[(Flags::ZERO, 768, 3)],
    tidy: |_| {},
};

const S390X: Suite = Suite {
    folder: "s390x",
    // A short value leaves the lower half of its register alone.
    scalar: Cpu { tidy: |state| clear_tails(state, 16, 4..8), ..S390X_VECTORS },
    vector: S390X_VECTORS,
    operands: "<4|4,4|4,8|4,9,1|4,8,1,2|4,5,8,0|4,1,8,0|4,40000|4,8,13|4,16(6)|4,16(7,6)|4,16(6),1|4,8,16(6)|\
        4,5,16(6)|4,8,16(6),1|16(6),5|16(8,6),64(6)|16(8,6),16(6)|4,8,8,23,5|4,8,32,191,0|4,8,60,3,12|4,8,1,2,1>",
    // qemu 7.2 stores zeros for `stmh`.
    approximate: "ipm spm risbg_ lae lcbb csp cvd larl stmh wflc wfln wflp",
    trapping: &[
        "clcle 4,9,1",
        "clcle 4,5,16(6)",
        "crdte 4,9,1",
        "crdte 4,8,1,2",
        "crdte 4,8,13",
        "kmctr 4,9,1",
        "kmctr 4,8,13",
    ],
};

const LOONGARCH_SCALAR: Cpu = Cpu {
    target: "loongarch64-linux-gnu",
    assembler: "llvm-mc-22 -triple=loongarch64 -mattr=+d,+lasx -filetype=obj",
    linker: "ld.lld-22 --image-base=0x10000 -Ttext=0x100000",
    emulator: "qemu-loongarch64",
    preamble: "",
    driver: include_str!("drivers/loongarch.s"),
    banks: &[(Bank::General, 0, 8, 16), (Bank::Vector, 256, 8, 8), (Bank::Condition, 776, 1, 8)],
    flags: &[],
    tidy: |state| keep_lowest_bits(&mut state[776..784]),
};

const LOONGARCH: Suite = Suite {
    folder: "loongarch",
    scalar: LOONGARCH_SCALAR,
    vector: Cpu {
        preamble: "VECTORS = 1",
        banks: &[
            (Bank::General, 0, 8, 16),
            (Bank::Vector, 256, 32, 8),
            (Bank::Condition, 776, 1, 8),
        ],
        ..LOONGARCH_SCALAR
    },
    operands: "<|$r4,-5|$r4,$r5|$r4,$r5,$r6|$r4,$r5,$r0|$r4,$r5,0|$r4,$r5,16|$r4,$r5,$r6,2|$r4,$r5,23,8|$r4,$r0,3,0|\
        $f1,$f2|$f1,$f2,$f3|$f1,$f2,$f3,$f4|$f1,$r5|$r4,$f2|$f1,$r5,16|$f1,$r5,$r6|$fcc1,$f2,$f3|$fcc1,$r4|\
        $r4,$fcc1|$f1,$fcc1|$fcc1,$f2|$f1,$f2,$f3,$fcc1>",
    approximate: "pca fsel fcopysign.s fld.s fldx.s",
    trapping: &[],
};

const MIPS64_CPU: Cpu = Cpu {
    target: "mips64el-linux-gnuabi64",
    assembler: "mips64el-linux-gnuabi64-as -W -mips64r5 -mmsa -mno-shared -msym32",
    linker: "mips64el-linux-gnuabi64-ld -Ttext=0x100000 -e _start",
    emulator: "qemu-mips64el -cpu Loongson-3A4000",
    preamble: "WORD = 8",
    driver: include_str!("drivers/mips.s"),
    banks: &[
        (Bank::General, 0, 8, 16),
        (Bank::Float, 256, 16, 8),
        (Bank::Special, 808, 8, 2),
        (Bank::Condition, 776, 1, 8),
    ],
    flags: &[],
    tidy: |state| keep_lowest_bits(&mut state[776..784]),
};

const MIPS64: Suite = Suite {
    folder: "mips",
    scalar: MIPS64_CPU,
    vector: MIPS64_CPU,
    operands: "<|$4|$4,-5|$4,0x12345|$4,$5|$4,$5,$6|$4,$5,$0|$4,$5,0|$4,$5,9|$4,$5,0x12345|$4,$5,8,12|$4,$0,0,4|$4,16($6)|\
        $4,$5,$fcc1|$f2,$f4|$f2,$f4,$f6|$f2,$f4,$f6,$f0|$4,$f2|$4,$f3|$f2,16($6)|$f2,$5($6)|$fcc1,$f2,$f4|$f2,$f4,$5|\
        $w1,$w2|$w1,$w2,$w3|$w1,$w2,3|$w1,5|$w1,$5|$w1,16($6)|$w1[1],$5|$4,$w2[1]|$w1,$w2[1]|$w1,$w2[$5]|$w1[1],$w2[0]>",
    approximate: "lwl lwr ldl ldr swl swr sdl sdr nal luxc1 suxc1 rol drol ush mfhc1_$4,$f3 mthc1_$4,$f3 \
        addu_$4,$5,$0 subu_$4,$5,$0 sra_ srav madd_ msub_",
    trapping: &[],
};

const MIPS32_CPU: Cpu = Cpu {
    target: "mipsel-linux-gnu",
    assembler: "mips64el-linux-gnuabi64-as -W -32 -mips32r2 -mfp32 -mno-shared",
    linker: "mips64el-linux-gnuabi64-ld -m elf32ltsmip -e _start",
    emulator: "qemu-mipsel",
    preamble: "WORD = 4",
    banks: &[
        (Bank::General, 0, 4, 16),
        (Bank::Float, 256, 16, 8),
        (Bank::Special, 808, 4, 2),
        (Bank::Condition, 776, 1, 8),
    ],
    ..MIPS64_CPU
};

impl Suite {
    /// Each line that the assembler takes, and that we do not call unknown, with our answer.
    fn lines(&self) -> Vec<(String, Result<Effects, Unmatched>)> {
        let table = repository(&format!("targets/src/{}/accepted.txt", self.folder));
        let table = std::fs::read_to_string(table).unwrap();
        let names = table
            .lines()
            .filter_map(|row| row.strip_suffix("\tb"))
            .filter(|it| !it.starts_with('.'));
        let is_known = |name: &&str| !matches!(self.scalar.effects(&format!("{name} 1")), Err(Unmatched::Unknown(it)) if it.starts_with("instruction"));
        let lines = names
            .filter(is_known)
            .flat_map(|name| alternatives(&format!("{name} {}", self.operands)));
        let lines = accepted_by(self.scalar.assembler, self.scalar.preamble, lines.collect());
        lines.into_iter().map(|line| (line.clone(), self.scalar.effects(&line))).collect()
    }

    fn check(&self, least: usize) {
        if !have_tools(&self.scalar.tools()) {
            return;
        }
        let (mut refused, mut runnable) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (line, answer) in self.lines() {
            match answer {
                Ok(effects)
                    if !self
                        .approximate
                        .split(' ')
                        .any(|it| line.replace(' ', "_").starts_with(it)) =>
                {
                    let registers =
                        || effects.reads.iter().chain(&effects.writes).map(|it| it.slice);
                    let is_wide = registers()
                        .any(|it| it.start + it.bits > 64 && it.reg.bank != Bank::General);
                    let cpu = if is_wide { &self.vector } else { &self.scalar };
                    let is_held = registers().all(|it| {
                        cpu.banks.iter().any(|bank| bank.0 == it.reg.bank && it.reg.number < bank.3)
                    });
                    runnable
                        .entry(is_wide)
                        .or_default()
                        .extend((is_held && runs_through(&effects)).then_some(line));
                }
                Err(Unmatched::Invalid(why)) if !self.trapping.contains(&&*line) => {
                    refused.push(format!("{line}: {why}"))
                }
                _ => {}
            }
        }
        let mut run = 0;
        let mut faults = Vec::new();
        for (is_wide, lines) in runnable {
            let cpu = if is_wide { &self.vector } else { &self.scalar };
            for batch in lines.chunks(BATCH) {
                let mut batch = batch.to_vec();
                // The emulator lacks some instructions, and others trap on some values.
                loop {
                    match cpu.faults(&batch) {
                        Ok(found) => break faults.extend(found),
                        Err(stopped) => {
                            let name = batch[stopped].split(' ').next().map(String::from);
                            batch.retain(|it| it.split(' ').next() != name.as_deref());
                        }
                    }
                }
                run += batch.len();
            }
        }
        println!("{run} lines were run");
        assert!(
            faults.is_empty() && refused.is_empty(),
            "wrong:\n{}\nrefused:\n{}",
            faults.join("\n"),
            refused.join("\n")
        );
        assert!(run >= least, "only {run} lines were run");
    }
}

fn runs_through(effects: &Effects) -> bool {
    let base = effects.memory.first().map(|it| it.address.base);
    effects.flow == Flow::Next
        && effects.side_effect.is_none()
        && effects.executes.is_none()
        // The drivers do not set these.
        && !effects.flags_read.intersects(Flags::FLOAT_EXCEPTIONS)
        && effects.memory.iter().all(|it| {
            let address = it.address;
            is_exact(&address)
                && it.size.is_some()
                && Some(address.base) == base
                && address.base != address.index.map(|it| it.0)
        })
}

#[test]
fn powerpc() {
    POWERPC.check(3000);
}

#[test]
fn s390x() {
    S390X.check(1500);
}

#[test]
fn loongarch() {
    LOONGARCH.check(300);
}

#[test]
#[ignore = "needs qemu 8.2 or later"]
fn loongarch_lsx() {
    let operands = "<$vr1,5|$vr1,$vr2|$vr1,$vr2,$vr3|$vr1,$vr2,$vr2|$vr1,$vr2,1|$vr1,$vr2,$vr3,$vr4|$vr1,$r5|$vr1,$r5,1|\
        $r4,$vr2,1|$vr1,$r5,16|$vr1,$r5,16,1|$vr1,$vr2,$r5|$fcc1,$vr2>";
    // LSX leaves the upper half of a LASX register undefined, and qemu clears it.
    let tidy = |state: &mut [u8]| {
        state[256..512].chunks_mut(32).for_each(|it| it[16..].fill(0));
        (LOONGARCH_SCALAR.tidy)(state);
    };
    Suite { operands, vector: Cpu { tidy, ..LOONGARCH.vector }, ..LOONGARCH }.check(1000);
}

#[test]
#[ignore = "needs qemu 8.2 or later"]
fn loongarch_lasx() {
    let operands = "<$xr1,5|$xr1,$xr2|$xr1,$xr2,$xr3|$xr1,$xr2,1|$xr1,$xr2,$xr3,$xr4|$xr1,$r5|$xr1,$r5,1|$r4,$xr2,1|\
        $xr1,$r5,32|$xr1,$xr2,$r5|$fcc1,$xr2>";
    Suite { operands, ..LOONGARCH }.check(600);
}

#[test]
fn mips64() {
    MIPS64.check(1000);
}

#[test]
fn mips32() {
    Suite { scalar: MIPS32_CPU, vector: MIPS32_CPU, ..MIPS64 }.check(380);
}
