//! Register names, and their numbering in [`Register`].

use std::fmt;

use asmlens_mc::Register;

/// A way of naming registers, called after its letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    R,
    S,
    D,
    Q,
}

pub(crate) const STACK: u8 = 13;
pub(crate) const LINK: u8 = 14;
pub(crate) const PC: u8 = 15;

/// A register as the text names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Named {
    pub(crate) kind: Kind,
    pub(crate) number: u8,
}

impl Named {
    pub(crate) const fn core(number: u8) -> Self {
        Self { kind: Kind::R, number }
    }

    /// The register of this name, in either case.
    #[inline]
    pub(crate) fn parse(name: &[u8]) -> Option<Self> {
        let (letter, rest) = name.split_first()?;
        let letter = letter.to_ascii_lowercase();
        let Some(number) = crate::arm_family::register_number(rest) else {
            let &[second] = rest else { return None };
            return Some(Self::core(match &[letter, second.to_ascii_lowercase()] {
                b"wr" => 7,
                b"sb" => 9,
                b"sl" => 10,
                b"fp" => 11,
                b"ip" => 12,
                b"sp" => STACK,
                b"lr" => LINK,
                b"pc" => PC,
                _ => return None,
            }));
        };
        let kind = match (letter, number) {
            (b'r', 0..16) => Kind::R,
            (b's', 0..32) => Kind::S,
            (b'd', 0..32) => Kind::D,
            (b'q', 0..16) => Kind::Q,
            // The calling convention's names for arguments and variables.
            (b'a', 1..=4) => return Some(Self::core(number - 1)),
            (b'v', 1..=8) => return Some(Self::core(number + 3)),
            _ => return None,
        };
        Some(Self { kind, number })
    }

    /// Its number in `.cfi_*` directives. A `q` register has none.
    pub(crate) fn dwarf_number(self) -> Option<u32> {
        let first = match self.kind {
            Kind::R => 0,
            Kind::S => 64,
            Kind::D => 256,
            Kind::Q => return None,
        };
        Some(first + u32::from(self.number))
    }
}

impl From<Named> for Register {
    fn from(named: Named) -> Self {
        Self((named.kind as u16) << 5 | u16::from(named.number))
    }
}

impl From<Register> for Named {
    fn from(register: Register) -> Self {
        let kind = [Kind::R, Kind::S, Kind::D, Kind::Q][usize::from(register.0 >> 5 & 3)];
        Self { kind, number: (register.0 & 31) as u8 }
    }
}

impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, self.number) {
            (Kind::R, STACK) => f.write_str("sp"),
            (Kind::R, LINK) => f.write_str("lr"),
            (Kind::R, PC) => f.write_str("pc"),
            (kind, number) => write!(f, "{}{number}", ['r', 's', 'd', 'q'][kind as usize]),
        }
    }
}
