//! Bad input gets a message at the place of the fault, and costs one statement.

use asmlens_targets::effects::Unmatched;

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
