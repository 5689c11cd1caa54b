//! Pairing the tokens that the preprocessor gave with those of our own expansion.
//!
//! The two are equal unless we had to guess a macro's definition, so a diff pairs them.

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

/// Calls `pair` with the indices of corresponding tokens, in order, and whether they are equal.
pub(super) fn align(real: &[&[u8]], ours: &[&[u8]], mut pair: impl FnMut(usize, usize, bool)) {
    let mut hunks = Vec::new();
    if real != ours {
        let mut input = InternedInput::default();
        input.update_before(real.iter().copied());
        input.update_after(ours.iter().copied());
        hunks.extend(Diff::compute(Algorithm::Myers, &input).hunks());
    }
    let [before, after] = [real.len() as u32, ours.len() as u32].map(|end| end..end);
    let mut next = (0, 0);
    for Hunk { before, after } in hunks.into_iter().chain([Hunk { before, after }]) {
        (next.0..before.start).zip(next.1..).for_each(|(i, j)| pair(i as usize, j as usize, true));
        next = (before.end, after.end);
        // Differences of equal length hold what `__LINE__` and the like gave.
        if before.len() == after.len() {
            before.zip(after).for_each(|(i, j)| pair(i as usize, j as usize, false));
        }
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
