//! Branches, calls, and the instructions that talk to the system.

use asmlens_mc::OperandKind;

use super::{Analysis, whole, width, x};
use crate::aarch64::register::STACK;
use crate::arm_family::Condition;
use crate::arm_family::analysis::{Direction, Result};
use crate::effects::{
    Action, Address, Bank, Destination, Flags, Flow, Operation, Place, RegSet, SideEffect, Slice,
    Source, Test, Transfer, When,
};

/// The condition of `tbz`, numbered after those of the flags.
const BIT_IS_CLEAR: u8 = 16;

impl Analysis<'_> {
    /// A label, or a number of bytes from here.
    fn label(&self, index: usize) -> Result<Destination> {
        match self.kind(index) {
            Some(OperandKind::Address(offset)) if let Some(offset) = offset.as_constant() => {
                Ok(Destination::Relative(offset))
            }
            _ => self.destination(index),
        }
    }

    fn target(&mut self) -> Result<Destination> {
        if matches!(self.name, "b" | "bl") {
            return self.label(0);
        }
        if width(self.general(0)?) != 64 {
            return Err(self.expected(0, "an `x` register"));
        }
        self.read_all()?;
        Ok(self.slice(0)?.map_or(Destination::Unknown, |to| Destination::Indirect(to.into())))
    }

    pub(super) fn jump(&mut self) -> Result {
        self.effects.flow = Flow::Jump(self.target()?);
        Ok(())
    }

    pub(super) fn call(&mut self) -> Result {
        self.effects.flow = Flow::Call(self.target()?);
        self.write_implicitly(x(30), When::Always);
        Ok(())
    }

    pub(super) fn return_to_caller(&mut self) -> Result {
        self.effects.flow = Flow::Return;
        if !self.operands.is_empty() {
            return self.target().map(drop);
        }
        self.read_implicitly(x(30), When::Always);
        if self.name != "ret" {
            self.read_implicitly(x(STACK), When::Always);
        }
        Ok(())
    }

    pub(super) fn branch_if(&mut self, condition: Condition) -> Result {
        self.expect_count(&(1..=1))?;
        let (target, flags) = (self.label(0)?, condition.flags());
        (self.effects.flags_read, self.effects.test) = (flags, condition.test());
        self.effects.flow =
            if flags.is_empty() { Flow::Jump(target) } else { Flow::Branch(target) };
        Ok(())
    }

    pub(super) fn test_and_branch(&mut self) -> Result {
        let bits = width(self.general(0)?);
        self.effects.flow = Flow::Branch(self.label(self.count() - 1)?);
        let on_non_zero = u8::from(self.name.ends_with("nz"));
        match self.immediate(1).filter(|_| self.name.starts_with("tb")) {
            None if self.name.starts_with("tb") => self.read_all()?,
            None if self.count() > 2 => self.read_all()?,
            None => {
                let value = self.read_operand(0)?;
                self.effects.test = Some(Test::of_values(on_non_zero, value, 0.into()));
            }
            Some(bit) if !(0..bits.into()).contains(&bit) => {
                return Err(self.expected(1, "the number of a bit in the register"));
            }
            Some(bit) => {
                let byte = self.slice(0)?.map(|tested| tested.reg.slice(bit as u16 & !7, 8));
                byte.into_iter().for_each(|byte| self.read(byte));
                let test = |byte: Slice| {
                    Test::of_values(BIT_IS_CLEAR | on_non_zero, byte.into(), (bit & 7).into())
                };
                self.effects.test = byte.map(test);
            }
        }
        Ok(())
    }

    pub(super) fn authenticate(&mut self, name: &str) -> Result {
        let pointer = x(if name.ends_with("1716") { 17 } else { 30 });
        self.read_implicitly(pointer, When::Always);
        self.write_implicitly(pointer, When::Always);
        if name.ends_with("1716") {
            self.read_implicitly(x(16), When::Always);
        } else if name != "xpaclri" {
            // A signed return address is still the return address, to an unwinder and to `ret`.
            self.effects.transfers.push(Transfer::copy(pointer, pointer));
        }
        if name.ends_with("sp") {
            self.read_implicitly(x(STACK), When::Always);
        }
        Ok(())
    }

    /// `hint #n`, which is how code names new instructions to old assemblers.
    pub(super) fn hint(&mut self) -> Result {
        match if self.name == "chkfeat" { Some(40) } else { self.immediate(0) } {
            Some(number @ 2..=5) => {
                self.effects.side_effect = Some(SideEffect::ChangesState);
                self.effects.action = (number < 4).then_some(Action::Waits);
            }
            Some(7) => self.authenticate("xpaclri")?,
            Some(8 | 10 | 12 | 14) => self.authenticate("pacia1716")?,
            Some(24 | 26 | 28 | 30) => self.authenticate("paciaz")?,
            Some(25 | 27 | 29 | 31) => self.authenticate("paciasp")?,
            Some(40) => {
                self.read_implicitly(x(16), When::Always);
                self.write_implicitly(x(16), When::Always);
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn system_call(&mut self) -> Result {
        self.effects.side_effect = Some(SideEffect::SystemCall);
        self.effects.action = (self.name == "svc").then_some(Action::EntersKernel);
        Ok(())
    }

    pub(super) fn read_system(&mut self) -> Result {
        if width(self.general(0)?) != 64 {
            return Err(self.expected(0, "an `x` register"));
        }
        let result = self.write_operand(0)?;
        if self.name == "mrrs" {
            self.write_operand(1)?;
        }
        let register = self.keyword(self.count() - 1);
        self.effects.flags_read = flags_in(register);
        if let Some(result) = result.filter(|_| !flags_in(register).is_empty()) {
            self.effects.transfers.push(Transfer::copy(result, Place::Flags));
        }
        let random = matches!(register, "rndr" | "rndrrs" | "s3_3_c2_c4_0" | "s3_3_c2_c4_1");
        if random {
            self.effects.flags_written = Flags::NZCV;
        }
        self.effects.side_effect = match flags_in(register) {
            Flags::NZCV => None,
            _ if random || is_counter(register) => Some(SideEffect::Varies),
            _ => Some(SideEffect::ReadsEnvironment),
        };
        Ok(())
    }

    /// `smstart` and `smstop`, which zero the vectors and set FPSR unless they only switch `za`.
    pub(super) fn switch_streaming(&mut self) -> Result {
        self.effects.side_effect = Some(SideEffect::ChangesState);
        if !matches!(self.keyword(0), "za" | "svcrza") {
            let vectors = RegSet::new(Bank::Vector, u32::MAX).iter();
            for reg in vectors.chain(RegSet::new(Bank::Mask, 0xffff).iter()) {
                self.write_implicitly(whole(reg.low(8)), When::Always);
            }
            self.effects.flags_written = Flags::FLOAT_EXCEPTIONS;
        }
        Ok(())
    }

    /// `msr` and `dc`.
    pub(super) fn write_system(&mut self) -> Result {
        self.effects.side_effect = Some(SideEffect::ChangesState);
        self.effects.action = match self.keyword(0) {
            "daifset" => Some(Action::MasksInterrupts),
            "daifclr" => Some(Action::UnmasksInterrupts),
            "daif" | "allint" | "icc_pmr_el1" | "s3_3_c4_c2_1" => Some(Action::SetsInterruptMask),
            "tpidr_el0" | "tpidrro_el0" | "tpidr_el1" | "tpidr_el2" | "tpidr_el3"
            | "s3_3_c13_c0_2" => Some(Action::SetsThreadPointer),
            _ => None,
        };
        if self.keyword(0).starts_with("svcr") {
            self.switch_streaming()?;
        }
        if self.immediate(1).is_some() || self.register(1).is_err() {
            return Ok(());
        }
        if width(self.general(1)?) != 64 {
            return Err(self.expected(1, "an `x` register"));
        }
        let value = self.read_operand(1)?;
        let name = self.keyword(0);
        self.effects.flags_written = flags_in(name);
        if !flags_in(name).is_empty() {
            self.transfer(Place::Flags, Operation::Copy(value));
        }
        match (name, value) {
            _ if flags_in(name) == Flags::NZCV => self.effects.side_effect = None,
            ("zva" | "gzva", Source::Place(Place::Register(pointer))) => {
                let block = Address { inexact: true, ..Address::based(pointer, 0) };
                self.access(block, None, Direction::Store);
            }
            _ => {}
        }
        Ok(())
    }
}

/// The flags that a system register holds.
fn flags_in(register: &str) -> Flags {
    match register {
        "nzcv" | "s3_3_c4_c2_0" => Flags::NZCV,
        "fpsr" | "s3_3_c4_c4_1" => Flags::FLOAT_EXCEPTIONS,
        _ => Flags::NONE,
    }
}

/// Whether a system register counts time or events.
fn is_counter(register: &str) -> bool {
    let starts = ["cntpct", "cntvct", "pmccntr", "pmevcntr", "pmxevcntr", "amevcntr"];
    let encoded = ["1", "2", "5", "6"].map(Some).contains(&register.strip_prefix("s3_3_c14_c0_"));
    starts.iter().any(|start| register.starts_with(start))
        || register.contains("_tval_")
        || register == "s3_3_c9_c13_0"
        || encoded
}
