//! Reads GCC constraints and Rust operands into [`Slot`]s.

use asmlens_inline::block::{Asm, Direction, Operand, OperandKind, RegisterSpec, TypeKind};
use asmlens_targets::effects::{
    Bank, Clobber, Constraint, Flags, Machine, RegSet, Slice, TargetMachine,
};

use super::{Slot, plain_name};

/// GCC's own limit.
const MAX_ALTERNATIVES: usize = 35;

/// How many comma-separated alternatives the constraints have.
pub(crate) fn alternatives(asm: &Asm) -> usize {
    let count = |operand: &Operand| match &operand.kind {
        OperandKind::Constrained { constraint, .. } => constraint.split(',').count(),
        _ => 1,
    };
    asm.operands.iter().map(count).max().unwrap_or(1).min(MAX_ALTERNATIVES)
}

/// What each operand allows under one alternative. Their homes are not yet chosen.
pub(super) fn slots(
    asm: &Asm,
    machine: &TargetMachine,
    alternative: usize,
) -> Result<Vec<Slot>, String> {
    let mut slots = Vec::with_capacity(asm.operands.len());
    for operand in &asm.operands {
        let size = operand.value.ty.size.filter(|&size| size > 0);
        let mut slot = Slot {
            size,
            output_size: operand.output_type.map_or(size, |ty| ty.size),
            discarded: operand.value.read_later == Some(false),
            ..Slot::default()
        };
        match &operand.kind {
            OperandKind::Constrained { constraint, register } => {
                let text = constraint.split(',').nth(alternative).unwrap_or(constraint);
                slot.is_sized_by_type = true;
                slot.is_output = constraint.contains(['=', '+']);
                slot.is_input = !constraint.contains('=');
                read_constraint(&mut slot, text, asm, operand, machine)
                    .ok_or_else(|| format!("unknown constraint \"{constraint}\""))?;
                let may_be_named = slot.allows.registers.is_some()
                    || text.trim_matches(['=', '+', '&']).is_empty();
                if let Some(name) = register.as_ref().filter(|_| may_be_named) {
                    name_register(&mut slot, name, machine)?;
                }
            }
            OperandKind::Register { direction, register, discarded } => {
                slot.is_input = !matches!(direction, Direction::Out | Direction::LateOut);
                slot.is_output = *direction != Direction::In;
                slot.early = matches!(direction, Direction::Out | Direction::InOut);
                slot.discarded |= *discarded;
                match register {
                    RegisterSpec::Explicit(name) => {
                        name_register(&mut slot, name, machine)?;
                        let byte = machine.register(&plain_name(name)).filter(|it| it.bits == 8);
                        if byte.is_some() && machine.registers().allocates_high_bytes {
                            slot.allows.named = byte;
                        }
                    }
                    RegisterSpec::Class(name) => {
                        let class = machine.register_class(name);
                        let class =
                            class.ok_or_else(|| format!("unknown register class `{name}`"))?;
                        slot.allows.registers = Some(class.registers);
                    }
                }
            }
            _ => slot.allows.immediate = Some(1),
        }
        let is_in_floats = slot.allows.registers.is_some_and(|it| it.bank != Bank::General);
        if machine.registers().quirks.widens_floats && is_in_floats && !slot.allows.memory {
            let widened = |size: Option<u64>| size.map(|it| it.max(8));
            (slot.size, slot.output_size) = (widened(slot.size), widened(slot.output_size));
        }
        slots.push(slot);
    }
    for index in 0..slots.len() {
        if let Some(output) = slots[index].tied_to {
            let output = slots.get(output).filter(|slot| slot.is_output && slot.tied_to.is_none());
            let output = output.ok_or_else(|| format!("operand {index} is tied to no output"))?;
            slots[index].allows = output.allows.clone();
        }
    }
    Ok(slots)
}

/// Pins an operand to the register called `name`.
fn name_register(slot: &mut Slot, name: &str, machine: &TargetMachine) -> Result<(), String> {
    slot.allows = super::Allowed::default();
    match machine.clobber(&plain_name(name)) {
        Some(Clobber::Register(slice)) => {
            slot.allows.registers = Some(slice.reg.into());
            slot.allows.named = Some(slice);
        }
        Some(Clobber::Flags(flags)) => slot.allows.flags = Some(flags),
        Some(Clobber::Conditions) => slot.allows.flags = Some(Flags::STATUS),
        _ => {
            // The stack pointer is a register, though no clobber.
            let slice = machine.register(&plain_name(name));
            let Slice { reg, .. } = slice.ok_or_else(|| format!("unknown register `{name}`"))?;
            slot.allows.registers = Some(reg.into());
        }
    }
    Ok(())
}

/// Adds what each letter of one alternative allows; `None` if one is unknown.
fn read_constraint(
    slot: &mut Slot,
    mut text: &str,
    asm: &Asm,
    operand: &Operand,
    machine: &TargetMachine,
) -> Option<()> {
    let prefers_vector = matches!(operand.value.ty.kind, TypeKind::Float | TypeKind::Vector);
    while let Some(letter) = text.chars().next() {
        let mut length = letter.len_utf8();
        match letter {
            '=' | '+' | '%' | '?' | '!' | '*' | '^' | '$' | ' ' | '\t' => {}
            '#' => break,
            '&' => slot.early = true,
            '0'..='9' => {
                length = text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len());
                slot.tied_to = Some(text[..length].parse().ok()?);
            }
            '[' => {
                length = text.find(']')? + 1;
                let name = Some(text[1..length - 1].trim());
                slot.tied_to = Some(asm.operands.iter().position(|o| o.name.as_deref() == name)?);
            }
            _ => match machine.constraint(text) {
                Some((constraint, used)) => {
                    length = used.max(length);
                    allow(slot, constraint, prefers_vector)?;
                }
                None => read_generic_letter(slot, letter, machine, prefers_vector)?,
            },
        }
        text = text.get(length..)?;
    }
    Some(())
}

fn read_generic_letter(
    slot: &mut Slot,
    letter: char,
    machine: &TargetMachine,
    prefers_vector: bool,
) -> Option<()> {
    slot.allows.any_address |= matches!(letter, 'm' | 'o' | 'g');
    slot.allows.any_constant |= matches!(letter, 'i' | 'n' | 'g');
    match letter {
        'm' | 'o' | 'V' | '<' | '>' => slot.allows.memory = true,
        'i' | 'n' | 's' | 'E' | 'F' => slot.allows.immediate = Some(1),
        'p' => allow(slot, Constraint::Address, false)?,
        'g' | 'X' => {
            slot.allows.memory = true;
            slot.allows.immediate = Some(1);
            allow(slot, machine.constraint("r")?.0, prefers_vector)?;
        }
        _ => return None,
    }
    Some(())
}

fn allow(slot: &mut Slot, constraint: Constraint, prefers_vector: bool) -> Option<()> {
    let allows = &mut slot.allows;
    match constraint {
        Constraint::Registers(set) => {
            allows.registers = Some(match allows.registers {
                Some(old) if old.bank == set.bank => RegSet::new(set.bank, old.mask | set.mask),
                Some(old) if (old.bank != Bank::General) == prefers_vector => old,
                _ => set,
            });
        }
        Constraint::Pair(low, high) => {
            allows.pair = Some((low, high));
            allows.registers = Some(RegSet::new(low.bank, 1 << low.number | 1 << high.number));
        }
        Constraint::Memory => allows.memory = true,
        Constraint::IndexedMemory => (allows.memory, allows.is_indexed) = (true, true),
        Constraint::Address => allows.address = true,
        Constraint::Immediate(example) => allows.immediate = allows.immediate.or(Some(example)),
        Constraint::Flags(flags) => allows.flags = Some(flags),
        _ => return None,
    }
    Some(())
}
