//! The [`Machine`] of any CPU: its table of facts, and an enum of the instruction sets.

use asmlens_mc::{ByteOrder, Context, Data, Instruction, Mode};
use enum_dispatch::enum_dispatch;

use super::{
    Abi, Bank, Clobber, Constraint, Decoded, Effects, Flags, Machine, Reg, RegisterClass, Slice,
    Spelling, Substitute, Unmatched,
};
use crate::aarch64::AArch64Machine;
use crate::arm::ArmMachine;
use crate::cpu::Registers;
use crate::riscv::RiscVMachine;
use crate::x86::X86Machine;
use crate::{Arch, Triple};

/// The part of a [`Machine`] that takes code. Methods of the same name mean the same there.
#[enum_dispatch]
pub(crate) trait InstructionSet {
    fn effects(
        &mut self,
        instruction: &Instruction,
        context: &Context,
    ) -> Result<Effects, Unmatched>;
    fn decode(&mut self, bytes: &[u8], mode: Option<u8>) -> Result<Decoded, Unmatched>;
    /// The order in which the CPU fetches the bytes of an instruction.
    fn instruction_order(&self) -> ByteOrder;
    fn width(&self, bank: Bank) -> u16;
    fn register(&self, name: &str) -> Option<Slice>;
    fn name(&self, slice: Slice) -> String;
    fn clobber(&self, name: &str) -> Option<Clobber>;
    /// The parts of a register that a clobber list names in order to give up `slice`.
    fn clobber_units(&self, slice: Slice, features: &[String]) -> Vec<Slice>;
    fn constraint(&self, text: &str) -> Option<(Constraint, usize)>;
    fn register_class(&self, name: &str) -> Option<RegisterClass>;
    fn spell(&self, operand: Substitute<'_>, spelling: Spelling<'_>) -> Result<String, Unmatched>;
    fn abi(&self, name: &str) -> Option<Abi>;
    fn dwarf_register(&self, number: u32) -> Option<Reg>;
}

#[enum_dispatch(InstructionSet)]
enum AnyInstructionSet {
    X86(X86Machine),
    AArch64(AArch64Machine),
    Arm(ArmMachine),
    RiscV(RiscVMachine),
}

/// The [`Machine`] of any target. Cheap to make.
#[doc(hidden)]
pub struct TargetMachine {
    target: Triple,
    /// The features that the compiler is known to have on.
    features: Vec<String>,
    instructions: AnyInstructionSet,
}

impl TargetMachine {
    /// The machine of `target`.
    pub fn new(target: &Triple) -> Self {
        let instructions = match target.arch() {
            Arch::X86 | Arch::X86_64 => X86Machine::new(target).into(),
            Arch::AArch64 => AArch64Machine::new(target).into(),
            Arch::Arm => ArmMachine::new(target).into(),
            Arch::RiscV32 | Arch::RiscV64 => RiscVMachine::new(target).into(),
        };
        Self { target: target.clone(), features: Vec::new(), instructions }
    }

    /// Says which features, such as `neon`, the compiler has on.
    #[must_use]
    pub fn with_features(self, features: impl IntoIterator<Item = String>) -> Self {
        Self { features: features.into_iter().collect(), ..self }
    }

    /// The platform.
    pub fn target(&self) -> &Triple {
        &self.target
    }

    /// The facts about the CPU's registers.
    pub fn registers(&self) -> &'static Registers {
        &self.target.cpu().registers
    }

    /// The clobbers that give up the `bytes` of `reg`, where bit `n` stands for byte `n`. They name
    /// only registers that this CPU has: without NEON, clang and rustc ignore a clobber of `q4`.
    pub fn clobber_names(&self, reg: Reg, bytes: u64) -> Vec<String> {
        let end = (64 - bytes.leading_zeros() as u16) * 8;
        let start = (bytes.trailing_zeros() as u16 * 8).min(end);
        let slice = reg.slice(start, end.min(self.width(reg.bank)).saturating_sub(start));
        let units = self.instructions.clobber_units(slice, &self.features);
        units.into_iter().map(|unit| self.name(unit)).collect()
    }

    /// What an integer, or a number given to `.inst`, puts in memory. `value` is its value.
    pub fn bytes_of(&self, data: &Data<'_>, value: i64, mode: Mode) -> Vec<u8> {
        let code = self.instructions.instruction_order();
        match *data {
            // A wide Thumb instruction is stored as two halves, the upper one first.
            Data::Instruction { size: Some(4), .. } if mode.thumb => {
                code.bytes(value >> 16, 2).chain(code.bytes(value, 2)).collect()
            }
            Data::Instruction { size: Some(size), .. } => code.bytes(value, size).collect(),
            Data::Integer { size, .. } | Data::Fill { size, .. } => {
                self.target.byte_order().bytes(value, size).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Machine for TargetMachine {
    fn effects(
        &mut self,
        instruction: &Instruction,
        context: &Context,
    ) -> Result<Effects, Unmatched> {
        self.instructions.effects(instruction, context)
    }

    fn decode(&mut self, bytes: &[u8], mode: Option<u8>) -> Result<Decoded, Unmatched> {
        self.instructions.decode(bytes, mode)
    }

    fn stack_pointer(&self) -> Slice {
        Reg::new(Bank::General, self.registers().stack_pointer).low(self.width(Bank::General))
    }

    fn link_register(&self) -> Option<Reg> {
        self.registers().link_register.map(|number| Reg::new(Bank::General, number))
    }

    fn width(&self, bank: Bank) -> u16 {
        self.instructions.width(bank)
    }

    fn register(&self, name: &str) -> Option<Slice> {
        self.instructions.register(name)
    }

    fn name(&self, slice: Slice) -> String {
        self.instructions.name(slice)
    }

    fn clobber(&self, name: &str) -> Option<Clobber> {
        self.instructions.clobber(name)
    }

    fn clobber_name(&self, slice: Slice) -> String {
        match self.instructions.clobber_units(slice, &self.features)[..] {
            [unit] => self.name(unit),
            _ => self.name(slice),
        }
    }

    fn required_feature(&self, reg: Reg) -> Option<&'static str> {
        (self.registers().required_feature)(reg)
    }

    fn flag_name(&self, flag: Flags) -> &'static str {
        self.registers().flag_names.iter().find(|it| it.0 == flag).map_or("flags", |it| it.1)
    }

    fn implied_flag_clobbers(&self) -> Flags {
        (self.registers().implied_flag_clobbers)(&self.target)
    }

    fn constraint(&self, text: &str) -> Option<(Constraint, usize)> {
        self.instructions.constraint(text)
    }

    fn register_class(&self, name: &str) -> Option<RegisterClass> {
        self.instructions.register_class(name)
    }

    fn spell(&self, operand: Substitute<'_>, spelling: Spelling<'_>) -> Result<String, Unmatched> {
        self.instructions.spell(operand, spelling)
    }

    fn memory_needs_base(&self) -> bool {
        !self.registers().has_absolute_addresses
    }

    fn abi(&self, name: &str) -> Option<Abi> {
        self.instructions.abi(name)
    }

    fn dwarf_register(&self, number: u32) -> Option<Reg> {
        self.instructions.dwarf_register(number)
    }
}
