//! Why an input could not be read.

/// Why an input could not be read. Errors in its assembly are diagnostics instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The content is of no kind that is read.
    #[error("not bitcode, an object file or an archive")]
    UnknownFormat,
    /// Bitcode is truncated, corrupt, or of a format that is not read.
    #[error(transparent)]
    Bitcode(#[from] asmlens_bitcode::Error),
    /// The module has asm for a CPU that is not supported.
    #[error("cannot read its asm: {0}")]
    Target(#[from] asmlens_targets::UnknownTarget),
    /// The file that a thin archive names cannot be had.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// An object file is truncated or corrupt.
    #[error("corrupt object file: {0}")]
    Object(String),
    /// An archive is truncated or corrupt.
    #[error("corrupt archive: {0}")]
    Archive(String),
    /// The symbols' names share their bytes, and would fill memory if each were copied.
    #[error("its symbols' names pass the limit of {} MiB", crate::symbol::MAX_NAME_BYTES >> 20)]
    Names,
    /// A section of a GCC LTO object is truncated, corrupt, or holds what is not understood.
    #[error("cannot read the GCC LTO section `{section}`: {cause}")]
    GccSection {
        /// The section's name.
        section: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A GCC LTO object comes from a release whose format is not known.
    #[error(
        "the LTO format of GCC {} is not read, only that of GCC {} to {}",
        .0.map_or("9 and older".into(), |major| major.to_string()),
        crate::gcc::VERSIONS.start(),
        crate::gcc::VERSIONS.end()
    )]
    GccVersion(Option<u16>),
}

impl Error {
    pub(crate) fn object(cause: object::Error) -> Self {
        Self::Object(cause.to_string())
    }

    pub(crate) fn archive(cause: object::Error) -> Self {
        Self::Archive(cause.to_string())
    }
}
