//! Remembers what the preprocessor printed, since that is nearly all the time of a C project.
//!
//! Only that text is kept. It is linted anew in each run, so no rule or setting can go stale.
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
mod toolchain;

use std::hash::Hash;
use std::io;
use std::path::Path;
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
}

impl Cache {
    pub(crate) fn new(folder: &Path) -> Self {
        Self { store: Store::new(folder), inputs: Inputs::default(), toolchains: Memo::default() }
    }

    /// What [`Compilation::preprocess`] gives for the file on the disk.
    pub(crate) fn preprocess(
        &self,
        compilation: &Compilation,
        extra: &[&str],
    ) -> io::Result<Output> {
        let Some((key, toolchain)) = self.key(compilation, extra) else {
            return compilation.preprocess(extra, None);
        };
        let fingerprint = |files: &[_]| self.inputs.fingerprint(compilation, &toolchain, files);
        let entry = self.store.get(key).filter(|it| fingerprint(&it.files) == Some(it.fingerprint));
        if let Some(stdout) = entry.and_then(Entry::into_text) {
            return Ok(Output { status: Default::default(), stdout, stderr: Vec::new() });
        }
        let start = SystemTime::now();
        let (output, files) = compilation.preprocess_and_list(extra, None)?;
        if output.status.success()
            && let Some(fingerprint) = fingerprint(&files)
            && self.inputs.were_settled(&toolchain, &files, start)
        {
            _ = self.store.put(key, fingerprint, &files, &output.stdout);
        }
        Ok(output)
    }

    fn key(&self, compilation: &Compilation, extra: &[&str]) -> Option<(Digest, Arc<Toolchain>)> {
        let probe = toolchain::probe_for(compilation).filter(|_| self.store.is_usable())?;
        let toolchain =
            self.toolchains.get(&digest(&probe), || Toolchain::ask(&probe).map(Arc::new))?;
        let key = digest(&(env!("CARGO_PKG_VERSION"), toolchain.digest, compilation, extra));
        Some((key, toolchain))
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
