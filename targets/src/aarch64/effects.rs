//! What AArch64's instructions read and write.

mod compute;
mod control;
mod encodings;
mod memory;
mod scalable;
mod shuffles;
mod table;
mod validate;

use asmlens_mc::{Context, Instruction, Register};

pub(super) use self::encodings::ENCODINGS;
pub(super) use self::scalable::encodings::disassemble as disassemble_scalable;
use self::table::{Class, INSTRUCTIONS};
use super::machine::AArch64Machine;
use super::register::{NamedRegister, RegisterKind, ZERO};
use crate::arm_family::Condition;
use crate::arm_family::analysis::{RegisterFile, Result};
use crate::effects::{Action, Bank, Effects, Reg, Slice, Source, Unmatched};

type Analysis<'a> = crate::arm_family::analysis::Analysis<'a, AArch64Machine>;

/// All of general register `number`.
pub(super) const fn x(number: u8) -> Slice {
    Reg::new(Bank::General, number).low(64)
}

impl RegisterFile for AArch64Machine {
    fn slice(register: Register) -> Option<Slice> {
        let named = NamedRegister::from(register);
        let bank = match named.kind {
            RegisterKind::X | RegisterKind::W => Bank::General,
            RegisterKind::P | RegisterKind::Pn => Bank::Mask,
            _ => Bank::Vector,
        };
        (named.number != ZERO).then(|| Reg::new(bank, named.number).low(width(named)))
    }
}

/// How many bits a name covers. SVE's registers are taken at their smallest.
fn width(register: NamedRegister) -> u16 {
    match register.kind {
        RegisterKind::B => 8,
        RegisterKind::H | RegisterKind::P | RegisterKind::Pn => 16,
        RegisterKind::W | RegisterKind::S => 32,
        RegisterKind::X | RegisterKind::D => 64,
        RegisterKind::Q | RegisterKind::V | RegisterKind::Z => 128,
    }
}

/// The register of which `slice` is a part: writing `w0` or `d0` clears the rest.
fn whole(slice: Slice) -> Slice {
    slice.reg.low(match slice.reg.bank {
        Bank::General => 64,
        Bank::Mask => 16,
        _ => 128,
    })
}

pub(super) fn effects(
    machine: &AArch64Machine,
    instruction: &Instruction,
    context: &Context,
) -> Result<Effects> {
    let mnemonic = instruction.mnemonic.as_str();
    // Apple writes the arrangement after the mnemonic; the parser has given it to the operands.
    let (name, suffix) = mnemonic.split_once('.').unwrap_or((mnemonic, ""));
    let mut analysis = Analysis::new(machine, name, instruction, context);
    if analysis.is_scalable() {
        analysis.scalable()?;
        return Ok(analysis.effects);
    }
    let condition = match name {
        "b" | "bc" if !suffix.is_empty() => Some(suffix),
        _ => name.strip_prefix('b'),
    };
    if let Some(condition) = condition.and_then(|c| Condition::named_in_aarch64(c.as_bytes())) {
        analysis.branch_if(condition)?;
        return Ok(analysis.effects);
    }
    let Some((class, count, _)) = INSTRUCTIONS
        .get(name.as_bytes())
        .filter(|_| suffix.is_empty() || super::vector::arrangement(suffix.as_bytes()).is_some())
    else {
        return Err(Unmatched::Unknown(format!("instruction `{mnemonic}`")));
    };
    analysis.expect_count(count)?;
    match *class {
        Class::Compute(traits) => analysis.compute(traits),
        Class::MoveWide => analysis.move_wide(),
        Class::InsertBits => analysis.insert_bits(),
        Class::TakeAddress => analysis.take_address(),
        Class::Move(direction) => analysis.move_registers(0, direction),
        Class::StoreExclusive => analysis.store_exclusive(),
        Class::Fetch => analysis.atomic(0..1, 1..2),
        Class::Update => analysis.atomic(0..1, 0..0),
        Class::Exchange => analysis.atomic(0..2, 0..2),
        Class::CompareAndSwap => analysis.atomic(0..count.end() - 1, 0..count.end() / 2),
        Class::Structure(direction) => analysis.structure(direction),
        Class::Prefetch => analysis.address(1).map(drop),
        Class::PrefetchRange => analysis.read_all().and(analysis.address(2).map(drop)),
        Class::Block => analysis.block(),
        Class::Tag(bytes) => analysis.tag(bytes),
        Class::Jump => analysis.jump(),
        Class::Call => analysis.call(),
        Class::Return => analysis.return_to_caller(),
        Class::TestAndBranch => analysis.test_and_branch(),
        Class::Authenticate => analysis.authenticate(name),
        Class::Hint => analysis.hint(),
        Class::SystemCall => analysis.system_call(),
        Class::ReadSystem => analysis.read_system(),
        Class::WriteSystem => analysis.write_system(),
        Class::SwitchStreaming => analysis.switch_streaming(),
        Class::Other(flow, side_effect) => {
            (analysis.effects.flow, analysis.effects.side_effect) = (flow, side_effect);
            analysis.effects.action = name.starts_with("wf").then_some(Action::Waits);
            analysis.read_all()
        }
    }?;
    Ok(analysis.effects)
}

impl Analysis<'_> {
    fn named(&self, index: usize) -> Result<NamedRegister> {
        self.register(index).map(NamedRegister::from)
    }

    fn general(&self, index: usize) -> Result<NamedRegister> {
        let register = self.named(index).ok().filter(|register| register.is_general());
        register.ok_or_else(|| self.expected(index, "a general register"))
    }

    /// The bits of `register` that operand `index` means, given its arrangement and lane.
    fn part(&self, index: usize, register: Register) -> Result<Option<Slice>> {
        let operand = &self.operands[index];
        let Some(slice) = AArch64Machine::slice(register) else { return Ok(None) };
        let Some(element) = operand.element_bits.map(u16::from) else { return Ok(Some(slice)) };
        let all = element * u16::from(operand.elements.unwrap_or(1));
        let Some(lane) = operand.lane.map(u16::from) else {
            return Ok(Some(if operand.elements.is_some() { slice.reg.low(all) } else { slice }));
        };
        // `v0.4b[1]` is a group of lanes, while `v0.4s[1]` is an old spelling of `v0.s[1]`.
        let bits = match self.name {
            "fcmla" if element < 128 => element * 2,
            "luti2" | "luti4" => return Ok(Some(slice)),
            name if name.ends_with("dot") && all != 16 => 32,
            _ if all < 64 => all,
            _ => element,
        };
        if (lane + 1) * bits > 128 {
            return Err(self.expected(index, &format!("a lane from 0 to {}", 128 / bits - 1)));
        }
        Ok(Some(slice.reg.slice(lane * bits, bits)))
    }

    /// The bits that the register at `index` means; none for the zero register.
    fn slice(&self, index: usize) -> Result<Option<Slice>> {
        self.part(index, self.register(index)?)
    }

    /// Reads up to `bits` bits of the register at `index`.
    fn read_low(&mut self, index: usize, bits: u16) -> Result<Source> {
        let Some(slice) = self.slice(index)? else { return Ok(Source::Constant(0)) };
        let slice = Slice { bits: slice.bits.min(bits), ..slice };
        self.read(slice);
        Ok(slice.into())
    }

    fn read_operand(&mut self, index: usize) -> Result<Source> {
        self.read_low(index, u16::MAX)
    }

    /// Reads each operand that is a register.
    fn read_all(&mut self) -> Result {
        for index in 0..self.operands.len() {
            if self.register(index).is_ok() {
                self.read_operand(index)?;
            }
        }
        Ok(())
    }

    /// Writes the register at `index`: a lane alone, or else all of it.
    fn write_operand(&mut self, index: usize) -> Result<Option<Slice>> {
        let Some(slice) = self.slice(index)? else { return Ok(None) };
        let slice = if self.operands[index].lane.is_some() { slice } else { whole(slice) };
        self.write(slice);
        Ok(Some(slice))
    }
}
