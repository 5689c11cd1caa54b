//! Follows what each register and stack word holds, in terms of the frame address.
//!
//! Where control comes from a place that we cannot see, as at a landing pad or a case of a jump
//! table, or where a value is lost, the directives are taken at their word.

use std::collections::{BTreeSet, HashMap};

use asmlens_targets::effects::{Bank, Machine, TargetMachine};
use asmlens_targets::mc::Context;
use asmlens_targets::mc::module_info::{CfaRule, RegisterRule};

use super::frames::{Frames, Kind, Row};
use super::steps::{Formula, Step};

/// The most stack words that are followed in one frame: twice any CPU's registers.
const MAX_SLOTS: usize = 64;

/// What a register or a word of the stack holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Unknown,
    /// The frame address plus this.
    Frame(i32),
    /// What the register with this number held in the caller.
    Caller(u8),
    Constant(i32),
    /// Something that is neither of the first two.
    Other,
}

impl Value {
    /// Whether `register` has been given what the caller had in another. If directives then find
    /// the frame by it, the function has moved to a frame that its caller laid out.
    pub(crate) fn is_argument_in(self, register: u8) -> bool {
        matches!(self, Self::Caller(other) if other != register)
    }
}

/// The values between two instructions.
#[derive(Clone, PartialEq)]
pub(crate) struct State {
    pub(crate) registers: [Value; 32],
    /// By offset from the frame address.
    pub(crate) slots: Vec<(i32, Value)>,
}

/// Control passing to the node `to`.
pub(crate) struct Edge<'a> {
    pub(crate) from: u32,
    pub(crate) to: u32,
    pub(crate) before: &'a State,
    pub(crate) after: &'a State,
}

/// The values at the start of each run of nodes that control enters only at its first.
pub(crate) struct Values<'a> {
    frames: &'a Frames,
    machine: &'a TargetMachine,
    context: &'a Context,
    /// A mask of the registers that a callee may change.
    scratch: u32,
    is_target: Vec<bool>,
    is_reached: Vec<bool>,
    starts: HashMap<u32, State>,
}

impl State {
    const UNKNOWN: Self = Self { registers: [Value::Unknown; 32], slots: Vec::new() };

    pub(crate) fn slot(&self, offset: i32) -> Option<Value> {
        self.slots.iter().find(|slot| slot.0 == offset).map(|slot| slot.1)
    }

    /// Keeps what `other` agrees on, and tells whether anything was lost.
    fn meet(&mut self, other: &Self) -> bool {
        let (registers, slots) = (self.registers, self.slots.len());
        for (mine, theirs) in self.registers.iter_mut().zip(other.registers) {
            *mine = if *mine == theirs { theirs } else { Value::Unknown };
        }
        self.slots.retain(|slot| other.slots.contains(slot));
        (registers, slots) != (self.registers, self.slots.len())
    }

    fn offset(&self, register: u8, by: i32) -> Value {
        match self.registers[usize::from(register)] {
            Value::Frame(at) => at.checked_add(by).map_or(Value::Unknown, Value::Frame),
            Value::Constant(at) => at.checked_add(by).map_or(Value::Unknown, Value::Constant),
            Value::Caller(_) if by != 0 => Value::Other,
            value => value,
        }
    }

    fn evaluate(&self, formula: Formula) -> Value {
        let value = |register: u8| self.registers[usize::from(register)];
        match formula {
            Formula::Constant(number) => Value::Constant(number),
            Formula::Offset(register, by) => self.offset(register, by),
            Formula::Sum(left, right) => match (value(left), value(right)) {
                (_, Value::Constant(by)) => self.offset(left, by),
                (Value::Constant(by), _) => self.offset(right, by),
                _ => Value::Unknown,
            },
            Formula::Difference(left, right) => match value(right) {
                Value::Constant(by) => self.offset(left, by.wrapping_neg()),
                Value::Caller(_) => Value::Other,
                _ => Value::Unknown,
            },
            Formula::Load(base, by) => match self.offset(base, by) {
                Value::Frame(at) => self.slot(at).unwrap_or(Value::Unknown),
                _ => Value::Unknown,
            },
            Formula::Computed => Value::Other,
            Formula::Unknown => Value::Unknown,
        }
    }
}

impl<'a> Values<'a> {
    pub(crate) fn solve(
        frames: &'a Frames,
        machine: &'a TargetMachine,
        context: &'a Context,
    ) -> Self {
        let clobbered = machine.abi("C").unwrap_or_default().clobbered;
        let general = clobbered.iter().filter(|slice| slice.reg.bank == Bank::General);
        // On 32-bit x86 a callee may pop its arguments.
        let may_pop = frames.convention.call_pushes && frames.word == 32;
        let popped = u32::from(may_pop) << machine.stack_pointer().reg.number;
        let count = frames.nodes.len();
        let mut values = Self {
            frames,
            machine,
            context,
            scratch: general.fold(popped, |mask, slice| mask | 1 << slice.reg.number),
            is_target: vec![false; count],
            is_reached: vec![false; count],
            starts: HashMap::new(),
        };
        for target in (0..count as u32).filter_map(|node| frames.target(node, context)) {
            values.is_target[target as usize] = true;
        }
        for node in frames.entrances(context) {
            if !values.is_reached[node as usize] {
                values.is_target[node as usize] = true;
                values.spread(node);
            }
        }
        values
    }

    /// Calls `visit` for each way from one instruction to another, in the order of the text.
    pub(crate) fn for_each_edge(&self, mut visit: impl FnMut(Edge<'_>)) {
        for start in (0..self.is_target.len() as u32).filter(|&node| self.is_target[node as usize])
        {
            if let Some(state) = self.starts.get(&start) {
                self.run(start, state.clone(), &mut visit);
            }
        }
    }

    /// The integer register that has this number in directives.
    pub(crate) fn register(&self, dwarf: u32) -> Option<u8> {
        let stack = self.machine.stack_pointer().reg;
        if dwarf == self.frames.convention.stack_pointer {
            return Some(stack.number);
        }
        // 32-bit macOS swaps the numbers of `esp` and `ebp`.
        let reg = self.machine.dwarf_register(dwarf).filter(|reg| *reg != stack)?;
        (reg.bank == Bank::General).then_some(reg.number)
    }

    /// The register that `row` finds the frame by, and what it must then hold.
    pub(crate) fn anchor(&self, row: &Row) -> Option<(u8, i32)> {
        let CfaRule::Register { register, offset } = row.rules.cfa else { return None };
        Some((self.register(register)?, i32::try_from(offset).ok()?.checked_neg()?))
    }

    fn spread(&mut self, entrance: u32) {
        self.starts.insert(entrance, self.stated(entrance));
        let mut waiting = BTreeSet::from([entrance]);
        while let Some(start) = waiting.pop_first() {
            let (mut reached, mut exits) = (vec![start], Vec::new());
            self.run(start, self.starts[&start].clone(), &mut |edge| {
                reached.push(edge.to);
                if self.is_target[edge.to as usize] {
                    exits.push((edge.to, self.arrive(edge.from, edge.to, edge.after.clone())));
                }
            });
            reached.into_iter().for_each(|node| self.is_reached[node as usize] = true);
            for (to, state) in exits {
                let is_new = self.starts.get_mut(&to).map(|known| known.meet(&state));
                if is_new != Some(false) {
                    self.starts.entry(to).or_insert(state);
                    waiting.insert(to);
                }
            }
        }
    }

    /// What the directives say of the values at a node.
    fn stated(&self, node: u32) -> State {
        let row = self.frames.row(node);
        let mut state = State::UNKNOWN;
        let is_first = node == 0 || self.frames.row(node - 1).frame != row.frame;
        if row.is_entry && is_first {
            state.registers = std::array::from_fn(|number| Value::Caller(number as u8));
        }
        if let Some((register, offset)) = self.anchor(row) {
            state.registers[usize::from(register)] = Value::Frame(offset);
        }
        for (register, rule) in row.rules.registers.iter().take(MAX_SLOTS) {
            if let (Some(register), RegisterRule::Offset(at)) = (self.register(*register), rule) {
                state.slots.push((*at as i32, Value::Caller(register)));
            }
        }
        state
    }

    /// Takes the rules at `to` for true, if the value that they rest on has been lost.
    fn arrive(&self, from: u32, to: u32, mut state: State) -> State {
        let row = self.frames.row(to);
        if let Some((register, offset)) = self.anchor(row) {
            let is_restated = row.rules.cfa != self.frames.row(from).rules.cfa;
            if is_restated && state.registers[usize::from(register)].is_argument_in(register) {
                state = State::UNKNOWN;
            }
            let value = &mut state.registers[usize::from(register)];
            if *value == Value::Unknown || *value == Value::Other && is_restated {
                *value = Value::Frame(offset);
            }
        }
        state
    }

    /// Follows the run of nodes from `start`.
    fn run(&self, start: u32, mut before: State, visit: &mut impl FnMut(Edge<'_>)) {
        let mut from = start;
        loop {
            let node = &self.frames.nodes[from as usize];
            let mut target = self.frames.target(from, self.context);
            // `call 1f; 1: pop` only fetches the program counter.
            let is_call = node.kind == Kind::Call && (target.is_none() || target != Some(from + 1));
            let mut after =
                if is_call { self.after_call(&before) } else { self.after(from, &before) };
            let mut next = node.next;
            if node.kind == Kind::Call {
                (next, target) = (if is_call { next } else { target }, None);
            }
            if let Some(to) = target {
                visit(Edge { from, to, before: &before, after: &after });
            }
            if node.is_predicated && node.kind == Kind::Final {
                after.clone_from(&before);
            } else if node.is_predicated {
                after.meet(&before);
            }
            let Some(to) = next else {
                // A call that may not return still has to be unwound.
                if is_call {
                    visit(Edge { from, to: from, before: &before, after: &before });
                }
                return;
            };
            visit(Edge { from, to, before: &before, after: &after });
            if self.is_target[to as usize] {
                return;
            }
            (before, from) = (self.arrive(from, to, after), to);
        }
    }

    fn after_call(&self, before: &State) -> State {
        let mut after = before.clone();
        for (number, value) in after.registers.iter_mut().enumerate() {
            if self.scratch >> number & 1 != 0 {
                *value = Value::Unknown;
            }
        }
        after
    }

    fn after(&self, node: u32, before: &State) -> State {
        let word = i32::from(self.frames.word / 8);
        let mut after = before.clone();
        for step in self.frames.steps(node) {
            match *step {
                Step::Set(register, formula) => {
                    after.registers[usize::from(register)] = before.evaluate(formula);
                }
                Step::Store { base, offset, size, value } => {
                    let Value::Frame(at) = before.offset(base, offset) else { continue };
                    let covered = at.saturating_sub(word - 1)..at.saturating_add(size.into());
                    after.slots.retain(|slot| !covered.contains(&slot.0));
                    let value = before.evaluate(value);
                    if matches!(value, Value::Caller(_) | Value::Frame(_))
                        && after.slots.len() < MAX_SLOTS
                    {
                        after.slots.push((at, value));
                    }
                }
            }
        }
        let stack = usize::from(self.machine.stack_pointer().reg.number);
        if let (Value::Frame(old), Value::Frame(new)) =
            (before.registers[stack], after.registers[stack])
        {
            after.slots.retain(|slot| !(old..new).contains(&slot.0));
        }
        after
    }
}
