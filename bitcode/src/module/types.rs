//! The type table.

use super::{Module, cached, leading, text};
use crate::codes::{block, types as code};
use crate::error::{Error, Result};

/// An index into a module's [`Types`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(pub(crate) u32);

/// An IR type.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// No value.
    Void,
    /// An integer of this many bits.
    Integer(u32),
    /// A floating-point number of this many bits.
    Float(u32),
    /// An address.
    Pointer {
        /// What it points to; `None` for the opaque pointers of LLVM 15 and later.
        pointee: Option<TypeId>,
        /// Where it points.
        address_space: u32,
    },
    /// Items in memory.
    Array {
        /// How many.
        length: u64,
        /// Their type.
        item: TypeId,
    },
    /// Lanes of a register.
    Vector {
        /// How many, or for a scalable vector the least number.
        length: u64,
        /// Their type.
        item: TypeId,
        /// Whether the hardware multiplies the length.
        scalable: bool,
    },
    /// A structure, or several results of one call.
    Struct {
        /// Its name, or nothing.
        name: String,
        /// Whether it has no padding.
        packed: bool,
        /// The members.
        fields: Vec<TypeId>,
    },
    /// A function's signature.
    Function {
        /// What it returns.
        result: TypeId,
        /// Its fixed parameters.
        parameters: Vec<TypeId>,
        /// Whether it takes more.
        variadic: bool,
    },
    /// A basic block.
    Label,
    /// Metadata, as an argument of an intrinsic.
    Metadata,
    /// The MMX register type of LLVM 19 and before.
    X86Mmx,
    /// A type with no known layout: an opaque structure, a token, a target's own, or a newer kind.
    Opaque,
}

/// A module's types.
#[derive(Debug, Default)]
pub struct Types(Vec<Type>);

impl Types {
    /// The type with this id.
    pub fn get(&self, id: TypeId) -> Result<&Type> {
        self.0.get(id.0 as usize).ok_or_else(|| Error::corrupt("a type does not exist"))
    }

    /// The result type, the fixed parameters, and whether there may be more.
    pub(crate) fn signature(&self, id: TypeId) -> Result<(TypeId, &[TypeId], bool)> {
        match self.get(id)? {
            Type::Function { result, parameters, variadic } => Ok((*result, parameters, *variadic)),
            _ => Err(Error::corrupt("a function or call lacks a function type")),
        }
    }
}

impl Module<'_> {
    /// The type table.
    pub fn types(&self) -> Result<&Types> {
        cached(&self.types, || {
            let mut types = Vec::new();
            let mut name = String::new();
            self.records(block::TYPES, |record| {
                match record.code {
                    code::COUNT => {}
                    code::NAME => name = text(&record.operands),
                    code => types.push(parse(code, &record.operands, std::mem::take(&mut name))?),
                }
                Ok(())
            })?;
            Ok(Types(types))
        })
    }
}

fn parse(code: u32, operands: &[u64], name: String) -> Result<Type> {
    let id = |raw: u64| TypeId(raw as u32);
    let ids = |from: usize| operands[from..].iter().copied().map(id).collect();
    Ok(match code {
        code::VOID => Type::Void,
        code::HALF | code::BFLOAT => Type::Float(16),
        code::FLOAT => Type::Float(32),
        code::DOUBLE => Type::Float(64),
        code::X86_FP80 => Type::Float(80),
        code::FP128 | code::PPC_FP128 => Type::Float(128),
        code::LABEL => Type::Label,
        code::METADATA => Type::Metadata,
        code::X86_MMX => Type::X86Mmx,
        code::INTEGER => Type::Integer(leading::<1>(operands)?[0] as u32),
        code::POINTER => {
            Type::Pointer { pointee: None, address_space: leading::<1>(operands)?[0] as u32 }
        }
        code::TYPED_POINTER => Type::Pointer {
            pointee: Some(id(leading::<1>(operands)?[0])),
            address_space: operands.get(1).map_or(0, |&space| space as u32),
        },
        code::ARRAY => {
            let [length, item] = leading(operands)?;
            Type::Array { length, item: id(item) }
        }
        code::VECTOR => {
            let [length, item] = leading(operands)?;
            Type::Vector { length, item: id(item), scalable: operands.get(2) == Some(&1) }
        }
        code::STRUCT | code::NAMED_STRUCT => {
            let [packed] = leading(operands)?;
            Type::Struct { name, packed: packed != 0, fields: ids(1) }
        }
        code::FUNCTION => {
            let [variadic, result] = leading(operands)?;
            Type::Function { result: id(result), parameters: ids(2), variadic: variadic != 0 }
        }
        _ => Type::Opaque,
    })
}
