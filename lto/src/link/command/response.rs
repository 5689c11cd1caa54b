//! Response files: `@FILE` stands for the arguments in the file.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io;

use asmlens_targets::mc::{wide_encoding, without_byte_order_mark};

use super::Command;
use crate::link::Warning;
use crate::link::host::{self, Host};

impl Command {
    /// Adds `argument` to `words`, or for `@FILE` the arguments in the file. One that cannot be read
    /// stays as it is, as it does for the tool.
    pub(super) fn expand(
        &mut self,
        argument: Vec<u8>,
        split: fn(&[u8]) -> Vec<Vec<u8>>,
        host: &dyn Host,
        words: &mut Vec<Vec<u8>>,
    ) {
        let Some(path) = argument.strip_prefix(b"@").map(host::path) else {
            return words.push(argument);
        };
        if self.lists.has_given_up() {
            return;
        }
        match host.read(&path).and_then(decoded) {
            Ok(text) => {
                if let Err(warning) = self.lists.enter(host, &path, text.len()) {
                    return self.warnings.push(warning);
                }
                let text = without_byte_order_mark(&text);
                split(text).into_iter().for_each(|word| self.expand(word, split, host, words));
                self.lists.leave();
            }
            // Darwin's `@rpath/libz.dylib` is no file.
            Err(error) if error.kind() == io::ErrorKind::NotFound => words.push(argument),
            Err(error) => self.warnings.push(Warning::io(&path, &error)),
        }
    }
}

/// LLVM's tools take UTF-16 with a byte-order mark, as Windows builds write it.
fn decoded(text: &[u8]) -> io::Result<Cow<'_, [u8]>> {
    let unit = match (wide_encoding(text), text) {
        (Some("UTF-16"), [0xff, 0xfe, ..]) => u16::from_le_bytes,
        (Some("UTF-16"), [0xfe, 0xff, ..]) => u16::from_be_bytes,
        _ => return host::refuse_wide_text(text).map(|()| text.into()),
    };
    let units: Vec<_> = text.as_chunks().0.iter().copied().map(unit).collect();
    Ok(String::from_utf16_lossy(&units).into_bytes().into())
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
    let text = without_byte_order_mark(text);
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
