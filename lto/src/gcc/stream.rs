//! One compressed section: a header of sizes, the streamed trees, then a string table.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Fault;
use super::compression::{self, Expansion};
use crate::budget::{Budget, TOO_LARGE};

/// GCC's limit on the operands of an `asm`, labels included.
const MAX_OPERANDS: u8 = 30;

/// How many bytes one of file-scope asm counts as: reading it costs far more than expanding it.
const ASM_WEIGHT: usize = 4;

/// A string in a function that is very likely the template of an `asm` statement.
///
/// Only the compiler's own `lto-dump` can say for sure.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AsmCandidate {
    /// The template, with operands numbered, not named.
    pub text: Vec<u8>,
    /// How many operands, clobbers and labels it has. With none it may be basic asm.
    pub operands: usize,
}

/// A section, decompressed.
pub(super) struct Stream(Vec<u8>);

impl Stream {
    pub(super) fn decompress(stored: &[u8], budget: &Budget) -> Result<Self, Fault> {
        match Self::start_of(stored, budget.room_for(stored.len()) + 1, budget)? {
            (stream, true) => Ok(stream),
            _ => Err(TOO_LARGE),
        }
    }

    /// A body's section, if it is a function's. A variable's value may be huge, and holds no asm.
    pub(super) fn of_function(stored: &[u8], budget: &Budget) -> Result<Option<Self>, Fault> {
        const ENOUGH_FOR_MOST_FUNCTIONS: usize = 128 << 10;
        match Self::start_of(stored, ENOUGH_FOR_MOST_FUNCTIONS, budget)? {
            (start, _) if !start.has_control_flow() => Ok(None),
            (whole, true) => Ok(Some(whole)),
            _ => Self::decompress(stored, budget).map(Some),
        }
    }

    /// About the first `length` bytes, and whether there are no more.
    fn start_of(stored: &[u8], length: usize, budget: &Budget) -> Result<(Self, bool), Fault> {
        let Expansion { bytes, is_whole } = compression::expand(stored, length);
        budget.spend(stored.len(), bytes.len())?;
        Ok((Self(bytes), is_whole?))
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// The header starts with the sizes of the main part and of the string table.
    fn header(&self, field: usize) -> Option<usize> {
        let bytes = self.0.get(4 * field..)?.first_chunk()?;
        Some(u32::from_le_bytes(*bytes) as usize)
    }

    /// In a body, the third size is that of the control-flow graph.
    fn has_control_flow(&self) -> bool {
        self.header(2).is_some_and(|size| size > 0)
    }

    /// The main part and the string table, which end the section.
    fn parts(&self) -> Result<(&[u8], &[u8]), Fault> {
        let split = || {
            let strings = self.0.len().checked_sub(self.header(1)?)?;
            let main = strings.checked_sub(self.header(0)?)?;
            Some((&self.0[main..strings], &self.0[strings..]))
        };
        split().ok_or("its header claims more than it holds")
    }

    /// Hands over each string, with the number by which the main part refers to it: its offset
    /// plus one.
    pub(super) fn each_string(&self, mut visit: impl FnMut(u32, &[u8])) -> Result<(), Fault> {
        let (_, table) = self.parts()?;
        let mut rest = table;
        while !rest.is_empty() {
            let reference = (table.len() - rest.len()) as u32 + 1;
            visit(reference, counted_string(&mut rest)?);
        }
        Ok(())
    }

    /// A hash of the strings that have the shape of a constraint or of a clobber.
    pub(super) fn hash_of_constraints(&self) -> Result<u64, Fault> {
        let mut hash = 0;
        self.each_string(|_, string| {
            let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"=+&%@,()\0".contains(byte);
            if string.len() <= "memory\0".len()
                && string.ends_with(b"\0")
                && string.iter().all(is_part)
            {
                hash = FxBuildHasher.hash_one((hash, string));
            }
        })?;
        Ok(hash)
    }

    /// The string with this number, less its final NUL.
    fn text(&self, reference: u64) -> Result<&[u8], Fault> {
        let (_, table) = self.parts()?;
        let offset = usize::try_from(reference.wrapping_sub(1)).ok();
        let rest = offset.and_then(|offset| table.get(offset..));
        let text = counted_string(&mut rest.ok_or("an asm lies outside the string table")?)?;
        Ok(text.strip_suffix(b"\0").unwrap_or(text))
    }

    /// The text of each file-scope asm, in a section that this major release wrote.
    /// `room` is how many bytes they may count as, and is left with what remains.
    pub(super) fn file_scope_asm(
        &self,
        version: u16,
        room: &mut usize,
    ) -> Result<Vec<Vec<u8>>, Fault> {
        let (mut main, _) = self.parts()?;
        let mut texts = Vec::new();
        let mut add = |reference| {
            let text = self.text(reference)?;
            *room = room
                .checked_sub(text.len() * ASM_WEIGHT + size_of::<Vec<u8>>())
                .ok_or(TOO_LARGE)?;
            texts.push(text.to_vec());
            Ok::<_, Fault>(())
        };
        let mut number = || leb128(&mut main).ok_or("the list of asm is cut short");
        if version < 16 {
            // Pairs of a string and its order in the source, then a zero.
            while let reference @ 1.. = number()? {
                number()?;
                add(reference)?;
            }
        } else {
            // A count, then for each a tree and its order. A plain string's tree is a tag, the
            // string, and two words for its type.
            const STRING_TAG: u64 = 0x28;
            for _ in 0..number()? {
                match [number()?, number()?, number()?, number()?, number()?] {
                    [STRING_TAG, reference, ..] => add(reference)?,
                    _ => return Err("file-scope asm with operands is not read"),
                }
            }
        }
        Ok(texts)
    }

    /// The strings that are referred to in the way that an asm statement refers to its template: after
    /// its counts of inputs, outputs, clobbers and labels. They come in the order of the statements.
    pub(super) fn asm_candidates(&self) -> Result<Vec<AsmCandidate>, Fault> {
        let (main, _) = self.parts()?;
        let mut texts = Vec::new();
        self.each_string(|reference, string| {
            let text = string.strip_suffix(b"\0").unwrap_or_default();
            if !text.is_empty() && !text.contains(&0) && !is_file_name(text) {
                texts.push(reference);
            }
        })?;
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let is_text = |it: u64| u32::try_from(it).is_ok_and(|it| texts.binary_search(&it).is_ok());
        let mut candidates = Vec::new();
        let mut seen = FxHashSet::default();
        for at in memchr::memchr3_iter(1, 2, 3, main) {
            let found = asm_statement(main, at, is_text);
            if let Some((operands, reference)) = found.filter(|&(_, it)| seen.insert(it)) {
                candidates.push(AsmCandidate { text: self.text(reference)?.to_vec(), operands });
            }
        }
        Ok(candidates)
    }
}

/// Source positions put file names among a function's strings. Asm of this shape names no symbol.
fn is_file_name(text: &[u8]) -> bool {
    let one_word = !text.iter().any(|byte| b" \t\n:;=".contains(byte));
    matches!(text, [b'/', next, ..] if !b"/*".contains(next))
        || (one_word && text[1..].iter().any(|byte| b"./".contains(byte)))
}

/// Reads what could be an asm statement whose two-byte tag ends at `at`, and gives its number of
/// operands and its string. The tag's value depends on the release, so only its size is checked.
///
/// After the tag come packed bits that start with the number of operands, perhaps a reference to
/// the lexical block, the four counts, and the string.
fn asm_statement(main: &[u8], at: usize, is_text: impl Fn(u64) -> bool) -> Option<(usize, u64)> {
    /// The packed bits hold a source position, which takes a few words at most.
    const MAX_WORDS_BEFORE_COUNTS: usize = 5;
    if main[at.checked_sub(1)?] < 0x80 {
        return None;
    }
    let mut rest = &main[at + 1..];
    let bits = leb128(&mut rest)?;
    // Groups of three bits, each with a fourth that says whether more follow.
    let groups = (0..3).take_while(|&group| group == 0 || bits >> (4 * group - 1) & 1 == 1);
    let operands: u64 = groups.map(|group| (bits >> (4 * group) & 7) << (3 * group)).sum();
    // No source position and no flags leave the bits zero: that is some other record.
    if bits >> 4 == 0 {
        return None;
    }
    for _ in 0..MAX_WORDS_BEFORE_COUNTS {
        let (&[inputs, outputs, clobbers, labels], mut after) = rest.split_first_chunk()?;
        let counts = [inputs, outputs, clobbers, labels].map(u64::from);
        if inputs.max(outputs).max(labels) <= MAX_OPERANDS
            && counts.iter().sum::<u64>() == operands
            && let Some(reference) = leb128(&mut after).filter(|&reference| is_text(reference))
        {
            return Some((operands as usize, reference));
        }
        leb128(&mut rest)?;
    }
    None
}

fn counted_string<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8], Fault> {
    let length = leb128(bytes).and_then(|length| usize::try_from(length).ok());
    length.and_then(|length| bytes.split_off(..length)).ok_or("a string is cut short")
}

fn leb128(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn section(main: &[u8], strings: &[u8]) -> Stream {
        let sizes = [main.len() as u32, strings.len() as u32].map(u32::to_le_bytes);
        Stream([sizes.as_flattened(), main, strings].concat())
    }

    #[test]
    fn file_scope_asm_is_read_in_order() {
        let stream = section(&[7, 1, 2, 2, 0], b"\0\x04nop\0\x04ret\0");
        assert_eq!(stream.file_scope_asm(12, &mut (64 << 20)).unwrap(), [b"ret", b"nop"]);
        let stream = section(&[1, 0x28, 1, 0x86, 0x08, 0x7b, 1], b"\x04nop\0");
        assert_eq!(stream.file_scope_asm(16, &mut (64 << 20)).unwrap(), [b"nop"]);
    }

    #[test]
    fn sizes_that_lie_are_refused() {
        assert!(section(&[90, 1, 0], b"\0\x04nop\0").file_scope_asm(12, &mut (64 << 20)).is_err());
        assert!(section(&[2, 1, 0], b"\0\x7fnop\0").file_scope_asm(12, &mut (64 << 20)).is_err());
        assert!(section(&[2, 1], b"\0\x04nop\0").file_scope_asm(12, &mut (64 << 20)).is_err());
        assert!(Stream(vec![0xff; 12]).each_string(|_, _| {}).is_err());
        assert!(Stream::decompress(b"\x28\xb5\x2f\xfd\x20", &Budget::default()).is_err());
    }

    #[test]
    fn one_string_cannot_be_listed_without_end() {
        let text = [&[0x80, 0x80, 0x40][..], &vec![b' '; 1 << 20]].concat();
        let stream = section(&[1; 200], &text);
        assert_eq!(stream.file_scope_asm(12, &mut (64 << 20)).err(), Some(TOO_LARGE));
    }
}
