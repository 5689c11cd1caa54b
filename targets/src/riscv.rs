//! 32-bit and 64-bit RISC-V.

#[cfg(feature = "effects")]
mod effects;
#[cfg(feature = "effects")]
mod machine;
mod parser;
mod register;

#[cfg(feature = "effects")]
pub(crate) use machine::RiscVMachine;
pub(crate) use parser::RiscVParser;
