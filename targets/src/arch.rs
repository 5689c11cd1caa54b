//! The list of CPUs: the one place outside its folder that names each.

use asmlens_asmparser::{Cursor, Dialect, Result, TargetParser};

use crate::Triple;
use crate::cpu::Cpu;
use crate::dispatch::Syntax;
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
            /// Every CPU.
            #[doc(hidden)]
            pub const ALL: &[Self] = &[$($(Self::$variant,)+)+];

            /// The facts about this CPU.
            #[doc(hidden)]
            pub fn cpu(self) -> &'static Cpu {
                match self {
                    $($(Self::$variant => &crate::$folder::$facts,)+)+
                }
            }
        }

        /// Any CPU's parser. A statement reaches it by a `match`, not a virtual call.
        #[derive(Debug)]
        #[allow(clippy::enum_variant_names)]
        pub(crate) enum AnyParser {
            $($parser(crate::$folder::$parser),)+
        }

        impl AnyParser {
            pub(crate) fn new(target: &Triple) -> Self {
                match target.arch() {
                    $($(Arch::$variant)|+ => Self::$parser(crate::$folder::$parser::new(target)),)+
                }
            }

            pub(crate) fn dialect(&self) -> Dialect {
                match self {
                    $(Self::$parser(it) => Syntax::dialect(it),)+
                }
            }
        }

        impl TargetParser for AnyParser {
            fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
                match self {
                    $(Self::$parser(it) => Syntax::statement(it, cursor),)+
                }
            }

            fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Option<Result<()>> {
                match self {
                    $(Self::$parser(it) => Syntax::directive(it, name, cursor),)+
                }
            }

            fn dwarf_register(&mut self, cursor: &mut Cursor<'_>) -> Option<u32> {
                match self {
                    $(Self::$parser(it) => Syntax::dwarf_register(it, cursor),)+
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
}
