//! What an ABI asks of a function's code, apart from how it is called.

use crate::{Arch, Triple};

/// The part that an instruction plays in protecting branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An indirect call may land on it.
    LandingPad,
    /// It signs the return address.
    Signs,
    /// It authenticates the return address.
    Authenticates,
    /// It changes the signature of a pointer, and not where that points.
    KeepsPointer,
    /// It was written as a number, and may be any of these.
    Unknown,
}

/// How landing pads are written and claimed.
#[derive(Clone, Copy, Debug)]
pub struct LandingPads {
    /// The feature's name.
    pub feature: &'static str,
    /// The instruction that starts a function, as every assembler takes it.
    pub instruction: &'static str,
    /// The type of the ELF property whose lowest bit claims them.
    pub property: u32,
}

/// A routine of a compiler's runtime that has a convention of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// It changes no register that its caller needs, and leaves the stack pointer alone.
    Transparent,
    /// A jump to it stands for a return.
    Return,
    /// It stands for a jump or a call through a register.
    Indirect,
    /// It moves the stack pointer, or returns elsewhere.
    Irregular,
    /// It returns in more registers than a C function does.
    WideResult,
}

/// What an ABI asks of a function's code.
#[derive(Clone, Copy, Debug)]
pub struct CodeRules {
    /// Whether the CPU faults on an access through a misaligned stack pointer.
    pub checks_stack_pointer: bool,
    /// What the address of an access must be a multiple of, given the mnemonic and the size.
    pub access_alignment: fn(&str, u32) -> u32,
    /// Whether the linker needs a symbol's type in order to choose the instruction set.
    pub needs_function_type: bool,
    /// Whether the upper halves of vector registers slow the caller until they are cleared.
    pub has_upper_state: bool,
    /// The relocation operators that give part of an absolute address, by their first letters.
    pub absolute_operators: &'static [&'static str],
    /// Its landing pads, if it has any.
    pub landing_pads: Option<LandingPads>,
    /// The role of an instruction, given its mnemonic and its first operand, which is empty if
    /// there is none, and `None` if the instruction was written as a number.
    pub role: fn(&str, Option<&str>) -> Option<Role>,
}

const PLAIN: CodeRules = CodeRules {
    checks_stack_pointer: false,
    access_alignment: |_, _| 1,
    needs_function_type: false,
    has_upper_state: false,
    absolute_operators: &[],
    landing_pads: None,
    role: |_, _| None,
};

const fn x86(instruction: &'static str, role: fn(&str, Option<&str>) -> Option<Role>) -> CodeRules {
    CodeRules {
        access_alignment: x86_access_alignment,
        has_upper_state: true,
        landing_pads: Some(LandingPads { feature: "CET", instruction, property: 0xc000_0002 }),
        role,
        ..PLAIN
    }
}

const AARCH64: CodeRules = CodeRules {
    checks_stack_pointer: true,
    absolute_operators: &["abs_g"],
    landing_pads: Some(LandingPads {
        feature: "BTI",
        instruction: "hint #34 /* bti c */",
        property: 0xc000_0000,
    }),
    role: aarch64_role,
    ..PLAIN
};

impl CodeRules {
    /// The rules on `target`.
    pub fn of(target: &Triple) -> Self {
        match target.arch() {
            Arch::X86 => x86("endbr32", |name, _| (name == "endbr32").then_some(Role::LandingPad)),
            Arch::X86_64 => {
                x86("endbr64", |name, _| (name == "endbr64").then_some(Role::LandingPad))
            }
            Arch::AArch64 => AARCH64,
            Arch::Arm => Self {
                needs_function_type: true,
                absolute_operators: &["lower16", "upper16"],
                ..PLAIN
            },
            Arch::RiscV32 | Arch::RiscV64 => Self { absolute_operators: &["hi"], ..PLAIN },
        }
    }
}

impl Routine {
    /// What the routine with this name does, if it is one of them.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim_start_matches(['_', '\u{1}']);
        let starts = |prefixes: &[&str]| prefixes.iter().any(|it| name.starts_with(it));
        Some(match name {
            "chkstk"
            | "chkstk_ms"
            | "chkstk_darwin"
            | "rust_probestack"
            | "fentry__"
            | "mcount"
            | "security_check_cookie"
            | "aeabi_read_tp" => Self::Transparent,
            "alloca" | "alloca_probe" | "gnu_mcount_nc" | "morestack" => Self::Irregular,
            "x86_return_thunk" => Self::Return,
            _ if starts(&["x86_indirect_", "llvm_retpoline_"]) => Self::Indirect,
            _ if starts(&["x86.get_pc_thunk.", "i686.get_pc_thunk."]) => Self::Transparent,
            _ if starts(&["riscv_save_", "riscv_restore_", "gnu_thumb1_case_"]) => Self::Irregular,
            _ if starts(&["aeabi_", "rt_"]) && name.contains("div") => Self::WideResult,
            _ => return None,
        })
    }
}

/// Legacy SSE instructions need aligned vectors, but for those that say otherwise.
fn x86_access_alignment(mnemonic: &str, size: u32) -> u32 {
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

fn aarch64_role(mnemonic: &str, operand: Option<&str>) -> Option<Role> {
    Some(match (mnemonic, operand) {
        ("bti", Some("c" | "jc") | None) | ("hint", Some("34" | "38")) => Role::LandingPad,
        ("paciasp" | "pacibsp" | "paciaz" | "pacibz", _)
        | ("hint", Some("24" | "25" | "26" | "27")) => Role::Signs,
        ("autiasp" | "autibsp" | "autiaz" | "autibz" | "retaa" | "retab", _)
        | ("hint", Some("28" | "29" | "30" | "31")) => Role::Authenticates,
        ("xpaclri" | "xpaci" | "pacia" | "pacib" | "autia" | "autib", _) | ("hint", Some("7")) => {
            Role::KeepsPointer
        }
        ("hint", None) => Role::Unknown,
        _ => return None,
    })
}
