//! Splits a template at its `{placeholders}`.

use rustc_hash::FxHashMap;

use crate::block::{Operand, Piece, PieceKind, Template};

pub(super) fn split(text: String, operands: &[Operand]) -> Result<Template, String> {
    let named = operands.iter().enumerate();
    let names: FxHashMap<_, _> =
        named.filter_map(|(index, operand)| Some((operand.name.as_deref()?, index))).collect();
    let mut pieces = Vec::new();
    let mut unnumbered = 0..;
    let mut at = 0;
    while at < text.len() {
        let rest = &text[at..];
        let (range, kind) = if rest.starts_with("{{") || rest.starts_with("}}") {
            (at + 1..at + 2, PieceKind::Text)
        } else if rest.starts_with('}') {
            return Err("the template has a `}` that closes nothing".into());
        } else if rest.starts_with('{') {
            let close = rest.find('}').ok_or("the template has a `{` that is never closed")?;
            let (name, modifier) = rest[1..close].split_once(':').unwrap_or((&rest[1..close], ""));
            let index = match name.trim() {
                "" => unnumbered.next(),
                name => name.parse().ok().or_else(|| names.get(name).copied()),
            };
            let index = index.filter(|&index| index < operands.len() && modifier.trim().len() <= 1);
            let index = index.ok_or_else(|| {
                let placeholder: String = rest[..=close].chars().take(40).collect();
                format!("`{}` names no operand", placeholder.escape_debug())
            })?;
            (
                at..at + close + 1,
                PieceKind::Operand { index, modifier: modifier.trim().chars().next() },
            )
        } else {
            (at..at + rest.find(['{', '}']).unwrap_or(rest.len()), PieceKind::Text)
        };
        at = range.end;
        pieces.push(Piece { range, kind });
    }
    Ok(Template { text, pieces })
}
