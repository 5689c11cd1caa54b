//! Response files: `@FILE` stands for the arguments in the file.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

const MAX_DEPTH: usize = 64;
/// How much text may be read a second time. A few files that each name the next one twice would
/// otherwise make billions of arguments.
const MAX_REPEATED_BYTES: usize = 2 << 20;
/// What reading even an empty file counts as.
const MIN_FILE_BYTES: usize = 128;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// A file that could not be read, and why.
pub type Error = (PathBuf, io::Error);

/// Gives a file's canonical path and its contents.
pub type Read<'a> = dyn Fn(&Path) -> io::Result<(PathBuf, Vec<u8>)> + 'a;

/// Limits files that name other files, such as response files and linker scripts.
#[derive(Clone, Debug, Default)]
pub struct Nesting {
    /// The files that are being read, outermost first.
    open: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
    repeated_bytes: usize,
    has_failed: bool,
}

impl Nesting {
    /// Starts on a file of `size` bytes, given by its canonical path.
    pub fn enter(&mut self, file: PathBuf, size: usize) -> io::Result<()> {
        if !self.seen.insert(file.clone()) {
            self.repeated_bytes += size.max(MIN_FILE_BYTES);
        }
        let cause = if self.open.contains(&file) {
            "it names itself, directly or through other files".into()
        } else if self.open.len() == MAX_DEPTH {
            format!("files name one another past the limit of {MAX_DEPTH} deep")
        } else if self.repeated_bytes > MAX_REPEATED_BYTES {
            format!("files are named again past the limit of {} MiB", MAX_REPEATED_BYTES >> 20)
        } else {
            self.open.push(file);
            return Ok(());
        };
        self.has_failed = true;
        Err(io::Error::other(cause))
    }

    /// Ends the innermost file.
    pub fn leave(&mut self) {
        self.open.pop();
    }

    /// Whether a file is being read.
    pub fn is_inside(&self) -> bool {
        !self.open.is_empty()
    }

    /// Whether a limit was reached. No more files should be read then.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Adds `argument` to `words`, or for `@FILE` the arguments that `split` finds in the file. If
    /// there is no such file the word stays, as it does for the compiler.
    pub fn expand(
        &mut self,
        argument: Vec<u8>,
        split: fn(&[u8]) -> Vec<Vec<u8>>,
        read: &Read<'_>,
        words: &mut Vec<Vec<u8>>,
    ) -> Result<(), Error> {
        let path = argument.strip_prefix(b"@").map(|name| name.to_path_lossy().into_owned());
        let is_missing = |error: &io::Error| error.kind() == io::ErrorKind::NotFound;
        let file = path.map(|path| (read(&path), path));
        let Some((file, path)) = file.filter(|(file, _)| !file.as_ref().is_err_and(is_missing))
        else {
            words.push(argument);
            return Ok(());
        };
        let text = file.and_then(|(canonical, bytes)| {
            let text = decode(bytes)?;
            self.enter(canonical, text.len()).map(|()| text)
        });
        let mut inner = split(&text.map_err(|error| (path, error))?).into_iter();
        let outcome = inner.try_for_each(|word| self.expand(word, split, read, words));
        self.leave();
        outcome
    }
}

/// `words` with each `@FILE` replaced, for a compiler that runs in `folder`.
pub fn expand(words: Vec<String>, folder: &Path) -> Result<Vec<String>, Error> {
    let read = |path: &Path| match folder.join(path).canonicalize()? {
        path if path.is_file() => std::fs::read(&path).map(|bytes| (path, bytes)),
        _ => Err(io::Error::other("not a regular file")),
    };
    let (mut nesting, mut expanded) = (Nesting::default(), Vec::with_capacity(words.len()));
    for word in words {
        let outcome = nesting.expand(word.into(), split, &read, &mut expanded);
        outcome.map_err(|(path, error)| (folder.join(path), error))?;
    }
    Ok(expanded.iter().map(|word| word.to_str_lossy().into_owned()).collect())
}

/// LLVM's tools take UTF-16 with a byte-order mark, as Windows builds write it.
fn decode(bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    let unit = match bytes[..] {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            return Err(io::Error::other("the file is in UTF-32, and is not read"));
        }
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ if bytes.contains(&0) => {
            return Err(io::Error::other("the file is binary, or UTF-16 with no byte-order mark"));
        }
        _ => return Ok(bytes),
    };
    let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    Ok(String::from_utf16_lossy(&units).into_bytes())
}

/// GCC's rules: white space separates, both kinds of quote group, and a backslash escapes anywhere.
pub fn split(text: &[u8]) -> Vec<Vec<u8>> {
    let mut text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    while let Some(&byte) = text.split_off_first() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().extend(text.split_off_first()),
            (_, Some(open)) if byte == open => quote = None,
            (b'"' | b'\'', None) => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            (b' ' | b'\t'..=b'\r', None) => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    words
}

/// One word to a line, as in rustc's response files and Darwin's lists.
pub fn lines(text: &[u8]) -> Vec<Vec<u8>> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    text.lines().filter(|line| !line.is_empty()).map(<[u8]>::to_vec).collect()
}

/// The text that [`split`] turns back into `words`.
pub fn join<W: AsRef<[u8]>>(words: impl IntoIterator<Item = W>) -> Vec<u8> {
    let escaped = |word: W| word.as_ref().replace("\\", "\\\\").replace("\"", "\\\"");
    words.into_iter().flat_map(|word| [b"\"", &escaped(word)[..], b"\"\n"].concat()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backslash_escapes_inside_either_quote() {
        assert_eq!(split(br#"'it\'s' "a\"b"\ c #d"#), [&b"it's"[..], b"a\"b c", b"#d"]);
    }

    #[test]
    fn joined_words_read_back() {
        let words = ["a b", "", "c\"\\'$d\n"];
        assert_eq!(split(&join(words)), words.map(str::as_bytes));
    }
}
