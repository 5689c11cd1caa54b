//! An instruction's effects, cut down to what bears on a frame: whole integer registers, and
//! words of the stack.

use asmlens_targets::effects::{
    Address, Bank, Effects, Operation, Place, Slice, Source, Transfer, When,
};

/// One result of an instruction. All of an instruction's steps happen at once.
#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    /// The register with this number gets a value.
    Set(u8, Formula),
    /// So many bytes at a register plus an offset get a value.
    Store { base: u8, offset: i32, size: u16, value: Formula },
}

/// How a value is computed from the registers before the instruction.
#[derive(Clone, Copy, Debug)]
pub(super) enum Formula {
    Constant(i32),
    /// A register plus a number.
    Offset(u8, i32),
    Sum(u8, u8),
    Difference(u8, u8),
    /// The word at a register plus an offset.
    Load(u8, i32),
    /// Something that is neither a copy nor a fixed distance from anything, as after `and`.
    Computed,
    /// Anything at all, the old value included.
    Unknown,
}

/// Appends the steps of `effects`, on a CPU whose registers have `word` bits.
pub(super) fn lower(effects: &Effects, word: u16, steps: &mut Vec<Step>) {
    let lowering = Lowering { effects, word };
    let transfer_to = |place| effects.transfers.iter().find(|it| it.to == place);
    for write in effects.writes.iter().filter(|write| write.slice.reg.bank == Bank::General) {
        let formula = match transfer_to(write.slice.reg.low(word).into()) {
            _ if write.when != When::Always => Formula::Unknown,
            Some(transfer) => lowering.formula(transfer),
            None => Formula::Unknown,
        };
        steps.push(Step::Set(write.slice.reg.number, formula));
    }
    for (index, access) in effects.memory.iter().enumerate().filter(|(_, it)| it.writes) {
        let (Some((base, offset)), Some(size)) = (lowering.based(&access.address), access.size)
        else {
            continue;
        };
        let transfer = transfer_to(Place::Memory(index as u8)).filter(|_| size * 8 == word.into());
        let value = transfer.map_or(Formula::Unknown, |transfer| lowering.formula(transfer));
        steps.push(Step::Store { base, offset, size: size as u16, value });
    }
}

struct Lowering<'a> {
    effects: &'a Effects,
    word: u16,
}

impl Lowering<'_> {
    fn formula(&self, transfer: &Transfer) -> Formula {
        match transfer.operation {
            Operation::And(..) | Operation::Xor(..) => Formula::Computed,
            operation => self.exact(operation).unwrap_or(Formula::Unknown),
        }
    }

    fn exact(&self, operation: Operation) -> Option<Formula> {
        use Source::{Constant, Place as At};
        let register = |place| match place {
            Place::Register(slice) => self.whole(slice),
            _ => None,
        };
        Some(match operation {
            Operation::Copy(Constant(number)) => Formula::Constant(self.small(number)?),
            Operation::Copy(At(Place::Memory(index))) => {
                let access = self.effects.memory.get(usize::from(index))?;
                let is_word = access.size == Some((self.word / 8).into());
                let (base, offset) = self.based(&access.address).filter(|_| is_word)?;
                Formula::Load(base, offset)
            }
            Operation::Copy(At(from)) => Formula::Offset(register(from)?, 0),
            Operation::Add(At(from), Constant(number)) => {
                Formula::Offset(register(from)?, self.small(number)?)
            }
            Operation::Subtract(At(from), Constant(number)) => {
                Formula::Offset(register(from)?, self.small(number.wrapping_neg())?)
            }
            Operation::Add(At(left), At(right)) => Formula::Sum(register(left)?, register(right)?),
            Operation::Subtract(At(left), At(right)) => {
                Formula::Difference(register(left)?, register(right)?)
            }
            Operation::Address(address, bits) if bits == self.word => {
                let (base, offset) = self.based(&address)?;
                Formula::Offset(base, offset)
            }
            _ => return None,
        })
    }

    /// A number as the CPU sees it, if it is small enough to be the size of a frame.
    fn small(&self, number: i64) -> Option<i32> {
        if self.word == 32 { Some(number as i32) } else { number.try_into().ok() }
    }

    fn whole(&self, slice: Slice) -> Option<u8> {
        (slice.reg.bank == Bank::General && slice.bits == self.word).then_some(slice.reg.number)
    }

    fn based(&self, address: &Address) -> Option<(u8, i32)> {
        let base = address.base?;
        (*address == Address::based(base, address.offset))
            .then_some((self.whole(base)?, self.small(address.offset)?))
    }
}
