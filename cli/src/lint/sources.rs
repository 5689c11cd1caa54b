//! The user's files. Each is read once, and has one name however many paths lead to it.

use std::ffi::OsString;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{env, fs, io};

use asmlens_targets::mc::{Contents, LineIndex};
use rustc_hash::FxHashMap;

use super::allow::{self, Allow};
use super::survey::Survey;
use crate::input::{self, plain_path};

/// A line marker or an `.include` may name any file at all.
const MAX_SIZE: u64 = 512 << 20;

/// The files that a run has come across.
pub(crate) struct Sources {
    current_folder: PathBuf,
    /// By each path that was asked for, and by the real one.
    known: Mutex<FxHashMap<OsString, Arc<Source>>>,
    /// The real path of each folder that has been asked for, if it exists.
    folders: Mutex<FxHashMap<OsString, Option<PathBuf>>>,
}

/// Identifies a file, whichever path leads to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileId(usize);

/// A file, which need not exist.
pub(crate) struct Source {
    pub(crate) id: FileId,
    /// Absolute, and without links.
    pub(crate) path: PathBuf,
    /// As the user typed it, else relative to the current folder if it is in there.
    pub(crate) name: String,
    bytes: OnceLock<io::Result<Contents>>,
    lines: LineIndex,
    allows: OnceLock<Vec<Allow>>,
    survey: OnceLock<Survey>,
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
        self.get(path).bytes.get_or_init(|| Ok(bytes.into()));
    }

    /// The contents of `path` as the run first saw them.
    pub(crate) fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        match self.get(path).contents() {
            Ok(bytes) => Ok(bytes.to_vec()),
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
        let id = FileId(known.len());
        let source = known.entry(real.clone().into()).or_insert_with(|| {
            let (bytes, lines, allows, survey) = Default::default();
            Arc::new(Source { id, name: name(&real), path: real, bytes, lines, allows, survey })
        });
        let source = source.clone();
        known.insert(path.into(), source.clone());
        source
    }

    /// The real path of what exists and is no link. A unit has hundreds of headers in a few folders, and
    /// each part of a path costs a system call to resolve.
    fn in_real_folder(&self, path: &Path) -> Option<PathBuf> {
        // Elsewhere, resolving a path also settles the case of its letters.
        if !cfg!(target_os = "linux") || fs::symlink_metadata(path).ok()?.is_symlink() {
            return None;
        }
        let (folder, name) = (path.parent()?, path.file_name()?);
        let folders = || self.folders.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(real) = folders().get(folder.as_os_str()) {
            return Some(real.as_ref()?.join(name));
        }
        let real = self.in_real_folder(folder).or_else(|| fs::canonicalize(folder).ok());
        folders().insert(folder.into(), real.clone());
        Some(real?.join(name))
    }
}

impl Source {
    /// Its contents as the run first saw them.
    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        self.contents().as_deref().ok()
    }

    /// The line and column of a byte, both from 1.
    pub(super) fn position(&self, offset: usize) -> (u32, u32) {
        let text = self.bytes().unwrap_or_default();
        (self.lines.line_of(text, offset), self.lines.column(text, offset))
    }

    /// The index of [`bytes`](Self::bytes).
    pub(super) fn lines(&self) -> &LineIndex {
        &self.lines
    }

    /// The column of a byte as SARIF counts it.
    pub(super) fn utf16_column(&self, offset: usize) -> u32 {
        self.lines.utf16_column(self.bytes().unwrap_or_default(), offset)
    }

    /// The bytes of a line, without its line end.
    pub(super) fn line(&self, number: u32) -> Option<Range<usize>> {
        self.lines.line(self.bytes()?, number)
    }

    /// The same for the line that holds a byte.
    pub(super) fn line_around(&self, offset: usize) -> Range<usize> {
        self.lines.line_around(self.bytes().unwrap_or_default(), offset)
    }

    fn contents(&self) -> &io::Result<Contents> {
        self.bytes.get_or_init(|| self.load())
    }

    /// Takes note of contents that were read elsewhere, so that they need not be read again only
    /// to find no comment.
    pub(super) fn glance_at(&self, contents: &[u8]) {
        if !allow::may_occur_in(contents) {
            self.allows.get_or_init(Vec::new);
        }
    }

    /// Where its text has asm. The text itself is not kept, as most files have none.
    pub(super) fn survey(&self) -> &Survey {
        self.survey.get_or_init(|| {
            let Ok(text) = self.load() else { return Survey::default() };
            self.glance_at(&text);
            Survey::of(&self.path, &text)
        })
    }

    /// Its `asmlens: allow(..)` comments.
    pub(super) fn allows(&self) -> &[Allow] {
        self.allows.get_or_init(|| {
            // Most headers have none, and are never needed again.
            let read = self.bytes.get().is_none().then(|| self.load());
            let contents = read.as_ref().unwrap_or_else(|| self.contents());
            match contents {
                Ok(text) if allow::may_occur_in(text) => self.bytes(),
                _ => None,
            }
            .map(|text| allow::find(text, &self.path))
            .unwrap_or_default()
        })
    }

    fn load(&self) -> io::Result<Contents> {
        read_file(&self.path).map(Contents::from)
    }
}

/// Reads a file that an input names, with few system calls: there may be thousands.
pub(super) fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let size = checked_size(path)?;
    let mut bytes = Vec::with_capacity(size as usize);
    fs::File::open(path)?.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn checked_size(path: &Path) -> io::Result<u64> {
    match input::size_of_regular_file(path)? {
        size @ ..=MAX_SIZE => Ok(size),
        _ => Err(io::Error::other("larger than the limit of 512 MiB")),
    }
}

/// `path` made absolute, without links if it exists, and without `.` and `..` in any case.
pub(super) fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path)
        .unwrap_or_else(|_| plain_path(std::path::absolute(path).as_deref().unwrap_or(path)))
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
