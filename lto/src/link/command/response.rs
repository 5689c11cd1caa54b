//! Response files: `@FILE` stands for the arguments in the file.

use std::ffi::OsString;

use crate::link::Warning;
use crate::link::host::{self, Host};

/// GCC gives up after as many, which is how a file that names itself ends.
const MAX_FILES: usize = 2000;

/// Replaces each `@FILE`. One that cannot be read stays as it is, as it does for the tool.
pub(super) fn expand(
    arguments: impl DoubleEndedIterator<Item = Vec<u8>>,
    split: fn(&[u8]) -> Vec<Vec<u8>>,
    host: &dyn Host,
    warnings: &mut Vec<Warning>,
) -> Vec<Vec<u8>> {
    let mut pending: Vec<_> = arguments.rev().collect();
    let (mut expanded, mut files) = (Vec::with_capacity(pending.len()), 0);
    while let Some(argument) = pending.pop() {
        let Some(path) = argument.strip_prefix(b"@").map(host::path) else {
            expanded.push(argument);
            continue;
        };
        files += 1;
        if files > MAX_FILES {
            let cause = format!("more than {MAX_FILES} response files: does one name itself?");
            warnings.push(Warning::new(path.display(), cause));
            break;
        }
        match host.read(&path) {
            Ok(text) => {
                let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
                pending.extend(split(text).into_iter().rev());
            }
            // Darwin's `@rpath/libz.dylib` is no file.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => expanded.push(argument),
            Err(error) => warnings.push(Warning::io(&path, &error)),
        }
    }
    expanded
}

/// GNU's rules: blanks separate, both kinds of quote group, and a backslash escapes anywhere.
pub(super) fn split(mut text: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    while let Some(&byte) = text.split_off_first() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().extend(text.split_off_first()),
            (_, Some(open)) if byte == open => quote = None,
            (b'"' | b'\'', None) => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            (_, None) if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    words
}

/// One word to a line, as in rustc's response files and Darwin's lists.
pub(in crate::link) fn lines(text: &[u8]) -> Vec<Vec<u8>> {
    let lines = text.split(|&byte| byte == b'\n').map(|l| l.strip_suffix(b"\r").unwrap_or(l));
    lines.filter(|line| !line.is_empty()).map(<[u8]>::to_vec).collect()
}

/// The text that [`split`] turns back into `words`.
pub(in crate::link) fn join(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        text.push(b'"');
        for &byte in host::bytes(word) {
            if matches!(byte, b'"' | b'\\') {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}
