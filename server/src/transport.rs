//! Reading messages. `lsp_server`'s own reader trusts any length, and stops at the first message
//! that it cannot parse.

use std::io::{self, BufRead, Read};

use lsp_server::Message;

const MAX_HEADER_BYTES: u64 = 4 << 10;
const MAX_MESSAGE_BYTES: u64 = 64 << 20;

/// A message, or why one was passed over.
pub(crate) type Incoming = Result<Message, String>;

/// The next message, or `None` at the end of the input.
pub(crate) fn read(input: &mut dyn BufRead) -> io::Result<Option<Incoming>> {
    let Some(length) = read_headers(input)? else { return Ok(None) };
    if length > MAX_MESSAGE_BYTES {
        io::copy(&mut input.take(length), &mut io::sink())?;
        let limit = MAX_MESSAGE_BYTES >> 20;
        return Ok(Some(Err(format!("it is larger than the limit of {limit} MiB"))));
    }
    let mut body = Vec::new();
    if (input.take(length).read_to_end(&mut body)? as u64) < length {
        return Ok(None);
    }
    let message = serde_json::from_slice(&body).or_else(|_| serde_json::from_slice(&mended(&body)));
    Ok(Some(message.map_err(|error| error.to_string())))
}

/// The length of the body.
fn read_headers(input: &mut dyn BufRead) -> io::Result<Option<u64>> {
    let (mut input, mut length) = (input.take(MAX_HEADER_BYTES), None);
    loop {
        let mut line = Vec::new();
        if input.read_until(b'\n', &mut line)? == 0 && input.limit() > 0 {
            return Ok(None);
        }
        match String::from_utf8_lossy(&line).split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => {
                length = value.trim().parse().ok();
            }
            Some(_) => {}
            None if length.is_some() && line.trim_ascii().is_empty() => return Ok(length),
            None => {
                let cause = "a message does not start with a `Content-Length` header";
                return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
            }
        }
    }
}

/// `json` with a stand-in of the same width for each byte that is not UTF-8, and for each half of a
/// surrogate pair that stands alone. Editors send both, and a lost edit would spoil all later ones.
fn mended(json: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(json.len());
    for chunk in json.utf8_chunks() {
        text.extend(chunk.valid().bytes().chain(chunk.invalid().iter().map(|_| b'?')));
    }
    let unit = |text: &[u8]| {
        u16::from_str_radix(str::from_utf8(text.strip_prefix(b"\\u")?.get(..4)?).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match (unit(&text[at..]), text.get(at + 6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at += 6,
            (Some(0xd800..0xe000), _) => text[at + 2..at + 6].copy_from_slice(b"fffd"),
            _ => {}
        }
        at += 2;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn broken_characters_keep_their_width() {
        let json = b"\"\xe9 \\ud83d\\ude00 \\ud83d \\\\ud83d \\ude00\"";
        let text: String = serde_json::from_slice(&mended(json)).unwrap();
        assert_eq!(text, "? 😀 \u{fffd} \\ud83d \u{fffd}");
    }

    #[test]
    fn a_length_is_not_trusted() {
        let first = |text: &str| read(&mut text.as_bytes());
        let huge = first("Content-Length: 9999999999999\r\n\r\n{}").unwrap().unwrap();
        assert_eq!(huge.unwrap_err(), "it is larger than the limit of 64 MiB");
        assert!(first("Content-Length: 9\r\n\r\n{}").unwrap().is_none());
        assert!(first("Content-Length: -1\r\n\r\n{}").is_err());
        assert!(first(&"a: b\r\n".repeat(9999)).is_err());
    }
}
