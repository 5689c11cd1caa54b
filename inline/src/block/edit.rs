//! Changes to a block: first in the abstract, then as text.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::Promise;

/// A change to a block, which its [`Origin`](super::Origin) turns into text.
///
/// Indices are those of the block before any edit. Edits that renumber C operands leave it to the
/// origin to renumber the template and the ties.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Edit {
    /// Declares a register, `memory` or `cc` as changed. In Rust: `out("name") _`.
    /// Basic asm becomes extended, so its `%` must be doubled.
    AddClobber(String),
    /// Adds `clobber_abi("name")`.
    AddClobberAbi(String),
    /// Adds `&` to an output; `lateout` becomes `out`, and `inlateout` becomes `inout`.
    MakeEarlyClobber(usize),
    /// Lets the block read an output: `=` becomes `+`, and `out` becomes `inout`.
    MakeReadWrite(usize),
    /// Lets the block change an input, without changing the program's variable. In Rust:
    /// `inout(..) x => _`. In C: an early-clobber output to a scratch variable, tied to the input.
    MakeInputScratch(usize),
    /// Moves a C memory input to the outputs, with `+`.
    MakeInputReadWrite(usize),
    /// Keeps an operand that may have any general register out of `r0`, where that cannot be a base:
    /// `r` becomes `b` or `a`, and `reg` becomes `reg_nonzero` or `reg_addr`.
    MakeBase(usize),
    /// Adds `volatile`, or an option.
    AddPromise(Promise),
    /// Drops an option, and `options()` with its last.
    RemovePromise(Promise),
    /// Replaces bytes of the template's text; an empty range inserts.
    ReplaceTemplate {
        /// Bytes of [`Template::text`](super::Template::text).
        range: Range<usize>,
        /// Template text, not yet escaped for a string literal.
        text: String,
    },
    /// Adds a line of assembly at the end of the template.
    AppendLine(String),
}

/// A change to a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TextEdit {
    /// The file.
    pub path: Arc<Path>,
    /// The bytes to replace.
    pub bytes: Range<usize>,
    /// What replaces them.
    pub text: String,
}
