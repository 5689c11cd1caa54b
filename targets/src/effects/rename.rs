//! Gives the registers in an instruction's effects other numbers.

use super::{Address, Destination, Effects, Flow, Operation, Place, Reg, Slice, Source};

impl Effects {
    /// Replaces each register that is read, written or in an address.
    pub(crate) fn rename(&mut self, renamed: impl Fn(Reg) -> Reg) {
        let slice = |slice: &mut Slice| slice.reg = renamed(slice.reg);
        let address = |address: &mut Address| {
            address
                .base
                .iter_mut()
                .chain(address.index.as_mut().map(|it| &mut it.0))
                .for_each(slice);
        };
        let place = |place: &mut Place| {
            if let Place::Register(register) = place {
                slice(register);
            }
        };
        let source = |source: &mut Source| {
            if let Source::Place(from) = source {
                place(from);
            }
        };
        self.reads.iter_mut().chain(&mut self.writes).for_each(|it| slice(&mut it.slice));
        self.memory.iter_mut().for_each(|it| address(&mut it.address));
        self.test.iter_mut().flat_map(|it| &mut it.operands).flatten().for_each(source);
        if let Flow::Jump(Destination::Indirect(to)) | Flow::Call(Destination::Indirect(to)) =
            &mut self.flow
        {
            place(to);
        }
        for transfer in &mut self.transfers {
            place(&mut transfer.to);
            match &mut transfer.operation {
                Operation::Copy(from)
                | Operation::SignExtend(from, _)
                | Operation::Negate(from)
                | Operation::ByteSwap(from)
                | Operation::RotateLeft(from, _)
                | Operation::ShiftLeft(from, _)
                | Operation::ShiftRight(from, _) => source(from),
                Operation::Add(left, right)
                | Operation::Subtract(left, right)
                | Operation::And(left, right)
                | Operation::Or(left, right)
                | Operation::Xor(left, right) => [left, right].into_iter().for_each(source),
                Operation::Address(computed, _) => address(computed),
            }
        }
    }
}
