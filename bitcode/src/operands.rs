//! The table of which operands of which record hold an id.

use crate::codes::constant as code;
use crate::module::range_length;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Space {
    Value,
}

pub(crate) struct Id {
    pub(crate) space: Space,
    pub(crate) position: usize,
}

/// Signed numbers keep their sign in the lowest bit.
pub(crate) fn decode_signed(raw: u64) -> i64 {
    match raw {
        1 => i64::MIN,
        _ if raw & 1 == 0 => (raw >> 1) as i64,
        _ => -((raw >> 1) as i64),
    }
}

pub(crate) fn constant(code: u32, raw: &[u64], visit: &mut impl FnMut(Id)) {
    let (first, step) = match code {
        code::AGGREGATE => (0, 1),
        code::CAST | code::GEP_OLD | code::GEP_INBOUNDS => (2, 2),
        code::GEP | code::GEP_INRANGE_INDEX => (3, 2),
        code::GEP_INRANGE if raw.len() > 3 => (4 + range_length(raw[2], &raw[3..]).unwrap_or(0), 2),
        _ => return,
    };
    (first..raw.len())
        .step_by(step)
        .for_each(|position| visit(Id { space: Space::Value, position }));
}
