//! What is known of the machine at one point of a block.

use std::collections::BTreeMap;
use std::rc::Rc;

use asmlens_targets::effects::{Bank, Flags, Reg};
use smallvec::SmallVec;

use super::taint::Taint;
use super::term::{Lane, Lanes, Terms};
use crate::{ByteMask, NodeId};

/// More than this means a loop that pushes.
const MAX_STACK_DEPTHS: usize = 3;

/// A value, and for each of its bytes whether it is undefined.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value {
    pub lanes: Lanes,
    pub taint: SmallVec<[Taint; 8]>,
}

impl Value {
    pub(super) fn new(lanes: Lanes, taint: Taint) -> Self {
        Self { taint: SmallVec::from_elem(taint, lanes.len()), lanes }
    }

    pub(super) fn worst_taint(&self) -> Taint {
        self.taint.iter().copied().max().unwrap_or_default()
    }

    /// Cuts it to `width` bytes, or pads it with `fill`.
    pub(super) fn resized(mut self, width: usize, fill: Lane) -> Self {
        self.lanes.resize(width, fill);
        self.taint.resize(width, Taint::NONE);
        self
    }
}

/// A change of a register or flag, and the instruction that makes it. Of two, the lesser is the better to report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Change {
    pub kind: ChangeKind,
    pub node: NodeId,
}

/// How a node changes a register, from the surest to the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    Direct,
    /// By the convention of system calls.
    System,
    /// By a copy that may have brought its first value back.
    Reloaded,
    /// For some of the functions that its inputs select, as with `encls`.
    ByLeaf,
    /// Along with its whole bank.
    Wholesale,
    /// Through the function that it calls.
    Callee,
}

/// The better of two changes.
pub(super) fn blame(old: Option<Change>, new: Option<Change>) -> Option<Change> {
    old.into_iter().chain(new).min()
}

/// One register.
#[derive(Clone, Debug, PartialEq)]
pub struct RegisterState {
    pub value: Value,
    /// The bytes that some path has not written.
    pub unwritten: ByteMask,
    /// Why it may differ from its first value; `None` if it does not.
    pub change: Option<Change>,
    /// The last node to write it, on some path.
    pub last_write: Option<NodeId>,
}

/// What a copy of the flags remembers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct SavedFlags {
    /// The flags that were copied with their first values.
    pub intact: Flags,
    /// A mask of the condition registers that were.
    pub intact_fields: u32,
    pub direction_set: bool,
}

/// One flag.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FlagState {
    pub taint: Taint,
    /// Whether some path has left it unwritten, or undefined.
    pub unwritten: bool,
    /// Why it may differ from its first value; for the direction flag, why it may be set.
    pub change: Option<Change>,
}

/// The bytes that every path has stored at a known address.
pub(super) type Stored = BTreeMap<(Lane, i64), (Lane, Taint)>;

/// The registers, flags and memory. Cloning shares what has not changed.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub cells: Vec<Rc<RegisterState>>,
    pub flags: [FlagState; Flags::COUNT],
    pub(super) stored: Rc<Stored>,
    /// How many more values the x87 stack holds than on entry, if that is known.
    pub x87_depth: Option<i32>,
    /// Each distance that the stack pointer may be from its first value, if they are few.
    pub stack_depths: Option<SmallVec<[i64; MAX_STACK_DEPTHS]>>,
}

impl State {
    /// Widens the state to cover `other` too, and says whether that changed it.
    pub(super) fn join(&mut self, other: &Self, terms: &mut Terms) -> bool {
        let mut changed = false;
        for (own, other) in self.cells.iter_mut().zip(&other.cells) {
            if Rc::ptr_eq(own, other) || own == other {
                continue;
            }
            let taints = own.value.taint.iter().zip(&other.value.taint);
            let joined = RegisterState {
                value: Value {
                    lanes: terms.join(&own.value.lanes, &other.value.lanes),
                    taint: taints.map(|(a, b)| *a.max(b)).collect(),
                },
                unwritten: own.unwritten | other.unwritten,
                change: blame(own.change, other.change),
                last_write: own.last_write.max(other.last_write),
            };
            if joined != **own {
                // Which instruction to report is not worth another iteration.
                changed |= joined.value != own.value || joined.unwritten != own.unwritten;
                *own = Rc::new(joined);
            }
        }
        for (own, other) in self.flags.iter_mut().zip(&other.flags) {
            let essence = |flag: &FlagState| (flag.taint, flag.unwritten, flag.change.is_some());
            let before = essence(own);
            own.taint = own.taint.max(other.taint);
            own.unwritten |= other.unwritten;
            own.change = blame(own.change, other.change);
            changed |= essence(own) != before;
        }
        if self.x87_depth != other.x87_depth {
            changed |= self.x87_depth.take().is_some();
        }
        if self.stack_depths != other.stack_depths {
            let both = self.stack_depths.clone().zip(other.stack_depths.as_ref());
            let joined = both.and_then(|(mut depths, others)| {
                depths.extend_from_slice(others);
                depths.sort_unstable();
                depths.dedup();
                (depths.len() <= MAX_STACK_DEPTHS).then_some(depths)
            });
            changed |= std::mem::replace(&mut self.stack_depths, joined) != self.stack_depths;
        }
        changed | self.join_stored(&other.stored)
    }

    fn join_stored(&mut self, other: &Rc<Stored>) -> bool {
        if Rc::ptr_eq(&self.stored, other) || self.stored == *other {
            return false;
        }
        let in_both = |(key, &(lane, taint)): (&(Lane, i64), &(Lane, Taint))| {
            let &(other_lane, other_taint) = other.get(key)?;
            let lane = if lane == other_lane { lane } else { Lane::UNKNOWN };
            Some((*key, (lane, taint.max(other_taint))))
        };
        let joined: Stored = self.stored.iter().filter_map(in_both).collect();
        let changed = joined != *self.stored;
        if changed {
            self.stored = Rc::new(joined);
        }
        changed
    }

    /// What `reg` was called on entry: the x87 stack renumbers its registers as it moves.
    pub fn resolve(&self, mut reg: Reg) -> Option<Reg> {
        if reg.bank == Bank::X87 {
            reg.number = (i32::from(reg.number) - self.x87_depth?).rem_euclid(8) as u8;
        }
        Some(reg)
    }

    /// The flag that `flag`, a set of one, names.
    pub fn flag(&self, flag: Flags) -> FlagState {
        flag.iter().next().map(|(index, _)| self.flags[index]).unwrap_or_default()
    }

    /// Takes everything to be written and defined, as it may be by code that we cannot see.
    pub(super) fn excuse(&mut self) {
        self.excuse_cells(0..self.cells.len());
    }

    /// Takes the flags and some registers to be written and defined.
    pub(super) fn excuse_cells(&mut self, indices: impl Iterator<Item = usize>) {
        for index in indices {
            let cell = &mut self.cells[index];
            if cell.unwritten != 0 || cell.value.worst_taint().is_some() {
                let cell = Rc::make_mut(cell);
                cell.unwritten = 0;
                cell.value.taint.fill(Taint::NONE);
            }
        }
        for flag in &mut self.flags {
            (flag.taint, flag.unwritten) = (Taint::NONE, false);
        }
    }
}
