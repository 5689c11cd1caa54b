//! Temporary files that stand where the inputs stood, and never show in what the link writes.

use std::io;
use std::path::{Component, Path, PathBuf};

use asmlens_targets::mc::normalize_path;
use bstr::ByteSlice;

use super::inputs::LoadedScript;
use super::script::{self, Token};
use super::{Host, host, pattern};

#[derive(Default)]
pub(super) struct Substitutes {
    /// Each input that is replaced, as the linker would have named it, and its copy.
    replacing: Vec<(PathBuf, PathBuf)>,
    /// The same for files that are added, each on behalf of an input.
    beside: Vec<(PathBuf, PathBuf)>,
}

/// Writes a temporary file whose path ends in the whole of `original`. A script's `*drivers/*.o`
/// then matches it, and so does `--exclude-libs`.
fn write(host: &dyn Host, original: &Path, contents: &[u8]) -> io::Result<(PathBuf, PathBuf)> {
    let mut folder = host.temporary_folder()?;
    folder.extend(original.components().filter(|it| *it == Component::ParentDir).map(|_| "_"));
    let name = host::bytes(original).trim_start_with(|c| c == '/');
    let copy =
        folder.join(host::path(&if cfg!(windows) { name.replace(":", "") } else { name.into() }));
    host.write(&copy, contents).map(|()| (original.into(), copy))
}

impl Substitutes {
    pub(super) fn add(
        &mut self,
        host: &dyn Host,
        original: &Path,
        contents: &[u8],
    ) -> io::Result<PathBuf> {
        Ok(self.replacing.push_mut(write(host, original, contents)?).1.clone())
    }

    pub(super) fn add_beside(
        &mut self,
        host: &dyn Host,
        input: &Path,
        contents: &[u8],
    ) -> io::Result<PathBuf> {
        Ok(self.beside.push_mut(write(host, input, contents)?).1.clone())
    }

    pub(super) fn of(&self, original: &Path) -> Option<&Path> {
        self.replacing.iter().find(|(path, _)| path == original).map(|(_, copy)| &**copy)
    }

    /// New text for a script that names a replaced file, or has a pattern that only the original matches.
    pub(super) fn in_script(&self, loaded: &LoadedScript<'_>) -> Option<Vec<u8>> {
        let (mut text, mut copied, mut is_needed) = (Vec::new(), 0, false);
        let quoted = |path: &Path| [b"\"", host::bytes(path), b"\""].concat();
        for token in script::tokens(loaded.text, script::MARKS) {
            let Some(word) = token.text() else { continue };
            // `ARCHIVE:MEMBER`
            let file = word.split_str(":").next().unwrap_or(word);
            let is_lost = |(original, copy): &&(PathBuf, PathBuf)| {
                pattern::matches(file, host::bytes(original))
                    && !pattern::matches(file, host::bytes(copy))
            };
            let input = loaded.files.iter().find(|(name, _)| name == word).map(|(_, path)| path);
            let (new, is_changed) = match (input, self.replacing.iter().find(is_lost)) {
                // An input beside the script must be found from its copy too.
                (Some(path), _) => (quoted(self.of(path).unwrap_or(path)), self.of(path).is_some()),
                (_, Some((_, copy))) if file == word && pattern::is_literal(word) => {
                    (quoted(copy), true)
                }
                (_, Some(_)) if word != b".*" => ([b"*", word].concat(), true),
                _ => continue,
            };
            let quotes = usize::from(matches!(token, Token::Quoted(_)));
            let start = word.as_ptr().addr() - loaded.text.as_ptr().addr();
            text.extend([&loaded.text[copied..start - quotes], &new].concat());
            copied = loaded.text.len().min(start + word.len() + quotes);
            is_needed |= is_changed;
        }
        is_needed.then(|| [&text, &loaded.text[copied..]].concat())
    }

    /// `text` with the original's name in place of each temporary file's.
    pub(super) fn restore_names(&self, mut text: Vec<u8>) -> Vec<u8> {
        let for_make =
            |path: &[u8]| path.replace(" ", "\\ ").replace("#", "\\#").replace("$", "$$");
        for (original, copy) in self.replacing.iter().chain(&self.beside) {
            // lld writes paths without `.` and `..`.
            let plain = normalize_path(copy);
            // It also names ThinLTO's objects after the folder of their input.
            let folders = (plain.with_file_name(""), original.with_file_name(""));
            for (copy, original) in [(copy, original), (&plain, original), (&folders.0, &folders.1)]
            {
                let (copy, original) = (host::bytes(copy), host::bytes(original));
                text = text.replace(copy, original).replace(for_make(copy), for_make(original));
            }
        }
        text
    }

    pub(super) fn is_empty(&self) -> bool {
        self.replacing.is_empty() && self.beside.is_empty()
    }
}
