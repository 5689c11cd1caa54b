//! The frame domain: what each integer register and stack word holds, in terms of the frame address.
//!
//! It is far cheaper than [`values`](crate::values). Where control comes from a place that we cannot
//! see, as at a landing pad, or where a value is lost, the unwind directives are taken to be true.

mod execute;
mod held;
mod registers;
mod state;
mod table;

use std::borrow::Cow;

use asmlens_targets::effects::{
    Bank, Effects, Machine, Operation, Place, Reg, Source, TargetMachine,
};
use asmlens_targets::mc::Context;
use asmlens_targets::mc::module_info::{CfaRule, RegisterRule};
use rustc_hash::FxHashMap;

pub(crate) use self::execute::{Evaluator, is_status};
pub use self::held::Held;
use self::registers::Registers;
pub use self::state::FrameValues;
use self::state::MAX_SLOTS;
pub(crate) use self::state::{CELLS, Cells, Layout, Move, Slot, SlotCount, cells_in};
pub use self::table::{Exit, Row, UnwindTable};
use crate::{Domain, NodeId, NodeMap, Solver};

/// Control passing from one instruction to another.
pub struct Edge<'a> {
    pub from: NodeId,
    pub to: NodeId,
    pub before: &'a FrameValues,
    pub after: &'a FrameValues,
}

/// The frame domain over the frames of a file.
pub struct Frames<'a> {
    pub table: &'a UnwindTable<'a>,
    machine: &'a TargetMachine,
    layout: Layout,
    /// The integer registers that a callee may change.
    scratch: Cells,
    /// The cell of each DWARF number that a row has, if it is an integer register's.
    numbered: FxHashMap<u32, Option<u8>>,
    /// What a function starts with, and the values of which nothing is known.
    initial: FrameValues,
    unknown: FrameValues,
    /// Where each instruction jumps or calls to.
    targets: NodeMap<Option<NodeId>>,
    /// Whether each node starts a basic block.
    is_leader: NodeMap<bool>,
    is_reached: NodeMap<bool>,
    kept: SlotCount,
    /// The values at each leader.
    solution: Vec<(NodeId, FrameValues)>,
}

impl<'a> Frames<'a> {
    /// If the values take too much memory, there are no edges, and `table` notes its overflow.
    pub fn solve(
        table: &'a UnwindTable<'a>,
        machine: &'a TargetMachine,
        context: &Context,
    ) -> Self {
        let clobbered = machine.abi("C").unwrap_or_default().clobbered;
        let integers = clobbered.iter().filter(|slice| holds_integers(slice.reg.bank));
        let layout = Layout::new(machine);
        let popped = Cells::from(machine.registers().callee_may_pop) << layout.stack;
        let mut frames = Self {
            table,
            machine,
            layout,
            numbered: FxHashMap::default(),
            initial: FrameValues::new(Registers::from_fn(|cell| Held::Caller(cell as u8, 0))),
            unknown: FrameValues::new(Registers::from_fn(|_| Held::Unknown)),
            targets: NodeMap::new(table.code, None),
            scratch: layout.set_of(integers) | popped,
            is_leader: NodeMap::new(table.code, false),
            is_reached: NodeMap::new(table.code, false),
            kept: SlotCount::default(),
            solution: Vec::new(),
        };
        for rules in table.rows.iter().map(|row| &row.rules) {
            let anchor = match rules.cfa {
                CfaRule::Register { register, .. } => Some(register),
                _ => None,
            };
            for dwarf in rules.registers.iter().map(|it| it.0).chain(anchor) {
                if !frames.numbered.contains_key(&dwarf) {
                    frames.numbered.insert(dwarf, frames.find_register(dwarf));
                }
            }
        }
        for (from, to) in table.edges(context) {
            (frames.targets[from], frames.is_leader[to]) = (Some(to), true);
        }
        let mut solver = Solver::default();
        for id in table.entrances(context) {
            if !frames.is_reached[id] {
                frames.is_leader[id] = true;
                let stated = frames.stated(id);
                solver.add(&mut frames, id, stated);
                if let Err(at) = solver.solve(&mut frames) {
                    table.overflow.set(Some(table.code[at].span));
                    return frames;
                }
            }
        }
        frames.solution = solver.into_states().collect();
        frames
    }

    /// Calls `visit` for each edge, in the order of the text.
    pub fn for_each_edge(&self, mut visit: impl FnMut(Edge<'_>)) {
        self.solution.iter().for_each(|(id, values)| self.run(*id, values.clone(), &mut visit));
    }

    /// The index of an integer register in [`FrameValues::registers`].
    pub fn cell(&self, reg: Reg) -> Option<u8> {
        self.layout.cell(reg).filter(|_| holds_integers(reg.bank)).map(|it| it as u8)
    }

    /// The register that has this index.
    pub fn reg(&self, cell: u8) -> Reg {
        self.layout.slice(cell.into()).reg
    }

    /// The index of the integer register that has this number in a row.
    #[inline]
    pub fn register(&self, dwarf: u32) -> Option<u8> {
        *self.numbered.get(&dwarf)?
    }

    fn find_register(&self, dwarf: u32) -> Option<u8> {
        let stack = self.machine.stack_pointer().reg;
        if dwarf == self.table.convention.stack_pointer {
            return Some(stack.number);
        }
        // 32-bit macOS swaps the numbers of `esp` and `ebp`.
        self.cell(self.machine.dwarf_register(dwarf).filter(|reg| *reg != stack)?)
    }

    /// The register that `row` finds the frame by, and what it must then hold.
    pub fn anchor(&self, row: &Row) -> Option<(u8, i32)> {
        let CfaRule::Register { register, offset } = row.rules.cfa else { return None };
        let held = self.table.convention.cfa_bias.checked_sub(offset)?;
        Some((self.register(register)?, i32::try_from(held).ok()?))
    }

    /// What the directives say of the values at a node.
    fn stated(&self, id: NodeId) -> FrameValues {
        let row = self.table.row(id);
        let is_entry = row.is_initial && self.table.entry(id).is_first;
        let mut values = if is_entry { &self.initial } else { &self.unknown }.clone();
        if let Some((register, offset)) = self.anchor(row) {
            values.registers.set(usize::from(register), Held::Frame(offset));
        }
        for (register, rule) in row.rules.registers.iter().take(MAX_SLOTS) {
            if let (Some(register), RegisterRule::Offset(at)) = (self.register(*register), rule) {
                let at = at.wrapping_add(self.table.convention.cfa_bias);
                values.store(Slot::Frame(at as i32), Held::Caller(register, 0), &self.layout);
            }
        }
        values
    }

    /// Takes the rules at `to` to be true, if the value that they rest on has been lost.
    fn arrive(&self, from: NodeId, to: NodeId, values: &mut FrameValues) {
        let row = self.table.row(to);
        let Some((register, offset)) = self.anchor(row) else { return };
        let cell = usize::from(register);
        if matches!(values.registers[cell], Held::Frame(_)) {
            return;
        }
        let is_restated = row.rules.cfa != self.table.row(from).rules.cfa;
        if is_restated && values.registers[cell].is_argument_in(register) {
            values.clone_from(&self.unknown);
        }
        let held = values.registers[cell];
        if held == Held::Unknown || held == Held::Other && is_restated {
            values.registers.set(cell, Held::Frame(offset));
        }
    }

    /// Follows the nodes from `from` to the next leader.
    fn run(&self, mut from: NodeId, mut before: FrameValues, visit: &mut impl FnMut(Edge<'_>)) {
        loop {
            let (entry, effects) = (self.table.entry(from), &self.table.code[from].effects);
            if entry.exit == Exit::Opaque {
                return;
            }
            let mut target = self.targets[from];
            // `call 1f; 1: pop` only fetches the program counter.
            let is_call = entry.exit == Exit::Call && (target.is_none() || target != entry.next);
            let mut after = match is_call {
                true => Cow::Owned(self.after_call(&before)),
                false => self.after(&before, effects),
            };
            let mut next = entry.next.filter(|_| entry.falls_through);
            if entry.exit == Exit::Call {
                (next, target) = (if is_call { next } else { target }, None);
            }
            if let Some(to) = target {
                visit(Edge { from, to, before: &before, after: &after });
            }
            if effects.predicate.is_some() && entry.exit == Exit::Final {
                after = Cow::Borrowed(&before);
            } else if effects.predicate.is_some() {
                after.to_mut().intersect(&before);
            }
            let Some(to) = next else {
                // A call that may not return still has to be unwound.
                if is_call {
                    visit(Edge { from, to: from, before: &before, after: &before });
                }
                return;
            };
            visit(Edge { from, to, before: &before, after: &after });
            if self.is_leader[to] {
                return;
            }
            if let Cow::Owned(after) = after {
                before = after;
            }
            self.arrive(std::mem::replace(&mut from, to), to, &mut before);
        }
    }

    /// The values after an instruction. The directives vouch for whatever is not sure to be wrong.
    fn after<'v>(&self, before: &'v FrameValues, effects: &Effects) -> Cow<'v, FrameValues> {
        let layout = &self.layout;
        let evaluator = Evaluator { values: before, effects, layout, named: None };
        let (mut changes, mut stack) = (evaluator.changes(), None);
        for write in effects.writes.iter().filter(|it| it.slice.reg.bank == Bank::General) {
            let cell = usize::from(write.slice.reg.number);
            let whole = Place::Register(layout.slice(cell));
            let is_caller = |source: Source| matches!(evaluator.word(source), Held::Caller(..));
            let is_other = || {
                effects.transfers.iter().filter(|it| it.to == whole).any(|it| match it.operation {
                    Operation::And(..) | Operation::Xor(..) => true,
                    Operation::Subtract(_, by) => is_caller(by),
                    Operation::Copy(from @ Source::Place(Place::Register(_))) => {
                        evaluator.word(from) == Held::Other
                    }
                    _ => false,
                })
            };
            // A stack pointer that is given anything but an address in the frame has been lost.
            let computed =
                changes.get(cell).filter(|it| cell != layout.stack || matches!(it, Held::Frame(_)));
            let held = match evaluator.copied_to(whole).or(computed).unwrap_or(Held::Unknown) {
                held @ (Held::Frame(_) | Held::Constant(_) | Held::Caller(_, 0)) => held,
                Held::Caller(..) => Held::Other,
                _ if is_other() => Held::Other,
                _ => Held::Unknown,
            };
            if cell == layout.stack {
                stack = Some(held);
            } else {
                changes.set(cell, held);
            }
        }
        if stack.is_none() && changes.are_idle(before) {
            return Cow::Borrowed(before);
        }
        let mut after = before.clone();
        after.apply(&changes, layout);
        stack.into_iter().for_each(|held| after.registers.set(layout.stack, held));
        let freed = match (before.registers[layout.stack], after.registers[layout.stack]) {
            (Held::Frame(old), Held::Frame(new)) => Slot::Frame(old)..Slot::Frame(new),
            _ => Slot::Frame(0)..Slot::Frame(0),
        };
        after.keep_slots(|(slot, held)| {
            matches!(held, Held::Caller(_, 0) | Held::Frame(_)) && !freed.contains(&slot)
        });
        Cow::Owned(after)
    }

    fn after_call(&self, before: &FrameValues) -> FrameValues {
        let mut after = before.clone();
        cells_in(self.scratch).for_each(|cell| after.registers.set(cell, Held::Unknown));
        after
    }
}

fn holds_integers(bank: Bank) -> bool {
    matches!(bank, Bank::General | Bank::Special)
}

impl Domain for Frames<'_> {
    type Point = NodeId;
    type State = FrameValues;
    /// The point at which the states passed the limit on memory.
    type Error = NodeId;

    fn transfer(
        &mut self,
        start: NodeId,
        values: FrameValues,
        onward: &mut Vec<(NodeId, FrameValues)>,
    ) -> Result<(), NodeId> {
        if self.kept.is_over_limit() {
            return Err(start);
        }
        let mut is_reached = std::mem::take(&mut self.is_reached);
        is_reached[start] = true;
        self.run(start, values, &mut |edge| {
            is_reached[edge.to] = true;
            if self.is_leader[edge.to] {
                let (_, values) = onward.push_mut((edge.to, edge.after.clone()));
                self.arrive(edge.from, edge.to, values);
            }
        });
        self.is_reached = is_reached;
        Ok(())
    }

    fn join(&mut self, values: &mut FrameValues, other: &FrameValues) -> bool {
        values.intersect(other)
    }

    fn keep(&mut self, values: &FrameValues) {
        self.kept.add(values);
    }
}

#[cfg(test)]
mod tests {
    use asmlens_targets::Assembler;

    use super::*;
    use crate::CodeBuilder;

    /// The values on reaching the last instruction of an x86-64 function.
    fn at_end(body: &str) -> FrameValues {
        let target = "x86_64-linux".parse().unwrap();
        let (mut assembler, mut builder) = (Assembler::new(&target), CodeBuilder::new(&target));
        assembler.feed(
            "",
            format!(".cfi_startproc; {body}; ret; .cfi_endproc").as_str(),
            &mut builder,
        );
        let (code, machine) = builder.into_parts();
        let table = UnwindTable::new(&code, target.frame_convention());
        let mut last = None;
        Frames::solve(&table, &machine, assembler.context())
            .for_each_edge(|edge| last = Some(edge.after.clone()));
        last.unwrap()
    }

    #[test]
    fn a_push_spills_the_callers_register_and_a_pop_brings_it_back() {
        let pushed = at_end("push %rbx; xor %ebx, %ebx");
        assert_eq!(
            (pushed.registers[4], pushed.registers[3]),
            (Held::Frame(-16), Held::Constant(0))
        );
        assert_eq!(Vec::from_iter(pushed.spills()), [(-16, Held::Caller(3, 0))]);
        assert_eq!(at_end("push %rbx; xor %ebx, %ebx; pop %rbx").registers[3], Held::Caller(3, 0));
    }

    #[test]
    fn paths_that_disagree_and_calls_lose_values() {
        let values = at_end("jz 1f; mov %rdi, %rbx; 1: call g");
        assert_eq!(
            [3, 5, 7].map(|it| values.registers[it]),
            [Held::Unknown, Held::Caller(5, 0), Held::Unknown]
        );
    }
}
