//! Symbol tables, preserve lists and link repairs for link-time optimisation with asm.

mod error;
pub mod file;
pub mod gcc;
pub mod native;
mod symbol;
pub mod template;

pub use error::Error;
pub use symbol::{Attributes, Definition, Name, Origin, Permissions, Scope, Symbol};
