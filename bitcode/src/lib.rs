//! A reader and writer for LLVM bitcode, from LLVM 5 on. It needs no LLVM.

pub mod bitstream;
mod codes;
mod error;
mod file;
mod module;
mod operands;

pub use error::{Error, ErrorKind, Result};
pub use file::{BitcodeFile, is_bitcode};
pub use module::*;
