//! Loads, stores and atomics.

use std::ops::Range;

use asmlens_mc::OperandKind;

use super::{Analysis, whole, width};
use crate::arm_family::analysis::{Direction, Result, beyond};
use crate::effects::permutation::Permutation;
use crate::effects::{Flags, Operation, SideEffect};

impl Analysis<'_> {
    /// How many bits move for the register at `index`: the mnemonic's last letter may say.
    fn moved_bits(&self, index: usize) -> Result<u16> {
        let register = self.named(index)?;
        Ok(match self.name.as_bytes() {
            b"ldrab" => 64,
            [.., b'b' | b'h'] if width(register) != 32 && !self.extends_sign() => {
                return Err(self.expected(index, "a `w` register"));
            }
            [.., b'b'] => 8,
            [.., b'h'] => 16,
            [.., b's', b'w'] => 32,
            _ => width(register),
        })
    }

    fn extends_sign(&self) -> bool {
        matches!(self.name.as_bytes(), [.., b's', b'b' | b'h' | b'w'])
    }

    /// Loads or stores the registers from operand `first` on.
    pub(super) fn move_registers(&mut self, first: usize, direction: Direction) -> Result {
        let last = self.count() - 1;
        let bits = self.moved_bits(first)?;
        if let (Some(OperandKind::Literal(value)), Direction::Load) = (self.kind(last), direction) {
            if let Some(result) = self.write_operand(0)?.filter(|_| matches!(bits, 32 | 64)) {
                self.transfer(result, self.literal(value, bits));
            }
            return Ok(());
        }
        if direction == Direction::Store || last != 1 {
            self.memory(last)?;
        }
        let size = u32::from(bits / 8);
        self.validate_address(last, size)?;
        let mut address = self.address(last)?;
        for index in first..last {
            if self.named(index)?.kind != self.named(first)?.kind {
                return Err(self.expected(index, "as wide as the register before it"));
            }
            let place = self.access(address, Some(size), direction);
            address = beyond(address, size);
            if direction == Direction::Store {
                let value = self.read_low(index, bits)?;
                self.transfer(place, Operation::Copy(value));
            } else if let Some(result) = self.write_operand(index)? {
                let operation = match self.extends_sign() {
                    true => Operation::SignExtend(place.into(), width(self.named(index)?)),
                    false => Operation::Copy(place.into()),
                };
                self.transfer(result, operation);
            }
        }
        Ok(())
    }

    pub(super) fn store_exclusive(&mut self) -> Result {
        if width(self.general(0)?) != 32 {
            return Err(self.expected(0, "a `w` register"));
        }
        self.move_registers(1, Direction::Store)?;
        // The store may fail.
        self.effects.transfers.clear();
        self.effects.writes_early = true;
        self.write_operand(0).map(drop)
    }

    /// An update of memory from the operands `given`, whose old value goes to those `fetched`.
    pub(super) fn atomic(&mut self, given: Range<usize>, fetched: Range<usize>) -> Result {
        let last = self.count() - 1;
        let bits = self.moved_bits(0)?;
        let size = u32::from(bits / 8) * fetched.len().max(1) as u32;
        self.memory(last)?;
        self.validate_address(last, size)?;
        let address = self.address(last)?;
        self.access(address, Some(size), Direction::Both);
        for index in given {
            self.read_low(index, bits)?;
        }
        for index in fetched {
            self.write_operand(index)?;
        }
        Ok(())
    }

    /// `ld1` to `ld4`, `st1` to `st4`, and those that replicate.
    pub(super) fn structure(&mut self, direction: Direction) -> Result {
        let operand = &self.operands[0];
        let (OperandKind::RegisterList(list), Some(element)) =
            (&operand.kind, operand.element_bits)
        else {
            return Err(self.expected(0, "a list of vectors with an arrangement"));
        };
        self.memory(1)?;
        self.validate_address(1, 1)?;
        let mut address = self.address(1)?;
        let replicates = self.name.ends_with('r');
        let in_order = self.name.ends_with('1') || operand.lane.is_some();
        for register in list.iter() {
            let Some(slice) = self.part(0, register)? else { continue };
            let size = u32::from(if replicates { element.into() } else { slice.bits }) / 8;
            let place = self.access(address, Some(size), direction);
            address = beyond(address, size);
            let (to, from) = if direction == Direction::Store {
                self.read(slice);
                (place, slice.into())
            } else {
                let result = if operand.lane.is_some() { slice } else { whole(slice) };
                self.write(result);
                (result.into(), place.into())
            };
            if replicates {
                self.permute(slice, Permutation::Broadcast { element: size as usize }, &[from]);
            }
            if in_order {
                self.transfer(to, Operation::Copy(from));
            }
        }
        Ok(())
    }

    /// `cpyp [to]!, [from]!, count!` and `setp [to]!, count!, value`, with their later steps.
    pub(super) fn block(&mut self) -> Result {
        let copies = self.name.starts_with("cpy");
        let to = self.address(0)?;
        self.access(to, None, Direction::Store);
        if copies {
            let from = self.address(1)?;
            self.access(from, None, Direction::Load);
        } else {
            self.read_low(2, 8)?;
        }
        let count = if copies { 2 } else { 1 };
        self.read_operand(count)?;
        self.write_operand(count)?;
        // The pointers move by an amount that the CPU picks.
        self.effects.transfers.clear();
        if self.name[3..].trim_start_matches(['f', 'g']).starts_with('p') {
            self.effects.flags_written = Flags::NZCV;
        } else {
            self.effects.flags_read = Flags::NZCV;
        }
        Ok(())
    }

    /// Memory tags, which no C object holds. `zeroed` bytes of data are written too.
    pub(super) fn tag(&mut self, zeroed: u32) -> Result {
        self.memory(1)?;
        let address = self.address(1)?;
        if self.name != "ldgm" {
            self.read_operand(0)?;
        }
        if self.name.starts_with("ld") {
            self.write_operand(0)?;
            self.effects.side_effect = Some(SideEffect::ReadsEnvironment);
        } else {
            self.effects.side_effect = Some(SideEffect::ChangesState);
        }
        if zeroed != 0 {
            self.access(address, (zeroed != u32::MAX).then_some(zeroed), Direction::Store);
        }
        Ok(())
    }
}
