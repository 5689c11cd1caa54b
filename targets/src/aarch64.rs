//! 64-bit Arm.

#[cfg(feature = "effects")]
mod effects;
#[cfg(feature = "effects")]
mod machine;
mod parser;
mod register;
mod vector;

#[cfg(feature = "effects")]
pub(crate) use machine::AArch64Machine;
pub(crate) use parser::AArch64Parser;
