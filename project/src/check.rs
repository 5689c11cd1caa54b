//! Checking one input, by its language.

pub(crate) mod assembly;
pub(crate) mod bitcode;
pub(crate) mod c;
mod object;
pub(crate) mod rust;
mod whole_file;

use std::collections::BTreeSet;

use asmlens_inline::block::Block;
use asmlens_lint::Report;

use crate::FileId;
use crate::cache::summary::Extracted;

/// What the linter made of a C or assembly file.
#[derive(Default)]
pub(crate) struct Checked {
    pub(crate) report: Report,
    /// In C.
    pub(crate) blocks: Vec<Block>,
    /// In assembly, the lines of the project's files that survive the preprocessor.
    pub(crate) lines: BTreeSet<(FileId, u32)>,
    /// In C, what the cache needs in order to keep a summary.
    pub(crate) extracted: Option<Extracted>,
}
