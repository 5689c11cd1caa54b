//! Register names, and their numbering in [`Register`].

use std::fmt;

use asmlens_mc::Register;

/// A way of naming registers, called after its letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RegisterKind {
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
pub(crate) struct NamedRegister {
    pub(crate) kind: RegisterKind,
    pub(crate) number: u8,
}

impl NamedRegister {
    pub(crate) const fn core(number: u8) -> Self {
        Self { kind: RegisterKind::R, number }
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
            (b'r', 0..16) => RegisterKind::R,
            (b's', 0..32) => RegisterKind::S,
            (b'd', 0..32) => RegisterKind::D,
            (b'q', 0..16) => RegisterKind::Q,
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
            RegisterKind::R => 0,
            RegisterKind::S => 64,
            RegisterKind::D => 256,
            RegisterKind::Q => return None,
        };
        Some(first + u32::from(self.number))
    }
}

pub(super) fn name(register: Register) -> Option<String> {
    let letter = b"rsdq".get(usize::from(register.0 >> 5))?;
    Some(match register.0 as u8 {
        STACK => "sp".into(),
        LINK => "lr".into(),
        PC => "pc".into(),
        number => format!("{}{}", char::from(*letter), number % 32),
    })
}

impl From<NamedRegister> for Register {
    fn from(named: NamedRegister) -> Self {
        Self((named.kind as u16) << 5 | u16::from(named.number))
    }
}

impl From<Register> for NamedRegister {
    fn from(register: Register) -> Self {
        let kind = [RegisterKind::R, RegisterKind::S, RegisterKind::D, RegisterKind::Q]
            [usize::from(register.0 >> 5 & 3)];
        Self { kind, number: (register.0 & 31) as u8 }
    }
}

impl fmt::Display for NamedRegister {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, self.number) {
            (RegisterKind::R, STACK) => f.write_str("sp"),
            (RegisterKind::R, LINK) => f.write_str("lr"),
            (RegisterKind::R, PC) => f.write_str("pc"),
            (kind, number) => write!(f, "{}{number}", ['r', 's', 'd', 'q'][kind as usize]),
        }
    }
}
