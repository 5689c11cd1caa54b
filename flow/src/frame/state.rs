//! What each register and each word of the stack holds, in terms of the function's entry.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

use asmlens_targets::convention::CallingConvention;
use asmlens_targets::effects::{Bank, Effects, Machine, Reg, RegSet, Slice, TargetMachine};

use super::held::Held;
use super::registers::Registers;

/// The most stack words that are followed in one frame.
pub(super) const MAX_SLOTS: usize = 128;

/// The general registers, the words of those that hold floating-point values, and any others.
pub(crate) const CELLS: usize = 96;

/// A set of cells, with a bit for each.
pub(crate) type Cells = u128;

/// The cells of a set, in order.
pub(crate) fn cells_in(mut set: Cells) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros())?;
        set &= set - 1;
        Some(lowest as usize)
    })
}

/// How a CPU's registers are divided into cells of one word.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// The bytes in a general register, which on x32 are more than a pointer's.
    pub word: i32,
    pub stack: usize,
    pub link: Option<usize>,
    /// The cells whose first values a C function must put back, and the link register.
    pub precious: Cells,
    pub toc: Option<usize>,
    bank: Bank,
    /// The cells to a register of `bank`. No convention preserves more than 128 bits of one.
    lanes: usize,
    /// The registers of further banks that are preserved, or hold addresses of code. Each has one
    /// cell, for its lowest word.
    others: [RegSet; 3],
}

/// The first cell of those further banks.
const FIRST_OTHER: usize = 64;

impl Layout {
    pub(crate) fn new(machine: &TargetMachine) -> Self {
        let stack = machine.stack_pointer();
        let convention = CallingConvention::new(machine, "C");
        let preserved = convention.iter().flat_map(|it| &it.abi.preserved);
        let has_floats = preserved.clone().any(|it| it.reg.bank == Bank::Float);
        let (bank, bits) = if has_floats { (Bank::Float, 64) } else { (Bank::Vector, 128) };
        let link = machine.link_register();
        let others = [Bank::Special, Bank::Condition, Bank::Vector].map(|other| {
            let kept = preserved.clone().filter(|it| it.reg.bank == other && other != bank);
            let mask = kept.fold(0, |mask, it| mask | 1 << it.reg.number);
            // Where the link register is a special one, so are those that indirect jumps go through.
            RegSet::new(other, if link.is_some_and(|it| it.bank == other) { 0b11 } else { mask })
        });
        let has_others = others.iter().any(|it| it.mask != 0);
        let mut layout = Self {
            word: (stack.bits / 8).into(),
            stack: stack.reg.number.into(),
            link: None,
            toc: machine.registers().quirks.toc_pointer.map(usize::from),
            others,
            precious: 0,
            bank,
            lanes: if has_others { 1 } else { (bits / stack.bits).into() },
        };
        layout.link = link.and_then(|it| layout.cell(it));
        layout.precious = layout.set_of(preserved) | layout.link.map_or(0, |it| 1 << it);
        layout
    }

    /// The cell of a register's lowest word.
    pub(crate) fn cell(&self, reg: Reg) -> Option<usize> {
        self.cells(reg.low(8)).next()
    }

    /// The cell in which a call leaves its return address, unless that goes on the stack.
    pub(crate) fn link_of(&self, call: &Effects) -> Option<usize> {
        let written = call.writes.first().and_then(|it| self.cell(it.slice.reg));
        self.link.map(|usual| written.unwrap_or(usual))
    }

    fn other_registers(&self) -> impl Iterator<Item = Reg> {
        self.others.into_iter().flat_map(RegSet::iter)
    }

    /// The cells that `slice` overlaps.
    #[inline]
    pub(crate) fn cells(&self, slice: Slice) -> Range<usize> {
        let number = usize::from(slice.reg.number);
        if slice.reg.bank == Bank::General { number..number + 1 } else { self.other_cells(slice) }
    }

    fn other_cells(&self, slice: Slice) -> Range<usize> {
        let (number, bits) = (usize::from(slice.reg.number), 8 * self.word as usize);
        if slice.reg.bank != self.bank {
            let index = self.other_registers().position(|it| it == slice.reg);
            return index.map_or(0..0, |it| FIRST_OTHER + it..FIRST_OTHER + it + 1);
        }
        let first = 32 + number * self.lanes;
        if first >= CELLS {
            return 0..0;
        }
        let end = usize::from(slice.start + slice.bits).div_ceil(bits).min(self.lanes);
        first + (usize::from(slice.start) / bits).min(end)..first + end
    }

    /// The first cell of `slice`, and how many it fills, if it starts where a cell does.
    #[inline]
    pub(crate) fn whole_cells(&self, slice: Slice) -> Range<usize> {
        let (cells, bits) = (self.cells(slice), 8 * self.word as u16);
        if slice.reg.bank == Bank::General {
            return cells.start..cells.start + usize::from(slice.start == 0 && slice.bits >= bits);
        }
        if slice.reg.bank == Bank::Condition {
            return cells;
        }
        let is_aligned =
            slice.start == 0 || slice.reg.bank == self.bank && slice.start.is_multiple_of(bits);
        let count = if is_aligned { usize::from(slice.bits / bits) } else { 0 };
        cells.start..cells.end.min(cells.start + count)
    }

    pub(crate) fn set_of<'a>(&self, slices: impl IntoIterator<Item = &'a Slice>) -> Cells {
        slices.into_iter().flat_map(|it| self.cells(*it)).fold(0, |all, cell| all | 1 << cell)
    }

    /// The bits that a cell stands for.
    pub(crate) fn slice(&self, cell: usize) -> Slice {
        let bits = 8 * self.word as u16;
        let other = cell.checked_sub(FIRST_OTHER).and_then(|it| self.other_registers().nth(it));
        match cell.checked_sub(32) {
            _ if let Some(reg) = other => reg.low(bits),
            None => Reg::new(Bank::General, cell as u8).low(bits),
            Some(index) => Reg::new(self.bank, (index / self.lanes) as u8)
                .slice((index % self.lanes) as u16 * bits, bits),
        }
    }

    /// Where the stack pointer is on entry, from the frame address.
    pub(crate) fn entry_depth(&self) -> i32 {
        if self.link.is_some() { 0 } else { -self.word }
    }
}

/// A word of the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Slot {
    Frame(i32),
    Dynamic(i32),
    /// At this displacement from an index. Only an earlier stack pointer is followed there.
    Indexed(i32),
}

impl Slot {
    pub(crate) fn plus(self, by: i32) -> Self {
        match self {
            Self::Frame(at) => Self::Frame(at.saturating_add(by)),
            Self::Dynamic(at) => Self::Dynamic(at.saturating_add(by)),
            Self::Indexed(at) => Self::Indexed(at.saturating_add(by)),
        }
    }
}

/// How the stack pointer came to be [`Held::Dynamic`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Move {
    /// It was aligned to this, or else lowered.
    Lowered(u32),
    /// It stayed on the same stack, and is a multiple of this.
    Lost(u32),
    /// It went to another stack.
    Switched,
}

/// Counts the stack words in the states that a solver keeps, which are most of its memory.
#[derive(Default)]
pub(crate) struct SlotCount {
    total: usize,
    /// Neighbouring states mostly share theirs.
    last: Rc<Vec<(Slot, Held)>>,
}

impl SlotCount {
    /// The most: 200 MB.
    const LIMIT: usize = 5_000_000;

    pub(crate) fn is_over_limit(&self) -> bool {
        self.total > Self::LIMIT
    }

    pub(crate) fn add(&mut self, values: &FrameValues) {
        if !Rc::ptr_eq(&self.last, &values.slots) {
            self.total += values.slots.len();
            self.last.clone_from(&values.slots);
        }
    }
}

/// The values between two instructions.
#[derive(Clone, Debug, PartialEq)]
pub struct FrameValues {
    /// By cell: the general registers come first.
    pub registers: Registers,
    /// The words of the stack that hold something worth following, in order.
    pub(crate) slots: Rc<Vec<(Slot, Held)>>,
    /// The cells whose first values have been put where they are not followed.
    pub(crate) escaped: Cells,
    pub(crate) last_move: Move,
}

impl FrameValues {
    /// These registers, with nothing on the stack.
    pub(super) fn new(registers: Registers) -> Self {
        Self { registers, slots: Rc::default(), escaped: 0, last_move: Move::Lowered(1) }
    }

    pub(crate) fn on_entry(layout: &Layout) -> Self {
        let mut registers = Registers::from_fn(|cell| Held::Caller(cell as u8, 0));
        registers.set(layout.stack, Held::Frame(layout.entry_depth()));
        Self::new(registers)
    }

    /// The words that are followed in the frame, by offset from its address.
    pub fn spills(&self) -> impl Iterator<Item = (i32, Held)> {
        self.slots.iter().filter_map(|&(slot, held)| match slot {
            Slot::Frame(at) => Some((at, held)),
            _ => None,
        })
    }

    pub fn spill(&self, offset: i32) -> Option<Held> {
        self.stored(Slot::Frame(offset))
    }

    fn stored(&self, slot: Slot) -> Option<Held> {
        self.slots.binary_search_by_key(&slot, |it| it.0).ok().map(|index| self.slots[index].1)
    }

    /// What a word holds that is not in the list.
    fn unlisted(slot: Slot, layout: &Layout) -> Held {
        match slot {
            Slot::Frame(at) if at >= layout.entry_depth() => Held::Stacked(at),
            _ => Held::Other,
        }
    }

    pub(crate) fn load(&self, slot: Slot, layout: &Layout) -> Held {
        match self.stored(slot).unwrap_or_else(|| Self::unlisted(slot, layout)) {
            // An escaped value may be anywhere.
            Held::Other if self.escaped != 0 || matches!(slot, Slot::Indexed(_)) => Held::Loaded,
            held => held,
        }
    }

    /// Forgets the words that overlap the `size` bytes at `slot`.
    pub(crate) fn overwrite(&mut self, slot: Slot, size: i32, layout: &Layout) {
        let covered = slot.plus(1 - layout.word)..slot.plus(size);
        let [start, end] =
            [covered.start, covered.end].map(|at| self.slots.partition_point(|it| it.0 < at));
        if start < end {
            Rc::make_mut(&mut self.slots).drain(start..end);
        }
    }

    pub(crate) fn store(&mut self, slot: Slot, held: Held, layout: &Layout) {
        self.overwrite(slot, layout.word, layout);
        let is_dull =
            matches!(held, Held::Other | Held::Loaded | Held::Constant(_) | Held::Clobbered(_));
        if is_dull && Self::unlisted(slot, layout) == Held::Other {
            return;
        }
        if self.slots.len() >= MAX_SLOTS {
            return self.escape(held);
        }
        let index = self.slots.partition_point(|it| it.0 < slot);
        Rc::make_mut(&mut self.slots).insert(index, (slot, held));
    }

    /// Notes that `held` has been put where it is not followed.
    pub(crate) fn escape(&mut self, held: Held) {
        if let Held::Caller(cell, 0) = held {
            self.escaped |= 1 << cell;
        }
    }

    /// Sets the stack pointer. If that moves it by an unknown amount, it does so as `how` says.
    pub(crate) fn set_stack_pointer(&mut self, held: Held, how: Move, layout: &Layout) {
        if matches!(held, Held::Frame(_) | Held::Uneven(..) | Held::Dynamic(_)) {
            self.registers.set(layout.stack, held);
            return;
        }
        let was_dynamic = matches!(self.registers[layout.stack], Held::Dynamic(_));
        self.last_move = match (self.last_move, how) {
            (Move::Switched, _) if was_dynamic => Move::Switched,
            (Move::Lost(_), Move::Lowered(alignment)) if was_dynamic => Move::Lost(alignment),
            _ => how,
        };
        self.forget_dynamic();
        self.registers.set(layout.stack, Held::Dynamic(0));
    }

    fn forget_dynamic(&mut self) {
        let is_dynamic = |held| matches!(held, Held::Dynamic(_));
        for cell in 0..CELLS {
            if is_dynamic(self.registers[cell]) {
                self.registers.set(cell, Held::OnStack(1));
            }
        }
        let slots = Rc::make_mut(&mut self.slots);
        slots.iter_mut().filter(|it| is_dynamic(it.1)).for_each(|it| it.1 = Held::OnStack(1));
        let lost: Vec<_> = slots.extract_if(.., |it| matches!(it.0, Slot::Dynamic(_))).collect();
        lost.into_iter().for_each(|it| self.escape(it.1));
    }

    /// Widens the values to cover `other` too, and says whether that changed them.
    pub(crate) fn join(&mut self, other: &Self, layout: &Layout) -> bool {
        let (before, mut other) = (self.clone(), Cow::Borrowed(other));
        let (own, its) = (self.registers[layout.stack], other.registers[layout.stack]);
        let moves = [(own, self.last_move), (its, other.last_move)];
        let mut moves =
            moves.into_iter().filter(|it| matches!(it.0, Held::Dynamic(_))).map(|it| it.1);
        if let Some(first) = moves.next() {
            let second = moves.next();
            self.last_move = match first.max(second.unwrap_or(first)) {
                _ if own == its && second == Some(first) => first,
                Move::Lowered(_) => Move::Lowered(1),
                Move::Lost(_) => Move::Lost(1),
                Move::Switched => Move::Switched,
            };
            // The offset that came first stands for both, so that what follows stays as it is.
            if own != its {
                let joined = if matches!(own, Held::Dynamic(_)) { own } else { Held::Dynamic(0) };
                for values in [&mut *self, other.to_mut()] {
                    values.forget_dynamic();
                    values.registers.set(layout.stack, joined);
                }
            }
        }
        self.registers.merge(&other.registers, |cell, own, other| match own.join(other) {
            // Only the stack pointer's bounds are worth the further rounds.
            Held::Uneven(..) if cell != layout.stack => Held::OnStack(1),
            held => held,
        });
        if self.slots != other.slots {
            let mut slots: Vec<Slot> =
                self.slots.iter().chain(&*other.slots).map(|it| it.0).collect();
            slots.sort_unstable();
            slots.dedup();
            let at =
                |values: &Self, slot| values.stored(slot).unwrap_or(Self::unlisted(slot, layout));
            let joined =
                slots.into_iter().map(|slot| (slot, at(self, slot).join(at(&other, slot))));
            self.slots =
                Rc::new(joined.filter(|it| it.1 != Self::unlisted(it.0, layout)).collect());
        }
        self.escaped |= other.escaped;
        *self != before
    }

    /// Keeps only what `other` agrees on, and says whether anything was lost.
    pub(super) fn intersect(&mut self, other: &Self) -> bool {
        self.registers.merge(&other.registers, |_, _, _| Held::Unknown)
            | (self.slots != other.slots
                && self.keep_slots(|(slot, held)| other.stored(slot) == Some(held)))
    }

    /// Forgets the words that `is_kept` refuses, and says whether there were any.
    pub(super) fn keep_slots(&mut self, is_kept: impl Fn((Slot, Held)) -> bool) -> bool {
        let loses = !self.slots.iter().all(|&it| is_kept(it));
        if loses {
            Rc::make_mut(&mut self.slots).retain(|&it| is_kept(it));
        }
        loses
    }
}
