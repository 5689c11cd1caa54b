//! A symbol as the linker sees it.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

/// The most that the names in one module's table may come to.
pub(crate) const MAX_NAME_BYTES: usize = 256 << 20;

/// A symbol's name as the linker spells it. Any bytes may occur. Clones are cheap.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name(Arc<[u8]>);

impl Name {
    /// The name without a version: `f` for `f@V1` and `f@@V2`. This holds for ELF only.
    pub fn unversioned(&self) -> &[u8] {
        memchr::memchr(b'@', self).map_or(self, |at| &self[..at])
    }
}

impl From<&[u8]> for Name {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl From<Vec<u8>> for Name {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl Deref for Name {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Borrow<[u8]> for Name {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

/// Invalid UTF-8 shows as U+FFFD.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(self))
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.escape_ascii())
    }
}

/// Whether a symbol is defined, and how firmly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    /// Defined; a second definition is an error.
    Regular,
    /// A common symbol, merged with others of its name.
    Tentative,
    /// Defined, unless another module's definition wins.
    Weak,
    /// Needed from another module.
    Undefined,
    /// Null, unless another module defines it.
    WeakUndefined,
}

impl Definition {
    /// Whether the module has a definition.
    pub fn is_defined(self) -> bool {
        !matches!(self, Self::Undefined | Self::WeakUndefined)
    }

    /// The name that output uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Regular => "regular",
            Self::Tentative => "tentative",
            Self::Weak => "weak",
            Self::Undefined => "undefined",
            Self::WeakUndefined => "weak-undefined",
        }
    }
}

/// From where a symbol can be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// Its own module only.
    Internal,
    /// The program or shared library that it is linked into.
    Hidden,
    /// Everywhere, but it cannot be interposed.
    Protected,
    /// Everywhere.
    Default,
    /// Everywhere, though the linker may hide it: every user has a copy, and none takes its address.
    DefaultCanBeHidden,
}

impl Scope {
    /// The name that output uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Internal => "internal",
            Self::Hidden => "hidden",
            Self::Protected => "protected",
            Self::Default => "default",
            Self::DefaultCanBeHidden => "default-can-be-hidden",
        }
    }
}

/// What kind of memory a definition lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Permissions {
    /// Executable.
    Code,
    /// Writable.
    Data,
    /// Neither.
    ReadOnly,
}

impl Permissions {
    /// The name that output uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Data => "data",
            Self::ReadOnly => "read-only",
        }
    }
}

/// What link-time optimisation knows of a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Attributes {
    /// Whether it is defined, and how firmly.
    pub definition: Definition,
    /// From where it can be seen.
    pub scope: Scope,
    /// `None` for an undefined symbol, and for a mere number.
    pub permissions: Option<Permissions>,
    /// In bytes, where the input states it.
    pub alignment: Option<u64>,
    /// Whether it lies in a group that the linker keeps one copy of.
    pub comdat: bool,
    /// Whether it is another name for some symbol.
    pub alias: bool,
}

impl Attributes {
    /// Attributes with nothing else known.
    pub fn new(definition: Definition, scope: Scope) -> Self {
        Self { definition, scope, permissions: None, alignment: None, comdat: false, alias: false }
    }
}

/// What put a symbol into a module's table: its definition, or else its first mention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Origin {
    /// The compiler's intermediate representation.
    Ir,
    /// Assembly text, which the optimiser cannot see into.
    Asm,
    /// The symbol table of a machine-code object.
    Object,
}

impl Origin {
    /// The name that output uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ir => "ir",
            Self::Asm => "asm",
            Self::Object => "object",
        }
    }
}

/// A row of a module's symbol table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol {
    /// The name, mangled as the linker sees it.
    pub name: Name,
    /// What link-time optimisation knows of it.
    pub attributes: Attributes,
    /// The letter that `llvm-nm` prints for it.
    pub letter: char,
    /// What put it into the table.
    pub origin: Origin,
    /// The section that it is defined in, where the input says so.
    pub section: Option<Name>,
    /// The size of a common symbol.
    pub common_size: Option<u64>,
    /// The symbol that an alias stands for, where the input says so.
    pub alias_of: Option<Name>,
    /// Whether `llvm.used` or `llvm.compiler.used` lists it, so that the optimiser leaves it alone.
    pub marked_used: bool,
}

impl Symbol {
    pub(crate) fn new(name: Name, attributes: Attributes, letter: char, origin: Origin) -> Self {
        let (section, common_size, alias_of, marked_used) = (None, None, None, false);
        Self { name, attributes, letter, origin, section, common_size, alias_of, marked_used }
    }

    /// Takes the size of its names from `room`, which starts at about [`MAX_NAME_BYTES`].
    pub(crate) fn within(self, room: &mut usize) -> Result<Self, crate::Error> {
        let names = [Some(&self.name), self.section.as_ref(), self.alias_of.as_ref()];
        let size = names.into_iter().flatten().map(|name| name.len()).sum();
        *room = room.checked_sub(size).ok_or(crate::Error::Names)?;
        Ok(self)
    }

    /// Whether the module has a definition.
    pub fn is_defined(&self) -> bool {
        self.attributes.definition.is_defined()
    }

    /// Whether other modules can see it.
    pub fn is_external(&self) -> bool {
        self.attributes.scope != Scope::Internal
    }
}
