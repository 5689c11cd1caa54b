//! What the `#include`s of a folder's files say about how it is built.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use asmlens_targets::mc::normalize_path;

use crate::Source;
use crate::input::Kind;

/// The most folders that are added to the search path.
const MAX_FOLDERS: usize = 64;

pub(super) struct Includes<'a> {
    /// The C and assembly files that another file includes.
    pub(super) fragments: HashSet<&'a Path>,
    /// The folders from which some name leads to the only file of that name, the most needed first.
    pub(super) folders: Vec<&'a Path>,
}

impl<'a> Includes<'a> {
    pub(super) fn among(files: &'a [Arc<Source>]) -> Self {
        let mut by_name = HashMap::<_, Vec<&Path>>::new();
        for file in files.iter().filter(|it| Kind::from_extension(&it.path) != Some(Kind::Rust)) {
            by_name.entry(file.path.file_name()).or_default().push(&file.path);
        }
        let (mut fragments, mut needs) = (HashSet::new(), BTreeMap::<_, usize>::new());
        for file in files {
            for name in file.survey().includes.iter().map(Path::new) {
                let Some(namesakes) = by_name.get(&name.file_name()) else { continue };
                let beside = normalize_path(&file.path.with_file_name(name));
                let mut meant: Vec<_> = namesakes.iter().filter(|it| **it == beside).collect();
                if meant.is_empty() {
                    meant.extend(namesakes.iter().filter(|it| it.ends_with(name)));
                    if let [only] = meant[..] {
                        let folder = only.ancestors().nth(name.iter().count());
                        folder.into_iter().for_each(|it| *needs.entry(it).or_default() += 1);
                    }
                }
                fragments.extend(meant.into_iter().filter(|it| **it != file.path));
            }
        }
        let mut folders: Vec<_> = needs.keys().copied().collect();
        folders.sort_by_key(|folder| Reverse(needs[folder]));
        folders.truncate(MAX_FOLDERS);
        Self { fragments, folders }
    }
}
