//! The output of `lto-dump`, which tells asm from string literals, and statics from other names.

/// A function or variable that a unit defines, static or not.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Node {
    /// As the assembler knows it, without the platform's leading underscore.
    pub(crate) name: Vec<u8>,
    /// What `-dump-body` knows it by. In C++, several functions may share it.
    pub(crate) source_name: String,
    pub(crate) is_function: bool,
    pub(crate) is_read_only: bool,
}

/// Reads the output of `-fdump-ipa-lto-link`: `NAME/NUMBER (SOURCE NAME)`, then indented lines.
pub(crate) fn defined_nodes(dump: &[u8]) -> Vec<Node> {
    let dump = String::from_utf8_lossy(dump);
    let lines: Vec<_> = dump.lines().collect();
    let node = |lines: &[&str]| {
        let (numbered, rest) = lines[0].split_once(" (")?;
        let field = |label| lines.iter().find_map(|line| line.trim_start().strip_prefix(label));
        let kind = field("Type: ").filter(|kind| kind.contains(" definition"))?;
        Some(Node {
            // A star marks a name that `asm("name")` gave.
            name: numbered.rsplit_once('/')?.0.trim_start_matches('*').into(),
            source_name: rest.rsplit_once(')')?.0.into(),
            is_function: kind.starts_with("function"),
            is_read_only: field("Varpool flags:").is_some_and(|flags| flags.contains("read-only")),
        })
    };
    lines.chunk_by(|_, next| next.starts_with(' ')).filter_map(node).collect()
}

/// Whether `dump`, the body of a function as `lto-dump` prints it, has an asm statement with this
/// template.
///
/// A template is printed without escapes, so its end cannot be found; but a given one can be sought.
/// A string literal's quotes are escaped, so none can pass for a statement.
pub fn dump_shows_asm(dump: &[u8], template: &[u8]) -> bool {
    memchr::memmem::find_iter(dump, b"  __asm__").any(|start| {
        let statement = &dump[start..];
        let Some(open) = memchr::memchr2(b'(', b'\n', statement) else { return false };
        let after = statement[open..].strip_prefix(b"(\"").and_then(|s| s.strip_prefix(template));
        after.is_some_and(|after| after.starts_with(b"\")") || after.starts_with(b"\" :"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_are_not_nodes() {
        let dump = b"Symbol table:\n\n_ZL1t/8 (t) @0x7f\n  Type: variable definition analyzed\n  \
            Varpool flags: initialized read-only\nputs/2 (puts) @0x7e\n  Type: function\n\
            _ZN1SclEv/3 (operator())\n  Type: function definition analyzed\n";
        let nodes = defined_nodes(dump);
        let rows =
            nodes.iter().map(|it| (&*it.name, &*it.source_name, it.is_function, it.is_read_only));
        let expected: [(&[u8], _, _, _); 2] =
            [(b"_ZL1t", "t", false, true), (b"_ZN1SclEv", "operator()", true, false)];
        assert_eq!(rows.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_literal_is_not_asm() {
        let dump =
            b"  puts (\"call fake\");\n  __asm__ __volatile__ goto(\"jmp %l0\n call f\" : );";
        assert!(dump_shows_asm(dump, b"jmp %l0\n call f"));
        assert!(!dump_shows_asm(dump, b"call fake"));
        assert!(!dump_shows_asm(dump, b"jmp %l0"));
    }
}
