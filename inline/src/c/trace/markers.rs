//! The line markers of preprocessed text: `# 12 "file.h" 1 3`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteVec;
use memchr::memmem;
use rustc_hash::FxHashMap;

use super::file::File;
use crate::c::lexer::{Kind, Span, raw_tokens};
use crate::c::{SourceFile, literal};

/// Which line of which file each line of the text came from.
pub(in crate::c) struct Markers {
    /// Without the preprocessor's own, such as `<built-in>`.
    pub(in crate::c) files: Vec<SourceFile>,
    markers: Vec<Marker>,
}

struct Marker {
    offset: u32,
    file: Option<usize>,
    /// The number of the line after it.
    line: u32,
}

/// A line of one of [`Markers::files`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct SourceLine {
    pub(super) file: usize,
    pub(super) line: u32,
}

impl Markers {
    /// Relative paths are taken from `folder`.
    pub(in crate::c) fn read(text: &File, folder: &Path) -> Self {
        let mut found = Self { files: Vec::new(), markers: Vec::new() };
        let mut indices = FxHashMap::default();
        let later = memmem::find_iter(&text.bytes, b"\n#").map(|at| at + 1);
        for offset in std::iter::once(text.start() as usize).chain(later) {
            let Some((line, name, flags)) = parse(&text.bytes[offset..]) else { continue };
            let file = *indices.entry(name).or_insert_with(|| {
                let is_real = !name.starts_with(b"\"<") || name == b"\"<stdin>\"";
                let path =
                    if name.starts_with(b"\"<") { path(name) } else { folder.join(path(name)) };
                // Later markers say `3` also where a system header's macro is expanded.
                let is_system = flags.contains(&b'3');
                found
                    .files
                    .extend(is_real.then(|| SourceFile { path: Arc::from(path), is_system }));
                is_real.then(|| found.files.len() - 1)
            });
            found.markers.push(Marker { offset: offset as u32, file, line });
        }
        found
    }

    /// For each file, the line and the offset of each marker that names it.
    pub(super) fn visits(&self) -> Vec<Vec<(u32, u32)>> {
        let mut visits = vec![Vec::new(); self.files.len()];
        for (file, marker) in self.markers.iter().filter_map(|marker| Some((marker.file?, marker)))
        {
            visits[file].push((marker.line, marker.offset));
        }
        visits
    }

    fn before(&self, offset: u32) -> Option<&Marker> {
        self.markers[..self.markers.partition_point(|marker| marker.offset <= offset)].last()
    }

    pub(in crate::c) fn in_system_header(&self, offset: u32) -> bool {
        self.before(offset).and_then(|marker| marker.file).is_some_and(|f| self.files[f].is_system)
    }

    /// Where the line that holds `offset` came from; `None` for a marker's own line.
    pub(super) fn source_line(&self, text: &File, offset: u32) -> Option<SourceLine> {
        let marker = self.before(offset)?;
        let further = (text.line_of(offset) - text.line_of(marker.offset)).checked_sub(1)?;
        Some(SourceLine { file: marker.file?, line: marker.line.checked_add(further)? })
    }

    /// The whole lines of the text that came from the source lines that `span` came from.
    pub(super) fn whole_lines(&self, text: &File, span: Span) -> Span {
        let edge = |offset: u32, step: i32| {
            let (source, mut edge) = (self.source_line(text, offset), text.line_of(offset));
            // GCC breaks a line with markers around the macros of system headers, and at pragmas.
            let mut number = edge;
            while source.is_some() {
                number = number.saturating_add_signed(step);
                match text.line(number) {
                    Some(line) if matches!(line.of(&text.bytes), [b'#' | b'\n', ..]) => {}
                    Some(line) if self.source_line(text, line.start) == source => edge = number,
                    _ => break,
                }
            }
            text.line(edge).unwrap_or(span)
        };
        edge(span.start, -1).to(edge(span.end.saturating_sub(1).max(span.start), 1))
    }
}

/// The line number, the quoted name and the flags of the marker that `text` starts with.
fn parse(text: &[u8]) -> Option<(u32, &[u8], &[u8])> {
    let rest = text.strip_prefix(b"# ").or_else(|| text.strip_prefix(b"#line "))?;
    let rest = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
    let (digits, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_digit())?);
    let rest = rest.trim_ascii_start();
    let (name, flags) = rest.split_at(memchr::memrchr(b'"', rest)? + 1);
    Some((str::from_utf8(digits).ok()?.parse().ok()?, name, flags))
}

fn path(quoted: &[u8]) -> PathBuf {
    let mut bytes = Vec::with_capacity(quoted.len());
    if let Some((Kind::String, span)) = raw_tokens(quoted, 0).next() {
        literal::decode(span.of(quoted), |byte, _| bytes.push(byte));
    }
    bytes.into_path_buf_lossy()
}
