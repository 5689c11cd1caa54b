//! What a rule is given, and the questions that several rules ask of it.

mod callee;
mod environment;
mod items;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::rc::Rc;

use asmlens_flow::values::{
    self, Change, ChangeKind, Exit, ExitKind, Facts, MemoryUse, Obstacle, Root,
};
use asmlens_flow::{NodeId, TableEdge};
use asmlens_targets::effects::{Bank, Effects, Machine, Operation, Reg};
use rustc_hash::{FxHashMap, FxHashSet};

use self::callee::Callee;
pub(crate) use self::environment::Overlap;
use self::environment::{Compiler, Overlaps};
pub(crate) use self::items::{Answer, Declaration, Items};
use crate::Doubt;
use crate::assemble::Assembled;
use crate::contract::{Contract, End};
use crate::operands::Slot;

/// A block, its contract, and what it does.
pub(crate) struct Analysis<'a> {
    block: &'a Assembled<'a>,
    pub items: &'a Items<'a>,
    pub contract: Contract,
    /// Empty until [`Self::follow_values`].
    pub facts: Facts,
    pub overlaps: Overlaps,
    /// Each operand that may be in memory and is used while the stack pointer is moved, and where.
    pub used_off_balance: BTreeMap<usize, NodeId>,
    callees: RefCell<FxHashMap<Option<Root>, Rc<Callee>>>,
}

impl<'a> Deref for Analysis<'a> {
    type Target = Assembled<'a>;

    fn deref(&self) -> &Self::Target {
        self.block
    }
}

impl<'a> Analysis<'a> {
    pub(crate) fn new(block: &'a Assembled<'a>, items: &'a Items<'a>) -> Self {
        let (contract, facts, overlaps) = (Contract::new(block), Facts::default(), Overlaps::new());
        Self {
            block,
            items,
            contract,
            facts,
            overlaps,
            used_off_balance: BTreeMap::new(),
            callees: RefCell::default(),
        }
    }

    pub(crate) fn follow_values(&mut self) -> Result<(), Obstacle> {
        let mut compiler =
            Compiler { block: self, overlaps: Overlaps::new(), used_off_balance: BTreeMap::new() };
        let facts = values::analyse(&self.code, &self.machine, &mut compiler)?;
        (self.overlaps, self.used_off_balance, self.facts) =
            (compiler.overlaps, compiler.used_off_balance, facts);
        Ok(())
    }

    /// The effects of each instruction.
    pub(crate) fn effects(&self) -> impl Iterator<Item = &Effects> {
        self.code.instructions().map(|(_, node)| &*node.effects)
    }

    /// The instructions on the way back to the compiler's code.
    pub(crate) fn leaving(&self) -> impl Iterator<Item = (NodeId, &Effects)> {
        let nodes = self.code.instructions().filter(|&(id, _)| self.facts.leaves[id]);
        nodes.map(|(id, node)| (id, &*node.effects))
    }

    /// The exits at which the compiler's code goes on, and so the declarations must hold.
    pub(crate) fn resumptions(&self) -> impl Iterator<Item = &Exit> {
        self.facts.exits.iter().filter(|exit| match exit.kind {
            ExitKind::End => self.contract.end == End::Resumes,
            ExitKind::Label(_) => true,
            ExitKind::Return | ExitKind::Jump(_) => false,
        })
    }

    /// Whether the block ends on another stack, and so in another context than it began in.
    pub(crate) fn switches_context(&self) -> bool {
        let mut exits = self.facts.exits.iter().peekable();
        exits.peek().is_some() && exits.all(|exit| self.facts.stack_offset(&exit.state).is_none())
    }

    /// Why a change may not happen, or may be meant.
    pub(crate) fn doubt(&self, change: Change) -> Option<Doubt> {
        match change.kind {
            ChangeKind::Direct => None,
            ChangeKind::System => Doubt::SystemCallConvention.when(!self.knows_system_calls()),
            ChangeKind::Reloaded => Some(Doubt::LostValue),
            ChangeKind::ByLeaf => Some(Doubt::SelectedFunction),
            ChangeKind::Wholesale => Some(Doubt::WholeBank),
            ChangeKind::Callee => {
                Doubt::CalleeConvention.when(!self.callee_at(change.node).is_known)
            }
        }
    }

    /// Why the compiler may not care about an access to memory.
    pub(crate) fn doubt_about_memory(&self, used: &MemoryUse) -> Option<Doubt> {
        let labels =
            self.code.preceding(used.node).take_while(|&id| !self.code[id].is_instruction());
        let mut edges = labels.filter_map(|id| self.facts.table_edges.get(&id)).flatten();
        let has_handler = edges.any(|edge| matches!(edge, TableEdge::Handler(_)));
        Doubt::FaultHandler.when(has_handler).or(Doubt::VolatileMemory.when(self.is_volatile(used)))
    }

    /// Whether an access is to `volatile` memory, from a block that is volatile too. The compiler
    /// keeps the two in order, and remembers nothing of such memory.
    pub(crate) fn is_volatile(&self, used: &MemoryUse) -> bool {
        let pointers = used.pointer.roots.iter().filter_map(|&root| match root {
            Root::Register(reg) => self.declared.living_in(reg).map(|(index, _)| index).next(),
            Root::Symbol(_) => None,
        });
        let mut operands = self.memory_operand(used).into_iter().chain(pointers);
        !self.contract.is_pure && operands.any(|index| self.asm.operands[index].value.is_volatile)
    }

    /// Whether the compiler resets the section and the mode between this and another module's asm.
    pub(crate) fn is_reset_after(&self) -> bool {
        self.is_at_file_scope()
            && self.contract.policy.is_llvm_only
            && self.asm.settings.target.cpu().assembly.llvm_resets_between_modules
    }

    /// Whether the compiler is known not to use `reg`, because its feature is off.
    pub(crate) fn is_off(&self, reg: Reg) -> bool {
        self.contract.policy.knows_features && !self.is_enabled(reg)
    }

    /// Whether the block rotates a register all the way round. That does nothing, and so is how a
    /// program asks an emulator such as Valgrind to fill in registers.
    pub(crate) fn signals_emulator(&self) -> bool {
        let mut transfers =
            self.facts.restorations.iter().flat_map(|it| &self.code[it.node].effects.transfers);
        transfers.any(|transfer| matches!(transfer.operation, Operation::RotateLeft(..)))
    }

    /// The memory operand through which an access is made.
    pub(crate) fn memory_operand(&self, used: &MemoryUse) -> Option<usize> {
        used.pointer.roots.iter().find_map(|&root| match root {
            Root::Register(reg) => self.declared.addressed_by(reg),
            Root::Symbol(symbol) => {
                self.operand_of(symbol).filter(|&it| self.declared.slots[it].is_memory())
            }
        })
    }

    /// Whether a memory operand that passes `test` is operand `index`, or may be the same memory.
    pub(crate) fn has_memory_twin(&self, index: usize, test: impl Fn(&Slot) -> bool) -> bool {
        let place = |index: usize| self.asm.operands[index].value.lives_at.as_ref();
        self.slots().filter(|(_, slot)| slot.is_memory() && test(slot)).any(|(other, slot)| {
            let is_same = match (place(index), place(other)) {
                (Some(own), Some(its)) => {
                    let distance =
                        own.offset.zip(its.offset).map(|(own, its)| own.wrapping_sub(its) as u64);
                    own.base == its.base
                        && distance.zip(slot.size).is_none_or(|(it, size)| it < size)
                }
                (own, its) => own == its,
            };
            is_same || other == index || slot.tied_to == Some(index)
        })
    }

    /// The last instructions on the paths to `node`, which is none itself.
    pub(crate) fn instructions_before(&self, node: NodeId) -> Vec<NodeId> {
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![node], FxHashSet::default());
        while let Some(id) = pending.pop() {
            for before in self.facts.graph.predecessors(id).filter(|&before| seen.insert(before)) {
                if self.code[before].is_instruction() { &mut found } else { &mut pending }
                    .push(before);
            }
        }
        found.sort_unstable();
        found
    }

    /// How the x87 stack at the first exit where it is wrong differs from what the operands say:
    /// the block must pop the inputs that are clobbered or tied, and push its outputs.
    pub(crate) fn x87_imbalance(&self) -> Option<X87Imbalance> {
        let (mut expected, mut kept) = (0, Vec::new());
        for (_, slot) in self.slots() {
            for reg in
                slot.registers().iter().map(|part| part.reg).filter(|reg| reg.bank == Bank::X87)
            {
                let is_popped = slot.is_input && self.declared.writable(reg) != 0;
                expected += i32::from(slot.is_output && self.contract.policy.has_x87_outputs)
                    - i32::from(is_popped);
                kept.extend((slot.is_input && !is_popped).then_some(reg));
            }
        }
        let excess = self
            .resumptions()
            .filter_map(|exit| Some(exit.state.x87_depth? - expected))
            .find(|&it| it != 0)?;
        let moves =
            |effects: &Effects| if excess > 0 { effects.x87_pushes } else { effects.x87_pops };
        let (node, _) = self.code.instructions().find(|(_, node)| moves(&node.effects) > 0)?;
        kept.sort_unstable();
        let popped = kept.get(..excess.unsigned_abs() as usize).filter(|_| excess < 0);
        Some(X87Imbalance { excess, node, popped_inputs: popped.unwrap_or_default().into() })
    }

    /// Whether an access goes through the stack pointer, or a frame pointer that is no operand.
    pub(crate) fn is_in_frame(&self, used: &MemoryUse) -> bool {
        let is_frame_pointer = |root: &Root| matches!(*root, Root::Register(reg) if self.contract.is_frame_pointer(reg) && self.is_unmentioned(reg));
        self.facts.is_on_stack(&used.pointer)
            || used.access.writes && used.pointer.roots.iter().any(is_frame_pointer)
    }

    /// Whether the compiler is told nothing of `reg`.
    pub(crate) fn is_unmentioned(&self, reg: Reg) -> bool {
        self.declared.writable(reg) == 0
            && self.declared.living_in(reg).next().is_none()
            && !self.declared.is_stand_in(reg)
    }

    /// Whether `reg` is the stack pointer.
    pub(crate) fn is_stack_pointer(&self, reg: Reg) -> bool {
        reg == self.machine.stack_pointer().reg
    }
}

/// The x87 stack ends at another depth than the operands say.
pub(crate) struct X87Imbalance {
    /// How many values too many it holds.
    pub excess: i32,
    /// The first instruction that moves it that way.
    pub node: NodeId,
    /// The inputs that account for it, if they are popped without being declared as clobbered.
    pub popped_inputs: Vec<Reg>,
}
