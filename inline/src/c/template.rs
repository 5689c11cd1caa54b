//! Splitting the template of extended asm at its `%` sequences and dialect alternatives.

use crate::block::{Operand, OperandKind, Piece, PieceKind, Settings};

/// The pieces of `text`. An error says why the compiler would refuse it.
pub(super) fn split(
    text: &str,
    operands: &[Operand],
    settings: &Settings,
) -> Result<Vec<Piece>, String> {
    let has_dialects = settings.target.cpu().assembly.has_intel_syntax;
    let dialect = usize::from(settings.intel_syntax);
    let mut pieces = Vec::new();
    // Which alternative of `{a|b}` this is, inside one.
    let mut alternative = None;
    let mut at = 0;
    while let Some(&byte) = text.as_bytes().get(at) {
        let is_live = alternative.is_none_or(|index| index == dialect);
        let mut start = at;
        at += 1;
        let kind = match (byte, alternative) {
            (b'{', None) if has_dialects => {
                alternative = Some(0);
                continue;
            }
            (b'|' | b'}', Some(index)) => {
                alternative = (byte == b'|').then_some(index + 1);
                continue;
            }
            (b'%', _) if !is_live => {
                at += 1;
                continue;
            }
            _ if !is_live => continue,
            (b'%', _) if text[at..].starts_with(['%', '{', '|', '}']) => {
                (start, at) = (at, at + 1);
                PieceKind::Text
            }
            (b'%', _) => {
                let (kind, length) = sequence(&text[at..], operands, settings)?;
                at += length;
                kind
            }
            _ => {
                let rest = &text.as_bytes()[at..];
                at += rest.iter().position(|byte| b"%{|}".contains(byte)).unwrap_or(rest.len());
                PieceKind::Text
            }
        };
        match pieces.last_mut() {
            Some(Piece { range, kind: PieceKind::Text })
                if range.end == start && kind == PieceKind::Text =>
            {
                range.end = at;
            }
            _ => pieces.push(Piece { range: start..at, kind }),
        }
    }
    Ok(pieces)
}

/// What the text after a `%` stands for, and its length.
fn sequence(
    text: &str,
    operands: &[Operand],
    settings: &Settings,
) -> Result<(PieceKind, usize), String> {
    let first = text.chars().next().ok_or("its template ends in `%`")?;
    if first == '=' {
        return Ok((PieceKind::UniqueNumber, 1));
    }
    if let Some(replacement) = (settings.target.cpu().c.punctuation)(first, settings.intel_syntax) {
        return Ok((PieceKind::Replaced(replacement.into()), 1));
    }
    let modifier = Some(first).filter(char::is_ascii_alphabetic);
    let letters = if text.starts_with("cc") { 2 } else { usize::from(modifier.is_some()) };
    let rest = &text[letters..];
    let (index, length) = match rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((name, _)) => {
            let index = operands.iter().position(|operand| operand.name.as_deref() == Some(name));
            (index, name.len() + 2)
        }
        None => {
            let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
            (rest[..digits].parse().ok().and_then(|number| numbered(number, operands)), digits)
        }
    };
    let index = index.ok_or_else(|| {
        let is_part = |c: &char| c.is_ascii_alphanumeric() || "[]_".contains(*c);
        let shown: String = text.chars().skip(1).take_while(is_part).collect();
        format!("`%{first}{shown}` names no operand")
    })?;
    Ok((PieceKind::Operand { index, modifier }, letters + length))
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
