//! Sorts iced's forms into the families that effects treat alike.

use std::path::Path;
use std::{fs, io};

use iced_x86::{Code, MemorySize, OpCodeInfo, OpCodeOperandKind};

#[path = "../src/x86/effects/traits.rs"]
mod bits;

pub(crate) fn write(folder: &Path) -> io::Result<()> {
    let table = Code::values().flat_map(|code| traits(code.op_code()).to_le_bytes());
    fs::write(folder.join("x86_traits.bin"), table.collect::<Vec<_>>())
}

fn traits(info: &OpCodeInfo) -> u16 {
    use OpCodeOperandKind::*;
    let full = format!("{:?}", info.mnemonic()).to_lowercase();
    let name = full.strip_prefix('v').unwrap_or(&full);
    let starts = |stems: &str| stems.split(' ').any(|stem| name.starts_with(stem));
    let is = |names: &str| names.split(' ').any(|it| it == name);
    let ends = |ends: &str| ends.split(' ').any(|end| name.ends_with(end));
    let names_vector = |kind: String| kind.contains("mm") && !kind.starts_with("imm");
    let is_vector = info.op_kinds().iter().any(|kind| names_vector(format!("{kind:?}")));

    let computes = "add sub mul div min max cmp comi ucomi fmadd fmsub fnmadd fnmsub scalef range \
        fixupimm hadd hsub dpp fmul fcm";
    let converts = "cvt sqrt round rndscale getexp getmant reduce";
    let is_scalar = is_vector && (ends("ss sd sh") || starts("cvtss2 cvtsd2 cvtsh2 cvtts"));
    let is_scalar = is_scalar && !starts("p 4f broadcast bcst mov");
    // The last operand that is not an immediate, if it may be memory.
    let last = info.op_kinds().iter().rposition(|kind| !matches!(kind, imm8 | imm4_m2z));
    let has_narrow_source = last.is_some_and(|last| {
        let kind = info.op_kinds()[last];
        matches!(kind, xmm_or_mem | mm_or_mem | r32_or_mem | r64_or_mem) && last > 0
    });
    let clears =
        is("xor sub andn xorps xorpd andnps andnpd") || starts("pxor pandn psub pcmpgt kxor kandn");
    let is_move = starts("movap movup movdqa movdqu movntdq movntp lddqu") || is("movntq");
    [
        (
            bits::RAISES,
            is_vector && (starts(computes) || starts(converts)) && !name.contains("bf16"),
        ),
        (bits::SCALAR, is_scalar),
        (bits::UNARY, is_scalar && (starts(converts) || starts("rcp rsqrt frcz"))),
        (
            bits::NARROW_SOURCE,
            has_narrow_source && info.memory_size() != MemorySize::Unknown && !is("insertps"),
        ),
        (bits::CANCELS, clears || is("sbb cmp") || starts("pcmpeq kxnor")),
        (bits::CLEARS, clears),
        (bits::MOVES, is_move),
        (bits::LOW_HALVES, starts("punpckl unpckl")),
        (bits::HIGH_HALVES, starts("punpckh unpckh")),
        (bits::EXTRACTS, starts("pextr extract")),
        (bits::INSERTS, starts("pinsr inserti insertf")),
    ]
    .into_iter()
    .filter(|&(_, holds)| holds)
    .fold(0, |all, (bit, _)| all | bit)
}
