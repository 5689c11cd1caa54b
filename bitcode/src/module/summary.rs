//! The summary, from which ThinLTO decides what to import, rename and drop.

use super::{GlobalId, Module, leading};
use crate::codes::{block, summary as code};
use crate::error::Result;

/// The bits of the flags operand, which follows the global's id in a summary's record.
pub(crate) mod flags {
    pub(crate) const POSITION: usize = 1;
    pub(crate) const LINKAGE: u64 = 0b1111;
    pub(crate) const APPENDING: u64 = 6;
    pub(crate) const INTERNAL: u64 = 7;
    pub(crate) const NOT_ELIGIBLE_TO_IMPORT: u64 = 1 << 4;
    pub(crate) const LIVE: u64 = 1 << 5;
    pub(crate) const DSO_LOCAL: u64 = 1 << 6;
    pub(crate) const CAN_AUTO_HIDE: u64 = 1 << 7;
    pub(crate) const VISIBILITY: u64 = 0b11 << 8;
}

/// The kind of link that a module's summary is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SummaryKind {
    /// ThinLTO: the module is compiled by itself, with functions imported from others.
    Thin,
    /// Full LTO: the module is merged with the others, as is one with no summary.
    Full,
}

/// What the summary says of one definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct GlobalSummary {
    /// The definition.
    pub global: GlobalId,
    /// Whether other modules are forbidden to copy it.
    pub not_eligible_to_import: bool,
    /// A function's size in instructions.
    pub instruction_count: Option<u32>,
}

/// Whether a summary's record describes a function.
pub(crate) fn describes_function(code: u32) -> bool {
    matches!(code, code::FUNCTION | code::FUNCTION_PROFILE | code::FUNCTION_FREQUENCY)
}

/// Whether a summary's record describes a definition.
pub(crate) fn describes_global(code: u32) -> bool {
    describes_function(code) || matches!(code, code::VARIABLE | code::VTABLE | code::ALIAS)
}

impl Module<'_> {
    /// Which kind of summary the module has, if any.
    pub fn summary_kind(&self) -> Option<SummaryKind> {
        self.blocks.iter().find_map(|found| match found.id {
            block::THIN_SUMMARY => Some(SummaryKind::Thin),
            block::FULL_SUMMARY => Some(SummaryKind::Full),
            _ => None,
        })
    }

    /// The summary's entries; none if there is no summary.
    pub fn summary(&self) -> Result<Vec<GlobalSummary>> {
        let mut entries = Vec::new();
        for kind in [block::THIN_SUMMARY, block::FULL_SUMMARY] {
            self.records(kind, |record| {
                if describes_global(record.code) {
                    let operands: [u64; 2] = leading(&record.operands)?;
                    let count = record.operands.get(2).filter(|_| describes_function(record.code));
                    let global = self.as_global(super::ValueId(operands[0] as u32));
                    let has = |flag| operands[flags::POSITION] & flag != 0;
                    entries.extend(global.map(|global| GlobalSummary {
                        global,
                        not_eligible_to_import: has(flags::NOT_ELIGIBLE_TO_IMPORT),
                        instruction_count: count.map(|&count| count as u32),
                    }));
                }
                Ok(())
            })?;
        }
        Ok(entries)
    }
}
