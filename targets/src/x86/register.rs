//! Registers by name. Their numbers are iced-x86's.

use asmlens_mc as mc;
use iced_x86::Register as Iced;

/// APX's r16 to r31, which iced lacks, follow its own in four widths.
const APX: u16 = 256;

/// `%eiz` and `%riz`, which stand for no index at all.
pub(super) const NO_INDEX: mc::Register = of(Iced::None);

pub(super) const fn of(register: Iced) -> mc::Register {
    mc::Register(register as u16)
}

/// The register of this name, in either case and without its `%`.
#[inline]
pub(super) fn find(name: &[u8]) -> Option<mc::Register> {
    let mut lower = [0; 5];
    for (to, from) in lower.iter_mut().zip(name) {
        *to = from.to_ascii_lowercase();
    }
    let nth = |first: Iced, index: u16| Some(mc::Register(first as u16 + index));
    let numbered =
        |first, digits: &[u8], count| nth(first, number(digits).filter(|&it| it < count)?);
    match *lower.get(..name.len())? {
        [b'r', b'i', b'p'] => nth(Iced::RIP, 0),
        [b'r', a @ b'a'..=b'z', b] => legacy(a, b).map_or(pseudo(a, b), |it| nth(Iced::RAX, it)),
        [b'e', b'i', b'p'] => nth(Iced::EIP, 0),
        [b'e', a, b] => legacy(a, b).map_or(pseudo(a, b), |it| nth(Iced::EAX, it)),
        [b'r', ref digits @ .., width @ (b'd' | b'w' | b'b' | b'l')] => extended(digits, width),
        [b'r', ref digits @ ..] => extended(digits, b'q'),
        [b'x', b'm', b'm', ref digits @ ..] => numbered(Iced::XMM0, digits, 32),
        [b'y', b'm', b'm', ref digits @ ..] => numbered(Iced::YMM0, digits, 32),
        [b'z', b'm', b'm', ref digits @ ..] => numbered(Iced::ZMM0, digits, 32),
        [b't', b'm', b'm', ref digits @ ..] => numbered(Iced::TMM0, digits, 8),
        [b'm', b'm', ref digits @ ..] => numbered(Iced::MM0, digits, 8),
        [b'k', ref digits @ ..] => numbered(Iced::K0, digits, 8),
        [b'c', b'r', ref digits @ ..] => numbered(Iced::CR0, digits, 16),
        [b'd', b'r' | b'b', ref digits @ ..] => numbered(Iced::DR0, digits, 16),
        [b't', b'r', ref digits @ ..] => numbered(Iced::TR0, digits, 8),
        [b'b', b'n', b'd', ref digits @ ..] => numbered(Iced::BND0, digits, 4),
        [b's', b't'] => nth(Iced::ST0, 0),
        [a, b'l'] => nth(Iced::AL, legacy(a, b'x')?),
        [a, b'h'] => nth(Iced::AH, legacy(a, b'x')?),
        [a, b, b'l'] => {
            legacy(a, b).and_then(|it| nth(if it < 4 { Iced::AL } else { Iced::AH }, it))
        }
        [a, b's'] => nth(Iced::ES, b"ecsdfg".iter().position(|&it| it == a)? as u16),
        [a, b] => nth(Iced::AX, legacy(a, b)?),
        _ => None,
    }
}

#[inline]
fn legacy(first: u8, second: u8) -> Option<u16> {
    Some(match &[first, second] {
        b"ax" => 0,
        b"cx" => 1,
        b"dx" => 2,
        b"bx" => 3,
        b"sp" => 4,
        b"bp" => 5,
        b"si" => 6,
        b"di" => 7,
        _ => return None,
    })
}

fn pseudo(first: u8, second: u8) -> Option<mc::Register> {
    (&[first, second] == b"iz").then_some(NO_INDEX)
}

#[inline]
fn number(digits: &[u8]) -> Option<u16> {
    match *digits {
        [units @ b'0'..=b'9'] => Some(u16::from(units - b'0')),
        [tens @ b'1'..=b'9', units @ b'0'..=b'9'] => {
            Some(u16::from((tens - b'0') * 10 + units - b'0'))
        }
        _ => None,
    }
}

/// `r8` to `r31`, in any width.
#[inline]
fn extended(digits: &[u8], width: u8) -> Option<mc::Register> {
    let (first, row) = match width {
        b'q' => (Iced::R8, 3),
        b'd' => (Iced::R8D, 2),
        b'w' => (Iced::R8W, 1),
        _ => (Iced::R8L, 0),
    };
    match number(digits)? {
        number @ 8..16 => Some(mc::Register(first as u16 + number - 8)),
        number @ 16..32 => Some(mc::Register(APX + 16 * row + number - 16)),
        _ => None,
    }
}

fn is_within(register: mc::Register, first: Iced, last: Iced) -> bool {
    (first as u16..=last as u16).contains(&register.0)
}

pub(super) fn is_segment(register: mc::Register) -> bool {
    is_within(register, Iced::ES, Iced::GS)
}

pub(super) fn is_mask(register: mc::Register) -> bool {
    is_within(register, Iced::K0, Iced::K7)
}

pub(super) fn is_vector(register: mc::Register) -> bool {
    is_within(register, Iced::XMM0, Iced::ZMM31)
}

/// Whether the register exists only in 64-bit code.
pub(super) fn needs_64_bits(register: mc::Register) -> bool {
    is_within(register, Iced::SPL, Iced::R15L)
        || is_within(register, Iced::R8W, Iced::R15W)
        || is_within(register, Iced::R8D, Iced::RIP)
        || is_vector(register) && (register.0 - Iced::XMM0 as u16) % 32 >= 8
        || register.0 >= Iced::TMM0 as u16
}
