//! Paths, as every reader of source files needs them.

use std::path::{Component, Path, PathBuf};

/// `path` without `.` and `folder/..`, whether or not it exists. The current folder is empty.
pub fn normalize_path(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => _ = normal.pop(),
            _ => normal.push(part),
        }
    }
    normal
}
