//! APX, which iced-x86 lacks. Nearly all of it is an older instruction with more registers, a
//! destination of its own or no flags, so the older one's effects are taken and mended.

use asmlens_mc::{Context, Instruction, Operand, OperandKind, Register, Word};
use iced_x86::Register as Iced;

use super::X86Machine;
use super::constraints::tested_flags;
use crate::effects::{
    Access, Address, Bank, Effects, Flags, MemoryAccess, Place, Reg, Slice, Transfer,
};
use crate::x86::effects::slice;
use crate::x86::{extensions, matcher, register};

fn registers(operand: &mut Operand) -> impl Iterator<Item = &mut Register> {
    let both = match &mut operand.kind {
        OperandKind::Register(register) => [Some(register), None],
        OperandKind::Memory(memory) => [memory.base.as_mut(), memory.index.as_mut()],
        _ => [None, None],
    };
    both.into_iter().flatten()
}

fn bits_of(register: Register) -> Option<Slice> {
    slice(Iced::try_from(usize::from(register.0)).ok()?)
}

fn general(operand: &Operand) -> Option<Slice> {
    bits_of(operand.register()?).filter(|it| it.reg.bank == Bank::General)
}

/// Replaces each of `r16` to `r31` by one of `r8` to `r15` that `text` leaves free, none of which
/// an instruction with operands uses implicitly. Gives the true number of each of those eight.
fn replace_extended(text: &mut Instruction) -> Option<[u8; 8]> {
    let mut numbers = [None; 8];
    for named in text.operands.iter_mut().flat_map(registers).filter_map(|it| bits_of(*it)) {
        if let (Bank::General, number @ 8..16) = (named.reg.bank, named.reg.number) {
            numbers[usize::from(number - 8)] = Some(number);
        }
    }
    for named in text.operands.iter_mut().flat_map(registers) {
        let Some((number, first)) = register::extended(*named) else { continue };
        let place =
            [Some(number), None].iter().find_map(|it| numbers.iter().position(|n| n == it))?;
        numbers[place] = Some(number);
        *named = Register(first as u16 + place as u16);
    }
    Some(std::array::from_fn(|place| numbers[place].unwrap_or(8 + place as u8)))
}

/// The index of the operand that Intel's manual lists at `place`.
fn index(text: &Instruction, place: usize) -> Option<usize> {
    let from_end = text.operands.len().checked_sub(place + 1)?;
    Some(if text.mode.intel_syntax { place } else { from_end })
}

/// The flags that the condition at the start of `text` tests, and the size suffix after it.
fn condition(text: &str) -> Option<(Flags, &str)> {
    let flags = |name| match name {
        "t" | "f" => Some(Flags::NONE),
        "pe" | "po" => Some(Flags::PARITY),
        _ => tested_flags(name),
    };
    let suffixed = || {
        let name = text.strip_suffix(['b', 'w', 'l', 'q'])?;
        Some((flags(name)?, &text[name.len()..]))
    };
    flags(text).map(|it| (it, "")).or_else(suffixed)
}

impl X86Machine {
    /// The effects of an instruction that iced does not know, if that is because it uses APX.
    pub(super) fn effects_with_apx(
        &mut self,
        text: &Instruction,
        context: &Context,
    ) -> Option<Effects> {
        let mut text = text.clone();
        let numbers = replace_extended(&mut text)?;
        let keeps_flags = text.prefixes.iter().any(|it| *it == "{nf}");
        let named = text.operands.iter_mut().flat_map(registers).filter_map(|it| bits_of(*it));
        let has_vectors = named.into_iter().any(|it| it.reg.bank == Bank::Vector);
        text.prefixes.retain(|it| match it.as_str() {
            "{evex}" => has_vectors,
            name => !matches!(name, "{nf}" | "{rex2}"),
        });
        let mut effects = self.new_instruction(text, context)?;
        if keeps_flags {
            forget_flags(&mut effects);
            effects.flags_written = Flags::NONE;
        }
        effects.rename(|reg| match (reg.bank, reg.number) {
            (Bank::General, number @ 8..16) => Reg::new(reg.bank, numbers[usize::from(number - 8)]),
            _ => reg,
        });
        effects.extensions.push(extensions::APX);
        Some(effects)
    }

    /// The effects of `text` under another mnemonic.
    fn older(&mut self, name: &str, text: &Instruction, context: &Context) -> Option<Effects> {
        let mut text = text.clone();
        text.mnemonic = Word::new(name)?;
        let mut matched = matcher::find(&text, context).ok()?;
        crate::x86::effects::apply_prefixes(&mut matched).ok()?;
        Some(self.effects_of(&matched))
    }

    fn new_instruction(&mut self, mut text: Instruction, context: &Context) -> Option<Effects> {
        let name = text.mnemonic;
        let after = |start| name.strip_prefix(start);
        match name.strip_suffix('q').unwrap_or(&name) {
            "pushp" | "popp" => {
                return self.older(name.trim_end_matches('q').strip_suffix('p')?, &text, context);
            }
            "push2" | "push2p" => return pair(&text, true),
            "pop2" | "pop2p" => return pair(&text, false),
            _ => {}
        }
        if let Some((stem, rest)) =
            ["cmp", "test"].iter().find_map(|it| Some((it, after("c")?.strip_prefix(it)?)))
        {
            // If the condition fails, the flags become those in the braces.
            let (tested, suffix) = condition(rest)?;
            text.operands.retain(|it| !matches!(it.kind, OperandKind::Keyword(_)));
            let mut effects = self.older(&format!("{stem}{suffix}"), &text, context)?;
            forget_flags(&mut effects);
            (effects.flags_read, effects.flags_written) = (tested, Flags::STATUS);
            return Some(effects);
        }
        if let Some((stem, rest)) =
            name.split_once("zu").filter(|it| matches!(it.0, "set" | "imul"))
        {
            let mut effects = self.older(&format!("{stem}{rest}"), &text, context)?;
            if let Some(to) = general(&text.operands[index(&text, 0)?]) {
                write_only(&mut effects, to);
                effects.transfers.clear();
            }
            return Some(effects);
        }
        if let Some(rest) = after("cfcmov") {
            return self.quiet_move(&format!("cmov{rest}"), text, context);
        }
        self.older(&name, &text, context).or_else(|| self.with_destination(&name, text, context))
    }

    /// `add %rax, %rbx, %rcx` is `add %rax, %rbx`, with its result in `%rcx`.
    fn with_destination(
        &mut self,
        name: &str,
        mut text: Instruction,
        context: &Context,
    ) -> Option<Effects> {
        let to = general(&text.operands.remove(index(&text, 0)?))?;
        text.mnemonic = Word::new(name)?;
        // The destination gives the size, where the rest is memory and a constant.
        for operand in &mut text.operands {
            if let OperandKind::Memory(memory) = &mut operand.kind {
                memory.size = Some((to.bits / 8) as u8);
            }
        }
        let matched = matcher::find(&text, context).ok()?;
        // The count of a shift is among iced's operands even if it is left out.
        let count = matched.instruction.op_count() as usize + 1;
        if matcher::operands_with_new_destination(matched.instruction.mnemonic()) != Some(count) {
            return None;
        }
        let mut effects = self.effects_of(&matched);
        let is_certain = effects.test.take().is_none();
        // Bits that the older form merely keeps are now copied, unless it cancels them all.
        let old = general(&text.operands[index(&text, 0)?]);
        let is_constant = effects.reads.is_empty() && effects.memory.is_empty();
        let kept = old.map(Access::named).filter(|it| !is_constant && !effects.reads.contains(it));
        effects.reads.extend(kept);
        effects.memory.iter_mut().for_each(|it| (it.reads, it.writes) = (true, false));
        let is_whole = |place| old.map_or(Place::Memory(0), |it| it.reg.low(64).into()) == place;
        effects.transfers.retain(|it| is_certain && to.bits >= 32 && is_whole(it.to));
        effects.transfers.iter_mut().for_each(|it| it.to = to.reg.low(64).into());
        write_only(&mut effects, to);
        Some(effects)
    }

    /// `cfcmov`, which touches no memory if its condition fails. A register then becomes zero.
    fn quiet_move(
        &mut self,
        name: &str,
        mut text: Instruction,
        context: &Context,
    ) -> Option<Effects> {
        if text.operands.len() == 3 {
            return self.with_destination(name, text, context);
        }
        let to = general(&text.operands[index(&text, 0)?]);
        if to.is_none() {
            text.operands.reverse();
        }
        let mut effects = self.older(name, &text, context)?;
        effects.transfers.clear();
        effects.test = None;
        match to {
            Some(to) => write_only(&mut effects, to),
            None => {
                effects.writes.clear();
                effects.reads.push(Access::named(general(&text.operands[index(&text, 0)?])?));
                effects.memory.iter_mut().for_each(|it| (it.reads, it.writes) = (false, true));
            }
        }
        Some(effects)
    }
}

/// Makes all of the register of `to` the only one written: APX clears the bits above any result.
fn write_only(effects: &mut Effects, to: Slice) {
    effects.writes.clear();
    effects.writes.push(Access::named(to.reg.low(64)));
}

/// Drops what is known of the values that the flags get.
fn forget_flags(effects: &mut Effects) {
    (effects.flags_cleared, effects.flags_set) = (Flags::NONE, Flags::NONE);
    (effects.flags_undefined, effects.flags_maybe_kept) = (Flags::NONE, Flags::NONE);
}

/// `push2` and `pop2`, which move the operand that Intel lists first, and then the other.
fn pair(text: &Instruction, pushes: bool) -> Option<Effects> {
    let stack = slice(Iced::RSP)?;
    let mut effects = Effects::default();
    effects.reads.push(Access::implicit(stack));
    effects.writes.push(Access::implicit(stack));
    effects.transfers.push(Transfer::advance(stack, if pushes { -16 } else { 16 }));
    for (place, offset) in [(0, if pushes { -8 } else { 0 }), (1, if pushes { -16 } else { 8 })] {
        let register =
            general(&text.operands[index(text, place.into())?]).filter(|it| it.bits == 64)?;
        let address = Address::based(stack, offset);
        effects.memory.push(MemoryAccess {
            address,
            size: Some(8),
            reads: !pushes,
            writes: pushes,
        });
        let (slot, named) = (Place::Memory(place), Access::named(register));
        if pushes {
            effects.reads.push(named);
            effects.transfers.push(Transfer::copy(slot, register));
        } else {
            effects.writes.push(named);
            effects.transfers.push(Transfer::copy(register, slot));
        }
    }
    (text.operands.len() == 2).then_some(effects)
}
