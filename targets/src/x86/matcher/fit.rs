//! Whether a statement's operands fit a form.

use asmlens_mc::Flavor;
use iced_x86::{Code, EncodingKind, OpKind, Register, RoundingControl};

use super::form::{Form, Kind, Slot, flag};
use super::statement::{Argument, Memory, Statement};
use crate::effects::Linear;

/// Why a form does not fit. Later variants are nearer misses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mismatch {
    Syntax,
    Count,
    /// A register, memory or number stands where another kind of operand belongs.
    Kind,
    /// The operand at this position in the text is of the wrong width or bank.
    Size(usize),
    /// The number at this position in the text is out of range.
    Range(usize),
    Encoding,
    Mask,
    Broadcast,
    Rounding,
    Mode,
}

impl Statement<'_> {
    /// Each written slot of `form` with its argument, and that argument's position in the text.
    pub(super) fn pairs<'a>(
        &'a self,
        form: &'a Form,
    ) -> impl Iterator<Item = (&'static Slot, &'a Argument, usize)> {
        let reversed = !self.mode.intel_syntax && !form.has(flag::UNREVERSED);
        let count = self.arguments.len();
        form.written().zip(0..count).map(move |(slot, index)| {
            let position = if reversed { count - 1 - index } else { index };
            (slot, &self.arguments[position], position)
        })
    }

    /// Rules out most forms, without working out how near they come.
    #[inline]
    pub(super) fn may_fit(&self, form: &Form) -> bool {
        self.pairs(form).all(|(slot, argument, position)| match argument {
            Argument::Register(register) => fit_register(slot.kind, *register, position).is_ok(),
            _ => !matches!(slot.kind, Kind::Register(_) | Kind::Fixed(_)),
        })
    }

    pub(super) fn fit(&self, form: &Form) -> Result<(), Mismatch> {
        let require = |holds: bool, mismatch| if holds { Ok(()) } else { Err(mismatch) };
        let syntax = if self.mode.intel_syntax { flag::INTEL } else { flag::ATT };
        require(form.has(syntax) || self.takes_suffix(form), Mismatch::Syntax)?;
        require(form.written().count() == self.arguments.len(), Mismatch::Count)?;
        let mismatches = self.pairs(form).map(|(slot, argument, position)| match argument {
            Argument::Register(register) => fit_register(slot.kind, *register, position),
            Argument::Immediate(value) => self.fit_immediate(form, slot.kind, *value, position),
            Argument::Memory(memory) => self.fit_memory(form, slot.kind, memory, position),
        });
        mismatches.filter_map(Result::err).min().map_or(Ok(()), Err)?;

        let encoding = form.code.encoding();
        let high = self.registers().any(|it| it.is_vector_register() && it.number() >= 16);
        require(!high || encoding == EncodingKind::EVEX, Mismatch::Encoding)?;
        require(self.prefixes.encoding.is_none_or(|it| it == encoding), Mismatch::Encoding)?;
        require(self.mask_fits(form), Mismatch::Mask)?;
        let memory = self.memory_operand();
        if let Some(count) = memory.and_then(|memory| memory.broadcast) {
            let total = u16::from(count) * u16::from(form.element_size);
            let fills = count == 0 || total == u16::from(form.memory_size);
            require(form.element_size != 0 && fills, Mismatch::Broadcast)?;
        }
        for (asked, allowed) in [
            (self.rounding != RoundingControl::None, flag::ROUNDING),
            (self.suppresses_exceptions, flag::SAE),
        ] {
            require(!asked || form.has(allowed) && memory.is_none(), Mismatch::Rounding)?;
        }
        let mode = match self.mode.bits {
            16 => flag::MODE16,
            32 => flag::MODE32,
            _ => flag::MODE64,
        };
        require(form.has(mode), Mismatch::Mode)?;
        // The short form of `xchg %eax, %eax` is `nop`, which would not clear the upper half.
        let is_nop =
            form.code == Code::Xchg_r32_EAX && self.registers().all(|it| it == Register::EAX);
        require(!(is_nop && self.mode.bits == 64), Mismatch::Encoding)
    }

    /// GNU as also takes the suffixes `b`, `w` and `q` in Intel syntax.
    fn takes_suffix(&self, form: &Form) -> bool {
        let is_sized = form.has(flag::SUFFIXED) && self.mnemonic.ends_with(['b', 'w', 'q']);
        self.mode.intel_syntax
            && self.flavor == Flavor::Gnu
            && is_sized
            && !self.mnemonic.starts_with('f')
    }

    fn mask_fits(&self, form: &Form) -> bool {
        if self.mask == Register::None {
            return !self.zeroing && !form.has(flag::NEEDS_MASK);
        }
        let stores = matches!(self.pairs(form).next(), Some((_, Argument::Memory(_), _)));
        form.has(flag::MASK) && (!self.zeroing || form.has(flag::ZEROING) && !stores)
    }

    fn fit_immediate(
        &self,
        form: &Form,
        kind: Kind,
        value: Linear,
        position: usize,
    ) -> Result<(), Mismatch> {
        let number = value.as_constant();
        let fits = match kind {
            Kind::Constant(only) => number == Some(only.into()),
            Kind::Immediate(kind) => self.is_immediate(kind, number),
            Kind::Control(bits, _) => {
                let lowest = if bits < 8 { 0 } else { -1 << (bits - 1) };
                let range = lowest..1 << bits;
                number.is_none_or(|number| range.contains(&self.wrapped(number, form.operand_size)))
            }
            Kind::FarSelector | Kind::FarOffset(_) => true,
            Kind::Branch(_) if self.mode.intel_syntax => true,
            _ => return Err(Mismatch::Kind),
        };
        if fits { Ok(()) } else { Err(Mismatch::Range(position)) }
    }

    /// `0xffffff80` is -128 to a 32-bit operation.
    fn wrapped(&self, number: i64, bits: u8) -> i64 {
        match (u16::try_from(number), u32::try_from(number)) {
            (Ok(short), _) if bits == 16 && short >= 0xff80 => (short as i16).into(),
            (_, Ok(long)) if matches!(bits, 16 | 32) || self.mode.bits != 64 => {
                (long as i32).into()
            }
            _ => number,
        }
    }

    /// A number that is too wide for a whole operand is only warned of, and cut.
    fn is_immediate(&self, kind: OpKind, number: Option<i64>) -> bool {
        let is_byte = |bits| number.is_some_and(|it| i8::try_from(self.wrapped(it, bits)).is_ok());
        match kind {
            OpKind::Immediate8to16 => is_byte(16),
            OpKind::Immediate8to32 => is_byte(32),
            OpKind::Immediate8to64 => is_byte(64),
            OpKind::Immediate32to64 => number.is_none_or(|it| i32::try_from(it).is_ok()),
            _ => true,
        }
    }

    fn fit_memory(
        &self,
        form: &Form,
        kind: Kind,
        memory: &Memory,
        position: usize,
    ) -> Result<(), Mismatch> {
        let is_plain = !memory.has_registers() && memory.segment == Register::None;
        let is_target = is_plain && !self.indirect && memory.size.is_none();
        let is_kept_long = self.prefixes.displacement == Some(4);
        let is_near = form.code.is_jmp_near_indirect() || form.code.is_call_near_indirect();
        let fits = match kind {
            Kind::Branch(_)
                if is_target && (is_kept_long || !reaches_short(form, memory.displacement)) =>
            {
                return Ok(());
            }
            Kind::FarOffset(_) | Kind::FarSelector if is_target && self.mode.intel_syntax => {
                return Ok(());
            }
            Kind::Memory | Kind::RegisterOrMemory(_) => {
                !(memory.index.is_vector_register() || is_near && is_target)
            }
            Kind::Gather(bank) => bank.contains(memory.index),
            Kind::Absolute => !memory.has_registers(),
            Kind::Source | Kind::Translation => memory.index == Register::None,
            Kind::Destination => {
                memory.index == Register::None
                    && matches!(memory.segment, Register::None | Register::ES)
            }
            _ => false,
        };
        if !fits {
            return Err(Mismatch::Kind);
        }
        let expected =
            if memory.broadcast.is_some() { form.element_size } else { form.memory_size };
        let size_fits = match memory.size {
            None => !form.has(flag::FAR),
            // In 32-bit code `dword ptr` is a near pointer.
            Some(4) if form.has(flag::FAR) && self.mode.bits == 32 => false,
            Some(4) if is_near && self.mode.bits == 16 => false,
            Some(size) => expected == 0 || size == expected,
        };
        if !size_fits {
            return Err(Mismatch::Size(position));
        }
        let is_long = memory.address_size().unwrap_or(self.address_size()) == 64;
        let is_far = memory.displacement.as_constant().is_some_and(|it| i32::try_from(it).is_err());
        // GNU as lets `lea` into a narrow register wrap around.
        let wraps = matches!(form.code, Code::Lea_r32_m | Code::Lea_r16_m);
        if is_long && is_far && kind != Kind::Absolute && !wraps {
            return Err(Mismatch::Range(position));
        }
        Ok(())
    }
}

/// Whether `form` is a long jump, to so near a place that the short one is sure to be chosen.
fn reaches_short(form: &Form, target: Linear) -> bool {
    let is_long = form.code.is_jcc_near() || form.code.is_jmp_near();
    is_long && target.from_here && !target.inexact && (-126..=129).contains(&target.offset)
}

fn fit_register(kind: Kind, register: Register, position: usize) -> Result<(), Mismatch> {
    let fits = match kind {
        Kind::Register(bank) | Kind::RegisterOrMemory(bank) => bank.contains(register),
        Kind::Fixed(only) if only.is_gpr() == register.is_gpr() => register == only,
        _ => return Err(Mismatch::Kind),
    };
    if fits { Ok(()) } else { Err(Mismatch::Size(position)) }
}
