//! An instruction written as a number has the effects that it has as text.

use asmlens_targets::effects::{Destination, Effects, Flow, Unmatched};
use asmlens_tests::{InstructionSet, Scratch, alternatives, require};

/// What people do write as numbers, so that each of these must be known.
const AARCH64: &str = "
<mrs x3, cntvct_el0|mrs x3, rndr|msr nzcv, x2|msr pan, #1|dc zva, x4|sb|paciasp|bti c|brk #1|cntd x2>
<casal x1, x2|caspa x2, x3, x4, x5|ldaddalb w1, w2|swpl x1, x2|ldaprh w1|stlxr w1, x2>, [x6]
<crc32cx w1, w2, x3|irg x1, x2|xpaci x4|aese v1.16b, v17.16b|pmull2 v1.1q, v2.2d, v3.2d>
<sha256h q1, q2, v3.4s|sha512h2 q1, q2, v3.2d|sm4e v1.4s, v2.4s|xar v1.2d, v2.2d, v3.2d, #5>
<s|u|us>dot <v1.4s, v18.16b, v19.16b|v1.2s, v18.8b, v19.8b|v1.4s, v18.16b, v19.4b[2]>
<s|u|us>mmla v1.4s, v2.16b, v3.16b
<bfmmla|bfdot|bfmlalt> v1.4s, v2.8h, v3.8h
<bfdot v1.4s, v2.8h, v3.2h[1]|bfmlalb v1.4s, v2.8h, v3.h[6]|bfcvtn2 v1.8h, v2.4s|fmla v1.8h, v2.8h, v3.h[5]>
<smstart|smstop|smstart za|zero {za}|addvl x1, sp, #-2|rprfm pldkeep, x3, [x4]|ptrue pn9.b>
<fmopa za1.s, p2/m, p3/m, z4.s, z29.s|smopa za7.d, p7/m, p0/m, z31.h, z2.h|addha za1.s, p0/m, p1/m, z2.s>
<ld1w {za2h.s[w13, 1]}, p1/z|st1b {za0v.b[w15, 9]}, p5|ldr za[w14, 0]|ldr zt0>, [x7]
<ld1h|ldnt1h> <{z6.h, z7.h}|{z20.h - z23.h}|{z17.h, z25.h}|{z2.h, z6.h, z10.h, z14.h}>, pn10/z, [sp, x9, lsl #1]
<sdot za.s[w9, 1, vgx4], {z8.b - z11.b}, z13.b[2]|fmla za.s[w8, 0, vgx4], {z30.s - z1.s}, z8.s>
<mov {z4.s - z7.s}, za1h.s[w14, 0:3]|luti4 {z8.b, z9.b}, zt0, z3[1]|psel p3, p9, p8.h[w13, 1]>
<whilelt pn10.b, x24, xzr, vlx4|fclamp {z14.h, z15.h}, z3.h, z2.h|sdot z1.s, z22.b, z7.b[3]>
";

const ARM_AND_THUMB: &str = "
<udf #3|bkpt #1|hlt #5|hvc #2|wfi|dmb ish|isb|udiv r1, r2, r3|crc32cw r1, r2, r3|vmrs r1, fpscr>
<mrc p15, 0, r1, c13, c0, 3|mrrc p15, 1, r1, r2, c14|aesd.8 q1, q9|vmull.p64 q9, d17, d3>
<sha1h|sha1su1|sha256su0>.32 q9, q2
<sha1c|sha256h2|sha256su1>.32 q1, q10, q11
<vsdot.s8|vudot.u8> <q9, q10, q3|d1, d18, d19|q1, q10, d3[1]|d17, d2, d3[0]>
";

/// What is left of effects when the ways of writing the same instruction are set aside.
fn essence(effects: &Effects) -> String {
    let mut reads: Vec<_> = effects.reads.iter().map(|it| it.slice).collect();
    let mut writes: Vec<_> = effects.writes.iter().map(|it| it.slice).collect();
    for slices in [&mut reads, &mut writes] {
        slices.sort();
        slices.dedup();
    }
    let Effects { flags_read, flags_written, memory, predicate, side_effect, .. } = effects;
    // The text gives a distance as LLVM counts it.
    let flow = match effects.flow {
        Flow::Jump(Destination::Relative(_)) => Flow::Jump(Destination::Unknown),
        Flow::Branch(Destination::Relative(_)) => Flow::Branch(Destination::Unknown),
        Flow::Call(Destination::Relative(_)) => Flow::Call(Destination::Unknown),
        flow => flow,
    };
    format!(
        "{:?}",
        (reads, writes, flags_read, flags_written, memory, predicate, side_effect, flow)
    )
}

fn check(target: &str, set: InstructionSet, options: &str, required: &str) {
    require!("llvm-mc-22");
    let required = alternatives(required);
    let mut lines = [required.clone(), set.random_instructions(options, 30_000)].concat();
    // It may stand only before certain others.
    lines.retain(|line| !line.starts_with("movprfx"));
    let scratch = Scratch::default();
    scratch.write("case.s", lines.join("\n"));
    let listing = scratch.shell(&format!("llvm-mc-22 {options} -show-encoding case.s")).success();
    let encodings =
        listing.lines().filter_map(|line| line.split_once("encoding: [")?.1.strip_suffix(']'));
    let encodings: Vec<_> = encodings.collect();
    let mut reading = crate::read(target, &lines.join("\n"));
    assert_eq!(encodings.len(), reading.instructions.len());
    let mut faults = Vec::new();
    for (index, (line, _, effects)) in reading.instructions.iter().enumerate() {
        let bytes =
            encodings[index].split(',').map(|byte| u8::from_str_radix(byte.get(2..)?, 16).ok());
        let Some(bytes) = bytes.collect::<Option<Vec<_>>>() else { continue };
        match (reading.machine.decode(&bytes, None), effects) {
            (Err(Unmatched::Unknown(_)), _) if index >= required.len() => {}
            (Ok(decoded), Ok(effects))
                if decoded.length == bytes.len()
                    && essence(&decoded.effects) == essence(effects) => {}
            (decoded, _) => faults.push(format!("{line}: {:?}", decoded.map(|it| it.mnemonic))),
        }
    }
    crate::assert_none(faults);
}

#[test]
fn aarch64() {
    check(crate::AARCH64, InstructionSet::A64, "-triple=aarch64 -mattr=+all", AARCH64);
}

const EXTENSIONS: &str = "-mattr=+v8.6a,+crypto,+crc,+virtualization";

#[test]
fn arm() {
    check(crate::ARM, InstructionSet::A32, &format!("-triple=armv8a {EXTENSIONS}"), ARM_AND_THUMB);
}

#[test]
fn thumb() {
    check(
        crate::THUMB,
        InstructionSet::T32,
        &format!("-triple=thumbv8a {EXTENSIONS}"),
        ARM_AND_THUMB,
    );
}
