//! 32-bit and 64-bit RISC-V.

#[cfg(feature = "effects")]
mod convention;
mod csr;
#[cfg(feature = "effects")]
mod effects;
#[cfg(feature = "effects")]
mod extensions;
mod facts;
#[cfg(feature = "effects")]
mod machine;
mod parser;
mod register;
#[cfg(feature = "effects")]
mod validate;

pub(crate) use facts::{RISCV32, RISCV64};
#[cfg(feature = "effects")]
pub(crate) use machine::RiscVMachine;
pub(crate) use parser::RiscVParser;
