//! Which types, attribute lists, constants and metadata something still refers to.

use crate::codes::{block, constant};
use crate::error::Result;
use crate::module::Module;
use crate::operands::{Context, PerSpace, Space};
use crate::tree::{Item, Record, Tree};

/// Whether each id of a module, or of one function, is in use.
#[derive(Debug, Default)]
pub(super) struct Live {
    first: PerSpace<u32>,
    marks: PerSpace<Vec<bool>>,
}

impl Live {
    pub(super) fn contains(&self, space: Space, id: u32) -> bool {
        let index = id.checked_sub(self.first[space]);
        index.and_then(|index| self.marks[space].get(index as usize)).is_none_or(|&mark| mark)
    }
}

/// The module's marks, then those of each function in order.
pub(super) fn analyse(module: &Module<'_>, tree: &Tree<'_>) -> Result<(Live, Vec<Live>)> {
    let context = tree.context(module.types()?);
    let mut marker = Marker { context, slots: PerSpace::default(), pending: Vec::new() };
    marker.mark_scope(tree);
    let mut functions = Vec::new();
    for function in tree.children() {
        if let Some(body) = function.body {
            marker.mark_scope(function);
            functions.push(marker.take(body.first));
        }
    }
    Ok((marker.take(PerSpace::default()), functions))
}

/// Whether the definitions in a block exist only for the sake of what refers to them.
pub(super) fn is_table(block: u32) -> bool {
    matches!(block, block::TYPES | block::ATTRIBUTE_LISTS | block::CONSTANTS | block::METADATA)
}

#[derive(Clone, Copy)]
enum Slot<'t, 'a> {
    Live,
    /// A table's entry that nothing has referred to yet, with its type if it is a constant.
    Unmarked {
        block: u32,
        record: &'t Record<'a>,
        type_id: Option<u32>,
    },
}

struct Marker<'t, 'a> {
    context: Context<'t>,
    slots: PerSpace<Vec<Slot<'t, 'a>>>,
    pending: Vec<(Space, u32)>,
}

impl<'t, 'a> Marker<'t, 'a> {
    fn mark_scope(&mut self, scope: &'t Tree<'a>) {
        for space in Space::ALL {
            self.slots[space].resize(scope.counts[space] as usize, Slot::Live);
        }
        self.visit(scope);
        while let Some((space, id)) = self.pending.pop() {
            let Some(slot) = self.slots[space].get_mut(id as usize) else { continue };
            if let Slot::Unmarked { block, record, type_id } = std::mem::replace(slot, Slot::Live) {
                self.pending.extend(type_id.map(|id| (Space::Type, id)));
                self.follow(block, record);
            }
        }
    }

    /// Files the entries of tables, and follows every other record.
    fn visit(&mut self, tree: &'t Tree<'a>) {
        let mut type_id = None;
        for item in &tree.items {
            match item {
                Item::Record(record) => match record.defines.filter(|_| is_table(tree.id)) {
                    Some(space) => {
                        if let Some(slot) = self.slots[space].get_mut(record.id as usize) {
                            *slot = Slot::Unmarked { block: tree.id, record, type_id };
                        }
                    }
                    None if (tree.id, record.code) == (block::CONSTANTS, constant::SET_TYPE) => {
                        type_id = Some(record.get(0) as u32);
                    }
                    None => self.follow(tree.id, record),
                },
                // The order of a value's uses is no use of it.
                Item::Block(child) if child.body.is_none() && child.id != block::USE_LISTS => {
                    self.visit(child);
                }
                _ => {}
            }
        }
    }

    fn follow(&mut self, block: u32, record: &Record<'_>) {
        record.uses(Context { block, ..self.context }, |found| {
            self.pending.push((found.space, found.id));
        });
    }

    /// Ends the scope whose ids start at `first`.
    fn take(&mut self, first: PerSpace<u32>) -> Live {
        let mut marks = PerSpace::<Vec<bool>>::default();
        for space in Space::ALL {
            let slots = &mut self.slots[space];
            let own = slots.drain(slots.len().min(first[space] as usize)..);
            marks[space] = own.map(|slot| matches!(slot, Slot::Live)).collect();
        }
        Live { first, marks }
    }
}
