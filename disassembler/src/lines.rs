//! The source line of each address. Only messages need it, so a damaged table is read as far as it goes.

mod codeview;
mod dwarf;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::image::Image;

/// A line of a source file, as debug info names it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine {
    /// The file, perhaps relative to where the assembler ran.
    pub path: Arc<Path>,
    /// Where that was, if it is recorded. NASM records the folder of the source instead.
    pub folder: Option<Arc<Path>>,
    /// From 1.
    pub line: u32,
}

/// The line from each address on; `None` where a run of rows ends.
pub(crate) type Lines = BTreeMap<u64, Option<SourceLine>>;

pub(crate) fn read(image: &Image) -> Lines {
    let mut lines = Lines::new();
    _ = dwarf::read(image, &mut lines);
    codeview::read(image, &mut lines);
    lines
}
