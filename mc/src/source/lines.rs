//! A file's lines, and the preprocessor's markers among them.

use super::Place;
use crate::without_byte_order_mark;

#[derive(Clone, Debug)]
pub(super) struct Lines {
    starts: Vec<u32>,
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
        let breaks = memchr::memchr_iter(b'\n', text).map(|at| at as u32 + 1);
        let starts: Vec<u32> = std::iter::once(0).chain(breaks).collect();
        let marker = |(row, &start): (usize, &u32)| Marker::parse(row, &text[start as usize..]);
        Self { markers: starts.iter().enumerate().filter_map(marker).collect(), starts }
    }

    /// The place of `offset` in `text`, which is the file called `name`.
    pub(super) fn place<'a>(&'a self, name: &'a str, text: &[u8], offset: usize) -> Place<'a> {
        let row = self.starts.partition_point(|&start| start as usize <= offset) - 1;
        let before = without_byte_order_mark(&text[self.starts[row] as usize..offset]);
        let column = String::from_utf8_lossy(before).chars().count() + 1;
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
