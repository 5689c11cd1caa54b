//! Register names, without their `$`. The general registers are numbers 0 to 31; the others follow.

use asmlens_mc::Register;

use crate::mips_family::numbered;

pub(super) const FIRST_FLOAT: u16 = 32;
/// LSX's `vr0`, which lies over `f0`.
pub(super) const FIRST_LSX: u16 = 64;
/// LASX's `xr0`, which lies over `vr0`.
pub(super) const FIRST_LASX: u16 = 96;
pub(super) const FIRST_CONDITION: u16 = 128;
pub(super) const FIRST_STATUS: u16 = 136;
/// The scratch registers of binary translation.
pub(super) const FIRST_SCRATCH: u16 = 140;

/// The general registers' names in the calling convention.
const GENERAL_NAMES: &str = "zero ra tp sp a0 a1 a2 a3 a4 a5 a6 a7 \
    t0 t1 t2 t3 t4 t5 t6 t7 t8 r21 fp s0 s1 s2 s3 s4 s5 s6 s7 s8";

/// The register with either kind of name.
#[inline]
pub(super) fn register(name: &[u8]) -> Option<Register> {
    let Some((stem, number)) = numbered(name) else {
        return Some(Register(match name {
            b"zero" => 0,
            b"ra" => 1,
            b"tp" => 2,
            b"sp" => 3,
            b"x" => 21,
            b"fp" => 22,
            _ => return None,
        }));
    };
    Some(Register(match (stem, number) {
        (b"a", ..8) | (b"v", ..2) => 4 + number,
        (b"t", ..9) => 12 + number,
        (b"s", ..9) => 23 + number,
        (b"s", 9) => 22,
        (b"u", 0) => 21,
        (b"r", ..32) => number,
        (b"f", ..32) | (b"fa", ..8) | (b"fv", ..2) => FIRST_FLOAT + number,
        (b"ft", ..16) => FIRST_FLOAT + 8 + number,
        (b"fs", ..8) => FIRST_FLOAT + 24 + number,
        (b"vr", ..32) => FIRST_LSX + number,
        (b"xr", ..32) => FIRST_LASX + number,
        (b"fcc", ..8) => FIRST_CONDITION + number,
        (b"fcsr", ..4) => FIRST_STATUS + number,
        (b"scr", ..4) => FIRST_SCRATCH + number,
        _ => return None,
    }))
}

pub(super) fn name(register: Register) -> Option<String> {
    let (stem, first) = match register.0 {
        ..FIRST_FLOAT => return GENERAL_NAMES.split(' ').nth(register.0.into()).map(String::from),
        FIRST_FLOAT..FIRST_LSX => ("f", FIRST_FLOAT),
        FIRST_LSX..FIRST_LASX => ("vr", FIRST_LSX),
        FIRST_LASX..FIRST_CONDITION => ("xr", FIRST_LASX),
        FIRST_CONDITION..FIRST_STATUS => ("fcc", FIRST_CONDITION),
        FIRST_STATUS..FIRST_SCRATCH => ("fcsr", FIRST_STATUS),
        _ => ("scr", FIRST_SCRATCH),
    };
    Some(format!("{stem}{}", register.0 - first))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_leads_back_to_its_register() {
        for (number, name) in (0..).zip(GENERAL_NAMES.split(' ')) {
            assert_eq!(register(name.as_bytes()), Some(Register(number)), "{name}");
        }
        assert_eq!(register(b"ft8"), register(b"f16"));
    }

    #[test]
    fn near_misses_are_not_registers() {
        for name in ["4", "a8", "t9", "r32", "r01", "ft16", "fcc8", "SP", ""] {
            assert_eq!(register(name.as_bytes()), None, "{name}");
        }
    }
}
