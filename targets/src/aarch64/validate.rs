//! What the assemblers refuse on AArch64.

use asmlens_mc::{
    Context, Expr, Flavor, Indexing, Instruction, Memory, Operand, OperandKind, Register,
};

use super::register::{NamedRegister, RegisterKind, STACK};
use crate::arm_family::analysis::constant;
use crate::arm_family::{Condition, isa};
use crate::validate::{Refusal, Rules, Signature, Table, Validator};

pub(super) const RULES: Rules = Rules {
    table: Table(include_str!("accepted.txt")),
    instruction,
    directive: isa::directive,
    isa_keys: isa::keys,
    describe,
    starts_divided: |_, _| false,
};

fn instruction(
    validator: &mut Validator,
    instruction: &Instruction,
    context: &Context,
) -> Result<(), Refusal> {
    let (shown, operands) = (instruction.mnemonic.as_str(), &instruction.operands[..]);
    let (name, suffix) = shown.split_once('.').unwrap_or((shown, ""));
    let is_condition = |text: &str| Condition::named_in_aarch64(text.as_bytes()).is_some();
    if matches!(name, "b" | "bc") && !suffix.is_empty() && !is_condition(suffix) {
        return Err(Refusal::by_both(format!("`{suffix}` is not a condition")));
    }
    if matches!(name, "b" | "bc") || name.strip_prefix('b').is_some_and(is_condition) {
        return Ok(());
    }
    validator.mnemonic(name)?;
    operands.iter().filter_map(Operand::expr).try_for_each(relocations)?;
    keyword(validator, name, operands, context)?;
    let is_scalable = |it: Register| {
        matches!(NamedRegister::from(it).kind, RegisterKind::Z | RegisterKind::P | RegisterKind::Pn)
    };
    if operands.iter().filter_map(Operand::register).any(is_scalable) {
        // The table lets this one instruction stand for all of SVE and SME.
        return validator.any_form("ptrue", "", shown);
    }
    if !suffix.is_empty() {
        return match super::vector::arrangement(suffix.as_bytes()) {
            Some(_) => Err(Refusal::unless(Flavor::Llvm, "an arrangement after the mnemonic")),
            None => Err(Refusal::by_both(format!("`{shown}` is not an instruction"))),
        };
    }
    if let Some(signature) = signature(operands, context) {
        validator.form(name, "", &signature, shown)?;
    }
    registers(name, operands)
}

/// Checks the name of a system register or operation.
fn keyword(
    validator: &Validator,
    name: &str,
    operands: &[Operand],
    context: &Context,
) -> Result<(), Refusal> {
    let (index, what) = match name {
        "mrs" => (1, "a system register that `mrs` can read"),
        "msr" => (0, "a system register that `msr` can write"),
        "at" | "dc" | "ic" | "tlbi" => (0, "an operation of this instruction"),
        "dmb" | "dsb" => (0, "a kind of barrier"),
        _ => return Ok(()),
    };
    let Some(OperandKind::Keyword(word)) = operands.get(index).map(|it| &it.kind) else {
        return Ok(());
    };
    // As in `s3_3_c14_c0_2`.
    let is_numbered =
        matches!(word.as_bytes(), [b's', b'0'..=b'9', ..]) && word.split('_').count() == 5;
    if is_numbered || crate::arm_family::analysis::is_symbol(&operands[index], context) {
        return Ok(());
    }
    validator.name(&format!("{name}:"), word, what)
}

/// Refuses `:lo12:symbol@PAGEOFF`, which asks for two relocations.
fn relocations(expr: &Expr) -> Result<(), Refusal> {
    let Expr::Target(operator, inner) = expr else { return Ok(()) };
    let mut second = None;
    inner.for_each_symbol(&mut |mention| second = second.or(mention.modifier));
    second.map_or(Ok(()), |modifier| {
        let modifier = modifier.to_ascii_uppercase();
        Err(Refusal::by_both(format!(
            "`:{operator}:` and `@{modifier}` cannot both apply to one operand"
        )))
    })
}

/// The rules on which registers go together.
fn registers(name: &str, operands: &[Operand]) -> Result<(), Refusal> {
    let number = |index: usize| Some(NamedRegister::from(operands.get(index)?.register()?).number);
    if name.starts_with("casp") && operands.len() == 5 {
        let is_pair = |at| {
            number(at)
                .zip(number(at + 1))
                .is_none_or(|(low, high)| low % 2 == 0 && (high == low + 1 || low == 30))
        };
        if !is_pair(0) || !is_pair(2) {
            return Err(Refusal::by_both(format!(
                "`{name}` takes pairs of an even register and the next"
            )));
        }
    }
    if let Some(OperandKind::RegisterList(list)) =
        operands.iter().map(|it| &it.kind).find(|it| matches!(it, OperandKind::RegisterList(_)))
    {
        let named = list.iter().map(NamedRegister::from);
        if named
            .clone()
            .zip(named.skip(1))
            .any(|(it, next)| it.kind == RegisterKind::V && (it.number + 1) % 32 != next.number)
        {
            return Err(Refusal::by_both("the registers of a list must be consecutive"));
        }
    }
    // GNU as only warns of these.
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
            operands.iter().filter_map(Operand::register).map(NamedRegister::from).any(is_base)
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

/// `None` if an operand has no token.
fn signature(operands: &[Operand], context: &Context) -> Option<Signature> {
    let mut signature = Signature::default();
    for operand in operands {
        match &operand.kind {
            OperandKind::Register(register) if !operand.write_back => {
                signature.operand(token(*register)?);
                arrangement(&mut signature, operand);
            }
            OperandKind::RegisterList(list) => {
                signature.operand(format_args!("{{{}", token(list.iter().next()?)?));
                arrangement(&mut signature, operand);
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
            OperandKind::Memory(memory) => address(&mut signature, memory, context)?,
            OperandKind::Address(_) => signature.operand("label"),
            OperandKind::Keyword(word) => {
                signature.operand(Condition::named_in_aarch64(word.as_bytes()).map(|_| "cc")?);
            }
            _ => return None,
        }
        if let Some(lane) = operand.lane {
            signature.extend("[#]");
            signature.number(Some(lane.into()));
        }
    }
    Some(signature)
}

fn token(register: Register) -> Option<&'static str> {
    match NamedRegister::from(register) {
        NamedRegister { kind: RegisterKind::X, number: STACK } => Some("sp"),
        NamedRegister { kind: RegisterKind::W, number: STACK } => None,
        named => Some(named.kind.letter()),
    }
}

fn arrangement(signature: &mut Signature, operand: &Operand) {
    let Some(bits) = operand.element_bits else { return };
    let letter = ['b', 'h', 's', 'd', 'q'][(bits / 8).ilog2() as usize];
    match operand.elements {
        Some(count) => signature.extend(format_args!(".{count}{letter}")),
        None => signature.extend(format_args!(".{letter}")),
    }
}

fn address(signature: &mut Signature, memory: &Memory, context: &Context) -> Option<()> {
    token(memory.base?).filter(|base| matches!(*base, "x" | "sp"))?;
    signature.operand(if memory.indexing == Indexing::Post { "[x]" } else { "[x" });
    if let Some(offset) = &memory.displacement {
        signature.extend(",#");
        signature.number(constant(offset, context));
    } else if let Some(index) = memory.index {
        signature.extend(format_args!(",{}", token(index)?));
    }
    if let Some(shift) = memory.shift {
        signature.extend(format_args!(",{}#", shift.op));
        signature.number(shift.amount.map(i64::from));
    }
    signature.extend(match memory.indexing {
        Indexing::Offset => "]",
        Indexing::Pre => "]!",
        _ => "",
    });
    Some(())
}

fn describe(token: &str) -> String {
    match token {
        "#" => "a constant".into(),
        "x" | "s" | "h" => format!("an `{token}` register"),
        "w" | "b" | "d" | "q" => format!("a `{token}` register"),
        _ if let Some((list, count)) = token.trim_start_matches('{').split_once('*') => {
            format!("a list of {} `{list}`", &count[..1])
        }
        _ => format!(
            "`{}`",
            token.replace(',', ", ").replace("[#]", "[N]").replace('#', " #N").replace("  ", " ")
        ),
    }
}
