//! What an ABI asks of a function's code, apart from how it is called.

use crate::Triple;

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

impl CodeRules {
    /// The rules of an ABI that asks for nothing.
    pub(crate) const PLAIN: Self = Self {
        checks_stack_pointer: false,
        access_alignment: |_, _| 1,
        needs_function_type: false,
        has_upper_state: false,
        absolute_operators: &[],
        landing_pads: None,
        role: |_, _| None,
    };

    /// The rules on `target`.
    pub fn of(target: &Triple) -> Self {
        target.cpu().conventions.code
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
