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
            let (real, Some(mirror)) = (canonical(&file), mirror(&overlay.root, &file)) else {
                continue;
            };
            fs::create_dir_all(mirror.parent().unwrap_or(&overlay.root))?;
            let text = texts.iter().find(|(path, _)| *path == real).map(|(_, text)| text);
            overlay.replaced.extend(text.map(|_| file));
            match text {
                _ if mirror.symlink_metadata().is_ok() => {}
                Some(text) => fs::write(mirror, text)?,
                None => link(&real, &mirror)?,
            }
        }
        Ok(overlay)
    }

    /// The mirror of a folder or of a file, if a replaced file may be reached through it.
    pub(super) fn redirect(&self, path: &Path) -> Option<String> {
        let is_file = path.is_file() || self.replaced.iter().any(|file| file == path);
        let folder = if is_file { path.parent()? } else { path };
        self.replaced.iter().find(|file| file.starts_with(folder))?;
        // For `.incbin` and `__has_include`. It fails for each file that is there already.
        for entry in folder.read_dir().ok()?.flatten() {
            let _ = link(&entry.path(), &mirror(&self.root, &entry.path())?);
        }
        Some(mirror(&self.root, path)?.display().to_string())
    }
}

/// Other text for the source file alone, which needs no list of the files that it includes.
///
/// The copy stands in an empty folder, so each `#include "name"` that the original's folder would
/// satisfy is given that folder.
pub(super) struct SourceCopy {
    pub(super) path: PathBuf,
    /// Whether it includes just what the original would. A macro may hide a file's name.
    pub(super) is_exact: bool,
}

impl SourceCopy {
    /// Writes `text` under `root`. `source` is absolute.
    pub(super) fn new(root: &Path, source: &Path, text: &[u8]) -> io::Result<Self> {
        let path = mirror(root, source).ok_or(io::ErrorKind::InvalidFilename)?;
        let folder = source.with_file_name("");
        let prefix = folder.as_os_str().as_encoded_bytes();
        let can_be_spelled = prefix.find_byteset("\"\n").is_none();
        let mut is_exact = text.find_iter("__has_include").all(|at| {
            let operand = text[at..].iter().take(64).find(|it| b"<\"\n".contains(it));
            operand != Some(&b'"')
        });
        let (mut copy, mut copied) = (Vec::with_capacity(text.len()), 0);
        for operand in text.find_iter("#").filter_map(|at| include_operand(&text[at + 1..])) {
            match operand {
                [b'<', ..] => {}
                [b'"', rest @ ..] if can_be_spelled => {
                    let name = &rest[..rest.find_byteset("\"\n").unwrap_or(0)];
                    let name = name.to_path_lossy();
                    if name.is_relative() && folder.join(name).exists() {
                        copy.extend_from_slice(&text[copied..text.len() - rest.len()]);
                        copy.extend_from_slice(prefix);
                        copied = text.len() - rest.len();
                    }
                }
                _ => is_exact = false,
            }
        }
        copy.extend_from_slice(&text[copied..]);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        fs::write(&path, copy)?;
        Ok(Self { path, is_exact })
    }
}

/// The text from the operand on, if `directive`, which follows a `#`, includes a file.
fn include_operand(directive: &[u8]) -> Option<&[u8]> {
    fn skip_blanks(text: &[u8]) -> &[u8] {
        &text[text.find_not_byteset(" \t").unwrap_or(text.len())..]
    }
    let names = ["include", "import", "embed"];
    names.iter().find_map(|it| skip_blanks(directive).strip_prefix(it.as_bytes())).map(skip_blanks)
}

/// The place of `path` under `root`; `None` if `..` would lead out of that.
fn mirror(root: &Path, path: &Path) -> Option<PathBuf> {
    let (mut mirror, mut depth) = (root.to_owned(), 0_usize);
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

/// `path` without links. A file that was never saved has none, though its folder may.
pub(super) fn canonical(path: &Path) -> PathBuf {
    let in_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.into())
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
