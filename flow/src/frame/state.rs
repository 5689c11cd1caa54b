//! Whole integer registers and words of the stack, and what an instruction does to them.

use asmlens_targets::effects::{Address, Bank, Effects, Operation, Place, Slice, Source, When};

/// The most stack words that are followed in one frame: twice any CPU's registers.
pub(super) const MAX_SPILLS: usize = 64;

/// What a register or a word of the stack holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Held {
    /// Anything at all, the old value included.
    Unknown,
    /// The frame address plus this.
    Frame(i32),
    /// What the register with this number held in the caller.
    Caller(u8),
    Constant(i32),
    /// Something that is neither the frame address nor a caller's register, as after `and`.
    Other,
}

impl Held {
    /// Whether `register` has been given what the caller had in another. If directives then find
    /// the frame by it, the function has moved to a frame that its caller laid out.
    pub fn is_argument_in(self, register: u8) -> bool {
        matches!(self, Self::Caller(other) if other != register)
    }

    fn plus(self, by: i32) -> Self {
        match self {
            Self::Frame(at) => at.checked_add(by).map_or(Self::Unknown, Self::Frame),
            Self::Constant(at) => at.checked_add(by).map_or(Self::Unknown, Self::Constant),
            Self::Caller(_) if by != 0 => Self::Other,
            held => held,
        }
    }
}

/// The values between two instructions.
#[derive(Clone, Debug, PartialEq)]
pub struct FrameValues {
    pub registers: [Held; 32],
    /// By offset from the frame address.
    pub spills: Vec<(i32, Held)>,
}

impl FrameValues {
    pub(super) const UNKNOWN: Self = Self { registers: [Held::Unknown; 32], spills: Vec::new() };

    pub fn spill(&self, offset: i32) -> Option<Held> {
        self.spills.iter().find(|spill| spill.0 == offset).map(|spill| spill.1)
    }

    /// Keeps what `other` agrees on, and says whether anything was lost.
    pub(super) fn join(&mut self, other: &Self) -> bool {
        let (registers, spills) = (self.registers, self.spills.len());
        for (own, other) in self.registers.iter_mut().zip(other.registers) {
            *own = if *own == other { other } else { Held::Unknown };
        }
        self.spills.retain(|spill| other.spills.contains(spill));
        (registers, spills) != (self.registers, self.spills.len())
    }

    /// The values after an instruction, on a CPU with this stack pointer.
    pub(super) fn after(&self, effects: &Effects, stack: Slice) -> Self {
        let evaluator = Evaluator { values: self, effects, word: stack.bits };
        let (mut after, word) = (self.clone(), i32::from(stack.bits / 8));
        for write in effects.writes.iter().filter(|write| write.slice.reg.bank == Bank::General) {
            after.registers[usize::from(write.slice.reg.number)] = match write.when {
                When::Always => evaluator.result(write.slice.reg.low(stack.bits).into()),
                _ => Held::Unknown,
            };
        }
        for (index, access) in effects.memory.iter().enumerate().filter(|(_, it)| it.writes) {
            let (Held::Frame(at), Some(size)) = (evaluator.address(&access.address), access.size)
            else {
                continue;
            };
            let covered = at.saturating_sub(word - 1)..at.saturating_add_unsigned(size);
            after.spills.retain(|spill| !covered.contains(&spill.0));
            let held = evaluator.result(Place::Memory(index as u8));
            let is_kept = size as i32 == word && matches!(held, Held::Caller(_) | Held::Frame(_));
            after.spills.extend((is_kept && after.spills.len() < MAX_SPILLS).then_some((at, held)));
        }
        let stack = usize::from(stack.reg.number);
        if let (Held::Frame(old), Held::Frame(new)) =
            (self.registers[stack], after.registers[stack])
        {
            after.spills.retain(|spill| !(old..new).contains(&spill.0));
        }
        after
    }
}

struct Evaluator<'a> {
    values: &'a FrameValues,
    effects: &'a Effects,
    /// The bits in an integer register, which on x32 are more than a pointer's.
    word: u16,
}

impl Evaluator<'_> {
    fn result(&self, to: Place) -> Held {
        let Some(transfer) = self.effects.transfers.iter().find(|it| it.to == to) else {
            return Held::Unknown;
        };
        match transfer.operation {
            Operation::Copy(from) => self.source(from),
            Operation::Add(left, right) => match (self.source(left), self.source(right)) {
                (held, Held::Constant(by)) | (Held::Constant(by), held) => held.plus(by),
                _ => Held::Unknown,
            },
            Operation::Subtract(left, right) => match self.source(right) {
                Held::Constant(by) => self.source(left).plus(by.wrapping_neg()),
                Held::Caller(_) => Held::Other,
                _ => Held::Unknown,
            },
            Operation::Address(address, bits) if bits == self.word => self.address(&address),
            Operation::And(..) | Operation::Xor(..) => Held::Other,
            _ => Held::Unknown,
        }
    }

    fn source(&self, source: Source) -> Held {
        match source {
            // A number as the CPU sees it, if it is small enough to be the size of a frame.
            Source::Constant(number) if self.word == 32 => Held::Constant(number as i32),
            Source::Constant(number) => number.try_into().map_or(Held::Unknown, Held::Constant),
            Source::Place(Place::Register(Slice { reg, bits, .. }))
                if reg.bank == Bank::General && bits == self.word =>
            {
                self.values.registers[usize::from(reg.number)]
            }
            Source::Place(Place::Memory(index)) => {
                let access = self.effects.memory.get(usize::from(index));
                let word = access.filter(|access| access.size == Some((self.word / 8).into()));
                match word.map(|access| self.address(&access.address)) {
                    Some(Held::Frame(at)) => self.values.spill(at).unwrap_or(Held::Unknown),
                    _ => Held::Unknown,
                }
            }
            Source::Place(_) => Held::Unknown,
        }
    }

    fn address(&self, address: &Address) -> Held {
        match (address.base, self.source(address.offset.into())) {
            (Some(base), Held::Constant(by))
                if *address == Address::based(base, address.offset) =>
            {
                self.source(base.into()).plus(by)
            }
            _ => Held::Unknown,
        }
    }
}
