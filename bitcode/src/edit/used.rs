//! Appending to `llvm.compiler.used`.

use crate::codes::{block, constant, module as code, types};
use crate::error::{Error, ErrorKind, Result};
use crate::module::{COMPILER_USED, ConstantKind, Fields, GlobalId, Linkage, Module, Type};
use crate::numbering::Numbering;
use crate::operands::Space;
use crate::tree::{Item, Record, Tree};
use crate::write::StringTable;
use std::collections::{BTreeSet, HashMap};

const SECTION: &[u8] = b"llvm.metadata";
const APPENDING: u64 = 2;
/// In a variable's flags: its type operand is that of its contents, and not of its address.
const EXPLICIT_TYPE: u64 = 1 << 1;
const BIT_CAST: u64 = 11;
const ADDRESS_SPACE_CAST: u64 = 12;

/// Appends `members`, making the list if need be. Returns the list's id, if there are any.
pub(super) fn append(
    module: &Module<'_>,
    tree: &mut Tree<'_>,
    numbering: &mut Numbering,
    strings: &mut StringTable<'_>,
    members: &BTreeSet<GlobalId>,
) -> Result<Option<u32>> {
    if members.is_empty() {
        return Ok(None);
    }
    let old = module.find_global(COMPILER_USED);
    let (address_space, mut items) = match old {
        Some(list) => existing_items(module, list)?,
        None => (0, Vec::new()),
    };
    let mut builder = Builder::new(tree, numbering);
    let item_type = builder.generic_pointer(address_space);
    for &member in members {
        let global = &module[member];
        let pointer = match !builder.has_typed_pointers && global.address_space == address_space {
            true => item_type,
            false => builder.pointer(global.value_type.0.into(), global.address_space),
        };
        let cast =
            if global.address_space == address_space { BIT_CAST } else { ADDRESS_SPACE_CAST };
        items.push(match pointer == item_type {
            true => member.0.into(),
            false => builder.constant(item_type, constant::CAST, [cast, pointer, member.0.into()]),
        });
    }
    let array_type = builder.type_id(types::ARRAY, &[items.len() as u64, item_type]);
    let array = builder.constant(array_type, constant::AGGREGATE, items);
    builder.finish(tree)?;

    let Some(list) = old else {
        let (name, length) = (strings.add(COMPILER_USED), COMPILER_USED.len() as u64);
        let operands = [name, length, array_type, EXPLICIT_TYPE, array + 1, APPENDING, 0];
        return Ok(Some(add_variable(module, tree, numbering, &operands)));
    };
    let is_list = |record: &&mut Record<'_>| record.code == code::VARIABLE && record.id == list.0;
    if let Some(record) = tree.records_mut().find(is_list) {
        record.set(Fields::TYPE, array_type);
        record.set(Fields::TARGET, array + 1);
    }
    Ok(Some(list.0))
}

/// The address space of an existing list's pointers, and the pointers.
fn existing_items(module: &Module<'_>, list: GlobalId) -> Result<(u32, Vec<u64>)> {
    let odd = || ErrorKind::InvalidEdit("llvm.compiler.used is not an appending array of pointers");
    let (types, list) = (module.types()?, &module[list]);
    let variable = list.variable().filter(|_| list.linkage == Linkage::Appending);
    let (Some(variable), Type::Array { item, .. }) = (variable, types.get(list.value_type)?) else {
        return Err(odd().into());
    };
    let Type::Pointer { address_space, .. } = *types.get(*item)? else { return Err(odd().into()) };
    let array = variable.initializer.map(|value| module.constant(value)).transpose()?.flatten();
    let items = match array.map(|array| &array.kind) {
        Some(ConstantKind::Aggregate(items)) => items.iter().map(|item| item.0.into()).collect(),
        _ => Vec::new(),
    };
    Ok((address_space, items))
}

/// Declares a variable in the metadata section, after the other variables.
fn add_variable(
    module: &Module<'_>,
    tree: &mut Tree<'_>,
    numbering: &mut Numbering,
    before_section: &[u64],
) -> u32 {
    let is_global =
        |item: &Item<'_>| matches!(item, Item::Record(r) if Fields::of(r.code).is_some());
    let first_global = tree.items.iter().position(is_global).unwrap_or(tree.items.len());
    let last =
        tree.last_record(|record| matches!(record.code, code::VARIABLE | code::SECTION_NAME));
    let place = last.map_or(first_global, |last| first_global.max(last + 1));

    let section = module.sections.iter().position(|name| name == SECTION);
    let section_id = section.unwrap_or(module.sections.len()) as u64;
    let mut variable = Record::new(code::VARIABLE, [before_section, &[section_id + 1]].concat());
    let id = numbering.fresh(Space::Value, &mut variable);
    let name = section.is_none().then(|| Record::of_bytes(code::SECTION_NAME, SECTION));
    tree.items.splice(place..place, name.into_iter().chain([variable]).map(Item::Record));
    id
}

/// Collects new types and constants for the ends of the module's tables.
struct Builder<'n> {
    numbering: &'n mut Numbering,
    /// The integer, pointer and array types, old and new.
    known_types: HashMap<(u32, Box<[u64]>), u32>,
    /// Up to LLVM 14, each pointer's type says what it points to.
    has_typed_pointers: bool,
    types: Vec<Record<'static>>,
    constants: Vec<Record<'static>>,
    constant_type: Option<u64>,
}

impl<'n> Builder<'n> {
    fn new(tree: &Tree<'_>, numbering: &'n mut Numbering) -> Self {
        use types::{ARRAY, INTEGER, POINTER, TYPED_POINTER};
        let known_types: HashMap<_, _> = (tree.records_in(block::TYPES))
            .filter(|record| matches!(record.code, INTEGER | POINTER | TYPED_POINTER | ARRAY))
            .map(|record| ((record.code, record.operands.clone()), record.id))
            .collect();
        let has_typed_pointers = !known_types.keys().any(|(code, _)| *code == POINTER);
        let (types, constants, constant_type) = Default::default();
        Self { numbering, known_types, has_typed_pointers, types, constants, constant_type }
    }

    fn type_id(&mut self, code: u32, operands: &[u64]) -> u64 {
        let id = self.known_types.entry((code, operands.into())).or_insert_with(|| {
            let mut record = Record::new(code, operands);
            let id = self.numbering.fresh(Space::Type, &mut record);
            self.types.push(record);
            id
        });
        (*id).into()
    }

    fn pointer(&mut self, pointee: u64, address_space: u32) -> u64 {
        match self.has_typed_pointers {
            true => self.type_id(types::TYPED_POINTER, &[pointee, address_space.into()]),
            false => self.type_id(types::POINTER, &[address_space.into()]),
        }
    }

    /// `ptr` or `i8*`.
    fn generic_pointer(&mut self, address_space: u32) -> u64 {
        let byte = if self.has_typed_pointers { self.type_id(types::INTEGER, &[8]) } else { 0 };
        self.pointer(byte, address_space)
    }

    fn constant(&mut self, type_id: u64, code: u32, operands: impl Into<Box<[u64]>>) -> u64 {
        if self.constant_type.replace(type_id) != Some(type_id) {
            self.constants.push(Record::new(constant::SET_TYPE, [type_id]));
        }
        let mut record = Record::new(code, operands);
        let id = self.numbering.fresh(Space::Value, &mut record);
        self.constants.push(record);
        id.into()
    }

    fn finish(self, tree: &mut Tree<'_>) -> Result<()> {
        if !tree.children().any(|child| child.id == block::CONSTANTS) {
            // The constants go after the globals and the record that follows them.
            let last = tree.last_record(|record| {
                Fields::of(record.code).is_some() || record.code == code::VALUE_NAMES_OFFSET
            });
            let constants = Item::Block(Box::new(Tree::new(block::CONSTANTS)));
            tree.items.insert(last.map_or(0, |last| last + 1), constants);
        }
        for (id, records) in [(block::TYPES, self.types), (block::CONSTANTS, self.constants)] {
            let table = tree.blocks_mut(id).last();
            let table = table.ok_or_else(|| Error::corrupt("the module has no type table"))?;
            table.items.extend(records.into_iter().map(Item::Record));
        }
        Ok(())
    }
}
