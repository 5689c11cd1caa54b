//! What a triple or an option says about the version of the architecture.

use asmlens_mc::ByteOrder;

use crate::Triple;

/// Whether the CPU is a microcontroller, which has only Thumb, and no NEON.
pub(super) fn is_m_profile(target: &Triple) -> bool {
    ["v6m", "v7m", "v7em", "m."].iter().any(|part| target.cpu_name().contains(part))
}

/// Whether the target's code is Thumb, and lacks the wide instructions of Thumb-2.
pub(super) fn is_thumb1(target: &Triple) -> bool {
    let versions = ["v4t", "v5te", "v6m", "v8m.base"];
    target.is_thumb() && versions.iter().any(|version| target.cpu_name().contains(version))
}

/// Before Armv6, instructions have the order of data (BE-32). From then on only data has (BE-8).
pub(super) fn instruction_order(target: &Triple) -> ByteOrder {
    let is_old = match target.cpu_name().split_once('v') {
        Some((_, version)) => version.starts_with(['4', '5']),
        // Compilers default to Armv6 or later only where there is an FPU.
        None => !target.as_str().ends_with("hf"),
    };
    if is_old { target.byte_order() } else { ByteOrder::Little }
}

/// The first part of a triple for the microcontroller that `-mcpu` or `-march` names.
pub(super) fn m_profile_named(name: &str) -> Option<&'static str> {
    match name.split('+').next()?.trim_end_matches(".small-multiply") {
        "cortex-m0" | "cortex-m0plus" | "cortex-m1" | "armv6-m" | "armv6s-m" => Some("thumbv6m"),
        "cortex-m23" | "armv8-m.base" => Some("thumbv8m.base"),
        name => (name.starts_with("cortex-m") || name.contains("-m")).then_some("thumbv7em"),
    }
}

/// The architecture of a microcontroller. Triples of the other profiles state only a minimum.
pub(super) fn isa_of_triple(target: &Triple) -> Option<String> {
    let isa = match target.cpu_name().split_once('v')?.1 {
        "6m" => "armv6s-m",
        "7m" => "armv7-m",
        "7em" => "armv7e-m",
        "8m.base" => "armv8-m.base",
        "8m.main" => "armv8-m.main+dsp",
        "4t" if target.is_thumb() => "armv4t",
        "5te" if target.is_thumb() => "armv5te",
        _ => return None,
    };
    Some(isa.into())
}
