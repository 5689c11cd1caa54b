//! Pairing the tokens that the preprocessor gave with those of our own expansion.
//!
//! The two are equal unless we had to guess a macro's definition. A line may have a hundred
//! thousand tokens, so this takes the nearest way back into step rather than seeking the best.

use std::cell::LazyCell;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

/// How many equal tokens in a row show that the two are in step again.
const RUN: usize = 5;

/// Calls `pair` with the indices of the tokens that answer to each other, and whether they are equal.
pub(super) fn align(real: &[&[u8]], ours: &[&[u8]], mut pair: impl FnMut(usize, usize, bool)) {
    let runs = LazyCell::new(|| {
        let mut runs: Vec<_> =
            ours.windows(RUN).map(|run| FxBuildHasher.hash_one(run)).zip(0..).collect();
        runs.sort_unstable();
        runs
    });
    let (mut i, mut j) = (0, 0);
    while i < real.len() && j < ours.len() {
        if real[i] == ours[j] {
            pair(i, j, true);
            (i, j) = (i + 1, j + 1);
            continue;
        }
        let mut gaps = (real.len() - i, ours.len() - j);
        for (skipped, run) in real[i..].windows(RUN).enumerate() {
            if skipped >= gaps.0 + gaps.1 {
                break;
            }
            let hash = FxBuildHasher.hash_one(run);
            if let Some(&(_, at)) = runs.get(runs.partition_point(|&run| run < (hash, j)))
                && at >= j
                && ours[at..].starts_with(run)
                && skipped + (at - j) < gaps.0 + gaps.1
            {
                gaps = (skipped, at - j);
            }
        }
        // Gaps of one length hold what `__LINE__` and its kin gave; others may still end alike.
        let (ends, shorter) = ((i + gaps.0, j + gaps.1), gaps.0.min(gaps.1));
        for back in 1..=shorter {
            let is_equal = real[ends.0 - back] == ours[ends.1 - back];
            if !is_equal && gaps.0 != gaps.1 {
                break;
            }
            pair(ends.0 - back, ends.1 - back, is_equal);
        }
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
        assert_eq!(partners("abcdeXabcde", "abcdeYZabcdeabcde"), "abcde_abcde");
    }
}
