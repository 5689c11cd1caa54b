//! What the assemblers refuse on 32-bit Arm and Thumb.

mod operands;
mod signature;

use asmlens_mc::{Context, Flavor, Instruction, OperandKind};

use super::mnemonic;
use crate::arm_family::analysis::is_symbol;
use crate::arm_family::{Condition, isa};
use crate::validate::{Refusal, Rules, Table, Validator};

pub(super) const RULES: Rules = Rules {
    table: Table(include_str!("accepted.txt")),
    instruction,
    directive: isa::directive,
    isa_keys: isa::keys,
    describe: signature::describe,
    starts_divided: |validator, mode| mode.thumb && lacks_thumb2(validator),
};

/// The modes under which the table lists forms.
const ARM: &str = "a";
const THUMB2: &str = "t";
const THUMB1: &str = "u";
const THUMB1_DIVIDED: &str = "d";
const VECTOR: &str = "v";

/// `orn` came with Thumb-2, and every CPU with Thumb-2 has it.
fn lacks_thumb2(validator: &Validator) -> bool {
    validator.lacks_all_of("orn", THUMB2)
}

fn instruction(
    validator: &mut Validator,
    instruction: &Instruction,
    context: &Context,
) -> Result<(), Refusal> {
    let (shown, table) = (instruction.mnemonic.as_str(), validator.table());
    let stem = shown.split('.').next().unwrap_or_default();
    let expected = validator.conditions.pop();
    if let Some(mask) = stem
        .strip_prefix("it")
        .filter(|mask| mask.len() < 4 && mask.chars().all(|it| "te".contains(it)))
    {
        return start_block(validator, instruction, mask);
    }
    let listed = |name: &[u8]| {
        let name = str::from_utf8(name).ok()?;
        table.get("", name).map(|_| name.to_owned())
    };
    let Some((name, condition)) = mnemonic::split(stem.as_bytes(), listed) else {
        // MVE marks the instructions of a `vpt` block with `t` or `e`.
        let in_block = stem
            .strip_suffix(['t', 'e'])
            .filter(|it| it.starts_with('v') && table.get("", it).is_some());
        return validator.mnemonic(in_block.unwrap_or(stem));
    };
    let mode = instruction.mode;
    let is_unified = mode.unified_syntax || context.flavor() == Flavor::Llvm;
    let is_thumb1 = mode.thumb && lacks_thumb2(validator);
    if mode.thumb {
        predication(validator, shown, &name, condition, expected, is_thumb1)?;
    }
    keyword(validator, &name, instruction, context)?;
    let family = match (mode.thumb, is_thumb1, is_unified) {
        _ if table.get(&name, "/v").is_some() => VECTOR,
        (false, ..) => ARM,
        (_, true, true) => THUMB1,
        (_, true, false) => THUMB1_DIVIDED,
        _ => THUMB2,
    };
    let mut check = |family| form(validator, instruction, context, &name, family, is_unified);
    match check(family) {
        // LLVM reads everything as unified syntax.
        Err(refusal) if family == THUMB1_DIVIDED && refusal.accepted_by.is_none() => {
            check(THUMB1).map_err(|_| refusal)?;
            let what = format!("this `{shown}` in Thumb-1 without `.syntax unified` before it");
            return Err(Refusal::unless(Flavor::Llvm, &what));
        }
        result => result?,
    }
    match condition.is_some() && !stem.starts_with(&name) {
        true => Err(Refusal::unless(
            Flavor::Gnu,
            &format!("`{shown}`, whose condition comes before its suffix"),
        )),
        false => Ok(()),
    }
}

/// Checks the operands of the instruction `name` against its forms in `family`.
fn form(
    validator: &mut Validator,
    instruction: &Instruction,
    context: &Context,
    name: &str,
    family: &str,
    is_unified: bool,
) -> Result<(), Refusal> {
    let shown = instruction.mnemonic.as_str();
    let has_forms = validator.table().get(name, &format!("/{family}")).is_some();
    if family != VECTOR && !has_forms && !shown.starts_with(['v', 'f']) {
        return missing(validator, name, shown, family);
    }
    operands::check(name, instruction, family, context)?;
    // MVE gives new shapes to NEON's mnemonics, and the table has no Thumb-2 in the old syntax.
    let is_open = match family {
        VECTOR => instruction.mode.thumb && signature::may_be_mve(instruction),
        THUMB2 => !is_unified,
        _ => false,
    };
    match signature::of(instruction, family, context).filter(|_| !is_open) {
        Some(signature) => validator.form(name, family, &signature, shown),
        None => validator.any_form(name, family, shown),
    }
}

/// The complaint, if any, about an instruction of which `family` has no form.
fn missing(validator: &Validator, name: &str, shown: &str, family: &str) -> Result<(), Refusal> {
    let is_in = |family: &str| validator.table().get(name, &format!("/{family}")).is_some();
    match family {
        THUMB1 | THUMB1_DIVIDED if is_in(THUMB2) || is_in(ARM) => {
            validator.any_form(name, THUMB2, shown)?;
            Err(Refusal::by_both(format!("Thumb-1 has no `{shown}`")))
        }
        THUMB2 if is_in(ARM) => {
            Err(Refusal::by_both(format!("`{shown}` exists only in Arm code, and this is Thumb")))
        }
        ARM if is_in(THUMB2) => {
            Err(Refusal::by_both(format!("`{shown}` exists only in Thumb code, and this is Arm")))
        }
        _ => Ok(()),
    }
}

/// `it`, whose mnemonic ends in a `t` or an `e` for each instruction after the first.
fn start_block(
    validator: &mut Validator,
    instruction: &Instruction,
    mask: &str,
) -> Result<(), Refusal> {
    let Some(OperandKind::Keyword(word)) = instruction.operands.first().map(|it| &it.kind) else {
        return Ok(());
    };
    let condition = Condition::named(word.as_bytes())
        .ok_or_else(|| Refusal::by_both(format!("`{word}` is not a condition")))?;
    if !instruction.mode.thumb {
        return Ok(());
    }
    let later = mask.chars().rev().map(|letter| condition.0 ^ u8::from(letter == 'e'));
    validator.conditions = later.chain([condition.0]).collect();
    match lacks_thumb2(validator) {
        true => Err(Refusal::by_both("Thumb-1 has no `it`")),
        false => Ok(()),
    }
}

/// Checks a Thumb instruction's condition against the one that an `it` has given it, if any has.
fn predication(
    validator: &Validator,
    shown: &str,
    name: &str,
    condition: Option<Condition>,
    expected: Option<u8>,
    is_thumb1: bool,
) -> Result<(), Refusal> {
    const ALWAYS: u8 = 14;
    let written = condition.map_or(ALWAYS, |it| it.0);
    // These names of MVE also read as another instruction with a condition.
    let is_ambiguous = shown.starts_with('v')
        && (shown.starts_with(name) && condition.is_none() || written == 11 || written == 1);
    let why = match expected {
        _ if is_ambiguous || matches!(name, "bkpt" | "hlt") => return Ok(()),
        Some(expected) if expected != written => {
            "does not have the condition that its `it` gives it"
        }
        None if written == ALWAYS || name == "b" => return Ok(()),
        None if is_thumb1 => "is conditional, which in Thumb-1 only a branch can be",
        None if !validator.options.implicit_it => {
            "is conditional, and so needs an `it` before it in Thumb"
        }
        _ => return Ok(()),
    };
    Err(Refusal::by_both(format!("`{shown}` {why}")))
}

/// Checks the name of a special register or a barrier.
fn keyword(
    validator: &Validator,
    name: &str,
    instruction: &Instruction,
    context: &Context,
) -> Result<(), Refusal> {
    let (index, what) = match name {
        "mrs" => (1, "a special register"),
        "msr" => (0, "a special register"),
        "dmb" | "dsb" => (0, "a kind of barrier"),
        _ => return Ok(()),
    };
    let Some(operand) = instruction.operands.get(index) else { return Ok(()) };
    let OperandKind::Keyword(word) = &operand.kind else { return Ok(()) };
    // The status registers take any mix of fields, as in `cpsr_fsxc`.
    let is_status = matches!(
        word.split('_').next(),
        Some("cpsr" | "spsr" | "apsr" | "iapsr" | "eapsr" | "xpsr" | "psr")
    );
    if is_status || is_symbol(operand, context) {
        return Ok(());
    }
    validator.name(&format!("{name}:"), word, what)
}
