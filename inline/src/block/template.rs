//! The assembly text of a block, split at its placeholders.

use std::ops::Range;

/// A template, as the compiler sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Template {
    /// The strings joined (by newlines in Rust) and unescaped, with `%0` or `{x}` still in place.
    /// [`Place::Template`](super::Place::Template) counts bytes of this text.
    pub text: String,
    /// What goes to the assembler, in order. Text that no piece covers is dropped: the first half
    /// of `%%` or `{{`, and the other dialect in `{att|intel}`.
    pub pieces: Vec<Piece>,
}

impl Template {
    /// A template without placeholders: basic asm, or Rust's `raw`.
    pub fn verbatim(text: impl Into<String>) -> Self {
        let text = text.into();
        let pieces = vec![Piece { range: 0..text.len(), kind: PieceKind::Text }];
        Self { text, pieces }
    }
}

/// A stretch of a template.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    /// Its bytes in [`Template::text`].
    pub range: Range<usize>,
    /// What the compiler puts there.
    pub kind: PieceKind,
}

/// What the compiler prints for a [`Piece`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PieceKind {
    /// The text itself.
    Text,
    /// Other text, as for LLVM's `${:comment}`.
    Replaced(String),
    /// An operand: `%k1`, `%l[done]`, `{x:e}`.
    Operand {
        /// Its index in [`Asm::operands`](super::Asm::operands), which for a C label leaves out
        /// the hidden inputs of `+` operands.
        index: usize,
        /// The modifier letter.
        modifier: Option<char>,
    },
    /// `%=`: a number unique to each copy of the block.
    UniqueNumber,
}
