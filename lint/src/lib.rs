//! Checks inline asm against what it declares.
//!
//! A front end of [`inline`] finds the blocks, and a [`Linter`] judges them. [`FileCheck`] does the
//! same for a whole assembly file.
//!
//! ```
//! use asmlens_lint::inline::block::Settings;
//! use asmlens_lint::inline::c::{Extractor, Preprocessed};
//! use asmlens_lint::{Linter, Rule};
//!
//! let text = r#"long f(long a, long b) { asm("mulq %1" : "+a"(a) : "r"(b)); return a; }"#;
//! let settings = Settings::new("x86_64-linux-gnu".parse()?);
//! let extractor = Extractor::new(|path| std::fs::read(path));
//! let unit = extractor.extract(Preprocessed::new("f.i", text), Ok(settings)).unit;
//!
//! let finding = &Linter::new().check(&unit).findings[0];
//! assert_eq!(finding.rule, Rule::MissingClobber);
//! assert_eq!(finding.message, "`rdx` is overwritten but not declared");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Step | Modules |
//! | --- | --- |
//! | Give each operand a stand-in, and print the template | `operands` |
//! | Assemble it, after the blocks whose macros it uses | `assemble`, `listing`, `scope` |
//! | Work out what it owes, and follow control and values through it | `contract`, `analysis` |
//! | Ask each rule, once for all equal blocks | `rules`, `draft`, `verdict` |
//! | Hold whole functions to their conventions | `function` |
//! | Grade each fix by what the asm relies on | `safety` |
//! | Give the findings their places | `linter` |
//! | See what a compiler has made of a fault | `confirm` |

mod analysis;
mod assemble;
#[doc(hidden)]
pub mod confirm;
mod contract;
mod coverage;
mod describe;
mod doubt;
mod draft;
mod file;
mod finding;
mod function;
mod linter;
mod listing;
mod operands;
mod rules;
mod safety;
mod scope;
mod verdict;

pub use asmlens_inline as inline;
pub use confirm::{Evidence, InBuild, Status};
pub use describe::{
    Description, FunctionDescription, InstructionDescription, OperandDescription, abridge,
};
pub use doubt::{Doubt, DoubtKind};
pub use file::FileCheck;
pub use finding::{Finding, Fix, Label, Report, Safety, Severity};
pub use linter::Linter;
pub use rules::{Documentation, Rule};
