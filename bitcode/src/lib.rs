//! A reader and writer for LLVM bitcode, from LLVM 5 on. It needs no LLVM.
//!
//! There are two parts, both borrowing their input:
//!
//! - [`BitcodeFile`] and [`Module`] are the IR as a linker sees it: globals, comdats and asm.
//!   Function bodies, constants and metadata are decoded only when something asks for them.
//! - [`Edits`] lists changes to a module, and [`BitcodeFile::write`] makes them.
//!
//! ```no_run
//! use asmlens_bitcode::{BitcodeFile, Edits, StripMode};
//!
//! let bytes = std::fs::read("in.bc")?;
//! let file = BitcodeFile::parse(&bytes)?;
//! let mut edits = Edits::default();
//! if let Some(handler) = file.modules[0].find_global(b"handler") {
//!     edits.protect(handler);
//! }
//! edits.strip(StripMode::Debug);
//! std::fs::write("out.bc", file.write(&[edits])?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Reachable so that the project's tests can forge files. It may change in any release.
#[doc(hidden)]
pub mod bitstream;
mod codes;
mod edit;
mod error;
mod file;
mod module;
mod numbering;
mod operands;
mod tree;
mod write;

pub use edit::{Edits, StripMode};
pub use error::{Error, ErrorKind, Result};
pub use file::{BitcodeFile, is_bitcode};
pub use module::*;
