//! Registers, parts of them, and sets of them.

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
    /// PowerPC's `cr0` to `cr7`, and the `fcc` of MIPS and LoongArch.
    Condition,
    /// One-off registers that a compiler allocates: PowerPC's `lr`, `ctr` and `xer`, MIPS's `hi` and `lo`.
    Special,
    /// s390x's access registers.
    Access,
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

    /// General register `number`.
    pub const fn general(number: u8) -> Self {
        Self::new(Bank::General, number)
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

    /// The bits from `start` to `end` of each register.
    pub(crate) fn slices(self, start: u16, end: u16) -> impl Iterator<Item = Slice> + Clone {
        self.iter().map(move |reg| reg.slice(start, end - start))
    }

    /// The registers, in ascending order.
    pub fn iter(self) -> impl Iterator<Item = Reg> + Clone {
        ones(self.mask).map(move |number| Reg::new(self.bank, number as u8))
    }
}

/// The places of the bits that are set, lowest first.
pub(super) fn ones(mut mask: u32) -> impl Iterator<Item = usize> + Clone {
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
