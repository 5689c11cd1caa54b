//! Register names, and their numbering in [`Register`].

use std::fmt;

use asmlens_mc::Register;

/// A way of naming registers, called after its letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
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

const KINDS: [(Kind, &str); 11] = [
    (Kind::X, "x"),
    (Kind::W, "w"),
    (Kind::B, "b"),
    (Kind::H, "h"),
    (Kind::S, "s"),
    (Kind::D, "d"),
    (Kind::Q, "q"),
    (Kind::V, "v"),
    (Kind::Z, "z"),
    (Kind::P, "p"),
    (Kind::Pn, "pn"),
];

impl Kind {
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
pub(crate) const CONVENTIONAL_NAMES: [(&str, Named); 4] =
    [("ip0", Named::x(16)), ("ip1", Named::x(17)), ("fp", Named::x(29)), ("lr", Named::x(30))];

/// A register as the text names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Named {
    pub(crate) kind: Kind,
    pub(crate) number: u8,
}

impl Named {
    const fn x(number: u8) -> Self {
        Self { kind: Kind::X, number }
    }

    /// The register of this name, in either case.
    #[inline]
    pub(crate) fn parse(name: &[u8]) -> Option<Self> {
        let (letter, rest) = name.split_first()?;
        let Some(number) = crate::arm_family::register_number(rest) else {
            return Self::special(name);
        };
        let (kind, count) = match letter.to_ascii_lowercase() {
            b'x' => (Kind::X, 31),
            b'w' => (Kind::W, 31),
            b'b' => (Kind::B, 32),
            b'h' => (Kind::H, 32),
            b's' => (Kind::S, 32),
            b'd' => (Kind::D, 32),
            b'q' => (Kind::Q, 32),
            b'v' => (Kind::V, 32),
            b'z' => (Kind::Z, 32),
            b'p' => (Kind::P, 16),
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
            b"sp" => (Kind::X, STACK),
            b"wsp" => (Kind::W, STACK),
            b"xzr" => (Kind::X, ZERO),
            b"wzr" => (Kind::W, ZERO),
            [b'p', b'n', digits @ ..] => {
                (Kind::Pn, crate::arm_family::register_number(digits).filter(|&n| n < 16)?)
            }
            _ => return None,
        };
        Some(Self { kind, number })
    }

    #[cfg(feature = "effects")]
    pub(crate) fn is_general(self) -> bool {
        matches!(self.kind, Kind::X | Kind::W)
    }

    /// Its number in `.cfi_*` directives.
    pub(crate) fn dwarf_number(self) -> u32 {
        let first = match self.kind {
            Kind::X | Kind::W => return self.number.min(STACK).into(),
            Kind::P | Kind::Pn => 48,
            Kind::Z => 96,
            _ => 64,
        };
        first + u32::from(self.number)
    }
}

impl From<Named> for Register {
    fn from(named: Named) -> Self {
        Self((named.kind as u16) << 6 | u16::from(named.number))
    }
}

impl From<Register> for Named {
    fn from(register: Register) -> Self {
        let kind = KINDS.get(usize::from(register.0 >> 6)).map_or(Kind::Pn, |entry| entry.0);
        Self { kind, number: (register.0 & 63) as u8 }
    }
}

impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = self.kind.letter();
        match (self.kind, self.number) {
            (Kind::X, STACK) => f.write_str("sp"),
            (Kind::W, STACK) => f.write_str("wsp"),
            (_, ZERO) => write!(f, "{letter}zr"),
            (_, number) => write!(f, "{letter}{number}"),
        }
    }
}
