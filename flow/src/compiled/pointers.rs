//! The address that each instruction of a function uses, as some unknown value plus a number.

use std::convert::Infallible;

use asmlens_targets::effects::{
    Address, Bank, Effects, Flow, Machine, Operation, Place, Reg, Slice, Source, When,
};
use asmlens_targets::mc::Symbol;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Compiled;
use crate::{Domain, NodeId, Solver};

/// The most nodes of a function that are followed. Each join point keeps a kilobyte.
const MAX_NODES: usize = 200_000;

/// A value that is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Root {
    None,
    /// What a register holds after a node.
    At(NodeId, u8),
    /// An entry of a table that never changes.
    Pool(Symbol, i64),
}

/// A value, as `root + symbol + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    root: Root,
    symbol: Option<Symbol>,
    offset: i64,
}

impl Pointer {
    fn new(root: Root) -> Self {
        Self { root, symbol: None, offset: 0 }
    }

    #[must_use]
    pub fn plus(self, bytes: i64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }

    /// How many bytes it lies above `other`, if that is certain.
    pub fn minus(self, other: Self) -> Option<i64> {
        let is_related = (self.root, self.symbol) == (other.root, other.symbol);
        is_related.then(|| self.offset.wrapping_sub(other.offset))
    }
}

/// An access to memory, or an address that is put in a register.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    pub node: NodeId,
    /// Without any index.
    pub at: Pointer,
    /// `None` if it is only near `at`.
    pub size: Option<u32>,
    pub reads: bool,
    pub writes: bool,
}

impl Reference {
    /// Whether the two surely share a byte.
    pub fn overlaps(&self, other: &Self) -> bool {
        let sizes = self.size.zip(other.size).map(|(own, its)| (i64::from(own), i64::from(its)));
        let distance = self.at.minus(other.at).zip(sizes);
        distance.is_some_and(|(distance, (own, its))| -own < distance && distance < its)
    }
}

type Registers = [Pointer; 32];

/// What is known of the addresses in one function.
#[derive(Default)]
pub struct Pointers {
    entry: Option<NodeId>,
    references: FxHashMap<NodeId, Vec<Reference>>,
    /// The stack pointer before each node that is reached.
    stack: FxHashMap<NodeId, Pointer>,
    /// The instructions that put in a register what it holds already.
    redundant: FxHashSet<NodeId>,
    /// The registers at the start of each region, and before each call.
    registers: FxHashMap<NodeId, Registers>,
}

impl Pointers {
    /// Follows a function. `None` if it is too long.
    pub fn new(compiled: &Compiled, function: usize) -> Option<Self> {
        let entry = compiled.functions[function].nodes.start;
        let mut domain =
            Forward { compiled, function, found: Self { entry: Some(entry), ..Self::default() } };
        let mut solver = Solver::default();
        compiled.nodes_of(function).nth(MAX_NODES).is_none().then_some(())?;
        let start = |id| std::array::from_fn(|it| Pointer::new(Root::At(id, it as u8)));
        solver.add(&mut domain, entry, (entry, start(entry)));
        let Ok(()) = solver.solve(&mut domain);
        Some(domain.found)
    }

    pub fn at(&self, id: NodeId) -> &[Reference] {
        self.references.get(&id).map_or(&[], Vec::as_slice)
    }

    /// Whether an instruction seems to put in a general register what that holds already.
    pub fn is_redundant(&self, id: NodeId) -> bool {
        self.redundant.contains(&id)
    }

    /// The register in which the function was given the value that `reg` has at the start of a region.
    pub fn argument_in(&self, start: NodeId, reg: Reg) -> Option<Reg> {
        let value = self.registers.get(&start).filter(|_| reg.bank == Bank::General)?
            [usize::from(reg.number)];
        match value.root {
            Root::At(id, number @ ..32)
                if Some(id) == self.entry && value == Pointer::new(value.root) =>
            {
                Some(Reg::new(Bank::General, number))
            }
            _ => None,
        }
    }

    /// Whether nothing suggests that two general registers hold the same value at a call.
    pub(crate) fn are_unrelated(&self, call: NodeId, one: Reg, other: Reg) -> bool {
        let values =
            self.registers.get(&call).map(|all| [one, other].map(|it| all[usize::from(it.number)]));
        let are_given =
            self.argument_in(call, one).is_some() && self.argument_in(call, other).is_some();
        values.is_some_and(|[one, other]| one != other) && !are_given
    }

    pub fn stack_pointer(&self, id: NodeId) -> Option<Pointer> {
        self.stack.get(&id).copied()
    }

    /// The accesses of a region on its first way through, before any loop moves its pointers.
    pub fn first_pass(&self, compiled: &Compiled, region: usize) -> Vec<Reference> {
        let Some((start, end)) = compiled.regions[region].bounds else { return Vec::new() };
        let (Some(mut registers), mut found) = (self.registers.get(&start).copied(), Vec::new())
        else {
            return Vec::new();
        };
        let path = std::iter::successors(Some(start), |&id| compiled.code[id].fallthrough());
        for id in path.take_while(|&id| id < end) {
            let sizes =
                compiled.code[id].effects.memory.iter().map(|it| it.address.index.is_none());
            let accesses = execute(compiled, id, &mut registers).into_iter().zip(sizes);
            // A string instruction starts at its pointer.
            found.extend(accesses.map(|(it, is_plain)| {
                Reference {
                    size: it.size.or((is_plain
                        && compiled.code[id].effects.memory.iter().all(|it| !it.address.inexact))
                    .then_some(1)),
                    ..it
                }
            }));
        }
        found
    }
}

struct Forward<'a> {
    compiled: &'a Compiled,
    function: usize,
    found: Pointers,
}

impl Domain for Forward<'_> {
    type Point = NodeId;
    type State = (NodeId, Registers);
    type Error = Infallible;

    fn transfer(
        &mut self,
        mut id: NodeId,
        (_, mut registers): Self::State,
        onward: &mut Vec<(NodeId, Self::State)>,
    ) -> Result<(), Infallible> {
        let (compiled, body) = (self.compiled, &self.compiled.functions[self.function]);
        loop {
            let stack = registers[usize::from(compiled.machine.stack_pointer().reg.number)];
            self.found.stack.insert(id, stack);
            let region = compiled.region_of(id).and_then(|it| compiled.regions[it].bounds);
            if region.is_some_and(|(start, _)| start == id)
                || matches!(compiled.code[id].effects.flow, Flow::Call(_))
            {
                self.found.registers.insert(id, registers);
            }
            let (before, writes) = (registers, &compiled.code[id].effects.writes);
            self.found.references.insert(id, execute(compiled, id, &mut registers));
            match matches!(writes[..], [only] if only.slice.reg.bank == Bank::General)
                && before == registers
            {
                true => self.found.redundant.insert(id),
                false => self.found.redundant.remove(&id),
            };
            let is_dispatch = matches!(compiled.code[id].effects.flow, Flow::Jump(_))
                && compiled.destination(id).is_none();
            let listed = body.indirect_targets.iter().copied().filter(|_| is_dispatch);
            let next: Vec<_> = compiled.graph.successors(id).chain(listed).collect();
            match next[..] {
                [only] if only > id && body.nodes.contains(&only) && !self.is_join(only) => {
                    id = only
                }
                _ => {
                    let own = next.into_iter().filter(|it| body.nodes.contains(it));
                    onward.extend(own.map(|to| (to, (to, registers))));
                    return Ok(());
                }
            }
        }
    }

    fn join(&mut self, (at, registers): &mut Self::State, (_, other): &Self::State) -> bool {
        let before = *registers;
        for (number, (own, other)) in registers.iter_mut().zip(other).enumerate() {
            if own != other {
                *own = Pointer::new(Root::At(*at, number as u8 + 32));
            }
        }
        *registers != before
    }
}

impl Forward<'_> {
    fn is_join(&self, id: NodeId) -> bool {
        self.compiled.graph.predecessors(id).nth(1).is_some()
            || self.compiled.functions[self.function].indirect_targets.binary_search(&id).is_ok()
    }
}

/// Runs one node, and gives its accesses, then the addresses that it puts in registers.
fn execute(compiled: &Compiled, id: NodeId, registers: &mut Registers) -> Vec<Reference> {
    let (node, machine, before) = (&compiled.code[id], &compiled.machine, *registers);
    let (effects, stack) = (&*node.effects, machine.stack_pointer());
    let mut forget = |reg: Reg| {
        if reg.bank == Bank::General {
            registers[usize::from(reg.number)] = Pointer::new(Root::At(id, reg.number));
        }
    };
    if matches!(effects.flow, Flow::Call(_)) || node.is_unknown_instruction() {
        let abi = machine.abi("C").unwrap_or_default();
        let preserved = abi.preserved.iter().filter(|_| node.is_unknown_instruction());
        abi.clobbered.iter().chain(preserved).for_each(|it| forget(it.reg));
        return Vec::new();
    }
    effects.writes.iter().for_each(|write| forget(write.slice.reg));
    let values = Values { before: &before, effects, word: stack.bits };
    let accesses = effects.memory.iter().map(|access| {
        let unknown = Pointer::new(Root::At(id, u8::MAX));
        let at = values.address(&access.address);
        let is_exact = at.is_some() && access.address.index.is_none() && !access.address.inexact;
        let (size, reads, writes) = (access.size.filter(|_| is_exact), access.reads, access.writes);
        Reference { node: id, at: at.unwrap_or(unknown), size, reads, writes }
    });
    let mut found: Vec<_> = accesses.collect();
    let is_sure =
        effects.predicate.is_none() && effects.writes.iter().all(|it| it.when == When::Always);
    for transfer in &effects.transfers {
        let Place::Register(to) = transfer.to else { continue };
        let Some((value, is_exact)) = values.result(&transfer.operation) else { continue };
        if to.reg.bank == Bank::General && to.bits == stack.bits && is_exact && is_sure {
            registers[usize::from(to.reg.number)] = value;
        }
        if to.reg != stack.reg {
            found.push(Reference { node: id, at: value, size: None, reads: false, writes: false });
        }
    }
    found
}

/// The sources of one instruction.
struct Values<'a> {
    before: &'a Registers,
    effects: &'a Effects,
    word: u16,
}

impl Values<'_> {
    fn register(&self, slice: Slice) -> Option<Pointer> {
        let is_whole = slice.reg.bank == Bank::General && slice.bits == self.word;
        is_whole.then(|| self.before[usize::from(slice.reg.number)])
    }

    fn address(&self, address: &Address) -> Option<Pointer> {
        let base = address.base.map_or(Some(Pointer::new(Root::None)), |it| self.register(it))?;
        let is_plain = !address.thread_relative
            && !address.constant_pool
            && (base.symbol.is_none() || address.symbol.is_none());
        is_plain.then(|| Pointer {
            symbol: base.symbol.or(address.symbol),
            ..base.plus(address.offset)
        })
    }

    /// What an operation gives, and whether exactly that or something near it.
    fn result(&self, operation: &Operation) -> Option<(Pointer, bool)> {
        use Source::{Constant, Place as At};
        Some(match *operation {
            Operation::Copy(At(Place::Register(from))) => (self.register(from)?, true),
            Operation::Copy(Constant(number)) => (Pointer::new(Root::None).plus(number), true),
            Operation::Copy(At(Place::Memory(index))) => {
                let address = self.effects.memory.get(usize::from(index))?.address;
                let symbol = address.symbol.filter(|_| address.constant_pool)?;
                (Pointer::new(Root::Pool(symbol, address.offset)), !address.inexact)
            }
            Operation::Add(At(Place::Register(from)), Constant(bytes)) => {
                (self.register(from)?.plus(bytes), true)
            }
            Operation::Subtract(At(Place::Register(from)), Constant(bytes)) => {
                (self.register(from)?.plus(bytes.wrapping_neg()), true)
            }
            Operation::Address(address, _) => {
                (self.address(&address)?, address.index.is_none() && !address.inexact)
            }
            _ => return None,
        })
    }
}
