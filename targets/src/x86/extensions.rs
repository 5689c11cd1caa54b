//! The extensions that an instruction needs, by the CPUID features that iced gives its form.

use iced_x86::CpuidFeature;

/// The number of APX, which is beyond those of iced's features.
pub(super) const APX: u8 = u8::MAX;

/// Whether every CPU that runs code of so many bits has `feature`, or ignores its instructions.
pub(super) fn is_baseline(feature: CpuidFeature, bits: u8) -> bool {
    use CpuidFeature::*;
    match feature {
        INTEL8086 | INTEL186 | INTEL286 | INTEL386 | INTEL486 | X64 | FPU | FPU287 | FPU387
        | CPUID | TSC | MSR | CX8 | CMOV | MULTIBYTENOP | PAUSE | CET_IBT => true,
        MMX | SSE | SSE2 | FXSR | CLFSH | SYSCALL => bits == 64,
        _ => false,
    }
}

/// The name of the feature with this number: `avx2`, `sse4_1`.
pub(super) fn name(number: u8) -> Option<String> {
    if number == APX {
        return Some("apx_f".into());
    }
    let feature = CpuidFeature::try_from(usize::from(number)).ok()?;
    Some(format!("{feature:?}").to_lowercase())
}
