//! Replacing files in one step, so that a failure leaves the old contents whole.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{At, Result};

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

/// Gives each file its contents. None is replaced until all have been written. Owner and permissions
/// are kept, and a symbolic link is written through.
pub fn replace_files<'a>(files: impl IntoIterator<Item = (&'a Path, &'a [u8])>) -> Result<()> {
    let mut staged = Vec::new();
    for (path, contents) in files {
        staged.extend(stage(path, contents).at(path)?);
    }
    staged
        .into_iter()
        .try_for_each(|(file, path)| file.persist(&path).map_err(|e| e.error).at(path))
}

/// Writes a temporary file, and returns it with the path that it is to take.
fn stage(path: &Path, contents: &[u8]) -> io::Result<Option<(TempPath, PathBuf)>> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        // A device or a pipe must stay what it is.
        return fs::write(path, contents).map(|()| None);
    }
    let path = follow_links(path)?;
    let folder = path.parent().unwrap_or(Path::new(""));
    // Unlike `tempfile_in`, this heeds the umask and keeps the temporary name out of errors.
    let create = |path: &Path| fs::File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(".asmlens").make_in(folder, create)?;
    if let Some(old) = old {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let new = file.as_file().metadata()?;
            let differs = (new.uid(), new.gid()) != (old.uid(), old.gid());
            if differs && fchown(file.as_file(), Some(old.uid()), Some(old.gid())).is_err() {
                // Only root can give a file away, so another's is overwritten in place.
                return fs::write(path, contents).map(|()| None);
            }
        }
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file_mut().write_all(contents)?;
    Ok(Some((file.into_temp_path(), path)))
}

/// Unlike `canonicalize`, this also follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_replaced_file_keeps_its_permissions_and_links() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        symlink("file", &link).unwrap();
        replace_files([(&*link, &b"old"[..])]).unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();

        replace_files([(&*link, &b"new"[..])]).unwrap();

        assert!(link.is_symlink());
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o750);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
