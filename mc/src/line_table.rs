//! The directives that build DWARF's line table.

/// `.file "name"` or `.file NUMBER ["directory"] "name"`; also `.cv_file`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct FileEntry {
    /// The number that `.loc` will use. Without one, the directive only names the source file.
    pub number: Option<u32>,
    /// The directory, if given apart.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::serialize::optional_text"))]
    pub directory: Option<Vec<u8>>,
    /// The file's name.
    #[cfg_attr(feature = "serde", serde(serialize_with = "crate::serialize::text"))]
    pub name: Vec<u8>,
}

/// `.loc FILE LINE [COLUMN] [OPTIONS]`; also `.cv_loc`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct LineEntry {
    /// The number of a [`FileEntry`].
    pub file: u32,
    /// The line.
    pub line: u32,
    /// The column, if given. GNU as carries the last one over; LLVM takes 0.
    pub column: Option<u32>,
    /// `is_stmt`, if given. It holds until it is given again.
    pub is_statement: Option<bool>,
    /// `prologue_end`
    pub prologue_end: bool,
    /// `epilogue_begin`
    pub epilogue_begin: bool,
    /// `basic_block`
    pub basic_block: bool,
    /// `discriminator`
    pub discriminator: u32,
    /// Whether `view` is given, which makes a row at once rather than at the next instruction.
    pub has_view: bool,
}
