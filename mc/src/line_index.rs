//! From offsets to lines and columns, in time that does not depend on how long the lines are.

use std::ops::{Add, Range, Sub};
use std::sync::OnceLock;

use crate::without_byte_order_mark;

/// Line ends are counted for each run of so many bytes. The count must fit in a byte.
const RUN: usize = 128;

/// About how many bytes of a long line lie between two noted widths.
const STRIDE: usize = 1024;

/// The lines of one text of less than 4 GiB, which every method must be given. It is filled in on
/// first use.
///
/// Lines and columns count from 1. A byte-order mark takes no column, and each byte that is not
/// UTF-8 takes one.
#[derive(Clone, Debug, Default)]
pub struct LineIndex {
    /// How many lines end before each run.
    ends_before: OnceLock<Vec<u32>>,
    /// Some offsets between characters, each with the width of all the text before it.
    widths: OnceLock<Vec<(usize, Width)>>,
}

impl LineIndex {
    /// The number of the line that holds `offset`.
    pub fn line_of(&self, text: &[u8], offset: usize) -> u32 {
        let offset = offset.min(text.len());
        self.ends_before(text)[offset / RUN] + line_ends(&text[offset / RUN * RUN..offset]) + 1
    }

    /// The bytes of a line, without its `\n`.
    pub fn line(&self, text: &[u8], number: u32) -> Option<Range<usize>> {
        let start = match number.checked_sub(1)? {
            0 => 0,
            before => self.end_of(text, before)? + 1,
        };
        Some(start..self.end_of(text, number).unwrap_or(text.len()))
    }

    /// The bytes of the line that holds `offset`, without its `\n`.
    pub fn line_around(&self, text: &[u8], offset: usize) -> Range<usize> {
        self.line(text, self.line_of(text, offset)).unwrap_or_default()
    }

    /// The column of `offset`, in characters.
    pub fn column(&self, text: &[u8], offset: usize) -> u32 {
        self.width_in_line(text, offset).characters + 1
    }

    /// The column of `offset`, in UTF-16 code units.
    pub fn utf16_column(&self, text: &[u8], offset: usize) -> u32 {
        self.width_in_line(text, offset).utf16 + 1
    }

    fn ends_before(&self, text: &[u8]) -> &[u32] {
        self.ends_before.get_or_init(|| {
            let mut total = 0;
            let after_each = text.as_chunks::<RUN>().0.iter().map(|run| {
                total += line_ends(run);
                total
            });
            std::iter::once(0).chain(after_each).collect()
        })
    }

    /// Where the `\n` of a line is.
    fn end_of(&self, text: &[u8], number: u32) -> Option<usize> {
        let ends_before = self.ends_before(text);
        let run = ends_before.partition_point(|&count| count < number) - 1;
        let mut ends = memchr::memchr_iter(b'\n', &text[run * RUN..]);
        Some(run * RUN + ends.nth((number - ends_before[run] - 1) as usize)?)
    }

    fn width_in_line(&self, text: &[u8], offset: usize) -> Width {
        let offset = offset.min(text.len());
        let start = match self.line_around(text, offset).start {
            0 => offset - without_byte_order_mark(&text[..offset]).len(),
            start => start,
        };
        if offset - start <= 2 * STRIDE {
            return Width::of(&text[start..offset]);
        }
        self.width_before(text, offset) - self.width_before(text, start)
    }

    fn width_before(&self, text: &[u8], offset: usize) -> Width {
        let widths = self.widths.get_or_init(|| {
            let next = |&(from, width): &(usize, Width)| {
                // No character has more than three bytes after its first.
                let ahead = text.get(from + STRIDE..)?.iter().take(3);
                let to = from + STRIDE + ahead.take_while(|&&byte| byte >> 6 == 0b10).count();
                Some((to, width + Width::of(&text[from..to])))
            };
            std::iter::successors(Some((0, Width::default())), next).collect()
        });
        let (from, width) = widths[widths.partition_point(|&(at, _)| at <= offset) - 1];
        width + Width::of(&text[from..offset])
    }
}

#[inline]
fn line_ends(run: &[u8]) -> u32 {
    run.iter().fold(0u8, |count, &byte| count + u8::from(byte == b'\n')).into()
}

#[derive(Clone, Copy, Debug, Default)]
struct Width {
    characters: u32,
    utf16: u32,
}

impl Width {
    fn of(text: &[u8]) -> Self {
        let narrow = |count: usize| Self { characters: count as u32, utf16: count as u32 };
        if text.is_ascii() {
            return narrow(text.len());
        }
        text.utf8_chunks().fold(Self::default(), |width, chunk| {
            let add = |sum, it: char| sum + Self { characters: 1, utf16: it.len_utf16() as u32 };
            chunk.valid().chars().fold(width + narrow(chunk.invalid().len()), add)
        })
    }
}

impl Add for Width {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { characters: self.characters + other.characters, utf16: self.utf16 + other.utf16 }
    }
}

impl Sub for Width {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { characters: self.characters - other.characters, utf16: self.utf16 - other.utf16 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_is_where_counting_finds_it() {
        let long = "aé€😀".repeat(700);
        let text = format!("{long}\n\n{}x\r\n{long}\n", "ab\n".repeat(100));
        let (bytes, index) = (text.as_bytes(), LineIndex::default());
        let (mut line, mut start, mut column, mut utf16) = (1, 0, 1, 1);
        for (offset, character) in text.char_indices().chain([(text.len(), '\n')]) {
            assert_eq!((index.line_of(bytes, offset), index.column(bytes, offset)), (line, column));
            assert_eq!(index.utf16_column(bytes, offset), utf16);
            (column, utf16) = (column + 1, utf16 + character.len_utf16() as u32);
            if character == '\n' {
                assert_eq!(index.line(bytes, line), Some(start..offset));
                (line, start, column, utf16) = (line + 1, offset + 1, 1, 1);
            }
        }
        assert_eq!((index.line(bytes, 0), index.line(bytes, line)), (None, None));
    }

    #[test]
    fn a_byte_order_mark_takes_no_column_and_a_stray_byte_takes_one() {
        assert_eq!(LineIndex::default().column(b"\xef\xbb\xbf\xe9\xa9 x", 6), 4);
        assert_eq!(LineIndex::default().column(&[0x80; 5000], 4000), 4001);
    }
}
