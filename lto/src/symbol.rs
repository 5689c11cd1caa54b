//! A symbol as the linker sees it.

use std::num::NonZeroU64;

use crate::Name;

/// The most that the names in one module's table may come to.
pub(crate) const MAX_NAME_BYTES: usize = 256 << 20;

/// Whether a symbol is defined, and how firmly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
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
#[non_exhaustive]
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
#[non_exhaustive]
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
    pub alignment: Option<NonZeroU64>,
    /// Whether it lies in a group that the linker keeps one copy of.
    pub comdat: bool,
    /// Whether it is another name for some symbol.
    pub alias: bool,
}

impl Attributes {
    /// Attributes with nothing else known.
    pub(crate) fn new(definition: Definition, scope: Scope) -> Self {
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
    /// Whether `llvm.used` or `llvm.compiler.used` lists it, so that the optimiser leaves it alone.
    pub marked_used: bool,
    rare: Option<Box<Rare>>,
}

/// What few symbols have, kept apart so that a table of millions stays small.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Rare {
    common_size: Option<u64>,
    alias_of: Option<Name>,
}

impl Symbol {
    pub(crate) fn new(name: Name, attributes: Attributes, letter: char, origin: Origin) -> Self {
        Self { name, attributes, letter, origin, section: None, marked_used: false, rare: None }
    }

    /// The size of a common symbol.
    pub fn common_size(&self) -> Option<u64> {
        self.rare.as_ref()?.common_size
    }

    /// The symbol that an alias stands for, where the input says so.
    pub fn alias_of(&self) -> Option<&Name> {
        self.rare.as_ref()?.alias_of.as_ref()
    }

    pub(crate) fn set_common_size(&mut self, size: u64) {
        self.rare.get_or_insert_default().common_size = Some(size);
    }

    pub(crate) fn set_alias_of(&mut self, original: Name) {
        self.rare.get_or_insert_default().alias_of = Some(original);
    }

    /// Takes the size of its names from `room`, which starts at about [`MAX_NAME_BYTES`].
    pub(crate) fn within(self, room: &mut usize) -> Result<Self, crate::Error> {
        let names = [Some(&self.name), self.section.as_ref(), self.alias_of()];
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
