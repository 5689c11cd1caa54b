//! What the assemblers refuse on 32-bit Arm and Thumb.

mod blocks;
mod operands;
mod signature;

use asmlens_mc::{Context, Flavor, Instruction, OperandKind};

use super::{mnemonic, mve};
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
/// Thumb on `q` registers alone, where MVE gives new shapes to NEON's mnemonics.
const QUADS: &str = "m";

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
    if let Some(result) = blocks::start(validator, instruction, context, expected) {
        return result;
    }
    let is_on_quads = mve::is_on_quads(instruction);
    if is_on_quads && let Some(name) = blocks::vector_predicated(table, instruction, expected)? {
        return form(validator, instruction, context, name, QUADS, true);
    }
    let listed = |name: &[u8]| {
        let name = str::from_utf8(name).ok()?;
        table.get("", name).map(|_| name.to_owned())
    };
    // `vmovlt` and its like are MVE's, unless an `it` gives them their condition.
    let may_be_less = expected == Some(blocks::LESS) || validator.options.implicit_it;
    let unless_less = stem.strip_suffix("lt").filter(|_| may_be_less || !is_on_quads);
    let less = unless_less.filter(|it| it.starts_with('v')).and_then(|it| listed(it.as_bytes()));
    let less = less.map(|name| (name, Some(Condition(blocks::LESS))));
    let Some((name, condition)) = less.or_else(|| mnemonic::split(stem.as_bytes(), listed)) else {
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
        blocks::conditional(validator, instruction, &name, condition, expected)?;
    }
    keyword(validator, &name, instruction, context)?;
    let family = match (mode.thumb, is_thumb1, is_unified) {
        _ if is_on_quads && table.get(&name, "/m").is_some() => QUADS,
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
    let is_open = match family {
        // The table has no Thumb-2 in the old syntax.
        THUMB2 => !is_unified,
        // Which patterns of bits these take depends on their type.
        _ => {
            matches!(name, "vand" | "vbic" | "vorn" | "vorr" | "vmvn")
                && instruction.operands.last().is_some_and(|it| it.expr().is_some())
        }
    };
    match signature::of(instruction, family, context).filter(|_| !is_open) {
        Some(mut signature) => {
            // `sevl` came with Armv8-A and Armv8-R, which let most of Thumb-2 name `sp`.
            signature.is_for_older_cpu = family == THUMB2 && validator.lacks_all_of("sevl", THUMB2);
            validator.form(name, family, &signature, shown)
        }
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
        // Only a microcontroller has this, and for one GNU as starts in Thumb.
        ARM if validator.may_be_other_than("armv8-a", name, THUMB2) => Ok(()),
        ARM if is_in(THUMB2) => {
            Err(Refusal::by_both(format!("`{shown}` exists only in Thumb code, and this is Arm")))
        }
        _ => Ok(()),
    }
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
