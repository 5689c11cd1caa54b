//! Takes the condition out of a mnemonic.

use asmlens_mc::Word;

use crate::arm_family::Condition;

/// What `find` says of `mnemonic` without its condition, width and types, and the condition.
///
/// Only a list of mnemonics can tell that `bls` is `b` with a condition, and `mls` is not `m`. The
/// condition is last in unified syntax (`ldrbeq`), and before any suffix in the old (`ldreqb`).
#[inline]
pub(super) fn split<T>(
    mnemonic: &[u8],
    find: impl Fn(&[u8]) -> Option<T>,
) -> Option<(T, Option<Condition>)> {
    let stem = stem(mnemonic);
    if let Some(found) = find(stem) {
        return Some((found, None));
    }
    let without = |at: usize| {
        let condition = Condition::named(stem.get(at..at + 2)?)?;
        let mut rest = [0; Word::CAPACITY];
        rest.get_mut(..stem.len())?.copy_from_slice(stem);
        rest.copy_within(at + 2..stem.len(), at);
        Some((find(&rest[..stem.len() - 2])?, Some(condition)))
    };
    [stem.len().checked_sub(2)?, 3, 5].into_iter().find_map(without)
}

/// What comes before the first dot.
#[inline]
pub(super) fn stem(mnemonic: &[u8]) -> &[u8] {
    mnemonic.split(|&byte| byte == b'.').next().unwrap_or_default()
}
