//! A compiler's response files: `@FILE` stands for the words in that file.

use std::path::Path;

use crate::input;
use crate::status::{At, Failure, Result};

/// How many files one command may read. One that names itself reaches this too.
const MAX_FILES: usize = 256;

/// `words` with each `@FILE` replaced. One that names no file stays, as it does for the compiler.
pub(crate) fn expand(mut words: Vec<String>, folder: &Path) -> Result<Vec<String>> {
    let (mut expanded, mut files) = (Vec::with_capacity(words.len()), 0);
    words.reverse();
    while let Some(word) = words.pop() {
        let path = word.strip_prefix('@').map(|name| folder.join(name));
        let Some(path) = path.filter(|path| path.is_file()) else {
            expanded.push(word);
            continue;
        };
        files += 1;
        if files > MAX_FILES {
            let cause =
                format!("a command names more than the limit of {MAX_FILES} response files");
            return Err(Failure::at(path, cause).with_help("does one name itself?"));
        }
        let bytes = std::fs::read(&path).at(&path)?;
        let inner = shlex::split(&input::text(&path, &bytes)?.replace("\r\n", "\n"));
        words.extend(
            inner.ok_or_else(|| Failure::at(&path, "a quote is not closed"))?.into_iter().rev(),
        );
    }
    Ok(expanded)
}
