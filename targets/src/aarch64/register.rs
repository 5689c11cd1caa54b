//! Register names, and their numbering in [`Register`].

use std::fmt;

use asmlens_mc::Register;

/// A way of naming registers, called after its letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RegisterKind {
    X,
    W,
    B,
    H,
    S,
    D,
    Q,
    V,
    Z,
    P,
    /// A predicate used as a counter.
    Pn,
}

const KINDS: [(RegisterKind, &str); 11] = [
    (RegisterKind::X, "x"),
    (RegisterKind::W, "w"),
    (RegisterKind::B, "b"),
    (RegisterKind::H, "h"),
    (RegisterKind::S, "s"),
    (RegisterKind::D, "d"),
    (RegisterKind::Q, "q"),
    (RegisterKind::V, "v"),
    (RegisterKind::Z, "z"),
    (RegisterKind::P, "p"),
    (RegisterKind::Pn, "pn"),
];

impl RegisterKind {
    /// What the names of this kind start with.
    pub(crate) fn letter(self) -> &'static str {
        KINDS[self as usize].1
    }
}

/// The number of `sp` and `wsp`.
pub(crate) const STACK: u8 = 31;
/// The number of `xzr` and `wzr`.
pub(crate) const ZERO: u8 = 32;

/// Aliases that exist from the start. Unlike real names, they can be taken away.
pub(crate) const CONVENTIONAL_NAMES: [(&str, NamedRegister); 4] = [
    ("ip0", NamedRegister::x(16)),
    ("ip1", NamedRegister::x(17)),
    ("fp", NamedRegister::x(29)),
    ("lr", NamedRegister::x(30)),
];

/// A register as the text names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NamedRegister {
    pub(crate) kind: RegisterKind,
    pub(crate) number: u8,
}

impl NamedRegister {
    const fn x(number: u8) -> Self {
        Self { kind: RegisterKind::X, number }
    }

    /// The register of this name, in either case.
    #[inline]
    pub(crate) fn parse(name: &[u8]) -> Option<Self> {
        let (letter, rest) = name.split_first()?;
        let Some(number) = crate::arm_family::register_number(rest) else {
            return Self::special(name);
        };
        let (kind, count) = match letter.to_ascii_lowercase() {
            b'x' => (RegisterKind::X, 31),
            b'w' => (RegisterKind::W, 31),
            b'b' => (RegisterKind::B, 32),
            b'h' => (RegisterKind::H, 32),
            b's' => (RegisterKind::S, 32),
            b'd' => (RegisterKind::D, 32),
            b'q' => (RegisterKind::Q, 32),
            b'v' => (RegisterKind::V, 32),
            b'z' => (RegisterKind::Z, 32),
            b'p' => (RegisterKind::P, 16),
            _ => return None,
        };
        (number < count).then_some(Self { kind, number })
    }

    fn special(name: &[u8]) -> Option<Self> {
        let mut lower = [0; 4];
        let lower = lower.get_mut(..name.len())?;
        lower.copy_from_slice(name);
        lower.make_ascii_lowercase();
        let (kind, number) = match &*lower {
            b"sp" => (RegisterKind::X, STACK),
            b"wsp" => (RegisterKind::W, STACK),
            b"xzr" => (RegisterKind::X, ZERO),
            b"wzr" => (RegisterKind::W, ZERO),
            [b'p', b'n', digits @ ..] => {
                (RegisterKind::Pn, crate::arm_family::register_number(digits).filter(|&n| n < 16)?)
            }
            _ => return None,
        };
        Some(Self { kind, number })
    }

    #[cfg(feature = "effects")]
    pub(crate) fn is_general(self) -> bool {
        matches!(self.kind, RegisterKind::X | RegisterKind::W)
    }

    /// Its number in `.cfi_*` directives.
    pub(crate) fn dwarf_number(self) -> u32 {
        let first = match self.kind {
            RegisterKind::X | RegisterKind::W => return self.number.min(STACK).into(),
            RegisterKind::P | RegisterKind::Pn => 48,
            RegisterKind::Z => 96,
            _ => 64,
        };
        first + u32::from(self.number)
    }
}

impl From<NamedRegister> for Register {
    fn from(named: NamedRegister) -> Self {
        Self((named.kind as u16) << 6 | u16::from(named.number))
    }
}

impl From<Register> for NamedRegister {
    fn from(register: Register) -> Self {
        let kind =
            KINDS.get(usize::from(register.0 >> 6)).map_or(RegisterKind::Pn, |entry| entry.0);
        Self { kind, number: (register.0 & 63) as u8 }
    }
}

impl fmt::Display for NamedRegister {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = self.kind.letter();
        match (self.kind, self.number) {
            (RegisterKind::X, STACK) => f.write_str("sp"),
            (RegisterKind::W, STACK) => f.write_str("wsp"),
            (_, ZERO) => write!(f, "{letter}zr"),
            (_, number) => write!(f, "{letter}{number}"),
        }
    }
}
