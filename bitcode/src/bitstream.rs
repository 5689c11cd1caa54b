//! The container format: nested blocks of records, packed into bits by abbreviations.
//!
//! This layer knows nothing of LLVM IR.

mod abbreviation;
mod bits;
mod reader;
mod writer;

pub use abbreviation::{Abbreviation, Field};
pub(crate) use bits::{BitReader, BitWriter};
pub use reader::{Block, BlockInfo, Cursor, Entry, Record};
pub use writer::Writer;

/// The block that defines abbreviations on behalf of other blocks.
pub const BLOCK_INFO: u32 = 0;
/// The abbreviation id of a record that is written out in full.
pub const UNABBREVIATED: u32 = 3;

const END_BLOCK: u32 = 0;
const ENTER_BLOCK: u32 = 1;
const DEFINE_ABBREVIATION: u32 = 2;
const FIRST_ABBREVIATION: u32 = 4;
/// The width of abbreviation ids outside any block.
const TOP_LEVEL_WIDTH: u32 = 2;
/// The record of the block-info block that says which block the next abbreviations are for.
const SET_BLOCK_ID: u32 = 1;

#[cfg(test)]
mod tests;
