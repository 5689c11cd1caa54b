//! Remembers what the preprocessor printed, which is nearly all the time of a C project, and a
//! [`summary`] of what the linter made of that, which is most of the rest.
//!
//! | An entry depends on | Which is held by |
//! | --- | --- |
//! | Our version, the command and its folder | The entry's name |
//! | The compiler, and what the environment does to it | The entry's name, through [`toolchain`] |
//! | Each file that was read, and each place where a header was sought | Its fingerprint, through [`inputs`] |
//!
//! Whatever goes wrong here, the compiler runs as it would without a cache.

mod inputs;
mod lookups;
mod store;
mod stored;
pub(crate) mod summary;
mod toolchain;

use std::hash::Hash;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use asmlens_driver::Compilation;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::Xxh3Default;

use self::inputs::Inputs;
use self::store::{Entry, Store};
use self::toolchain::Toolchain;

/// The cache, as one run sees it: each file is looked at once.
pub(crate) struct Cache {
    store: Store,
    inputs: Inputs,
    toolchains: Memo<Digest, Option<Arc<Toolchain>>>,
    started: SystemTime,
}

/// A run of the preprocessor whose output may be kept.
struct Command<'a> {
    compilation: &'a Compilation,
    toolchain: Arc<Toolchain>,
    key: Digest,
}

/// What some preprocessed text came from.
pub(crate) struct Provenance {
    /// That of its [`Command`].
    key: Digest,
    fingerprint: Digest,
    files: Vec<PathBuf>,
}

impl Cache {
    pub(crate) fn new(folder: &Path) -> Self {
        let (inputs, toolchains) = Default::default();
        Self { store: Store::new(folder), inputs, toolchains, started: SystemTime::now() }
    }

    /// What [`Compilation::preprocess`] gives for the file on the disk, and what determined that.
    pub(crate) fn preprocess(
        &self,
        compilation: &Compilation,
        extra: &[&str],
    ) -> io::Result<(Output, Option<Provenance>)> {
        let Some(command) = self.command(compilation) else {
            return Ok((compilation.preprocess(extra, None)?, None));
        };
        let key = digest(&(command.key, extra));
        if let Some(entry) = self.get(&command, key)
            && let Some(stdout) = entry.text()
        {
            let Entry { fingerprint, files, .. } = entry;
            let output = Output { status: Default::default(), stdout, stderr: Vec::new() };
            return Ok((output, Some(Provenance { key: command.key, fingerprint, files })));
        }
        let start = SystemTime::now();
        let (output, files) = compilation.preprocess_and_list(extra, None)?;
        let fingerprint = self.fingerprint(&command, &files).filter(|_| output.status.success());
        let provenance =
            fingerprint.map(|fingerprint| Provenance { key: command.key, fingerprint, files });
        provenance.iter().for_each(|it| self.put(&command, key, it, &output.stdout, start));
        Ok((output, provenance))
    }

    fn command<'a>(&self, compilation: &'a Compilation) -> Option<Command<'a>> {
        let probe = toolchain::probe_for(compilation).filter(|_| self.store.is_usable())?;
        let toolchain =
            self.toolchains.get(&digest(&probe), || Toolchain::ask(&probe).map(Arc::new))?;
        let key = digest(&(env!("CARGO_PKG_VERSION"), toolchain.digest, compilation));
        Some(Command { compilation, toolchain, key })
    }

    fn fingerprint(&self, command: &Command<'_>, files: &[PathBuf]) -> Option<Digest> {
        self.inputs.fingerprint(command.compilation, &command.toolchain, files)
    }

    /// The entry, if `command` would still read what it did.
    fn get(&self, command: &Command<'_>, key: Digest) -> Option<Entry> {
        let entry = self.store.get(key)?;
        (self.fingerprint(command, &entry.files)? == entry.fingerprint).then_some(entry)
    }

    /// Keeps `text`, unless a file that it came from may have changed since `start`.
    fn put(
        &self,
        command: &Command<'_>,
        key: Digest,
        Provenance { fingerprint, files, .. }: &Provenance,
        text: &[u8],
        start: SystemTime,
    ) {
        if self.inputs.were_settled(&command.toolchain, files, start) {
            _ = self.store.put(key, *fingerprint, files, text);
        }
    }
}

type Digest = u128;

fn digest(value: &impl Hash) -> Digest {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.digest128()
}

/// Values that are computed once each, whichever thread asks first.
struct Memo<K, V>(Mutex<FxHashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    fn get(&self, key: &K, compute: impl FnOnce() -> V) -> V {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cell = known.get(key).cloned();
        let cell = cell.unwrap_or_else(|| known.entry(key.clone()).or_default().clone());
        drop(known);
        cell.get_or_init(compute).clone()
    }
}
