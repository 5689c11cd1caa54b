//! Sections.

use std::ops::BitOr;

use crate::{Name, Symbol};

/// One section of a [`Context`](crate::Context).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct SectionId(pub(crate) u32);

impl SectionId {
    /// The text section, where assembly starts.
    pub const TEXT: Self = Self(0);

    /// A small number, counting from 0, for use as an index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A section's properties, in terms that all object formats share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct SectionFlags(u16);

impl SectionFlags {
    /// No flags.
    pub const NONE: Self = Self(0);
    /// Present in the running program.
    pub const ALLOCATED: Self = Self(1);
    /// Writable.
    pub const WRITABLE: Self = Self(1 << 1);
    /// Executable.
    pub const EXECUTABLE: Self = Self(1 << 2);
    /// All zeros, and so takes no room in the file.
    pub const ZEROED: Self = Self(1 << 3);
    /// One copy per thread.
    pub const THREAD_LOCAL: Self = Self(1 << 4);
    /// The linker may merge equal entries.
    pub const MERGEABLE: Self = Self(1 << 5);
    /// The entries are strings.
    pub const STRINGS: Self = Self(1 << 6);
    /// The linker keeps it, even if nothing refers to it.
    pub const RETAINED: Self = Self(1 << 7);
    /// The linker leaves it out.
    pub const EXCLUDED: Self = Self(1 << 8);
    /// The linker keeps one copy among those of its group or name.
    pub const COMDAT: Self = Self(1 << 9);
    /// Flags for code.
    pub const CODE: Self = Self(Self::ALLOCATED.0 | Self::EXECUTABLE.0);
    /// Flags for writable data.
    pub const DATA: Self = Self(Self::ALLOCATED.0 | Self::WRITABLE.0);

    /// Whether all of `flags` are set.
    pub fn contains(self, flags: Self) -> bool {
        self.0 & flags.0 == flags.0
    }

    /// These flags, less `flags`.
    #[must_use]
    pub fn without(self, flags: Self) -> Self {
        Self(self.0 & !flags.0)
    }
}

impl BitOr for SectionFlags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What a section holds, going by its flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum SectionKind {
    /// Instructions.
    Code,
    /// Writable data.
    Data,
    /// Read-only data.
    ReadOnly,
    /// Data that starts as zeros.
    Zeroed,
    /// Nothing that is loaded: debug info, notes, comments.
    Metadata,
}

/// A section. Its name, group and unique number together identify it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Section {
    /// The name. On Mach-O it starts with the segment: `__TEXT,__text`.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::serialize::text"))]
    pub name: Vec<u8>,
    /// Its properties.
    pub flags: SectionFlags,
    /// The signature of its ELF group, or its COFF comdat symbol.
    pub group: Option<Symbol>,
    /// The number that tells it from others of the same name.
    pub unique: Option<u32>,
}

impl Section {
    /// A section outside any group.
    pub fn new(name: impl Into<Vec<u8>>, flags: SectionFlags) -> Self {
        Self { name: name.into(), flags, group: None, unique: None }
    }

    /// The name, for display and comparison.
    pub fn name(&self) -> Name<'_> {
        Name(&self.name)
    }

    /// What it holds.
    pub fn kind(&self) -> SectionKind {
        match self.flags {
            flags if flags.contains(SectionFlags::EXECUTABLE) => SectionKind::Code,
            flags if flags.contains(SectionFlags::ZEROED) => SectionKind::Zeroed,
            flags if !flags.contains(SectionFlags::ALLOCATED) => SectionKind::Metadata,
            flags if flags.contains(SectionFlags::WRITABLE) => SectionKind::Data,
            _ => SectionKind::ReadOnly,
        }
    }
}

/// How the current section came to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum SectionChange {
    /// `.section`, `.text`, `.subsection` and their like.
    Switch,
    /// `.pushsection`
    Push,
    /// `.popsection`
    Pop,
    /// `.previous`
    Previous,
}
