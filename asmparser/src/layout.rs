//! Keeps track of offsets, as far as they can be known without laying out the code.

use std::cell::OnceCell;

use asmlens_mc::{Context, Instruction, Position, SectionId};
use rustc_hash::FxHashMap;

use crate::Dialect;

/// How many instructions of unstated size a distance can reach back over.
const REMEMBERED: usize = 256;

/// A section and a subsection of it.
pub(crate) type Subsection = (SectionId, u32);

/// An instruction whose size nobody has asked for yet, and the fragment that it ended.
#[derive(Debug)]
struct UnsizedInstruction {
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
    left_at: FxHashMap<Subsection, Position>,
    /// Indexed by the following fragment's number, modulo [`REMEMBERED`].
    links: Vec<Option<UnsizedInstruction>>,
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

    /// Moves past an instruction that can be measured later, and swaps it into a ring buffer.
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
        let link = self.links[slot].get_or_insert_with(|| UnsizedInstruction {
            before,
            after,
            instruction: Instruction::default(),
            has_trees: false,
            size: OnceCell::new(),
        });
        // Dropping operands one by one would miss the CPU's cache, and cost a tenth of the run.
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
    pub(crate) fn enter(&mut self, context: &mut Context, place: Subsection) {
        let current = (context.current_section(), context.current_subsection());
        self.left_at.insert(current, context.position());
        let known = self.left_at.get(&place).copied();
        context.set_position(known.unwrap_or_else(|| self.new_fragment(place.0)));
        context.set_subsection(place.1);
    }

    /// The distance between two fragments with only measurable instructions between them.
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
        // Encoding is slow, so first rule out any instruction whose size depends on layout.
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
    fn link_to(&self, position: Position) -> Option<&UnsizedInstruction> {
        let link = self.links.get(position.fragment as usize % REMEMBERED)?.as_ref();
        link.filter(|it| it.after == position.fragment && it.before.fragment < it.after)
    }
}
