//! Loads and stores.

use asmlens_mc::{Indexing, OperandKind, Register};

use super::{Analysis, r};
use crate::arm::machine::ArmMachine;
use crate::arm::register::{NamedRegister, PC, STACK};
use crate::arm_family::analysis::{Direction, RegisterFile, Result, beyond};
use crate::effects::permutation::Permutation;
use crate::effects::{
    Address, Destination, Flags, Flow, Operation, SideEffect, Slice, Transfer, Unmatched, When,
};

impl Analysis<'_> {
    /// How many bits a byte or halfword instruction moves, and whether it extends the sign.
    fn narrow(&self) -> Option<(u16, bool)> {
        match self.name.trim_end_matches('t').as_bytes() {
            [b'v', ..] => (self.element_bits() == Some(16)
                && self.slice(0).is_ok_and(|slice| slice.is_some_and(|slice| slice.bits == 32)))
            .then_some((16, false)),
            [.., sign, b'b'] => Some((8, *sign == b's')),
            [.., sign, b'h'] => Some((16, *sign == b's')),
            _ => None,
        }
    }

    /// Loads or stores the registers from operand `first` on.
    pub(super) fn move_registers(&mut self, first: usize, direction: Direction) -> Result {
        let last = self.count() - 1;
        if !self.keyword(0).is_empty() && self.name.starts_with('v') {
            // `vldr p0, [r0]`, or the same for the floating-point status.
            let address = self.address(last)?;
            self.access(address, Some(4), direction);
            let (is_status, is_load) =
                (self.keyword(0).starts_with("fp"), direction == Direction::Load);
            let flags = if is_status {
                Flags::FLOAT_CONDITION | Flags::FLOAT_EXCEPTIONS
            } else {
                Flags::NONE
            };
            *(if is_load {
                &mut self.effects.flags_written
            } else {
                &mut self.effects.flags_read
            }) = flags;
            self.effects.side_effect =
                Some(if is_load { SideEffect::ChangesState } else { SideEffect::ReadsEnvironment });
            return Ok(());
        }
        if let (Some(OperandKind::Literal(value)), Direction::Load) = (self.kind(last), direction) {
            match self.write_operand(0)? {
                Some(result) if self.name == "ldr" => {
                    self.transfer(result, self.literal(value, 32))
                }
                Some(_) => {}
                None => {
                    let to = value.as_symbol().map(|symbol| Destination::Symbol(symbol, 0));
                    self.leave(to.unwrap_or(Destination::Unknown), false);
                }
            }
            return Ok(());
        }
        let mut registers = (first..last).map(|i| self.register(i)).collect::<Result<Vec<_>>>()?;
        // `ldrd r0, [r2]` also loads `r1`.
        let unnamed = self.name.ends_with('d') && self.is_core(first) && registers.len() == 1;
        if unnamed {
            registers.push(
                NamedRegister::core((NamedRegister::from(registers[0]).number + 1) % 16).into(),
            );
        }
        let mut address = self.address(last)?;
        let memory = self.memory(last).ok();
        if memory.and_then(|memory| memory.shift).is_some_and(|shift| shift.op == "rrx") {
            self.effects.flags_read |= Flags::CARRY;
        }
        let pops = address.base == Some(r(STACK))
            && memory.is_some_and(|memory| memory.indexing == Indexing::Post);
        for register in registers {
            address = self.move_one(register, address, direction, pops);
        }
        Ok(())
    }

    /// Moves `register` to or from `address`, and gives the address that follows.
    fn move_one(
        &mut self,
        register: Register,
        address: Address,
        direction: Direction,
        pops: bool,
    ) -> Address {
        let slice = ArmMachine::slice(register);
        let multiple = self.operands.iter().any(|o| matches!(o.kind, OperandKind::RegisterList(_)));
        let narrow = if multiple { None } else { self.narrow() };
        let (bits, signed) = narrow.unwrap_or((slice.map_or(32, |slice| slice.bits), false));
        let size = u32::from(bits / 8);
        let place = self.access(address, Some(size), direction);
        match (slice, direction) {
            (None, Direction::Load) => self.leave(Destination::Indirect(place), pops),
            (None, _) => {}
            (Some(slice), Direction::Load) => {
                self.write(slice);
                let from = place.into();
                let value =
                    if signed { Operation::SignExtend(from, 32) } else { Operation::Copy(from) };
                self.transfer(slice, value);
            }
            (Some(slice), _) => {
                let slice = Slice { bits, ..slice };
                self.read(slice);
                self.effects.transfers.push(Transfer::copy(place, slice));
            }
        }
        beyond(address, size)
    }

    pub(super) fn store_exclusive(&mut self) -> Result {
        self.move_registers(1, Direction::Store)?;
        // The store may fail.
        self.effects.transfers.clear();
        self.effects.writes_early = true;
        self.write_operand(0).map(drop)
    }

    pub(super) fn swap(&mut self) -> Result {
        let bits = self.narrow().map_or(32, |(bits, _)| bits);
        let address = self.address(2)?;
        self.access(address, Some((bits / 8).into()), Direction::Both);
        self.read_low(1, bits)?;
        self.write_operand(0).map(drop)
    }

    /// `ldm`, `stm`, `push`, `pop`, and the same for floating point.
    pub(super) fn multiple(&mut self, direction: Direction) -> Result {
        let last = self.count() - 1;
        let OperandKind::RegisterList(list) = &self.operands[last].kind else {
            return Err(match self.immediate(last) {
                Some(_) => Unmatched::Unknown("a list of registers written as a mask".into()),
                None => self.expected(last, "a list of registers"),
            });
        };
        let (base, write_back) = if last == 0 {
            self.read_implicitly(r(STACK), When::Always);
            self.write_implicitly(r(STACK), When::Always);
            (r(STACK), true)
        } else {
            let unknown = || Unmatched::Unknown(format!("`{}` relative to `pc`", self.name));
            let base = self.slice(0)?.ok_or_else(unknown)?;
            self.read(base);
            let loaded = direction == Direction::Load
                && list.iter().any(|register| ArmMachine::slice(register) == Some(base));
            let write_back = self.operands[0].write_back && !loaded;
            if write_back {
                self.write(base);
            }
            (base, write_back)
        };
        let size =
            |register| ArmMachine::slice(register).map_or(4, |slice| i64::from(slice.bits / 8));
        let total: i64 = list.iter().map(size).sum();
        let order = self.name.trim_start_matches(['v', 'f']).get(3..5).unwrap_or_default();
        let (start, step) = match (order, direction == Direction::Load) {
            ("ib", _) | ("ed", true) | ("fa", false) => (4, total),
            ("da", _) | ("fa", true) | ("ed", false) => (4 - total, -total),
            ("db", _) | ("ea", true) | ("fd", false) => (-total, -total),
            _ if self.name.ends_with("push") => (-total, -total),
            _ => (0, total),
        };
        if write_back {
            self.effects.transfers.push(Transfer::advance(base, step));
        }
        let mut address = Address::based(base, start);
        let other_mode = self.operands[last].user_mode;
        let switches = direction == Direction::Load
            && list.iter().any(|r| r == NamedRegister::core(PC).into());
        for register in list.iter() {
            // With `^`, `sp` and `lr` are the user's, not those of the code that runs.
            address = if other_mode && !switches && NamedRegister::from(register).number >= STACK {
                self.access(address, Some(4), direction);
                beyond(address, 4)
            } else {
                // `ldmdb fp, {fp, sp, pc}` is the return of the old calling convention.
                let restores_stack = list.iter().any(|r| r == NamedRegister::core(STACK).into());
                self.move_one(register, address, direction, base == r(STACK) || restores_stack)
            };
        }
        if other_mode && switches {
            self.effects.flow = Flow::Switch;
        } else if other_mode {
            self.effects.side_effect = Some(SideEffect::ChangesState);
        }
        Ok(())
    }

    /// `vld1` to `vld4`, and `vst1` to `vst4`.
    pub(super) fn structure(&mut self, direction: Direction) -> Result {
        let operand = &self.operands[0];
        let registers: Vec<_> = match &operand.kind {
            OperandKind::RegisterList(list) => list.iter().collect(),
            _ => vec![self.register(0)?],
        };
        let element = self.element_bits().or(operand.element_bits.map(u16::from));
        let element = element.ok_or_else(|| self.expected(0, "given a size, as in `vld1.8`"))?;
        let memory = self.memory(1)?;
        let start = self.address(1)?;
        let single = self.name.ends_with('1');
        let mut address = start;
        for register in registers {
            let Some(slice) = self.part(0, register)? else { continue };
            let size = u32::from(if operand.all_lanes { element } else { slice.bits }) / 8;
            // `vld1 {d0[], d1[]}` copies one element to both.
            if operand.all_lanes && single {
                address = start;
            }
            let place = self.access(address, Some(size), direction);
            address = beyond(address, size);
            let transfer = if direction == Direction::Load {
                self.write(slice);
                Transfer::copy(slice, place)
            } else {
                self.read(slice);
                Transfer::copy(place, slice)
            };
            if !operand.all_lanes && (single || operand.lane.is_some()) {
                self.effects.transfers.push(transfer);
            } else if operand.all_lanes && direction == Direction::Load {
                let broadcast = Permutation::Broadcast { element: size as usize };
                self.effects.transfers.extend(broadcast.transfers(slice, &[place.into()]));
            }
        }
        // `[r0]!` moves on by as much as was transferred.
        if let (Indexing::Pre, Some(base)) = (memory.indexing, start.base) {
            self.effects.transfers.retain(|transfer| transfer.to != base.into());
            self.effects.transfers.push(Transfer::advance(base, address.offset - start.offset));
        }
        Ok(())
    }
}
