//! Bad input gets a message at the place of the fault, and costs one statement.

use asmlens_targets::effects::Unmatched;
use asmlens_tests::alternatives;

fn messages(target: &str, lines: &[&str]) -> String {
    let mut messages = String::new();
    for line in lines {
        let reading = crate::read(target, &format!("{line}\nb next"));
        assert_eq!(reading.references.last().map(String::as_str), Some("next"), "{line}");
        let refusals = reading.instructions.into_iter().filter_map(|it| match it.2 {
            Err(Unmatched::Invalid(reason)) => Some(reason),
            _ => None,
        });
        let all: Vec<_> = reading.diagnostics.into_iter().chain(refusals).collect();
        assert_eq!(all.len(), 1, "{line}: {all:?}");
        messages += &format!("{line}\n    {}\n", all[0]);
    }
    messages
}

#[test]
fn aarch64() {
    #[rustfmt::skip]
    let lines = [
        "mov r0, r1", "add x0, x1,", "add x0 x1", "add v0.5s, v1.4s, v2.4s", "ldr x0, [x1",
        "ldr x0, [label]", "ldr x0, [x1, x2, x3]", "ld1 {v0.4s, v1.8h}, [x0]", "ld1 {v0.4s-v9.4s}, [x0]",
        "mov w0, v0.s[lane]", "add x0, x0, :lo13:f", "add z0.s, p0/x, z0.s, z1.s", ".unreq nothing",
        "a .req x0; a .req x1", "a .req nothing", "add x0, w1, w2", "add x0, x1, #0x1001",
        "and x0, x1, #5", "mov x0, #0x12345", "ldp x0, x1, [x2, #4]", "ldrb x0, [x1]", "csel x0, x1, x2, x3",
        "mov w0, v0.s[4]", "ret w0", "mul x0, x1",
    ];
    insta::assert_snapshot!(messages(crate::AARCH64, &lines));
}

#[test]
fn arm() {
    #[rustfmt::skip]
    let lines = [
        "mov x0, x1", "ldr r0, [r1", "push {r7-r4}", "push {r0, d1}", "push {}", "ldr r0, [r1, r2, r3]",
        "movw r0, #:lower17:f", ".code 64", ".syntax other", ".inst.w 0", ".fnend", ".fnstart; .fnstart",
        "a .dn 32", "mov r0, #0x12345", "mul r0, r1, #2", "vmov.32 r0, d0[2]", "ldm r0, r1",
    ];
    insta::assert_snapshot!(messages(crate::ARM, &lines));
}

/// Every mnemonic, with operands that belong to others: whatever effects come are within registers.
fn check_muddled(target: &str, lists: &[&str], extremes: &[&str]) {
    let lines = alternatives(&lists.concat());
    let parts: Vec<_> = lines
        .iter()
        .filter(|line| !line.contains(';'))
        .filter_map(|line| line.split_once(' '))
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut muddled = || {
        let (mut mnemonic, own) = parts[random.usize(..parts.len())];
        let (other, foreign) = parts[random.usize(..parts.len())];
        let mut operands: Vec<_> = own.split(", ").collect();
        let at = random.usize(..operands.len());
        match random.u8(..5) {
            0 => mnemonic = other,
            1 => operands.truncate(at),
            2 => operands[at] = random.choice(foreign.split(", ").collect::<Vec<_>>()).unwrap(),
            3 => operands.insert(at, random.choice(extremes).unwrap()),
            _ => operands[at] = random.choice(extremes).unwrap(),
        }
        format!("{mnemonic} {}", operands.join(", "))
    };
    let mut known = 0;
    for _ in 0..4000 {
        let text: Vec<_> = (0..10).map(|_| muddled()).collect();
        let reading = crate::read(target, &text.join("\n"));
        for (line, _, effects) in &reading.instructions {
            let Ok(effects) = effects else { continue };
            known += 1;
            for slice in effects.reads.iter().chain(&effects.writes).map(|access| access.slice) {
                let fits = slice.bits > 0
                    && slice.start + slice.bits <= reading.machine.width(slice.reg.bank);
                assert!(fits && slice.reg.number < 32, "{line}: {slice:?}");
            }
        }
    }
    assert!(known > 1000);
}

#[test]
fn muddled_aarch64_operands() {
    let lists = [
        include_str!("../execution/cases/aarch64.txt"),
        include_str!("../execution/cases/sve.txt"),
    ];
    #[rustfmt::skip]
    let extremes = [
        "#-0x8000000000000000", "#0x7fffffffffffffff", "lsl #255", "xzr", "sp", "p15", "x1.b", "x1[200]",
        "v1.d[255]", "v1.1q[1]", "p1.q", "p1.d[1]", "b1[3]", "{}", "{x1}[9]", "{v1.b}[15]", "=1", "[xzr]",
        "[x1, #-0x8000000000000000]!", "[v1.d]", "eq", "1.5",
    ];
    check_muddled(crate::AARCH64, &lists, &extremes);
}

#[test]
fn muddled_arm_operands() {
    let lists = [
        include_str!("../execution/cases/arm-and-thumb.txt"),
        include_str!("../execution/cases/arm.txt"),
    ];
    #[rustfmt::skip]
    let extremes = [
        "#-0x8000000000000000", "#0x7fffffffffffffff", "lsl #255", "ror pc", "pc", "sp!", "q15", "s31[1]",
        "d1[255]", "r1[3]", "d1[]", "{q0-q15}", "{apsr}", "{r1}^", "=1", "[pc]!", "[q1]",
        "[r1, #-0x8000000000000000]!", "1.5",
    ];
    check_muddled(crate::ARM, &lists, &extremes);
    check_muddled(crate::THUMB, &lists, &extremes);
}
