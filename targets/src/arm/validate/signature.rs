//! The shapes of operands, as the table spells them.

use asmlens_mc::{
    Context, Indexing, Instruction, Memory, Operand, OperandKind, Register, RegisterList,
};

use super::{QUADS, THUMB1, THUMB1_DIVIDED, VECTOR};
use crate::arm::register::{LINK, NamedRegister, PC, RegisterKind, STACK};
use crate::arm_family::Condition;
use crate::arm_family::analysis::constant;
use crate::validate::{Numbered, Signature};

/// `None` if an operand has no token.
pub(super) fn of(instruction: &Instruction, family: &str, context: &Context) -> Option<Signature> {
    let mut signature = Signature::default();
    let is_narrow = matches!(family, THUMB1 | THUMB1_DIVIDED);
    if matches!(family, VECTOR | QUADS) {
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
            OperandKind::Register(it) => {
                let token = register(&mut signature, *it, family, false);
                signature.operand(token);
            }
            OperandKind::RegisterList(list) if family == QUADS => {
                register(&mut signature, list.iter().next()?, family, false);
                signature.operand(format_args!("{{q*{}}}", list.iter().len()));
            }
            OperandKind::RegisterList(list) => {
                signature.operand(members(list, is_narrow)?);
                signature.register(None);
            }
            OperandKind::Keyword(word) if family == QUADS => {
                signature.operand(Condition::named(word.as_bytes()).map(|_| "cc")?);
            }
            OperandKind::Immediate(_) | OperandKind::Float(_) => {
                signature.operand('#');
                signature.number(operand.expr().and_then(|it| constant(it, context)));
            }
            OperandKind::Shift(shift) if let Some(amount) = shift.register => {
                register(&mut signature, amount, family, false);
                signature.operand("shift_r");
            }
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

/// Gives `register` to the signature, and returns its token.
fn register(
    signature: &mut Signature,
    register: Register,
    family: &str,
    is_in_address: bool,
) -> &'static str {
    let NamedRegister { kind, number } = register.into();
    let is_narrow = matches!(family, THUMB1 | THUMB1_DIVIDED);
    let token = match (kind, number) {
        (RegisterKind::S, _) => "s",
        (RegisterKind::D, _) => "d",
        (RegisterKind::Q, _) => "q",
        (_, PC) if is_narrow || !is_in_address && !matches!(family, VECTOR | QUADS) => return "pc",
        _ if !is_narrow => "r",
        (_, STACK) => return "sp",
        (_, ..8) => return "l",
        _ => return "h",
    };
    let names = ["sp", "lr", "pc"];
    let special =
        number.checked_sub(STACK).filter(|_| token == "r").map(|it| names[usize::from(it)]);
    // The table knows only the eight `q` registers that MVE has.
    let is_covered = family != QUADS || token != "q" || number < 8;
    signature.register(is_covered.then_some(Numbered { letters: token, number, special }));
    token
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
    let is_literal = memory.base == Some(NamedRegister::core(PC).into());
    let base = Some(register(signature, memory.base?, family, true))
        .filter(|it| *it != "pc" && memory.alignment.is_none())?;
    let (inside, outside) = match memory.indexing {
        Indexing::Offset => ("", "]"),
        Indexing::Pre => ("", "]!"),
        _ => ("]", ""),
    };
    signature.operand(format_args!("[{base}{inside}"));
    if let Some(offset) = &memory.displacement {
        signature.extend(",#");
        // A literal has a range of its own.
        signature.number(constant(offset, context).filter(|_| !is_literal));
    } else if let Some(index) = memory.index {
        let token = register(signature, index, family, true);
        signature.extend(format_args!(",{token}"));
    }
    match memory.shift {
        Some(shift) if shift.op == "uxtw" => {
            signature.extend(",uxtw#");
            signature.number(shift.amount.map(i64::from));
        }
        Some(shift) if shift.amount != Some(0) => signature.extend(",shift"),
        _ => {}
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
        _ if let Some(count) = token.strip_prefix("{q*") => {
            return format!("a list of {} `q` registers", count.trim_end_matches('}'));
        }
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
