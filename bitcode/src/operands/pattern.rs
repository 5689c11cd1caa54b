//! The little language in which the table describes records: one letter for each operand.
//!
//! | Letter | The operand |
//! | --- | --- |
//! | `.` | holds no id |
//! | `t` | a type |
//! | `v`, `V` | a value; a value or none |
//! | `r`, `s` | a value, relative; the same, signed |
//! | `R` | a relative value, then its type if it is defined later |
//! | `m`, `M` | metadata; metadata or none |
//! | `x` | metadata, spelled as if it were a relative value |
//! | `A`, `C` | an attribute list or none; a comdat or none |
//! | `b`, `i` | a basic block; an instruction |
//! | `g` | a global in a summary |
//! | `n` | the offset and length of a name: two operands |
//! | `*` | the letters after it repeat to the end of the record |
//!
//! A record may end before its pattern does, as older ones do.

use super::{Space, Spelling, Use};

/// Walks along a record's operands, reporting the ids.
pub(super) struct Scanner<'r> {
    operands: &'r [u64],
    position: usize,
    next_value: u32,
    visit: &'r mut dyn FnMut(Use),
}

impl<'r> Scanner<'r> {
    pub(super) fn new(operands: &'r [u64], next_value: u32, visit: &'r mut dyn FnMut(Use)) -> Self {
        Self { operands, position: 0, next_value, visit }
    }

    /// The operands not yet scanned.
    pub(super) fn rest(&self) -> &'r [u64] {
        self.operands.get(self.position..).unwrap_or_default()
    }

    /// Takes an operand that holds no id.
    pub(super) fn number(&mut self) -> Option<u64> {
        let number = self.rest().first().copied();
        self.skip(1);
        number
    }

    pub(super) fn skip(&mut self, count: usize) {
        self.position += count.min(self.rest().len());
    }

    pub(super) fn scan(&mut self, pattern: &str) {
        for (index, letter) in pattern.bytes().enumerate() {
            match letter {
                _ if self.position >= self.operands.len() => return,
                b'*' if &pattern[index..] == "*." => return self.skip(usize::MAX),
                b'*' => return self.repeat(&pattern[index + 1..], u64::MAX),
                letter => self.letter(letter),
            }
        }
    }

    /// Scans `pattern` `count` times, or until the record ends.
    pub(super) fn repeat(&mut self, pattern: &str, count: u64) {
        for _ in 0..count {
            if self.position >= self.operands.len() {
                return;
            }
            self.scan(pattern);
        }
    }

    #[inline]
    fn letter(&mut self, letter: u8) {
        let position = self.position;
        self.position += if letter == b'n' { 2 } else { 1 };
        let (space, spelling) = match letter {
            b't' => (Space::Type, Spelling::Plain),
            b'v' => (Space::Value, Spelling::Plain),
            b'V' => (Space::Value, Spelling::Optional),
            b'r' | b'R' => (Space::Value, Spelling::Relative),
            b's' => (Space::Value, Spelling::Signed),
            b'm' => (Space::Metadata, Spelling::Plain),
            b'M' => (Space::Metadata, Spelling::Optional),
            b'x' => (Space::Metadata, Spelling::Relative),
            b'A' => (Space::AttributeList, Spelling::Optional),
            b'C' => (Space::Comdat, Spelling::Optional),
            b'b' => (Space::BasicBlock, Spelling::Plain),
            b'i' => (Space::Instruction, Spelling::Plain),
            b'g' => (Space::Summary, Spelling::Plain),
            b'n' => (Space::Name, Spelling::Plain),
            _ => return,
        };
        let raw = self.operands[position];
        if spelling == Spelling::Optional && raw == 0 {
            return;
        }
        let id = spelling.decode(raw, self.next_value);
        (self.visit)(Use { space, id, position, spelling });
        if letter == b'R' && id >= self.next_value {
            self.scan("t");
        }
    }
}
