//! IBM Z, with 64-bit addresses.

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
mod table;

pub(crate) use facts::S390X;
#[cfg(feature = "effects")]
pub(crate) use machine::S390xMachine;
pub(crate) use parser::S390xParser;
