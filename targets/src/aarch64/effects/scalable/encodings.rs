//! SVE and SME written as numbers, which most code for SME is.
//!
//! `scripts/tables` writes `encodings.txt`. A row has the value and the mask of a form's fixed bits,
//! a tab, and its text. Only the registers in that are exact: the sizes of elements, the constants
//! and the tiles are those of some instance, since no effect depends on them.
//!
//! A register's number is a sum, modulo 32, between angle brackets. Its terms are numbers, and
//! fields of the form `LOWEST_BIT:WIDTH` or `LOWEST_BIT:WIDTH*FACTOR`.

use std::sync::LazyLock;

/// The value, the mask and the text of each row.
static ROWS: LazyLock<Vec<(u32, u32, &str)>> = LazyLock::new(|| {
    let hex = |digits| u32::from_str_radix(digits, 16).ok();
    let row =
        |line: &'static str| Some((hex(line.get(..8)?)?, hex(line.get(9..17)?)?, line.get(18..)?));
    include_str!("encodings.txt").lines().filter_map(row).collect()
});

/// The text of an instruction that has the effects of `word`.
pub(in crate::aarch64) fn disassemble(word: u32) -> Option<String> {
    let (.., template) = ROWS.iter().find(|(value, mask, _)| word & mask == *value)?;
    let term = |term: &str| -> Option<u32> {
        let (field, factor) = term.split_once('*').unwrap_or((term, "1"));
        let Some((low, width)) = field.split_once(':') else { return field.parse().ok() };
        let (low, width): (u32, u32) = (low.parse().ok()?, width.parse().ok()?);
        Some((word >> low & ((1 << width) - 1)) * factor.parse::<u32>().ok()?)
    };
    let mut pieces = template.split('<');
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        let (sum, after) = piece.split_once('>')?;
        text += &(sum.split('+').map(term).sum::<Option<u32>>()? % 32).to_string();
        text += after;
    }
    // Number 31 is the stack pointer as a base, and as what is copied to every element.
    let copies = text.starts_with("dup ") || text.starts_with("cpy ");
    let [x, w] = if copies { ["sp", "wsp"] } else { ["xzr", "wzr"] };
    // A pair of predicates runs on from the last to the first.
    Some(text.replace("p16", "p0").replace("[x31", "[sp").replace("x31", x).replace("w31", w))
}
