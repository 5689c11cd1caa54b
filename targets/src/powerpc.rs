//! 32-bit and 64-bit PowerPC.

#[cfg(feature = "effects")]
mod convention;
#[cfg(feature = "effects")]
mod effects;
#[cfg(feature = "effects")]
mod encodings;
mod facts;
#[cfg(feature = "effects")]
mod machine;
mod parser;
mod register;
#[cfg(feature = "effects")]
mod rotate;
mod table;
#[cfg(feature = "effects")]
mod validate;

pub(crate) use facts::{POWERPC, POWERPC64};
#[cfg(feature = "effects")]
pub(crate) use machine::PowerPcMachine;
pub(crate) use parser::PowerPcParser;
