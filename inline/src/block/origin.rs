//! The way back from a block to the source that the user wrote.

use std::fmt::Debug;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::{Edit, Promise, Signature, TextEdit};

/// What a front end knows about where a block came from.
pub trait Origin: Debug + Send + Sync {
    /// Where the user wrote `place`, through any macros. Falls back on the nearest thing that it
    /// can find, and last on the statement.
    fn locate(&self, place: &Place) -> Location;

    /// The file and line that gave the statement, without tracing any macro. Unlike
    /// [`locate`](Self::locate), it is cheap enough to ask of every block.
    fn line(&self) -> Option<(Arc<Path>, u32)> {
        None
    }

    /// The function or static that `name` means in the source around the block.
    fn item(&self, _name: &str) -> Option<Item> {
        None
    }

    /// For file-scope asm, how its translation unit or crate declares the function that links as
    /// `name`, which comes without the target's prefix.
    fn signature(&self, _name: &str) -> Option<Signature> {
        None
    }

    /// A number that the blocks of one function share, and no others in their unit.
    fn function(&self) -> Option<usize> {
        None
    }

    /// Whether the block is in a `static inline` function that its unit never mentions, and so
    /// does not reach the assembler.
    fn is_in_unused_function(&self) -> bool {
        false
    }

    /// A change, for trial compiles only, that has the compiler generate code for the function
    /// around the block even if nothing calls it; `None` if it always does.
    fn force_code_generation(&self) -> Option<TextEdit> {
        None
    }

    /// Words that identify the block where [`locate`](Self::locate) cannot point at its text.
    fn context(&self) -> Option<String> {
        None
    }

    /// The changes to the user's files that make all of `edits`, in the user's own formatting;
    /// `None` if one cannot be made safely, as inside a macro with other uses.
    fn rewrite(&self, _edits: &[Edit]) -> Option<Vec<TextEdit>> {
        None
    }
}

/// A part of a block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Place {
    /// The `asm` keyword or macro name.
    Statement,
    /// Bytes of [`Template::text`](super::Template::text).
    Template(Range<usize>),
    /// An operand, by index.
    Operand(usize),
    /// One entry of the clobber list, by index.
    Clobber(usize),
    /// The clobber list (in Rust, the operands); if there is none, where it would go.
    Clobbers,
    /// A `clobber_abi`, by index.
    ClobberAbi(usize),
    /// A qualifier or option.
    Promise(Promise),
}

/// A stretch of a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Location {
    /// The file.
    pub path: Arc<Path>,
    /// The line where it starts, from 1; 0 if unknown.
    pub line: u32,
    /// The column where it starts, in characters from 1; 0 if unknown.
    pub column: u32,
    /// Its bytes in the file as it is on disk, if the file could be read.
    pub bytes: Option<Range<usize>>,
    /// Where the macro that holds this text was used, if it is in one.
    pub expanded_at: Option<Box<Location>>,
}

impl Location {
    /// A position whose bytes are not known.
    pub fn new(path: impl Into<Arc<Path>>, line: u32, column: u32) -> Self {
        Self { path: path.into(), line, column, bytes: None, expanded_at: None }
    }
}

/// An origin that knows one position for the whole block, as debug info does.
impl Origin for Location {
    fn locate(&self, _: &Place) -> Location {
        self.clone()
    }
}

/// A function or static of the surrounding program.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Item {
    /// What it is.
    pub kind: ItemKind,
    /// Whether asm can count on its name.
    pub linkage: Linkage,
    /// For a function, its declared calling convention, by Rust's name or else by that of the
    /// attribute: `C`, `win64`, `Rust`, `preserve_most`. A naked function has none.
    pub convention: Option<String>,
    /// Where it is defined, or else declared.
    pub location: Location,
}

/// A sort of [`Item`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ItemKind {
    /// A function with a body, so one that follows the usual calling convention.
    Function,
    /// A function that is only declared, or is naked.
    ForeignFunction,
    /// A variable.
    Variable,
    /// A variable that never changes: `const` in C, a plain `static` in Rust.
    Constant,
}

/// Whether an item is sure to reach the assembler under its own name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Linkage {
    /// It is: external, `used`, or `no_mangle`.
    Stable,
    /// It is `static`, and may be dropped or renamed.
    Private {
        /// Whether code outside asm text mentions it.
        referenced: bool,
    },
    /// Its symbol has another name: Rust and C++ mangle it, and C numbers a function's statics.
    Mangled,
}
