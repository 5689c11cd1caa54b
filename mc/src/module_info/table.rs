//! The data of the sections that hold exception tables, kept with its labels unresolved.

use rustc_hash::FxHashMap;

use crate::{Data, Expr, SectionId, Symbol};

/// A piece of a table. Constants are split into bytes, since compilers spell them in many ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cell {
    Byte(u8),
    /// A value that depends on labels, with the first of them: `A` for `A - B`.
    Symbolic {
        symbol: Symbol,
        has_modifier: bool,
    },
    /// Padding, or anything else of which no table is made.
    Gap,
}

#[derive(Debug, Default)]
pub(super) struct Tables {
    sections: FxHashMap<SectionId, Vec<Cell>>,
    labels: FxHashMap<Symbol, (SectionId, usize)>,
}

impl Tables {
    /// Notes a label. A section's data is kept from its first table on.
    pub(super) fn label(&mut self, section: SectionId, symbol: Symbol, starts_table: bool) {
        if starts_table {
            self.sections.entry(section).or_default();
        }
        if let Some(cells) = self.sections.get(&section) {
            self.labels.insert(symbol, (section, cells.len()));
        }
    }

    /// Keeps an item if its section has a table, and says how many cells that took.
    pub(super) fn data(&mut self, section: SectionId, data: &Data<'_>) -> usize {
        let Some(cells) = self.sections.get_mut(&section) else { return 0 };
        let before = cells.len();
        match data {
            Data::Integer { size, value: Expr::Constant(value) } => {
                cells.extend(value.to_le_bytes().into_iter().take((*size).into()).map(Cell::Byte));
            }
            Data::Leb128 { signed, value: Expr::Constant(value) } => {
                cells.extend(leb128_bytes(*value, *signed).map(Cell::Byte));
            }
            Data::Integer { value, .. } | Data::Leb128 { value, .. } => {
                let mut first = None;
                value.for_each_symbol(&mut |mention| first = first.or(Some(*mention)));
                cells.push(first.map_or(Cell::Gap, |first| Cell::Symbolic {
                    symbol: first.symbol,
                    has_modifier: first.modifier.is_some(),
                }));
            }
            Data::Bytes(bytes) => cells.extend(bytes.iter().copied().map(Cell::Byte)),
            _ => cells.push(Cell::Gap),
        }
        cells.len() - before
    }

    /// The cells of the section that `label` is in, and its place among them.
    pub(super) fn find(&self, label: Symbol) -> Option<(&[Cell], usize)> {
        let (section, index) = self.labels.get(&label)?;
        Some((self.sections.get(section)?, *index))
    }
}

/// The size of an item, unless it is padding or depends on layout.
pub(super) fn known_size(data: &Data<'_>) -> Option<u64> {
    match data {
        Data::Integer { size, .. } => Some((*size).into()),
        Data::Leb128 { signed, value } => {
            Some(leb128_bytes(value.as_constant()?, *signed).count() as u64)
        }
        Data::Bytes(bytes) => Some(bytes.len() as u64),
        Data::Fill { count, size, .. } => {
            u64::try_from(count.as_constant()?).ok()?.checked_mul((*size).into())
        }
        Data::File { size, .. } => *size,
        _ => None,
    }
}

fn leb128_bytes(value: i64, signed: bool) -> impl Iterator<Item = u8> {
    let mut rest = Some(if signed { i128::from(value) } else { i128::from(value as u64) });
    std::iter::from_fn(move || {
        let value = rest?;
        let last = if signed { (-64..64).contains(&value) } else { value < 128 };
        rest = (!last).then_some(value >> 7);
        Some(value as u8 & 0x7f | if last { 0 } else { 0x80 })
    })
}

/// Reads one of DWARF's numbers of variable length. `None` if it is cut short, or has over 64 bits.
#[doc(hidden)]
pub fn read_leb128(mut next: impl FnMut() -> Option<u8>, signed: bool) -> Option<i64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = next()?;
        value |= i64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            let negative = signed && byte & 0x40 != 0;
            return Some(if negative { value | (-128 << shift) } else { value });
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leb128_round_trips() {
        for value in [0, 1, 63, 64, 127, 128, -1, -64, -65, i64::MAX, i64::MIN] {
            for signed in [false, true] {
                let mut bytes = leb128_bytes(value, signed);
                assert_eq!(read_leb128(|| bytes.next(), signed), Some(value));
            }
        }
        assert!(leb128_bytes(-129, true).eq([0xff, 0x7e]));
    }
}
