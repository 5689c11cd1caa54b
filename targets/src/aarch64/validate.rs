//! What the assemblers refuse on AArch64.

mod operands;
mod signature;

use asmlens_mc::{Context, Expr, Flavor, Instruction, Operand, OperandKind, Register};

use super::register::{NamedRegister, RegisterKind};
use crate::arm_family::{Condition, isa};
use crate::validate::{Refusal, Rules, Table, Validator};

pub(super) const RULES: Rules = Rules {
    table: Table(include_str!("accepted.txt")),
    instruction,
    directive: isa::directive,
    isa_keys: isa::keys,
    describe: signature::describe,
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
    let has_vectors = operands.iter().filter_map(Operand::register).any(is_scalable);
    if has_vectors {
        // The table lets this one instruction stand for all of SVE and SME.
        validator.any_form("ptrue", "", shown)?;
    }
    if !suffix.is_empty() {
        return match super::vector::arrangement(suffix.as_bytes()) {
            Some(_) => Err(Refusal::unless(Flavor::Llvm, "an arrangement after the mnemonic")),
            None => Err(Refusal::by_both(format!("`{shown}` is not an instruction"))),
        };
    }
    let has_tile =
        |it: &Operand| matches!(it.kind, OperandKind::Keyword(_)) && it.selector.is_some();
    let family = if has_vectors || operands.iter().any(has_tile) { "z" } else { "" };
    operands::check(name, operands, context)?;
    if let Some(signature) = signature::of(operands, context) {
        validator.form(name, family, &signature, shown)?;
    }
    operands::unpredictable(name, operands)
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
