//! Symbols' names, and sorting by them.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

/// A symbol's name as the linker spells it. Any bytes may occur. Clones are cheap.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name(Arc<[u8]>);

impl Name {
    /// The name without a version: `f` for `f@V1` and `f@@V2`. This holds for ELF only.
    pub fn unversioned(&self) -> &[u8] {
        memchr::memchr(b'@', self).map_or(self, |at| &self[..at])
    }
}

impl From<&[u8]> for Name {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl From<Vec<u8>> for Name {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl Deref for Name {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Borrow<[u8]> for Name {
    #[inline]
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

/// Invalid UTF-8 shows as U+FFFD.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(self))
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.escape_ascii())
    }
}

/// The name that uses of an ELF symbol have: a default version, `name@@VERSION`, is just `name`.
pub(crate) fn without_default_version(name: &[u8]) -> &[u8] {
    let at = memchr::memchr(b'@', name).filter(|&at| at > 0 && name[at..].starts_with(b"@@"));
    at.map_or(name, |at| &name[..at])
}

/// A stable sort that compares eight bytes at a time, copied out beside each item's position.
/// Comparing the names themselves would wait for memory at each step.
pub(crate) fn sort_by_name<T>(items: &mut [T], name: impl Fn(&T) -> &[u8]) {
    struct Key {
        chunk: u64,
        /// How many bytes of `chunk` are the name's.
        length: u8,
        position: u32,
    }

    let Ok(count) = u32::try_from(items.len()) else {
        return items.sort_by(|a, b| name(a).cmp(name(b)));
    };
    let mut keys: Vec<_> =
        (0..count).map(|position| Key { chunk: 0, length: 0, position }).collect();
    // Each is a run of names that agree in this many bytes.
    let mut pending = vec![(0..keys.len(), 0)];
    while let Some((range, depth)) = pending.pop() {
        let run = &mut keys[range.clone()];
        for key in run.iter_mut() {
            let rest = &name(&items[key.position as usize])[depth..];
            let padded = || std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
            key.chunk = u64::from_be_bytes(rest.first_chunk().copied().unwrap_or_else(padded));
            key.length = rest.len().min(8) as u8;
        }
        run.sort_unstable_by_key(|it| {
            u128::from(it.chunk) << 64 | u128::from(it.length) << 32 | u128::from(it.position)
        });
        let mut start = range.start;
        for equal in run.chunk_by(|a, b| (a.chunk, a.length) == (b.chunk, b.length)) {
            if equal.len() > 1 && equal[0].length == 8 {
                pending.push((start..start + equal.len(), depth + 8));
            }
            start += equal.len();
        }
    }
    // Each swap puts one item in its place. Unlike following a cycle, they can overlap in time.
    let mut holder: Vec<u32> = (0..count).collect();
    let mut place = holder.clone();
    for (target, key) in keys.iter().enumerate() {
        let source = place[key.position as usize];
        items.swap(target, source as usize);
        holder[source as usize] = holder[target];
        place[holder[target] as usize] = source;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_that_of_a_stable_sort() {
        let parts: [&[u8]; 6] = [b"", b"\0", b"a", b"1234567", b"12345678", b"\xff"];
        let name = |n: usize| [n, n / 6, n / 36, n / 216].map(|digit| parts[digit % 6]).concat();
        let mut ours: Vec<_> = (0..3000).map(|n| (name(n * 7919), n)).collect();
        let mut expected = ours.clone();
        expected.sort_by(|a, b| a.0.cmp(&b.0));
        sort_by_name(&mut ours, |item| &item.0);
        assert_eq!(ours, expected);
    }
}
