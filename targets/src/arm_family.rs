//! What AArch64 and 32-bit Arm have in common.

pub(crate) mod alias;
#[cfg(feature = "effects")]
pub(crate) mod analysis;
mod condition;
#[cfg(feature = "effects")]
pub(crate) mod decode;
#[cfg(feature = "effects")]
pub(crate) mod isa;
pub(crate) mod syntax;

pub(crate) use condition::Condition;

/// The number that ends a register's name: one or two digits, with no leading zero.
#[inline]
pub(crate) fn register_number(digits: &[u8]) -> Option<u8> {
    match *digits {
        [ones @ b'0'..=b'9'] => Some(ones - b'0'),
        [tens @ b'1'..=b'9', ones @ b'0'..=b'9'] => Some((tens - b'0') * 10 + (ones - b'0')),
        _ => None,
    }
}
