//! Register names, without their `%`. GNU as takes a name only for its number.

use asmlens_mc::Register;

use crate::mips_family::numbered;

/// `f0` lies over `v0`.
pub(super) const FIRST_FLOAT: u16 = 64;
pub(super) const FIRST_VECTOR: u16 = 128;
pub(super) const FIRST_ACCESS: u16 = 192;
pub(super) const FIRST_CONTROL: u16 = 256;

#[inline]
pub(super) fn register(name: &[u8]) -> Option<Register> {
    Some(Register(match numbered(name) {
        Some((b"r", number @ ..16)) => number,
        Some((b"f", number @ ..16)) => FIRST_FLOAT + number,
        Some((b"v", number @ ..32)) => FIRST_VECTOR + number,
        Some((b"a", number @ ..16)) => FIRST_ACCESS + number,
        Some((b"c", number @ ..16)) => FIRST_CONTROL + number,
        None if name == b"sp" => 15,
        None if name == b"lit" => 13,
        _ => return None,
    }))
}

pub(super) fn name(register: Register) -> Option<String> {
    let letter = b"rfvac".get(usize::from(register.0 / 64))?;
    Some(format!("{}{}", char::from(*letter), register.0 % 64))
}
