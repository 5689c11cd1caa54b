//! Pairs the directives that open a body with those that close it.

use std::ops::Range;

use super::{ItemKind, SourceFile};

/// A macro, repeat or conditional, from its opening directive to its closing one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Block {
    /// Which of those it is.
    pub kind: BlockKind,
    /// Its bytes, to the end of the file if it is not closed.
    pub range: Range<usize>,
    /// Whether its closing directive comes.
    pub is_closed: bool,
}

/// The kinds of [`Block`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum BlockKind {
    /// `.macro` to `.endm`.
    Macro,
    /// `.rept`, `.irp` or `.irpc` to `.endr`.
    Repeat,
    /// `.if` or its like to `.endif`, with all its arms.
    Conditional,
}

pub(super) fn find(file: &SourceFile<'_>) -> Vec<Block> {
    use BlockKind::{Conditional, Macro, Repeat};
    let mut blocks: Vec<Block> = Vec::new();
    // The assembler counts each kind by itself, so each has its own stack.
    let mut open: [Vec<usize>; 3] = Default::default();
    for item in file.items().iter().filter(|item| item.kind == ItemKind::Directive) {
        let (kind, opens) = match &file.head(item).to_ascii_lowercase()[..] {
            b".macro" => (Macro, true),
            b".endm" | b".endmacro" => (Macro, false),
            b".rept" | b".rep" | b".irp" | b".irpc" | b".irep" | b".irepc" => (Repeat, true),
            b".endr" => (Repeat, false),
            [b'.', b'i', b'f', ..] => (Conditional, true),
            b".endif" | b".endc" => (Conditional, false),
            _ => continue,
        };
        if opens {
            open[kind as usize].push(blocks.len());
            blocks.push(Block { kind, range: item.range.start..file.text.len(), is_closed: false });
        } else if let Some(index) = open[kind as usize].pop() {
            (blocks[index].range.end, blocks[index].is_closed) = (item.range.end, true);
        }
    }
    blocks
}
