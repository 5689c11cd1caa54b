//! Keeps track of offsets, as far as they can be known without laying out the code.

use std::cell::OnceCell;

use asmlens_mc::{Context, Instruction, Position, SectionId};
use rustc_hash::FxHashMap;

use crate::Dialect;

/// How many instructions of unstated size a distance can reach back over.
const REMEMBERED: usize = 256;

/// A section and a subsection of it.
pub(crate) type Place = (SectionId, u32);

/// An instruction whose size nobody has asked for yet, and the fragment that it ended.
#[derive(Debug)]
struct Link {
    before: Position,
    after: u32,
    instruction: Instruction,
    /// Whether any operand is an expression tree, and so has memory to free.
    has_trees: bool,
    size: OnceCell<Option<u8>>,
}

#[derive(Debug, Default)]
pub(crate) struct Layout {
    last_fragment: u32,
    /// Where each place that is not current was left.
    left_at: FxHashMap<Place, Position>,
    /// Indexed by the following fragment's number, modulo [`REMEMBERED`].
    links: Vec<Option<Link>>,
}

impl Layout {
    /// Moves on by `size` bytes, or by an unknown number.
    #[inline]
    pub(crate) fn advance(&mut self, context: &mut Context, size: Option<u64>) {
        let position = context.position();
        context.set_position(match size {
            Some(size) => Position { offset: position.offset.wrapping_add(size), ..position },
            None => self.new_fragment(position.section),
        });
    }

    /// Moves past an instruction that can be measured later, and takes it in exchange for an old one.
    #[inline]
    pub(crate) fn defer(
        &mut self,
        context: &mut Context,
        instruction: &mut Instruction,
        has_trees: bool,
    ) {
        let before = context.position();
        self.advance(context, None);
        let (after, slot) = (self.last_fragment, self.last_fragment as usize % REMEMBERED);
        if slot >= self.links.len() {
            self.links.resize_with(slot + 1, || None);
        }
        let link = self.links[slot].get_or_insert_with(|| Link {
            before,
            after,
            instruction: Instruction::default(),
            has_trees: false,
            size: OnceCell::new(),
        });
        // Looking through operands that left the cache long ago would be a tenth of the run.
        if !std::mem::replace(&mut link.has_trees, has_trees) {
            link.instruction.operands.drain(..).for_each(std::mem::forget);
        }
        (link.before, link.after, link.size) = (before, after, OnceCell::new());
        std::mem::swap(&mut link.instruction, instruction);
    }

    #[inline]
    pub(crate) fn new_fragment(&mut self, section: SectionId) -> Position {
        self.last_fragment = self.last_fragment.wrapping_add(1);
        Position { section, fragment: self.last_fragment, offset: 0 }
    }

    /// Makes `place` current, where it was left.
    pub(crate) fn enter(&mut self, context: &mut Context, place: Place) {
        let current = (context.current_section(), context.current_subsection());
        self.left_at.insert(current, context.position());
        let known = self.left_at.get(&place).copied();
        context.set_position(known.unwrap_or_else(|| self.new_fragment(place.0)));
        context.set_subsection(place.1);
    }

    /// The distance between two fragments that only measurable instructions part.
    pub(crate) fn distance(
        &self,
        from: Position,
        to: Position,
        dialect: &Dialect,
        context: &Context,
    ) -> Option<i64> {
        if to.fragment < from.fragment {
            return self.distance(to, from, dialect, context).map(i64::wrapping_neg);
        }
        let measure = dialect.measure?;
        let chain = || {
            let links = std::iter::successors(self.link_to(to), |it| self.link_to(it.before));
            links.take_while(|link| link.after > from.fragment)
        };
        // Measuring is slow to start, and the size of a whole function is seldom to be had.
        let first = chain().take_while(|link| !(dialect.is_relaxable)(&link.instruction)).last()?;
        if first.before.fragment != from.fragment {
            return None;
        }
        let distance = chain().try_fold(to.offset.wrapping_sub(from.offset), |distance, link| {
            let size = (*link.size.get_or_init(|| measure(&link.instruction, context)))?;
            Some(distance.wrapping_add(link.before.offset).wrapping_add(size.into()))
        });
        distance.map(u64::cast_signed)
    }

    /// The instruction just before the fragment of `position`, if it is remembered.
    fn link_to(&self, position: Position) -> Option<&Link> {
        let link = self.links.get(position.fragment as usize % REMEMBERED)?.as_ref();
        link.filter(|it| it.after == position.fragment && it.before.fragment < it.after)
    }
}
