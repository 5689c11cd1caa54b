//! The calling conventions of x86, each after its ABI document.

use crate::convention::{Cleanup, CodeRules, Conventions, LandingPads, Passing, Role};
use crate::effects::{Bank, Reg};
use crate::{Os, Triple};

pub(super) const X86_64: Conventions = Conventions {
    passing: |target, name| match name {
        "win64" | "efiapi" => WIN64,
        "C" | "system" | "cdecl" if target.os() == Os::Windows => WIN64,
        _ => SYSTEM_V,
    },
    platform_red_zone: |_| 0,
    code: code("endbr64", |name, _| (name == "endbr64").then_some(Role::LandingPad)),
};

pub(super) const X86: Conventions = Conventions {
    passing: passing_32,
    platform_red_zone: |_| 0,
    code: code("endbr32", |name, _| (name == "endbr32").then_some(Role::LandingPad)),
};

/// The System V psABI for AMD64, "Function Calling Sequence".
const SYSTEM_V: Passing = Passing {
    integer_arguments: &[7, 6, 2, 1, 8, 9],
    hidden_arguments: &[0, 10],
    integer_results: &[0, 2],
    float_bank: Some(Bank::Vector),
    float_arguments: 8,
    float_result: Some(Reg::new(Bank::Vector, 0)),
    float_results: 2,
    ..Passing::PLAIN
};

/// Microsoft's "x64 calling convention". `vectorcall` returns in up to four vectors.
const WIN64: Passing = Passing {
    shadow_space: 32,
    integer_arguments: &[1, 2, 8, 9],
    hidden_arguments: &[],
    integer_results: &[0],
    float_arguments: 4,
    float_results: 4,
    is_positional: true,
    ..SYSTEM_V
};

/// The System V psABI for Intel386. Floating-point results go on the x87 stack.
const CDECL: Passing = Passing {
    integer_arguments: &[],
    hidden_arguments: &[],
    regparm_arguments: &[0, 2, 1],
    float_arguments: 0,
    float_result: None,
    float_results: 4,
    cleanup: Cleanup::ResultAddress,
    ..SYSTEM_V
};

fn passing_32(target: &Triple, name: &str) -> Passing {
    let is_windows = target.os() == Os::Windows;
    // Only Linux and Darwin promise more than the first edition's four bytes.
    let stack_alignment = if matches!(target.os(), Os::Linux | Os::Darwin) { 16 } else { 4 };
    let (integer_arguments, cleanup): (&[u8], _) = match name {
        "fastcall" => (&[1, 2], Cleanup::Arguments),
        "thiscall" => (&[1], Cleanup::Arguments),
        "stdcall" => (&[], Cleanup::Arguments),
        "system" if is_windows => (&[], Cleanup::Arguments),
        _ if is_windows => (&[], Cleanup::Nothing),
        _ => (&[], Cleanup::ResultAddress),
    };
    Passing { stack_alignment, integer_arguments, cleanup, ..CDECL }
}

const fn code(
    instruction: &'static str,
    role: fn(&str, Option<&str>) -> Option<Role>,
) -> CodeRules {
    CodeRules {
        access_alignment,
        has_upper_state: true,
        landing_pads: Some(LandingPads { feature: "CET", instruction, property: 0xc000_0002 }),
        role,
        ..CodeRules::PLAIN
    }
}

/// Legacy SSE instructions need aligned vectors, but for those that say otherwise.
fn access_alignment(mnemonic: &str, size: u32) -> u32 {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|it| mnemonic.starts_with(it));
    match size {
        _ if starts(&["fxsave", "fxrstor"]) => 16,
        _ if starts(&["xsave", "xrstor"]) => 64,
        16.. if starts(&["vmovap", "vmovdqa", "vmovnt"]) => size,
        16 if !starts(&["v", "movup", "movdqu", "lddqu", "pcmpestr", "pcmpistr", "bnd", "inv"]) => {
            16
        }
        _ => 1,
    }
}
