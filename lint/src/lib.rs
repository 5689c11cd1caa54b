//! Checks inline asm against what it declares.

mod analysis;
mod assemble;
mod coverage;
mod describe;
mod draft;
mod file;
mod finding;
mod flow;
mod linter;
mod listing;
mod operands;
mod rules;
mod scope;
mod verdict;

pub use describe::{Description, InstructionDescription, OperandDescription};
pub use file::FileCheck;
pub use finding::{Finding, Fix, Label, Report, Safety, Severity};
pub use linter::Linter;
pub use rules::{Documentation, Rule};
