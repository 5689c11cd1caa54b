//! What an instruction does to the values in registers and on the stack.

use asmlens_targets::effects::{Address, Bank, Effects, Operation, Place, Source, Transfer, When};
use smallvec::SmallVec;

use super::held::{Held, Involution};
use super::holds_integers;
use super::state::{FrameValues, Layout, Move, Slot};

/// The most words that one copy is followed for.
const MAX_WORDS: usize = 4;

/// Works out an instruction's results from the values before it.
pub(crate) struct Evaluator<'a> {
    pub values: &'a FrameValues,
    pub effects: &'a Effects,
    pub layout: &'a Layout,
    /// The label or the table that the instruction names.
    pub named: Option<Held>,
}

/// The changes that an instruction makes, all at once.
#[derive(Default)]
pub(crate) struct Changes {
    registers: SmallVec<[(usize, Held); 4]>,
    overwritten: SmallVec<[(Slot, i32); 2]>,
    stored: SmallVec<[(Slot, Held); 4]>,
    escaping: SmallVec<[Held; 2]>,
    stack_move: Option<Move>,
}

/// Whether a bank's registers get what an operation says about its sources, and not their values.
pub(crate) fn is_status(bank: Bank) -> bool {
    matches!(bank, Bank::Condition | Bank::Special)
}

impl Changes {
    /// Gives `cell` a new value, in place of any other.
    pub(super) fn set(&mut self, cell: usize, held: Held) {
        match self.registers.iter_mut().find(|it| it.0 == cell) {
            Some(known) => known.1 = held,
            None => self.registers.push((cell, held)),
        }
    }

    /// The new value of `cell`, if it gets one.
    pub(super) fn get(&self, cell: usize) -> Option<Held> {
        self.registers.iter().find(|it| it.0 == cell).map(|it| it.1)
    }

    /// Whether `values` would stay as they are.
    pub(super) fn are_idle(&self, values: &FrameValues) -> bool {
        self.overwritten.is_empty()
            && self.stored.is_empty()
            && self.escaping.is_empty()
            && self.registers.iter().all(|&(cell, held)| values.registers[cell] == held)
    }
}

impl FrameValues {
    pub(crate) fn apply(&mut self, changes: &Changes, layout: &Layout) {
        changes.overwritten.iter().for_each(|&(slot, size)| self.overwrite(slot, size, layout));
        changes.stored.iter().for_each(|&(slot, held)| self.store(slot, held, layout));
        changes.escaping.iter().for_each(|&held| self.escape(held));
        let mut stack = None;
        for &(cell, held) in &changes.registers {
            if cell == layout.stack {
                stack = Some(held);
            } else {
                self.registers.set(cell, held);
            }
        }
        if let Some(held) = stack {
            let how = match held {
                Held::OnStack(alignment) => changes.stack_move.unwrap_or(Move::Lost(alignment)),
                _ => Move::Switched,
            };
            self.set_stack_pointer(held, how, layout);
        }
    }
}

impl Evaluator<'_> {
    pub(crate) fn changes(&self) -> Changes {
        let (effects, layout, mut changes) = (self.effects, self.layout, Changes::default());
        for write in &effects.writes {
            let held = match write.when {
                When::Wholesale if !effects.memory.is_empty() => Held::Unknown,
                _ => self.unfollowed(write.slice.reg.bank),
            };
            layout.cells(write.slice).for_each(|cell| changes.set(cell, held));
        }
        let mut is_followed = true;
        for (index, access) in effects.memory.iter().enumerate().filter(|(_, it)| it.writes) {
            let copy = effects.transfers.iter().find(|it| it.to == Place::Memory(index as u8));
            // A probe of the stack writes back what it reads.
            if let Some(
                Operation::Or(from, Source::Constant(0))
                | Operation::Xor(from, Source::Constant(0))
                | Operation::Add(from, Source::Constant(0)),
            ) = copy.map(|it| it.operation)
                && from == Place::Memory(index as u8).into()
            {
                continue;
            }
            let slot = self.slot(&access.address);
            let (Some(slot), Some(size)) = (slot, access.size.map(|it| it as i32)) else {
                is_followed = false;
                continue;
            };
            let words = copy.map(|it| self.words(it.operation)).unwrap_or_default();
            if let Slot::Indexed(_) = slot {
                let is_callers = |it: &&Held| matches!(it, Held::Frame(_));
                changes.stored.extend(words.first().filter(is_callers).map(|&it| (slot, it)));
                is_followed = false;
                continue;
            }
            is_followed &= copy.is_some();
            changes.overwritten.push((slot, size));
            for word in 0..(size / layout.word).clamp(1, MAX_WORDS as i32) {
                let held = words.get(word as usize).filter(|_| size >= layout.word);
                if held.is_some() || size >= layout.word {
                    changes
                        .stored
                        .push((slot.plus(word * layout.word), *held.unwrap_or(&Held::Other)));
                }
            }
        }
        for transfer in &effects.transfers {
            let Place::Register(to) = transfer.to else { continue };
            let cells = layout.whole_cells(to);
            if cells.is_empty() {
                continue;
            }
            let is_certain = !effects
                .writes
                .iter()
                .any(|it| it.slice.reg == to.reg && it.when == When::Sometimes);
            for (cell, &held) in cells.zip(&self.words(transfer.operation)) {
                if is_certain || held == self.values.registers[cell] {
                    changes.set(cell, held);
                } else if held.is_on_stack() {
                    changes.set(cell, Held::OnStack(1));
                }
                if let (
                    Held::OnStack(alignment),
                    Operation::And(from, _) | Operation::Subtract(from, _),
                ) = (held, transfer.operation)
                    && (cell, from) == (layout.stack, to.into())
                {
                    changes.stack_move = Some(Move::Lowered(alignment));
                }
            }
        }
        if let Some(toc) = layout.toc.filter(|&it| self.renews(it)) {
            changes.set(toc, Held::Unknown);
        }
        // A whole register that goes to other memory or to another bank may come back from there.
        let is_precious =
            |it: &Held| matches!(it, Held::Caller(cell, 0) if layout.precious >> cell & 1 != 0);
        for read in effects.reads.iter().map(|it| it.slice) {
            let held = layout.whole_cells(read).map(|cell| self.values.registers[cell]);
            let mut precious = held.filter(is_precious).peekable();
            if precious.peek().is_none() {
                continue;
            }
            let leaves_bank = effects.writes.iter().any(|write| {
                write.slice.reg.bank != read.reg.bank
                    && !is_status(write.slice.reg.bank)
                    && effects.memory.is_empty()
                    && (layout.cells(write.slice).is_empty()
                        || effects.transfers.is_empty()
                        || read.reg.bank == Bank::Condition)
            });
            let is_address = effects.memory.iter().any(|it| it.address.base == Some(read));
            if leaves_bank || !is_followed && !is_address {
                changes.escaping.extend(precious);
            }
        }
        changes
    }

    /// Whether the instruction may be giving the TOC pointer its proper value: it loads it, takes it
    /// from a symbol, or goes on with such a sequence.
    fn renews(&self, toc: usize) -> bool {
        let (effects, whole) = (self.effects, self.layout.slice(toc));
        let is_symbolic = |it: &Transfer| matches!(it.operation, Operation::Address(address, _) if address.symbol.is_some() || address.inexact);
        effects.writes.iter().any(|it| it.slice == whole)
            && (effects.memory.iter().any(|it| it.reads)
                || effects.transfers.iter().any(is_symbolic)
                || self.values.registers[toc] == Held::Unknown
                    && effects.reads.iter().any(|it| it.slice == whole))
    }

    /// What an instruction puts in a register of `bank`, as far as its inputs tell.
    pub(crate) fn unfollowed(&self, bank: Bank) -> Held {
        if bank == Bank::Condition {
            let is_copy = self.effects.transfers.iter().any(|it| it.to == Place::Flags);
            return if is_copy { Held::Loaded } else { Held::Other };
        }
        let loads = self.effects.memory.iter().any(|it| it.reads);
        let inputs = self.effects.reads.iter().filter(|it| it.slice.reg.bank == Bank::General);
        let inputs = inputs.map(|it| self.values.registers[usize::from(it.slice.reg.number)]);
        if bank == Bank::General {
            // A table decides where a jump goes, and a label is only what its entries count from.
            let table =
                self.named.into_iter().chain(inputs.clone()).find(|it| matches!(it, Held::Near(_)));
            match table.or_else(|| {
                self.named.into_iter().chain(inputs.clone()).find(|it| matches!(it, Held::Label(_)))
            }) {
                Some(Held::Near(table)) => return Held::Near(table),
                Some(Held::Label(label)) if !loads => return Held::Near(label),
                _ if !loads && inputs.clone().any(Held::is_on_stack) => return Held::OnStack(1),
                _ => {}
            }
        }
        let mut reads = self.effects.reads.iter().map(|it| it.slice.reg);
        let is_update = reads
            .clone()
            .any(|reg| self.effects.writes.iter().any(|it| it.slice.reg == reg))
            && self.effects.transfers.iter().all(|it| !matches!(it.operation, Operation::Copy(_)))
            && bank == Bank::General;
        match !is_update && (loads || reads.any(|reg| reg.bank != bank)) {
            true => Held::Loaded,
            false => Held::Other,
        }
    }

    /// The value that the instruction copies to `place`, if it copies one.
    pub(super) fn copied_to(&self, place: Place) -> Option<Held> {
        let is_copy = |it: &&Transfer| it.to == place && matches!(it.operation, Operation::Copy(_));
        let copy = self.effects.transfers.iter().find(is_copy)?;
        let is_certain = self.effects.writes.iter().all(|it| it.when == When::Always);
        self.words(copy.operation).first().copied().filter(|_| is_certain)
    }

    /// The words of a result, lowest first, as far as they are followed.
    fn words(&self, operation: Operation) -> SmallVec<[Held; MAX_WORDS]> {
        let layout = self.layout;
        match operation {
            Operation::Copy(Source::Place(Place::Register(from))) => {
                layout.whole_cells(from).map(|cell| self.values.registers[cell]).collect()
            }
            Operation::Copy(Source::Place(Place::Memory(index))) => self.loaded(index),
            _ => self.result(operation).into_iter().collect(),
        }
    }

    /// The words that one of the instruction's accesses reads, if they are on the stack.
    pub(crate) fn loaded(&self, index: u8) -> SmallVec<[Held; MAX_WORDS]> {
        let Some(access) = self.effects.memory.get(usize::from(index)) else {
            return SmallVec::new();
        };
        let count = (access.size.unwrap_or(0) as i32 / self.layout.word).min(MAX_WORDS as i32);
        let is_adrift = access.address.base.is_some_and(|base| {
            usize::from(base.reg.number) == self.layout.stack
                && matches!(self.word(base.into()), Held::Uneven(..))
        });
        match self.slot(&access.address) {
            Some(slot) => (0..count)
                .map(|it| self.values.load(slot.plus(it * self.layout.word), self.layout))
                .collect(),
            None if is_adrift => (0..count).map(|_| Held::Unknown).collect(),
            None => SmallVec::new(),
        }
    }

    fn result(&self, operation: Operation) -> Option<Held> {
        let held = match operation {
            Operation::Copy(from) => self.word(from),
            Operation::Xor(from, Source::Constant(-1)) => self.word(from).flipped(Involution::Not),
            Operation::Negate(from) => self.word(from).flipped(Involution::Negate),
            Operation::ByteSwap(from) => self.word(from).flipped(Involution::ByteSwap),
            Operation::Add(left, right) => match (self.word(left), self.word(right)) {
                (held, Held::Constant(by)) | (Held::Constant(by), held) => held.plus(by),
                _ => return None,
            },
            Operation::Subtract(left, right) => match (self.word(left), self.word(right)) {
                (held, Held::Constant(by)) => held.plus(by.wrapping_neg()),
                (left, right) if left.is_on_stack() && right.is_on_stack() => {
                    return Some(Held::Other);
                }
                (left, _) if left.is_on_stack() => Held::OnStack(1),
                _ => return None,
            },
            Operation::And(left, right) => match (self.word(left), self.word(right)) {
                (held, Held::Constant(mask)) | (Held::Constant(mask), held)
                    if held.is_on_stack() =>
                {
                    return Some(if mask < 0 {
                        Held::OnStack(1 << mask.trailing_zeros())
                    } else {
                        Held::Other
                    });
                }
                _ => return None,
            },
            Operation::Or(left, right) => match (self.word(left), self.word(right)) {
                (Held::Constant(left), Held::Constant(right)) => Held::Constant(left | right),
                _ => return None,
            },
            Operation::Address(address, bits) if i32::from(bits) == 8 * self.layout.word => {
                match self.named {
                    Some(named)
                        if address.base.is_none()
                            && address.index.is_none()
                            && address.offset == 0 =>
                    {
                        named
                    }
                    _ => self.address(&address),
                }
            }
            _ => return None,
        };
        (held != Held::Other).then_some(held)
    }

    /// The value of a source that is one word.
    pub(crate) fn word(&self, source: Source) -> Held {
        match source {
            // A number as the CPU sees it, if it is small enough to be the size of a frame.
            Source::Constant(number) if self.layout.word == 4 => Held::Constant(number as i32),
            Source::Constant(number) => number.try_into().map_or(Held::Other, Held::Constant),
            Source::Place(Place::Register(slice)) if holds_integers(slice.reg.bank) => {
                let cell = self.layout.whole_cells(slice).next();
                cell.map_or(Held::Other, |it| self.values.registers[it])
            }
            Source::Place(Place::Memory(index)) => {
                self.loaded(index).first().copied().unwrap_or(Held::Other)
            }
            Source::Place(_) => Held::Other,
        }
    }

    pub(crate) fn address(&self, address: &Address) -> Held {
        let is_plain = address.symbol.is_none() && !address.inexact && !address.thread_relative;
        let (Some(base), Held::Constant(offset), true) =
            (address.base, self.word(address.offset.into()), is_plain)
        else {
            return Held::Other;
        };
        match address.index.map(|(index, scale)| (self.word(index.into()), scale)) {
            None => self.word(base.into()).plus(offset),
            Some((Held::Constant(index), scale)) => {
                self.word(base.into()).plus(offset.wrapping_add(index.wrapping_mul(scale.into())))
            }
            Some(_) => Held::Other,
        }
    }

    /// The place on the stack that an address names. An index may stay within an array for reasons
    /// that are not followed, so its value is used only if it also moves the stack pointer.
    pub(crate) fn slot(&self, address: &Address) -> Option<Slot> {
        let moves_stack = || {
            self.effects
                .writes
                .iter()
                .any(|it| self.layout.cell(it.slice.reg) == Some(self.layout.stack))
        };
        if address.index.is_some()
            && moves_stack()
            && let Held::Frame(at) = self.address(address)
        {
            return Some(Slot::Frame(at));
        }
        match (self.address(&Address::based(address.base?, address.offset)), address.index) {
            _ if address.symbol.is_some() || address.inexact || address.thread_relative => None,
            (Held::Frame(at), None) => Some(Slot::Frame(at)),
            (Held::Dynamic(at), None) => Some(Slot::Dynamic(at)),
            (Held::Dynamic(_), Some(_)) => Some(Slot::Indexed(address.offset as i32)),
            _ => None,
        }
    }
}
