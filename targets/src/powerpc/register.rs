//! Register names. A name stands only for its number, so `%v2` where VSX belongs is `vs2`.

use asmlens_mc::Register;

pub(super) const FIRST_FLOAT: u16 = 64;
pub(super) const FIRST_VECTOR: u16 = 128;
/// `vs0` to `vs31` lie over the floating-point registers, and the rest are the vector ones.
pub(super) const FIRST_VSX: u16 = 192;
/// The fields `cr0` to `cr7`.
pub(super) const FIRST_FIELD: u16 = 256;
/// The 32 bits of those fields, four to each.
pub(super) const FIRST_BIT: u16 = 320;
/// Each accumulator lies over four VSX registers.
pub(super) const FIRST_ACCUMULATOR: u16 = 384;

const BITS: [&str; 4] = ["lt", "gt", "eq", "so"];

/// The register with this name, which has no `%`.
pub(super) fn register(name: &[u8]) -> Option<Register> {
    let (stem, digits) = name.split_at(name.iter().take_while(|it| !it.is_ascii_digit()).count());
    let number = match digits {
        [] => {
            let is = |other: &&str| name.eq_ignore_ascii_case(other.as_bytes());
            return ["sp", "rtoc"].iter().position(is).map(|it| Register(1 + it as u16));
        }
        [b'0', _, ..] => return None,
        _ => str::from_utf8(digits).ok()?.parse::<u16>().ok()?,
    };
    let lower = |byte: &u8| byte.to_ascii_lowercase();
    let (first, count) = match stem.strip_suffix(b".").unwrap_or(stem) {
        [only] => match lower(only) {
            b'r' => (0, 32),
            b'f' => (FIRST_FLOAT, 64),
            b'v' => (FIRST_VECTOR, 32),
            b'a' => (FIRST_ACCUMULATOR, 8),
            _ => return None,
        },
        [one, two] => match &[lower(one), lower(two)] {
            b"vs" => (FIRST_VSX, 64),
            b"cr" => (FIRST_FIELD, 8),
            b"dm" => (FIRST_ACCUMULATOR, 8),
            _ => return None,
        },
        b"acc" | b"gqr" => (FIRST_ACCUMULATOR, 8),
        _ => return None,
    };
    (number < count).then_some(Register(first + number))
}

/// The value of a name in an operand such as `4*cr7+eq`.
pub(super) fn condition(name: &[u8]) -> Option<i64> {
    let name = if name.eq_ignore_ascii_case(b"un") { b"so" } else { name };
    let field = register(name).filter(|it| (FIRST_FIELD..FIRST_BIT).contains(&it.0));
    let bit = || BITS.iter().position(|it| name.eq_ignore_ascii_case(it.as_bytes()));
    field.map(|it| i64::from(it.0 % 64)).or_else(|| bit().map(|it| it as i64))
}

pub(super) fn name(register: Register) -> Option<String> {
    let number = usize::from(register.0 % 64);
    Some(match register.0 {
        FIRST_BIT..FIRST_ACCUMULATOR => format!("4*cr{}+{}", number / 4, BITS[number % 4]),
        _ => {
            let stem = ["r", "f", "v", "vs", "cr", "", "acc"].get(usize::from(register.0 / 64))?;
            format!("{stem}{number}")
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lead_back() {
        for text in ["r0", "r31", "f13", "v2", "vs63", "cr7", "acc3"] {
            assert_eq!(register(text.as_bytes()).and_then(name).as_deref(), Some(text));
        }
        for text in ["r32", "r01", "v32", "vs64", "cr8", "x1", "3", ""] {
            assert_eq!(register(text.as_bytes()), None, "{text}");
        }
    }
}
