//! Shell patterns, as linkers match them against the names of files, sections and symbols.

/// Whether `name` matches a pattern with `*`, `?` and `[...]`. A `*` matches `/` too.
pub(super) fn matches(mut pattern: &[u8], mut name: &[u8]) -> bool {
    // Only the latest `*` ever needs to take more.
    let mut retry = None;
    loop {
        let step = match (pattern, name) {
            ([], []) => return true,
            ([b'*', rest @ ..], _) => {
                (pattern, retry) = (rest, Some((rest, name)));
                continue;
            }
            ([b'[', rest @ ..], [byte, ..]) => class(rest, *byte),
            ([first, rest @ ..], [byte, ..]) if *first == b'?' || first == byte => Some(rest),
            _ => None,
        };
        match (step, retry) {
            (Some(rest), _) => (pattern, name) = (rest, &name[1..]),
            (None, Some((after_star, [_, later @ ..]))) => {
                (pattern, name, retry) = (after_star, later, Some((after_star, later)));
            }
            (None, _) => return false,
        }
    }
}

/// The pattern after the class that it starts with, if `byte` is in the class.
fn class(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    let (set, rest) = pattern.split_at(memchr::memchr(b']', pattern)?);
    let negated = matches!(set, [b'!' | b'^', ..]);
    let set = &set[usize::from(negated)..];
    let in_range = set.windows(3).any(|w| w[1] == b'-' && (w[0]..=w[2]).contains(&byte));
    ((in_range || set.contains(&byte)) != negated).then_some(&rest[1..])
}

pub(super) fn is_literal(pattern: &[u8]) -> bool {
    !pattern.iter().any(|byte| b"*?[".contains(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns() {
        assert!(matches(b"a*b*c", b"aXbYbZc") && matches(b"*", b"") && matches(b"[!a]?", b"bc"));
        assert!(!matches(b"a*b", b"aXbY") && !matches(b"[a-c]", b"d") && !matches(b"[a", b"a"));
    }
}
