//! Symbol tables, preserve lists and link repairs for link-time optimisation with asm.
//!
//! | Layer | Items |
//! | --- | --- |
//! | Containers | [`file`](mod@file) tells inputs apart; [`gcc`] reads GCC's LTO objects |
//! | Modules | A [`Reader`] turns any input into [`Module`]s, whose [`Symbol`]s merge the compiler's with those of the asm |
//! | Programs | [`preserve_list`] says what asm names and the optimiser would lose; [`link`] finds a link's hazards and repairs them |
//! | Rewriting | A [`ModuleSet`] protects, internalizes and strips bitcode |
//!
//! ```
//! use asmlens_lto::{Reader, preserve_list};
//!
//! let reader = Reader::default();
//! let mut modules = reader.object("main.o", include_bytes!("../../examples/main.o"))?;
//! modules.extend(reader.object("counter.o", include_bytes!("../../examples/counter.o"))?);
//!
//! let list = preserve_list(&modules);
//! assert_eq!(list[0].name.to_string(), "counter");
//! # Ok::<(), asmlens_lto::Error>(())
//! ```

mod archive;
mod budget;
mod error;
pub mod file;
pub mod gcc;
mod host;
pub mod link;
mod module;
mod name;
mod native;
mod preserve;
mod restrict;
mod runtime;
mod symbol;
mod template;

pub use error::Error;
pub use host::{Breach, Host};
pub use module::{AsmPiece, DumpRequest, Mention, Module, ModuleKind, ReadError, Reader};
pub use name::Name;
pub use preserve::{AsmUse, Preserved, Reason, preserve_list};
pub use restrict::{ModuleSet, RestrictError};
pub use symbol::{Attributes, Definition, Origin, Permissions, Scope, Symbol};
