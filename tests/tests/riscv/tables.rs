//! Every row of the tables is assembled by `llvm-mc`. Its text and its encoding must then have the
//! same effects.

use asmlens_targets::effects::{Effects, Machine, Unmatched, machine};
use asmlens_targets::mc::{Context, Instruction, Streamer};
use asmlens_targets::{Assembler, Triple};
use asmlens_tests::{Scratch, repository, require};

const FEATURES: &str = "+m,+a,+f,+d,+zfh,+zfa,+zfbfmin,+zba,+zbb,+zbc,+zbs,+zkn,+zks,+zicond,+zabha,\
    +zacas,+zalasr,+zicbom,+zicboz,+zicbop,+zawrs,+zihintpause,+svinval,+h,+smrnmi,+sdext";

struct Collector(Box<dyn Machine>, Vec<Result<Effects, Unmatched>>);

impl Streamer for Collector {
    fn instruction(&mut self, context: &Context, instruction: &Instruction) {
        self.1.push(self.0.effects(instruction, context));
    }
}

fn effects(target: &Triple, lines: &[String]) -> Vec<Result<Effects, Unmatched>> {
    let mut collector = Collector(machine(target).unwrap(), Vec::new());
    let mut assembler = Assembler::new(target);
    assembler.feed("a.s", lines.join("\n"), &mut collector);
    assert_eq!(assembler.diagnostics(), []);
    collector.1
}

/// A line of assembly for each row of a table.
fn samples(table: &str) -> Vec<String> {
    let text =
        std::fs::read_to_string(repository("targets/src/riscv/effects").join(table)).unwrap();
    let operand = |letter| match letter {
        "d" | "x" => "a0",
        "s" => "a1",
        "t" => "a2",
        "D" => "fa0",
        "S" | "U" => "fa1",
        "T" => "fa2",
        "R" => "fa3",
        "j" => "-1365",
        "o" | "q" => "-1376(a1)",
        "0" => "(a1)",
        "p" | "a" => ". - 1366",
        "E" => "sscratch",
        "m" => "rtz",
        "F" => "min",
        "P" | "Q" => "r",
        "-" => "",
        _ => "1",
    };
    let mut lines = Vec::new();
    for row in text.lines().filter(|row| !row.is_empty() && !row.starts_with('#')) {
        let [name, fields, ..] = row.split_whitespace().collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let line =
            format!("{name} {}", fields.split(',').map(operand).collect::<Vec<_>>().join(", "));
        let sizes = if name.contains('*') { "sdh" } else { "bhwd" };
        lines.extend(sizes.chars().map(|size| line.replace(['*', '+'], &size.to_string())));
    }
    lines.dedup();
    lines
}

/// The encoding of each line, unless it is refused.
fn assemble(target: &Triple, lines: &[String]) -> Vec<Option<Vec<u8>>> {
    let scratch = Scratch::default();
    let run = |lines: &[String]| {
        scratch.write("a.s", lines.join("\n") + "\n");
        let assemble =
            format!("llvm-mc-22 -triple={target} -mattr={FEATURES} -filetype=obj a.s -o a.o");
        scratch.shell(&format!("{assemble} && llvm-objcopy-22 -O binary -j .text a.o a.bin"))
    };
    let log = run(lines).stderr;
    let is_taken = |index: &usize| !log.contains(&format!("a.s:{}:", index + 1));
    run(&(0..lines.len()).filter(is_taken).map(|index| lines[index].clone()).collect::<Vec<_>>())
        .success();
    let code = scratch.read("a.bin");
    let mut words = code.chunks(4).map(Vec::from);
    (0..lines.len()).map(|index| is_taken(&index).then(|| words.next().unwrap())).collect()
}

fn check(target: &str, lines: &[String], refusals_must_agree: bool) -> usize {
    let target: Triple = target.parse().unwrap();
    let mut decoder = machine(&target).unwrap();
    let mut compared = 0;
    for ((line, parsed), encoding) in
        lines.iter().zip(effects(&target, lines)).zip(assemble(&target, lines))
    {
        let Some(encoding) = encoding else {
            assert!(
                parsed.is_err() || !refusals_must_agree,
                "{target}: `{line}` should be refused"
            );
            continue;
        };
        let decoded = decoder.decode(&encoding, None).map(|decoded| decoded.effects);
        let mut parsed = parsed.unwrap_or_else(|reason| panic!("{target}: `{line}`: {reason:?}"));
        parsed.reads.iter_mut().chain(&mut parsed.writes).for_each(|access| access.implicit = true);
        assert_eq!(Ok(parsed), decoded, "{target}: `{line}`");
        compared += 1;
    }
    compared
}

#[test]
fn instructions_mean_the_same_as_text_and_as_numbers() {
    require!("llvm-mc-22", "llvm-objcopy-22");
    for target in ["riscv32-none-elf", "riscv64-none-elf"] {
        assert!(check(target, &samples("instructions.txt"), true) > 280);
    }
}

#[test]
fn aliases_stand_for_what_the_assembler_makes_of_them() {
    require!("llvm-mc-22", "llvm-objcopy-22");
    let mut lines = samples("aliases.txt");
    // This one is described as the `and` that it amounts to, and hints have no effects to compare.
    lines.retain(|line| !["zext.h", "c.", "ntl", "lpad"].iter().any(|it| line.starts_with(it)));
    assert!(check("riscv64-none-elf", &lines, false) > 100);
}

#[test]
fn insn_has_the_effects_of_what_it_encodes() {
    require!("llvm-mc-22", "llvm-objcopy-22");
    let lines = [
        "r OP, 0, 32, a0, a1, a2",
        "r4 MADD, 0, 1, fa0, fa1, fa2, fa3",
        "i OP_IMM, 0, a0, a1, -5",
        "i LOAD, 3, a0, -8(a1)",
        "i SYSTEM, 2, a0, x0, -1024",
        "s STORE, 2, a0, -4(a1)",
        "b BRANCH, 1, a0, a1, . + 8",
        "u LUI, a0, 0xfffff",
        "j JAL, ra, . - 4",
    ];
    assert_eq!(
        check("riscv64-none-elf", &lines.map(|it| format!(".insn {it}")), true),
        lines.len()
    );
}
