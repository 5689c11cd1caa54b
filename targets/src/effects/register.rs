//! Registers, parts of them, sets of them, and flags.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// A family of registers that do not overlap one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Bank {
    /// Integer registers, by their encoding; AArch64's `sp` is 31.
    General,
    /// `zmm`, AArch64's `v`, RISC-V's `v`, and Arm's `q`, of which `s` and `d` are slices.
    Vector,
    /// RISC-V's `f`.
    Float,
    /// AVX-512's `k`, and SVE's `p`.
    Mask,
    /// `st(i)`, counted from the top of the stack.
    X87,
    /// `mm`.
    Mmx,
    /// AMX's `tmm`.
    Tile,
}

/// A whole register that a compiler may keep a value in, or the stack pointer.
///
/// System and segment registers and the program counter are not among them: touching one is a
/// [`SideEffect`](super::SideEffect).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg {
    /// Its family.
    pub bank: Bank,
    /// Its number there, below 32.
    pub number: u8,
}

impl Reg {
    /// Register `number` of `bank`.
    pub const fn new(bank: Bank, number: u8) -> Self {
        Self { bank, number }
    }

    /// Its lowest `bits` bits.
    pub const fn low(self, bits: u16) -> Slice {
        self.slice(0, bits)
    }

    /// `bits` of its bits, from bit `start` up.
    pub const fn slice(self, start: u16, bits: u16) -> Slice {
        Slice { reg: self, start, bits }
    }
}

/// A run of bits in a register, in whole bytes: `ah` is 8 bits of `rax` from bit 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slice {
    /// The register.
    pub reg: Reg,
    /// The lowest bit.
    pub start: u16,
    /// How many bits; the last is below 512.
    pub bits: u16,
}

/// Some registers of one bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegSet {
    /// The bank.
    pub bank: Bank,
    /// Bit `n` stands for register `n`.
    pub mask: u32,
}

impl RegSet {
    /// The registers of `bank` whose bits are set in `mask`.
    pub const fn new(bank: Bank, mask: u32) -> Self {
        Self { bank, mask }
    }

    /// Whether `reg` is in the set.
    pub fn contains(self, reg: Reg) -> bool {
        reg.bank == self.bank && self.mask >> reg.number & 1 != 0
    }

    /// The registers, in ascending order.
    pub fn iter(self) -> impl Iterator<Item = Reg> + Clone {
        ones(self.mask).map(move |number| Reg::new(self.bank, number as u8))
    }
}

/// The places of the bits that are set, lowest first.
fn ones(mut mask: u32) -> impl Iterator<Item = usize> + Clone {
    (0..mask.count_ones()).map(move |_| {
        let lowest = mask.trailing_zeros();
        mask &= mask - 1;
        lowest as usize
    })
}

impl From<Reg> for RegSet {
    fn from(reg: Reg) -> Self {
        Self::new(reg.bank, 1 << reg.number)
    }
}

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
    pub const fn union(self, other: Self) -> Self {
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
