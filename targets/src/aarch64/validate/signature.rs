//! The shapes of operands, as the table spells them.

use asmlens_mc::{Context, Indexing, Memory, Operand, OperandKind, Register};

use super::operands::is_consecutive;
use crate::aarch64::register::{NamedRegister, RegisterKind, STACK, ZERO};
use crate::arm_family::analysis::constant;
use crate::arm_family::{Condition, register_number};
use crate::validate::{Numbered, Signature};

/// `None` if an operand has no token.
pub(super) fn of(operands: &[Operand], context: &Context) -> Option<Signature> {
    let mut signature = Signature::default();
    for operand in operands {
        match &operand.kind {
            OperandKind::Register(it) if !operand.write_back => {
                signature.operand("");
                register(&mut signature, *it, operand)?;
                signature.extend(if operand.zeroing { "/z" } else { "" });
                signature.extend(if operand.merging { "/m" } else { "" });
            }
            OperandKind::RegisterList(list) if is_consecutive(list) => {
                signature.operand('{');
                register(&mut signature, list.iter().next()?, operand)?;
                signature.extend(format_args!("*{}}}", list.iter().len()));
            }
            OperandKind::Immediate(_) | OperandKind::Float(_) => {
                signature.operand('#');
                signature.number(operand.expr().and_then(|it| constant(it, context)));
            }
            OperandKind::Shift(shift) => {
                signature.operand(format_args!("{}#", shift.op));
                signature.number(shift.amount.map(i64::from));
            }
            OperandKind::Memory(memory) => address(&mut signature, memory, operand, context)?,
            OperandKind::Address(_) => signature.operand("label"),
            OperandKind::Keyword(word) => match word.strip_prefix("za") {
                // SME2's runs of slices have no token.
                Some(rest) if operand.elements.is_none() => tile(&mut signature, rest),
                _ => signature.operand(Condition::named_in_aarch64(word.as_bytes()).map(|_| "cc")?),
            },
            _ => return None,
        }
        match (operand.selector.map(NamedRegister::from), operand.lane) {
            (None, None) => continue,
            (None, _) => signature.extend("[#]"),
            // GNU as lets the only offset of a `q` slice go unsaid.
            (Some(selector), _) => {
                signature.extend(format_args!("[{},#]", selector.kind.letter()));
                signature.register(Some(numbered(selector)));
            }
        }
        signature.number(operand.lane.map(i64::from));
    }
    Some(signature)
}

/// The table counts `sp` and the zero register alike, as their encoding does.
fn numbered(NamedRegister { kind, number }: NamedRegister) -> Numbered {
    let special = match (kind, number) {
        (RegisterKind::X, STACK) => Some("sp"),
        (RegisterKind::X, ZERO) => Some("xzr"),
        (RegisterKind::W, ZERO) => Some("wzr"),
        _ => None,
    };
    Numbered { letters: kind.letter(), number: number.min(STACK), special }
}

/// Adds a register of `operand` to the last token.
fn register(signature: &mut Signature, register: Register, operand: &Operand) -> Option<()> {
    let named = NamedRegister::from(register);
    match (named.kind, named.number) {
        (RegisterKind::X, STACK) => signature.extend("sp"),
        (RegisterKind::W, STACK) => return None,
        (kind, _) => {
            signature.extend(kind.letter());
            signature.register(Some(numbered(named)));
        }
    }
    let Some(bits) = operand.element_bits.filter(|_| !named.is_general()) else { return Some(()) };
    let letter = ['b', 'h', 's', 'd', 'q'][(bits / 8).ilog2() as usize];
    match operand.elements {
        Some(count) => signature.extend(format_args!(".{count}{letter}")),
        None => signature.extend(format_args!(".{letter}")),
    }
    Some(())
}

/// `t.s` for a tile and `th.s` for a row of one, from what follows `za` in its name.
fn tile(signature: &mut Signature, rest: &str) {
    let (digits, suffix) = rest.split_at(rest.find(['h', 'v', '.']).unwrap_or(rest.len()));
    let Some(number) = register_number(digits.as_bytes()) else {
        return signature.operand(format_args!("za{rest}"));
    };
    signature.operand(format_args!("t{suffix}"));
    signature.register(Some(Numbered { letters: "za", number, special: None }));
}

fn address(
    signature: &mut Signature,
    memory: &Memory,
    operand: &Operand,
    context: &Context,
) -> Option<()> {
    let base = NamedRegister::from(memory.base?);
    signature.operand('[');
    if base.kind == RegisterKind::X {
        signature.extend('x');
        signature.register(Some(numbered(base)));
    } else {
        register(signature, base.into(), operand)?;
    }
    signature.extend(if memory.indexing == Indexing::Post { "]" } else { "" });
    if let Some(offset) = &memory.displacement {
        signature.extend(",#");
        signature.number(constant(offset, context));
    } else if let Some(index) = memory.index {
        signature.extend(',');
        register(signature, index, operand)?;
    }
    match memory.shift {
        Some(shift) if shift.op == "mul vl" => signature.extend(",vl"),
        Some(shift) => {
            signature.extend(format_args!(",{}#", shift.op));
            signature.number(shift.amount.map(i64::from));
        }
        None => {}
    }
    signature.extend(match memory.indexing {
        Indexing::Offset => "]",
        Indexing::Pre => "]!",
        _ => "",
    });
    Some(())
}

pub(super) fn describe(token: &str) -> String {
    match token {
        "#" => "a constant".into(),
        "x" | "s" | "h" => format!("an `{token}` register"),
        "w" | "b" | "d" | "q" | "z" | "p" => format!("a `{token}` register"),
        _ if let Some((list, count)) = token.trim_start_matches('{').split_once('*') => {
            format!("a list of {} `{list}`", &count[..1])
        }
        _ => {
            let token = token.strip_prefix('t').map_or(token.into(), |rest| format!("zaN{rest}"));
            let spaced = token.replace(',', ", ").replace("[#]", "[N]").replace("vl", "mul vl");
            format!("`{}`", spaced.replace('#', " #N").replace("  ", " "))
        }
    }
}
