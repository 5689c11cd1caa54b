//! 32-bit Arm and Thumb.

#[cfg(feature = "effects")]
mod convention;
#[cfg(feature = "effects")]
mod effects;
#[cfg(feature = "effects")]
mod extensions;
mod facts;
#[cfg(feature = "effects")]
mod machine;
mod mnemonic;
#[cfg(feature = "effects")]
mod mve;
mod parser;
mod register;
#[cfg(feature = "effects")]
mod validate;
mod version;

pub(crate) use facts::ARM;
#[cfg(feature = "effects")]
pub(crate) use machine::ArmMachine;
pub(crate) use parser::ArmParser;
