//! What the instructions of 32-bit Arm and Thumb read and write.

mod compute;
mod control;
mod encodings;
mod memory;
mod mve;
mod shuffles;
mod table;

use asmlens_mc::{Context, Instruction, Register};

pub(super) use self::encodings::{ARM_ENCODINGS, THUMB_ENCODINGS, shared_with_arm};
use self::table::{Class, INSTRUCTIONS};
use super::machine::ArmMachine;
use super::mnemonic;
use super::register::{NamedRegister, PC, RegisterKind};
use super::version::is_m_profile;
use crate::arm_family::analysis::{RegisterFile, Result};
use crate::effects::{Action, Bank, Effects, Flow, Predicate, Reg, Slice, Source, Unmatched};

type Analysis<'a> = crate::arm_family::analysis::Analysis<'a, ArmMachine>;

/// Core register `number`.
pub(super) const fn r(number: u8) -> Slice {
    Reg::new(Bank::General, number).low(32)
}

impl RegisterFile for ArmMachine {
    fn slice(register: Register) -> Option<Slice> {
        let NamedRegister { kind, number } = register.into();
        let bits = match kind {
            RegisterKind::R => return (number != PC).then(|| r(number)),
            RegisterKind::S => 32,
            RegisterKind::D => 64,
            RegisterKind::Q => 128,
        };
        let start = u16::from(number) * bits;
        Some(Reg::new(Bank::Vector, (start / 128) as u8).slice(start % 128, bits))
    }
}

pub(super) fn effects(
    machine: &ArmMachine,
    instruction: &Instruction,
    context: &Context,
) -> Result<Effects> {
    // `vmovlt` and its like have a reading in both, and a microcontroller has only MVE's.
    let as_mve = || mve::effects(machine, instruction, context);
    if is_m_profile(&machine.target)
        && let Some(effects) = as_mve()
    {
        return effects;
    }
    without_mve(machine, instruction, context).or_else(|why| as_mve().unwrap_or(Err(why)))
}

fn without_mve(
    machine: &ArmMachine,
    instruction: &Instruction,
    context: &Context,
) -> Result<Effects> {
    let written = instruction.mnemonic;
    let found = mnemonic::split(written.as_bytes(), |name| INSTRUCTIONS.get_key_value(name));
    // GNU as lets a `q` mark an instruction on whole `q` registers.
    let found = found.or_else(|| {
        let name = mnemonic::stem(written.as_bytes())
            .strip_suffix(b"q")
            .filter(|name| name.starts_with(b"v"))?;
        Some((INSTRUCTIONS.get_key_value(name)?, None))
    });
    let Some(((name, (class, count, _)), condition)) = found else {
        return Err(Unmatched::Unknown(format!("instruction `{written}`")));
    };
    let name = str::from_utf8(name).unwrap_or_default();
    let mut analysis = Analysis::new(machine, name, instruction, context);
    analysis.expect_count(count)?;
    analysis.run(*class)?;
    let mut effects = analysis.effects;
    if let Some(condition) = condition.filter(|condition| !condition.flags().is_empty()) {
        effects.flags_read |= condition.flags();
        effects.test = condition.test();
        match effects.flow {
            Flow::Jump(to) if effects.writes.is_empty() => effects.flow = Flow::Branch(to),
            _ => effects.predicate = Some(Predicate(condition.0)),
        }
    }
    Ok(effects)
}

impl Analysis<'_> {
    fn run(&mut self, class: Class) -> Result {
        match class {
            Class::Compute(traits) => self.compute(traits),
            Class::InsertBits => self.insert_bits(),
            Class::TakeAddress => self.take_address(),
            Class::VectorMove => self.vector_move(),
            Class::Move(direction) => self.move_registers(0, direction),
            Class::StoreExclusive => self.store_exclusive(),
            Class::Swap => self.swap(),
            Class::Multiple(direction) => self.multiple(direction),
            Class::Structure(direction) => self.structure(direction),
            Class::Prefetch => self.address(0).map(drop),
            Class::Jump => self.jump(),
            Class::Call => self.call(),
            Class::TestAndBranch => self.test_and_branch(),
            Class::Loop => self.low_overhead_loop(),
            Class::TableBranch => self.table_branch(),
            Class::SystemCall => self.system_call(),
            Class::ExceptionFrame(direction) => self.exception_frame(direction),
            Class::FloatState(direction) => self.float_state(direction),
            Class::ReadSystem => self.read_system(),
            Class::WriteSystem => self.write_system(),
            Class::Coprocessor(direction) => self.coprocessor(direction),
            Class::CoprocessorMemory(direction) => self.coprocessor_memory(direction),
            Class::Other(flow, side_effect) => {
                (self.effects.flow, self.effects.side_effect) = (flow, side_effect);
                self.effects.action = match self.name {
                    "wfe" | "wfi" => Some(Action::Waits),
                    "cpsid" => Some(Action::MasksInterrupts),
                    "cpsie" => Some(Action::UnmasksInterrupts),
                    _ => None,
                };
                let named = self.operands.iter().filter_map(asmlens_mc::Operand::register);
                named.filter_map(ArmMachine::slice).for_each(|slice| self.read(slice));
                Ok(())
            }
        }
    }

    /// Whether operand `index` is this core register.
    fn is(&self, index: usize, number: u8) -> bool {
        self.register(index) == Ok(NamedRegister::core(number).into())
    }

    fn is_core(&self, index: usize) -> bool {
        self.register(index)
            .is_ok_and(|register| NamedRegister::from(register).kind == RegisterKind::R)
    }

    /// The size of an element, from the last type in the mnemonic: 16 for `vmull.s16`.
    fn element_bits(&self) -> Option<u16> {
        let types = self.instruction.mnemonic.split('.').skip(1);
        let sizes = types.map(|name| name.trim_start_matches(char::is_alphabetic).parse().ok());
        sizes.flatten().last().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))
    }

    /// The bits of `register` that operand `index` means, given its lane.
    fn part(&self, index: usize, register: Register) -> Result<Option<Slice>> {
        let operand = &self.operands[index];
        let slice = ArmMachine::slice(register);
        let (Some(slice), Some(lane)) = (slice, operand.lane.map(u16::from)) else {
            return Ok(slice);
        };
        let bits = match self.name {
            "vcmla" => return Ok(Some(slice)),
            name if name.ends_with("dot") => 32,
            _ => self.element_bits().or(operand.element_bits.map(u16::from)).unwrap_or(32),
        };
        if (lane + 1) * bits > slice.bits {
            return Err(self.expected(index, "a lane within its register"));
        }
        Ok(Some(slice.reg.slice(slice.start + lane * bits, bits)))
    }

    /// The bits that the register at `index` means; none for `pc`.
    fn slice(&self, index: usize) -> Result<Option<Slice>> {
        self.part(index, self.register(index)?)
    }

    /// Reads up to `bits` bits of the register at `index`. The value of `pc` is not followed.
    fn read_low(&mut self, index: usize, bits: u16) -> Result<Option<Source>> {
        let slice = self.slice(index)?.map(|slice| Slice { bits: slice.bits.min(bits), ..slice });
        Ok(slice.inspect(|&slice| self.read(slice)).map(Source::from))
    }

    fn read_operand(&mut self, index: usize) -> Result<Option<Source>> {
        self.read_low(index, u16::MAX)
    }

    fn write_operand(&mut self, index: usize) -> Result<Option<Slice>> {
        Ok(self.slice(index)?.inspect(|&slice| self.write(slice)))
    }
}
