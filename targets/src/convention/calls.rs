//! The calling conventions, each after its ABI document.

use super::{Cleanup, Passing};
use crate::effects::{Bank, Reg};
use crate::{Arch, Os, Triple};

/// The System V psABI for AMD64, "Function Calling Sequence".
const SYSTEM_V: Passing = Passing {
    stack_alignment: 16,
    shadow_space: 0,
    integer_arguments: &[7, 6, 2, 1, 8, 9],
    hidden_arguments: &[0, 10],
    regparm_arguments: &[],
    integer_results: &[0, 2],
    float_bank: Some(Bank::Vector),
    float_arguments: 8,
    float_result: Some(Reg::new(Bank::Vector, 0)),
    float_results: 2,
    is_positional: false,
    aligns_pairs: false,
    extends_integers: false,
    cleanup: Cleanup::Nothing,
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

/// AAPCS64, "The Base Procedure Call Standard". Apple's and Microsoft's variants reserve `x18`.
const AAPCS64: Passing = Passing {
    integer_arguments: &[0, 1, 2, 3, 4, 5, 6, 7],
    hidden_arguments: &[8, 18],
    integer_results: &[0, 1],
    float_results: 4,
    aligns_pairs: true,
    ..SYSTEM_V
};

/// AAPCS, "The Base Procedure Call Standard". In the VFP variant, up to four vectors come back.
const AAPCS: Passing = Passing {
    stack_alignment: 8,
    integer_arguments: &[0, 1, 2, 3],
    hidden_arguments: &[],
    float_bank: None,
    float_arguments: 0,
    float_result: None,
    extends_integers: true,
    ..AAPCS64
};

/// The RISC-V psABI, "Integer Calling Convention" and "Hardware Floating-point Calling Convention".
const RISCV: Passing = Passing {
    integer_arguments: &[10, 11, 12, 13, 14, 15, 16, 17],
    hidden_arguments: &[7],
    integer_results: &[10, 11],
    float_bank: Some(Bank::Float),
    float_result: Some(Reg::new(Bank::Float, 10)),
    extends_integers: true,
    ..SYSTEM_V
};

/// How the convention called `name` passes values on `target`, which has one of that name.
pub(super) fn passing(target: &Triple, name: &str) -> Passing {
    let is_windows = target.os() == Os::Windows;
    match target.arch() {
        Arch::X86_64 => match name {
            "win64" | "efiapi" => WIN64,
            "C" | "system" | "cdecl" if is_windows => WIN64,
            _ => SYSTEM_V,
        },
        Arch::X86 => {
            // Only Linux and Darwin promise more than the first edition's four bytes.
            let stack_alignment =
                if matches!(target.os(), Os::Linux | Os::Darwin) { 16 } else { 4 };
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
        Arch::AArch64 => AAPCS64,
        Arch::Arm if target.os() == Os::Darwin => Passing { stack_alignment: 4, ..AAPCS },
        Arch::Arm if name != "aapcs" && (is_windows || target.as_str().ends_with("hf")) => {
            Passing {
                float_bank: Some(Bank::Vector),
                float_arguments: 16,
                float_result: Some(Reg::new(Bank::Vector, 0)),
                ..AAPCS
            }
        }
        Arch::Arm => AAPCS,
        // ILP32E.
        Arch::RiscV32 if target.cpu_name().starts_with("riscv32e") => Passing {
            stack_alignment: 4,
            integer_arguments: &[10, 11, 12, 13, 14, 15],
            float_bank: None,
            float_result: None,
            ..RISCV
        },
        // Without a system, the triple does not say whether floats go in registers.
        Arch::RiscV32 | Arch::RiscV64 if target.os() != Os::Linux => {
            Passing { float_bank: None, float_result: None, ..RISCV }
        }
        Arch::RiscV32 | Arch::RiscV64 => RISCV,
    }
}

/// The bytes below the stack pointer that the system leaves alone, whatever the convention.
pub(super) fn platform_red_zone(target: &Triple) -> u32 {
    match (target.arch(), target.os()) {
        (Arch::AArch64, Os::Windows) => 16,
        (Arch::Arm, Os::Windows) => 8,
        _ => 0,
    }
}
