//! The machine as the compiler hands it to a block, for the value analysis.

use std::collections::BTreeMap;

use asmlens_flow::values::{Change, Environment, Facts, Given, Offset, Role, Root, State};
use asmlens_flow::{ByteMask, NodeId, mask_of};
use asmlens_inline::block::{Constant, OperandKind, TypeKind};
use asmlens_targets::effects::{Bank, Effects, Flow, Operation, Reg, SideEffect, Slice};
use asmlens_targets::mc::Symbol;

use super::Analysis;
use crate::operands::{Home, Slot};

/// An input is needed while some other register holds a new value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Overlap {
    /// The instruction that needs the input.
    pub node: NodeId,
    /// What changed the register.
    pub change: Change,
    /// Whether the input's register still holds the input.
    pub input_is_intact: bool,
    /// Whether the instruction reads the input, and does not only put it back.
    pub is_read: bool,
}

/// By the input operand and the other register.
pub(crate) type Overlaps = BTreeMap<(usize, Reg), Overlap>;

pub(super) struct Compiler<'a> {
    pub block: &'a Analysis<'a>,
    pub overlaps: Overlaps,
    pub used_off_balance: BTreeMap<usize, NodeId>,
}

impl Environment for Compiler<'_> {
    fn registers(&self) -> Vec<Reg> {
        let (block, mut registers) = (self.block, Vec::with_capacity(32));
        for slot in &block.declared.slots {
            registers.extend(slot.registers().iter().map(|part| part.reg));
            if let Home::Memory(base) = slot.home {
                registers.extend(base);
            }
        }
        if block.code.instructions().any(|(_, node)| matches!(node.effects.flow, Flow::Call(_))) {
            let owes_all = block.contract.policy.has_abi_clobber;
            let has_floats = (block.machine.registers().has_float_unit)(block.machine.target());
            let is_ordinary = |reg: Reg| match reg.bank {
                Bank::Vector | Bank::Float => has_floats && block.is_enabled(reg),
                bank => matches!(bank, Bank::General | Bank::Condition | Bank::Special),
            };
            // Another callee's convention may give up what this one preserves.
            let abi = &block.declared.callee;
            let clobbered = abi.clobbered.iter().chain(&abi.preserved).map(|slice| slice.reg);
            registers.extend(clobbered.filter(|&reg| owes_all || is_ordinary(reg)));
        }
        registers
    }

    fn on_entry(&self, reg: Reg) -> Given {
        let (block, declared) = (self.block, &self.block.declared);
        let is_given = !block.is_allocatable(reg) || declared.addressed_by(reg).is_some();
        let defined =
            if is_given { ByteMask::MAX } else { declared.owned(reg, |slot| slot.is_input) };
        let role = if declared.clobbered.contains_key(&reg) { Role::Clobber } else { Role::None };
        let mut given = Given { defined, role, ..Given::default() };
        for (index, slot) in declared.living_in(reg) {
            given.role = match given.role {
                _ if slot.is_output && !slot.is_flexible() => Role::NamedOutput,
                _ if slot.is_output => Role::Output,
                Role::None => Role::Input,
                role => role,
            };
            let value = &block.asm.operands[index].value;
            let (Some(size), [part]) = (slot.size, slot.registers()) else { continue };
            if !slot.is_input || reg.bank != Bank::General || part.start != 0 {
                continue;
            }
            let widens = block.contract.policy.widens_constants && value.constant.is_some();
            if let Some(Constant::Integer(number)) = value.constant {
                let is_whole = widens && number >= 0;
                given.constant = Some((number, if is_whole { usize::MAX } else { size as usize }));
            }
            if value.ty.kind == TypeKind::Integer && !widens && !block.contract.extends_inputs {
                let filled = slot.filled(Some(size), 0).fold(0, |all, (_, bytes)| all | bytes);
                given.padding |= mask_of(*part) & !filled;
            }
        }
        given
    }

    fn labels(&self) -> Vec<Symbol> {
        let is_label = |index: usize| self.block.asm.operands[index].kind == OperandKind::Label;
        let symbols = self.block.listing.first_references().map(|(symbol, _)| symbol);
        symbols.filter(|&symbol| self.block.operand_of(symbol).is_some_and(is_label)).collect()
    }

    fn clobbered_by(&self, callee: Option<Root>) -> Vec<Slice> {
        let callee = self.block.callee(callee);
        callee
            .abi
            .clobbered
            .iter()
            .copied()
            .filter(|it| !self.block.declared.is_stand_in(it.reg))
            .collect()
    }

    fn spelling(&self, node: NodeId) -> Option<&[u8]> {
        let span = self.block.code[node].span;
        // Two made-up numbers may be spelled alike, and differ.
        (!self.block.guesses_number(span)).then(|| self.block.context().sources().text(span))
    }

    fn is_exact(&self, node: NodeId) -> bool {
        !self.block.guesses_number(self.block.code[node].span)
    }

    fn before(&mut self, facts: &Facts, node: NodeId, state: &State) {
        self.add_overlaps(facts, node, state, false);
        if facts.stack_offset(state) == Some(Offset::Exact(0)) {
            return;
        }
        let (block, effects) = (self.block, &self.block.code[node].effects);
        // `pop` works out the address of its destination afterwards.
        let pops = effects.writes.iter().any(|write| block.is_stack_pointer(write.slice.reg));
        let uses = |operand: usize, slot: &Slot| {
            let holds = |reg| {
                slot.registers().iter().any(|it| it.reg == reg)
                    || block.declared.addressed_by(reg) == Some(operand)
            };
            let is_destination =
                effects.memory.iter().any(|it| it.writes && it.address.symbol.is_some());
            let writes = effects.writes.iter().filter(|_| !pops);
            effects.reads.iter().chain(writes).any(|it| !it.implicit && holds(it.slice.reg))
                || self.addresses(effects, operand) && !(pops && is_destination)
        };
        let used =
            block.slots().filter(|&(operand, slot)| slot.allows.memory && uses(operand, slot));
        for operand in used.map(|it| it.0).collect::<Vec<_>>() {
            self.used_off_balance.entry(operand).or_insert(node);
        }
    }

    fn after_early_write(&mut self, facts: &Facts, node: NodeId, state: &State) {
        self.add_overlaps(facts, node, state, true);
    }
}

impl Compiler<'_> {
    /// Pairs each input that an instruction needs with each register that has been changed.
    fn add_overlaps(&mut self, facts: &Facts, node: NodeId, state: &State, is_after: bool) {
        let (block, effects) = (self.block, &self.block.code[node].effects);
        let passes_arguments = effects.side_effect == Some(SideEffect::SystemCall)
            || matches!(effects.flow, Flow::Call(_));
        for (operand, slot) in block.slots().filter(|(_, slot)| slot.is_input || slot.is_memory()) {
            let holds = |reg| {
                slot.registers().iter().any(|part| part.reg == reg)
                    || block.declared.addressed_by(reg) == Some(operand)
            };
            let read = effects.reads.iter().map(|read| read.slice).find(|read| holds(read.reg));
            let is_argument =
                passes_arguments && !slot.is_flexible() && !slot.registers().is_empty();
            let is_read = read.is_some()
                || is_argument
                || slot.is_memory() && self.addresses(effects, operand);
            let is_written = !is_after && effects.writes.iter().any(|write| holds(write.slice.reg));
            if !is_read && !is_written {
                continue;
            }
            let value = read.map(|slice| facts.read(state, slice).lanes);
            let input_is_intact =
                slot.registers().iter().all(|part| facts.changed(state, part.reg) == 0);
            for (cell, &reg) in state.cells.iter().zip(&facts.registers) {
                let Some(change) = cell.change.filter(|_| !holds(reg)) else { continue };
                // A copy of the input would do as well as the input.
                let is_copy = read.zip(value.as_ref()).is_some_and(|(slice, value)| {
                    value.iter().all(|lane| lane.is_exact())
                        && facts.read(state, Slice { reg, ..slice }).lanes == *value
                });
                if !is_copy || is_written {
                    let overlap = Overlap { node, change, input_is_intact, is_read };
                    let known = self.overlaps.entry((operand, reg)).or_insert(overlap);
                    if is_read && !known.is_read {
                        *known = overlap;
                    }
                }
            }
        }
    }

    /// Whether an instruction has the symbol of a memory operand in an address.
    fn addresses(&self, effects: &Effects, operand: usize) -> bool {
        let computed = effects.transfers.iter().filter_map(|transfer| match &transfer.operation {
            Operation::Address(address, _) => Some(address),
            _ => None,
        });
        let mut addresses = effects.memory.iter().map(|access| &access.address).chain(computed);
        addresses
            .any(|address| address.symbol.and_then(|it| self.block.operand_of(it)) == Some(operand))
    }
}
