//! The sixteen condition codes.

/// A condition, by its encoding. Opposites differ in the lowest bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Condition(pub(crate) u8);

impl Condition {
    /// The condition of this lower-case name.
    pub(crate) fn named(name: &[u8]) -> Option<Self> {
        Some(Self(match name {
            b"eq" => 0,
            b"ne" => 1,
            b"cs" | b"hs" => 2,
            b"cc" | b"lo" | b"ul" => 3,
            b"mi" => 4,
            b"pl" => 5,
            b"vs" => 6,
            b"vc" => 7,
            b"hi" => 8,
            b"ls" => 9,
            b"ge" => 10,
            b"lt" => 11,
            b"gt" => 12,
            b"le" => 13,
            b"al" => 14,
            b"nv" => 15,
            _ => return None,
        }))
    }

    /// As [`Condition::named`], with the names that SVE gives to the same conditions.
    pub(crate) fn named_in_aarch64(name: &[u8]) -> Option<Self> {
        Self::named(match name {
            b"none" => b"eq",
            b"any" => b"ne",
            b"nlast" => b"cs",
            b"last" => b"cc",
            b"first" => b"mi",
            b"nfrst" => b"pl",
            b"pmore" => b"hi",
            b"plast" => b"ls",
            b"tcont" => b"ge",
            b"tstop" => b"lt",
            _ => name,
        })
    }

    /// What it tests: nothing for `al` and `nv`.
    #[cfg(feature = "effects")]
    pub(crate) fn test(self) -> Option<crate::effects::Test> {
        (self.0 < 14).then(|| crate::effects::Test::of_flags(self.0))
    }

    /// The flags that it tests: none for `al` and `nv`.
    #[cfg(feature = "effects")]
    pub(crate) fn flags(self) -> crate::effects::Flags {
        use crate::effects::Flags;
        match self.0 / 2 {
            0 => Flags::ZERO,
            1 => Flags::CARRY,
            2 => Flags::SIGN,
            3 => Flags::OVERFLOW,
            4 => Flags::CARRY | Flags::ZERO,
            5 => Flags::SIGN | Flags::OVERFLOW,
            6 => Flags::SIGN | Flags::OVERFLOW | Flags::ZERO,
            _ => Flags::NONE,
        }
    }
}
