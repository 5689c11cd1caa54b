//! Tables of the instructions that each extension of an instruction set adds.

/// Each extension, with its mnemonics between blanks. A final `*` stands for any ending.
pub(crate) type Extensions = [(&'static str, &'static str)];

/// The first extension in `table` that has `mnemonic`.
pub(crate) fn find(table: &Extensions, mnemonic: &str) -> Option<&'static str> {
    let matches = |pattern: &str| match pattern.strip_suffix('*') {
        Some(start) => mnemonic.starts_with(start),
        None => mnemonic == pattern,
    };
    table.iter().find(|(_, patterns)| patterns.split_whitespace().any(matches)).map(|it| it.0)
}

/// Whether an operand of `statement` is a register such as `z3`, whose name is `letter` and a number.
pub(crate) fn names_register(statement: &str, letter: char) -> bool {
    let mut operands = statement.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').skip(1);
    operands.any(|word| {
        word.strip_prefix(letter).is_some_and(|it| it.parse::<u8>().is_ok_and(|it| it < 32))
    })
}
