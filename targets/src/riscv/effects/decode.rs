//! Finds the form and the operands of an instruction that is given by its encoding.

use super::forms::{FORMS, Field, Form, Values};
use crate::effects::Linear;

/// The instruction that `word` encodes.
pub(super) fn decode(word: u32, xlen: u16) -> Option<(&'static Form, Values)> {
    let form = FORMS.iter().find(|form| {
        let ordering = if form.takes_ordering() { 3 << 25 } else { 0 };
        let free = form.fields.iter().fold(ordering, |free, &field| free | bits(field, xlen));
        word & !free == form.word && form.only.is_none_or(|only| only == xlen)
    })?;
    let mut values = Values::default();
    for &field in &form.fields {
        values.set(field, extract(field, word, xlen));
        if matches!(field, b'o' | b'q' | b'0') {
            values.set(b's', extract(b's', word, xlen));
        }
        if matches!(field, b'p' | b'a') {
            values.value = Linear { from_here: true, ..values.value };
        }
    }
    Some((form, values))
}

/// The full-size twin of the few compressed instructions that people write as numbers.
pub(super) fn widen(half: u16) -> Option<u32> {
    match half {
        0x0000 => Some(0xc000_1073),
        0x0001 => Some(0x0000_0013),
        0x8082 => Some(0x0000_8067),
        0x9002 => Some(0x0010_0073),
        _ => None,
    }
}

/// The bits that a field takes up.
fn bits(field: Field, xlen: u16) -> u32 {
    match field {
        b'd' | b'D' => 0x0000_0f80,
        b's' | b'S' | b'Z' | b'F' | b'0' => 0x000f_8000,
        b'>' if xlen == 64 => 0x03f0_0000,
        b't' | b'T' | b'<' | b'>' => 0x01f0_0000,
        b'R' => 0xf800_0000,
        b'j' | b'E' => 0xfff0_0000,
        b'o' => 0xffff_8000,
        b'q' => 0xfe0f_8f80,
        b'p' => 0xfe00_0f80,
        b'u' | b'a' => 0xffff_f000,
        b'm' => 0x0000_7000,
        b'y' => 0xc000_0000,
        b'P' => 0x0f00_0000,
        b'Q' | b'Y' => 0x00f0_0000,
        _ => 0,
    }
}

fn extract(field: Field, word: u32, xlen: u16) -> i64 {
    let part = |from: u32, count: u32, to: u32| i64::from(word >> from & ((1 << count) - 1)) << to;
    let sign = |to: u32| i64::from(word as i32 >> 31) << to;
    match field {
        b'0' => 0,
        b'j' | b'o' => sign(11) | part(20, 11, 0),
        b'q' => sign(11) | part(25, 6, 5) | part(7, 5, 0),
        b'p' => sign(12) | part(7, 1, 11) | part(25, 6, 5) | part(8, 4, 1),
        b'a' => sign(20) | part(12, 8, 12) | part(20, 1, 11) | part(21, 10, 1),
        _ => {
            let mask = bits(field, xlen);
            ((word & mask) >> mask.trailing_zeros().min(31)).into()
        }
    }
}
