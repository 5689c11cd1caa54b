//! Checks inline asm against what it declares.

mod file;
mod finding;
mod linter;
mod rules;

pub use file::FileCheck;
pub use finding::{Finding, Fix, Label, Report, Safety, Severity};
pub use linter::Linter;
pub use rules::{Documentation, Rule};
