//! Which files a fix may change, and changing them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::patch::Patch;
use crate::discovery::is_dependency;
use crate::input::real_path;
use crate::{At, Config, Failure, Options, Result};

/// The folders that the user asked about.
pub(super) struct EditableFiles {
    roots: Vec<PathBuf>,
    takes_dependencies: bool,
}

impl EditableFiles {
    /// Each folder that is named or holds a named file, and the configuration's if it holds one.
    pub(super) fn new(options: &Options, config: &Config) -> Result<Self> {
        let widest = |folder: PathBuf| options.cargo.top_folder(&folder);
        let named =
            options.paths.iter().cloned().chain(options.cargo.requested_folder()?.map(widest));
        let folder = |path: PathBuf| if path.is_dir() { path } else { path.with_file_name("") };
        let mut roots: Vec<_> = named.map(|path| folder(real_path(&path))).collect();
        let own = real_path(&config.root);
        if roots.is_empty() || roots.iter().any(|root| root.starts_with(&own)) {
            roots.push(own);
        }
        Ok(Self { roots, takes_dependencies: config.dependencies })
    }

    /// Why the file at `path`, which has no links, must stay as it is.
    pub(super) fn refusal(&self, path: &Path) -> Option<&'static str> {
        let Some(file) = fs::metadata(path).ok().filter(fs::Metadata::is_file) else {
            return Some("it is not a regular file");
        };
        let roots = self.roots.iter().filter(|root| path.starts_with(root));
        let Some(root) = roots.max_by_key(|root| root.components().count()) else {
            return Some("it is outside the project; name its folder to have it fixed");
        };
        let is_foreign = |folder: &Path| folder.join(".git").exists() || is_dependency(folder);
        let mut folders = path.ancestors().skip(1).take_while(|folder| folder != root);
        if !self.takes_dependencies && folders.any(is_foreign) {
            return Some("it belongs to a dependency; name its folder to have it fixed");
        }
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::nlink(&file) > 1 {
            return Some("it has other hard links");
        }
        // Its folder may let us replace a file that we must not write.
        let is_writable = || fs::File::options().append(true).open(path).is_ok();
        (file.permissions().readonly() || !is_writable()).then_some("it is read-only")
    }
}

/// Replaces the file, unless someone else has changed it since `started`.
pub(super) fn write(patch: &Patch, started: SystemTime) -> Result<()> {
    let (path, name) = (&patch.file.path, &patch.file.name);
    let saved = fs::metadata(path).and_then(|file| file.modified()).at(name)?;
    let old = fs::read(path).at(name)?;
    // The bytes tell nothing of a change between the compiler's reading and ours.
    if patch.file.bytes() != Some(&old) || (started < saved && saved <= SystemTime::now()) {
        return Err(Failure::at(name, "not fixed, because it changed during the run"));
    }
    crate::replace_files([(&**path, &*patch.text())])
}
