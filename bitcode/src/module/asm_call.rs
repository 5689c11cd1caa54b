//! Each call of inline asm, with everything that the IR says about it.

use super::body::FunctionBody;
use super::metadata::Metadata;
use super::{
    AttributeKind, AttributeSet, AttributesId, ConstantKind, GlobalId, InlineAsm, Module,
    SourceLocation, Type, TypeId, ValueId,
};
use crate::codes::function;
use crate::error::Result;
use crate::operands::{Call, is_debug_note, is_instruction};
use crate::tree::Record;
use std::collections::HashMap;

/// A `call`, `invoke` or `callbr` of inline asm.
///
/// The attributes of the function around it are `module.attributes(function.attributes)`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct AsmCall {
    /// The function that it is in.
    pub function: GlobalId,
    /// The template, constraints and flags.
    pub asm: InlineAsm,
    /// One for each direct output (`=` without `*`), in order.
    pub results: Vec<AsmResult>,
    /// One for each indirect output and each input, in order.
    pub arguments: Vec<AsmArgument>,
    /// How many labels an `asm goto` may jump to.
    pub labels: usize,
    /// The call's own attributes.
    pub attributes: Option<AttributesId>,
    /// What those attributes allow the asm to do to the program's memory.
    pub memory: MemoryAccess,
    /// Whether control never goes on: the call is `noreturn`, or `unreachable` follows it.
    pub never_returns: bool,
    /// Where it is in the source, then each call that it was inlined into. Needs debug info.
    pub locations: Vec<SourceLocation>,
}

/// A value that asm produces.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct AsmResult {
    /// Its type.
    pub type_id: TypeId,
    /// Whether any instruction takes it.
    pub is_used: bool,
}

/// A value that asm is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct AsmArgument {
    /// Its type.
    pub type_id: TypeId,
    /// What it points to: its `elementtype`, or a typed pointer's target.
    pub element_type: Option<TypeId>,
    /// Its number; two arguments with one number are the same value.
    pub id: ValueId,
    /// What is known of it.
    pub value: ArgumentValue,
}

/// What is known of an argument before the program runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArgumentValue {
    /// Nothing.
    Computed,
    /// An integer, sign-extended. A null pointer is 0.
    Integer(i64),
    /// The address of a global, or one inside it.
    Global(GlobalId),
    /// The address of a basic block: up to LLVM 14, how `asm goto` gets its labels.
    Label,
    /// `undef` or `poison`.
    Undefined,
    /// Some other constant.
    Constant,
}

/// Access to memory that the program can reach.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryAccess {
    /// Whether it may be read.
    pub reads: bool,
    /// Whether it may be written.
    pub writes: bool,
}

impl MemoryAccess {
    /// Two bits for each kind of memory; the second kind is what the program cannot reach.
    const INACCESSIBLE: u64 = 0b1100;

    fn of(attributes: AttributeSet<'_>) -> Self {
        if let Some(effects) = attributes.integer(AttributeKind::MEMORY) {
            // The top byte is the version of the encoding.
            let effects = effects & u64::from(u32::MAX) & !Self::INACCESSIBLE;
            return Self { reads: effects & 0x5555_5555 != 0, writes: effects & 0xAAAA_AAAA != 0 };
        }
        let none = attributes.has(AttributeKind::READ_NONE)
            || attributes.has(AttributeKind::INACCESSIBLE_MEMORY_ONLY);
        Self {
            reads: !none && !attributes.has(AttributeKind::WRITE_ONLY),
            writes: !none && !attributes.has(AttributeKind::READ_ONLY),
        }
    }
}

impl Module<'_> {
    /// Every call of inline asm, in order. Only the functions that have one are decoded.
    pub fn asm_calls(&self) -> Result<Vec<AsmCall>> {
        let mut functions: Vec<_> = self.inline_asm()?.iter().map(|found| found.function).collect();
        functions.dedup();
        let mut calls = Vec::new();
        for function in functions {
            let Some(body) = self.body_with_metadata(function)? else { continue };
            let finder = Finder {
                function,
                metadata: body.metadata()?,
                uses: body.result_uses()?,
                body: &body,
            };
            finder.find(&mut calls)?;
        }
        Ok(calls)
    }
}

impl FunctionBody<'_, '_> {
    /// For each value that is used: the members that are taken from it, or `None` for all of it.
    fn result_uses(&self) -> Result<HashMap<ValueId, Vec<Option<u64>>>> {
        let mut uses: HashMap<_, Vec<_>> = HashMap::new();
        for record in self.tree.records().filter(|record| !is_debug_note(record.code)) {
            for (_, value) in self.values(record)? {
                let is_member = record.code == function::EXTRACT_VALUE && value.0 < record.id;
                uses.entry(value).or_default().push(is_member.then(|| record.get(1)));
            }
        }
        Ok(uses)
    }

    fn argument_value(&self, value: ValueId) -> Result<ArgumentValue> {
        let base = self.module.follow_address(value, |value| Ok(self.constant(value)))?;
        let kind = self.constant(value).map(|constant| &constant.kind);
        Ok(match (base, kind) {
            (Some(global), _) => ArgumentValue::Global(global),
            (_, None) => ArgumentValue::Computed,
            (_, Some(ConstantKind::Null)) => ArgumentValue::Integer(0),
            (_, Some(ConstantKind::Integer(integer))) => ArgumentValue::Integer(*integer),
            (_, Some(ConstantKind::Undefined)) => ArgumentValue::Undefined,
            (_, Some(ConstantKind::BlockAddress(_))) => ArgumentValue::Label,
            (_, Some(_)) => ArgumentValue::Constant,
        })
    }
}

struct Finder<'b, 'm, 'a> {
    function: GlobalId,
    body: &'b FunctionBody<'m, 'a>,
    metadata: Metadata<'b, 'a>,
    uses: HashMap<ValueId, Vec<Option<u64>>>,
}

impl Finder<'_, '_, '_> {
    fn find(&self, calls: &mut Vec<AsmCall>) -> Result<()> {
        // A call's location, and the instruction after it, come later in the block.
        let mut open: Option<AsmCall> = None;
        let (mut location, mut in_same_block) = (None, false);
        for record in self.body.tree.records() {
            match record.code {
                function::LOCATION | function::LOCATION_AGAIN => {
                    location = (record.code == function::LOCATION).then_some(record).or(location);
                    if let (Some(call), Some(location)) = (&mut open, location) {
                        call.locations = self.metadata.locations(location);
                    }
                }
                code if is_instruction(code) => {
                    if let Some(mut call) = open.take() {
                        call.never_returns |= in_same_block && code == function::UNREACHABLE;
                        calls.push(call);
                    }
                    open = self.call(record)?;
                    in_same_block = code == function::CALL;
                }
                _ => {}
            }
        }
        calls.extend(open);
        Ok(())
    }

    fn call(&self, record: &Record<'_>) -> Result<Option<AsmCall>> {
        let Some(call) = Call::parse(record.code, &record.operands) else { return Ok(None) };
        let callee = self.body.constant(ValueId(call.target(&record.operands, record.id)));
        let Some(ConstantKind::InlineAsm(asm)) = callee.map(|callee| &callee.kind) else {
            return Ok(None);
        };
        let types = self.body.context.types;
        let (result, parameters, _) = types.signature(call.signature)?;
        let attributes_id = record.optional(0).map(AttributesId);
        let attributes = self.body.module.attributes(attributes_id)?;

        let mut arguments = Vec::new();
        for (&type_id, &(_, id)) in parameters.iter().zip(self.body.values(record)?.iter().skip(1))
        {
            let stated = attributes.parameter(arguments.len()).type_of(AttributeKind::ELEMENT_TYPE);
            let element_type = match types.get(type_id)? {
                Type::Pointer { pointee, .. } => stated.or(*pointee),
                _ => None,
            };
            let value = self.body.argument_value(id)?;
            arguments.push(AsmArgument { type_id, element_type, id, value });
        }

        let uses = self.uses.get(&ValueId(record.id)).map_or(&[][..], Vec::as_slice);
        let results = match types.get(result)? {
            Type::Void => Vec::new(),
            Type::Struct { fields, .. } => (fields.iter().zip(0..))
                .map(|(&type_id, index)| AsmResult {
                    type_id,
                    is_used: uses.contains(&None) || uses.contains(&Some(index)),
                })
                .collect(),
            _ => vec![AsmResult { type_id: result, is_used: !uses.is_empty() }],
        };
        Ok(Some(AsmCall {
            function: self.function,
            asm: InlineAsm::clone(asm),
            results,
            arguments,
            labels: if record.code == function::CALL_BRANCH { record.get(3) as usize } else { 0 },
            attributes: attributes_id,
            memory: MemoryAccess::of(attributes.function()),
            never_returns: attributes.function().has(AttributeKind::NO_RETURN),
            locations: Vec::new(),
        }))
    }
}
