//! Branches, calls, and the instructions that talk to the system.

use super::{Analysis, r};
use crate::Os;
use crate::arm::register::LINK;
use crate::arm_family::analysis::{Direction, Result};
use crate::effects::{
    Access, Action, Address, Bank, Destination, Flags, Flow, Operation, Place, RegSet, SideEffect,
    Test, Transfer, Unmatched, When,
};

const APPLICATION_FLAGS: Flags = Flags::NZCV.union(Flags::SATURATION).union(Flags::GREATER_EQUAL);
const FLOAT_FLAGS: Flags = Flags::FLOAT_CONDITION.union(Flags::FLOAT_EXCEPTIONS);

impl Analysis<'_> {
    /// Notes a write to `pc`. After `mov lr, pc` it is a call, as it had to be before `blx`.
    pub(super) fn leave(&mut self, to: Destination, returns: bool) {
        self.effects.flow = match (self.cpu.just_linked, returns) {
            (true, _) => Flow::Call(to),
            (_, true) => Flow::Return,
            _ => Flow::Jump(to),
        };
    }

    fn target(&mut self) -> Result<Destination> {
        if self.register(0).is_err() && !self.name.starts_with("bx") {
            return self.destination(0);
        }
        self.read_operand(0)?;
        Ok(self.slice(0)?.map_or(Destination::Unknown, |to| Destination::Indirect(to.into())))
    }

    pub(super) fn jump(&mut self) -> Result {
        let target = self.target()?;
        self.leave(target, self.is(0, LINK));
        Ok(())
    }

    pub(super) fn call(&mut self) -> Result {
        self.effects.flow = Flow::Call(self.target()?);
        self.write_implicitly(r(LINK), When::Always);
        Ok(())
    }

    pub(super) fn test_and_branch(&mut self) -> Result {
        let condition = u8::from(self.name == "cbnz");
        self.effects.test =
            self.read_operand(0)?.map(|it| Test::of_values(condition, it, 0.into()));
        self.effects.flow = Flow::Branch(self.destination(1)?);
        Ok(())
    }

    /// `dls lr, r0`, `wls lr, r0, end` and `le lr, start`, each perhaps with tail predication.
    pub(super) fn low_overhead_loop(&mut self) -> Result {
        let (last, is_end) = (self.count() - 1, self.name.starts_with("le"));
        if is_end && last == 0 {
            self.effects.flow = Flow::Jump(self.destination(0)?);
            return Ok(());
        }
        if !self.is(0, LINK) {
            return Err(self.expected(0, "`lr`"));
        }
        let count = self.read_operand(usize::from(!is_end))?;
        if self.name.starts_with("dls") {
            self.write(r(LINK));
            self.effects.transfers.extend(count.map(|it| Transfer::copy(r(LINK), it)));
        } else {
            // It is left alone where the loop is skipped, or ends.
            self.effects.writes.push(Access::named(r(LINK)).only(When::Sometimes));
            self.effects.flow = Flow::Branch(self.destination(last)?);
        }
        Ok(())
    }

    pub(super) fn table_branch(&mut self) -> Result {
        let entry = self.address(0)?;
        self.access(entry, Some(if self.name == "tbb" { 1 } else { 2 }), Direction::Load);
        self.effects.flow = Flow::Jump(Destination::Unknown);
        Ok(())
    }

    pub(super) fn system_call(&mut self) -> Result {
        // A debugger answers `bkpt 0xab` as a kernel would; after any other, the code just goes on.
        let stops = self.name == "bkpt" && self.immediate(0) != Some(0xab);
        self.effects.side_effect =
            Some(if stops { SideEffect::ChangesState } else { SideEffect::SystemCall });
        // On Linux, a number in the instruction selects the old ABI.
        let is_usual = self.cpu.target.os() != Os::Linux || self.immediate(0) == Some(0);
        self.effects.action =
            (matches!(self.name, "svc" | "swi") && is_usual).then_some(Action::EntersKernel);
        Ok(())
    }

    /// `srs`, which stores `lr` and the saved status on another mode's stack, and `rfe`, which
    /// returns through such a pair.
    pub(super) fn exception_frame(&mut self, direction: Direction) -> Result {
        let mut address = Address { inexact: true, ..Address::default() };
        if direction == Direction::Store {
            self.read_implicitly(r(LINK), When::Always);
            self.effects.side_effect = Some(SideEffect::ChangesState);
        } else {
            self.read_operand(0)?;
            address.base = self.slice(0)?;
            self.effects.flow = Flow::Switch;
        }
        self.access(address, Some(8), direction);
        Ok(())
    }

    /// `vlstm` and `vlldm`, which save and restore the floating-point state around a call out of
    /// secure code.
    pub(super) fn float_state(&mut self, direction: Direction) -> Result {
        self.read_operand(0)?;
        self.access(Address { base: self.slice(0)?, ..Address::default() }, None, direction);
        self.effects.side_effect = Some(SideEffect::ChangesState);
        if direction == Direction::Load {
            for reg in RegSet::new(Bank::Vector, 0xff).iter() {
                self.write_implicitly(reg.low(128), When::Wholesale);
            }
            self.effects.flags_written = FLOAT_FLAGS;
        }
        Ok(())
    }

    pub(super) fn read_system(&mut self) -> Result {
        // `vmrs APSR_nzcv, fpscr`
        let Some(result) = self.slice(0).ok().flatten() else {
            self.effects.flags_read = Flags::FLOAT_CONDITION;
            self.effects.flags_written = Flags::NZCV;
            return Ok(());
        };
        self.write(result);
        self.effects.side_effect = Some(SideEffect::ReadsEnvironment);
        self.effects.flags_read = match self.keyword(1) {
            "apsr" | "cpsr" | "psr" | "xpsr" | "iapsr" | "eapsr" => APPLICATION_FLAGS,
            "fpscr" | "fpscr_nzcvqc" => FLOAT_FLAGS,
            _ => return Ok(()),
        };
        self.effects.transfers.push(Transfer::copy(result, Place::Flags));
        Ok(())
    }

    pub(super) fn write_system(&mut self) -> Result {
        let value = if self.register(1).is_ok() { self.read_operand(1)? } else { None };
        let name = self.keyword(0);
        let flags = match name.split_once('_').unwrap_or((name, "")) {
            ("fpscr", _) => FLOAT_FLAGS,
            ("cpsr", "all" | "flg") => Flags::NZCV | Flags::SATURATION,
            ("cpsr" | "apsr" | "psr" | "xpsr" | "iapsr" | "eapsr", fields) => {
                let has = |letters: [char; 2]| fields.contains(letters);
                let status = fields.is_empty() || has(['f', 'n']);
                let status = if status { Flags::NZCV | Flags::SATURATION } else { Flags::NONE };
                if has(['s', 'g']) { status | Flags::GREATER_EQUAL } else { status }
            }
            _ => Flags::NONE,
        };
        self.effects.flags_written = flags;
        self.effects.action = match name.split_once('_').unwrap_or((name, "c")) {
            ("basepri", "max") => Some(Action::MasksInterrupts),
            ("primask" | "faultmask" | "basepri", _) => Some(Action::SetsInterruptMask),
            ("cpsr", fields) if fields.contains('c') || fields == "all" => {
                Some(Action::SetsInterruptMask)
            }
            _ => None,
        };
        if let Some(value) = value.filter(|_| !flags.is_empty()) {
            self.transfer(Place::Flags, Operation::Copy(value));
        }
        if !name.starts_with("apsr") && name != "cpsr_f" {
            self.effects.side_effect = Some(SideEffect::ChangesState);
        }
        Ok(())
    }

    /// Coprocessors 10 and 11 are the floating-point unit, whose registers a compiler does use.
    fn refuse_floating_point(&self) -> Result {
        if matches!(self.keyword(0), "p10" | "p11") || matches!(self.immediate(0), Some(10 | 11)) {
            return Err(Unmatched::Unknown(format!("floating point written as `{}`", self.name)));
        }
        Ok(())
    }

    /// `ldc p14, c5, [r0], #4`, where only the coprocessor knows how much is moved.
    pub(super) fn coprocessor_memory(&mut self, direction: Direction) -> Result {
        self.refuse_floating_point()?;
        let address = self.address(2)?;
        self.access(address, None, direction);
        self.effects.side_effect = Some(SideEffect::ChangesState);
        Ok(())
    }

    /// `mrc p15, 0, r0, c13, c0, 3` and `mrrc p15, 1, r0, r1, c14`, or the same towards it.
    pub(super) fn coprocessor(&mut self, direction: Direction) -> Result {
        let pair = self.name.contains("rr");
        // Coprocessor 10 with an operation of 7 is only its control registers.
        if self.immediate(1) != Some(7) {
            self.refuse_floating_point()?;
        }
        for index in 2..3 + usize::from(pair) {
            if direction == Direction::Store {
                self.read_operand(index)?;
            } else if !self.keyword(index).is_empty() || self.write_operand(index)?.is_none() {
                self.effects.flags_written = Flags::NZCV;
            }
        }
        let number = |index| self.keyword(index).trim_start_matches(['c', 'r']);
        let register = (number(3), number(4), self.immediate(5).unwrap_or(0));
        if direction == Direction::Store && matches!(register, ("13", "0", 2..=4)) {
            self.effects.action = Some(Action::SetsThreadPointer);
        }
        self.effects.side_effect = Some(match (direction, register) {
            (Direction::Store, ("7", "10", 4 | 5)) => SideEffect::Barrier,
            (Direction::Store, _) => SideEffect::ChangesState,
            // The cycle and event counters, and the system timer.
            (_, ("9", "13", 0 | 2) | ("15", "12", 1) | ("", "9", _)) => SideEffect::Varies,
            (_, ("", "14", _)) if matches!(self.immediate(1), Some(0 | 1 | 8 | 9)) => {
                SideEffect::Varies
            }
            _ => SideEffect::ReadsEnvironment,
        });
        Ok(())
    }
}
