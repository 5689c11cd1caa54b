//! Groups of globals that the linker takes whole.

use super::global::name;
use crate::error::Result;

/// How the linker chooses among comdats of one name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ComdatSelection {
    /// Any one.
    Any = 1,
    /// All must have the same contents.
    ExactMatch,
    /// The largest.
    Largest,
    /// All are kept.
    NoDeduplicate,
    /// All must have the same size.
    SameSize,
}

/// A group of globals that the linker keeps or drops together.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comdat<'a> {
    /// The group's key.
    pub name: &'a [u8],
    /// Which group of that key is kept.
    pub selection: ComdatSelection,
}

impl<'a> Comdat<'a> {
    pub(super) fn parse(operands: &[u64], strings: &'a [u8]) -> Result<Self> {
        let selection = match operands.get(2) {
            Some(2) => ComdatSelection::ExactMatch,
            Some(3) => ComdatSelection::Largest,
            Some(4) => ComdatSelection::NoDeduplicate,
            Some(5) => ComdatSelection::SameSize,
            _ => ComdatSelection::Any,
        };
        Ok(Self { name: name(operands, strings)?, selection })
    }
}
