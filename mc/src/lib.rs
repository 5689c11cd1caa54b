//! What an assembly parser reports, and the [`Streamer`] trait that it reports to.
//!
//! This crate knows no syntax and no CPU. To parse text, use `asmlens-targets`, which re-exports it.
//!
//! | Layer | Items |
//! | --- | --- |
//! | Text | [`Span`], [`SourceMap`], [`Diagnostic`] |
//! | Values | [`Symbol`], [`Section`], [`Expr`], [`Instruction`], [`Data`], [`Cfi`] |
//! | State | [`Context`] holds the symbols, sections and text, and evaluates expressions |
//! | Events | [`Streamer`], with a method for each; [`Event`] is the same as an owned value |
//! | Consumers | [`Recorder`] builds the symbol table; [`Printer`] writes the expanded text; [`module_info`] collects lines, frames and handlers |
//!
//! ```
//! use asmlens_mc::{Attribute, Context, ObjectFormat, Recorder, Span, Streamer, SymbolState};
//!
//! // What a parser does on meeting `.weak hook`.
//! let mut context = Context::new(ObjectFormat::Elf);
//! let mut recorder = Recorder::default();
//! let hook = context.intern(b"hook", Span::NONE);
//! recorder.attribute(&context, hook, Attribute::Weak, Span::NONE);
//!
//! assert_eq!(recorder.state(hook), SymbolState::UndefinedWeak);
//! ```

mod byte_order;
mod cfi;
mod contents;
mod context;
mod data;
mod diagnostic;
mod encoding;
mod evaluate;
mod event;
mod expr;
mod instruction;
mod interner;
mod line_index;
mod line_table;
pub mod module_info;
mod name;
mod path;
mod printer;
mod recorder;
mod section;
#[cfg(feature = "serde")]
mod serialize;
mod source;
mod streamer;
mod symbol;

pub use byte_order::ByteOrder;
pub use cfi::Cfi;
pub use contents::Contents;
pub use context::{Context, Flavor, ObjectFormat};
pub use data::Data;
pub use diagnostic::{Cause, Diagnostic, Severity};
pub use encoding::{has_only_carriage_returns, wide_encoding, without_byte_order_mark};
pub use evaluate::{EvaluationError, Value};
pub use event::{Event, Statement, Statements};
pub use expr::{BinaryOp, Expr, SymbolRef, UnaryOp};
pub use instruction::{
    Indexing, Instruction, Memory, Mode, Operand, OperandKind, Register, RegisterList, Shift,
};
pub use line_index::LineIndex;
pub use line_table::{FileEntry, LineEntry};
pub use name::{Name, Word};
#[doc(hidden)]
pub use path::normalize_path;
pub use printer::Printer;
pub use recorder::{RecordedSymbol, Recorder, SymbolState};
pub use section::{Section, SectionChange, SectionFlags, SectionId, SectionKind};
pub use source::{Expansion, FileId, Location, Original, Pattern, Place, SourceMap, Span, Text};
pub use streamer::Streamer;
pub use symbol::{
    Attribute, Common, Definition, Position, Symbol, SymbolType, Version, VersionAction, Visibility,
};
