//! Maps names to symbols.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{SourceMap, Span, Symbol};

const PAGE_SIZE: u32 = 64;
const VACANT: u32 = u32::MAX;
/// Marks a home that is a place in the source map.
const IN_SOURCE: u32 = 1 << 31;

/// Symbol names, end to end in one allocation.
///
/// Nine in ten names in compiler output are like `.LVL1234`, and come nearly in order. Those are
/// found through pages of consecutive numbers, which stay in the cache as a big hash table does not.
/// Nor are they copied, if a file spells them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Interner {
    /// Where each symbol's name is: an index into `ends`, or a place with [`IN_SOURCE`].
    homes: Vec<u32>,
    text: Vec<u8>,
    ends: Vec<u32>,
    hashed: HashTable<Hashed>,
    page_starts: FxHashMap<u64, u32>,
    pages: Vec<u32>,
    /// Some recent entries of `page_starts`. No key is 0.
    recent: [(u64, u32); 32],
}

#[derive(Clone, Debug)]
struct Hashed {
    /// Kept so that growing the table reads no names.
    hash: u32,
    name: Range<u32>,
    symbol: Symbol,
}

impl Interner {
    #[inline]
    pub(crate) fn name<'a>(&'a self, symbol: Symbol, sources: &'a SourceMap) -> &'a [u8] {
        match self.homes[symbol.index()] {
            index @ ..IN_SOURCE => self.copy(index),
            place => numbered_name(sources.text(Span { start: place - IN_SOURCE, end: u32::MAX })),
        }
    }

    #[inline]
    fn copy(&self, index: u32) -> &[u8] {
        let start = (index as usize).checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.text[start as usize..self.ends[index as usize] as usize]
    }

    #[inline]
    fn add(&mut self, home: u32) -> Symbol {
        self.homes.push(home);
        Symbol(self.homes.len() as u32 - 1)
    }

    /// A new symbol that no look-up will find.
    #[inline]
    pub(crate) fn anonymous(&mut self, name: &[u8]) -> Symbol {
        // Names come from at most 4 GiB of text, so only copies of them could be too many.
        if u32::try_from(self.text.len() + name.len()).is_ok() {
            self.text.extend_from_slice(name);
        }
        self.ends.push(self.text.len() as u32);
        self.add(self.ends.len() as u32 - 1)
    }

    #[inline]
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
    pub(crate) fn intern(&mut self, name: &[u8], span: Span, sources: &SourceMap) -> Symbol {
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
            let is_spelled = |text: &[u8]| {
                text.as_ptr() == name.as_ptr()
                    && !text.get(name.len()).is_some_and(u8::is_ascii_digit)
            };
            let stays = span.start < IN_SOURCE && is_spelled(sources.in_last_file(span.start));
            let symbol =
                if stays { self.add(IN_SOURCE + span.start) } else { self.anonymous(name) };
            self.pages[slot] = symbol.0;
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

    #[inline(always)]
    fn find_hashed(&self, name: &[u8], hash: u32) -> Option<Symbol> {
        let spelling = |it: &Hashed| self.text.get(it.name.start as usize..it.name.end as usize);
        let mut candidates = self.hashed.iter_hash(widen(hash));
        candidates.find(|it| spelling(it) == Some(name)).map(|it| it.symbol)
    }

    #[inline(never)]
    fn intern_hashed(&mut self, name: &[u8]) -> Symbol {
        let hash = short_hash(name);
        self.find_hashed(name, hash).unwrap_or_else(|| {
            let (start, symbol) = (self.text.len() as u32, self.anonymous(name));
            let entry = Hashed { hash, name: start..self.text.len() as u32, symbol };
            self.hashed.insert_unique(widen(hash), entry, |entry| widen(entry.hash));
            symbol
        })
    }
}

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

/// The name that `text` starts with, which [`split_numbered`] has taken.
fn numbered_name(text: &[u8]) -> &[u8] {
    let stem = text.iter().take_while(|byte| !byte.is_ascii_digit()).count();
    &text[..stem + text[stem..].iter().take_while(|byte| byte.is_ascii_digit()).count()]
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
        let (mut interner, mut sources) = (Interner::default(), SourceMap::default());
        // The last name is only the start of what the file spells.
        let file = sources.add_file("names", names.join(" ") + " .L789", None).unwrap();
        let mut start = 0;
        for (index, name) in names.iter().chain([&".L78"]).enumerate() {
            let spelled = &file.bytes()[start..][..name.len()];
            let span = Span { start: file.span().start + start as u32, ..file.span() };
            assert_eq!(interner.find(name.as_bytes()), None, "{name}");
            assert_eq!(interner.intern(spelled, span, &sources).index(), index, "{name}");
            start += name.len() + 1;
        }
        assert!(interner.ends.len() < interner.homes.len());
        for name in names.iter().chain([&".L78", &".L9"]).map(|name| name.as_bytes()) {
            let symbol = interner.intern(name, file.span(), &sources);
            assert_eq!(
                (interner.name(symbol, &sources), interner.find(name)),
                (name, Some(symbol))
            );
        }
    }
}
