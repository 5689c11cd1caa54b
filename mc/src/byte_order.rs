//! Endianness.

/// The order in which the bytes of a number are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// The least significant first.
    Little,
    /// The most significant first.
    Big,
}

impl ByteOrder {
    /// The low `size` bytes of `value`, as they lie in memory.
    pub fn bytes(self, value: i64, size: u8) -> impl Iterator<Item = u8> {
        (0..size).map(move |index| {
            let weight = if self == Self::Little { index } else { size - 1 - index };
            (value >> (8 * u32::from(weight)).min(63)) as u8
        })
    }

    /// Turns a little-endian number into one of this order, or back.
    #[doc(hidden)]
    pub fn arrange(self, bytes: &mut [u8]) {
        if self == Self::Big {
            bytes.reverse();
        }
    }
}
