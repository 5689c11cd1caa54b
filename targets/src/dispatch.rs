//! The one enum that holds any CPU's parser.
//!
//! The parser is generic over it, so a statement reaches its CPU by a `match`, not a virtual call.
//! enum_dispatch needs the trait and the enum in one crate, so the trait is our own, and
//! [`TargetParser`] forwards to it.

use asmlens_asmparser::{Cursor, Dialect, Result, TargetParser};
use enum_dispatch::enum_dispatch;

use crate::aarch64::AArch64Parser;
use crate::arm::ArmParser;
use crate::riscv::RiscVParser;
use crate::x86::X86Parser;
use crate::{Arch, Triple};

/// One CPU's syntax. All but `dialect` are as in [`TargetParser`].
#[enum_dispatch]
pub(crate) trait Syntax {
    fn dialect(&self) -> Dialect;
    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()>;
    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Option<Result<()>>;
    fn dwarf_register(&mut self, cursor: &mut Cursor<'_>) -> Option<u32>;
}

#[enum_dispatch(Syntax)]
#[derive(Debug)]
pub(crate) enum AnyParser {
    AArch64(AArch64Parser),
    Arm(ArmParser),
    X86(X86Parser),
    RiscV(RiscVParser),
}

impl AnyParser {
    pub(crate) fn new(triple: &Triple) -> Self {
        match triple.arch() {
            Arch::X86 | Arch::X86_64 => X86Parser::new(triple).into(),
            Arch::AArch64 => AArch64Parser::new(triple).into(),
            Arch::Arm => ArmParser::new(triple).into(),
            Arch::RiscV32 | Arch::RiscV64 => RiscVParser::new(triple).into(),
        }
    }
}

impl TargetParser for AnyParser {
    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        Syntax::statement(self, cursor)
    }

    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Option<Result<()>> {
        Syntax::directive(self, name, cursor)
    }

    fn dwarf_register(&mut self, cursor: &mut Cursor<'_>) -> Option<u32> {
        Syntax::dwarf_register(self, cursor)
    }
}
