//! Character classes, as look-up tables, and scans over runs of them that bypass the tokenizer.

use wide::u8x16;

/// Whether `byte` is blank space within a line.
#[inline(always)]
pub(crate) fn is_blank(byte: u8) -> bool {
    const BLANKS: &ByteSet = &ByteSet::of(b" \t\r\x0b\x0c");
    BLANKS.has(byte)
}

/// A set of bytes that takes one look-up to test.
pub(crate) struct ByteSet([bool; 256]);

impl ByteSet {
    pub(crate) const fn of(bytes: &[u8]) -> Self {
        let (mut table, mut index) = ([false; 256], 0);
        while index < bytes.len() {
            table[bytes[index] as usize] = true;
            index += 1;
        }
        Self(table)
    }

    /// These bytes, and those that can be part of a name.
    pub(crate) const fn name_parts_and(bytes: &[u8]) -> Self {
        let (Self(mut table), mut index) = (Self::of(bytes), 0);
        while index < table.len() {
            let byte = index as u8;
            table[index] |=
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | 0x80..);
            index += 1;
        }
        Self(table)
    }

    #[inline(always)]
    pub(crate) fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte)]
    }

    /// How many bytes at the start of `text` are in the set.
    #[inline(always)]
    pub(crate) fn run(&self, text: &[u8]) -> usize {
        text.iter().position(|&byte| !self.has(byte)).unwrap_or(text.len())
    }
}

const NAME_PARTS: &ByteSet = &ByteSet::name_parts_and(b"");

/// Whether `byte` can be part of a name.
#[inline(always)]
pub(crate) fn is_name_part(byte: u8) -> bool {
    NAME_PARTS.has(byte)
}

/// Whether `byte` is ASCII, and starts a name.
#[inline(always)]
pub(crate) fn is_name_start(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'.' | b'_')
}

/// The length of the number that `text` starts with. A plain loop, as most are short.
#[inline(always)]
pub(crate) fn number_length(text: &[u8]) -> usize {
    const PARTS: &ByteSet =
        &ByteSet::of(b"0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    PARTS.run(text)
}

/// The length of the unquoted name that `text` starts with: 0 if it starts with none.
#[inline(always)]
pub fn name_length(text: &[u8]) -> usize {
    match text.first() {
        Some(b'0'..=b'9') => 0,
        _ => word_length(text),
    }
}

/// The length of the name or number that `text` starts with.
///
/// SIMD: it classifies sixteen bytes at once, since a loop mispredicts its exit on every name.
#[inline(always)]
pub(crate) fn word_length(text: &[u8]) -> usize {
    let Some(&chunk) = text.first_chunk() else { return long_word_length(text) };
    let (bytes, each) = (u8x16::from_array(chunk), u8x16::splat);
    let within = |bytes: u8x16, first: u8, last: u8| {
        (bytes - each(first)).saturating_sub(each(last - first)).simd_eq(each(0))
    };
    let alphanumeric = within(bytes | each(0x20), b'a', b'z') | within(bytes, b'0', b'9');
    let is = |byte| bytes.simd_eq(each(byte));
    // A byte that is not ASCII has its top bit set as it is.
    let parts = (alphanumeric | is(b'_') | is(b'.') | is(b'$') | bytes).to_bitmask();
    match parts.trailing_ones() {
        length @ ..16 => length as usize,
        _ => 16 + long_word_length(&text[16..]),
    }
}

#[inline(never)]
fn long_word_length(text: &[u8]) -> usize {
    NAME_PARTS.run(text)
}
