//! The suffixes that divide a vector into elements, and the names of the matrix.

/// What `4s` or `s` says: how many elements, if it says, and the bits in each.
#[inline]
pub(super) fn arrangement(suffix: &[u8]) -> Option<(Option<u8>, u8)> {
    let (letter, digits) = suffix.split_last()?;
    let bits = match letter.to_ascii_lowercase() {
        b'b' => 8,
        b'h' => 16,
        b's' => 32,
        b'd' => 64,
        b'q' => 128,
        _ => return None,
    };
    let count = match digits {
        b"" => return Some((None, bits)),
        _ => crate::arm_family::register_number(digits)?,
    };
    (count.is_power_of_two() && u16::from(count) * u16::from(bits) <= 128)
        .then_some((Some(count), bits))
}

/// Whether `name` is SME's matrix, a tile or slice of it, or its table: `za`, `za1h.s`, `zt0`.
pub(super) fn is_tile(name: &[u8]) -> bool {
    let Some((start, rest)) = name.split_at_checked(2) else { return false };
    if !start.eq_ignore_ascii_case(b"za") {
        return name.eq_ignore_ascii_case(b"zt0");
    }
    let mut parts = rest.splitn(2, |&byte| byte == b'.');
    let is_numbered = match parts.next().unwrap_or_default() {
        [] => true,
        [number @ .., b'h' | b'v' | b'H' | b'V'] | number => {
            crate::arm_family::register_number(number).is_some()
        }
    };
    is_numbered && parts.next().is_none_or(|suffix| arrangement(suffix).is_some())
}
