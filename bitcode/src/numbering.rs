//! The one owner of ids.
//!
//! An edit adds and removes records, and goes on calling things by the ids that they had in the
//! file. It names what it adds with an id from [`Numbering::fresh`]. When all edits are made,
//! [`Numbering::apply`] counts what is left, and rewrites each operand that
//! [`operands`](crate::operands) says is an id.

use crate::codes::{block, metadata, types};
use crate::error::{Error, Result};
use crate::module::Module;
use crate::operands::{Context, PerSpace, Space, Use, is_instruction, is_terminator};
use crate::tree::{Body, Item, Record, Tree};
use crate::write::StringTable;

/// Ids from here on name new things. No file that fits in memory has this many.
const FIRST_FRESH: u32 = 1 << 31;
/// In place of the new id of something that is gone.
const REMOVED: u32 = u32::MAX;

/// The new id for each old one, in one space.
#[derive(Debug, Default)]
struct Map {
    old: Vec<u32>,
    fresh: Vec<u32>,
    /// How many ids are given out.
    count: u32,
    /// Whether any old id has changed or gone.
    moved: bool,
}

impl Map {
    fn get(&self, id: u32) -> Option<u32> {
        match id.checked_sub(FIRST_FRESH) {
            Some(index) => self.fresh.get(index as usize).copied(),
            None => self.old.get(id as usize).copied(),
        }
    }

    fn assign(&mut self, id: u32) {
        let slot = match id.checked_sub(FIRST_FRESH) {
            Some(index) => self.fresh.get_mut(index as usize),
            None => self.old.get_mut(id as usize),
        };
        if let Some(slot) = slot {
            *slot = self.count;
        }
        self.count += 1;
    }

    /// Notes whether the old ids from `first` on are still what they were.
    fn note_moves(&mut self, first: u32) {
        let mut ids = self.old.iter().zip(0..).skip(first as usize);
        self.moved = self.moved || ids.any(|(&new, old)| new != old);
    }
}

/// Gives out ids while a module is edited, and makes them dense again afterwards.
#[derive(Debug, Default)]
pub(crate) struct Numbering {
    maps: PerSpace<Map>,
}

impl Numbering {
    /// Makes `record` define something new, and returns the id by which to refer to it.
    pub(crate) fn fresh(&mut self, space: Space, record: &mut Record<'_>) -> u32 {
        let fresh = &mut self.maps[space].fresh;
        (record.defines, record.id) = (Some(space), FIRST_FRESH + fresh.len() as u32);
        fresh.push(REMOVED);
        record.id
    }

    /// Renumbers a module. It fails if ids move in a space that an unknown record might use.
    pub(crate) fn apply(
        self,
        module: &Module<'_>,
        tree: &mut Tree<'_>,
        strings: &mut StringTable<'_>,
    ) -> Result<()> {
        let mut pass = Pass {
            maps: self.maps,
            module,
            strings,
            globals: tree.records().filter(|r| r.defines == Some(Space::Value)).count() as u32,
            next_value: 0,
            uses: Vec::new(),
            unknown: PerSpace::default(),
            dangling: PerSpace::default(),
        };
        pass.enumerate(tree, PerSpace::default(), 0);
        pass.rewrite(tree)?;
        pass.verdict()
    }
}

struct Pass<'p, 'a, 's> {
    maps: PerSpace<Map>,
    module: &'p Module<'a>,
    strings: &'p mut StringTable<'s>,
    /// How many globals there are now.
    globals: u32,
    /// The new id of the next value, from which relative ids count back.
    next_value: u32,
    uses: Vec<Use>,
    /// The block and code of the first record that might hide ids of each space.
    unknown: PerSpace<Option<(u32, u32)>>,
    /// Whether something refers to an id that does not exist.
    dangling: PerSpace<bool>,
}

impl Pass<'_, '_, '_> {
    /// Gives new ids to what a module or a function defines. Its old ids start at `first`.
    fn enumerate(&mut self, scope: &Tree<'_>, first: PerSpace<u32>, arguments: u32) {
        for space in Space::ALL {
            self.maps[space].old.resize(scope.counts[space] as usize, REMOVED);
        }
        for argument in 0..arguments {
            self.maps[Space::Value].assign(first[Space::Value] + argument);
        }
        self.enumerate_block(scope);
        for space in Space::ALL {
            self.maps[space].note_moves(first[space]);
        }
    }

    fn enumerate_block(&mut self, tree: &Tree<'_>) {
        for item in &tree.items {
            match item {
                Item::Record(record) => {
                    if let Some(space) = record.defines {
                        self.maps[space].assign(record.id);
                    }
                    if tree.id == block::FUNCTION && is_instruction(record.code) {
                        self.maps[Space::Instruction].assign(record.instruction);
                    }
                    // No edit removes a terminator, so blocks keep their order.
                    if tree.id == block::FUNCTION && is_terminator(record.code) {
                        let blocks = &mut self.maps[Space::BasicBlock];
                        blocks.assign(blocks.count);
                    }
                }
                Item::Block(child) if child.body.is_none() => self.enumerate_block(child),
                _ => {}
            }
        }
    }

    fn function(&mut self, tree: &mut Tree<'_>, body: Body) -> Result<()> {
        if Space::ALL.iter().any(|&space| body.first[space] as usize != self.maps[space].old.len())
        {
            return Err(Error::corrupt("the module goes on defining things after a function"));
        }
        let outer = Space::ALL.map(|space| self.maps[space].count);
        self.next_value = self.maps[Space::Value].count + body.arguments;
        self.enumerate(tree, body.first, body.arguments);
        self.rewrite(tree)?;
        for (space, count) in Space::ALL.into_iter().zip(outer) {
            self.maps[space].old.truncate(body.first[space] as usize);
            self.maps[space].count = count;
        }
        Ok(())
    }

    fn rewrite(&mut self, tree: &mut Tree<'_>) -> Result<()> {
        let context = tree.context(self.module.types()?);
        let mut result = Ok(());
        tree.items.retain_mut(|item| match item {
            _ if result.is_err() => true,
            Item::Record(record) => self.record(record, context),
            Item::Block(child) => {
                result = match child.body {
                    Some(body) => self.function(child, body),
                    None => self.rewrite(child),
                };
                !(holds_notes(child.id) && child.items.is_empty())
            }
            Item::Abbreviation(_) => true,
        });
        result
    }

    /// Rewrites a record, and says whether it is still wanted.
    fn record(&mut self, record: &mut Record<'_>, context: Context<'_>) -> bool {
        // Most of a module is debug info, which refers to nothing but other metadata.
        if context.block == block::METADATA
            && !self.maps[Space::Metadata].moved
            && !matches!(record.code, metadata::VALUE | metadata::GLOBAL_ATTACHMENT)
            && context.knows(record.code, &record.operands)
        {
            return true;
        }
        self.uses.clear();
        let coverage = record.uses(context, |found| self.uses.push(found));
        for &space in coverage.hides(context.block, &record.operands) {
            self.unknown[space].get_or_insert((context.block, record.code));
        }
        for index in 0..self.uses.len() {
            let Use { space, id, position, spelling } = self.uses[index];
            let new = match space {
                Space::Name => self.strings.relocate(id, record.get(position + 1)),
                Space::Summary => self.summary_id(id),
                _ => self.maps[space].get(id),
            };
            match new {
                Some(REMOVED) if holds_notes(context.block) => return false,
                Some(REMOVED) | None => self.dangling[space] = true,
                Some(new) => {
                    let operand = &mut record.operands[position];
                    if spelling.decode(*operand, self.next_value) != new {
                        *operand = spelling.encode(new, self.next_value);
                    }
                }
            }
        }
        if (context.block, record.code) == (block::TYPES, types::COUNT) {
            record.set(0, self.maps[Space::Type].count.into());
        }
        self.next_value += u32::from(record.defines == Some(Space::Value));
        true
    }

    fn summary_id(&self, id: u32) -> Option<u32> {
        match id.checked_sub(self.module.globals.len() as u32) {
            Some(beyond) if id < FIRST_FRESH => Some(self.globals + beyond),
            _ => self.maps[Space::Value].get(id),
        }
    }

    fn has_moved(&self, space: Space) -> bool {
        match space {
            Space::Name => self.strings.is_rebuilt(),
            Space::Summary => {
                let old = self.module.globals.len();
                let ids = self.maps[Space::Value].old.iter().take(old);
                self.globals as usize != old || ids.zip(0..).any(|(&new, old)| new != old)
            }
            _ => self.maps[space].moved,
        }
    }

    /// Where nothing has moved, whatever we did not understand is as right as it was.
    fn verdict(&self) -> Result<()> {
        let moved = || Space::ALL.into_iter().filter(|&space| self.has_moved(space));
        if let Some((block, code)) = moved().find_map(|space| self.unknown[space]) {
            return Err(Error::unknown_record(block, code, &self.module.producer));
        }
        if moved().any(|space| self.dangling[space]) {
            return Err(Error::corrupt("a record refers to something that does not exist"));
        }
        Ok(())
    }
}

/// Whether a block's records are only notes on other things, and go when those do.
fn holds_notes(block: u32) -> bool {
    matches!(block, block::USE_LISTS | block::VALUE_NAMES | block::ATTACHMENTS)
}
