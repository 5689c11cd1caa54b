//! Names as the user spelled them, and the fixed words of a CPU's syntax.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

/// The name of a symbol or section: any bytes, most often UTF-8. Displays lossily.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name<'a>(pub &'a [u8]);

impl<'a> Name<'a> {
    /// The exact bytes.
    pub fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    /// The name as text, with invalid UTF-8 replaced.
    pub fn to_str_lossy(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.0)
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_str_lossy())
    }
}

impl fmt::Debug for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_str_lossy(), f)
    }
}

impl PartialEq<&str> for Name<'_> {
    fn eq(&self, other: &&str) -> bool {
        self.0 == other.as_bytes()
    }
}

/// A short lower-case word held inline: a mnemonic, prefix, condition or system register.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Word {
    /// The text, padded with zeros; the last byte is its length.
    bytes: [u8; Self::CAPACITY + 1],
}

impl Word {
    /// The most bytes that a word holds: more than any CPU's longest mnemonic.
    pub const CAPACITY: usize = 31;

    /// `text` in lower case, unless it is too long or not ASCII.
    #[inline(always)]
    pub fn new(text: impl AsRef<[u8]>) -> Option<Self> {
        let text = text.as_ref();
        if text.len() > 16 {
            return Self::long(text);
        }
        // Two wide stores: reading back a word that was written byte by byte stalls store forwarding.
        let (first, second) = text.split_at(text.len().min(8));
        let (first, second) = (lower_case(first)?, lower_case(second)?);
        let mut bytes = [0; Self::CAPACITY + 1];
        bytes[..16].copy_from_slice(&(u128::from(second) << 64 | u128::from(first)).to_le_bytes());
        bytes[16..].copy_from_slice(&((text.len() as u128) << 120).to_le_bytes());
        Some(Self { bytes })
    }

    #[cold]
    fn long(text: &[u8]) -> Option<Self> {
        let mut bytes = [0; Self::CAPACITY + 1];
        bytes[..Self::CAPACITY].get_mut(..text.len())?.copy_from_slice(text);
        bytes.make_ascii_lowercase();
        bytes[Self::CAPACITY] = text.len() as u8;
        bytes.is_ascii().then_some(Self { bytes })
    }

    /// The word's bytes. Matching on these is a little faster than on [`Word::as_str`].
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.bytes[Self::CAPACITY]) & Self::CAPACITY]
    }

    /// The word as text.
    #[inline]
    pub fn as_str(&self) -> &str {
        str::from_utf8(self.as_bytes()).unwrap_or_default()
    }
}

/// Up to eight bytes as a little-endian integer, in lower case, unless one is not ASCII.
#[inline(always)]
fn lower_case(text: &[u8]) -> Option<u64> {
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    let at = |index: usize| u64::from(text[index]) << (8 * index);
    let packed = match (text.first_chunk(), text.last_chunk()) {
        (Some(&head), Some(&tail)) => {
            u64::from(u32::from_le_bytes(head))
                | u64::from(u32::from_le_bytes(tail)) << (8 * (text.len() - 4))
        }
        _ if text.is_empty() => return Some(0),
        _ => at(0) | at(text.len() / 2) | at(text.len() - 1),
    };
    let reaches = |least: u8| packed.wrapping_add(EACH * u64::from(0x80 - least));
    let capitals = reaches(b'A') & !reaches(b'Z' + 1) & (EACH * 0x80);
    (packed & (EACH * 0x80) == 0).then_some(packed | capitals >> 2)
}

impl Deref for Word {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl PartialEq<&str> for Word {
    fn eq(&self, other: &&str) -> bool {
        self.as_bytes() == other.as_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::Word;

    #[test]
    fn words_of_every_length_are_lowered() {
        let text = "@AZ[`az{_.09VpGatherQd.Sixteen+xy";
        for length in 0..=Word::CAPACITY {
            let word = Word::new(&text[..length]).unwrap();
            assert_eq!(word.as_str(), text[..length].to_ascii_lowercase());
        }
        assert_eq!([text, "é", "long enough for é"].map(Word::new), [None; 3]);
    }
}
