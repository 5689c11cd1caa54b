//! MVE's effects, held against LLVM's description of each instruction: Debian 12's qemu-user
//! cannot start a program on a microcontroller.

use std::collections::BTreeSet;

use asmlens_targets::effects::{Access, Bank, Effects, Flow, When};
use asmlens_tests::{Scratch, alternatives, require};

const TARGET: &str = "thumbv8.1m.main-none-eabihf";
const OPTIONS: &str = "-triple=thumbv8.1m.main -mattr=+mve.fp";

/// Each instruction on registers, none of which names one twice.
const ON_REGISTERS: &str = "
v<add|sub|mul>.<i16|f32> q1, q2, <q3|r4>
v<hadd|hsub|qadd|qsub|qdmulh|qrdmulh|qdmullb|qdmullt>.s16 q1, q2, <q3|r4>
v<abd|rhadd|max|min|mulh|rmulh|mullb|mullt|shl|qshl|rshl|qrshl>.s16 q1, q2, q3
v<and|bic|eor|orn|orr|psel> q1, q2, q3
v<shl|qshl|rshl|qrshl>.u8 q1, r2
v<orr|bic|mov|mvn>.i32 q1, #0x500
v<shl|shr|rshr|qshl|qshlu|shllb|shllt>.s16 q1, q2, #3
v<sli|sri>.16 q1, q2, #3
v<abs|neg|qabs|qneg|cls|movlb|movlt|maxa|mina>.s16 q1, q2
<vmvn|vclz.i8|vrev16.8|vrev32.16|vrev64.32> q1, q2
<vdup.16 q1, r2|vbrsr.32 q1, q2, r3|vshlc q1, r2, #5>
v<movnb.i|movnt.i|qmovnb.s|qmovnt.u|qmovunb.s|qmovunt.s>32 q1, q2
v<shrn|rshrn><b|t>.i16 q1, q2, #3
vq<|r>shr<|u>n<b|t>.s16 q1, q2, #3
v<mla|mlas|qdmlah|qrdmlah|qdmlash|qrdmlash>.s16 q1, q2, r3
vq<|r>dml<a|s>dh<|x>.s16 q1, q2, q3
v<fma|fms|maxnm|minnm|abd>.f32 q1, q2, q3
v<fma|fmas>.f16 q1, q2, r3
v<maxnma|minnma|rinta|rintm|rintn|rintp|rintx|rintz|abs>.f32 q1, q2
vcvt<|a|m|n|p>.s32.f32 q1, q2
vcvt<b|t>.f16.f32 q1, q2
<vcadd.i16|vhcadd.s16|vcadd.f32|vcmul.f32|vcmla.f32> q1, q2, q3, #90
v<adc|sbc><|i>.i32 q1, q2, q3
v<addv|addva|maxv|minv|maxav|minav>.s16 r2, q1
v<max|min>nm<v|av>.f32 r2, q1
v<addlv|addlva>.s32 r2, r5, q1
v<abav|mlav|mlava>.s16 r2, q1, q3
vml<a|s>dav<|a><|x>.s16 r2, q1, q3
v<mlalv|mlalva|rmlalvh|rmlalvha>.s32 r2, r5, q1, q3
v<mlaldav|mlsldav|rmlaldavh|rmlsldavh><|a><|x>.s32 r2, r5, q1, q3
v<i|d>dup.u16 q1, r2, #4
v<i|d>wdup.u8 q1, r2, r5, #2
<vcmp.s32 ge|vcmp.f32 lt>, q1, <q2|r3|zr>
<vctp.16 r2|dls lr, r3|dlstp.8 lr, r3>
<s|u><qshl|rshr> r2, #5
<s|u><qshll|rshrl> r2, r3, #5
<sqrshr|uqrshl> r2, r4
<sqrshrl|uqrshll> r2, r3, #48, r4
";

/// The registers, as LLVM names them.
fn names(accesses: &[Access]) -> BTreeSet<String> {
    let name = |access: &Access| match (access.slice.reg.bank, access.slice.reg.number) {
        (Bank::Vector, number) => format!("Q{number}"),
        (_, 13) => "SP".into(),
        (_, 14) => "LR".into(),
        (_, number) => format!("R{number}"),
    };
    accesses.iter().filter(|it| it.when == When::Always).map(name).collect()
}

/// LLVM lists the results first, and then lists again each that is also a source.
#[test]
fn a_result_is_read_where_llvm_ties_it_to_a_source() {
    require!("llvm-mc-22");
    let lines = alternatives(ON_REGISTERS);
    let scratch = Scratch::default();
    scratch.write("case.s", lines.join("\n"));
    let listing = scratch.shell(&format!("llvm-mc-22 {OPTIONS} -show-inst case.s")).success();
    let reading = crate::read(TARGET, &lines.join("\n"));
    let described: Vec<_> = listing.split("<MCInst").skip(1).collect();
    assert_eq!(described.len(), lines.len());
    let fault = |(line, _, effects): &(String, _, Result<Effects, _>), description: &str| {
        let Ok(effects) = effects else { return Some(format!("{line}: {effects:?}")) };
        let listed = description.split("Reg:").skip(1).filter_map(|it| it.split('>').next());
        let listed: Vec<_> = listed.filter(|it| !matches!(*it, "" | "ZR" | "PC" | "VPR")).collect();
        let (reads, writes) = (names(&effects.reads), names(&effects.writes));
        let ours: Vec<_> = reads.iter().chain(&writes).map(String::as_str).collect();
        let count = |among: &[&str], name| among.iter().filter(|it| **it == name).count();
        let is_alike =
            listed.iter().chain(&ours).all(|it| count(&listed, *it) == count(&ours, *it))
                && listed.iter().take(writes.len()).all(|it| writes.contains(*it));
        (!is_alike).then(|| format!("{line}: reads {reads:?} and writes {writes:?}, of {listed:?}"))
    };
    crate::assert_none(reading.instructions.iter().zip(described).filter_map(|(a, b)| fault(a, b)));
}

#[test]
fn memory_loops_and_predicates() {
    let effects = |line: &str| crate::read(TARGET, line).instructions.pop().unwrap().2.unwrap();
    for (line, size, written) in [
        ("vldrw.u32 q1, [r2, #8]!", Some(16), &["Q1", "R2"][..]),
        ("vldrb.s32 q1, [r2]", Some(4), &["Q1"]),
        ("vstrh.32 q1, [r2], #8", Some(8), &["R2"]),
        ("vldrwt.u32 q1, [r2]", None, &["Q1"]),
        ("vldrh.u16 q1, [r2, q3, uxtw #1]", None, &["Q1"]),
        ("vstrd.64 q1, [q2, #8]!", None, &["Q2"]),
        ("vld41.8 {q2, q3, q4, q5}, [r3]", Some(64), &["Q2", "Q3", "Q4", "Q5"]),
    ] {
        let found = effects(line);
        assert_eq!((found.memory[0].size, found.memory[0].writes), (size, line.contains("vst")));
        assert!(names(&found.writes).iter().eq(written), "{line}");
    }
    let keeps = |line| effects(line).reads.iter().any(|it| it.when == When::Sometimes);
    assert!(
        keeps("vcvtt.f32.s32 q1, q2") && keeps("vmule.i8 q1, q2, q3") && !keeps("vmovlt.u8 q1, q2")
    );
    assert!(matches!(effects("1: letp lr, 1b").flow, Flow::Branch(_)));
    assert!(matches!(effects("1: le 1b").flow, Flow::Jump(_)));
}
