//! How an instruction computes a result, where that is simple enough to follow.

use super::{Address, Slice};

/// `to = operation`.
///
/// The operation is as wide as its first source that is not a constant, or else as `to`. A wider
/// `to` is filled with zeros, so `add eax, 1` is `rax = Add(eax, 1)`, and `movzx` is a copy.
/// A narrower `to` takes the low bits. `xchg` is two copies; `push` is a copy and an addition.
/// If the write to `to` happens only [sometimes](super::When::Sometimes), so does the transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Transfer {
    /// Where the result goes.
    pub to: Place,
    /// How it is computed.
    pub operation: Operation,
}

impl Transfer {
    /// `to = operation`.
    pub(crate) fn new(to: impl Into<Place>, operation: Operation) -> Self {
        Self { to: to.into(), operation }
    }

    /// `to = from`.
    pub(crate) fn copy(to: impl Into<Place>, from: impl Into<Source>) -> Self {
        Self::new(to, Operation::Copy(from.into()))
    }

    /// `register += amount`.
    pub(crate) fn advance(register: Slice, amount: i64) -> Self {
        Self::new(register, Operation::Add(register.into(), amount.into()))
    }
}

/// Somewhere that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Bits of a register.
    Register(Slice),
    /// An entry of [`Effects::memory`](super::Effects::memory), by index. Give `stp` and
    /// `push {r4, r5}` one entry for each register.
    Memory(u8),
    /// All the flags that the instruction reads or writes, as one word: `pushf`, `popf`, `lahf`,
    /// `mrs x0, nzcv`. With `mfcr` and `mtcr`, the condition registers too. Only for copies.
    Flags,
}

/// An input of an [`Operation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// The value there before the instruction.
    Place(Place),
    /// A number, sign-extended to the width of the operation.
    Constant(i64),
}

/// A computation that can be followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// The value itself: a move, load, store or constant. `xor r, r` copies 0.
    Copy(Source),
    /// The value, sign-extended to so many bits.
    SignExtend(Source, u16),
    /// The sum.
    Add(Source, Source),
    /// The first less the second.
    Subtract(Source, Source),
    /// Bitwise and.
    And(Source, Source),
    /// Bitwise or.
    Or(Source, Source),
    /// Bitwise exclusive or. `not` is this with -1.
    Xor(Source, Source),
    /// The two's complement.
    Negate(Source),
    /// A rotation to the left by so many bits.
    RotateLeft(Source, u8),
    /// A shift to the left by so many bits.
    ShiftLeft(Source, u8),
    /// A logical shift to the right by so many bits.
    ShiftRight(Source, u8),
    /// The bytes in reverse order.
    ByteSwap(Source),
    /// The address itself, cut to so many bits: `lea`, `adr`, `la`, `mov $symbol`.
    Address(Address, u16),
}

impl From<Slice> for Place {
    fn from(slice: Slice) -> Self {
        Self::Register(slice)
    }
}

impl From<Place> for Source {
    fn from(place: Place) -> Self {
        Self::Place(place)
    }
}

impl From<Slice> for Source {
    fn from(slice: Slice) -> Self {
        Self::Place(slice.into())
    }
}

impl From<i64> for Source {
    fn from(value: i64) -> Self {
        Self::Constant(value)
    }
}
