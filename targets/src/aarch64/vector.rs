//! The suffixes that divide a vector into elements.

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
