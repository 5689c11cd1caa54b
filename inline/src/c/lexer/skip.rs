//! Passing over text without making tokens. Most of a translation unit has no bearing on its asm.

use memchr::memchr;

use super::{is_name_byte, raw_tokens};

/// A table that is true at each of `bytes`.
const fn byte_set(mut bytes: &[u8]) -> [bool; 256] {
    let mut table = [false; 256];
    while let [byte, others @ ..] = bytes {
        (table[*byte as usize], bytes) = (true, others);
    }
    table
}

/// The first offset in `from..limit` whose byte is in `set`.
#[inline(always)]
fn find(text: &[u8], from: usize, limit: u32, set: &[bool; 256]) -> Option<usize> {
    let is_wanted = |&byte: &u8| set[usize::from(byte)];
    let rest = text.get(from..limit as usize)?;
    // One branch for eight bytes.
    let has_none = |bytes: &&[u8; 8]| !bytes.iter().fold(false, |any, byte| any | is_wanted(byte));
    let passed = 8 * rest.as_chunks().0.iter().take_while(has_none).count();
    Some(from + passed + rest[passed..].iter().position(is_wanted)?)
}

/// Where the braces that open at `open` end, if that is before `limit`.
pub(in crate::c) fn end_of_braces(text: &[u8], open: u32, limit: u32) -> Option<u32> {
    let (mut at, mut depth) = (open as usize, 0u32);
    loop {
        let from = at;
        at = find(text, at, limit, &const { byte_set(b"{}\"'/#") })?;
        match text[at] {
            b'{' => depth += 1,
            b'}' if depth <= 1 => return Some(at as u32 + 1),
            b'}' => depth -= 1,
            b'#' => at += memchr(b'\n', &text[at..])?,
            _ => {
                // A quote may belong to the word before it: `R"(`, `1'000`.
                let word = text[from..at].iter().rev().take_while(|&&b| is_name_byte(b)).count();
                let mut tokens = raw_tokens(text, at - word);
                at = tokens.find(|(_, span)| span.end as usize > at)?.1.end as usize - 1;
            }
        }
        at += 1;
    }
}

/// Where the parentheses or brackets that open at `open` end, if that is before `limit` and they
/// hold no block, literal, comment or directive.
pub(in crate::c) fn end_of_plain_group(text: &[u8], open: u32, limit: u32) -> Option<u32> {
    let (mut at, mut depth) = (open as usize + 1, 1u32);
    while depth > 0 {
        at = find(text, at, limit, &const { byte_set(b"()[]{};\"'/#") })?;
        match text[at] {
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth -= 1,
            _ => return None,
        }
        at += 1;
    }
    Some(at as u32)
}

/// Skips the part of an expression that has no side effect, from the `(` at `open`. Returns the last
/// `(` before `limit`, a block, an assignment, a `&`, or the end of the outermost brackets. `depth`
/// is the nesting at `open` on entry, and at the result on return.
pub(in crate::c) fn last_pure_group(text: &[u8], open: u32, limit: u32, depth: &mut u32) -> u32 {
    let (mut last, mut at, mut open_now) = (open, open as usize + 1, *depth + 1);
    while open_now > 0
        && let Some(next) = find(text, at, limit, &const { byte_set(b"()[]{};\"'/#=&+-") })
    {
        at = next + 1;
        match text[next..] {
            [b'(', ..] => (last, *depth, open_now) = (next as u32, open_now, open_now + 1),
            [b'[', ..] => open_now += 1,
            [b')' | b']', ..] => open_now -= 1,
            [b'-', b'>' | b' ', ..] | [b'+', b' ', ..] => {}
            [b'&', b'&', b' ', ..] if text[next - 1] == b' ' => at += 1,
            [b'=', b'=', b' ', ..] if text[next - 1] == b' ' => at += 1,
            _ => break,
        }
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_in_literals_and_directives_do_not_count() {
        let text = b"{ \"}\" '}' R\"x(\"})x\" 1'0 /* } */ // }\n# 1 \"}\"\n { a / b } } tail";
        let end = end_of_braces(text, 0, text.len() as u32).unwrap();
        assert_eq!(&text[end as usize..], b" tail");
        assert_eq!(end_of_braces(text, 0, end - 1), None);
    }

    #[test]
    fn pure_groups_are_passed_up_to_a_change() {
        let rest = |text: &'static str| {
            let mut depth = 0;
            let last = last_pure_group(text.as_bytes(), 0, text.len() as u32, &mut depth);
            (&text[last as usize..], depth)
        };
        assert_eq!(rest("((a->b) == c[(1)] && ((d) = (e)))"), ("(d) = (e)))", 2));
        assert_eq!(rest("((a) + &(b))"), ("(a) + &(b))", 1));
        assert_eq!(rest("(a), (b)"), ("(a), (b)", 0));
    }

    #[test]
    fn a_group_is_passed_only_if_it_is_plain() {
        let end = |text: &str| end_of_plain_group(text.as_bytes(), 0, text.len() as u32);
        assert_eq!(end("(int (*f)(void), char b[2]) x"), Some(27));
        assert_eq!([end("(({ 1; }))"), end("(')')"), end("(a")], [None; 3]);
    }
}
