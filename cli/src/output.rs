//! Results: on standard output, or in a file that is replaced in one step.

mod guard;

use std::fs;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

pub(crate) use self::guard::Product;
use crate::status::{At, Result};

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

/// Buffered standard output. Call `flush` at the end, so that a full disk is noticed.
pub(crate) fn stdout() -> BufWriter<Pipe> {
    BufWriter::with_capacity(64 * 1024, Pipe { closed: false })
}

/// Standard output whose reader may leave early, as `head` does. The rest is then dropped, and the
/// run ends with the status that its input earns.
pub(crate) struct Pipe {
    closed: bool,
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.closed {
            let mut stdout = io::stdout().lock();
            match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => self.closed = true,
                result => result?,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `value` as indented JSON with a final newline.
pub(crate) fn write_json(out: &mut impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// A name as a JSON string. Bytes that are not UTF-8 are written as `\xNN`.
pub(crate) fn text(bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let chunk =
        |it: std::str::Utf8Chunk<'_>| format!("{}{}", it.valid(), it.invalid().escape_ascii());
    bytes.utf8_chunks().map(chunk).collect()
}

/// Replaces the file at `path` in one step, so that a failure leaves the old contents whole.
///
/// Owner and permissions are kept, a symbolic link is written through, and `-` is standard output.
pub(crate) fn write_file(path: &Path, contents: &[u8]) -> Result<()> {
    if path == "-" {
        return Ok(Pipe { closed: false }.write_all(contents)?);
    }
    write_files([(path, contents)])
}

/// Like [`write_file`], but no file is replaced until all of them have been written.
pub(crate) fn write_files<'a>(files: impl IntoIterator<Item = (&'a Path, &'a [u8])>) -> Result<()> {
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
        write_file(&link, b"old").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();

        write_file(&link, b"new").unwrap();

        assert!(link.is_symlink());
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o750);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
