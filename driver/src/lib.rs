//! The command lines of GCC and clang.
//!
//! | Module | Job |
//! | --- | --- |
//! | [`flags`] | Splits a command into options with their values, and drops those that write files |
//! | [`launcher`] | Finds the compiler behind `ccache`, `env` and the like |
//! | [`response`] | Reads and writes `@FILE` |
//! | [`Compilation`] | Preprocesses or compiles one file of a build, and writes nothing in the build |
//! | [`process`] | The child processes and temporary folders that a signal must not leave behind |
//!
//! A word is anything that gives bytes, such as a `String` or a `Vec<u8>`.

mod compilation;
pub mod flags;
pub mod launcher;
pub mod process;
pub mod response;

pub use compilation::{Compilation, Description};
