//! Follows addresses and table entries through the general registers, as far as an indirect jump.

use std::hash::BuildHasher;

use iced_x86::{ConditionCode, Instruction, InstructionInfo, Mnemonic, OpAccess, OpKind, Register};
use rustc_hash::FxBuildHasher;

use super::{Decoded, branch_target, decode};
use crate::image::Image;

/// What is known of a register.
#[derive(Clone, Copy, Default, PartialEq, Hash)]
pub(super) enum Value {
    #[default]
    Unknown,
    /// A number that has been checked to be no greater than this.
    AtMost(u32),
    Address(u64),
    /// An address plus an unknown number.
    Indexed(u64),
    /// One of the entries of a table.
    Entry(Table),
}

/// How the entries of a table are read.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) struct Table {
    /// That of entry 0.
    pub(super) address: u64,
    /// What is added to an entry.
    pub(super) base: u64,
    pub(super) last_index: Option<u32>,
    pub(super) size: u8,
    pub(super) stride: u8,
    pub(super) is_signed: bool,
}

impl Value {
    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Entry(table), Self::Address(base))
            | (Self::Address(base), Self::Entry(table)) => {
                Self::Entry(Table { base: table.base.wrapping_add(base), ..table })
            }
            (Self::Entry(_), Self::Entry(_)) => Self::Unknown,
            // The other is the GOT's address, which is 0, or else the entries lead to no code.
            (entry @ Self::Entry(_), _) | (_, entry @ Self::Entry(_)) => entry,
            (Self::Address(a), Self::Address(b)) => Self::Address(a.wrapping_add(b)),
            (Self::Indexed(a), Self::Address(b)) | (Self::Address(a), Self::Indexed(b)) => {
                Self::Indexed(a.wrapping_add(b))
            }
            (Self::Address(it) | Self::Indexed(it), _)
            | (_, Self::Address(it) | Self::Indexed(it)) => Self::Indexed(it),
            _ => Self::Unknown,
        }
    }

    fn offset(self, by: u64) -> Self {
        match self {
            Self::Unknown | Self::AtMost(_) => Self::Unknown,
            _ => self.plus(Self::Address(by)),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Registers {
    values: [Value; 16],
    /// The register and the number that the last instruction compared.
    compared: Option<(Register, u32)>,
    /// What the last instruction pushed, if it was a call to the next one.
    pushed: Value,
}

impl Registers {
    pub(super) fn hash(&self) -> u64 {
        FxBuildHasher.hash_one(self.values)
    }

    fn get(&self, register: Register) -> Value {
        if register.is_gpr() {
            self.values[register.full_register().number()]
        } else {
            Value::Unknown
        }
    }

    fn set(&mut self, register: Register, value: Value) {
        if register.is_gpr() {
            self.values[register.full_register().number()] = value;
        }
    }

    /// The registers after `branch`, if it is taken.
    pub(super) fn on_taking(mut self, branch: &Instruction) -> Self {
        self.bound_if(branch.condition_code() == ConditionCode::be);
        self
    }

    fn bound_if(&mut self, is_at_most: bool) {
        if let Some((register, limit)) = self.compared.take().filter(|_| is_at_most) {
            self.set(register, Value::AtMost(limit));
        }
    }

    /// The address in a memory operand.
    fn address(&self, image: &Image, Decoded { instruction, fields }: &Decoded) -> Value {
        if instruction.is_ip_rel_memory_operand() {
            return Value::Address(instruction.ip_rel_memory_address());
        }
        let displacement = instruction.memory_displacement32() as i32 as u64;
        let relocation =
            image.relocations.get(&(instruction.ip() + fields.displacement_offset() as u64));
        let base = match instruction.memory_base() {
            Register::None => Value::Address(0),
            _ if relocation.is_some_and(|it| it.kind.modifier == "gotoff") => Value::Address(0),
            base => self.get(base),
        };
        let sum = match (instruction.memory_index(), instruction.memory_index_scale()) {
            (Register::None, _) => base,
            (index, 1) => base.plus(self.get(index)),
            _ => base.plus(Value::Unknown),
        };
        match relocation {
            Some(it) if !it.kind.is_relative => sum.plus(Value::Address(displacement)),
            None if instruction.memory_base() == Register::None => Value::Unknown,
            _ => sum.offset(displacement),
        }
    }

    /// The value of an operand.
    pub(super) fn operand(&self, image: &Image, decoded: &Decoded, operand: u32) -> Value {
        let instruction = &decoded.instruction;
        match instruction.op_kind(operand) {
            OpKind::Register => self.get(instruction.op_register(operand)),
            OpKind::Memory => {
                let Value::Indexed(address) = self.address(image, decoded) else {
                    return Value::Unknown;
                };
                let size = instruction.memory_size().size().clamp(1, 8) as u8;
                let last_index = match self.get(instruction.memory_index()) {
                    Value::AtMost(last) => Some(last),
                    _ => None,
                };
                let stride = size.max(instruction.memory_index_scale() as u8);
                let is_signed = instruction.mnemonic() != Mnemonic::Movzx;
                Value::Entry(Table { address, base: 0, last_index, size, stride, is_signed })
            }
            _ => {
                let field = instruction.ip() + decoded.fields.immediate_offset() as u64;
                let relocation = image.relocations.get(&field).filter(|it| !it.kind.is_relative);
                relocation.map_or(Value::Unknown, |it| Value::Address(it.target))
            }
        }
    }

    /// Moves on to the next instruction.
    pub(super) fn execute(&mut self, image: &Image, decoded: &Decoded, info: &InstructionInfo) {
        use Mnemonic::{Add, Cdqe, Cmp, Lea, Mov, Movsx, Movsxd, Movzx, Pop, Sub};
        let instruction = &decoded.instruction;
        let (first, operand) = (instruction.op0_register(), |it| self.operand(image, decoded, it));
        let immediate = instruction.try_immediate(1).ok().map(|it| it as i32 as u64);
        let result = match (instruction.mnemonic(), immediate) {
            (Cdqe, _) => return,
            _ if first == Register::None => Value::Unknown,
            (Mov | Movsx | Movsxd | Movzx, _) => operand(1),
            (Lea, _) => self.address(image, decoded),
            (Add, Some(by)) if operand(1) == Value::Unknown => operand(0).offset(by),
            (Add, _) => operand(0).plus(operand(1)),
            (Sub, Some(by)) => operand(0).offset(by.wrapping_neg()),
            (Pop, _) => self.pushed,
            _ => Value::Unknown,
        };
        self.bound_if(
            instruction.is_jcc_short_or_near() && instruction.condition_code() == ConditionCode::a,
        );
        for used in info.used_registers() {
            if !matches!(used.access(), OpAccess::Read | OpAccess::CondRead) {
                self.set(used.register(), Value::Unknown);
            }
        }
        if result != Value::Unknown {
            self.set(first, result);
        }
        let limit = immediate
            .filter(|_| instruction.mnemonic() == Cmp && self.get(first) == Value::Unknown);
        self.compared = limit.map(|limit| (first, limit as u32));
        self.pushed = Value::Unknown;
        if instruction.is_call_near() || instruction.is_call_near_indirect() {
            self.after_call(image, instruction);
        }
    }

    /// 32-bit code finds its own address by a call: to the next instruction, or to `mov (%esp), reg`.
    fn after_call(&mut self, image: &Image, call: &Instruction) {
        let here = Value::Address(call.next_ip());
        self.set(Register::EAX, Value::Unknown);
        let Some(target) = branch_target(call) else { return };
        if target == call.next_ip() {
            self.pushed = here;
        } else if let Some(Decoded { instruction, .. }) = decode(image, target)
            && instruction.mnemonic() == Mnemonic::Mov
            && instruction.memory_base() == Register::ESP
            && instruction.memory_displacement32() == 0
        {
            self.set(instruction.op0_register(), here);
        }
    }
}
