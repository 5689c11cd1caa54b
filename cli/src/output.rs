//! Results: on standard output, or in a file that is replaced in one step.

mod guard;

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use asmlens_project::replace_files;

pub(crate) use self::guard::Product;
use crate::status::Result;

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

/// Replaces the file at `path` in one step, or for `-` writes to standard output.
pub(crate) fn write_file(path: &Path, contents: &[u8]) -> Result<()> {
    if path == "-" {
        return Ok(Pipe { closed: false }.write_all(contents)?);
    }
    replace_files([(path, contents)])
}
