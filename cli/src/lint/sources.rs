//! The user's files. Each is read once, and has one name however many paths lead to it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{env, fs, io};

use super::allow::{self, Allow};
use super::scan;

/// A line marker or an `.include` may name any file at all.
const MAX_SIZE: u64 = 512 << 20;

/// The files that a run has come across.
pub(crate) struct Sources {
    current_folder: PathBuf,
    /// By each path that was asked for, and by the real one.
    known: Mutex<HashMap<OsString, Arc<Source>>>,
    /// The real path of each folder that has been asked for, if it exists.
    folders: Mutex<HashMap<OsString, Option<PathBuf>>>,
}

/// A file, which need not exist.
pub(crate) struct Source {
    /// Absolute, and without links.
    pub(crate) path: PathBuf,
    /// As the user typed it, else relative to the current folder if it is in there.
    pub(crate) name: String,
    bytes: OnceLock<io::Result<Arc<Vec<u8>>>>,
    line_starts: OnceLock<Vec<usize>>,
    allows: OnceLock<Vec<Allow>>,
}

impl Sources {
    pub(super) fn new() -> Self {
        let current_folder = env::current_dir().unwrap_or_default();
        Self { current_folder, known: Mutex::default(), folders: Mutex::default() }
    }

    /// The file at `path`.
    pub(crate) fn get(&self, path: &Path) -> Arc<Source> {
        self.find(path, |real| match real.strip_prefix(&self.current_folder) {
            Ok(relative) => relative.display().to_string(),
            Err(_) => real.display().to_string(),
        })
    }

    /// Has messages call a file just as `path` does.
    pub(super) fn keep_spelling(&self, path: &Path) {
        self.find(path, |_| path.display().to_string());
    }

    /// Gives `path` these contents, unless it has been read already. A pipe can be read only once.
    pub(super) fn provide(&self, path: &Path, bytes: &[u8]) {
        self.get(path).bytes.get_or_init(|| Ok(Arc::new(bytes.into())));
    }

    /// The contents of `path` as the run first saw them.
    pub(crate) fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.share(path).map(Arc::unwrap_or_clone)
    }

    /// The same, without a copy.
    pub(super) fn share(&self, path: &Path) -> io::Result<Arc<Vec<u8>>> {
        match self.get(path).contents() {
            Ok(bytes) => Ok(bytes.clone()),
            Err(error) => Err(io::Error::new(error.kind(), error.to_string())),
        }
    }

    fn find(&self, path: &Path, name: impl FnOnce(&Path) -> String) -> Arc<Source> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(source) = known().get(path.as_os_str()) {
            return source.clone();
        }
        let absolute = self.current_folder.join(path);
        let real = self.in_real_folder(&absolute).unwrap_or_else(|| real_path(&absolute));
        let mut known = known();
        let source = known.entry(real.clone().into()).or_insert_with(|| {
            let (bytes, line_starts, allows) = Default::default();
            Arc::new(Source { name: name(&real), path: real, bytes, line_starts, allows })
        });
        let source = source.clone();
        known.insert(path.into(), source.clone());
        source
    }

    /// The real path of a regular file. A unit has hundreds of headers in a few folders, and
    /// each part of a path costs a system call to resolve.
    fn in_real_folder(&self, path: &Path) -> Option<PathBuf> {
        // Elsewhere, resolving a path also settles the case of its letters.
        if !cfg!(target_os = "linux") || !fs::symlink_metadata(path).ok()?.is_file() {
            return None;
        }
        let (folder, name) = (path.parent()?, path.file_name()?);
        let mut folders = self.folders.lock().unwrap_or_else(PoisonError::into_inner);
        let real = folders.entry(folder.into()).or_insert_with(|| fs::canonicalize(folder).ok());
        Some(real.as_ref()?.join(name))
    }
}

impl Source {
    /// Its contents as the run first saw them.
    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        self.contents().as_deref().ok().map(Vec::as_slice)
    }

    /// The line and column of a byte, both from 1.
    pub(super) fn position(&self, offset: usize) -> (u32, u32) {
        let line = self.line_starts().partition_point(|&start| start <= offset);
        let start = self.line_starts()[line - 1];
        let (_, column) =
            scan::position(&self.bytes().unwrap_or_default()[start..], offset - start);
        (line as u32, column)
    }

    /// Where each line starts.
    pub(super) fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let ends = memchr::memchr_iter(b'\n', self.bytes().unwrap_or_default());
            std::iter::once(0).chain(ends.map(|at| at + 1)).collect()
        })
    }

    fn contents(&self) -> &io::Result<Arc<Vec<u8>>> {
        self.bytes.get_or_init(|| read_plain_file(&self.path))
    }

    /// Takes note of contents that were read elsewhere, so that they need not be read again only
    /// to find no comment.
    pub(super) fn glance_at(&self, contents: &[u8]) {
        if !allow::may_occur_in(contents) {
            self.allows.get_or_init(Vec::new);
        }
    }

    /// Its `asmlens: allow(..)` comments.
    pub(super) fn allows(&self) -> &[Allow] {
        self.allows.get_or_init(|| {
            // Most headers have none, and are never needed again.
            let read = self.bytes.get().is_none().then(|| read_plain_file(&self.path));
            let contents = read.as_ref().unwrap_or_else(|| self.contents());
            match contents {
                Ok(text) if allow::may_occur_in(text) => self.bytes(),
                _ => None,
            }
            .map(|text| allow::find(text, &self.path))
            .unwrap_or_default()
        })
    }
}

fn read_plain_file(path: &Path) -> io::Result<Arc<Vec<u8>>> {
    match fs::metadata(path)? {
        file if !file.is_file() => Err(io::Error::other("not a regular file")),
        file if file.len() > MAX_SIZE => Err(io::Error::other("larger than the limit of 512 MiB")),
        _ => fs::read(path).map(Arc::new),
    }
}

/// `path` made absolute, without links if it exists, and without `.` and `..` in any case.
pub(super) fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| {
        let mut plain = PathBuf::new();
        for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
            match part {
                Component::ParentDir => drop(plain.pop()),
                part => plain.push(part),
            }
        }
        plain
    })
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn every_way_to_a_file_leads_to_one_source() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |name: &str| scratch.path().join(name);
        fs::create_dir_all(at("real/inner")).unwrap();
        fs::write(at("real/a.h"), "").unwrap();
        symlink("real/inner", at("folder")).unwrap();
        symlink("a.h", at("real/link.h")).unwrap();
        let sources = Sources::new();
        let first = sources.get(&at("folder/../a.h"));
        assert_eq!(first.path, fs::canonicalize(at("real/a.h")).unwrap());
        for name in ["real/a.h", "real/./a.h", "real/link.h", "folder/../link.h"] {
            assert!(Arc::ptr_eq(&first, &sources.get(&at(name))), "{name}");
        }
    }
}
