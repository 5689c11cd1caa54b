//! Symbolic values, byte by byte.
//!
//! The aim is to see when a register holds its first value again, and where a pointer came from.
//! So each computation has a normal form in which an operation and its inverse cancel, and
//! anything harder is simply unknown.

use asmlens_targets::effects::Reg;
use asmlens_targets::mc::Symbol;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::state::SavedFlags;

/// More parts than an address or a save-and-restore ever has.
const MAX_PARTS: usize = 4;

/// One byte of a [`Term`]: the term's number, then the byte's place in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lane(u64);

/// A value, lowest byte first.
pub(super) type Lanes = SmallVec<[Lane; 8]>;

impl Lane {
    pub(super) const UNKNOWN: Self = Self(0);
    const CONSTANT: u64 = 1;
    const FIRST_TERM: u64 = 2;
    /// Marks a term that stands for many values, and so is not even equal to itself.
    const VAGUE: u64 = 1 << 63;

    pub(super) const fn constant(byte: u8) -> Self {
        Self(Self::CONSTANT << 8 | byte as u64)
    }

    pub(super) fn as_constant(self) -> Option<u8> {
        (self.0 >> 8 == Self::CONSTANT).then_some(self.0 as u8)
    }

    /// Whether two of these are sure to be the same byte.
    pub fn is_exact(self) -> bool {
        self != Self::UNKNOWN && self.0 & Self::VAGUE == 0
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Term {
    Root(Root),
    Flags(SavedFlags),
    Sum(Sum),
    Xor(Vec<Lanes>, i64),
    Rotated(Lanes, u32),
    Masked(Lanes, i64),
}

/// A value that the block did not compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    /// What a register held on entry.
    Register(Reg),
    /// A symbol's address.
    Symbol(Symbol),
}

/// A linear combination of values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Sum {
    /// Sorted, each with its factor.
    parts: Vec<(Lanes, i64)>,
    pub(super) offset: i64,
    /// Whether an unknown amount is added as well.
    pub vague: bool,
}

impl Sum {
    pub(super) fn number(offset: i64) -> Self {
        Self { offset, ..Self::default() }
    }

    /// Adds `other * factor`.
    pub(super) fn add(&mut self, other: Self, factor: i64) {
        self.offset = self.offset.wrapping_add(other.offset.wrapping_mul(factor));
        self.vague |= other.vague;
        for (word, own) in other.parts {
            let amount = own.wrapping_mul(factor);
            match self.parts.binary_search_by(|(part, _)| part.cmp(&word)) {
                Ok(at) => self.parts[at].1 = self.parts[at].1.wrapping_add(amount),
                Err(at) => self.parts.insert(at, (word, amount)),
            }
        }
        self.parts.retain(|(_, factor)| *factor != 0);
    }
}

/// Where an address points.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pointer {
    /// What it may be measured from: `base + index` has two.
    pub roots: SmallVec<[Root; 2]>,
    pub offset: Offset,
}

/// How far a pointer is from its root.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Offset {
    Exact(i64),
    /// Rounded down from this by an alignment.
    AtMost(i64),
    #[default]
    Unknown,
}

/// The terms of one analysis.
#[derive(Debug, Default)]
pub(super) struct Terms {
    /// Each with its width in bytes.
    terms: Vec<(Term, usize)>,
    numbers: FxHashMap<(Term, usize), u64>,
}

pub(super) fn unknown(width: usize) -> Lanes {
    SmallVec::from_elem(Lane::UNKNOWN, width)
}

pub(super) fn constant(value: i64, width: usize) -> Lanes {
    (0..width).map(|byte| Lane::constant((value >> (8 * byte).min(63)) as u8)).collect()
}

/// The number that `word` holds, sign-extended.
pub(super) fn as_constant(word: &[Lane]) -> Option<i64> {
    if word.len() > 8 {
        return word.iter().all(|lane| lane.as_constant() == Some(0)).then_some(0);
    }
    let bits =
        word.iter().rev().try_fold(0, |n: i64, lane| Some(n << 8 | i64::from(lane.as_constant()?)));
    Some(wrap(bits?, word.len()))
}

/// `value` cut to `width` bytes, and sign-extended.
fn wrap(value: i64, width: usize) -> i64 {
    let spare = 64 - 8 * width.clamp(1, 8);
    value << spare >> spare
}

fn is_exact(word: &[Lane]) -> bool {
    word.iter().all(|lane| lane.is_exact())
}

impl Terms {
    fn intern(&mut self, term: Term, width: usize) -> Lanes {
        let vague =
            if matches!(term, Term::Sum(Sum { vague: true, .. })) { Lane::VAGUE } else { 0 };
        let number = *self.numbers.entry((term, width)).or_insert_with_key(|key| {
            self.terms.push(key.clone());
            self.terms.len() as u64 - 1 + Lane::FIRST_TERM
        });
        (0..width as u64).map(|byte| Lane(vague | number << 8 | byte)).collect()
    }

    fn term_of(&self, lane: Lane) -> Option<&(Term, usize)> {
        self.terms.get(((lane.0 & !Lane::VAGUE) >> 8).checked_sub(Lane::FIRST_TERM)? as usize)
    }

    /// The term that `word` is the whole of.
    fn whole(&self, word: &[Lane]) -> Option<&Term> {
        let first = *word.first()?;
        let (term, width) = self.term_of(first)?;
        let in_order = word.iter().zip(first.0..).all(|(lane, expected)| lane.0 == expected);
        (*width == word.len() && in_order).then_some(term)
    }

    pub(super) fn root(&mut self, root: Root, width: usize) -> Lanes {
        self.intern(Term::Root(root), width)
    }

    /// The lowest byte of a root, if the analysis has met it.
    pub(super) fn find_root(&self, root: Root, width: usize) -> Option<Lane> {
        self.numbers.get(&(Term::Root(root), width)).map(|number| Lane(number << 8))
    }

    /// The root that `lane` is a byte of.
    pub(super) fn root_of(&self, lane: Lane) -> Option<Root> {
        match self.term_of(lane)? {
            (Term::Root(root), _) => Some(*root),
            _ => None,
        }
    }

    pub(super) fn flags(&mut self, flags: SavedFlags, width: usize) -> Lanes {
        self.intern(Term::Flags(flags), width)
    }

    /// The flags that were saved in `word`, if its byte at `index` is still as it was.
    pub(super) fn as_flags(&self, word: &[Lane], index: u8) -> Option<SavedFlags> {
        let lane = *word.get(usize::from(index))?;
        match self.term_of(lane)? {
            (Term::Flags(flags), _) if lane.0 as u8 == index => Some(*flags),
            _ => None,
        }
    }

    pub(super) fn as_sum(&self, word: &[Lane]) -> Sum {
        match (self.whole(word), as_constant(word)) {
            (Some(Term::Sum(sum)), _) => sum.clone(),
            (_, Some(offset)) => Sum { offset, ..Sum::default() },
            _ if is_exact(word) => Sum { parts: vec![(word.into(), 1)], ..Sum::default() },
            _ => Sum { vague: true, ..Sum::default() },
        }
    }

    pub(super) fn sum(&mut self, mut sum: Sum, width: usize) -> Lanes {
        sum.offset = wrap(sum.offset, width);
        sum.vague |= sum.parts.len() > MAX_PARTS || width > 8;
        if sum.vague {
            // All that is worth keeping is what it may point into.
            sum.offset = 0;
            let is_base = |word| matches!(self.whole(word), Some(Term::Root(_) | Term::Masked(..)));
            let bases = sum.parts.iter().filter(|(word, factor)| *factor == 1 && is_base(word));
            sum.parts = bases.take(MAX_PARTS).cloned().collect();
        }
        match &sum.parts[..] {
            [] if sum.vague => unknown(width),
            [] => constant(sum.offset, width),
            [(word, 1)] if sum.offset == 0 && !sum.vague && word.len() == width => word.clone(),
            _ => self.intern(Term::Sum(sum), width),
        }
    }

    /// `left + right * factor`.
    pub(super) fn add(&mut self, left: &[Lane], right: &[Lane], factor: i64) -> Lanes {
        let mut sum = self.as_sum(left);
        sum.add(self.as_sum(right), factor);
        self.sum(sum, left.len())
    }

    pub(super) fn xor(&mut self, left: &[Lane], right: &[Lane]) -> Lanes {
        let width = left.len();
        let (mut parts, mut bits) = (Vec::<Lanes>::new(), 0);
        for word in [left, right] {
            let (own, own_bits) = match (self.whole(word), as_constant(word)) {
                (Some(Term::Xor(parts, bits)), _) => (parts.clone(), *bits),
                (_, Some(bits)) => (Vec::new(), bits),
                _ if is_exact(word) => (vec![word.into()], 0),
                _ => return unknown(width),
            };
            bits ^= own_bits;
            for part in own {
                match parts.binary_search(&part) {
                    Ok(at) => drop(parts.remove(at)),
                    Err(at) => parts.insert(at, part),
                }
            }
        }
        match &parts[..] {
            [] => constant(bits, width),
            [only] if bits == 0 => only.clone(),
            _ if parts.len() > MAX_PARTS => unknown(width),
            _ => self.intern(Term::Xor(parts, bits), width),
        }
    }

    pub(super) fn rotate_left(&mut self, word: &[Lane], bits: u32) -> Lanes {
        let (mut base, before) = match self.whole(word) {
            Some(Term::Rotated(base, before)) => (base.clone(), *before),
            _ => (Lanes::from(word), 0),
        };
        let bits = (before + bits) % (8 * word.len().max(1) as u32);
        base.rotate_right(bits as usize / 8);
        match bits % 8 {
            0 => base,
            rest if is_exact(&base) => self.intern(Term::Rotated(base, rest), word.len()),
            _ => unknown(word.len()),
        }
    }

    /// A logical shift to the left, or by a negative count to the right.
    pub(super) fn shift(&self, word: &[Lane], bits: isize) -> Lanes {
        let at = |bit: isize| {
            let lane = usize::try_from(bit.div_euclid(8)).ok().and_then(|byte| word.get(byte));
            lane.copied().unwrap_or(Lane::constant(0))
        };
        let byte = |byte: isize| {
            let (low, high, spare) =
                (at(8 * byte - bits), at(8 * byte + 7 - bits), (-bits).rem_euclid(8));
            match (low.as_constant(), high.as_constant()) {
                _ if spare == 0 => low,
                (Some(low), Some(high)) => {
                    Lane::constant((u16::from_le_bytes([low, high]) >> spare) as u8)
                }
                _ => Lane::UNKNOWN,
            }
        };
        (0..word.len() as isize).map(byte).collect()
    }

    /// Bitwise and, or with `absorbing` 0xff, bitwise or.
    pub(super) fn combine(&mut self, left: &[Lane], right: &[Lane], absorbing: u8) -> Lanes {
        let aligns = |mask: i64| mask < -1 && mask.wrapping_neg().count_ones() == 1;
        match as_constant(right).filter(|&mask| absorbing == 0 && aligns(mask)) {
            Some(_) if self.as_sum(left).vague => return self.add(left, &unknown(left.len()), 1),
            Some(mask) if as_constant(left).is_none() => {
                return self.intern(Term::Masked(left.into(), mask), left.len());
            }
            _ => {}
        }
        let byte = |(&a, &b): (&Lane, &Lane)| match (a.as_constant(), b.as_constant()) {
            (Some(x), Some(y)) => Lane::constant(if absorbing == 0 { x & y } else { x | y }),
            (Some(x), _) | (_, Some(x)) if x == absorbing => Lane::constant(x),
            (Some(x), _) if x == !absorbing => b,
            (_, Some(y)) if y == !absorbing => a,
            _ if a == b && a.is_exact() => a,
            _ => Lane::UNKNOWN,
        };
        left.iter().zip(right).map(byte).collect()
    }

    /// What is true of a value that is one of these two.
    pub(super) fn join(&mut self, left: &[Lane], right: &[Lane]) -> Lanes {
        if left != right && left.len() <= 8 {
            let (mut sum, other) = (self.as_sum(left), self.as_sum(right));
            sum.parts.retain(|part| other.parts.contains(part));
            sum.vague = true;
            let common = self.sum(sum, left.len());
            if common[0] != Lane::UNKNOWN {
                return common;
            }
        }
        left.iter().zip(right).map(|(a, b)| if a == b { *a } else { Lane::UNKNOWN }).collect()
    }

    /// Where `address` points.
    pub(super) fn pointer(&self, address: &Sum) -> Pointer {
        self.pointer_within(address, MAX_PARTS)
    }

    fn pointer_within(&self, address: &Sum, depth: usize) -> Pointer {
        let mut pointer = Pointer { offset: Offset::Exact(address.offset), ..Pointer::default() };
        for (word, _) in address.parts.iter().filter(|(_, factor)| *factor == 1) {
            match self.whole(word) {
                Some(Term::Root(root)) => pointer.roots.push(*root),
                Some(Term::Masked(inner, _)) if depth > 0 => {
                    let inner = self.pointer_within(&self.as_sum(inner), depth - 1);
                    pointer.roots.extend(inner.roots);
                    pointer.offset = match inner.offset {
                        Offset::Exact(n) | Offset::AtMost(n) => {
                            Offset::AtMost(n.wrapping_add(address.offset))
                        }
                        Offset::Unknown => Offset::Unknown,
                    };
                }
                _ => {}
            }
        }
        if address.vague || address.parts.len() != 1 || pointer.roots.len() != 1 {
            pointer.offset = Offset::Unknown;
        }
        pointer
    }

    /// A key for the byte at `address`, the same for every way of computing it; its neighbours
    /// differ in the second part only.
    pub(super) fn cell_key(&mut self, address: &Sum, width: usize) -> Option<(Lane, i64)> {
        let base = self.sum(Sum { offset: 0, ..address.clone() }, width);
        (self.whole(&base).is_some() && base[0].is_exact()).then_some((base[0], address.offset))
    }
}

#[cfg(test)]
mod tests {
    use asmlens_targets::effects::Bank;

    use super::*;

    fn setup() -> (Terms, Lanes, Lanes) {
        let mut values = Terms::default();
        let [a, b] = [0, 1].map(|n| values.root(Root::Register(Reg::new(Bank::General, n)), 8));
        (values, a, b)
    }

    #[test]
    fn inverses_cancel() {
        let (mut values, a, b) = setup();
        let sum = values.add(&a, &b, 1);
        assert_eq!(values.add(&sum, &a, -1), b);
        let mixed = values.xor(&a, &b);
        assert_eq!(values.xor(&mixed, &b), a);
        let turned = [3, 13, 61].iter().fold(a.clone(), |word, &n| values.rotate_left(&word, n));
        assert_ne!(turned, a);
        assert_eq!(values.rotate_left(&turned, 51), a);
    }

    #[test]
    fn unknown_amounts_do_not_cancel() {
        let (mut values, a, _) = setup();
        let moved = values.add(&a, &unknown(8), 1);
        assert_ne!(values.add(&moved, &unknown(8), -1), a);
        assert_eq!(values.xor(&moved, &moved), unknown(8));
    }

    #[test]
    fn a_pointer_keeps_its_root_through_loops_and_alignment() {
        let (mut values, a, _) = setup();
        let root = Root::Register(Reg::new(Bank::General, 0));
        let lower = values.add(&a, &constant(128, 8), -1);
        let either = values.join(&a, &lower);
        let aligned = values.combine(&lower, &constant(-16, 8), 0);
        for (word, offset) in [(either, Offset::Unknown), (aligned, Offset::AtMost(-128))] {
            let pointer = values.pointer(&values.as_sum(&word));
            assert_eq!((&pointer.roots[..], pointer.offset), (&[root][..], offset));
        }
    }
}
