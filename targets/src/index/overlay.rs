//! A loader that gives files as they would be after some edits.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use asmlens_asmparser::{File, Loader};
use rustc_hash::FxHashMap;

use super::{Edit, Index};

pub(super) struct Overlay {
    loader: Arc<Mutex<Option<Box<dyn Loader>>>>,
    /// By the name that the loader gives the file.
    texts: FxHashMap<String, Vec<u8>>,
}

impl Overlay {
    pub(super) fn new(loader: Option<Box<dyn Loader>>) -> Self {
        Self { loader: Arc::new(Mutex::new(loader)), texts: FxHashMap::default() }
    }

    /// An overlay on the same loader, with `edits` applied to the files of `index`.
    pub(super) fn with_edits(&self, index: &Index, edits: &[Edit]) -> Self {
        let mut texts = FxHashMap::default();
        for (&copy, &first) in &index.files.first_copies {
            let name = index.context.sources().file_name(copy);
            texts.entry(name.to_owned()).or_insert_with(|| index.edited(first, edits));
        }
        Self { loader: self.loader.clone(), texts }
    }

    fn ask<T>(&self, question: impl FnOnce(&mut dyn Loader) -> io::Result<T>) -> io::Result<T> {
        match &mut *self.loader.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(loader) => question(loader.as_mut()),
            None => Err(io::Error::other("no loader is set")),
        }
    }
}

impl Loader for Overlay {
    fn load(&mut self, path: &Path) -> io::Result<File> {
        let mut file = self.ask(|loader| loader.load(path))?;
        if let Some(text) = self.texts.get(&file.name) {
            file.bytes.clone_from(text);
        }
        Ok(file)
    }

    fn size(&mut self, path: &Path) -> io::Result<u64> {
        self.ask(|loader| loader.size(path))
    }
}
