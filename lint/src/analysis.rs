//! What a rule is given, and the questions that several rules ask of its flow.

use std::cell::RefCell;
use std::ops::Deref;

use asmlens_inline::block::{ItemKind, Linkage, Origin, Promise, TypeKind};
use asmlens_targets::effects::{Machine, Operation, Reg};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::assemble::Assembled;
use crate::flow::{Call, Culprit, Exit, ExitKind, Facts, Manner, Root, Touch};
use crate::listing::Detour;
use crate::operands::Slot;

/// What a rule learnt of one name in the program around a block.
pub(crate) type Answer = (String, Option<(ItemKind, Linkage)>);

/// The program around a block. It remembers its answers: where another copy of the block gets
/// the same ones, it has the same findings.
pub(crate) struct Items<'a> {
    origin: &'a dyn Origin,
    answers: RefCell<Vec<Answer>>,
}

impl<'a> Items<'a> {
    pub(crate) fn new(origin: &'a dyn Origin) -> Self {
        Self { origin, answers: RefCell::default() }
    }

    pub(crate) fn get(&self, name: &str) -> Option<(ItemKind, Linkage)> {
        let answer = self.origin.item(name).map(|item| (item.kind, item.linkage));
        self.answers.borrow_mut().push((name.into(), answer));
        answer
    }

    pub(crate) fn into_answers(self) -> Vec<Answer> {
        let mut answers = self.answers.into_inner();
        answers.sort_by(|a, b| a.0.cmp(&b.0));
        answers.dedup();
        answers
    }
}

/// A block that assembles, with its flow worked out.
pub(crate) struct Analysis<'a> {
    pub block: &'a Assembled<'a>,
    pub facts: &'a Facts,
    pub items: &'a Items<'a>,
    /// Whether each callee so far is known.
    callees: RefCell<FxHashMap<Option<Root>, bool>>,
}

impl<'a> Deref for Analysis<'a> {
    type Target = Assembled<'a>;

    fn deref(&self) -> &Self::Target {
        self.block
    }
}

impl<'a> Analysis<'a> {
    pub(crate) fn new(block: &'a Assembled<'a>, facts: &'a Facts, items: &'a Items<'a>) -> Self {
        Self { block, facts, items, callees: RefCell::default() }
    }

    /// The exits at which the compiler's code goes on, and so the declarations must hold.
    pub(crate) fn resumptions(&self) -> impl Iterator<Item = &'a Exit> + use<'a> {
        let (is_inline, may_end) = (self.is_inline(), !self.asm.promises(Promise::NoReturn));
        let may_return = !is_inline && !self.asm.function.never_returns;
        self.facts.exits.iter().filter(move |exit| match exit.kind {
            ExitKind::End => is_inline && may_end,
            ExitKind::Label(_) => true,
            ExitKind::Return => may_return,
            ExitKind::Jump(_) => false,
        })
    }

    /// Whether a callee is sure to follow the usual calling convention, and so to need it.
    pub(crate) fn knows_callee(&self, call: &Call) -> bool {
        let known = self.callees.borrow().get(&call.callee).copied();
        known.unwrap_or_else(|| {
            let is_known = self.judge_callee(call);
            self.callees.borrow_mut().insert(call.callee, is_known);
            is_known
        })
    }

    fn judge_callee(&self, call: &Call) -> bool {
        let is_typed = |index: usize| self.asm.operands[index].value.ty.kind == TypeKind::Function;
        // An input in a register that the convention passes nothing in shows another convention.
        let is_odd = |reg: Reg| {
            let mut reads = self.listing.instructions().flat_map(|(_, step)| &step.effects.reads);
            !self.declared.callee.arguments.contains(&reg)
                && self.declared.callee.clobbered.iter().any(|slice| slice.reg == reg)
                && !reads.any(|read| read.slice.reg == reg)
        };
        let named = self.slots().filter(|(_, slot)| slot.is_input && !slot.is_flexible());
        match call.callee {
            _ if named.flat_map(|(_, slot)| slot.registers()).any(|part| is_odd(part.reg)) => false,
            Some(Root::Register(reg)) => {
                self.declared.living_in(reg).any(|(index, _)| is_typed(index))
            }
            Some(Root::Symbol(symbol)) => {
                match self.source_name(symbol).and_then(|it| self.items.get(&it)) {
                    Some((kind, _)) => kind == ItemKind::Function,
                    None => self.operand_of(symbol).is_some_and(is_typed),
                }
            }
            None => false,
        }
    }

    /// Whether a change hangs on a fact that we lack.
    pub(crate) fn doubts(&self, culprit: Culprit) -> bool {
        match culprit.manner {
            Manner::Direct => false,
            Manner::System => !self.knows_system_calls(),
            Manner::Reloaded | Manner::ByLeaf | Manner::Wholesale => true,
            Manner::Callee => {
                let call = self.facts.calls.iter().find(|call| call.step == culprit.step);
                !call.is_some_and(|call| self.knows_callee(call))
            }
        }
    }

    /// The instructions that change the stack pointer, on the way out of the block.
    pub(crate) fn stack_moves(&self) -> impl Iterator<Item = usize> {
        let stack = self.machine.stack_pointer().reg;
        let moves = self.listing.instructions().filter(move |&(at, step)| {
            self.facts.leaves(at)
                && step.effects.writes.iter().any(|write| write.slice.reg == stack)
        });
        moves.map(|(at, _)| at)
    }

    /// Whether a constant of unknown value moves the stack pointer.
    pub(crate) fn moves_stack_by_guess(&self) -> bool {
        self.stack_moves().any(|at| self.guesses_number(self.step(at).span))
    }

    /// Whether an access is to `volatile` memory, from a block that is volatile too. The compiler
    /// keeps the two in order, and remembers nothing of such memory.
    pub(crate) fn is_volatile(&self, touch: &Touch) -> bool {
        let pointers = touch.pointer.roots.iter().filter_map(|&root| match root {
            Root::Register(reg) => self.declared.living_in(reg).map(|(index, _)| index).next(),
            Root::Symbol(_) => None,
        });
        let mut operands = self.memory_operand(touch).into_iter().chain(pointers);
        !self.is_pure() && operands.any(|index| self.asm.operands[index].value.is_volatile)
    }

    /// Whether the compiler takes the block to be a function of its inputs.
    pub(crate) fn is_pure(&self) -> bool {
        let promises = |promise| self.asm.promises(promise);
        let has_outputs = self.slots().any(|(_, slot)| slot.is_output);
        match self.is_rust() {
            true => promises(Promise::Pure),
            false => has_outputs && !promises(Promise::Volatile) && !promises(Promise::Goto),
        }
    }

    /// Whether the block rotates a register all the way round. That does nothing, and so is how a
    /// program asks an emulator such as Valgrind to fill in registers.
    pub(crate) fn signals_emulator(&self) -> bool {
        self.facts.restorations.iter().any(|&(_, step, _)| {
            let mut transfers = self.step(step).effects.transfers.iter();
            transfers.any(|transfer| matches!(transfer.operation, Operation::RotateLeft(..)))
        })
    }

    /// Whether a step has a fault handler. It then works on memory that the compiler does not
    /// manage, such as another address space's.
    pub(crate) fn may_fault(&self, step: usize) -> bool {
        let labels = (0..step).rev().take_while(|&at| !self.step(at).is_instruction());
        let mut detours = labels.filter_map(|at| self.listing.detours.get(&at)).flatten();
        detours.any(|detour| matches!(detour, Detour::Handler(_)))
    }

    /// The memory operand through which an access is made.
    pub(crate) fn memory_operand(&self, touch: &Touch) -> Option<usize> {
        touch.pointer.roots.iter().find_map(|&root| match root {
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

    /// The last instructions on the paths to `step`, which is none itself.
    pub(crate) fn instructions_before(&self, step: usize) -> Vec<usize> {
        let (mut found, mut pending) = (Vec::new(), vec![step]);
        let mut seen = FxHashSet::default();
        while let Some(at) = pending.pop() {
            for before in self.facts.predecessors(at).filter(|&before| seen.insert(before)) {
                match self.step(before).is_instruction() {
                    true => found.push(before),
                    false => pending.push(before),
                }
            }
        }
        found.sort_unstable();
        found
    }
}

/// Names in backticks, joined as in a sentence.
pub(crate) fn list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const MAX_SHOWN: usize = 8;
    let mut names: Vec<String> =
        names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    if names.len() > MAX_SHOWN {
        let rest = names.drain(MAX_SHOWN - 2..).count();
        names.push(format!("{rest} more"));
    }
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}
