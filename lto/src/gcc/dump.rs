//! The output of `lto-dump -dump-body=FUNCTION`, which tells asm from string literals.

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
    fn a_literal_is_not_asm() {
        let dump =
            b"  puts (\"call fake\");\n  __asm__ __volatile__ goto(\"jmp %l0\n call f\" : );";
        assert!(dump_shows_asm(dump, b"jmp %l0\n call f"));
        assert!(!dump_shows_asm(dump, b"call fake"));
        assert!(!dump_shows_asm(dump, b"jmp %l0"));
    }
}
