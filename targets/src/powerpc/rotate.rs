//! The rotate-and-mask instructions, which also serve to shift, extend and insert.

use crate::effects::{Operation, Reg, Source, Transfer, Unmatched, When};
use crate::isa_table::Builder;

/// A rotation to the left, and the first and last bits of the mask, counted from the highest.
fn shape(it: &Builder<'_>, top: i64) -> Result<(i64, i64, i64), Unmatched> {
    let number = |index: usize| it.constant(["n", "m", "k"][index]);
    let (name, n) = (it.instruction.mnemonic.trim_end_matches('.'), number(0)?);
    let bits = top + 1;
    Ok(match name {
        "rlwinm" | "rlwimi" if it.instruction.operands.len() == 5 => (n, number(1)?, number(2)?),
        "rldicl" => (n, number(1)?, top),
        "rldicr" => (n, 0, number(1)?),
        "rldic" | "rldimi" => (n, number(1)?, top - n),
        "rotlwi" | "rotldi" => (n, 0, top),
        "rotrwi" | "rotrdi" => (bits - n, 0, top),
        "slwi" | "sldi" => (n, 0, top - n),
        "srwi" | "srdi" => (bits - n, n, top),
        "clrlwi" | "clrldi" => (0, n, top),
        "clrrwi" | "clrrdi" => (0, 0, top - n),
        "extlwi" | "extldi" => (number(1)?, 0, n - 1),
        "extrwi" | "extrdi" => (number(1)? + n, bits - n, top),
        "inslwi" => (bits - number(1)?, number(1)?, number(1)? + n - 1),
        "insrwi" | "insrdi" => (bits - number(1)? - n, number(1)?, number(1)? + n - 1),
        "clrlslwi" | "clrlsldi" => (number(1)?, n - number(1)?, top - number(1)?),
        // The mask is written out, as one run of ones that may wrap around.
        _ => {
            let mask = it.constant("i")? as u32;
            let first = (mask & !mask.rotate_right(1)).leading_zeros() % 32;
            (n, first.into(), (first + mask.count_ones()) as i64 - 1)
        }
    })
}

/// Adds the effects of `ra = rt` rotated and masked, for a CPU with registers of `word` bits.
pub(super) fn apply(it: &mut Builder<'_>, word: u16) -> Result<(), Unmatched> {
    let mnemonic = it.instruction.mnemonic;
    let bits: u32 = if mnemonic.contains('w') { 32 } else { 64 };
    let (by, first, last) = shape(it, i64::from(bits) - 1)?;
    let [by, first, last] = [by, first, last].map(|it| it.rem_euclid(bits.into()) as u32);
    let all = u64::MAX >> (64 - bits);
    let (from_first, after_last) = (all >> first, all >> last >> 1);
    let mask = if first <= last { from_first & !after_last } else { from_first | !after_last };
    let used = match bits {
        32 => (mask as u32 | (mask >> 32) as u32).rotate_right(by).into(),
        _ => mask.rotate_right(by),
    };
    let (to, from) =
        (Reg::general(it.constant("ra")? as u8), Reg::general(it.constant("rt")? as u8));
    let bytes_of = |reg: Reg, mask: u64| {
        let end = ((64 - mask.leading_zeros()).next_multiple_of(8) as u16).min(word);
        let start = ((mask.trailing_zeros() / 8 * 8) as u16).min(end - 8);
        reg.slice(start, end - start)
    };
    if mnemonic.contains("imi") || mnemonic.starts_with("ins") {
        let changed = bytes_of(to, mask);
        it.read(bytes_of(from, used), true);
        if mnemonic.ends_with('.') {
            it.read(to.low(word), true);
        } else if mask.count_ones() < changed.bits.into() {
            it.read(changed, true);
        }
        it.write(changed, true, When::Always);
        return Ok(());
    }
    let whole = from.low((bits as u16).min(word));
    let source = Source::from(whole);
    let operation = match (by, mask) {
        // A mask that wraps around also fills the upper half.
        _ if mask & !all != 0 && word > 32 || bits > word.into() => None,
        (0, _) if mask & all == all => Some(Operation::Copy(source)),
        (0, _) if bits == 32 => Some(Operation::And(source, i64::from(mask as i32).into())),
        (0, _) => Some(Operation::And(source, (mask as i64).into())),
        _ if mask & all == all => Some(Operation::RotateLeft(source, by as u8)),
        _ if mask == all << by & all => Some(Operation::ShiftLeft(source, by as u8)),
        _ if mask == all >> (bits - by) => Some(Operation::ShiftRight(source, (bits - by) as u8)),
        _ => None,
    };
    it.read(if operation.is_some() { whole } else { bytes_of(from, used) }, true);
    it.write(to.low(word), true, When::Always);
    it.effects.transfers.extend(operation.map(|it| Transfer::new(to.low(word), it)));
    Ok(())
}
