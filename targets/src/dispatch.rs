//! What each CPU's parser provides.
//!
//! enum_dispatch needs the trait and the enum in one crate, so the trait is our own, and
//! [`TargetParser`] forwards to it.

use asmlens_asmparser::{Cursor, Dialect, Result, TargetParser};
use enum_dispatch::enum_dispatch;

use crate::{aarch64, arm, generic, loongarch, mips, powerpc, riscv, s390x, x86};

/// One CPU's syntax. All but `dialect` are as in [`TargetParser`].
#[enum_dispatch]
pub(crate) trait Syntax {
    fn dialect(&self) -> Dialect;
    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()>;
    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Option<Result<()>>;
    fn dwarf_register(&mut self, cursor: &mut Cursor<'_>) -> Option<u32>;
}

/// Any CPU's parser. A statement reaches it by a `match`, not a virtual call.
#[enum_dispatch(Syntax)]
#[derive(Debug)]
pub(crate) enum AnyParser {
    X86(x86::X86Parser),
    AArch64(aarch64::AArch64Parser),
    Arm(arm::ArmParser),
    RiscV(riscv::RiscVParser),
    PowerPc(powerpc::PowerPcParser),
    S390x(s390x::S390xParser),
    LoongArch(loongarch::LoongArchParser),
    Mips(mips::MipsParser),
    Generic(generic::GenericParser),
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
