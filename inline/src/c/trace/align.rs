//! Pairing the tokens that the preprocessor gave with those of our own expansion.
//!
//! The two are equal unless we had to guess a macro's definition. A line may have a hundred
//! thousand tokens, so this takes the nearest way back into step rather than seeking the best.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

/// How many equal tokens in a row show that the two are in step again.
const RUN: usize = 5;

/// The hash of each run in `tokens`. Each token is read once.
fn hashes(tokens: &[&[u8]]) -> impl Iterator<Item = u64> {
    let mut window = [0; RUN];
    let slide = move |token| {
        window.copy_within(1.., 0);
        window[RUN - 1] = FxBuildHasher.hash_one(token);
        window.iter().fold(0, |all: u64, &hash| FxBuildHasher.hash_one((all, hash)))
    };
    tokens.iter().map(slide).enumerate().filter(|&(at, _)| at >= RUN - 1).map(|(_, hash)| hash)
}

/// Where each run of tokens occurs.
struct Runs {
    /// By its hash, the earliest place that has not been passed.
    first: FxHashMap<u64, Option<u32>>,
    /// For each place, the next with the same run.
    next: Vec<Option<u32>>,
}

impl Runs {
    fn new(tokens: &[&[u8]], from: usize) -> Self {
        let hashes: Vec<_> = hashes(&tokens[from..]).collect();
        let mut runs = Self { first: FxHashMap::default(), next: vec![None; tokens.len()] };
        for (at, hash) in (from..from + hashes.len()).zip(hashes).rev() {
            runs.next[at] = runs.first.insert(hash, Some(at as u32)).flatten();
        }
        runs
    }

    /// How much of `real`, and of `ours` after `from`, comes before the nearest run that both have.
    fn shortest_gaps(&mut self, real: &[&[u8]], ours: &[&[u8]], from: usize) -> (usize, usize) {
        let mut gaps = (real.len(), ours.len() - from);
        let ahead = if gaps.1 < RUN { &[] } else { real };
        for (skipped, (run, hash)) in ahead.windows(RUN).zip(hashes(ahead)).enumerate() {
            if skipped >= gaps.0 + gaps.1 {
                break;
            }
            if let Some(at) = self.first_from(hash, from)
                && ours[at..].starts_with(run)
                && skipped + (at - from) < gaps.0 + gaps.1
            {
                gaps = (skipped, at - from);
            }
        }
        gaps
    }

    /// `from` must never go back.
    fn first_from(&mut self, hash: u64, from: usize) -> Option<usize> {
        let first = self.first.get_mut(&hash)?;
        while let Some(passed) = first.filter(|&at| (at as usize) < from) {
            *first = self.next[passed as usize];
        }
        first.map(|at| at as usize)
    }
}

/// [`Runs::shortest_gaps`] without the index, if the gaps are as short as a `__LINE__` leaves.
fn short_gaps(real: &[&[u8]], ours: &[&[u8]]) -> Option<(usize, usize)> {
    const MAX_SUM: usize = 12;
    let mut gaps =
        (1..=MAX_SUM).flat_map(|sum| (0..=sum).map(move |theirs| (theirs, sum - theirs)));
    gaps.find(|&(theirs, own)| {
        real.get(theirs..theirs + RUN).is_some_and(|run| ours.get(own..own + RUN) == Some(run))
    })
}

/// Calls `pair` with the indices of the tokens that answer to each other, in order, and whether they
/// are equal.
pub(super) fn align(real: &[&[u8]], ours: &[&[u8]], mut pair: impl FnMut(usize, usize, bool)) {
    let mut runs = None;
    let (mut i, mut j) = (0, 0);
    while i < real.len() && j < ours.len() {
        if real[i] == ours[j] {
            pair(i, j, true);
            (i, j) = (i + 1, j + 1);
            continue;
        }
        let gaps = short_gaps(&real[i..], &ours[j..]).unwrap_or_else(|| {
            runs.get_or_insert_with(|| Runs::new(ours, j)).shortest_gaps(&real[i..], ours, j)
        });
        // Gaps of one length hold what `__LINE__` and its kin gave; others may still end alike.
        let (ends, shorter) = ((i + gaps.0, j + gaps.1), gaps.0.min(gaps.1));
        let is_equal = |back: &usize| real[ends.0 - back] == ours[ends.1 - back];
        let paired = (1..=shorter).take_while(|back| gaps.0 == gaps.1 || is_equal(back)).count();
        (1..=paired).rev().for_each(|back| pair(ends.0 - back, ends.1 - back, is_equal(&back)));
        (i, j) = ends;
    }
}

#[cfg(test)]
mod tests {
    /// `real`, with each token replaced by its partner in `ours`, or else by `_`.
    fn partners(real: &str, ours: &str) -> String {
        let [real, ours] = [real, ours].map(|text| text.as_bytes().chunks(1).collect::<Vec<_>>());
        let mut paired = vec![b'_'; real.len()];
        super::align(&real, &ours, |i, j, _| paired[i] = ours[j][0]);
        String::from_utf8(paired).unwrap()
    }

    #[test]
    fn the_two_get_back_into_step() {
        assert_eq!(partners("ab1cdefg2h", "abLcdefgLh"), "abLcdefgLh");
        assert_eq!(partners("abXYZcdefgh", "abcdefgQRh"), "ab___cdefgh");
        assert_eq!(partners("XabcdeYabcdeZabcde", "abcdeabcdeabcde"), "_abcde_abcde_abcde");
        assert_eq!(partners("abcdeXabcde", "abcdeYZabcdeabcde"), "abcde_abcde");
    }
}
