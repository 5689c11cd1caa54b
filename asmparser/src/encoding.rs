//! Tells text that can be read from text that cannot.

/// Enough to tell, and little enough to cost nothing.
const SAMPLE: usize = 4096;

/// Why `text` is not worth parsing, with what to do about it.
pub(crate) fn objection(text: &[u8]) -> Option<(&'static str, Option<&'static str>)> {
    let convert = Some("convert it to UTF-8, which is what the assembler needs too");
    match text {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Some(("the file is UTF-32", convert)),
        [0xff, 0xfe, ..]
        | [0xfe, 0xff, ..]
        | [1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, 0, ..]
        | [0, 1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, ..] => Some(("the file is UTF-16", convert)),
        _ => None,
    }
}

/// Whether the text from a faulty statement on is binary data.
pub(crate) fn is_binary(text: &[u8]) -> bool {
    let sample = &text[..text.len().min(SAMPLE)];
    let is_control = |byte: &&u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    let controls = sample.iter().filter(is_control).count();
    controls >= 4 && controls * 32 > sample.len()
}
