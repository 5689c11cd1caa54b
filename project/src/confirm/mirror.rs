//! A copy of the file system, made of links, in which some files can be changed.

use std::path::{Path, PathBuf};
use std::{fs, io};

pub(super) struct Mirror(pub(super) PathBuf);

impl Mirror {
    /// The place of an absolute `path`.
    pub(super) fn of(&self, path: &Path) -> PathBuf {
        self.0.join(
            path.components()
                .skip_while(|it| !matches!(it, std::path::Component::Normal(_)))
                .collect::<PathBuf>(),
        )
    }

    /// Makes `folder` and those above it real folders, so that what is written there stays here.
    pub(super) fn unfold(&self, folder: &Path) -> io::Result<()> {
        for folder in Vec::from_iter(folder.ancestors()).into_iter().rev() {
            let own = self.of(folder);
            match own.symlink_metadata() {
                Ok(it) if it.is_dir() => continue,
                Ok(_) => fs::remove_file(&own)?,
                Err(_) => {}
            }
            fs::create_dir(&own)?;
            // A folder above the project need not be readable.
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                link(&entry.path(), &own.join(entry.file_name()))?;
            }
        }
        Ok(())
    }

    pub(super) fn write(&self, path: &Path, text: &[u8]) -> io::Result<()> {
        self.unfold(path.parent().unwrap_or(path))?;
        fs::remove_file(self.of(path))?;
        fs::write(self.of(path), text)
    }
}

fn link(original: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(original, link);
    #[cfg(not(unix))]
    return Err(io::Error::other(format!(
        "cannot link {} to {}",
        link.display(),
        original.display()
    )));
}
