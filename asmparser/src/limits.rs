//! Bounds on the work that an input can ask for.

/// The most that the parser will do. Each is far above what real code needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Macro calls and repeats inside one another.
    pub macro_nesting: usize,
    /// Includes inside one another.
    pub include_nesting: usize,
    /// Parentheses and operators inside one another.
    pub expression_depth: usize,
    /// Bytes of text that macros, repeats and includes give in all.
    pub expanded_bytes: usize,
    /// Errors reported before the parser gives up. As many warnings are kept.
    pub errors: usize,
}

impl Limits {
    /// Where GNU as stops too.
    pub const MACRO_NESTING: usize = 100;
    /// Only a file that includes itself comes near this.
    pub const INCLUDE_NESTING: usize = 100;
    /// Low enough that a streamer can walk an expression by recursion.
    pub const EXPRESSION_DEPTH: usize = 1_000;
    /// A few seconds of work.
    pub const EXPANDED_BYTES: usize = 256 << 20;
    /// More than anyone reads.
    pub const ERRORS: usize = 500;
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            macro_nesting: Self::MACRO_NESTING,
            include_nesting: Self::INCLUDE_NESTING,
            expression_depth: Self::EXPRESSION_DEPTH,
            expanded_bytes: Self::EXPANDED_BYTES,
            errors: Self::ERRORS,
        }
    }
}
