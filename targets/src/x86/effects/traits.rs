//! Facts about each of iced's forms that iced does not record. The build script works them out
//! from the mnemonics, and writes two bytes for each form. This file is compiled into both.

/// It may set the exception flags of MXCSR.
pub(crate) const RAISES: u16 = 1 << 0;
/// It computes only the lowest element of a vector.
pub(crate) const SCALAR: u16 = 1 << 1;
/// A scalar whose lowest element depends on the last source alone.
pub(crate) const UNARY: u16 = 1 << 2;
/// Of its last register it reads only as much as it would of memory.
pub(crate) const NARROW_SOURCE: u16 = 1 << 3;
/// With two equal sources, the result does not depend on them.
pub(crate) const CANCELS: u16 = 1 << 4;
/// With two equal sources, the result is zero.
pub(crate) const CLEARS: u16 = 1 << 5;
/// It copies a whole vector.
pub(crate) const MOVES: u16 = 1 << 6;
/// It interleaves the low halves of each lane.
pub(crate) const LOW_HALVES: u16 = 1 << 7;
/// It interleaves the high halves of each lane.
pub(crate) const HIGH_HALVES: u16 = 1 << 8;
/// It takes the element or lane that its immediate selects.
pub(crate) const EXTRACTS: u16 = 1 << 9;
/// It replaces the element or lane that its immediate selects.
pub(crate) const INSERTS: u16 = 1 << 10;
