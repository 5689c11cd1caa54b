//! A file's text, and the way between its bytes and the editor's positions.

use std::ops::Range;

use asmlens_targets::mc::without_byte_order_mark;
use lsp_types::Position;

/// What the `character` of a position counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

pub(crate) struct Text {
    bytes: Vec<u8>,
    /// Where each line starts. As the protocol has it, LF, CRLF and CR all end one.
    lines: Vec<u32>,
    /// For each character with more bytes than units, its end and all such extra bytes up to there.
    wide: Vec<(u32, u32)>,
}

impl Text {
    /// Text as the editor has it, which is less than 4 GiB.
    pub(crate) fn new(bytes: Vec<u8>, encoding: Encoding) -> Self {
        let ends = memchr::memchr2_iter(b'\n', b'\r', &bytes);
        let ends = ends.filter(|&at| !bytes[at..].starts_with(b"\r\n"));
        let lines = [0].into_iter().chain(ends.map(|at| at as u32 + 1)).collect();
        let (mut wide, mut offset, mut extra) = (Vec::new(), 0, 0);
        if encoding == Encoding::Utf16 && !bytes.is_ascii() {
            // An editor that reads a file as Latin-1 has one unit for each byte.
            for chunk in bytes.utf8_chunks() {
                for (at, it) in chunk.valid().char_indices().filter(|(_, it)| !it.is_ascii()) {
                    extra += (it.len_utf8() - it.len_utf16()) as u32;
                    wide.push(((offset + at + it.len_utf8()) as u32, extra));
                }
                offset += chunk.valid().len() + chunk.invalid().len();
            }
        }
        Self { bytes, lines, wide }
    }

    /// A file that is not open. The editor will hide its byte-order mark.
    pub(crate) fn of_file(bytes: Vec<u8>, encoding: Encoding) -> Self {
        let mark = bytes.len() - without_byte_order_mark(&bytes).len();
        let mut text = Self::new(bytes, encoding);
        text.lines[0] = mark as u32;
        text
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The bytes of a line, counted from 0, without its line end.
    pub(crate) fn line(&self, number: u32) -> Range<usize> {
        let start_of =
            |line: usize| self.lines.get(line).map_or(self.bytes.len(), |&it| it as usize);
        let (start, next) = (start_of(number as usize), start_of(number as usize + 1));
        let line_end = self.bytes[start..next].iter().rev().take_while(|it| b"\r\n".contains(it));
        start..next - line_end.count()
    }

    pub(crate) fn position(&self, offset: usize) -> Position {
        let offset = offset.clamp(self.lines[0] as usize, self.bytes.len()) as u32;
        let line = self.lines.partition_point(|&start| start <= offset) - 1;
        Position::new(line as u32, self.units(offset) - self.units(self.lines[line]))
    }

    pub(crate) fn range(&self, bytes: Range<usize>) -> lsp_types::Range {
        lsp_types::Range::new(self.position(bytes.start), self.position(bytes.end))
    }

    /// A position past the end of its line means that end, and one inside a character its start.
    pub(crate) fn offset(&self, position: Position) -> usize {
        let line = self.line(position.line);
        let wanted = self.units(line.start as u32).saturating_add(position.character);
        let before = self.wide.partition_point(|&(end, extra)| end - extra <= wanted);
        let mut offset = (wanted as usize + self.extra(before) as usize).min(line.end);
        while offset > line.start && self.bytes.get(offset).is_some_and(|it| it & 0xc0 == 0x80) {
            offset -= 1;
        }
        offset
    }

    /// The bytes with `new` in the place of `range`.
    pub(crate) fn edited(&self, range: lsp_types::Range, new: &str) -> Vec<u8> {
        let (start, end) = (self.offset(range.start), self.offset(range.end));
        [&self.bytes[..start], new.as_bytes(), &self.bytes[end.max(start)..]].concat()
    }

    /// How many units come before a byte.
    fn units(&self, offset: u32) -> u32 {
        offset - self.extra(self.wide.partition_point(|&(end, _)| end <= offset))
    }

    /// The extra bytes of the first `count` wide characters.
    fn extra(&self, count: usize) -> u32 {
        count.checked_sub(1).map_or(0, |last| self.wide[last].1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_agree_with_counting_by_hand() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let pieces = ["a", "é", "€", "😀", "\n", "\r\n", "\rb"];
            let pieces =
                Vec::from_iter((0..random.usize(..12)).flat_map(|_| random.choice(pieces)));
            for encoding in [Encoding::Utf8, Encoding::Utf16] {
                let text = Text::new(pieces.concat().into(), encoding);
                let (mut offset, mut at) = (0, Position::default());
                for piece in &pieces {
                    offset += piece.len();
                    match (piece.strip_prefix(['\r', '\n']), encoding) {
                        (Some(rest), _) => at = Position::new(at.line + 1, (rest == "b").into()),
                        (_, Encoding::Utf8) => at.character += piece.len() as u32,
                        _ => at.character += piece.encode_utf16().count() as u32,
                    }
                    assert_eq!(
                        (text.position(offset), text.offset(at)),
                        (at, offset),
                        "{pieces:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_position_that_does_not_exist_is_moved_back() {
        let text = Text::new("😀\r\nb".into(), Encoding::Utf16);
        let offset = |line, character| text.offset(Position::new(line, character));
        assert_eq!([offset(0, 1), offset(0, u32::MAX), offset(9, 0)], [0, 4, 7]);
    }

    #[test]
    fn the_byte_order_mark_of_a_closed_file_is_not_counted() {
        let text = Text::of_file(b"\xef\xbb\xbfa\xe9b".into(), Encoding::Utf16);
        assert_eq!([0, 3, 5].map(|it| text.position(it).character), [0, 0, 2]);
    }
}
