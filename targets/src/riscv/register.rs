//! Register names. `x0` to `x31` are numbers 0 to 31; the `f` and `v` registers follow.

use asmlens_mc::Register;

pub(super) const FIRST_FLOAT: u16 = 32;
pub(super) const FIRST_VECTOR: u16 = 64;

const NAMES: &str = "\
    zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 \
    t5 t6 ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 fs0 fs1 fa0 fa1 fa2 fa3 fa4 fa5 fa6 fa7 fs2 fs3 fs4 fs5 \
    fs6 fs7 fs8 fs9 fs10 fs11 ft8 ft9 ft10 ft11 v0 v1 v2 v3 v4 v5 v6 v7 v8 v9 v10 v11 v12 v13 v14 \
    v15 v16 v17 v18 v19 v20 v21 v22 v23 v24 v25 v26 v27 v28 v29 v30 v31";

/// A register's name in the calling convention: `a0`, not `x10`.
pub(super) fn register_name(register: Register) -> Option<&'static str> {
    NAMES.split(' ').nth(register.0.into())
}

/// The register with either kind of name. Assemblers take lower case only: `SP` is a symbol.
#[inline]
pub(super) fn register(name: &[u8]) -> Option<Register> {
    let digit = |byte: &u8| u16::from(byte - b'0');
    let (stem, number) = match name {
        b"zero" => return Some(Register(0)),
        b"ra" => return Some(Register(1)),
        b"sp" => return Some(Register(2)),
        b"gp" => return Some(Register(3)),
        b"tp" => return Some(Register(4)),
        b"fp" => return Some(Register(8)),
        [stem @ .., tens @ b'1'..=b'3', ones @ b'0'..=b'9'] => {
            (stem, 10 * digit(tens) + digit(ones))
        }
        [stem @ .., ones @ b'0'..=b'9'] => (stem, digit(ones)),
        _ => return None,
    };
    Some(Register(match (stem, number) {
        (b"a", ..8) => 10 + number,
        (b"s", ..2) => 8 + number,
        (b"s", ..12) => 16 + number,
        (b"t", ..3) => 5 + number,
        (b"t", ..7) => 25 + number,
        (b"x", ..32) => number,
        (b"fa", ..8) => FIRST_FLOAT + 10 + number,
        (b"fs", ..2) => FIRST_FLOAT + 8 + number,
        (b"fs", ..12) => FIRST_FLOAT + 16 + number,
        (b"ft", ..8) | (b"f", ..32) => FIRST_FLOAT + number,
        (b"ft", ..12) => FIRST_FLOAT + 20 + number,
        (b"v", ..32) => FIRST_VECTOR + number,
        _ => return None,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_leads_back_to_its_register() {
        for number in 0..96 {
            let name = register_name(Register(number)).unwrap();
            assert_eq!(register(name.as_bytes()), Some(Register(number)), "{name}");
        }
    }

    #[test]
    fn near_misses_are_not_registers() {
        for name in ["a8", "s12", "t7", "x32", "x01", "ft12", "v32", "SP", "1", "", "x100"] {
            assert_eq!(register(name.as_bytes()), None, "{name}");
        }
    }
}
