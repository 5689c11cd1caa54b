//! 32-bit and 64-bit x86.

#[cfg(feature = "effects")]
mod convention;
#[cfg(feature = "effects")]
mod effects;
#[cfg(feature = "effects")]
mod extensions;
mod facts;
#[cfg(feature = "effects")]
mod machine;
#[cfg(feature = "effects")]
mod matcher;
mod parser;
mod register;
#[cfg(feature = "effects")]
mod validate;

pub(crate) use facts::{X86, X86_64};
#[cfg(feature = "effects")]
pub(crate) use machine::X86Machine;
#[cfg(feature = "effects")]
pub use matcher::{Encoding, encode};
pub(crate) use parser::X86Parser;
