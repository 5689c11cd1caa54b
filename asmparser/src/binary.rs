//! Tells text from binary data.

/// How many bytes are looked at.
const SAMPLE: usize = 4096;

/// Whether the text from a faulty statement on is binary data.
pub(crate) fn is_binary(text: &[u8]) -> bool {
    let sample = &text[..text.len().min(SAMPLE)];
    let is_control = |byte: &&u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    let controls = sample.iter().filter(is_control).count();
    controls >= 4 && controls * 32 > sample.len()
}
