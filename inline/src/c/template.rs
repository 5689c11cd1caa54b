//! Resolving the `%` sequences of extended asm to its operands.

use crate::block::{Operand, OperandKind, Piece, Settings};
use crate::template::{self, Reference, Token};

/// The pieces of `text`. An error names an escape that is not known.
pub(super) fn split(
    text: &str,
    operands: &[Operand],
    settings: &Settings,
) -> Result<Vec<Piece>, String> {
    let mut tokens = template::gcc(text.as_bytes(), &settings.target, settings.intel_syntax);
    for (range, token) in &mut tokens {
        // In `%eax`, compilers take the `e` for a modifier that lacks its operand.
        if *token == Token::Unknown
            && text.as_bytes().get(range.start + 1).is_some_and(u8::is_ascii_alphabetic)
        {
            *token = Token::Operand(Reference::Number(usize::MAX), None);
        }
    }
    let index = |reference: Reference<'_>| match reference {
        Reference::Number(number) => numbered(number, operands),
        Reference::Name(name) => {
            operands.iter().position(|it| it.name.as_ref().is_some_and(|it| it.as_bytes() == name))
        }
    };
    // A piece that names no operand gets an index past the last, which the linter reports.
    template::pieces(text, tokens, |reference| index(reference).or(Some(operands.len())))
}

/// Each `+` output also counts as an input, after the written ones and before the labels.
fn numbered(number: usize, operands: &[Operand]) -> Option<usize> {
    let written = operands.iter().take_while(|operand| operand.kind != OperandKind::Label).count();
    let hidden = (0..written).filter(|&index| is_read_write(&operands[index]));
    (0..written).chain(hidden).chain(written..operands.len()).nth(number)
}

pub(super) fn is_read_write(operand: &Operand) -> bool {
    matches!(&operand.kind, OperandKind::Constrained { constraint, .. } if constraint.contains('+'))
}
