//! The names of registers.

use iced_x86::Register;

use crate::effects::{Bank, Reg, Slice};
use crate::x86::effects::slice;

/// The suffix and the width of each part of APX's `r16` to `r31`, which iced lacks.
const EXTENDED: [(&str, u16); 4] = [("b", 8), ("w", 16), ("d", 32), ("", 64)];

/// A register's name, without `%`.
pub(crate) fn register_name(register: Register) -> String {
    match register {
        Register::ST0 => "st".into(),
        _ if register.is_st() => format!("st({})", register.number()),
        _ if (Register::R8L..=Register::R15L).contains(&register) => {
            format!("r{}b", register.full_register().number())
        }
        _ => format!("{register:?}").to_lowercase(),
    }
}

/// The name of the smallest register that covers `bits`.
pub(super) fn covering(bits: Slice) -> String {
    let Slice { reg: Reg { bank, number }, start, .. } = bits;
    let first = match (bank, start + bits.bits) {
        (Bank::General, end) if number >= 16 => {
            let suffix = EXTENDED.iter().find(|it| it.1 >= end).map_or("", |it| it.0);
            return format!("r{number}{suffix}");
        }
        (Bank::General, 16) if start == 8 && number < 4 => Register::AH,
        (Bank::General, ..=8) if number < 4 => Register::AL,
        (Bank::General, ..=8) => Register::AH,
        (Bank::General, ..=16) => Register::AX,
        (Bank::General, ..=32) => Register::EAX,
        (Bank::General, _) => Register::RAX,
        (Bank::Mask, _) => Register::K0,
        (Bank::X87, _) => Register::ST0,
        (Bank::Mmx, _) => Register::MM0,
        (Bank::Tile, _) => Register::TMM0,
        (_, ..=128) => Register::XMM0,
        (_, ..=256) => Register::YMM0,
        _ => Register::ZMM0,
    };
    register_name(Register::try_from(first as usize + usize::from(number)).unwrap_or_default())
}

/// The bits that a name stands for, in an assembler's spelling or a compiler's.
pub(super) fn parse(name: &str) -> Option<Slice> {
    const LEGACY: [&str; 20] = [
        "al", "cl", "dl", "bl", "ah", "ch", "dh", "bh", "spl", "bpl", "sil", "dil", "ax", "cx",
        "dx", "bx", "sp", "bp", "si", "di",
    ];
    let nth =
        |first: Register, index: usize| slice(Register::try_from(first as usize + index).ok()?);
    let word = |name| LEGACY[12..].iter().position(|it| *it == name);
    if let Some(index) = LEGACY.iter().position(|it| *it == name) {
        return if index < 12 { nth(Register::AL, index) } else { nth(Register::AX, index - 12) };
    }
    let (stem, rest) =
        name.split_at(name.find(|it: char| it.is_ascii_digit()).unwrap_or(name.len()));
    let (digits, suffix) =
        rest.split_at(rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len()));
    match (stem, digits.parse::<usize>().ok(), suffix) {
        ("st", None, "") => nth(Register::ST0, 0),
        (_, None, "") if stem.starts_with('e') => nth(Register::EAX, word(&stem[1..])?),
        (_, None, "") => nth(Register::RAX, word(stem.strip_prefix('r')?)?),
        ("r", Some(number @ 8..16), "") => nth(Register::RAX, number),
        ("r", Some(number @ 8..16), "d") => nth(Register::EAX, number),
        ("r", Some(number @ 8..16), "w") => nth(Register::AX, number),
        ("r", Some(number @ 8..16), "b" | "l") => nth(Register::AH, number),
        ("r", Some(number @ 16..32), _) => {
            let bits = EXTENDED.iter().find(|it| it.0 == suffix)?.1;
            Some(Reg::new(Bank::General, number as u8).low(bits))
        }
        ("xmm", Some(number @ ..32), "") => nth(Register::XMM0, number),
        ("ymm", Some(number @ ..32), "") => nth(Register::YMM0, number),
        ("zmm", Some(number @ ..32), "") => nth(Register::ZMM0, number),
        ("k", Some(number @ ..8), "") => nth(Register::K0, number),
        ("mm", Some(number @ ..8), "") => nth(Register::MM0, number),
        ("tmm", Some(number @ ..8), "") => nth(Register::TMM0, number),
        ("st(", Some(number @ ..8), ")") | ("st", Some(number @ ..8), "") => {
            nth(Register::ST0, number)
        }
        _ => None,
    }
}
