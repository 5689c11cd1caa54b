//! The GNU assembler's language, apart from any CPU's instructions.
//!
//! Most programs want `asmlens-targets`, which joins this parser to a CPU and re-exports it.
//!
//! | Layer | Items |
//! | --- | --- |
//! | Tokens | [`Token`], read through a [`Cursor`], as the CPU's [`Dialect`] says |
//! | Source as typed | [`syntax`]: every byte of a file, before any expansion |
//! | Expansion | Macros, repeats, conditionals and includes, within [`Limits`], with files from a [`Loader`] |
//! | Directives | Those that all object formats share, then those of ELF, Mach-O or COFF |
//! | Instructions | Left to a [`TargetParser`] |
//! | Whole inputs | [`Parser`] drives the rest, and reports to a [`Streamer`](asmlens_mc::Streamer) |
//!
//! ```
//! use asmlens_asmparser::{Cursor, Dialect, Parser, Result, TargetParser};
//! use asmlens_mc::{ObjectFormat, Printer};
//!
//! /// A CPU with one instruction.
//! struct Idle;
//!
//! impl TargetParser for Idle {
//!     fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
//!         if cursor.eat_word("nop") { Ok(()) } else { Err(cursor.expected("`nop`")) }
//!     }
//! }
//!
//! let mut parser = Parser::new(ObjectFormat::Elf, Dialect::default());
//! let mut printer = Printer::new(Vec::new());
//! parser.feed("idle.s", ".rept 2; nop; .endr", &mut Idle, &mut printer);
//! parser.finish();
//!
//! assert!(parser.diagnostics().is_empty());
//! assert_eq!(printer.finish().unwrap(), b"\tnop\n\tnop\n");
//! ```

mod binary;
mod bytes;
mod cursor;
mod directives;
mod layout;
mod limits;
mod loader;
mod macros;
mod parser;
mod state;
pub mod syntax;
mod target;
mod token;

pub use bytes::name_length;
pub use cursor::{Checkpoint, Cursor, Operator};
pub use directives::{Overrides, directive_names};
pub use limits::Limits;
pub use loader::{File, Loader, SearchPath};
pub use parser::Parser;
pub use target::{Dialect, TargetParser};
pub use token::Token;

/// What reading part of a statement gives. An error costs that statement, and no more.
pub type Result<T> = std::result::Result<T, Box<asmlens_mc::Diagnostic>>;
