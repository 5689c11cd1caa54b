//! Making a compiler read other text for some files. GCC has no option for that.
//!
//! A compiler finds each file by appending a name to a folder: one on the search path, or the
//! including file's. The files that it reads are mirrored in a temporary folder, as links or with
//! their new text, and each folder through which it reached a replaced file is swapped for its mirror.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;

pub(super) struct Overlay {
    root: PathBuf,
    /// The replaced files, as the compiler spells them, made absolute.
    replaced: Vec<PathBuf>,
}

impl Overlay {
    /// `files` are all that the compile reads. `texts` has each replaced one by its canonical path.
    pub(super) fn new(
        root: PathBuf,
        files: Vec<PathBuf>,
        texts: &[(PathBuf, &[u8])],
    ) -> io::Result<Self> {
        let mut overlay = Self { root, replaced: Vec::new() };
        for file in files {
            let (Ok(real), Some(mirror)) = (file.canonicalize(), overlay.mirror(&file)) else {
                continue;
            };
            fs::create_dir_all(mirror.parent().unwrap_or(&overlay.root))?;
            let text = texts.iter().find(|(path, _)| *path == real).map(|(_, text)| text);
            overlay.replaced.extend(text.map(|_| file));
            match text {
                _ if mirror.exists() => {}
                Some(text) => fs::write(mirror, text)?,
                None => link(&real, &mirror)?,
            }
        }
        Ok(overlay)
    }

    /// The mirror of a folder or of a file, if a replaced file may be reached through it.
    pub(super) fn redirect(&self, path: &Path) -> Option<String> {
        let folder = if path.is_file() { path.parent()? } else { path };
        self.replaced.iter().find(|file| file.starts_with(folder))?;
        // For `.incbin` and `__has_include`. It fails for each file that is there already.
        for entry in folder.read_dir().ok()?.flatten() {
            let _ = link(&entry.path(), &self.mirror(&entry.path())?);
        }
        Some(self.mirror(path)?.display().to_string())
    }

    /// `None` if `..` would lead out of the root.
    fn mirror(&self, path: &Path) -> Option<PathBuf> {
        let (mut mirror, mut depth) = (self.root.clone(), 0_usize);
        for part in path.components() {
            depth = match part {
                Component::Normal(_) => depth + 1,
                Component::ParentDir => depth.checked_sub(1)?,
                _ => continue,
            };
            mirror.push(part);
        }
        Some(mirror)
    }
}

fn link(original: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(original, link);
    #[cfg(not(unix))]
    return if link.exists() { Ok(()) } else { fs::copy(original, link).map(drop) };
}

/// The prerequisites of a make rule for the target `x`, as `-M` writes them.
pub(super) fn prerequisites(rule: &[u8]) -> Vec<PathBuf> {
    let rule = rule.strip_prefix(b"x:").unwrap_or(rule).replace("\r\n", "\n").replace("\\\n", " ");
    let rule =
        rule.replace("\\ ", "\0").replace("\\\t", "\t").replace("\\#", "#").replace("$$", "$");
    let names = rule.lines().next().unwrap_or_default().split_str(" ").filter(|it| !it.is_empty());
    names.map(|name| name.replace("\0", " ").to_path_lossy().into_owned()).collect()
}
