//! Finds inline asm in C, C++, Rust and LLVM bitcode.
//!
//! Each front end turns one input into a [`block::Unit`]: its asm statements as language-neutral
//! [`block::Block`]s, and those that it had to skip.

#[cfg(feature = "bitcode")]
pub mod bitcode;
pub mod block;
pub mod c;
#[cfg(feature = "rust")]
pub mod rust;
pub mod template;

pub use asmlens_targets as targets;
