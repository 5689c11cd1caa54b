//! How each linker is told to keep a symbol, with the quoting that it reads.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spelling {
    /// The name alone.
    Bare,
    /// `-u NAME`, quoted for a response file or `xargs`.
    Undefined,
    /// `/INCLUDE:NAME`, quoted as Windows quotes arguments.
    Include,
    /// `EXTERN("NAME")`
    Extern,
}

impl Spelling {
    /// The line that keeps `name`. `None` if no quoting makes the reader take it as one name.
    pub(super) fn line(self, name: &[u8]) -> Option<Vec<u8>> {
        if name.iter().any(u8::is_ascii_control) {
            return None;
        }
        let parts: [&[u8]; 3] = match self {
            Self::Bare => [b"", name, b"\n"],
            // An argument that starts with `@` would be read as a response file's name.
            Self::Undefined if name.starts_with(b"@") => [b"-u", &with_backslashes(name), b"\n"],
            Self::Undefined => [b"-u ", &with_backslashes(name), b"\n"],
            Self::Include => [b"/INCLUDE:", &in_windows_quotes(name), b"\n"],
            // Linker scripts have no escapes.
            Self::Extern if name.contains(&b'"') => return None,
            Self::Extern => [b"EXTERN(\"", name, b"\")\n"],
        };
        Some(parts.concat())
    }
}

fn with_backslashes(name: &[u8]) -> Vec<u8> {
    let escape = |&byte: &u8| b" \"'\\".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
    name.iter().flat_map(escape).collect()
}

/// Backslashes count double only before a quote.
fn in_windows_quotes(name: &[u8]) -> Vec<u8> {
    if !name.contains(&b' ') && !name.contains(&b'"') {
        return name.to_vec();
    }
    let mut quoted = vec![b'"'];
    let mut backslashes = 0;
    for &byte in name {
        if byte == b'"' {
            quoted.extend(std::iter::repeat_n(b'\\', backslashes + 1));
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
        quoted.push(byte);
    }
    quoted.extend(std::iter::repeat_n(b'\\', backslashes).chain([b'"']));
    quoted
}

#[cfg(test)]
mod tests {
    use super::Spelling;

    fn line(spelling: Spelling, name: &str) -> Option<String> {
        spelling
            .line(name.as_bytes())
            .map(|line| String::from_utf8(line).unwrap().trim_end().into())
    }

    #[test]
    fn a_name_stays_one_name() {
        assert_eq!(line(Spelling::Undefined, "a b'$").unwrap(), r"-u a\ b\'$");
        assert_eq!(line(Spelling::Undefined, "@fast@8").unwrap(), "-u@fast@8");
        assert_eq!(line(Spelling::Include, "?f@@YAXXZ").unwrap(), "/INCLUDE:?f@@YAXXZ");
        assert_eq!(line(Spelling::Include, r#"a \"b\"#).unwrap(), r#"/INCLUDE:"a \\\"b\\""#);
        assert_eq!(line(Spelling::Extern, "a) INPUT(b").unwrap(), r#"EXTERN("a) INPUT(b")"#);
        assert_eq!(line(Spelling::Extern, "a\") INPUT(\"b"), None);
        assert_eq!(line(Spelling::Bare, "a\nb"), None);
    }
}
