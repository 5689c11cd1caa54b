//! MIPS, with the o32, n32 and n64 ABIs.

#[cfg(feature = "effects")]
mod convention;
#[cfg(feature = "effects")]
mod effects;
mod facts;
#[cfg(feature = "effects")]
mod machine;
mod parser;
mod register;

pub(crate) use facts::{MIPS, MIPS64};
#[cfg(feature = "effects")]
pub(crate) use machine::MipsMachine;
pub(crate) use parser::MipsParser;

use crate::{Arch, Triple};

/// The ABI, which decides the registers' names and what is done about `$gp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Abi {
    O32,
    N32,
    N64,
}

impl Abi {
    fn of(target: &Triple) -> Self {
        match target.arch() {
            Arch::Mips => Self::O32,
            _ if target.as_str().ends_with("n32") || target.cpu_name().contains("n32") => Self::N32,
            _ => Self::N64,
        }
    }

    fn pointer_size(self) -> u8 {
        if self == Self::N64 { 8 } else { 4 }
    }
}
