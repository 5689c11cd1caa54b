//! The list of CPUs: with `dispatch`, the one place outside its folder that names each.

use crate::Triple;
use crate::cpu::Cpu;
use crate::dispatch::AnyParser;
#[cfg(feature = "effects")]
use crate::effects::InstructionSet;

/// Makes [`Arch`], and the ways from a target to its parser and its instruction set.
///
/// A row names a folder, the parser and instruction set that it exports, and its CPUs with their
/// facts. Both types have a `new` that takes the triple.
macro_rules! cpus {
    ($($folder:ident: $parser:ident, $machine:ident {
        $($(#[$doc:meta])* $variant:ident = $facts:ident,)+
    })+) => {
        /// A CPU family.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Arch {
            $($($(#[$doc])* $variant,)+)+
        }

        impl Arch {
            /// Every variant, [`Arch::Other`] last.
            pub(crate) const VARIANTS: &[Self] = &[$($(Self::$variant,)+)+];

            /// Every CPU whose instructions are known.
            #[doc(hidden)]
            pub const ALL: &[Self] = Self::VARIANTS.split_last().unwrap().1;

            /// The facts about this CPU.
            #[doc(hidden)]
            pub fn cpu(self) -> &'static Cpu {
                match self {
                    $($(Self::$variant => &crate::$folder::$facts,)+)+
                }
            }
        }

        impl AnyParser {
            pub(crate) fn new(target: &Triple) -> Self {
                match target.arch() {
                    $($(Arch::$variant)|+ => crate::$folder::$parser::new(target).into(),)+
                }
            }
        }

        #[cfg(feature = "effects")]
        pub(crate) fn instruction_set(target: &Triple) -> Box<dyn InstructionSet> {
            match target.arch() {
                $($(Arch::$variant)|+ => Box::new(crate::$folder::$machine::new(target)),)+
            }
        }
    };
}

cpus! {
    x86: X86Parser, X86Machine {
        /// x86-64.
        X86_64 = X86_64,
        /// 32-bit x86.
        X86 = X86,
    }
    aarch64: AArch64Parser, AArch64Machine {
        /// 64-bit Arm.
        AArch64 = AARCH64,
    }
    arm: ArmParser, ArmMachine {
        /// 32-bit Arm, in either instruction set: see [`Triple::is_thumb`].
        Arm = ARM,
    }
    riscv: RiscVParser, RiscVMachine {
        /// 32-bit RISC-V.
        RiscV32 = RISCV32,
        /// 64-bit RISC-V.
        RiscV64 = RISCV64,
    }
    powerpc: PowerPcParser, PowerPcMachine {
        /// 32-bit PowerPC, in either byte order.
        PowerPc = POWERPC,
        /// 64-bit PowerPC, in either byte order.
        PowerPc64 = POWERPC64,
    }
    s390x: S390xParser, S390xMachine {
        /// IBM Z, with 64-bit addresses.
        S390x = S390X,
    }
    loongarch: LoongArchParser, LoongArchMachine {
        /// 64-bit LoongArch.
        LoongArch64 = LOONGARCH64,
    }
    mips: MipsParser, MipsMachine {
        /// MIPS with the o32 ABI, in either byte order.
        Mips = MIPS,
        /// MIPS with the n64 or n32 ABI, in either byte order.
        Mips64 = MIPS64,
    }
    generic: GenericParser, GenericMachine {
        /// Any other CPU: see [`Triple::is_generic`].
        Other = GENERIC,
    }
}
