//! Maps names to symbols.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Symbol;

const PAGE_SIZE: u32 = 64;
const VACANT: u32 = u32::MAX;

/// Symbol names, end to end in one allocation.
///
/// Nine in ten names in compiler output are like `.LVL1234`, and come nearly in order. Those are
/// found through pages of consecutive numbers, which stay in the cache as a big hash table does not.
#[derive(Clone, Debug, Default)]
pub(crate) struct Interner {
    text: Vec<u8>,
    ends: Vec<u32>,
    hashed: HashTable<(u32, Symbol)>,
    page_starts: FxHashMap<u64, u32>,
    pages: Vec<u32>,
    /// Some recent entries of `page_starts`. No key is 0.
    recent: [(u64, u32); 32],
}

impl Interner {
    #[inline]
    pub(crate) fn name(&self, symbol: Symbol) -> &[u8] {
        let start = symbol.index().checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.text[start as usize..self.ends[symbol.index()] as usize]
    }

    /// A new symbol that no look-up will find.
    #[inline]
    pub(crate) fn anonymous(&mut self, name: &[u8]) -> Symbol {
        // Names come from at most 4 GiB of text, so only copies of them could be too many.
        if u32::try_from(self.text.len() + name.len()).is_ok() {
            self.text.extend_from_slice(name);
        }
        self.ends.push(self.text.len() as u32);
        Symbol(self.ends.len() as u32 - 1)
    }

    pub(crate) fn find(&self, name: &[u8]) -> Option<Symbol> {
        let Some((stem, number)) = split_numbered(name) else {
            return self.find_hashed(name, short_hash(name));
        };
        let page = *self.page_starts.get(&(stem | u64::from(number / PAGE_SIZE)))? as usize;
        Some(self.pages[page + (number % PAGE_SIZE) as usize])
            .filter(|&id| id != VACANT)
            .map(Symbol)
    }

    #[inline]
    pub(crate) fn intern(&mut self, name: &[u8]) -> Symbol {
        let Some((stem, number)) = split_numbered(name) else { return self.intern_hashed(name) };
        let key = stem | u64::from(number / PAGE_SIZE);
        let recent = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 59) as usize;
        if self.recent[recent].0 != key {
            let page = self.page_starts.get(&key).copied().unwrap_or_else(|| self.add_page(key));
            self.recent[recent] = (key, page);
        }
        let page = self.recent[recent].1 as usize;
        let slot = page + (number % PAGE_SIZE) as usize;
        if self.pages[slot] == VACANT {
            self.pages[slot] = self.anonymous(name).0;
        }
        Symbol(self.pages[slot])
    }

    #[cold]
    fn add_page(&mut self, key: u64) -> u32 {
        let start = self.pages.len() as u32;
        self.pages.resize(self.pages.len() + PAGE_SIZE as usize, VACANT);
        self.page_starts.insert(key, start);
        start
    }

    fn find_hashed(&self, name: &[u8], hash: u32) -> Option<Symbol> {
        let same = |&(other, symbol): &(u32, Symbol)| other == hash && self.name(symbol) == name;
        self.hashed.find(widen(hash), same).map(|entry| entry.1)
    }

    #[inline(never)]
    fn intern_hashed(&mut self, name: &[u8]) -> Symbol {
        let hash = short_hash(name);
        self.find_hashed(name, hash).unwrap_or_else(|| {
            let symbol = self.anonymous(name);
            self.hashed.insert_unique(widen(hash), (hash, symbol), |entry| widen(entry.0));
            symbol
        })
    }
}

/// Kept beside each entry, so that growing the table reads no names.
fn short_hash(name: &[u8]) -> u32 {
    FxBuildHasher.hash_one(name) as u32
}

/// The table takes its index from the low bits and its tag from the high ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Splits `.LVL1234` into its number and its stem, which is packed above a page number's bits.
#[inline(always)]
fn split_numbered(name: &[u8]) -> Option<(u64, u32)> {
    let (mut stem, mut digits) = match name {
        [b'.', b'L', rest @ ..] => (1, rest),
        [b'L', rest @ ..] => (2, rest),
        _ => return None,
    };
    let length = digits.len();
    while let [letter @ b'A'..=b'z', rest @ ..] = digits {
        stem = stem << 6 | u64::from(letter - b'@');
        digits = rest;
    }
    if length - digits.len() > 7
        || !(1..=7).contains(&digits.len())
        || matches!(digits, [b'0', _, ..])
    {
        return None;
    }
    let push = |number: u32, &digit: &u8| {
        digit.is_ascii_digit().then(|| number * 10 + u32::from(digit - b'0'))
    };
    Some((stem << 20, digits.iter().try_fold(0, push)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_look_alike_stay_apart() {
        let names = [
            ".L1",
            ".L01",
            ".L0",
            ".L00",
            "L1",
            ".LVL1",
            ".LVL65",
            ".LBB1_2",
            ".LBB12",
            ".L",
            "f",
            ".L4294967297",
            ".Lxsixteen_letters1",
            ".Lysixteen_letters1",
            "",
        ];
        let mut interner = Interner::default();
        for (index, name) in names.iter().enumerate() {
            assert_eq!(interner.find(name.as_bytes()), None, "{name}");
            assert_eq!(interner.intern(name.as_bytes()).index(), index, "{name}");
        }
        for name in names.map(str::as_bytes) {
            let symbol = interner.intern(name);
            assert_eq!((interner.name(symbol), interner.find(name)), (name, Some(symbol)));
        }
    }
}
