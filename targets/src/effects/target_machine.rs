//! The [`Machine`] of any CPU: its table of facts, and its instruction set.

use asmlens_mc::{Context, Data, Instruction, Mode, Symbol, Word};

use super::{
    Abi, Action, Bank, Clobber, Constraint, Decoded, Effects, Flags, Machine, Reg, RegSet,
    RegisterClass, Slice, Spelling, Substitute, SystemCalls, Unmatched,
};
use crate::Triple;
use crate::cpu::Registers;

/// The part of a [`Machine`] that takes code. Methods of the same name mean the same there.
pub(crate) trait InstructionSet: Send + Sync {
    fn effects(
        &mut self,
        instruction: &Instruction,
        context: &Context,
    ) -> Result<Effects, Unmatched>;
    fn key(&self, _instruction: &Instruction) -> Option<InstructionKey> {
        None
    }
    fn decode(&mut self, bytes: &[u8], mode: Option<u8>) -> Result<Decoded, Unmatched>;
    fn label(&mut self, _symbol: Symbol, _context: &Context) {}
    /// Whether an operand may be a group of vectors, which starts at a multiple of its size.
    fn groups_vectors(&self) -> bool {
        false
    }
    fn width(&self, bank: Bank) -> u16;
    fn register(&self, name: &str) -> Option<Slice>;
    fn name(&self, slice: Slice) -> String;
    fn clobber(&self, name: &str) -> Option<Clobber>;
    /// The parts of a register that a clobber list names in order to give up `slice`.
    fn clobber_units(&self, slice: Slice, _features: &[String]) -> Vec<Slice> {
        vec![slice.reg.low(self.width(slice.reg.bank))]
    }
    fn constraint(&self, text: &str) -> Option<(Constraint, usize)>;
    fn register_class(&self, name: &str) -> Option<RegisterClass>;
    fn spell(&self, operand: Substitute<'_>, spelling: Spelling<'_>) -> Result<String, Unmatched>;
    fn abi(&self, name: &str) -> Option<Abi>;
    fn extensions(&self, mnemonic: &str, statement: &str, effects: &Effects) -> Vec<String>;
}

/// All that decides an instruction's effects, in its CPU's own packing.
#[derive(PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct InstructionKey {
    pub(crate) mnemonic: Word,
    pub(crate) mode: u32,
    pub(crate) operands: [u128; 3],
}

/// The [`Machine`] of any target. Cheap to make.
#[doc(hidden)]
pub struct TargetMachine {
    target: Triple,
    /// The features that the compiler is known to have on.
    features: Vec<String>,
    /// The convention that the user has stated, in place of the platform's.
    system_calls: Option<SystemCalls>,
    instructions: Box<dyn InstructionSet>,
}

impl TargetMachine {
    /// The machine of `target`.
    pub fn new(target: &Triple) -> Self {
        let instructions = crate::arch::instruction_set(target);
        Self { target: target.clone(), features: Vec::new(), system_calls: None, instructions }
    }

    /// Says which features, such as `neon`, the compiler has on.
    #[must_use]
    pub fn with_features(self, features: impl IntoIterator<Item = String>) -> Self {
        Self { features: features.into_iter().collect(), ..self }
    }

    /// Replaces the platform's convention for system calls.
    pub fn set_system_calls(&mut self, convention: SystemCalls) {
        self.system_calls = Some(convention);
    }

    /// The convention for system calls. Bare metal has none.
    pub fn system_calls(&self) -> Option<SystemCalls> {
        if self.system_calls.is_some() {
            return self.system_calls.clone();
        }
        let convention = (self.registers().system_calls)(&self.target)?;
        let named = |names: &'static str| names.split(' ').filter_map(|name| self.register(name));
        let vectors =
            RegSet::new(Bank::Vector, if convention.discards_vectors { u32::MAX } else { 0 });
        // Without vectors, a compiler has no configuration to lose.
        let has_vectors = vectors
            .iter()
            .filter_map(|it| self.required_feature(it))
            .any(|it| self.features.iter().any(|on| on == it));
        Some(SystemCalls {
            number: named(convention.number).next(),
            arguments: named(convention.arguments).map(|it| it.reg).collect(),
            results: named(convention.results).collect(),
            clobbered: named(convention.clobbered)
                .chain(vectors.iter().map(|it| it.low(self.width(it.bank))))
                .collect(),
            flags: if has_vectors {
                convention.flags | Flags::VECTOR_STATE
            } else {
                convention.flags
            },
        })
    }

    fn add_convention(&self, effects: &mut Effects) {
        if effects.action == Some(Action::EntersKernel)
            && let Some(convention) = self.system_calls()
        {
            convention.apply(effects);
        }
    }

    /// What `instruction` shares only with those that have its effects, if it has such a key. The
    /// machine need not be shown a second instruction with the same one.
    pub fn key(&self, instruction: &Instruction) -> Option<InstructionKey> {
        self.instructions.key(instruction)
    }

    /// The platform.
    pub fn target(&self) -> &Triple {
        &self.target
    }

    /// The facts about the CPU's registers.
    pub fn registers(&self) -> &'static Registers {
        &self.target.cpu().registers
    }

    /// The flags that the CPU has.
    pub fn flags(&self) -> Flags {
        self.registers().flag_names.iter().fold(Flags::NONE, |all, (flag, _)| all | *flag)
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

    /// Whether an instruction that names `reg` may mean the registers after it too.
    pub fn may_start_group(&self, reg: Reg) -> bool {
        reg.bank == Bank::Vector
            && reg.number.is_multiple_of(2)
            && self.instructions.groups_vectors()
    }

    /// The extensions of the base instruction set that an instruction needs: `avx2`, `lse`, `zbb`.
    pub fn extensions(&self, mnemonic: &str, statement: &str, effects: &Effects) -> Vec<String> {
        self.instructions.extensions(mnemonic, &statement.to_ascii_lowercase(), effects)
    }

    /// What an integer, or a number given to `.inst`, puts in memory. `value` is its value.
    pub fn bytes_of(&self, data: &Data<'_>, value: i64, mode: Mode) -> Vec<u8> {
        let code = (self.target.cpu().instruction_order)(&self.target);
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
        let mut effects = self.instructions.effects(instruction, context)?;
        self.add_convention(&mut effects);
        Ok(effects)
    }

    fn decode(&mut self, bytes: &[u8], mode: Option<u8>) -> Result<Decoded, Unmatched> {
        let mut decoded = self.instructions.decode(bytes, mode)?;
        self.add_convention(&mut decoded.effects);
        Ok(decoded)
    }

    fn stack_pointer(&self) -> Slice {
        Reg::new(Bank::General, self.registers().stack_pointer).low(self.width(Bank::General))
    }

    fn link_register(&self) -> Option<Reg> {
        self.registers().link_register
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

    fn label(&mut self, symbol: Symbol, context: &Context) {
        self.instructions.label(symbol, context);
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
        let slice = self.register(&self.target.dwarf_register_name(number)?)?;
        // On Arm two `d` registers, each with a rule of its own, share one `Reg`.
        let is_whole_vector = slice.reg.bank == Bank::Vector && slice.bits >= 128;
        (is_whole_vector || matches!(slice.reg.bank, Bank::General | Bank::Float | Bank::Special))
            .then_some(slice.reg)
    }
}
