//! The fingerprint of all on the disk that a run of the preprocessor depends on.
//!
//! That is more than the files which it read. A header that appears earlier on the search path, or
//! one that `__has_include` asked for in vain, changes the output too. So the fingerprint covers
//! each name that a file may look up, in each folder where it may be sought.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use asmlens_driver::{Compilation, flags};
use xxhash_rust::xxh3::xxh3_128;

use super::lookups::{Lookups, PROBES};
use super::toolchain::Toolchain;
use super::{Digest, Memo, digest};
use crate::input::read_file;

/// The state of the disk, as the run first saw each part.
#[derive(Default)]
pub(super) struct Inputs {
    /// `None` where there is no file.
    files: Memo<OsString, Option<Arc<File>>>,
    /// By toolchain and path.
    closures: Memo<(Digest, OsString), Option<Closure>>,
    /// By path and the names of the wrappers.
    wrapped: Memo<(OsString, Vec<String>), Arc<Lookups>>,
}

struct File {
    /// `None` if it cannot be read.
    content: Option<Digest>,
    changed: SystemTime,
    lookups: Lookups,
}

/// A file that was read, with all that it may look up.
#[derive(Clone)]
struct Closure {
    file: Arc<File>,
    digest: Digest,
    /// The last change to any of them.
    changed: SystemTime,
}

/// What some look-ups would find.
struct Found {
    contents: Vec<Option<Option<Digest>>>,
    changed: SystemTime,
}

impl Inputs {
    /// The fingerprint of a run that read `files`; `None` if they do not determine its output.
    pub(super) fn fingerprint(
        &self,
        compilation: &Compilation,
        toolchain: &Toolchain,
        files: &[PathBuf],
    ) -> Option<Digest> {
        let closures: Vec<_> =
            files.iter().map(|it| self.closure(toolchain, it)).collect::<Option<_>>()?;
        let command = Lookups::of(as_text(&compilation.flags).as_bytes());
        let lookups = || closures.iter().map(|it| &it.file.lookups).chain([&command]);
        if files.is_empty() || lookups().any(|it| it.is_unpredictable) {
            return None;
        }
        let mut found = Found::new();
        self.look_up(toolchain, &toolchain.folder, &command.names, &mut found);

        // Whatever a macro named, it was found, so the name is the end of a path that was read.
        let computing =
            files.iter().zip(&closures).filter(|it| it.1.file.lookups.has_computed_include);
        let mut folders: Vec<_> = computing.filter_map(|(path, _)| path.parent()).collect();
        if !folders.is_empty() {
            folders.extend(toolchain.search_path.iter().map(PathBuf::as_path));
            folders.sort();
            folders.dedup();
            let ends =
                |path| folders.iter().filter_map(move |it| Path::strip_prefix(path, it).ok());
            for name in files.iter().flat_map(|path| ends(path)) {
                folders.iter().for_each(|folder| found.add(self.file(&folder.join(name))));
            }
        }

        let mut known = Vec::from(PROBES.map(String::from));
        let mut wrappers: Vec<_> = lookups().flat_map(|it| it.wrappers.clone()).collect();
        while let Some(probes) = only_new(std::mem::take(&mut wrappers), &mut known) {
            for path in files {
                let uses = self.wrapped.get(&(path.into(), probes.clone()), || {
                    Arc::new(Lookups::of_probes(&read_file(path).unwrap_or_default(), &probes))
                });
                self.look_up(
                    toolchain,
                    path.parent().filter(|_| !uses.is_unpredictable)?,
                    &uses.names,
                    &mut found,
                );
                wrappers.extend_from_slice(&uses.wrappers);
            }
        }
        let digests: Vec<_> = closures.iter().map(|it| it.digest).collect();
        Some(digest(&(digests, found.contents)))
    }

    /// Whether the fingerprint is of the `files` as a preprocessor that began at `start` saw them.
    pub(super) fn were_settled(
        &self,
        toolchain: &Toolchain,
        files: &[PathBuf],
        start: SystemTime,
    ) -> bool {
        files.iter().all(|path| {
            self.closure(toolchain, path).is_some_and(|closure| {
                let now = fs::metadata(path).ok().map(|it| last_change(&it));
                now == Some(closure.file.changed)
                    && closure.changed + granularity(closure.changed) < start
            })
        })
    }

    fn closure(&self, toolchain: &Toolchain, path: &Path) -> Option<Closure> {
        self.closures.get(&(toolchain.digest, path.into()), || {
            let file = self.file(path).filter(|it| it.content.is_some())?;
            let mut found = Found::new();
            found.add(Some(file.clone()));
            self.look_up(toolchain, path.parent()?, &file.lookups.names, &mut found);
            Some(Closure { file, digest: digest(&found.contents), changed: found.changed })
        })
    }

    /// Seeks `names` in every folder, not only up to the first match: `#include_next` goes on.
    fn look_up(
        &self,
        toolchain: &Toolchain,
        beside: &Path,
        names: &[(String, bool)],
        found: &mut Found,
    ) {
        for (name, is_quoted) in names {
            let search_path = toolchain.search_path.iter().map(PathBuf::as_path);
            for folder in is_quoted.then_some(beside).into_iter().chain(search_path) {
                found.add(self.file(&folder.join(name)));
            }
        }
    }

    fn file(&self, path: &Path) -> Option<Arc<File>> {
        self.files.get(&path.into(), || {
            let is_absent = |error: &io::Error| {
                matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
            };
            let changed = match fs::metadata(path) {
                Err(error) if is_absent(&error) => return None,
                Ok(metadata) if metadata.is_dir() => return None,
                other => other.map_or(SystemTime::UNIX_EPOCH, |it| last_change(&it)),
            };
            let text = read_file(path).ok();
            let lookups = text.as_deref().map(Lookups::of).unwrap_or_default();
            Some(Arc::new(File { content: text.as_deref().map(xxh3_128), changed, lookups }))
        })
    }
}

impl Found {
    fn new() -> Self {
        Self { contents: Vec::new(), changed: SystemTime::UNIX_EPOCH }
    }

    fn add(&mut self, file: Option<Arc<File>>) {
        self.changed = file.iter().fold(self.changed, |last, it| last.max(it.changed));
        self.contents.push(file.map(|it| it.content));
    }
}

/// The directives that `-D`, `-include` and `-imacros` stand for.
fn as_text(flags: &[String]) -> String {
    let directive = |option: &[String]| {
        let option = option.concat();
        let header = ["-include", "--include=", "--include", "-imacros"]
            .iter()
            .find_map(|it| option.strip_prefix(it));
        let definition =
            option.strip_prefix("-D").map(|it| format!("#define {}\n", it.replacen('=', " ", 1)));
        header.map(|name| format!("#include \"{name}\"\n")).or(definition)
    };
    flags::options(flags).filter_map(directive).collect()
}

/// Those of `names` that are not yet `known`, if any. They are then known.
fn only_new(mut names: Vec<String>, known: &mut Vec<String>) -> Option<Vec<String>> {
    names.sort();
    names.dedup();
    names.retain(|name| !known.contains(name));
    known.extend_from_slice(&names);
    (!names.is_empty()).then_some(names)
}

/// On Unix this is the inode's time, which `touch` and `cp -p` cannot set back.
fn last_change(metadata: &fs::Metadata) -> SystemTime {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let (seconds, nanoseconds) = (metadata.ctime().max(0), metadata.ctime_nsec());
        SystemTime::UNIX_EPOCH + Duration::new(seconds as u64, nanoseconds as u32)
    }
    #[cfg(not(unix))]
    metadata.modified().unwrap_or_else(|_| SystemTime::now())
}

/// How much later than its time stamp a change may have been: a tick of the kernel's clock, or more
/// on a file system that keeps whole seconds.
fn granularity(stamp: SystemTime) -> Duration {
    let is_whole =
        stamp.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|it| it.subsec_nanos() == 0);
    Duration::from_millis(if is_whole { 2000 } else { 10 })
}
