//! Constants: initialisers, and the expressions that lead from one global to another.

use super::{GlobalId, GlobalKind, InlineAsm, Module, TypeId, Types, bytes, cached, leading};
use crate::codes::{block, constant as code};
use crate::error::{Error, Result};
use crate::operands::{self, Context, Space};

/// The longest chain of aliases and casts that is followed. A longer one is a cycle.
const MAX_CHAIN: usize = 1000;

/// The number of a value: first the globals, then the module's constants, then a function's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(pub u32);

/// A constant other than a global.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Constant {
    /// Its type; `None` is `i32`, with which every table of constants starts.
    pub type_id: Option<TypeId>,
    /// Its value.
    pub kind: ConstantKind,
}

/// The value of a [`Constant`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConstantKind {
    /// Zero, a null pointer or `zeroinitializer`.
    Null,
    /// `undef` or `poison`.
    Undefined,
    /// An integer of up to 64 bits, sign-extended.
    Integer(i64),
    /// An array of bytes, with its final NUL if it has one.
    Bytes(Vec<u8>),
    /// The members of a structure, array or vector.
    Aggregate(Vec<ValueId>),
    /// A cast of this value.
    Cast(ValueId),
    /// `getelementptr`: the base, then the indices.
    ElementPointer(Vec<ValueId>),
    /// `add`, `sub` or another binary operation.
    Binary(ValueId, ValueId),
    /// The address of a basic block in this function.
    BlockAddress(ValueId),
    /// The callee of an inline-asm call.
    InlineAsm(Box<InlineAsm>),
    /// Anything else, with the values that it is made from.
    Other(Vec<ValueId>),
}

impl Constant {
    /// Reads one record of a constants block, which may only set the type of those after it.
    pub(super) fn parse(
        code: u32,
        raw: &[u64],
        type_id: &mut Option<TypeId>,
    ) -> Result<Option<Self>> {
        if code == code::SET_TYPE {
            *type_id = Some(TypeId(leading::<1>(raw)?[0] as u32));
            return Ok(None);
        }
        Ok(Some(Self { type_id: *type_id, kind: ConstantKind::parse(code, raw)? }))
    }
}

impl ConstantKind {
    /// The values that this one is made from.
    pub(crate) fn operands(&self) -> impl DoubleEndedIterator<Item = ValueId> {
        let (list, pair): (&[ValueId], _) = match self {
            Self::Aggregate(list) | Self::ElementPointer(list) | Self::Other(list) => {
                (list, [None; 2])
            }
            Self::Cast(value) | Self::BlockAddress(value) => (&[], [Some(*value), None]),
            Self::Binary(left, right) => (&[], [Some(*left), Some(*right)]),
            _ => (&[], [None; 2]),
        };
        list.iter().copied().chain(pair.into_iter().flatten())
    }

    /// The address that this one is a cast of, or an offset from.
    fn base(&self) -> Option<ValueId> {
        match self {
            Self::Cast(base) | Self::Binary(base, _) => Some(*base),
            Self::ElementPointer(operands) => operands.first().copied(),
            _ => None,
        }
    }

    fn parse(code: u32, raw: &[u64]) -> Result<Self> {
        let mut values = Vec::new();
        let context =
            Context { block: block::CONSTANTS, types: &Types::default(), summary_version: 0 };
        context.uses(code, raw, 0, &mut |found| {
            if found.space == Space::Value {
                values.push(ValueId(found.id));
            }
        });
        Ok(match (code, values.as_slice()) {
            (code::NULL, _) => Self::Null,
            (code::UNDEF | code::POISON, _) => Self::Undefined,
            (code::INTEGER, _) => Self::Integer(operands::decode_signed(leading::<1>(raw)?[0])),
            (code::STRING, _) => Self::Bytes(bytes(raw)),
            (code::C_STRING, _) => Self::Bytes([bytes(raw), vec![0]].concat()),
            (code::AGGREGATE, _) => Self::Aggregate(values),
            (code::CAST, &[value]) => Self::Cast(value),
            (code::BINARY, &[left, right]) => Self::Binary(left, right),
            (code::BLOCK_ADDRESS, &[function]) => Self::BlockAddress(function),
            (
                code::GEP
                | code::GEP_OLD
                | code::GEP_INBOUNDS
                | code::GEP_INRANGE
                | code::GEP_INRANGE_INDEX,
                [_, ..],
            ) => Self::ElementPointer(values),
            _ => match InlineAsm::parse(code, raw)? {
                Some(asm) => Self::InlineAsm(Box::new(asm)),
                None => Self::Other(values),
            },
        })
    }
}

impl Module<'_> {
    /// The global that a value is, if it is one.
    pub(crate) fn as_global(&self, value: ValueId) -> Option<GlobalId> {
        ((value.0 as usize) < self.globals.len()).then_some(GlobalId(value.0))
    }

    /// The module-level constant that a value is; `None` if it is a global.
    pub fn constant(&self, value: ValueId) -> Result<Option<&Constant>> {
        let Some(index) = (value.0 as usize).checked_sub(self.globals.len()) else {
            return Ok(None);
        };
        let constant = self.constants()?.get(index);
        constant.map(Some).ok_or_else(|| Error::corrupt("a constant does not exist"))
    }

    /// The global that an address points into, looking through casts and offsets but not aliases.
    pub fn global_behind(&self, value: ValueId) -> Result<Option<GlobalId>> {
        self.follow_address(value, |value| self.constant(value))
    }

    pub(super) fn follow_address<'c>(
        &self,
        mut value: ValueId,
        look_up: impl Fn(ValueId) -> Result<Option<&'c Constant>>,
    ) -> Result<Option<GlobalId>> {
        for _ in 0..MAX_CHAIN {
            let Some(constant) = look_up(value)? else { return Ok(self.as_global(value)) };
            let Some(base) = constant.kind.base() else { return Ok(None) };
            value = base;
        }
        Err(Error::corrupt("a constant is made from itself"))
    }

    /// The variable, function or ifunc at the end of a chain of aliases; any other global itself.
    pub fn base_object(&self, id: GlobalId) -> Result<Option<GlobalId>> {
        let mut value = id.into();
        for _ in 0..MAX_CHAIN {
            let next = match self.as_global(value).map(|id| (id, self[id].kind)) {
                Some((_, GlobalKind::Alias(aliasee))) => Some(aliasee),
                Some((id, _)) => return Ok(Some(id)),
                None => self.constant(value)?.and_then(|constant| constant.kind.base()),
            };
            let Some(next) = next else { return Ok(None) };
            value = next;
        }
        Err(Error::corrupt("an alias names itself"))
    }

    /// The comdat that a global is in, as an index. An alias is in that of what it names.
    pub fn comdat_of(&self, id: GlobalId) -> Result<Option<u32>> {
        Ok(self.base_object(id)?.and_then(|base| self[base].comdat))
    }

    pub(super) fn constants(&self) -> Result<&[Constant]> {
        let read = || {
            let (mut constants, mut type_id) = (Vec::new(), None);
            self.records(block::CONSTANTS, |record| {
                constants.extend(Constant::parse(record.code, &record.operands, &mut type_id)?);
                Ok(())
            })?;
            Ok(constants)
        };
        cached(&self.constants, read).map(Vec::as_slice)
    }
}
