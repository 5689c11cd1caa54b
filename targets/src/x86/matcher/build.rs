//! Fills in iced's instruction from a statement and the form that fits it.

use asmlens_mc::Flavor;
use iced_x86::{Code, CodeSize, Instruction, Mnemonic, OpKind, Register};

use super::Matched;
use super::form::{Form, Kind, Slot};
use super::prefixes::Group;
use super::statement::{Argument, Memory, Statement};
use crate::effects::Linear;

impl Statement<'_> {
    pub(super) fn build(&self, form: &Form) -> Matched {
        let mut instruction = Instruction::default();
        instruction.set_code(form.code);
        instruction.set_code_size(match self.mode.bits {
            16 => CodeSize::Code16,
            32 => CodeSize::Code32,
            _ => CodeSize::Code64,
        });
        instruction.set_op_mask(self.mask);
        instruction.set_zeroing_masking(self.zeroing);
        instruction.set_rounding_control(self.rounding);
        instruction.set_suppress_all_exceptions(self.suppresses_exceptions);
        let mut matched = Matched {
            prefixes: self.prefixes,
            named: self.registers().collect(),
            ..Matched::new(instruction)
        };
        for (slot, argument, _) in self.pairs(form) {
            self.fill(&mut matched, slot, Some(argument));
        }
        for slot in form.slots().filter(|slot| !slot.written) {
            self.fill(&mut matched, slot, None);
        }
        let code = form.code;
        if code == Code::Xchg_r64_RAX && matched.instruction.op0_register() == Register::RAX {
            matched.instruction.set_code(Code::Nopd);
        }
        if self.flavor == Flavor::Gnu
            && (code.is_call_near() || code.is_call_far() || code.is_jmp_far())
        {
            matched.prefixes.remove(Group::Segment);
            matched.prefixes.remove(Group::AddressSize);
        }
        matched
    }

    fn fill(&self, matched: &mut Matched, slot: &Slot, argument: Option<&Argument>) {
        for operand in (0..5).filter(|operand| slot.fills >> operand & 1 != 0) {
            let instruction = &mut matched.instruction;
            let (value, memory) = match (slot.kind, argument) {
                (_, Some(&Argument::Register(register))) | (Kind::Fixed(register), _) => {
                    instruction.set_op_kind(operand, OpKind::Register);
                    instruction.set_op_register(operand, resized(register, slot.resize));
                    continue;
                }
                (Kind::Constant(number), _) => (Linear::number(number.into()), None),
                (_, Some(Argument::Immediate(value))) => (*value, None),
                (_, Some(Argument::Memory(memory))) => (memory.displacement, Some(memory)),
                (_, None) => (Linear::default(), None),
            };
            let number = value.as_constant().unwrap_or(0);
            match slot.kind {
                Kind::Constant(_) => {
                    set_immediate(instruction, operand, OpKind::Immediate8, number)
                }
                Kind::Immediate(kind) | Kind::Control(_, kind) => {
                    set_immediate(instruction, operand, kind, number);
                    if value.as_constant().is_none() {
                        matched.immediate = Some(value);
                    }
                }
                Kind::Branch(kind) => {
                    let kind = if self.mode.bits == 64 && instruction.mnemonic() == Mnemonic::Xbegin
                    {
                        OpKind::NearBranch64
                    } else {
                        kind
                    };
                    instruction.set_op_kind(operand, kind);
                    matched.immediate = Some(value);
                }
                Kind::FarSelector => instruction.set_far_branch_selector(number as u16),
                Kind::FarOffset(kind) => {
                    instruction.set_op_kind(operand, kind);
                    instruction.set_far_branch32(number as u32);
                    matched.immediate = value.as_constant().is_none().then_some(value);
                }
                Kind::Source | Kind::Destination | Kind::MaskedDestination | Kind::Translation => {
                    self.fill_string(instruction, operand, slot.kind, memory);
                }
                kind => {
                    let memory = memory.copied().unwrap_or_default();
                    self.fill_memory(matched, operand, kind, &memory);
                }
            }
        }
    }

    /// An operand whose registers are fixed: the text gives only their size, and a segment.
    fn fill_string(
        &self,
        instruction: &mut Instruction,
        operand: u32,
        kind: Kind,
        memory: Option<&Memory>,
    ) {
        use OpKind::*;
        let sized = self.memory_operand().and_then(self::Memory::address_size);
        let by_size = sized.unwrap_or(self.address_size()).ilog2() as usize - 4;
        let kinds = match kind {
            Kind::Source => [MemorySegSI, MemorySegESI, MemorySegRSI],
            Kind::Destination => [MemoryESDI, MemoryESEDI, MemoryESRDI],
            Kind::MaskedDestination => [MemorySegDI, MemorySegEDI, MemorySegRDI],
            _ => {
                use iced_x86::Register::{AL, BX, EBX, RBX};
                instruction.set_memory_base([BX, EBX, RBX][by_size]);
                instruction.set_memory_index(AL);
                [Memory; 3]
            }
        };
        instruction.set_op_kind(operand, kinds[by_size]);
        let overrides = |memory: &&self::Memory| memory.segment != iced_x86::Register::DS;
        if let Some(memory) = memory.filter(overrides).filter(|_| kind != Kind::Destination) {
            instruction.set_segment_prefix(memory.segment);
        }
    }

    fn fill_memory(&self, matched: &mut Matched, operand: u32, kind: Kind, memory: &Memory) {
        let instruction = &mut matched.instruction;
        instruction.set_op_kind(operand, OpKind::Memory);
        instruction.set_memory_base(memory.base);
        instruction.set_memory_index(memory.index);
        instruction.set_memory_index_scale(memory.scale.into());
        instruction.set_is_broadcast(memory.broadcast.is_some());
        if memory.segment != instruction.memory_segment() {
            instruction.set_segment_prefix(memory.segment);
        }
        let bits = memory.address_size().unwrap_or(self.address_size());
        // iced wants a relative address as its target, which is not known.
        let number = memory.displacement.as_constant().filter(|_| !memory.base.is_ip());
        matched.displacement = number.is_none().then_some(memory.displacement);
        let displacement = match (number.unwrap_or(0), bits) {
            (number, 16) => u64::from(number as u16),
            (number, 32) => u64::from(number as u32),
            (number, _) if kind == Kind::Absolute => number as u64,
            (number, _) => number as i32 as u64,
        };
        instruction.set_memory_displacement64(displacement);
        let is_full = number.is_none() || memory.base == Register::None;
        instruction.set_memory_displ_size(match self.prefixes.displacement {
            _ if is_full => u32::from(bits / 8),
            Some(4) => u32::from(bits / 8),
            None if displacement == 0 => 0,
            // The encoder widens it if it must.
            _ => 1,
        });
    }
}

fn set_immediate(instruction: &mut Instruction, operand: u32, kind: OpKind, number: i64) {
    instruction.set_op_kind(operand, kind);
    instruction.set_immediate_i64(operand, number);
}

/// The general register of `size` bytes with the same number; for size 0, the register itself.
fn resized(register: Register, size: u8) -> Register {
    match size {
        2 => Register::AX + register.number() as u32,
        4 => Register::EAX + register.number() as u32,
        8 => Register::RAX + register.number() as u32,
        _ => register,
    }
}
