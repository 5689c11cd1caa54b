//! Compares what an instruction did with what our tables say of it.

use std::ops::Range;

use asmlens_targets::effects::{Effects, Operation, Place, SideEffect, Source, Transfer, When};

use crate::cpu::Cpu;
use crate::state::{MEMORY, State, TARGET, is_exact};

/// Two states that agree only on what the instruction is said to depend on.
pub(crate) struct Trial<'a> {
    effects: &'a Effects,
    pub(crate) before: [State<'a>; 2],
}

impl<'a> Trial<'a> {
    pub(crate) fn new(
        cpu: &'a Cpu,
        effects: &'a Effects,
        round: usize,
        random: &mut fastrand::Rng,
    ) -> Self {
        let mut first = State::random(cpu, round, random);
        if let Some(address) = effects.memory.first().map(|access| access.address) {
            if let Some((index, _)) = address.index {
                first.set(first.place(index), if address.inexact { 0 } else { random.u128(..99) });
            }
            if let Some(base) = address.base {
                first.set(first.place(base), 0);
                first.set(first.place(base), TARGET.wrapping_sub(first.address(&address)).into());
            }
        }
        let mut second = State::random(cpu, 0, random);
        let skippable = effects.predicate.is_some();
        let kept = effects.writes.iter().filter(|write| skippable || write.when != When::Always);
        for access in effects.reads.iter().chain(kept) {
            second.copy(&first, first.place(access.slice));
        }
        for access in &effects.memory {
            second.copy(&first, first.memory(access));
        }
        let kept = if skippable { effects.flags_written } else { effects.flags_maybe_kept };
        for flag in first.each_of(effects.flags_read | kept) {
            second.set_flag(flag, first.flag(flag));
        }
        Self { effects, before: [first, second] }
    }

    pub(crate) fn judge(&self, after: [State<'_>; 2]) -> Result<(), String> {
        for (before, after) in self.before.iter().zip(&after) {
            self.only_writes_changed(before, after)?;
            let skipped = self.effects.predicate.is_some()
                && self
                    .written()
                    .all(|place| before.bytes()[place.clone()] == after.bytes()[place]);
            for transfer in self.effects.transfers.iter().filter(|_| !skipped) {
                self.transfer_holds(transfer, before, after)?;
            }
        }
        self.only_reads_mattered(&after)
    }

    /// The bytes of registers and memory that are said to be written.
    fn written(&self) -> impl Iterator<Item = Range<usize>> {
        let state = &self.before[0];
        let stores = self.effects.memory.iter().filter(|access| access.writes);
        let registers = self.effects.writes.iter().map(|write| state.place(write.slice));
        registers.chain(stores.map(|store| state.memory(store)))
    }

    fn only_writes_changed(&self, before: &State<'_>, after: &State<'_>) -> Result<(), String> {
        let mut expected = before.clone();
        self.written().for_each(|place| expected.copy(after, place));
        let differs =
            |place: &Range<usize>| expected.bytes()[place.clone()] != after.bytes()[place.clone()];
        if let Some((register, _)) = before.registers().find(|(_, place)| differs(place)) {
            return Err(format!("changes {register:?} outside its writes"));
        }
        if differs(&MEMORY) {
            return Err("changes memory outside its stores".into());
        }
        let mut unwritten = before.each_of(before.all_flags() - self.effects.flags_written);
        match unwritten.find(|&flag| before.flag(flag) != after.flag(flag)) {
            Some(flag) => Err(format!("changes {flag:?}")),
            None => Ok(()),
        }
    }

    fn only_reads_mattered(&self, [first, second]: &[State<'_>; 2]) -> Result<(), String> {
        let same_bytes =
            |place: Range<usize>| first.bytes()[place.clone()] == second.bytes()[place];
        let mut flags = first.each_of(self.effects.flags_written - self.effects.flags_undefined);
        let varies =
            matches!(self.effects.side_effect, Some(SideEffect::Varies | SideEffect::SystemCall));
        if varies
            || self.written().all(same_bytes) && flags.all(|f| first.flag(f) == second.flag(f))
        {
            return Ok(());
        }
        Err("depends on more than its reads, or keeps a part of its writes".into())
    }

    fn transfer_holds(
        &self,
        transfer: &Transfer,
        before: &State<'_>,
        after: &State<'_>,
    ) -> Result<(), String> {
        let Some(to) = self.locate(transfer.to, before) else { return Ok(()) };
        // A copy onto itself says that the meaning is kept, as when a return address is signed.
        let reflexive = transfer.operation == Operation::Copy(transfer.to.into());
        // On these, the halves of a vector are numbered so that a scalar has the lowest bits.
        let swaps_halves =
            to.len() == 16 && !self.effects.memory.is_empty() && before.has_scalars_first();
        let optional = self.effects.writes.iter().any(|write| write.when != When::Always);
        let (bits, got) = (to.len() as u32 * 8, after.get(to.clone()));
        match self.evaluate(transfer.operation, bits, before).map(|value| low(value, bits)) {
            Some(value) if swaps_halves && value.rotate_left(64) == got => Ok(()),
            Some(_) if reflexive || optional && got == before.get(to) => Ok(()),
            Some(value) if value != got => {
                Err(format!("gives {got:#x}, not {value:#x}: {transfer:?}"))
            }
            _ => Ok(()),
        }
    }

    fn locate(&self, place: Place, state: &State<'_>) -> Option<Range<usize>> {
        match place {
            Place::Register(slice) => {
                Some(state.place(slice)).filter(|at| (1..=16).contains(&at.len()))
            }
            Place::Memory(index) => Some(state.memory(&self.effects.memory[usize::from(index)]))
                .filter(|at| *at != MEMORY && at.len() <= 16),
            Place::Flags => None,
        }
    }

    /// The result of `operation` for a destination of `bits` bits, if the state holds its sources.
    fn evaluate(&self, operation: Operation, bits: u32, state: &State<'_>) -> Option<u128> {
        // A value, and its width unless it is a constant.
        let fetch = |source| match source {
            Source::Constant(value) => Some((value as u128, None)),
            Source::Place(place) => self
                .locate(place, state)
                .map(|at| (state.get(at.clone()), Some(at.len() as u32 * 8))),
        };
        let unary = |source, apply: &dyn Fn(u128, u32) -> u128| {
            let (value, width) = fetch(source)?;
            let width = width.unwrap_or(bits);
            Some(low(apply(low(value, width), width), width))
        };
        let binary = |left, right, apply: fn(u128, u128) -> u128| {
            let (left, right) = (fetch(left)?, fetch(right)?);
            Some(low(apply(left.0, right.0), left.1.or(right.1).unwrap_or(bits)))
        };
        match operation {
            Operation::Copy(from) => unary(from, &|value, _| value),
            Operation::SignExtend(from, to) => {
                let (value, width) = fetch(from)?;
                let spare = 128 - width.unwrap_or(128);
                Some(low(((value << spare) as i128 >> spare) as u128, to.into()))
            }
            Operation::Add(left, right) => binary(left, right, u128::wrapping_add),
            Operation::Subtract(left, right) => binary(left, right, u128::wrapping_sub),
            Operation::And(left, right) => binary(left, right, |left, right| left & right),
            Operation::Or(left, right) => binary(left, right, |left, right| left | right),
            Operation::Xor(left, right) => binary(left, right, |left, right| left ^ right),
            Operation::Negate(from) => unary(from, &|value, _| value.wrapping_neg()),
            Operation::RotateLeft(from, by) => {
                unary(from, &|value, width| value << by | value >> (width - u32::from(by)))
            }
            Operation::ShiftLeft(from, by) => unary(from, &|value, _| value << by),
            Operation::ShiftRight(from, by) => unary(from, &|value, _| value >> by),
            Operation::ByteSwap(from) => {
                unary(from, &|value, width| value.swap_bytes() >> (128 - width))
            }
            Operation::Address(address, width) => {
                is_exact(&address).then(|| low(state.address(&address).into(), width.into()))
            }
            _ => panic!("{operation:?} has no evaluation here"),
        }
    }
}

fn low(value: u128, bits: u32) -> u128 {
    value & u128::MAX >> (128 - bits)
}
