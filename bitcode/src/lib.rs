//! A reader and writer for LLVM bitcode, from LLVM 5 on. It needs no LLVM.

pub mod bitstream;
mod codes;
mod error;
mod file;
mod module;
#[allow(dead_code)]
mod operands;
#[allow(dead_code)]
mod tree;

pub use error::{Error, ErrorKind, Result};
pub use file::{BitcodeFile, is_bitcode};
pub use module::*;
