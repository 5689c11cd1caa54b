//! Whatever LLVM's disassembler prints for random words is read, names no symbol, and is never
//! called invalid.

use asmlens_targets::effects::Unmatched;
use asmlens_tests::{InstructionSet, require};

/// At least `percent` of the instructions must have known effects.
fn check(target: &str, set: InstructionSet, options: &str, percent: usize) {
    require!("llvm-mc-22");
    let mut lines = set.random_instructions(options, 60_000);
    // Alone of all lists, that of `vscclrm` may run on from `s31` to `d16`.
    lines.retain(|line| !(line.starts_with("vscclrm") && line.contains("s31, d16")));
    // In Apple's syntax, LLVM prints these without their arrangements, or with no operands at all.
    let misprinted = |line: &str| ["dot ", "bfmlal", "rmif"].iter().any(|name| line.contains(name));
    lines.retain(|line| !(target.contains("apple") && misprinted(line)));
    let reading = crate::read(target, &lines.join("\n"));
    crate::assert_none(reading.diagnostics);
    crate::assert_none(reading.references);
    assert_eq!(reading.instructions.len(), lines.len());
    crate::assert_none(reading.instructions.iter().filter_map(
        |(line, _, effects)| match effects {
            Err(Unmatched::Invalid(reason)) => Some(format!("{line}: {reason}")),
            _ => None,
        },
    ));
    let mut unknown: Vec<_> = reading.instructions.iter().filter(|it| it.2.is_err()).collect();
    let share = 100 - unknown.len() * 100 / lines.len();
    unknown.dedup_by_key(|it| it.0.split([' ', '.']).next().map(String::from));
    let unknown: Vec<_> = unknown.iter().map(|it| &it.0).collect();
    assert!(share >= percent, "only {share}% are known, and not these: {unknown:#?}");
}

const ARMV8: &str = "-mattr=+v8.6a,+crypto,+fullfp16,+fp16fml,+crc,+virtualization,+trustzone,+mp";

#[test]
fn aarch64_with_every_extension() {
    check(crate::AARCH64, InstructionSet::A64, "-triple=aarch64 -mattr=+all", 96);
}

#[test]
fn aarch64_in_apples_syntax() {
    let options = "-triple=aarch64 -output-asm-variant=1 -mattr=+v8.6a,+fullfp16,+crypto";
    check("aarch64-apple-darwin", InstructionSet::A64, options, 100);
}

#[test]
fn arm() {
    check(crate::ARM, InstructionSet::A32, &format!("-triple=armv8a {ARMV8}"), 95);
}

#[test]
fn thumb() {
    check(crate::THUMB, InstructionSet::T32, &format!("-triple=thumbv8a {ARMV8}"), 95);
}

#[test]
fn thumb_for_microcontrollers() {
    let options = "-triple=thumbv8.1m.main -mattr=+mve.fp,+lob,+pacbti,+cdecp0,+8msecext";
    check("thumbv8m.main-none-eabihf", InstructionSet::T32, options, 80);
}
