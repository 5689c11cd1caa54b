//! What the analysis found out, for the rules to judge.

use asmlens_targets::effects::{MemoryAccess, Reg, Slice};
use asmlens_targets::mc::Symbol;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::state::{RegisterState, State, Value};
use super::taint::{Taint, TaintSource, Taints};
use super::term::{Lanes, Offset, Pointer, Root, Terms, unknown};
use super::{Change, Role};
use crate::{ByteMask, ControlFlowGraph, NodeId, NodeMap, TableEdge};

/// A way out of the block.
#[derive(Debug)]
pub struct Exit {
    pub kind: ExitKind,
    pub node: NodeId,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExitKind {
    /// Past the last instruction.
    End,
    /// To one of the environment's labels.
    Label(Symbol),
    Return,
    /// To a symbol outside the block, or to a computed address.
    Jump(Option<Symbol>),
}

/// One access to memory.
#[derive(Debug)]
pub struct MemoryUse {
    pub node: NodeId,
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
pub struct Use {
    pub node: NodeId,
    pub cause: TaintSource,
    pub kind: UseKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UseKind {
    /// It decides an address, a branch or a side effect.
    Decisive,
    /// It goes to memory outside the stack.
    Stored,
}

/// A call to code outside the block.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub node: NodeId,
    /// The symbol, or the input's register, that holds the address.
    pub callee: Option<Root>,
    /// Where the stack pointer is before it, from where it began, if that is exact.
    pub stack_depth: Option<i64>,
}

/// An instruction that gives a register its first value back.
#[derive(Clone, Copy, Debug)]
pub struct Restoration {
    pub reg: Reg,
    pub node: NodeId,
    /// What it undoes.
    pub change: Change,
}

#[derive(Debug, Default)]
pub struct Facts {
    /// The register of each of a state's cells, in order.
    pub registers: Vec<Reg>,
    pub entry: State,
    pub exits: Vec<Exit>,
    pub memory_uses: Vec<MemoryUse>,
    pub uses: Vec<Use>,
    pub calls: Vec<Call>,
    pub restorations: Vec<Restoration>,
    /// The edges that control can take, those of indirect jumps, returns and tables included.
    pub graph: ControlFlowGraph,
    pub table_edges: FxHashMap<NodeId, Vec<TableEdge>>,
    /// Whether some path leads from each node back to the code around the block.
    pub leaves: NodeMap<bool>,
    /// The first instruction that fills the x87 stack the most, and how many more values than on
    /// entry it then holds.
    pub x87_peak: Option<(NodeId, i32)>,
    /// The role of each of the registers.
    pub(super) roles: Vec<Role>,
    /// Whether the block stores to more places than are followed.
    pub(super) forgets_stores: bool,
    /// What the block has written through, up to the node that is being recorded.
    pub(super) written_roots: FxHashSet<Root>,
    pub(super) stack_cell: usize,
    pub(super) terms: Terms,
    pub(super) taints: Taints,
}

impl Facts {
    pub(super) fn index(&self, reg: Reg) -> Option<usize> {
        self.registers.binary_search(&reg).ok()
    }

    /// The cell that holds `reg`, wherever the x87 stack has moved it.
    pub(super) fn cell_index(&self, state: &State, reg: Reg) -> Option<usize> {
        self.index(state.resolve(reg)?)
    }

    pub(super) fn role(&self, reg: Reg) -> Role {
        self.index(reg).map_or(Role::None, |index| self.roles[index])
    }

    pub fn read(&self, state: &State, slice: Slice) -> Value {
        let (start, width) = (usize::from(slice.start / 8), usize::from(slice.bits.div_ceil(8)));
        let whole = self.cell_index(state, slice.reg).map(|index| &state.cells[index].value);
        let part = |all: &Value| {
            let bytes = start..start + width;
            let (lanes, taint) = (all.lanes.get(bytes.clone())?, all.taint.get(bytes)?);
            Some(Value { lanes: Lanes::from_slice(lanes), taint: SmallVec::from_slice(taint) })
        };
        whole.and_then(part).unwrap_or_else(|| Value::new(unknown(width), Taint::NONE))
    }

    pub fn cell<'a>(&self, state: &'a State, reg: Reg) -> Option<&'a RegisterState> {
        Some(&state.cells[self.index(reg)?])
    }

    /// The bytes of `reg` that may not hold their first value.
    pub fn changed(&self, state: &State, reg: Reg) -> ByteMask {
        let Some(index) = self.index(reg) else { return 0 };
        let (now, first) = (&state.cells[index].value.lanes, &self.entry.cells[index].value.lanes);
        if now == first {
            return 0;
        }
        let differing = now.iter().zip(first).enumerate().filter(|(_, (now, first))| now != first);
        differing.fold(0, |mask, (byte, _)| mask | 1 << byte)
    }

    /// Why the worst of these bytes of a register is undefined.
    pub fn undefined(&self, cell: &RegisterState, bytes: ByteMask) -> Option<TaintSource> {
        let taints = cell.value.taint.iter().enumerate();
        let chosen = taints.filter(|(byte, _)| bytes >> byte & 1 != 0).map(|(_, taint)| *taint);
        self.taints.cause(chosen.max()?)
    }

    /// Why a flag is undefined.
    pub fn undefined_flag(&self, state: &State, index: usize) -> Option<TaintSource> {
        self.taints.cause(state.flags[index].taint)
    }

    /// How far the stack pointer is from its first value; `None` if it is on another stack.
    pub fn stack_offset(&self, state: &State) -> Option<Offset> {
        let sum = self.terms.as_sum(&state.cells[self.stack_cell].value.lanes);
        let pointer = self.terms.pointer(&sum);
        self.is_on_stack(&pointer).then_some(pointer.offset)
    }

    /// The symbols whose addresses are in registers or memory.
    pub(super) fn symbols_held(&self, state: &State) -> Vec<Symbol> {
        let firsts = state.cells.iter().filter_map(|cell| cell.value.lanes.first().copied());
        let lanes = firsts.chain(state.stored.values().map(|stored| stored.0));
        let mut symbols: Vec<_> = lanes
            .filter_map(|lane| match self.terms.root_of(lane)? {
                Root::Symbol(symbol) => Some(symbol),
                Root::Register(_) => None,
            })
            .collect();
        symbols.dedup();
        symbols
    }

    pub fn is_on_stack(&self, pointer: &Pointer) -> bool {
        pointer.roots.contains(&Root::Register(self.registers[self.stack_cell]))
    }

    /// How many of `size` bytes from `root` every path to `state` has written, if that is known.
    pub fn stored_bytes(&self, state: &State, root: Root, size: u64) -> Option<u64> {
        let width = self.entry.cells[self.stack_cell].value.lanes.len();
        let base = self.terms.find_root(root, width).filter(|_| !self.forgets_stores)?;
        Some(state.stored.range((base, 0)..(base, size as i64)).count() as u64)
    }
}
