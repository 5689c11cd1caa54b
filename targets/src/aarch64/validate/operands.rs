//! The rules for operands that the table's tokens and ranges cannot state.

use asmlens_mc::{Context, Flavor, Indexing, Operand, OperandKind, RegisterList};

use crate::aarch64::register::{NamedRegister, RegisterKind, STACK, ZERO};
use crate::aarch64::vector::arrangement;
use crate::arm_family::analysis::constant;
use crate::arm_family::register_number;
use crate::validate::Refusal;

fn named(operand: &Operand) -> Option<NamedRegister> {
    operand.register().map(NamedRegister::from)
}

/// Checks what both assemblers refuse.
pub(super) fn check(name: &str, operands: &[Operand], context: &Context) -> Result<(), Refusal> {
    let fault = operands.iter().find_map(|it| operand_fault(name, it, operands));
    match fault.or_else(|| combination_fault(name, operands, context)) {
        Some(why) => Err(Refusal::by_both(format!("`{name}` {why}"))),
        None => Ok(()),
    }
}

fn operand_fault(name: &str, operand: &Operand, all: &[Operand]) -> Option<&'static str> {
    match &operand.kind {
        OperandKind::Memory(memory) => {
            let NamedRegister { kind, number } = memory.base?.into();
            (kind != RegisterKind::Z && (kind != RegisterKind::X || number == ZERO))
                .then_some("takes an `x` register or `sp` as the base of its address")
        }
        OperandKind::RegisterList(list) if !is_consecutive(list) => {
            // SME2's loads, stores and look-ups may have a stride.
            let has_counter = all.iter().filter_map(named).any(|it| it.kind == RegisterKind::Pn);
            (!has_counter && !name.starts_with("luti")).then_some("takes consecutive registers")
        }
        OperandKind::Register(_)
            if matches!(name, "mrs" | "msr" | "at" | "dc" | "ic" | "tlbi" | "sys" | "sysl") =>
        {
            let register = named(operand)?;
            (register.kind != RegisterKind::X || register.number == STACK)
                .then_some("takes an `x` register")
        }
        OperandKind::Keyword(condition)
            if matches!(name, "cset" | "csetm" | "cinc" | "cinv" | "cneg") =>
        {
            matches!(condition.as_str(), "al" | "nv").then_some("takes a condition that may fail")
        }
        OperandKind::Keyword(word) if name.starts_with("smst") => {
            (!matches!(word.as_str(), "sm" | "za")).then_some("takes `sm`, `za` or nothing")
        }
        OperandKind::Keyword(word) if name == "zero" => {
            // There are as many tiles as an element has bytes.
            let (number, suffix) = word.strip_prefix("za")?.split_once('.')?;
            let number = register_number(number.trim_end_matches(['h', 'v']).as_bytes())?;
            (number >= arrangement(suffix.as_bytes())?.1 / 8)
                .then_some("names a tile that does not exist for elements of this size")
        }
        _ => None,
    }
}

pub(super) fn is_consecutive(list: &RegisterList) -> bool {
    let members = list.iter().map(NamedRegister::from);
    members.clone().zip(members.skip(1)).all(|(it, next)| {
        let count = if it.kind == RegisterKind::P { 16 } else { 32 };
        (it.number + 1) % count == next.number
    })
}

fn combination_fault(name: &str, operands: &[Operand], context: &Context) -> Option<&'static str> {
    let number = |index: usize| Some(named(operands.get(index)?)?.number);
    match name.as_bytes() {
        [b'c', b'a', b's', b'p', ..] if operands.len() == 5 => {
            let is_pair = |(low, high): (u8, u8)| low % 2 == 0 && (high == low + 1 || low == 30);
            (![0, 2].iter().all(|&at| number(at).zip(number(at + 1)).is_none_or(is_pair)))
                .then_some("takes pairs of an even register and the next")
        }
        b"bfi" | b"bfc" | b"bfxil" | b"sbfx" | b"ubfx" | b"sbfiz" | b"ubfiz" => {
            let [first, .., start, width] = operands else { return None };
            let value = |operand: &Operand| constant(operand.expr()?, context);
            let bits = if named(first)?.kind == RegisterKind::W { 32 } else { 64 };
            (value(start)?.checked_add(value(width)?)? > bits)
                .then_some("takes a field that ends within the register")
        }
        [b'c', b'p', b'y', _, ..] => (!is_block_operation(operands, 2))
            .then_some("takes `[x0]!, [x1]!, x2!`, with any three different registers"),
        [b's', b'e', b't', b'p' | b'm' | b'e', ..]
        | [b's', b'e', b't', b'g', b'p' | b'm' | b'e', ..] => (!is_block_operation(operands, 1))
            .then_some("takes `[x0]!, x1!, x2`, with any three different registers"),
        _ => None,
    }
}

/// Whether the operands are so many addresses and a size, all updated, and then any value.
fn is_block_operation(operands: &[Operand], addresses: usize) -> bool {
    let number = |(index, operand): (usize, &Operand)| {
        let register = match &operand.kind {
            OperandKind::Memory(it) if index < addresses && it.indexing == Indexing::Pre => {
                it.base.filter(|_| it.index.is_none() && it.displacement.is_none())
            }
            _ => operand
                .register()
                .filter(|_| index >= addresses && operand.write_back == (index == addresses)),
        };
        let NamedRegister { kind, number } = register?.into();
        (kind == RegisterKind::X && (number < STACK || number == ZERO && index >= addresses))
            .then_some(number)
    };
    let numbers: Option<Vec<u8>> = operands.iter().enumerate().map(number).collect();
    matches!(numbers.as_deref(), Some([a, b, c]) if a != b && b != c && a != c)
}

/// Checks what GNU as only warns of.
pub(super) fn unpredictable(name: &str, operands: &[Operand]) -> Result<(), Refusal> {
    let number = |index: usize| Some(named(operands.get(index)?)?.number);
    let is_same = |first: usize, second: usize| {
        number(first).is_some_and(|it| it < STACK) && operands[first].kind == operands[second].kind
    };
    let base = match operands.last().map(|it| &it.kind) {
        Some(OperandKind::Memory(memory)) if memory.indexing != Indexing::Offset => memory.base,
        _ => None,
    };
    let is_base = |it: NamedRegister| {
        it.is_general()
            && it.number < STACK
            && Some(it.number) == base.map(|it| NamedRegister::from(it).number)
    };
    let is_unpredictable = match name {
        "ldp" | "ldpsw" if operands.len() == 3 && base.is_none() && is_same(0, 1) => true,
        "ldp" | "stp" | "ldr" | "ldrb" | "ldrh" | "str" | "strb" | "strh" => {
            operands.iter().filter_map(named).any(is_base)
        }
        "stxr" | "stlxr" | "stxrb" | "stlxrb" | "stxrh" | "stlxrh" => {
            number(0).is_some_and(|it| it < STACK) && number(0) == number(1)
        }
        _ => false,
    };
    match is_unpredictable {
        true => Err(Refusal::unless(
            Flavor::Gnu,
            &format!("one register twice in this `{name}`, whose result is unpredictable"),
        )),
        false => Ok(()),
    }
}
