//! Following a run from outside: cancelling it, and telling when its results have gone stale.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use asmlens_driver::process::Supervisor;
use asmlens_driver::{Compilation, flags};
use rustc_hash::FxHashSet;

use crate::check::assembly::line_marker;

/// How far a file's time may lag behind the clock, which the kernel reads only once a tick.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// A handle on one run. Clones share their state.
#[derive(Clone, Debug)]
pub struct Monitor {
    supervisor: Supervisor,
    started: SystemTime,
    files: Arc<Mutex<FxHashSet<OsString>>>,
}

impl Default for Monitor {
    fn default() -> Self {
        Self {
            supervisor: Supervisor::default(),
            started: SystemTime::now(),
            files: Arc::default(),
        }
    }
}

impl Monitor {
    /// Kills the run's compiler, and has the run fail at its next step.
    pub fn cancel(&self) {
        self.supervisor.cancel();
    }

    /// Whether it has been cancelled. If so, whatever the run gives is incomplete.
    pub fn is_cancelled(&self) -> bool {
        self.supervisor.is_cancelled()
    }

    /// The files that the run has read or looked for, as they are now.
    pub fn dependencies(&self) -> Dependencies {
        let during = self.started - CLOCK_TICK..=SystemTime::now();
        let files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        let files: Vec<_> = files.iter().map(|it| (it.into(), Stamp::of(it.as_ref()))).collect();
        let is_recent = |(_, it): &(_, Stamp)| it.modified.is_some_and(|it| during.contains(&it));
        Dependencies { changed_meanwhile: files.iter().any(is_recent), files }
    }

    pub(crate) fn supervisor(&self) -> Supervisor {
        self.supervisor.clone()
    }

    pub(crate) fn depend_on(&self, path: &Path) {
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        if !files.contains(path.as_os_str()) {
            files.insert(path.into());
        }
    }

    /// Depends on each file that `compilation` entered while it printed `text`, and on the other
    /// places where it may have looked for one of the project's headers.
    pub(crate) fn depend_on_included(&self, compilation: &Compilation, text: &[u8]) {
        let named = flags::header_folders(&compilation.flags).map(Path::new);
        let folders = compilation.source.parent().into_iter().chain(named);
        let folders: Vec<_> = folders.map(|it| compilation.folder.join(it)).collect();
        for at in memchr::memmem::find_iter(text, b"\n# 1 \"") {
            let line = text[at + 1..].split(|&byte| byte == b'\n').next();
            let Some((_, name)) = line.and_then(line_marker) else { continue };
            let header = compilation.folder.join(name);
            self.depend_on(&header);
            for (index, folder) in folders.iter().enumerate() {
                if let Ok(name) = header.strip_prefix(folder) {
                    folders[..index].iter().for_each(|earlier| self.depend_on(&earlier.join(name)));
                }
            }
        }
    }
}

/// The files that some results depend on, those that do not exist included.
#[derive(Debug, Default)]
pub struct Dependencies {
    files: Vec<(PathBuf, Stamp)>,
    /// Whether one may have been written after the run read it.
    changed_meanwhile: bool,
}

impl Dependencies {
    /// Whether any has been written, made or removed since.
    pub fn have_changed(&self) -> bool {
        self.changed_meanwhile || self.files.iter().any(|(path, stamp)| Stamp::of(path) != *stamp)
    }

    /// Whether the file at `path` is among them, by whichever name.
    pub fn contains(&self, path: &Path) -> bool {
        let identity = Stamp::of(path).identity;
        self.files.iter().any(|it| it.0 == path || identity.is_some() && it.1.identity == identity)
    }
}

/// What changes whenever a file does. All files that do not exist have the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
    /// Its device and inode.
    identity: Option<(u64, u64)>,
    /// When its inode changed, which no program can set back.
    changed: (i64, i64),
}

impl Stamp {
    /// That of the file at `path`.
    pub fn of(path: &Path) -> Self {
        let Some(file) = fs::metadata(path).ok().filter(fs::Metadata::is_file) else {
            return Self::default();
        };
        #[cfg(unix)]
        let (identity, changed) = {
            use std::os::unix::fs::MetadataExt;
            (Some((file.dev(), file.ino())), (file.ctime(), file.ctime_nsec()))
        };
        #[cfg(not(unix))]
        let (identity, changed) = Default::default();
        Self { length: file.len(), modified: file.modified().ok(), identity, changed }
    }
}
