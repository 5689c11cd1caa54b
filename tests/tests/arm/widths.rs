//! Where we state an instruction's size, both assemblers give it that size.

use asmlens_tests::{Scratch, alternatives, require};

/// `?` is where a condition goes.
const THUMB: &str = "
<mov|mvn|neg><|s>? <r1|r9>, <r2|r10>
<mov|mvn><|s>? <r1|r9>, <#0|#255|#256>
<cmp|cmn|tst|teq>? <r1|r9>, <r2|r10|#255|#256|r2, lsl #1>
<add|sub|rsb|and|bic|eor|orr|adc|sbc><|s>? <r1|r9>, <|r1, |r2, |r9, ><r1|r3|r9|#0|#7|#8|#255|#256>
<lsl|lsr|asr|ror><|s>? <r1|r9>, <r1|r2>, <r1|r3|r9|#1|#31>
mul? <r1|r9>, <r1|r2>, <r1|r3>
<add|sub><|s>? <sp|r1|r9>, sp, <#4|#508|#512|#1020|#1024>
<add|sub>? sp, <#8|#512|r1>
add? r1, <sp|pc|sp, r1|sp, r2|r2, r3, lsl #2>
<rev|rev16|revsh|uxtb|sxth|clz>? <r1|r9>, r2
<ldr|str|ldrh|strb|ldrsb>? <r1|r9>, [<r2|r9|sp><|, #-4|, #2|, #31|, #62|, #124|, #128|, #1020|, #1024|, r3|, r9|, r3, lsl #1>]
<ldr|strb>? r1, <[r2], #4|[r2, #4]!>
<push|pop>? {r1<|, r7|, r8|, lr>}
<ldm|stm|ldmdb|stmfd|stmia>? <r1|r9><|!>, {r2, <r3|r8>}
<ldm? r1, {r1, r2}|pop? {r4, pc}|bx? lr|blx? r1|bl? far|blx? far|svc? #0|nop?|yield?|dmb? ish>
<mov?.w r1, r2|nop?.w|bx?.n lr|movw? r1, #1|mls? r1, r2, r3, r4|vadd?.f32 s0, s1, s2|ldrd? r0, r1, [r2]>
";

const UNCONDITIONAL: &str = "<muls r1, r2, r1|bkpt #1|udf #1|cpsid i|cpsie i, #16|setend le>";

/// Checks `(lines before it, instruction)` pairs, and gives how many had a stated size.
fn check(target: &str, preamble: &str, assemblers: &[&str], cases: &[(&str, String)]) -> usize {
    let mut text = format!("{preamble}\n");
    let mut expected = Vec::new();
    for (before, line) in cases {
        let reading = crate::read(target, &format!("{preamble}\n{before}\n{line}"));
        assert_eq!(reading.diagnostics, [""; 0]);
        let Some(size) = reading.instructions.last().unwrap().1 else { continue };
        text += &format!(".text; {before}\n1: {line}\n2: .data; .byte 2b - 1b\n");
        expected.push((line, size));
    }
    let scratch = Scratch::default();
    scratch.write("case.s", text);
    for assembler in assemblers {
        let extract = "arm-linux-gnueabihf-objcopy -O binary -j .data case.o sizes";
        scratch.shell(&format!("{assembler} case.s -o case.o && {extract}")).success();
        let real = scratch.read("sizes");
        assert_eq!(real.len(), expected.len());
        let wrong = expected.iter().zip(real).filter(|((_, ours), real)| ours != real);
        crate::assert_none(
            wrong.map(|((line, _), real)| format!("{assembler}: `{line}` takes {real}")),
        );
    }
    expected.len()
}

const GNU: &str = "arm-linux-gnueabihf-as -W -march=armv7-a -mfpu=neon";
const LLVM: &str = "llvm-mc-22 -filetype=obj -triple=armv7a-linux-gnueabihf";

#[test]
fn thumb_widths_are_the_assemblers() {
    require!("arm-linux-gnueabihf-as", "llvm-mc-22");
    let mut cases: Vec<_> =
        alternatives(UNCONDITIONAL).into_iter().map(|line| ("", line)).collect();
    for line in alternatives(THUMB) {
        cases.extend([("", line.replace('?', "")), ("it eq", line.replace('?', "eq"))]);
    }
    let stated = check(crate::THUMB, ".syntax unified; .thumb", &[GNU, LLVM], &cases);
    assert!(stated * 10 > cases.len() * 9, "only {stated} of {} have a size", cases.len());
}

#[test]
fn arm_and_old_thumb_widths_are_the_assemblers() {
    require!("arm-linux-gnueabihf-as");
    let cases = |list| alternatives(list).into_iter().map(|line| ("", line)).collect::<Vec<_>>();
    let arm = cases("<mov r0, r1|adr r0, .|adrl r0, .|adrls r0, .|adrlls r0, .|b far|it eq>");
    assert_eq!(check(crate::ARM, ".syntax unified", &[GNU], &arm), arm.len());
    let thumb = cases("<add r0, r1, r2|mov r0, #1|lsl r0, r1|bl far|b .|push {lr}>");
    assert_eq!(check(crate::ARM, ".thumb", &[GNU], &thumb), thumb.len());
}

#[test]
fn a_width_that_layout_or_an_implied_it_decides_is_not_stated() {
    let text =
        "b far; beq far; adr r0, far; ldr r0, far; ldr r0, =1; adds r0, #later; moveq r0, r1";
    let sizes = crate::read(crate::THUMB, text).instructions.into_iter().map(|it| it.1);
    assert_eq!(sizes.collect::<Vec<_>>(), [None; 7]);
}
