//! A file's lines, and the preprocessor's markers among them.

use super::Place;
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
    file: String,
}

impl Lines {
    pub(super) fn of(text: &[u8]) -> Self {
        let index = LineIndex::default();
        let later = memchr::memmem::find_iter(text, b"\n#").map(|at| at + 1);
        let marker = |start| Marker::parse(index.line_of(text, start) as usize - 1, &text[start..]);
        Self { markers: std::iter::once(0).chain(later).filter_map(marker).collect(), index }
    }

    /// The place of `offset` in `text`, which is the file called `name`.
    pub(super) fn place<'a>(&'a self, name: &'a str, text: &[u8], offset: usize) -> Place<'a> {
        let row = self.index.line_of(text, offset) as usize - 1;
        let column = self.index.column(text, offset) as usize;
        let marker = self.markers[..self.markers.partition_point(|it| it.row < row)].last();
        match marker.filter(|marker| !marker.file.is_empty()) {
            Some(marker) => {
                Place { file: &marker.file, line: marker.line + (row - marker.row - 1), column }
            }
            None => Place { file: name, line: row + 1, column },
        }
    }
}

impl Marker {
    fn parse(row: usize, text: &[u8]) -> Option<Self> {
        let text = text.strip_prefix(b"#")?;
        let text = String::from_utf8_lossy(text.split(|&byte| byte == b'\n').next()?);
        let (line, rest) = text.trim_start_matches("line").trim_start().split_once(" \"")?;
        let file = rest.rsplit_once('"')?.0.replace("\\\"", "\"").replace("\\\\", "\\");
        Some(Self { row, line: line.parse::<u32>().ok()? as usize, file })
    }
}
