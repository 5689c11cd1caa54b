//! The edits of one statement, and of one file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::joint::JointFix;
use crate::problem::SourceRange;
use crate::sources::Source;

/// Bytes, and what replaces them.
pub(super) type Replacement = (Range<usize>, String);

/// The fixes of one statement.
#[derive(Clone)]
pub(super) struct Change {
    pub(super) statement: SourceRange,
    pub(super) file: Arc<Source>,
    /// In order, and at least one.
    pub(super) edits: Vec<Replacement>,
    /// How many problems they mend.
    pub(super) problems: usize,
    pub(super) joint: Arc<JointFix>,
}

impl Change {
    /// From its first edit to its last.
    pub(super) fn bytes(&self) -> Range<usize> {
        self.edits[0].0.start..self.edits[self.edits.len() - 1].0.end
    }
}

/// The edits to make in one file.
pub struct Patch {
    /// The file.
    pub file: Arc<Source>,
    /// In order, without overlap.
    pub(super) edits: Vec<Replacement>,
    /// How many problems they mend.
    pub(super) problems: usize,
}

impl Patch {
    /// The patches that make `changes`, and as many of the `extra` edits as fit between those.
    pub(super) fn of(changes: &[Change], extra: &[&(SourceRange, String)]) -> Vec<Self> {
        let own = changes.iter().map(|it| (&it.file, it.edits.clone(), it.problems));
        let extra = extra.iter().map(|(site, text)| {
            (&site.file, site.bytes.iter().map(|it| (it.clone(), text.clone())).collect(), 0)
        });
        let mut patches = BTreeMap::new();
        for (file, edits, problems) in own.chain(extra) {
            let new = || Self { file: file.clone(), edits: Vec::new(), problems: 0 };
            let patch = patches.entry(&file.path).or_insert_with(new);
            patch.edits.extend(edits);
            patch.problems += problems;
        }
        for Self { edits, .. } in patches.values_mut() {
            edits.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
            edits.dedup_by(|next, last| next.0.start < last.0.end);
        }
        patches.into_values().collect()
    }

    /// Each range of bytes and what replaces it, in order.
    pub fn edits(&self) -> &[(Range<usize>, String)] {
        &self.edits
    }

    /// The file's new contents.
    pub fn text(&self) -> Vec<u8> {
        let (old, mut new, mut at) = (self.file.bytes().unwrap_or_default(), Vec::new(), 0);
        for (bytes, replacement) in &self.edits {
            new.extend(&old[at..bytes.start]);
            new.extend(replacement.as_bytes());
            at = bytes.end;
        }
        new.extend(&old[at..]);
        new
    }
}
