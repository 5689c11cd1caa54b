//! What each CPU's ABI says about DWARF: how a frame starts out, and how registers are numbered.

use asmlens_mc::module_info::FrameConvention;

use crate::{Arch, Os, Triple};

impl Triple {
    /// The rules in force at the start of a function.
    pub fn frame_convention(&self) -> FrameConvention {
        let mut convention = match self.arch() {
            Arch::X86_64 => FrameConvention::pushed_return(7, 16, 8),
            Arch::X86 if self.os() == Os::Darwin => FrameConvention::pushed_return(5, 8, 4),
            Arch::X86 => FrameConvention::pushed_return(4, 8, 4),
            Arch::AArch64 => FrameConvention::link_register(31, 30, 8),
            Arch::Arm => FrameConvention::link_register(13, 14, 4),
            Arch::RiscV32 | Arch::RiscV64 => FrameConvention::link_register(2, 1, 4),
        };
        convention.pointer_size = self.pointer_size();
        convention
    }

    /// The name of the register with this DWARF number, if the ABI gives it one.
    pub fn dwarf_register_name(&self, number: u32) -> Option<String> {
        let numbering = match self.arch() {
            Arch::X86_64 => X86_64,
            // Its unwind tables have the two the other way round.
            Arch::X86 if self.os() == Os::Darwin && matches!(number, 4 | 5) => {
                &[Listed(4, "ebp esp")]
            }
            Arch::X86 => X86,
            Arch::AArch64 => AARCH64,
            Arch::Arm => ARM,
            Arch::RiscV32 | Arch::RiscV64 => RISCV,
        };
        numbering.iter().find_map(|run| match *run {
            Listed(first, names) => {
                names.split(' ').nth(number.checked_sub(first)? as usize).map(String::from)
            }
            Counted(first, prefix, low, high) => {
                let index = number.checked_sub(first)?.checked_add(low)?;
                (index <= high).then(|| format!("{prefix}{index}"))
            }
        })
    }
}

/// Registers with consecutive numbers, from the first field on.
enum Run {
    /// Names with spaces between.
    Listed(u32, &'static str),
    /// A prefix, with the lowest and highest index that follows it.
    Counted(u32, &'static str, u32, u32),
}
use Run::{Counted, Listed};

const X86_64: &[Run] = &[
    Listed(0, "rax rdx rcx rbx rsi rdi rbp rsp"),
    Counted(8, "r", 8, 15),
    Listed(16, "rip"),
    Counted(17, "xmm", 0, 15),
    Counted(33, "st", 0, 7),
    Counted(41, "mm", 0, 7),
    Listed(49, "rflags es cs ss ds fs gs"),
    Counted(67, "xmm", 16, 31),
    Counted(118, "k", 0, 7),
    Counted(130, "r", 16, 31),
];

const X86: &[Run] = &[
    Listed(0, "eax ecx edx ebx esp ebp esi edi eip eflags"),
    Counted(11, "st", 0, 7),
    Counted(21, "xmm", 0, 7),
    Counted(29, "mm", 0, 7),
    Listed(40, "es cs ss ds fs gs"),
];

const AARCH64: &[Run] = &[
    Counted(0, "x", 0, 30),
    Listed(31, "sp pc elr ra_sign_state"),
    Listed(46, "vg ffr"),
    Counted(48, "p", 0, 15),
    Counted(64, "v", 0, 31),
    Counted(96, "z", 0, 31),
];

const ARM: &[Run] = &[
    Counted(0, "r", 0, 12),
    Listed(13, "sp lr pc"),
    Counted(64, "s", 0, 31),
    Listed(143, "ra_auth_code"),
    Counted(256, "d", 0, 31),
];

const RISCV: &[Run] = &[
    Listed(0, "zero ra sp gp tp t0 t1 t2 s0 s1"),
    Counted(10, "a", 0, 7),
    Counted(18, "s", 2, 11),
    Counted(28, "t", 3, 6),
    Counted(32, "ft", 0, 7),
    Counted(40, "fs", 0, 1),
    Counted(42, "fa", 0, 7),
    Counted(50, "fs", 2, 11),
    Counted(60, "ft", 8, 11),
    Counted(96, "v", 0, 31),
    Listed(7202, "vlenb"),
];
