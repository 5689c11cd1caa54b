//! Which operands of which record hold an id, and which id a record defines.
//!
//! Everything that follows or changes ids asks this module; the layouts are in [`table`].

mod pattern;
mod table;

use crate::codes::{attribute, block, constant, function, metadata, module, types};
use crate::module::{Fields, Type, TypeId, Types};
use pattern::Scanner;
use std::ops::{Index, IndexMut};
pub(crate) use table::SUMMARY_VERSION;

/// The things that are numbered, each from zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Space {
    Type,
    AttributeList,
    Comdat,
    /// Globals, the module's constants, then one function's arguments, constants and results.
    Value,
    /// The module's strings and nodes, then one function's.
    Metadata,
    BasicBlock,
    Instruction,
    /// A summary's ids: the globals, then callees that only a profile knows.
    Summary,
    /// An offset into the string table. The next operand is the length.
    Name,
}

impl Space {
    pub(crate) const ALL: [Self; 9] = [
        Self::Type,
        Self::AttributeList,
        Self::Comdat,
        Self::Value,
        Self::Metadata,
        Self::BasicBlock,
        Self::Instruction,
        Self::Summary,
        Self::Name,
    ];

    /// The spaces that something unknown in a block of this kind might use or define.
    pub(crate) fn possible_in(block: u32) -> &'static [Self] {
        match block {
            crate::bitstream::BLOCK_INFO
            | block::BUNDLE_TAGS
            | block::SYNC_SCOPES
            | block::METADATA_KINDS => &[],
            block::TYPES => &[Self::Type],
            block::ATTRIBUTE_GROUPS | block::ATTRIBUTE_LISTS => &[Self::Type, Self::AttributeList],
            block::CONSTANTS => &[Self::Type, Self::Value],
            block::METADATA => &[Self::Type, Self::Value, Self::Metadata],
            block::FUNCTION => &[
                Self::Type,
                Self::AttributeList,
                Self::Value,
                Self::Metadata,
                Self::BasicBlock,
                Self::Instruction,
            ],
            block::THIN_SUMMARY | block::FULL_SUMMARY => &[Self::Summary, Self::Name],
            _ => &Self::ALL,
        }
    }
}

/// One `T` for each [`Space`].
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct PerSpace<T>([T; Space::ALL.len()]);

impl<T> Index<Space> for PerSpace<T> {
    type Output = T;

    fn index(&self, space: Space) -> &T {
        &self.0[space as usize]
    }
}

impl<T> IndexMut<Space> for PerSpace<T> {
    fn index_mut(&mut self, space: Space) -> &mut T {
        &mut self.0[space as usize]
    }
}

/// How an operand spells an id.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spelling {
    Plain,
    /// One more than the id, since zero means none.
    Optional,
    /// The distance back from the next value's id, modulo 2^32.
    Relative,
    /// The same, as a signed number.
    Signed,
}

impl Spelling {
    pub(crate) fn encode(self, id: u32, next_value: u32) -> u64 {
        match self {
            Self::Plain => id.into(),
            Self::Optional => u64::from(id) + 1,
            Self::Relative => next_value.wrapping_sub(id).into(),
            Self::Signed => u64::from(next_value.abs_diff(id)) << 1 | u64::from(id > next_value),
        }
    }

    pub(crate) fn decode(self, raw: u64, next_value: u32) -> u32 {
        match self {
            Self::Plain => raw as u32,
            Self::Optional => (raw as u32).wrapping_sub(1),
            Self::Relative => next_value.wrapping_sub(raw as u32),
            Self::Signed => next_value.wrapping_sub(decode_signed(raw) as u32),
        }
    }
}

/// An operand that holds an id.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Use {
    pub(crate) space: Space,
    pub(crate) id: u32,
    pub(crate) position: usize,
    pub(crate) spelling: Spelling,
}

/// What a record's layout depends on, besides the record.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Context<'m> {
    /// The kind of block that it is in.
    pub(crate) block: u32,
    pub(crate) types: &'m Types,
    pub(crate) summary_version: u64,
}

/// How much of a record the table explains.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coverage {
    Whole,
    /// A newer LLVM added the operands from this position on.
    Until(usize),
    Unknown,
}

impl Coverage {
    /// The spaces whose ids might hide in the part of a record that is not explained.
    pub(crate) fn hides(self, block: u32, operands: &[u64]) -> &'static [Space] {
        match self {
            Self::Whole => &[],
            // A node's fields are numbers or other nodes, and zero is no node.
            Self::Until(end) if block == block::METADATA => {
                if operands[end..].iter().all(|&raw| raw == 0) { &[] } else { &[Space::Metadata] }
            }
            // Readers take a global's missing operands to be zero, so zero is never an id there.
            Self::Until(end)
                if block == block::MODULE && operands[end..].iter().all(|&raw| raw == 0) =>
            {
                &[]
            }
            Self::Until(_) | Self::Unknown => Space::possible_in(block),
        }
    }
}

impl Context<'_> {
    /// Calls `visit` on each id in a record. `next_value` matters only to a function's records.
    pub(crate) fn uses(
        self,
        code: u32,
        operands: &[u64],
        next_value: u32,
        visit: &mut dyn FnMut(Use),
    ) -> Coverage {
        let mut scanner = Scanner::new(operands, next_value, visit);
        let Some(pattern) = table::layout(self, code, &mut scanner) else {
            return Coverage::Unknown;
        };
        scanner.scan(pattern);
        match scanner.rest().len() {
            0 => Coverage::Whole,
            rest => Coverage::Until(operands.len() - rest),
        }
    }

    /// Whether the table has a layout for a record.
    pub(crate) fn knows(self, code: u32, operands: &[u64]) -> bool {
        table::layout(self, code, &mut Scanner::new(operands, 0, &mut |_| {})).is_some()
    }

    /// The space in which a record takes the next id. See also [`is_instruction`].
    pub(crate) fn defines(self, code: u32, operands: &[u64]) -> Option<Space> {
        use metadata::{GLOBAL_ATTACHMENT, INDEX, INDEX_OFFSET, KIND, NAME, NAMED_NODE};
        match (self.block, code) {
            (block::TYPES, types::COUNT | types::NAME)
            | (block::CONSTANTS, constant::SET_TYPE)
            | (block::METADATA, NAME | NAMED_NODE | KIND)
            | (block::METADATA, GLOBAL_ATTACHMENT | INDEX | INDEX_OFFSET) => None,
            (block::TYPES, _) => Some(Space::Type),
            (block::CONSTANTS, _) => Some(Space::Value),
            (block::METADATA, _) => Some(Space::Metadata),
            (block::ATTRIBUTE_LISTS, attribute::LIST) => Some(Space::AttributeList),
            (block::MODULE, module::COMDAT) => Some(Space::Comdat),
            (block::MODULE, _) => Fields::of(code).map(|_| Space::Value),
            (block::FUNCTION, _) => self.has_result(code, operands).then_some(Space::Value),
            _ => None,
        }
    }

    fn has_result(self, code: u32, operands: &[u64]) -> bool {
        use function::*;
        match code {
            CALL | INVOKE | CALL_BRANCH => Call::parse(code, operands).is_some_and(|call| {
                let signature = self.types.signature(call.signature);
                signature.is_ok_and(|(result, ..)| self.types.get(result) != Ok(&Type::Void))
            }),
            STORE | STORE_ATOMIC | FENCE => false,
            CATCH_SWITCH => true,
            _ => is_instruction(code) && !is_terminator(code),
        }
    }
}

/// Whether a function's record is an instruction, and not a note on one.
pub(crate) fn is_instruction(code: u32) -> bool {
    use function::*;
    !matches!(code, DECLARE_BLOCKS | OPERAND_BUNDLE | BLOCK_ADDRESS_USERS) && !is_debug_note(code)
}

/// Whether a function's record is a source location or a debug record.
pub(crate) fn is_debug_note(code: u32) -> bool {
    use function::*;
    matches!(code, LOCATION | LOCATION_AGAIN | DEBUG_VALUE..=DEBUG_DECLARE_VALUE)
}

/// Whether an instruction ends its basic block.
pub(crate) fn is_terminator(code: u32) -> bool {
    use function::*;
    matches!(code, RETURN | BRANCH | SWITCH | INVOKE | UNREACHABLE | INDIRECT_BRANCH | RESUME)
        || matches!(code, CLEANUP_RETURN | CATCH_RETURN | CATCH_SWITCH | CALL_BRANCH)
}

/// The fixed part of a `call`, `invoke` or `callbr`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Call {
    pub(crate) signature: TypeId,
    /// The callee's position. The signature is before it, and the arguments after it.
    pub(crate) callee: usize,
}

impl Call {
    const HAS_MATH_FLAGS: u64 = 1 << 17;

    pub(crate) fn parse(code: u32, operands: &[u64]) -> Option<Self> {
        let signature = match code {
            function::CALL => 2 + usize::from(operands.get(1)? & Self::HAS_MATH_FLAGS != 0),
            function::INVOKE => 4,
            function::CALL_BRANCH => usize::try_from(*operands.get(3)?).ok()?.checked_add(4)?,
            _ => return None,
        };
        let &[type_id, _] = operands.get(signature..)?.first_chunk()?;
        Some(Self { signature: TypeId(type_id as u32), callee: signature + 1 })
    }

    /// The value that is called.
    pub(crate) fn target(self, operands: &[u64], next_value: u32) -> u32 {
        Spelling::Relative.decode(operands[self.callee], next_value)
    }
}

/// Signed numbers keep their sign in the lowest bit.
pub(crate) fn decode_signed(raw: u64) -> i64 {
    match raw {
        1 => i64::MIN,
        _ if raw & 1 == 0 => (raw >> 1) as i64,
        _ => -((raw >> 1) as i64),
    }
}
