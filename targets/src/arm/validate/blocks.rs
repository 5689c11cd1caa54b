//! Thumb's `it` blocks, and MVE's `vpt` blocks.

use asmlens_mc::{Context, Flavor, Instruction, OperandKind};

use super::{QUADS, form, lacks_thumb2};
use crate::arm::mnemonic;
use crate::arm::register::{NamedRegister, PC};
use crate::arm_family::Condition;
use crate::validate::{Refusal, Table, Validator};

pub(super) const LESS: u8 = 11;
const ALWAYS: u8 = 14;
/// What a `vpt` gives an instruction in place of a condition: this for `t`, and the next for `e`.
const THEN: u8 = 16;

/// Neither assembler takes these with a condition.
const UNCONDITIONAL: &str = "cbz cbnz cps cpsid cpsie setend csel csinc csinv csneg cset csetm cinc \
    cinv cneg vcvta vcvtm vcvtn vcvtp vrinta vrintm vrintn vrintp";

/// Starts a block, if the instruction is `it`, `vpt` or `vpst`, with a `t` or an `e` for each
/// member after the first.
pub(super) fn start(
    validator: &mut Validator,
    instruction: &Instruction,
    context: &Context,
    expected: Option<u8>,
) -> Option<Result<(), Refusal>> {
    let stem = instruction.mnemonic.split('.').next()?;
    let (name, mask) = ["it", "vpt", "vpst"].into_iter().find_map(|name| {
        let is_mask = |mask: &&str| mask.len() < 4 && mask.chars().all(|it| "te".contains(it));
        Some((name, stem.strip_prefix(name).filter(is_mask)?))
    })?;
    let first = match instruction.operands.first().map(|it| &it.kind) {
        _ if name != "it" => THEN,
        Some(OperandKind::Keyword(word)) => match Condition::named(word.as_bytes()) {
            Some(condition) => condition.0,
            None => return Some(Err(Refusal::by_both(format!("`{word}` is not a condition")))),
        },
        _ => return Some(Ok(())),
    };
    if !instruction.mode.thumb {
        return Some(Ok(()));
    }
    let later = mask.chars().rev().map(|letter| first ^ u8::from(letter == 'e'));
    validator.conditions = later.chain([first]).collect();
    Some(match name {
        "it" if lacks_thumb2(validator) => Err(Refusal::by_both("Thumb-1 has no `it`")),
        "it" if expected.is_some_and(|it| it < THEN) => {
            Err(Refusal::by_both(format!("`{stem}` is inside the block of an earlier `it`")))
        }
        "vpt" => form(validator, instruction, context, "vcmp", QUADS, true),
        _ => Ok(()),
    })
}

/// Checks the `t` or `e` of an instruction on `q` registers. In a `vpt` block, gives the name without it.
pub(super) fn vector_predicated(
    table: Table,
    instruction: &Instruction,
    expected: Option<u8>,
) -> Result<Option<&str>, Refusal> {
    let shown = instruction.mnemonic.as_str();
    let stem = shown.split('.').next().unwrap_or_default();
    let is_listed = |name: &&str| table.get(name, "/m").is_some();
    let refuse = |why: &str| Err(Refusal::by_both(format!("`{shown}` {why}")));
    let row = |prefix| move |name: &[u8]| table.get(prefix, str::from_utf8(name).ok()?);
    let has_suffix = stem.strip_suffix(['t', 'e']).filter(is_listed).is_some();
    let Some(place) = expected.filter(|&it| it >= THEN) else {
        return match mnemonic::split(stem.as_bytes(), row("")) {
            None if has_suffix => refuse("is predicated, and so needs a `vpt` or `vpst` before it"),
            Some((_, Some(_))) if mnemonic::split(stem.as_bytes(), row("mve:")).is_some() => {
                refuse("is MVE's, and so cannot have a condition: `vpt` predicates it")
            }
            _ => Ok(None),
        };
    };
    let letter = if place == THEN { 't' } else { 'e' };
    if let Some(name) = stem.strip_suffix(letter).filter(is_listed) {
        return Ok(Some(name));
    }
    let listed = |name: &[u8]| str::from_utf8(name).ok().filter(is_listed).map(drop);
    // `vld20` and its like cannot be predicated, nor can a move of a lane. GNU as only warns.
    let is_exempt = stem.len() == 5 && stem.ends_with(|it: char| it.is_ascii_digit())
        || instruction.operands.iter().any(|it| it.lane.is_some());
    match has_suffix || mnemonic::split(stem.as_bytes(), listed).is_some() && !is_exempt {
        true => {
            refuse(&format!("needs a `{letter}` after its name here, in the block of its `vpt`"))
        }
        false => Ok(None),
    }
}

/// Checks a Thumb instruction's condition against the one that an `it` has given it, if any has.
pub(super) fn conditional(
    validator: &Validator,
    instruction: &Instruction,
    name: &str,
    condition: Option<Condition>,
    expected: Option<u8>,
) -> Result<(), Refusal> {
    let shown = instruction.mnemonic;
    let written = condition.map_or(ALWAYS, |it| it.0);
    let why = match expected {
        // GNU as only warns of these in a block that cannot hold them.
        Some(THEN..) if condition.is_none() => return Ok(()),
        _ if condition.is_none()
            && (name.starts_with('v') || matches!(name, "bkpt" | "hlt" | "udf")) =>
        {
            return Ok(());
        }
        _ if matches!(name, "bkpt" | "hlt") => return Ok(()),
        _ if written != ALWAYS && UNCONDITIONAL.split(' ').any(|it| it == name) => {
            "cannot have a condition"
        }
        Some(THEN..) => "cannot have a condition in the block of a `vpt`",
        Some(expected) if expected != written => {
            "does not have the condition that its `it` gives it"
        }
        Some(_) if !validator.conditions.is_empty() && branches(name, instruction) => {
            if name == "pop" {
                // GNU as overlooks the narrow one.
                return Err(Refusal::unless(
                    Flavor::Gnu,
                    "a `pop` of `pc` before the end of an `it` block",
                ));
            }
            "branches, and so must be the last in the block of its `it`"
        }
        None if written == ALWAYS || name == "b" => return Ok(()),
        None if lacks_thumb2(validator) => "is conditional, which in Thumb-1 only a branch can be",
        None if !validator.options.implicit_it => {
            "is conditional, and so needs an `it` before it in Thumb"
        }
        _ => return Ok(()),
    };
    Err(Refusal::by_both(format!("`{shown}` {why}")))
}

fn branches(name: &str, instruction: &Instruction) -> bool {
    let pc = NamedRegister::core(PC).into();
    let (first, last) = (instruction.operands.first(), instruction.operands.last());
    match name {
        "b" | "bl" | "blx" | "bx" | "bxj" | "tbb" | "tbh" => true,
        "add" | "mov" | "ldr" => first.is_some_and(|it| it.register() == Some(pc)),
        _ if name == "pop" || name.starts_with("ldm") => last.is_some_and(
            |it| matches!(it.kind, OperandKind::RegisterList(list) if list.iter().any(|it| it == pc)),
        ),
        _ => false,
    }
}
