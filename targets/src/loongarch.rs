//! 64-bit LoongArch.

#[cfg(feature = "effects")]
mod convention;
#[cfg(feature = "effects")]
mod effects;
mod facts;
#[cfg(feature = "effects")]
mod machine;
mod parser;
mod register;

pub(crate) use facts::LOONGARCH64;
#[cfg(feature = "effects")]
pub(crate) use machine::LoongArchMachine;
pub(crate) use parser::LoongArchParser;
