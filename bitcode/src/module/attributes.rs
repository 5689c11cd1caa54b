//! Attributes of functions, calls and their parameters.

use super::{Module, TypeId, cached, leading, text};
use crate::codes::{attribute as code, block};
use crate::error::{Error, Result};
use std::collections::HashMap;

/// The slot of the attributes that concern the function itself. The result is 0; parameters follow.
const FUNCTION_SLOT: u64 = u32::MAX as u64;

/// The number of an attribute list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct AttributesId(pub(crate) u32);

/// One of LLVM's built-in attributes, by its number in the file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct AttributeKind(pub u32);

impl AttributeKind {
    /// `byval`.
    pub(crate) const BY_VALUE: Self = Self(3);
    /// `naked`.
    pub const NAKED: Self = Self(7);
    /// `noinline`.
    pub const NO_INLINE: Self = Self(14);
    /// `noredzone`.
    pub const NO_RED_ZONE: Self = Self(16);
    /// `noreturn`.
    pub const NO_RETURN: Self = Self(17);
    /// `readnone`.
    pub(crate) const READ_NONE: Self = Self(20);
    /// `readonly`.
    pub(crate) const READ_ONLY: Self = Self(21);
    /// `sret`.
    pub(crate) const STRUCT_RETURN: Self = Self(29);
    /// `optnone`.
    pub const OPTIMIZE_NONE: Self = Self(37);
    /// `inalloca`.
    pub(crate) const IN_ALLOCA: Self = Self(38);
    /// `inaccessiblememonly`, up to LLVM 15.
    pub(crate) const INACCESSIBLE_MEMORY_ONLY: Self = Self(49);
    /// `writeonly`.
    pub(crate) const WRITE_ONLY: Self = Self(52);
    /// `preallocated`.
    pub(crate) const PREALLOCATED: Self = Self(65);
    /// `elementtype`.
    pub(crate) const ELEMENT_TYPE: Self = Self(77);
    /// `memory(...)`, from LLVM 16.
    pub(crate) const MEMORY: Self = Self(86);
}

/// One attribute.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Attribute {
    /// A built-in attribute with no argument, or with one that is not decoded.
    Flag(AttributeKind),
    /// A built-in attribute with a number.
    Integer(AttributeKind, u64),
    /// A built-in attribute with a type.
    Type(AttributeKind, TypeId),
    /// `"key"="value"`.
    String(String, String),
}

/// The attributes of a function, of its result or of one parameter.
#[derive(Debug, Clone, Copy, Default)]
pub struct AttributeSet<'m>(&'m [Attribute]);

impl<'m> AttributeSet<'m> {
    fn find(self, kind: AttributeKind) -> Option<&'m Attribute> {
        use Attribute::{Flag, Integer, Type};
        self.0
            .iter()
            .find(|found| matches!(found, Flag(k) | Integer(k, _) | Type(k, _) if *k == kind))
    }

    /// Whether the attribute is there.
    pub fn has(self, kind: AttributeKind) -> bool {
        self.find(kind).is_some()
    }

    /// The attribute's number.
    pub(crate) fn integer(self, kind: AttributeKind) -> Option<u64> {
        if let Attribute::Integer(_, value) = self.find(kind)? { Some(*value) } else { None }
    }

    /// The attribute's type.
    pub(crate) fn type_of(self, kind: AttributeKind) -> Option<TypeId> {
        if let Attribute::Type(_, id) = self.find(kind)? { Some(*id) } else { None }
    }

    /// The value of a string attribute, such as `target-features`.
    pub fn string(self, key: &str) -> Option<&'m str> {
        self.0.iter().find_map(|found| match found {
            Attribute::String(name, value) if name == key => Some(value.as_str()),
            _ => None,
        })
    }
}

/// The attributes of a function or a call, with those of its parameters.
#[derive(Debug, Clone, Copy, Default)]
pub struct Attributes<'m>(Option<(&'m Table, &'m [u64])>);

impl<'m> Attributes<'m> {
    /// Those of the function or call itself.
    pub fn function(self) -> AttributeSet<'m> {
        self.slot(FUNCTION_SLOT)
    }

    /// Those of a parameter, counting from 0.
    pub fn parameter(self, index: usize) -> AttributeSet<'m> {
        self.slot(index as u64 + 1)
    }

    fn slot(self, slot: u64) -> AttributeSet<'m> {
        let Some((table, list)) = self.0 else { return AttributeSet::default() };
        let group = list.iter().filter_map(|id| table.groups.get(id)).find(|group| group.0 == slot);
        AttributeSet(group.map_or(&[], |group| &group.1))
    }
}

/// A list names groups; a group is a slot and its attributes.
#[derive(Debug, Default)]
pub(super) struct Table {
    lists: Vec<Vec<u64>>,
    groups: HashMap<u64, (u64, Vec<Attribute>)>,
}

impl Module<'_> {
    /// The attribute list with this id; an empty one for `None`.
    pub fn attributes(&self, id: Option<AttributesId>) -> Result<Attributes<'_>> {
        let Some(id) = id else { return Ok(Attributes::default()) };
        let table = cached(&self.attributes, || self.read_attributes())?;
        let list = table.lists.get(id.0 as usize);
        let list = list.ok_or_else(|| Error::corrupt("an attribute list does not exist"))?;
        Ok(Attributes(Some((table, list))))
    }

    fn read_attributes(&self) -> Result<Table> {
        let mut table = Table::default();
        self.records(block::ATTRIBUTE_LISTS, |record| {
            if record.code == code::LIST {
                table.lists.push(record.operands.clone());
            }
            Ok(())
        })?;
        self.records(block::ATTRIBUTE_GROUPS, |record| {
            if record.code == code::GROUP {
                let [id, slot] = leading(&record.operands)?;
                let mut rest = &record.operands[2..];
                // An encoding newer than we know hides those after it.
                let attributes = std::iter::from_fn(|| take_attribute(&mut rest)).collect();
                table.groups.insert(id, (slot, attributes));
            }
            Ok(())
        })?;
        Ok(table)
    }
}

/// Takes one attribute off the front of a group's operands.
pub(crate) fn take_attribute(rest: &mut &[u64]) -> Option<Attribute> {
    let take = |rest: &mut &[u64]| rest.split_off_first().copied();
    let kind = |rest: &mut &[u64]| take(rest).map(|kind| AttributeKind(kind as u32));
    let string = |rest: &mut &[u64]| {
        let length = rest.iter().position(|&byte| byte == 0)?;
        rest.split_off(..=length).map(|string| text(&string[..length]))
    };
    Some(match take(rest)? {
        0 | 5 => Attribute::Flag(kind(rest)?),
        1 => Attribute::Integer(kind(rest)?, take(rest)?),
        3 => Attribute::String(string(rest)?, String::new()),
        4 => Attribute::String(string(rest)?, string(rest)?),
        6 => Attribute::Type(kind(rest)?, TypeId(take(rest)? as u32)),
        encoding @ (7 | 8) => {
            let kind = kind(rest)?;
            let count = if encoding == 8 { take(rest)? } else { 1 };
            let bits = take(rest)?;
            for _ in 0..count {
                rest.split_off(..range_length(bits, rest)?)?;
            }
            Attribute::Flag(kind)
        }
        _ => return None,
    })
}

/// How many operands hold a range of integers of this width. Wide bounds follow their word counts.
pub(crate) fn range_length(bits: u64, operands: &[u64]) -> Option<usize> {
    if bits <= 64 {
        return Some(2);
    }
    let words = *operands.first()?;
    usize::try_from(1 + (words & u64::from(u32::MAX)) + (words >> 32)).ok()
}
