//! Finds preprocessed text again in the file that the user wrote.
//!
//! The preprocessor keeps lines, but drops comments, changes blanks and expands its macros.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::LineIndex;

/// A longer line is not searched, since each of many places in it would cost its length.
const MAX_LINE: usize = 4096;

type Read = dyn Fn(&str) -> Option<Vec<u8>> + Send + Sync;

/// Reads the file that a line marker names.
#[derive(Clone)]
pub(super) struct OriginalLoader(pub(super) Arc<Read>);

impl fmt::Debug for OriginalLoader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Reader")
    }
}

/// A file that a line marker names.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Original {
    /// Its contents.
    pub text: Vec<u8>,
    /// The index of `text`.
    pub lines: LineIndex,
}

impl Original {
    /// The bytes of `line` that became `sought`, which follows `before` in the preprocessed line.
    pub(super) fn find(&self, line: usize, before: &[u8], sought: &[u8]) -> Option<Range<usize>> {
        let line = self.lines.line(&self.text, line.try_into().ok()?)?;
        if line.len().max(before.len() + sought.len()) > MAX_LINE {
            return None;
        }
        let (offsets, text): (Vec<_>, Vec<_>) = self.code(line).unzip();
        let [before, sought] = [before, sought].map(|it| {
            it.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<_>>()
        });
        let at = match text.strip_prefix(&*before) {
            Some(rest) if rest.starts_with(&sought) => before.len(),
            _ if sought.is_empty() => return None,
            // A macro has changed the line, but this may be its argument, or come after it.
            _ => {
                let earlier = memchr::memmem::find_iter(&before, &sought).count();
                memchr::memmem::find_iter(&text, &sought).nth(earlier)?
            }
        };
        let end = offsets.get((at + sought.len()).checked_sub(1)?)? + 1;
        Some(if sought.is_empty() { end } else { offsets[at] }..end)
    }

    /// The column at which the code of `line` starts.
    pub(super) fn first_column(&self, line: usize) -> Option<usize> {
        let line = self.lines.line(&self.text, line.try_into().ok()?)?;
        let (offset, _) = self.code(line.start..line.end.min(line.start + MAX_LINE)).next()?;
        Some(self.lines.column(&self.text, offset) as usize)
    }

    /// The bytes of a line that are neither blank nor in a `/* */` comment, with their offsets.
    fn code(&self, line: Range<usize>) -> impl Iterator<Item = (usize, u8)> {
        let text = &self.text[..line.end];
        let find = move |from: usize, mark| Some(from + memchr::memmem::find(&text[from..], mark)?);
        // The line may start inside a comment.
        let mut offset = match (find(line.start, b"*/"), find(line.start, b"/*")) {
            (Some(close), open) if open.is_none_or(|open| close < open) => close + 2,
            _ if line.start == 0 => text.len() - crate::without_byte_order_mark(text).len(),
            _ => line.start,
        };
        std::iter::from_fn(move || {
            loop {
                match text[offset..] {
                    [] => return None,
                    [b'/', b'*', ..] => offset = find(offset + 2, b"*/")? + 2,
                    [byte, ..] => {
                        offset += 1;
                        if !byte.is_ascii_whitespace() {
                            return Some((offset - 1, byte));
                        }
                    }
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_found_past_blanks_comments_and_macros() {
        let find = |written: &str, before: &str, sought: &str| {
            let original = Original { text: written.into(), lines: LineIndex::default() };
            original.find(1, before.as_bytes(), sought.as_bytes())
        };
        assert_eq!(find("f:\t\tjmp   x", "f: jmp ", "x"), Some(10..11));
        assert_eq!(find("/* x */ jmp x", " jmp ", "x"), Some(12..13));
        assert_eq!(find("x */ jmp x", " jmp ", "x"), Some(9..10));
        assert_eq!(find("\u{feff}mov  a,  b", "mov ", "a, b"), Some(8..13));
        assert_eq!(find("  mov  a, /* ? */", " mov a,", ""), Some(9..9));
        assert_eq!(find("JUMP(x); jmp x", "jmp *x; jmp ", "x"), Some(13..14));
        assert_eq!(find("RETURN", "", "ret"), None);
    }
}
