//! The string table, which holds the names of the globals and comdats of the modules before it.

use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// Names may overlap in a table, but no longer do once it is rebuilt. No real table grows at all.
const MAX_GROWTH: usize = 8;

/// A table that only grows, or one that is rebuilt from the names still in use.
#[derive(Debug)]
pub(crate) struct StringTable<'a> {
    source: Cow<'a, [u8]>,
    rebuilt: Option<Rebuilt>,
}

#[derive(Debug, Default)]
struct Rebuilt {
    bytes: Vec<u8>,
    /// By old offset and length, so that a function still shares its name with its comdat.
    offsets: FxHashMap<(u32, u64), u32>,
}

impl<'a> StringTable<'a> {
    pub(super) fn new(source: &'a [u8], rebuild: bool) -> Self {
        Self { source: source.into(), rebuilt: rebuild.then(Rebuilt::default) }
    }

    pub(crate) fn is_rebuilt(&self) -> bool {
        self.rebuilt.is_some()
    }

    /// Adds a name, and returns the offset by which to refer to it until it is relocated.
    pub(crate) fn add(&mut self, name: &[u8]) -> u64 {
        self.source.to_mut().extend_from_slice(name);
        (self.source.len() - name.len()) as u64
    }

    /// The offset that a name has in the table that will be written.
    pub(crate) fn relocate(&mut self, offset: u32, length: u64) -> Option<u32> {
        let Some(Rebuilt { bytes, offsets }) = &mut self.rebuilt else { return Some(offset) };
        if length == 0 {
            return Some(0);
        }
        let name = self.source.get(offset as usize..)?.get(..length.try_into().ok()?)?;
        let has_room = bytes.len() <= self.source.len() * MAX_GROWTH;
        has_room.then(|| {
            *offsets.entry((offset, length)).or_insert_with(|| {
                bytes.extend_from_slice(name);
                (bytes.len() - name.len()) as u32
            })
        })
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.rebuilt.as_ref().map_or(&self.source, |rebuilt| &rebuilt.bytes)
    }
}
