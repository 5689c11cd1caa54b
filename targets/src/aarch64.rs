//! 64-bit Arm.

#[cfg(feature = "effects")]
mod convention;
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
mod vector;

pub(crate) use facts::AARCH64;
#[cfg(feature = "effects")]
pub(crate) use machine::AArch64Machine;
pub(crate) use parser::AArch64Parser;
