//! How the simple instructions compute their results.

use iced_x86::{ConditionCode, EncodingKind, Mnemonic, OpKind, Register};

use super::{EffectsBuilder, slice, traits};
use crate::effects::{Address, Bank, Operation, Place, Reg, Slice, Source, Transfer};

impl EffectsBuilder<'_> {
    pub(super) fn add_transfers(&mut self) {
        if self.instruction.is_stack_instruction() {
            self.add_stack_transfers();
        } else if !self.instruction.has_op_mask() && self.add_shuffle().is_none() {
            self.add_data_transfers();
        }
    }

    /// Where an operand's value is.
    pub(super) fn place(&self, operand: u32) -> Option<Place> {
        match self.instruction.try_op_kind(operand).ok()? {
            OpKind::Memory => self.effects.memory.first()?.size.map(|_| Place::Memory(0)),
            _ => self.operand(operand).map(Place::Register),
        }
    }

    fn source(&self, operand: u32) -> Option<Source> {
        self.place(operand)
            .map(Source::Place)
            .or_else(|| self.constant(operand).map(Source::Constant))
    }

    /// What writing to an operand changes: a register with the upper bits that are cleared.
    pub(super) fn destination(&self, operand: u32) -> Option<Place> {
        let Some(bits) = self.operand(operand) else { return self.place(operand) };
        let is_it = |slice: &Slice| slice.reg == bits.reg && slice.start == bits.start;
        self.effects.writes.iter().map(|write| write.slice).find(is_it).map(Place::Register)
    }

    /// The width of the first operand in bits.
    fn width(&self) -> u16 {
        self.operand(0).map_or(8 * self.instruction.memory_size().size() as u16, |to| to.bits)
    }

    fn transfer(&mut self, to: impl Into<Place>, operation: Operation) {
        self.effects.transfers.push(Transfer::new(to, operation));
    }

    fn add_data_transfers(&mut self) -> Option<()> {
        use Mnemonic::*;
        let accumulator = Reg::new(Bank::General, 0);
        let flags = Operation::Copy(Place::Flags.into());
        match self.instruction.mnemonic() {
            _ if self.instruction.is_string_instruction() => {}
            Xchg | Fxch => {
                let (first, second) = (self.destination(0)?, self.destination(1)?);
                let (to_first, to_second) = (self.source(1)?, self.source(0)?);
                self.transfer(first, Operation::Copy(to_first));
                self.transfer(second, Operation::Copy(to_second));
            }
            Xadd if !self.has_equal_sources() => {
                let (first, second) = (self.source(0)?, self.source(1)?);
                self.transfer(self.destination(0)?, Operation::Add(first, second));
                self.transfer(self.destination(1)?, Operation::Copy(first));
            }
            Lahf => self.transfer(accumulator.slice(8, 8), flags),
            Sahf => self.transfer(Place::Flags, Operation::Copy(accumulator.slice(8, 8).into())),
            Fnstsw | Fstsw => self.transfer(self.destination(0)?, flags),
            Cbw | Cwde | Cdqe => {
                let (from, to) =
                    (self.effects.reads.first()?.slice, self.effects.writes.first()?.slice);
                self.transfer(to, Operation::SignExtend(from.into(), 2 * from.bits));
            }
            _ => {
                let operation = self.operation()?;
                self.transfer(self.destination(0)?, operation);
                // The upper half after a 32-bit `cmov`.
                if let [_, upper] = self.effects.writes[..]
                    && upper.slice.start == 32
                {
                    self.transfer(upper.slice, Operation::Copy(0.into()));
                }
            }
        }
        Some(())
    }

    /// What the first operand becomes.
    fn operation(&self) -> Option<Operation> {
        use Mnemonic::*;
        let instruction = self.instruction;
        let width = self.width();
        let constant = |number: i64| {
            Operation::Copy(Source::Constant(if width == 32 {
                (number as u32).into()
            } else {
                number
            }))
        };
        if self.is(traits::CLEARS) && self.has_equal_sources() {
            return Some(constant(0));
        }
        if let Some(number) = self.forced_result() {
            return Some(constant(number));
        }
        let (first, second) = (self.source(0), self.source(1));
        let count =
            |operand| Some(self.constant(operand)? as u8 & if width == 64 { 63 } else { 31 });
        let rotation = |operand| Some(count(operand)? % width as u8);
        let leftwards = |right: u8| (width as u8 - right) % width as u8;
        let is_conditional_move =
            instruction.condition_code() != ConditionCode::None && instruction.op_count() == 2;
        Some(match instruction.mnemonic() {
            Mov => match (self.matched.immediate, second) {
                (Some(symbolic), _) => Operation::Address(symbolic.address(), width),
                (None, Some(Source::Constant(number))) => constant(number),
                (None, source) => Operation::Copy(source?),
            },
            Movzx | Movnti | Kmovq => Operation::Copy(second?),
            _ if self.is(traits::MOVES) => Operation::Copy(second?),
            _ if is_conditional_move && self.operand(0).is_some() => Operation::Copy(second?),
            Movd | Vmovd | Movq | Vmovq | Kmovb | Kmovw | Kmovd => {
                Operation::Copy(self.moved_part()?)
            }
            Movss | Movsd | Vmovss | Vmovsd | Movlps | Movlpd if instruction.op_count() == 2 => {
                Operation::Copy(self.moved_part()?)
            }
            Movsx | Movsxd => Operation::SignExtend(second?, width),
            Lea => Operation::Address(self.computed_address(), width),
            Add => Operation::Add(first?, second?),
            Sub => Operation::Subtract(first?, second?),
            And => Operation::And(first?, second?),
            Or => Operation::Or(first?, second?),
            Xor => Operation::Xor(first?, second?),
            Pxor | Xorps | Xorpd if instruction.encoding() == EncodingKind::Legacy => {
                Operation::Xor(first?, second?)
            }
            Inc => Operation::Add(first?, 1.into()),
            Dec => Operation::Add(first?, (-1).into()),
            Not => Operation::Xor(first?, (-1).into()),
            Neg => Operation::Negate(first?),
            Bswap => Operation::ByteSwap(first?),
            Movbe => Operation::ByteSwap(second?),
            Rol => Operation::RotateLeft(first?, rotation(1)?),
            Ror => Operation::RotateLeft(first?, leftwards(rotation(1)?)),
            Rorx => Operation::RotateLeft(second?, leftwards(rotation(2)?)),
            Shl | Sal => {
                Operation::ShiftLeft(first?, count(1).filter(|&it| u16::from(it) < width)?)
            }
            Shr => Operation::ShiftRight(first?, count(1).filter(|&it| u16::from(it) < width)?),
            _ => return None,
        })
    }

    /// The source of a move that takes only the low part of a register.
    fn moved_part(&self) -> Option<Source> {
        let Some(whole) = self.operand(1) else { return self.source(1) };
        let mut parts = self.effects.reads.iter().rev().map(|read| read.slice);
        parts.find(|part| part.reg == whole.reg).map(Source::from)
    }

    /// The address in `lea`, whose registers count only as far as the destination is wide.
    fn computed_address(&self) -> Address {
        let instruction = self.instruction;
        let cut = |register| slice(register).map(|it| it.reg.low(it.bits.min(self.width())));
        let offset = match instruction.memory_base().size().max(instruction.memory_index().size()) {
            2 => (instruction.memory_displacement32() as i16).into(),
            _ => (instruction.memory_displacement32() as i32).into(),
        };
        let rest = self
            .matched
            .displacement
            .map_or(Address { offset, ..Address::default() }, |it| it.address());
        Address {
            base: cut(instruction.memory_base()),
            index: cut(instruction.memory_index())
                .map(|it| (it, instruction.memory_index_scale() as i16)),
            ..rest
        }
    }

    fn add_stack_transfers(&mut self) -> Option<()> {
        use Mnemonic::*;
        let instruction = self.instruction;
        let (stack, frame) = (self.general(Register::RSP), self.general(Register::RBP));
        let top = Place::Memory(self.effects.memory.len().saturating_sub(1) as u8);
        let word = self.effects.memory.last()?.size.map_or(0, i64::from);
        let increment = i64::from(instruction.stack_pointer_increment());
        let pops_pointer =
            instruction.mnemonic() == Pop && self.operand(0).is_some_and(|to| to.reg == stack.reg);
        if increment != 0 && !pops_pointer {
            self.effects.transfers.push(Transfer::advance(stack, increment));
        }
        match instruction.mnemonic() {
            Push => match self.matched.immediate {
                Some(symbolic) => {
                    self.transfer(top, Operation::Address(symbolic.address(), 8 * word as u16))
                }
                None => self.transfer(top, Operation::Copy(self.source(0)?)),
            },
            Pop => self.transfer(self.destination(0)?, Operation::Copy(top.into())),
            Pushf | Pushfd | Pushfq => self.transfer(top, Operation::Copy(Place::Flags.into())),
            Popf | Popfd | Popfq => self.transfer(Place::Flags, Operation::Copy(top.into())),
            Leave => {
                self.transfer(stack, Operation::Add(frame.into(), word.into()));
                self.transfer(frame, Operation::Copy(top.into()));
            }
            Enter => {
                self.transfer(Place::Memory(0), Operation::Copy(frame.into()));
                self.transfer(frame, Operation::Add(stack.into(), (-word).into()));
            }
            Pusha | Pushad | Popa | Popad => {
                for index in 0..self.effects.memory.len() {
                    // `eax` is at the highest address.
                    let below_top = increment.max(0) - self.effects.memory[index].address.offset;
                    let register = Reg::new(Bank::General, (below_top / word.max(1) - 1) as u8 & 7)
                        .low(8 * word as u16);
                    let slot = Place::Memory(index as u8);
                    let copy = if increment < 0 {
                        Transfer::copy(slot, register)
                    } else {
                        Transfer::copy(register, slot)
                    };
                    self.effects.transfers.push(copy);
                }
            }
            _ => {}
        }
        Some(())
    }
}
