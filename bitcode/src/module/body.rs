//! One function's body, decoded on demand, and the globals that code and data refer to.

use super::{Constant, GlobalId, GlobalKind, Module, ValueId};
use crate::bitstream::Block;
use crate::codes::{block, function};
use crate::error::{Error, Result};
use crate::operands::{Call, Context, Coverage, Space, is_debug_note};
use crate::tree::{Decoder, Record, Tree};
use std::collections::HashSet;

/// One mention of a global.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reference {
    /// The global that is mentioned.
    pub global: GlobalId,
    /// Whether it is called directly; otherwise its address is used.
    pub is_call: bool,
}

pub(super) struct FunctionBody<'m, 'a> {
    pub(super) module: &'m Module<'a>,
    pub(super) tree: Tree<'a>,
    pub(super) context: Context<'m>,
    constants: Vec<Constant>,
    first_constant: u32,
}

impl FunctionBody<'_, '_> {
    /// The constant, of the module or of the function, that a value is.
    pub(super) fn constant(&self, value: ValueId) -> Option<&Constant> {
        match value.0.checked_sub(self.first_constant) {
            Some(index) => self.constants.get(index as usize),
            None => {
                let index = (value.0 as usize).checked_sub(self.module.globals.len())?;
                self.module.constants().ok()?.get(index)
            }
        }
    }

    /// The values that a record uses, with their positions in it.
    pub(super) fn values(&self, record: &Record<'_>) -> Result<Vec<(usize, ValueId)>> {
        let mut values = Vec::new();
        let coverage = record.uses(self.context, |found| {
            if found.space == Space::Value {
                values.push((found.position, ValueId(found.id)));
            }
        });
        // An unknown instruction may define a value, and so move all later ones.
        if coverage == Coverage::Unknown {
            return Err(Error::unknown_record(block::FUNCTION, record.code, &self.module.producer));
        }
        Ok(values)
    }
}

impl<'a> Module<'a> {
    /// The globals that a function's instructions, a variable's initialiser, an alias or an ifunc
    /// mention, in order. Debug info does not count.
    ///
    /// There is one entry for each use, except that a constant expression is entered only once.
    pub fn references(&self, id: GlobalId) -> Result<Vec<Reference>> {
        let body = self.body(id, 0)?;
        let mut roots = Vec::new();
        roots.extend(
            match self[id].kind {
                GlobalKind::Variable(variable) => variable.initializer,
                GlobalKind::Function(function) => function.personality,
                GlobalKind::Alias(target) | GlobalKind::IFunc(target) => Some(target),
            }
            .map(|value| (value, false)),
        );
        if let Some(body) = &body {
            let is_code = |code| !is_debug_note(code) && code != function::BLOCK_ADDRESS_USERS;
            for record in body.tree.records().filter(|record| is_code(record.code)) {
                let callee = Call::parse(record.code, &record.operands).map(|call| call.callee);
                let values = body.values(record)?.into_iter();
                roots.extend(values.map(|(position, value)| (value, Some(position) == callee)));
            }
        }

        let (mut references, mut seen) = (Vec::new(), HashSet::new());
        roots.reverse();
        while let Some((value, is_call)) = roots.pop() {
            let constant = match &body {
                Some(body) => body.constant(value),
                None => self.constant(value)?,
            };
            if let Some(global) = self.as_global(value) {
                references.push(Reference { global, is_call });
            } else if let Some(constant) = constant.filter(|_| seen.insert(value)) {
                roots.extend(constant.kind.operands().rev().map(|value| (value, false)));
            }
        }
        Ok(references)
    }

    /// The function whose body is this block.
    pub(crate) fn function_at(&self, block: Block) -> Option<GlobalId> {
        let index = self.bodies.binary_search_by_key(&block.start, |(_, body)| body.start).ok()?;
        Some(self.bodies[index].0)
    }

    /// Decodes a function. Its own metadata is numbered from `first_metadata`.
    pub(super) fn body(
        &self,
        id: GlobalId,
        first_metadata: u32,
    ) -> Result<Option<FunctionBody<'_, 'a>>> {
        let Ok(index) = self.bodies.binary_search_by_key(&id, |&(function, _)| function) else {
            return Ok(None);
        };
        let module_values = (self.globals.len() + self.constants()?.len()) as u32;
        let mut decoder = Decoder::new(self)?;
        decoder.counts[Space::Value] = module_values;
        decoder.counts[Space::Metadata] = first_metadata;
        let tree = decoder.decode(self.bodies[index].1)?;
        let (mut constants, mut type_id) = (Vec::new(), None);
        for record in tree.records_in(block::CONSTANTS) {
            constants.extend(Constant::parse(record.code, &record.operands, &mut type_id)?);
        }
        let first_constant = module_values + tree.body.map_or(0, |body| body.arguments);
        let context = tree.context(self.types()?);
        Ok(Some(FunctionBody { module: self, tree, context, constants, first_constant }))
    }
}
