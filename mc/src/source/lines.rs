//! A file's lines, and the preprocessor's markers among them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::Place;
use super::original::{Original, OriginalLoader};
use crate::LineIndex;

#[derive(Clone, Debug)]
pub(super) struct Lines {
    index: LineIndex,
    markers: Vec<Marker>,
}

/// `# LINE "FILE"`, as the C preprocessor writes it.
#[derive(Clone, Debug)]
struct Marker {
    row: usize,
    line: usize,
    file: Arc<NamedFile>,
}

#[derive(Debug)]
struct NamedFile {
    name: String,
    /// Read when first needed.
    original: OnceLock<Option<Original>>,
}

/// The file that a marker names, and the bytes in it that were sought if they are there.
pub(super) type Found<'a> = (&'a Original, Option<Range<usize>>);

impl Lines {
    pub(super) fn of(text: &[u8]) -> Self {
        let (index, mut files) = (LineIndex::default(), FxHashMap::default());
        let later = memchr::memmem::find_iter(text, b"\n#").map(|at| at + 1);
        let marker = |start| {
            let (line, name) = parse_marker(&text[start..])?;
            let file = files.entry(name).or_insert_with_key(|name: &String| {
                Arc::new(NamedFile { name: name.clone(), original: OnceLock::new() })
            });
            Some(Marker { row: index.line_of(text, start) as usize - 1, line, file: file.clone() })
        };
        Self { markers: std::iter::once(0).chain(later).filter_map(marker).collect(), index }
    }

    /// The place of `range` in `text`, which is the file called `name`. The column is that in `text`.
    pub(super) fn trace<'a>(
        &'a self,
        name: &'a str,
        text: &[u8],
        range: Range<usize>,
        reader: Option<&OriginalLoader>,
    ) -> (Place<'a>, Option<Found<'a>>) {
        let row = self.index.line_of(text, range.start) as usize - 1;
        let column = self.index.column(text, range.start) as usize;
        let marker = self.markers[..self.markers.partition_point(|it| it.row < row)].last();
        let Some(marker) = marker.filter(|marker| !marker.file.name.is_empty()) else {
            return (Place { file: name, line: row + 1, column }, None);
        };
        let NamedFile { name: file, original } = &*marker.file;
        let line = marker.line + (row - marker.row - 1);
        let read = |OriginalLoader(read): &OriginalLoader| {
            let read = || Some(Original { text: read(file)?, lines: LineIndex::default() });
            original.get_or_init(read).as_ref()
        };
        let found = reader.and_then(read).map(|original| {
            let before = &text[self.index.line_around(text, range.start).start..range.start];
            (original, original.find(line, before, &text[range]))
        });
        (Place { file, line, column }, found)
    }
}

/// The line and the file of the marker that `text` starts with.
fn parse_marker(text: &[u8]) -> Option<(usize, String)> {
    let text = text.strip_prefix(b"#")?;
    let text = String::from_utf8_lossy(text.split(|&byte| byte == b'\n').next()?);
    let (line, rest) = text.trim_start_matches("line").trim_start().split_once(" \"")?;
    let file = rest.rsplit_once('"')?.0.replace("\\\"", "\"").replace("\\\\", "\\");
    Some((line.parse::<u32>().ok()? as usize, file))
}
