//! The rules for operands that the table's ranges and tokens cannot state.

use asmlens_mc::{Context, Indexing, Instruction, Operand, OperandKind};

use super::{ARM, QUADS, THUMB2};
use crate::arm::register::{NamedRegister, RegisterKind};
use crate::arm_family::analysis::constant;
use crate::validate::Refusal;

pub(super) fn check(
    name: &str,
    instruction: &Instruction,
    family: &str,
    context: &Context,
) -> Result<(), Refusal> {
    let (shown, operands) = (instruction.mnemonic, &instruction.operands[..]);
    let refuse = |why: &str| Err(Refusal::by_both(format!("`{shown}` {why}")));
    let number = |index: usize| Some(NamedRegister::from(operands.get(index)?.register()?).number);
    match operands.last().map(|it| &it.kind) {
        Some(OperandKind::Immediate(value))
            if matches!(family, ARM | THUMB2)
                && let Some(value) = constant(value, context)
                && !takes_constant(name, value as u32, family == THUMB2) =>
        {
            return refuse(&format!(
                "cannot encode {value:#x}: a constant is 8 bits, rotated; `ldr =` takes any value"
            ));
        }
        Some(OperandKind::Shift(shift)) if let Some(amount) = shift.amount => {
            let most = if matches!(shift.op, "lsr" | "asr") { 32 } else { 31 };
            if amount > most {
                return refuse(&format!("shifts by at most {most} here, not {amount}"));
            }
        }
        Some(OperandKind::RegisterList(list)) if name.starts_with('v') && name != "vscclrm" => {
            let named = list.iter().map(NamedRegister::from);
            // GNU as sorts the list first.
            let span = named
                .clone()
                .map(|it| it.number)
                .max()
                .zip(named.clone().map(|it| it.number).min());
            if span.is_some_and(|(last, first)| usize::from(last - first) >= named.len()) {
                return refuse("takes consecutive registers");
            }
        }
        Some(OperandKind::Memory(memory))
            if family == THUMB2
                && !name.starts_with('v')
                && (memory.subtract_index
                    || memory.shift.is_some_and(|it| it.op != "lsl" || it.amount > Some(3))) =>
        {
            return refuse("in Thumb takes an index that is added, and shifted left by at most 3");
        }
        Some(OperandKind::Memory(memory))
            if matches!(name.as_bytes(), [b'v', _, _, b'1'..=b'4'])
                && (memory
                    .displacement
                    .as_ref()
                    .is_some_and(|it| constant(it, context) != Some(0))
                    || memory.index.is_some() && memory.indexing != Indexing::Post) =>
        {
            return refuse("takes an address without an offset");
        }
        _ => {}
    }
    if let (QUADS, Some(OperandKind::RegisterList(list))) =
        (family, operands.first().map(|it| &it.kind))
        && list.iter().zip(list.iter().skip(1)).any(|(it, next)| it.0 + 1 != next.0)
    {
        return refuse("takes consecutive registers");
    }
    let value = |operand: &Operand| constant(operand.expr()?, context);
    if let ("bfi" | "bfc" | "sbfx" | "ubfx", [.., start, width]) = (name, operands)
        && value(start).zip(value(width)).is_some_and(|(a, b)| a.saturating_add(b) > 32)
    {
        return refuse("takes a field that ends within the register");
    }
    let pair = match name {
        "ldrd" | "strd" | "ldrexd" | "ldaexd" => 0,
        "strexd" | "stlexd" => 1,
        _ => return Ok(()),
    };
    let is_core = |operand: &Operand| {
        operand.register().is_none_or(|it| NamedRegister::from(it).kind == RegisterKind::R)
    };
    let is_pair = number(pair)
        .is_none_or(|low| low % 2 == 0 && number(pair + 1).is_none_or(|high| high == low + 1));
    match family == ARM && !is_pair && operands.iter().all(is_core) {
        true => refuse("in Arm code takes an even register and the next"),
        false => Ok(()),
    }
}

/// Whether a data-processing instruction, or the opposite one, can hold `value`. True for any other.
fn takes_constant(name: &str, value: u32, is_thumb: bool) -> bool {
    let fits = |value: u32| match is_thumb {
        false => (0..16).any(|by| value.rotate_left(2 * by) < 256),
        true => {
            let (low, high) = (value & 0xff, value & 0xff00);
            value.leading_zeros() + value.trailing_zeros() >= 24
                || [low * 0x0001_0001, high * 0x0001_0001, low * 0x0101_0101].contains(&value)
        }
    };
    fits(value)
        || match name {
            "mov" if value <= 0xffff => true,
            "add" | "sub" if is_thumb && (value as i32).unsigned_abs() < 4096 => true,
            "add" | "adds" | "sub" | "subs" | "cmp" | "cmn" => fits(value.wrapping_neg()),
            "mov" | "movs" | "mvn" | "mvns" | "and" | "ands" | "bic" | "bics" | "adc" | "adcs"
            | "sbc" | "sbcs" => fits(!value),
            "orr" | "orrs" | "orn" | "orns" => is_thumb && fits(!value),
            "eor" | "eors" | "rsb" | "rsbs" | "rsc" | "rscs" | "tst" | "teq" => false,
            _ => true,
        }
}
