//! The condition and status flags of every CPU.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use super::register::ones;

/// A set of condition and status flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u16);

impl Flags {
    /// No flags.
    pub const NONE: Self = Self(0);
    /// CF, or C.
    pub const CARRY: Self = Self(1);
    /// ZF, or Z.
    pub const ZERO: Self = Self(1 << 1);
    /// SF, or N.
    pub const SIGN: Self = Self(1 << 2);
    /// OF, or V.
    pub const OVERFLOW: Self = Self(1 << 3);
    /// PF.
    pub const PARITY: Self = Self(1 << 4);
    /// AF.
    pub const ADJUST: Self = Self(1 << 5);
    /// DF.
    pub const DIRECTION: Self = Self(1 << 6);
    /// Arm's sticky Q.
    pub const SATURATION: Self = Self(1 << 7);
    /// Arm's four GE bits.
    pub const GREATER_EQUAL: Self = Self(1 << 8);
    /// The sticky exception bits of MXCSR, FPSR, FPSCR or `fflags`.
    pub const FLOAT_EXCEPTIONS: Self = Self(1 << 9);
    /// The x87 status word, or the N, Z, C and V of Arm's FPSCR.
    pub const FLOAT_CONDITION: Self = Self(1 << 10);
    /// RISC-V's `vtype`, `vl`, `vxsat` and `vxrm`.
    pub const VECTOR_STATE: Self = Self(1 << 11);
    /// Arm's N, Z, C and V.
    pub const NZCV: Self = Self(0b1111);
    /// The six status flags of x86.
    pub const STATUS: Self = Self(0b11_1111);
    /// Every flag.
    pub const ALL: Self = Self((1 << Self::COUNT) - 1);
    /// How many flags there are.
    pub const COUNT: usize = 12;

    /// The flags of both sets.
    #[must_use]
    pub(crate) const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether the set is empty.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether the sets share a flag.
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Each flag, as its index below [`COUNT`](Self::COUNT) and a set of one.
    pub fn iter(self) -> impl Iterator<Item = (usize, Self)> {
        ones(self.0.into()).map(|index| (index, Self(1 << index)))
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Self) {
        *self = self.union(other);
    }
}

impl BitAnd for Flags {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Flags {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
