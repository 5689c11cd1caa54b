//! One compressed section: a header of sizes, the streamed trees, then a string table.

use std::io::Read;

use rustc_hash::{FxHashMap, FxHashSet};

/// The most that one section may hold, so that a small file cannot claim all memory. The largest
/// sections of real programs have a few tens of megabytes.
const MAX_SIZE: usize = 256 << 20;
/// Real sections shrink to about a fifth. A file's few odd ones share the allowance.
const MAX_RATIO: usize = 200;
const ALLOWANCE: usize = 64 << 20;
const TOO_LARGE: Fault = "it expands past the limit of 256 MiB, or of 200 times its size";

/// The most that a section of `stored` bytes may expand to, in a file that has `sections` of them.
pub(super) fn size_limit(stored: usize, sections: usize) -> usize {
    stored.saturating_mul(MAX_RATIO).saturating_add(ALLOWANCE / sections).min(MAX_SIZE)
}

/// GCC's limit on the operands of an `asm`, labels included.
const MAX_OPERANDS: u8 = 30;

/// What is wrong with a section.
pub(super) type Fault = &'static str;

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
    pub(super) fn decompress(bytes: &[u8], limit: usize) -> Result<Self, Fault> {
        let stream = Self::start_of(bytes, limit + 1)?;
        if stream.len() > limit { Err(TOO_LARGE) } else { Ok(stream) }
    }

    /// No more than the first `length` bytes.
    pub(super) fn start_of(bytes: &[u8], length: usize) -> Result<Self, Fault> {
        if !bytes.starts_with(b"\x28\xb5\x2f\xfd") {
            use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit};
            return match decompress_to_vec_zlib_with_limit(bytes, length) {
                Ok(data) => Ok(Self(data)),
                Err(error) if error.status == TINFLStatus::HasMoreOutput => Ok(Self(error.output)),
                Err(_) => Err("it is valid neither as zstd nor as zlib"),
            };
        }
        const INVALID: Fault = "its zstd data is invalid or cut short";
        let decoder = ruzstd::decoding::StreamingDecoder::new(bytes).map_err(|_| INVALID)?;
        let mut data = Vec::new();
        decoder.take(length as u64).read_to_end(&mut data).map_err(|_| INVALID)?;
        Ok(Self(data))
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
    pub(super) fn has_control_flow(&self) -> bool {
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

    /// Each string, with the number by which the main part refers to it: its offset plus one.
    pub(super) fn strings(&self) -> Result<Vec<(u64, &[u8])>, Fault> {
        let (_, table) = self.parts()?;
        let mut rest = table;
        let mut strings = Vec::new();
        while !rest.is_empty() {
            let reference = (table.len() - rest.len()) as u64 + 1;
            strings.push((reference, counted_string(&mut rest)?));
        }
        Ok(strings)
    }

    /// The text of each file-scope asm, in a section that this major release wrote.
    pub(super) fn file_scope_asm(&self, version: u16) -> Result<Vec<Vec<u8>>, Fault> {
        let (main, table) = self.parts()?;
        let references = if version < 16 { listed_strings(main) } else { listed_trees(main)? };
        let mut texts = Vec::new();
        let mut total = 0;
        for reference in references.ok_or("the list of asm is cut short")? {
            let offset = reference.wrapping_sub(1);
            let rest = usize::try_from(offset).ok().and_then(|offset| table.get(offset..));
            let text = counted_string(&mut rest.ok_or("an asm lies outside the string table")?)?;
            total += text.len() + size_of::<Vec<u8>>();
            if total > MAX_SIZE {
                return Err(TOO_LARGE);
            }
            texts.push(text.strip_suffix(b"\0").unwrap_or(text).to_vec());
        }
        Ok(texts)
    }

    /// The strings that are referred to in the way that an asm statement refers to its template: after
    /// its counts of inputs, outputs, clobbers and labels. They come in the order of the statements.
    pub(super) fn asm_candidates(&self) -> Result<Vec<AsmCandidate>, Fault> {
        let (main, _) = self.parts()?;
        let texts: FxHashMap<u64, &[u8]> = (self.strings()?.into_iter())
            .filter_map(|(reference, string)| Some((reference, string.strip_suffix(b"\0")?)))
            .filter(|(_, text)| !text.is_empty() && !text.contains(&0) && !is_file_name(text))
            .collect();
        let mut candidates = Vec::new();
        let mut seen = FxHashSet::default();
        for at in memchr::memchr3_iter(1, 2, 3, main) {
            let found = asm_statement(main, at, |reference| texts.contains_key(&reference));
            if let Some((operands, reference)) = found.filter(|&(_, it)| seen.insert(it)) {
                candidates.push(AsmCandidate { text: texts[&reference].to_vec(), operands });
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

/// Up to GCC 15: pairs of a string and its order in the source, then a zero.
fn listed_strings(mut main: &[u8]) -> Option<Vec<u64>> {
    let mut references = Vec::new();
    while let reference @ 1.. = leb128(&mut main)? {
        references.push(reference);
        leb128(&mut main)?;
    }
    Some(references)
}

/// From GCC 16: a count, then for each a tree and its order. A plain string's tree is a tag, the
/// string, and two words for its type.
fn listed_trees(mut main: &[u8]) -> Result<Option<Vec<u64>>, Fault> {
    const STRING_TAG: u64 = 0x28;
    let Some(count) = leb128(&mut main) else { return Ok(None) };
    let mut references = Vec::new();
    for _ in 0..count {
        match [(); 5].map(|()| leb128(&mut main)) {
            [Some(STRING_TAG), Some(reference), .., Some(_)] => references.push(reference),
            [.., Some(_)] => return Err("file-scope asm with operands is not read"),
            _ => return Ok(None),
        }
    }
    Ok(Some(references))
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
        assert_eq!(stream.file_scope_asm(12).unwrap(), [b"ret", b"nop"]);
        let stream = section(&[1, 0x28, 1, 0x86, 0x08, 0x7b, 1], b"\x04nop\0");
        assert_eq!(stream.file_scope_asm(16).unwrap(), [b"nop"]);
    }

    #[test]
    fn sizes_that_lie_are_refused() {
        assert!(section(&[90, 1, 0], b"\0\x04nop\0").file_scope_asm(12).is_err());
        assert!(section(&[2, 1, 0], b"\0\x7fnop\0").file_scope_asm(12).is_err());
        assert!(section(&[2, 1], b"\0\x04nop\0").file_scope_asm(12).is_err());
        assert!(Stream(vec![0xff; 12]).strings().is_err());
        assert!(Stream::decompress(b"\x28\xb5\x2f\xfd\x20", 100).is_err());
    }

    #[test]
    fn a_small_section_cannot_claim_much_memory() {
        let bomb = miniz_oxide::deflate::compress_to_vec_zlib(&vec![0; 1 << 20], 6);
        assert!(Stream::decompress(&bomb, size_limit(bomb.len(), 10)).is_ok());
        assert_eq!(Stream::decompress(&bomb, size_limit(bomb.len(), 1000)).err(), Some(TOO_LARGE));
    }
}
