//! How editors save text: byte-order marks, wide encodings and line ends.

/// `text` without the UTF-8 byte-order mark that some editors put first.
#[doc(hidden)]
pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// `UTF-16` or `UTF-32`, if `text` starts with its byte-order mark or with ASCII in it.
#[doc(hidden)]
pub fn wide_encoding(text: &[u8]) -> Option<&'static str> {
    match text {
        [0xff, 0xfe, 0, 0, ..]
        | [0, 0, 0xfe, 0xff, ..]
        | [1..=0x7f, 0, 0, 0, 1..=0x7f, 0, 0, 0, ..]
        | [0, 0, 0, 1..=0x7f, 0, 0, 0, 1..=0x7f, ..] => Some("UTF-32"),
        [0xff, 0xfe, ..]
        | [0xfe, 0xff, ..]
        | [1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, 0, ..]
        | [0, 1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, ..] => Some("UTF-16"),
        _ => None,
    }
}

/// Whether lines end in CR alone. Tools take such a file for one line, and often for a comment.
#[doc(hidden)]
pub fn has_only_carriage_returns(text: &[u8]) -> bool {
    let text = text.trim_ascii_end();
    memchr::memchr(b'\n', text).is_none() && memchr::memchr(b'\r', text).is_some()
}
