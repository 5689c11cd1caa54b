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
}

/// A file, which need not exist.
pub(crate) struct Source {
    /// Absolute, and without links.
    pub(crate) path: PathBuf,
    /// As the user typed it, else relative to the current folder if it is in there.
    pub(crate) name: String,
    bytes: OnceLock<io::Result<Vec<u8>>>,
    line_starts: OnceLock<Vec<usize>>,
    allows: OnceLock<Vec<Allow>>,
}

impl Sources {
    pub(super) fn new() -> Self {
        Self { current_folder: env::current_dir().unwrap_or_default(), known: Mutex::default() }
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
        self.get(path).bytes.get_or_init(|| Ok(bytes.into()));
    }

    /// The contents of `path` as the run first saw them.
    pub(crate) fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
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
        let real = real_path(&self.current_folder.join(path));
        let mut known = known();
        let source = known.entry(real.clone().into()).or_insert_with(|| {
            let (bytes, line_starts, allows) = Default::default();
            Arc::new(Source { name: name(&real), path: real, bytes, line_starts, allows })
        });
        let source = source.clone();
        known.insert(path.into(), source.clone());
        source
    }
}

impl Source {
    /// Its contents as the run first saw them.
    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        self.contents().as_deref().ok()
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

    fn contents(&self) -> &io::Result<Vec<u8>> {
        self.bytes.get_or_init(|| read_plain_file(&self.path))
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

fn read_plain_file(path: &Path) -> io::Result<Vec<u8>> {
    match fs::metadata(path)? {
        file if !file.is_file() => Err(io::Error::other("not a regular file")),
        file if file.len() > MAX_SIZE => Err(io::Error::other("larger than the limit of 512 MiB")),
        _ => fs::read(path),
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
