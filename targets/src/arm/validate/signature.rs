//! The shapes of operands, as the table spells them.

use asmlens_mc::{Context, Indexing, Instruction, Memory, Operand, OperandKind, RegisterList};

use super::{THUMB1, THUMB1_DIVIDED, VECTOR};
use crate::arm::register::{LINK, NamedRegister, PC, RegisterKind, STACK};
use crate::arm_family::analysis::constant;
use crate::validate::Signature;

/// Whether a Thumb instruction may belong to MVE, which works on `q` registers alone.
pub(super) fn may_be_mve(instruction: &Instruction) -> bool {
    let kinds = || {
        instruction
            .operands
            .iter()
            .filter_map(Operand::register)
            .map(|it| NamedRegister::from(it).kind)
    };
    kinds().any(|kind| kind == RegisterKind::Q) && !kinds().any(|kind| kind == RegisterKind::D)
}

/// `None` if an operand has no token.
pub(super) fn of(instruction: &Instruction, family: &str, context: &Context) -> Option<Signature> {
    let mut signature = Signature::default();
    let is_narrow = matches!(family, THUMB1 | THUMB1_DIVIDED);
    if family == VECTOR {
        let kind = instruction.mnemonic.split_once('.').map_or("", |it| it.1);
        signature.operand(format_args!(".{kind}"));
    }
    let first = instruction.operands.first().and_then(Operand::register);
    for (index, operand) in instruction.operands.iter().enumerate() {
        if operand.user_mode || operand.all_lanes || operand.element_bits.is_some() {
            return None;
        }
        match &operand.kind {
            OperandKind::Register(it) if is_narrow && index > 0 && Some(*it) == first => {
                signature.operand('=')
            }
            OperandKind::Register(it) => signature.operand(register((*it).into(), family)),
            OperandKind::RegisterList(list) => signature.operand(members(list, is_narrow)?),
            OperandKind::Immediate(_) | OperandKind::Float(_) => {
                signature.operand('#');
                signature.number(operand.expr().and_then(|it| constant(it, context)));
            }
            OperandKind::Shift(shift) if shift.register.is_some() => signature.operand("shift_r"),
            // A shift by nothing is dropped, and a constant may be followed by its rotation.
            OperandKind::Shift(shift)
                if shift.amount != Some(0)
                    && instruction.operands[index - 1].register().is_some() =>
            {
                signature.operand("shift")
            }
            OperandKind::Memory(memory) => address(&mut signature, memory, family, context)?,
            OperandKind::Address(_) => signature.operand("label"),
            _ => return None,
        }
        if let Some(lane) = operand.lane {
            signature.extend("[#]");
            signature.number(Some(lane.into()));
        }
        signature.extend(if operand.write_back { "!" } else { "" });
    }
    Some(signature)
}

fn register(register: NamedRegister, family: &str) -> &'static str {
    let is_narrow = matches!(family, THUMB1 | THUMB1_DIVIDED);
    match (register.kind, register.number) {
        (RegisterKind::S, _) => "s",
        (RegisterKind::D, _) => "d",
        (RegisterKind::Q, _) => "q",
        (_, PC) => "pc",
        _ if !is_narrow => "r",
        (_, STACK) => "sp",
        (_, ..8) => "l",
        _ => "h",
    }
}

fn members(list: &RegisterList, is_narrow: bool) -> Option<&'static str> {
    let named = || list.iter().map(NamedRegister::from);
    let mut high = named().map(|it| it.number).filter(|&number| number >= 8);
    named().all(|it| it.kind == RegisterKind::R).then(|| match (high.next(), high.next()) {
        _ if !is_narrow => "{r}",
        (None, _) => "{l}",
        (Some(LINK), None) => "{l,lr}",
        (Some(PC), None) => "{l,pc}",
        _ => "{h}",
    })
}

fn address(
    signature: &mut Signature,
    memory: &Memory,
    family: &str,
    context: &Context,
) -> Option<()> {
    let base = Some(register(memory.base?.into(), family))
        .filter(|it| *it != "pc" && memory.alignment.is_none())?;
    let (inside, outside) = match memory.indexing {
        Indexing::Offset => ("", "]"),
        Indexing::Pre => ("", "]!"),
        _ => ("]", ""),
    };
    signature.operand(format_args!("[{base}{inside}"));
    if let Some(offset) = &memory.displacement {
        signature.extend(",#");
        signature.number(constant(offset, context));
    } else if let Some(index) = memory.index {
        signature.extend(format_args!(",{}", register(index.into(), family)));
    }
    if memory.shift.is_some_and(|shift| shift.amount != Some(0)) {
        signature.extend(",shift");
    }
    signature.extend(outside);
    Some(())
}

pub(super) fn describe(token: &str) -> String {
    match token {
        "#" => "a constant",
        "r" => "a core register",
        "l" => "one of `r0` to `r7`",
        "h" => "a register above `r7`",
        "=" => "the first operand again",
        "s" => "an `s` register",
        "d" => "a `d` register",
        "q" => "a `q` register",
        "shift" => "a shift by a constant",
        "shift_r" => "a shift by a register",
        "." => "no type",
        "{l}" => "a list within `r0` to `r7`",
        "{l,lr}" => "a list with `lr`",
        "{l,pc}" => "a list with `pc`",
        "{h}" => "a list with registers above `r7`",
        _ => {
            let spelled =
                token.replace('l', "Rlow").replace('h', "Rhigh").replace("sRhighift", "shift");
            return format!(
                "`{}`",
                spelled.replace(',', ", ").replace("[#]", "[N]").replace('#', "#N")
            );
        }
    }
    .into()
}
