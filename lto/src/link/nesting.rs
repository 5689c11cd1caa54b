//! Keeps files that name other files from doing so without end: response files, lists and scripts.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::{Host, Warning};

const MAX_DEPTH: usize = 64;
/// How much text may be read a second time. A few files that each name the next one twice would
/// otherwise make billions of inputs.
const MAX_REPEATED_BYTES: usize = 2 << 20;
/// What reading even an empty file counts as.
const MIN_FILE_BYTES: usize = 128;

#[derive(Clone, Debug, Default)]
pub(super) struct Nesting {
    /// The files that are being read, outermost first.
    open: Vec<PathBuf>,
    seen: FxHashSet<PathBuf>,
    repeated_bytes: usize,
    has_given_up: bool,
}

impl Nesting {
    /// Starts on a file of `size` bytes. After an error, what is left of the open files is to be
    /// passed over.
    pub(super) fn enter(
        &mut self,
        host: &dyn Host,
        path: &Path,
        size: usize,
    ) -> Result<(), Warning> {
        let file = host.canonical(path).unwrap_or_else(|| path.into());
        if !self.seen.insert(file.clone()) {
            self.repeated_bytes += size.max(MIN_FILE_BYTES);
        }
        let cause = if self.open.contains(&file) {
            "it names itself, directly or through other files".into()
        } else if self.open.len() == MAX_DEPTH {
            format!("files name one another past the limit of {MAX_DEPTH} deep")
        } else if self.repeated_bytes > MAX_REPEATED_BYTES {
            format!("files are named again past the limit of {} MiB", MAX_REPEATED_BYTES >> 20)
        } else {
            self.open.push(file);
            return Ok(());
        };
        self.has_given_up = true;
        Err(Warning::new(path.display(), cause))
    }

    pub(super) fn leave(&mut self) {
        self.open.pop();
    }

    pub(super) fn is_inside(&self) -> bool {
        !self.open.is_empty()
    }

    pub(super) fn has_given_up(&self) -> bool {
        self.has_given_up
    }
}
