//! What the analysis found out, for the rules to judge.

use std::collections::BTreeMap;

use asmlens_targets::effects::{MemoryAccess, Reg};
use asmlens_targets::mc::Symbol;
use rustc_hash::FxHashSet;

use super::Culprit;
use super::state::{Cell, State};
use super::taint::{Cause, Taints};
use super::value::{Offset, Pointer, Root, Values};
use crate::operands::ByteMask;

/// A way out of the block.
#[derive(Debug)]
pub(crate) struct Exit {
    pub kind: ExitKind,
    pub step: usize,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ExitKind {
    /// Past the last instruction.
    End,
    /// To the label that is this operand.
    Label(usize),
    Return,
    /// To a symbol outside the block, or to a computed address.
    Jump(Option<Symbol>),
}

/// One access to memory.
#[derive(Debug)]
pub(crate) struct Touch {
    pub step: usize,
    pub access: MemoryAccess,
    pub pointer: Pointer,
    /// Whether the block has written these bytes on every path here.
    pub was_stored: bool,
    /// Whether an earlier instruction writes somewhere through the same pointer.
    pub may_be_stored: bool,
    /// Whether it writes back what it read, as `lock or $0` does.
    pub is_idle: bool,
    /// Whether the stack pointer has left its place.
    pub stack_has_moved: bool,
}

/// A place where an undefined value matters.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    pub step: usize,
    pub cause: Cause,
    pub kind: UseKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum UseKind {
    /// It decides an address, a branch or a side effect.
    Decisive,
    /// It goes to memory outside the stack.
    Stored,
}

/// A call to code outside the block.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Call {
    pub step: usize,
    /// The symbol, or the input's register, that holds the address.
    pub callee: Option<Root>,
}

/// An input is needed while some other register holds a new value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Overlap {
    /// The step that needs the input.
    pub step: usize,
    /// The step that changed the register.
    pub culprit: Culprit,
    /// Whether the input's register still holds the input.
    pub input_is_intact: bool,
    /// Whether the step reads the input, and does not only put it back.
    pub is_read: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Facts {
    /// The register of each of a state's cells, in order.
    pub registers: Vec<Reg>,
    pub entry: State,
    pub exits: Vec<Exit>,
    pub touches: Vec<Touch>,
    pub uses: Vec<Use>,
    pub calls: Vec<Call>,
    /// By the input operand and the other register.
    pub overlaps: BTreeMap<(usize, Reg), Overlap>,
    /// The steps that give a register its first value back, each with the step that had changed it.
    pub restorations: Vec<(Reg, usize, Culprit)>,
    /// Whether the block stores to more places than are followed.
    pub(super) forgets_stores: bool,
    /// What the block has written through, up to the step that is being recorded.
    pub(super) written_roots: FxHashSet<Root>,
    pub(super) stack_cell: usize,
    pub(super) values: Values,
    pub(super) taints: Taints,
    /// Each as the step that it leads to, and the one that it comes from.
    pub(super) edges: Vec<(usize, usize)>,
    leaves: Vec<bool>,
}

impl Facts {
    pub(super) fn index(&self, reg: Reg) -> Option<usize> {
        self.registers.binary_search(&reg).ok()
    }

    pub(crate) fn cell<'a>(&self, state: &'a State, reg: Reg) -> Option<&'a Cell> {
        Some(&state.cells[self.index(reg)?])
    }

    /// The bytes of `reg` that may not hold their first value.
    pub(crate) fn changed(&self, state: &State, reg: Reg) -> ByteMask {
        let Some(index) = self.index(reg) else { return 0 };
        let (now, first) =
            (&state.cells[index].contents.value, &self.entry.cells[index].contents.value);
        if now == first {
            return 0;
        }
        let differing = now.iter().zip(first).enumerate().filter(|(_, (now, first))| now != first);
        differing.fold(0, |mask, (byte, _)| mask | 1 << byte)
    }

    /// Why the worst of these bytes of a register is undefined.
    pub(crate) fn undefined(&self, cell: &Cell, bytes: ByteMask) -> Option<Cause> {
        let taints = cell.contents.taint.iter().enumerate();
        let chosen = taints.filter(|(byte, _)| bytes >> byte & 1 != 0).map(|(_, taint)| *taint);
        self.taints.cause(chosen.max()?)
    }

    /// Why a flag is undefined.
    pub(crate) fn undefined_flag(&self, state: &State, index: usize) -> Option<Cause> {
        self.taints.cause(state.flags[index].taint)
    }

    /// How far the stack pointer is from its first value; `None` if it is on another stack.
    pub(crate) fn stack_offset(&self, state: &State) -> Option<Offset> {
        let sum = self.values.as_sum(&state.cells[self.stack_cell].contents.value);
        let pointer = self.values.pointer(&sum);
        self.is_on_stack(&pointer).then_some(pointer.offset)
    }

    pub(crate) fn is_on_stack(&self, pointer: &Pointer) -> bool {
        pointer.roots.contains(&Root::Register(self.registers[self.stack_cell]))
    }

    /// How many of `size` bytes from `root` every path to `state` has written, if that is known.
    pub(crate) fn stored_bytes(&self, state: &State, root: Root, size: u64) -> Option<u64> {
        let width = self.entry.cells[self.stack_cell].contents.value.len();
        let base = self.values.find_root(root, width).filter(|_| !self.forgets_stores)?;
        Some(state.stored.range((base, 0)..(base, size as i64)).count() as u64)
    }

    /// The steps from which control comes to `step`.
    pub(crate) fn predecessors(&self, step: usize) -> impl Iterator<Item = usize> {
        let first = self.edges.partition_point(|&(to, _)| to < step);
        self.edges[first..].iter().take_while(move |(to, _)| *to == step).map(|&(_, from)| from)
    }

    /// Whether some path leads from `step` back to the compiler's code.
    pub(crate) fn leaves(&self, step: usize) -> bool {
        self.leaves[step]
    }

    pub(super) fn mark_leaving(&mut self, steps: usize) {
        self.edges.sort_unstable();
        let mut leaves = vec![false; steps];
        let exits = self.exits.iter().filter(|exit| !matches!(exit.kind, ExitKind::Jump(_)));
        let mut pending: Vec<usize> = exits.map(|exit| exit.step).collect();
        while let Some(step) = pending.pop() {
            if !std::mem::replace(&mut leaves[step], true) {
                pending.extend(self.predecessors(step));
            }
        }
        self.leaves = leaves;
    }
}
