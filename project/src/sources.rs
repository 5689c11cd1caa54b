//! The user's files. Each is read once, and has one name however many paths lead to it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{env, io};

use asmlens_targets::mc::{Contents, LineIndex};
use rustc_hash::FxHashMap;

use crate::Monitor;
use crate::allow::{self, Allow};
use crate::input::{read_file, real_path};
use crate::survey::Survey;

/// The files that a run has come across.
pub(crate) struct Sources {
    current_folder: PathBuf,
    /// By each path that was asked for, and by the real one.
    known: Mutex<FxHashMap<OsString, Arc<Source>>>,
    /// The real path of each folder that one of them is in.
    folders: Mutex<FxHashMap<OsString, PathBuf>>,
    /// The files whose text is not that on the disk.
    pub(crate) overlaid: Vec<Arc<Source>>,
    monitor: Option<Monitor>,
}

/// Identifies a file, whichever path leads to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(usize);

/// A file, which need not exist.
pub struct Source {
    /// Its identity within one run.
    pub id: FileId,
    /// Absolute, and without links.
    pub path: PathBuf,
    /// As the user typed it, else relative to the current folder if it is in there.
    pub name: String,
    bytes: OnceLock<io::Result<Contents>>,
    lines: LineIndex,
    allows: OnceLock<Vec<Allow>>,
    survey: OnceLock<Survey>,
}

impl Sources {
    /// Messages will call the `named` files just as they are spelled there.
    pub(crate) fn new(
        named: &[PathBuf],
        overlays: &BTreeMap<PathBuf, Vec<u8>>,
        monitor: Option<Monitor>,
    ) -> Self {
        let current_folder = env::current_dir().unwrap_or_default();
        let (known, folders, overlaid) = Default::default();
        let sources = Self { current_folder, known, folders, overlaid, monitor: None };
        named.iter().for_each(|path| drop(sources.find(path, |_| path.display().to_string())));
        let overlaid = overlays.iter().map(|(path, text)| sources.provide(path, text)).collect();
        Self { overlaid, monitor, ..sources }
    }

    /// The file at `path`.
    pub(crate) fn get(&self, path: &Path) -> Arc<Source> {
        self.depend_on(path);
        self.find(path, |real| match real.strip_prefix(&self.current_folder) {
            Ok(relative) => relative.display().to_string(),
            Err(_) => real.display().to_string(),
        })
    }

    /// Notes that the run's results depend on the file at `path`, or on its absence.
    pub(crate) fn depend_on(&self, path: &Path) {
        self.monitor.iter().for_each(|monitor| monitor.depend_on(path));
    }

    /// The file at `path`, with these contents unless it has been read already.
    pub(crate) fn provide(&self, path: &Path, bytes: &[u8]) -> Arc<Source> {
        let source = self.get(path);
        source.bytes.get_or_init(|| Ok(bytes.into()));
        source
    }

    /// The text that replaces the file at `path`, if any does.
    pub(crate) fn overlay(&self, path: &Path) -> Option<&[u8]> {
        self.overlaid.iter().find(|it| it.id == self.get(path).id)?.bytes()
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
        let real = self.real_path(&self.current_folder.join(path));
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

    /// Resolving a path takes a system call for each part, and hundreds of headers share a few folders.
    fn real_path(&self, path: &Path) -> PathBuf {
        let is_plain = path.symlink_metadata().is_ok_and(|it| it.is_file());
        let Some((folder, name)) = path.parent().zip(path.file_name()).filter(|_| is_plain) else {
            return real_path(path);
        };
        let mut folders = self.folders.lock().unwrap_or_else(PoisonError::into_inner);
        folders.entry(folder.into()).or_insert_with(|| real_path(folder)).join(name)
    }
}

impl Source {
    /// Its contents as the run first saw them.
    pub fn bytes(&self) -> Option<&[u8]> {
        self.contents().as_deref().ok()
    }

    /// The line and column of a byte, both from 1.
    pub(crate) fn position(&self, offset: usize) -> (u32, u32) {
        let text = self.bytes().unwrap_or_default();
        (self.lines.line_of(text, offset), self.lines.column(text, offset))
    }

    /// The index of [`bytes`](Self::bytes).
    pub fn lines(&self) -> &LineIndex {
        &self.lines
    }

    /// The column of a byte as SARIF counts it.
    pub fn utf16_column(&self, offset: usize) -> u32 {
        self.lines.utf16_column(self.bytes().unwrap_or_default(), offset)
    }

    /// The bytes of a line, without its line end.
    pub(crate) fn line(&self, number: u32) -> Option<Range<usize>> {
        self.lines.line(self.bytes()?, number)
    }

    /// The bytes of the line that holds a byte, without its line end.
    pub fn line_around(&self, offset: usize) -> Range<usize> {
        self.lines.line_around(self.bytes().unwrap_or_default(), offset)
    }

    fn contents(&self) -> &io::Result<Contents> {
        self.bytes.get_or_init(|| read_file(&self.path).map(Contents::from))
    }

    /// Its contents, which are not kept unless they are already. Most files are needed only once.
    pub(crate) fn peek(&self) -> io::Result<Vec<u8>> {
        match self.bytes.get() {
            Some(Ok(bytes)) => Ok(bytes.to_vec()),
            _ => read_file(&self.path),
        }
    }

    /// Spares reading `text`, which is this file's, again only to find no allow comment.
    pub(crate) fn glance_at(&self, text: &[u8]) {
        if !allow::may_occur_in(text) {
            self.allows.get_or_init(Vec::new);
        }
    }

    /// Where its text has asm.
    pub(crate) fn survey(&self) -> &Survey {
        self.survey.get_or_init(|| {
            let text = self.peek().inspect(|text| self.glance_at(text));
            Survey::of(&self.path, &text.unwrap_or_default())
        })
    }

    /// Its `asmlens: allow(..)` comments.
    pub(crate) fn allows(&self) -> &[Allow] {
        self.allows.get_or_init(|| {
            let text = self
                .peek()
                .ok()
                .filter(|text| allow::may_occur_in(text))
                .and_then(|_| self.bytes());
            text.map(|text| allow::find(text, &self.path)).unwrap_or_default()
        })
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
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
        let sources = Sources::new(&[], &BTreeMap::new(), None);
        let first = sources.get(&at("folder/../a.h"));
        assert_eq!(first.path, fs::canonicalize(at("real/a.h")).unwrap());
        for name in ["real/a.h", "real/./a.h", "real/link.h", "folder/../link.h"] {
            assert!(Arc::ptr_eq(&first, &sources.get(&at(name))), "{name}");
        }
    }
}
