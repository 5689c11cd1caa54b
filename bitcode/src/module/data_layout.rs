//! The data layout string, and the sizes of types under it.

use super::{Module, Type, TypeId, Types};
use crate::error::{Error, Result};
use std::collections::HashMap;

/// How deeply structures and arrays may nest. Deeper than this, a type contains itself.
const MAX_TYPE_DEPTH: usize = 256;

/// How the object format spells symbol names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mangling {
    /// As in the IR.
    #[default]
    None,
    /// Private names start with `.L`.
    Elf,
    /// All names start with `_`, and private ones with `L` before that.
    MachO,
    /// COFF, except on 32-bit x86.
    Coff,
    /// 32-bit x86 COFF: names start with `_`, and some calling conventions are spelled out.
    CoffX86,
    /// Private names start with `$`.
    Mips,
    /// Private names start with `L..`.
    Xcoff,
    /// Private names start with `L#`.
    Goff,
}

/// A target's sizes, alignments and symbol prefixes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DataLayout {
    text: String,
    mangling: Mangling,
}

impl DataLayout {
    pub(super) fn new(text: String) -> Self {
        let mangling = match text.split('-').find_map(|part| part.strip_prefix("m:")) {
            Some("e") => Mangling::Elf,
            Some("o") => Mangling::MachO,
            Some("w") => Mangling::Coff,
            Some("x") => Mangling::CoffX86,
            Some("m") => Mangling::Mips,
            Some("a") => Mangling::Xcoff,
            Some("l") => Mangling::Goff,
            _ => Mangling::None,
        };
        Self { text, mangling }
    }

    /// The string as the module has it.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// How symbol names are spelled.
    pub fn mangling(&self) -> Mangling {
        self.mangling
    }

    /// The size in bytes of a pointer into the default address space.
    pub(crate) fn pointer_size(&self) -> u64 {
        self.pointer(0).size
    }

    /// For each part that starts with `letter`: the number after it, and the next two in bytes.
    fn parts(&self, letter: char) -> impl Iterator<Item = (u64, u64, u64)> {
        self.text.split('-').filter_map(move |part| {
            let mut numbers = part.strip_prefix(letter)?.split(':');
            let mut next =
                || numbers.next().and_then(|n| n.parse::<u32>().ok()).map_or(0, u64::from);
            Some((next(), (next() / 8).max(1), (next() / 8).max(1)))
        })
    }

    fn pointer(&self, address_space: u32) -> Layout {
        let find = |space: u32| self.parts('p').find(|part| part.0 == space.into());
        let (_, size, alignment) = find(address_space).or_else(|| find(0)).unwrap_or((0, 8, 8));
        Layout { size, alignment }
    }

    /// An integer is aligned like the narrowest listed one that holds it, or else the widest.
    fn integer(&self, bits: u64) -> Layout {
        let defaults = [(8, 1), (16, 2), (32, 4), (64, 4)];
        let stated = self.parts('i').map(|(bits, alignment, _)| (bits, alignment));
        let nearest = stated.chain(defaults).min_by_key(|&(n, _)| (n < bits, n.abs_diff(bits)));
        Layout::padded(bits.div_ceil(8), nearest.map_or(1, |(_, alignment)| alignment))
    }

    /// Floats and vectors are aligned to their size unless the layout says otherwise.
    fn natural(&self, letter: char, bits: u64) -> Layout {
        let size = bits.div_ceil(8);
        let stated = self.parts(letter).find(|part| part.0 == bits);
        Layout::padded(size, stated.map_or(size.next_power_of_two(), |part| part.1))
    }
}

#[derive(Debug, Clone, Copy)]
struct Layout {
    size: u64,
    alignment: u64,
}

impl Layout {
    fn padded(size: u64, alignment: u64) -> Self {
        Self { size: size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX), alignment }
    }
}

struct Measure<'m> {
    target: &'m DataLayout,
    types: &'m Types,
    known: HashMap<TypeId, Option<Layout>>,
}

impl Measure<'_> {
    fn layout(&mut self, id: TypeId, depth: usize) -> Result<Option<Layout>> {
        if let Some(&known) = self.known.get(&id) {
            return Ok(known);
        }
        if depth > MAX_TYPE_DEPTH {
            return Err(Error::corrupt("a type contains itself"));
        }
        let layout = match *self.types.get(id)? {
            Type::Integer(bits) => Some(self.target.integer(bits.into())),
            Type::Float(bits) => Some(self.target.natural('f', bits.into())),
            Type::X86Mmx => Some(self.target.natural('v', 64)),
            Type::Pointer { address_space, .. } => Some(self.target.pointer(address_space)),
            Type::Array { length, item } => (self.layout(item, depth + 1)?)
                .map(|item| Layout { size: item.size.saturating_mul(length), ..item }),
            Type::Vector { length, item, scalable: false } => {
                let lane = match *self.types.get(item)? {
                    Type::Integer(bits) | Type::Float(bits) => bits.into(),
                    _ => self.target.pointer_size() * 8,
                };
                Some(self.target.natural('v', lane.saturating_mul(length)))
            }
            Type::Struct { packed, ref fields, .. } => self.structure(fields, packed, depth)?,
            _ => None,
        };
        self.known.insert(id, layout);
        Ok(layout)
    }

    fn structure(
        &mut self,
        fields: &[TypeId],
        packed: bool,
        depth: usize,
    ) -> Result<Option<Layout>> {
        let (mut size, mut widest) = (0, 1);
        for &field in fields {
            let Some(field) = self.layout(field, depth + 1)? else { return Ok(None) };
            let alignment = if packed { 1 } else { field.alignment };
            size = Layout::padded(size, alignment).size.saturating_add(field.size);
            widest = widest.max(alignment);
        }
        Ok(Some(Layout::padded(size, widest)))
    }
}

impl Module<'_> {
    /// The bytes that a value of this type takes in memory, with padding; `None` if it has no
    /// fixed size.
    pub fn size_of(&self, id: TypeId) -> Result<Option<u64>> {
        let mut measure =
            Measure { target: &self.data_layout, types: self.types()?, known: HashMap::new() };
        Ok(measure.layout(id, 0)?.map(|layout| layout.size))
    }
}
