//! The user's files with some faults mended, for a compile that changes nothing on disk.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use asmlens_lint::confirm::SourceLine;

use crate::{FileId, Source, SourceRange};

/// The replacements in one file: by where each starts, its end and its text.
type Replacements = BTreeMap<usize, (usize, String)>;

#[derive(Default)]
pub(super) struct Trial(BTreeMap<FileId, (Arc<Source>, Replacements)>);

impl Trial {
    /// Adds `edits`, unless there are none or they conflict with earlier ones. Says whether they are in.
    pub(super) fn add(&mut self, edits: &[(SourceRange, String)]) -> bool {
        let fits = |(site, text): &(SourceRange, String)| {
            let Some(bytes) = site.bytes.as_ref().filter(|_| site.end().is_some()) else {
                return false;
            };
            let earlier =
                self.0.get(&site.file.id).and_then(|it| it.1.range(..=bytes.end).next_back());
            earlier.is_none_or(|(&start, (end, own))| {
                *end < bytes.start || (start..*end, own) == (bytes.clone(), text)
            })
        };
        let all_fit = !edits.is_empty() && edits.iter().all(fits);
        for (site, text) in edits.iter().filter(|_| all_fit) {
            let (_, replacements) =
                self.0.entry(site.file.id).or_insert_with(|| (site.file.clone(), BTreeMap::new()));
            replacements
                .extend(site.bytes.iter().map(|bytes| (bytes.start, (bytes.end, text.clone()))));
        }
        all_fit
    }

    /// The new text of each file that changes.
    pub(super) fn texts(&self) -> Vec<(&Path, Vec<u8>)> {
        let texts = self.0.values().map(|(file, replacements)| {
            let (old, mut new, mut at) = (file.bytes().unwrap_or_default(), Vec::new(), 0);
            for (&start, (end, text)) in replacements {
                new.extend(&old[at..start]);
                new.extend(text.as_bytes());
                at = *end;
            }
            new.extend(&old[at..]);
            (file.path.as_path(), new)
        });
        texts.collect()
    }

    /// What turns a line of the new text into that of the old.
    pub(super) fn line_restorer(&self) -> impl Fn(&mut SourceLine) + use<> {
        // For each file, the new lines from which on so many have been added.
        let mut shifts = BTreeMap::<String, Vec<(i64, i64)>>::new();
        for (file, replacements) in self.0.values() {
            let (name, mut added) = (file.path.file_name().unwrap_or_default(), 0);
            let own = shifts.entry(name.to_string_lossy().into()).or_default();
            for (&start, (end, text)) in replacements {
                let [first, last] = [start, *end].map(|it| i64::from(file.position(it).0));
                added += text.matches('\n').count() as i64 - (last - first);
                own.push((last + added + 1, added));
            }
        }
        move |at| {
            let own = shifts.get(&at.file).map_or(&[][..], Vec::as_slice);
            let passed = &own[..own.partition_point(|it| it.0 <= at.line.into())];
            at.line = (i64::from(at.line) - passed.last().map_or(0, |it| it.1)) as u32;
        }
    }
}
