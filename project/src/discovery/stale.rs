//! Telling that a compilation database came along with a copied or moved checkout.

use std::collections::BTreeMap;
use std::path::Path;

use super::database::{Database, Entry};
use crate::input::real_path;
use crate::{Failure, Result};

/// Fails if more entries name another checkout's copies of the project's files than name the
/// project's own.
pub(super) fn check(database: &Database) -> Result<()> {
    let Database { path, root, entries, .. } = database;
    let (own, others): (Vec<_>, Vec<_>) = entries.iter().partition(|it| it.path.starts_with(root));
    let mut checkouts = BTreeMap::<_, usize>::new();
    for checkout in others.iter().filter_map(|entry| other_checkout(entry, database)) {
        *checkouts.entry(checkout).or_default() += 1;
    }
    let Some((checkout, _)) = checkouts.into_iter().find(|(_, count)| *count > own.len()) else {
        return Ok(());
    };
    let cause = format!("the database is stale: it names the files in `{}`", checkout.display());
    Err(Failure::at(path, cause).with_help("have the build write it again in this checkout"))
}

/// The folder that is to the entry's file what the project's is to a file of the same name.
fn other_checkout<'a>(entry: &'a Entry, database: &Database) -> Option<&'a Path> {
    let root = &*database.root;
    // A build folder's own database rightly names files outside it.
    if entry.has_absolute_folder && real_path(&entry.folder).starts_with(root) {
        return None;
    }
    let is_build_folder = root.file_name() == entry.folder.file_name()
        && real_path(&database.path).parent() == Some(root);
    let tops = || root.ancestors().take(1 + usize::from(is_build_folder));
    let is_copied = |checkout: &&Path| {
        let inside = entry.path.strip_prefix(checkout).unwrap_or(&entry.path);
        tops().map(|top| top.join(inside)).any(|it| it.is_file() && real_path(&it) != entry.path)
    };
    entry.path.ancestors().skip(1).filter(is_copied).last()
}
