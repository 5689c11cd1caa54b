//! How `.include` and `.incbin` get their files.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// A file that a [`Loader`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct File {
    /// What messages call it.
    pub name: String,
    /// Its contents.
    pub bytes: Vec<u8>,
}

impl File {
    /// A file with this name and these contents.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into() }
    }
}

/// Finds the files that assembly names. A closure from path to bytes is one.
pub trait Loader: Send {
    /// The file for `.include "path"`.
    fn load(&mut self, path: &Path) -> io::Result<File>;

    /// The size of the file for `.incbin "path"`, whose contents are never needed.
    fn size(&mut self, path: &Path) -> io::Result<u64> {
        Ok(self.load(path)?.bytes.len() as u64)
    }
}

impl<F: FnMut(&Path) -> io::Result<Vec<u8>> + Send> Loader for F {
    fn load(&mut self, path: &Path) -> io::Result<File> {
        Ok(File::new(path.to_string_lossy(), self(path)?))
    }
}

/// Looks on disk as the assembler does: in the current folder, then in each `-I` folder.
#[derive(Clone, Debug, Default)]
pub struct SearchPath {
    folders: Vec<PathBuf>,
}

impl SearchPath {
    /// A loader that also tries these folders, in order.
    pub fn new(folders: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { folders: folders.into_iter().map(Into::into).collect() }
    }

    fn find(&self, path: &Path) -> io::Result<(PathBuf, u64)> {
        let elsewhere = self.folders.iter().map(|folder| folder.join(path));
        // Only plain files: reading a device or a pipe might never end.
        std::iter::once(path.to_owned())
            .chain(elsewhere)
            .find_map(|path| {
                let size = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?.len();
                Some((path, size))
            })
            .ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "no such file"))
    }
}

impl Loader for SearchPath {
    fn load(&mut self, path: &Path) -> io::Result<File> {
        let (path, _) = self.find(path)?;
        Ok(File::new(path.to_string_lossy(), fs::read(&path)?))
    }

    fn size(&mut self, path: &Path) -> io::Result<u64> {
        Ok(self.find(path)?.1)
    }
}
