//! Symbols, and what directives say about them.

use crate::{Expr, SectionId};

/// An interned symbol. [`Context::name`](crate::Context::name) gives its name.
///
/// Each definition of a numeric label such as `1:` is a symbol of its own, and `1b` and `1f`
/// arrive already resolved to the right one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Symbol(pub(crate) u32);

impl Symbol {
    /// A small number, counting from 0, for use as an index.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A place in a section.
///
/// A fragment is a run of bytes whose sizes are all known. Whatever has an unknown size, such as a
/// jump or an alignment, ends it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Position {
    /// The section.
    pub section: SectionId,
    /// The fragment, numbered across all sections.
    pub fragment: u32,
    /// Bytes from the fragment's start.
    pub offset: u64,
}

/// What a symbol stands for, so far.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Definition<'a> {
    /// Nothing yet.
    Undefined,
    /// A place.
    Label(Position),
    /// The value of an assignment.
    Equated(&'a Expr),
    /// Storage that the linker will allocate.
    Common,
}

/// What a directive says about a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Attribute {
    /// `.globl`, or a COFF storage class of 2.
    Global,
    /// `.weak`, `.weak_reference` or `.weak_definition`.
    Weak,
    /// `.local`.
    Local,
    /// `.hidden` and its like, or `.private_extern`.
    Visibility(Visibility),
    /// `.type`, `.thumb_func`, or the type in a COFF `.def`.
    Type(SymbolType),
    /// `.no_dead_strip`.
    NoDeadStrip,
    /// Anything else that puts the name in the symbol table, such as `.alt_entry`.
    Other,
}

/// Who may see a global symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Visibility {
    /// Everyone.
    #[default]
    Default,
    /// Everyone, but nobody can replace it.
    Protected,
    /// Only the linked image that holds it.
    Hidden,
    /// Hidden, and never called from outside, even through a pointer.
    Internal,
}

/// What kind of thing a symbol names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum SymbolType {
    /// Not said.
    #[default]
    None,
    /// Data.
    Object,
    /// Code.
    Function,
    /// A resolver that picks a function at load time.
    IndirectFunction,
    /// Thread-local data.
    ThreadLocal,
    /// Data of which a process has one copy.
    UniqueObject,
}

/// Zeroed storage: `.comm`, `.lcomm`, `.zerofill` or `.tbss`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Common {
    /// The size in bytes.
    pub size: u64,
    /// The alignment in bytes, if stated.
    pub alignment: Option<u64>,
    /// Where the assembler puts it. `None` leaves it to the linker, and makes the symbol global.
    pub section: Option<SectionId>,
}

/// `.symver symbol, name@VERSION`
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Version {
    /// The versioned name as written, with its `@`, `@@` or `@@@`.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::serialize::text"))]
    pub name: Vec<u8>,
    /// What becomes of the original symbol.
    pub action: VersionAction,
}

/// The third argument of `.symver`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum VersionAction {
    /// The original symbol stays as it is.
    #[default]
    Keep,
    /// It becomes local.
    Local,
    /// It becomes hidden.
    Hidden,
    /// It leaves the symbol table.
    Remove,
}
