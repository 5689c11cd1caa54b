//! Vector instructions that only move bytes, as exact [`Transfer`]s.

use super::{Place, Slice, Source, Transfer};

/// Where one byte of a result comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Byte {
    Zero,
    /// This byte of this source.
    Of(usize, usize),
}

/// The rearrangements that several CPUs have. Sizes and positions are in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Permutation {
    /// Elements of the two sources in turn, from their lower or upper halves.
    Interleave { element: usize, upper: bool },
    /// The even or odd elements of the first source, then those of the second.
    Deinterleave { element: usize, odd: bool },
    /// The even or odd elements of the two sources in turn.
    Transpose { element: usize, odd: bool },
    /// The first source and then the second, from this byte on.
    Extract(usize),
    /// The first source's lowest element, everywhere.
    Broadcast { element: usize },
    /// The elements of each group, in reverse order.
    Reverse { element: usize, group: usize },
    /// Each element shifted left, or right if `by` is negative, with zeros coming in.
    Shift { element: usize, by: isize },
    /// Each element of `from` bytes extended with zeros to `to` bytes, or cut to them.
    Resize { from: usize, to: usize },
}

impl Permutation {
    /// The origin of byte `at` of a result of `width` bytes.
    pub(crate) fn byte(self, at: usize, width: usize) -> Byte {
        match self {
            Self::Interleave { element, upper } => {
                let (index, within) = (at / element, at % element);
                Byte::Of(index % 2, usize::from(upper) * width / 2 + index / 2 * element + within)
            }
            Self::Deinterleave { element, odd } => {
                let joined = (at / element * 2 + usize::from(odd)) * element + at % element;
                Byte::Of(joined / width, joined % width)
            }
            Self::Transpose { element, odd } => {
                let index = at / element;
                Byte::Of(index % 2, (index / 2 * 2 + usize::from(odd)) * element + at % element)
            }
            Self::Extract(start) if start + at >= 2 * width => Byte::Zero,
            Self::Extract(start) => Byte::Of((start + at) / width, (start + at) % width),
            Self::Broadcast { element } => Byte::Of(0, at % element),
            Self::Reverse { element, group } => Byte::Of(0, at ^ group.saturating_sub(element)),
            Self::Shift { element, by } => match (at % element).checked_add_signed(-by) {
                Some(within) if within < element => Byte::Of(0, at - at % element + within),
                _ => Byte::Zero,
            },
            Self::Resize { from, to } if at % to >= from => Byte::Zero,
            Self::Resize { from, to } => Byte::Of(0, at / to * from + at % to),
        }
    }

    /// The transfers that make `to` of `sources`.
    pub(crate) fn transfers(self, to: Slice, sources: &[Source]) -> Vec<Transfer> {
        gather(to, sources, |at| self.byte(at, usize::from(to.bits / 8)))
    }
}

/// The transfers that fill `to`, each with a run of the bytes that `origin` gives.
///
/// Only the start of a place in memory can be named, so bytes from further in get no transfer.
pub(crate) fn gather(
    to: Slice,
    sources: &[Source],
    origin: impl Fn(usize) -> Byte,
) -> Vec<Transfer> {
    let bytes: Vec<(usize, Byte)> =
        (0..usize::from(to.bits / 8)).map(|at| (at, origin(at))).collect();
    let follows = |&(_, left): &(usize, Byte), &(_, right): &(usize, Byte)| match left {
        Byte::Zero => right == Byte::Zero,
        Byte::Of(source, at) => right == Byte::Of(source, at + 1),
    };
    let transfer = |run: &[(usize, Byte)]| {
        let ((at, first), bits) = (run[0], 8 * run.len() as u16);
        let from = match first {
            Byte::Zero => Source::Constant(0),
            Byte::Of(source, start) => match *sources.get(source)? {
                Source::Place(Place::Register(whole)) if 8 * start as u16 + bits <= whole.bits => {
                    whole.reg.slice(whole.start + 8 * start as u16, bits).into()
                }
                memory @ Source::Place(Place::Memory(_)) if start == 0 => memory,
                zero @ Source::Constant(0) => zero,
                _ => return None,
            },
        };
        Some(Transfer::copy(to.reg.slice(to.start + 8 * at as u16, bits), from))
    };
    bytes.chunk_by(follows).filter_map(transfer).collect()
}
