//! Any other CPU. Its macros, labels and directives are read as usual, and its instructions only for
//! the names in them.

mod facts;
#[cfg(feature = "effects")]
mod machine;
mod parser;
mod rows;

pub(crate) use facts::GENERIC;
#[cfg(feature = "effects")]
pub(crate) use machine::GenericMachine;
pub(crate) use parser::GenericParser;
pub(crate) use rows::names;
