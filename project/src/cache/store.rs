//! The cache's folder: a file for each entry, and a limit on their total size.
//!
//! An entry is a checksum, a fingerprint, the length of a list of paths, that list as JSON, and the
//! text in LZ4's block format. It is renamed into place, so runs can share the folder without locks.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use xxhash_rust::xxh3::xxh3_128;

use super::Digest;
use crate::input::read_file;

/// The most that the entries may take up: about two configurations of Linux.
const MAX_BYTES: u64 = 1 << 30;

/// What each of our files' names ends in, temporary ones too. No other file is ever removed.
const SUFFIX: &str = ".asmlens-cache";

pub(super) struct Store {
    folder: PathBuf,
    limit: u64,
    is_usable: OnceLock<bool>,
    /// How many bytes this run has added since it last trimmed the folder.
    added: AtomicU64,
}

pub(super) struct Entry {
    pub(super) fingerprint: Digest,
    /// The files that the preprocessor read.
    pub(super) files: Vec<PathBuf>,
    bytes: Vec<u8>,
    text_start: usize,
}

impl Entry {
    pub(super) fn text(&self) -> Option<Vec<u8>> {
        lz4_flex::block::decompress_size_prepended(&self.bytes[self.text_start..]).ok()
    }
}

impl Store {
    pub(super) fn new(folder: &Path) -> Self {
        let (is_usable, added) = Default::default();
        Self { folder: folder.into(), limit: MAX_BYTES, is_usable, added }
    }

    /// Whether the folder exists, or could be made. It holds source text, so it is made private.
    pub(super) fn is_usable(&self) -> bool {
        *self.is_usable.get_or_init(|| {
            let mut builder = fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            builder.recursive(true).create(&self.folder).is_ok()
        })
    }

    fn path(&self, key: Digest) -> PathBuf {
        self.folder.join(format!("{key:032x}{SUFFIX}"))
    }

    /// The entry, unless it is missing, damaged or another user's.
    pub(super) fn get(&self, key: Digest) -> Option<Entry> {
        let path = self.path(key);
        fs::symlink_metadata(&path).ok().filter(is_own_file)?;
        let bytes = read_file(&path).ok()?;
        let (checksum, rest) = bytes.split_first_chunk()?;
        if u128::from_le_bytes(*checksum) != xxh3_128(rest) ^ key {
            return None;
        }
        let (fingerprint, rest) = rest.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (list, text) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        // The entries that were used last are the last to go.
        _ = fs::File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(Entry {
            fingerprint: u128::from_le_bytes(*fingerprint),
            files: serde_json::from_slice(list).ok()?,
            text_start: bytes.len() - text.len(),
            bytes,
        })
    }

    pub(super) fn put(
        &self,
        key: Digest,
        fingerprint: Digest,
        files: &[PathBuf],
        text: &[u8],
    ) -> io::Result<()> {
        let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&self.folder)?;
        let (list, text) =
            (serde_json::to_vec(files)?, lz4_flex::block::compress_prepend_size(text));
        let length = (list.len() as u32).to_le_bytes();
        let body = [&fingerprint.to_le_bytes()[..], &length, &list, &text].concat();
        file.write_all(&(xxh3_128(&body) ^ key).to_le_bytes())?;
        file.write_all(&body)?;
        file.persist(self.path(key))?;
        if self.added.fetch_add(body.len() as u64, Ordering::Relaxed) > self.limit / 8 {
            self.trim();
        }
        Ok(())
    }

    /// Removes the entries that were used longest ago, until the rest are within the limit.
    fn trim(&self) {
        self.added.store(0, Ordering::Relaxed);
        let describe = |entry: fs::DirEntry| {
            entry.file_name().to_str().filter(|name| name.ends_with(SUFFIX))?;
            let metadata = entry.metadata().ok().filter(is_own_file)?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        let mut entries: Vec<_> = entries.filter_map(describe).collect();
        entries.sort();
        let mut total = 0;
        for (_, size, path) in entries.into_iter().rev() {
            total += size;
            if total > self.limit {
                _ = fs::remove_file(path);
            }
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if *self.added.get_mut() > 0 {
            self.trim();
        }
    }
}

/// In a shared folder, another user could plant an entry that hides a fault.
fn is_own_file(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(metadata) != rustix::process::geteuid().as_raw() {
        return false;
    }
    metadata.is_file()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_entries_that_were_used_last_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("notes.txt"), [0; 1000]).unwrap();
        let mut store = Store::new(folder.path());
        for key in 0..4 {
            store.put(key, 0, &[], b"text").unwrap();
            let age = SystemTime::UNIX_EPOCH + Duration::from_secs(key as u64);
            fs::File::open(store.path(key)).unwrap().set_modified(age).unwrap();
        }
        assert_eq!(store.get(0).unwrap().text().unwrap(), b"text");
        store.limit = 2 * fs::metadata(store.path(0)).unwrap().len();
        store.trim();
        assert_eq!([0, 1, 2, 3].map(|key| store.get(key).is_some()), [true, false, false, true]);
        assert!(folder.path().join("notes.txt").exists());
    }

    #[test]
    fn any_damage_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path());
        store.put(1, 2, &["a.h".into()], b"some text").unwrap();
        let whole = fs::read(store.path(1)).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped, &whole[..at]] {
                fs::write(store.path(1), damaged).unwrap();
                assert!(store.get(1).is_none(), "at {at}");
            }
        }
        fs::write(store.path(3), whole).unwrap();
        assert!(store.get(3).is_none(), "an entry under another's name");
    }
}
