//! Turns a call's constraints back into the operands and options of the `asm!` that rustc read.

use asmlens_bitcode::{AsmCall, Result};
use asmlens_targets::cpu::RustFacts;

use super::Reader;
use super::constraint::{Constraint, Constraints, Subject};
use crate::block::{Asm, Direction, Operand, OperandKind, PieceKind, Promise, RegisterSpec, Value};

/// What stands for the absence of `preserves_flags`.
const FLAGS: [&str; 18] = [
    "cc", "dirflag", "fflags", "flags", "fpsr", "frm", "vl", "vtype", "vxrm", "vxsat", "$fcc0",
    "$fcc1", "$fcc2", "$fcc3", "$fcc4", "$fcc5", "$fcc6", "$fcc7",
];

/// Fills in the operands, clobbers and options. Returns the operand that each `$N` is.
pub(super) fn declare(
    reader: &Reader<'_, '_>,
    call: &AsmCall,
    constraints: &Constraints<'_>,
    asm: &mut Asm,
) -> Result<Vec<usize>> {
    let rust = &reader.target.cpu().rust;
    let mut indices = Vec::new();
    for constraint in &constraints.operands {
        let value = match constraint.subject {
            Subject::Result(result) => Value { ty: reader.ty(result.type_id)?, ..Value::default() },
            Subject::Argument(argument) => reader.argument(argument)?,
            Subject::Label => Value::default(),
        };
        let tied = constraint.tie().and_then(|output| indices.get(output).copied());
        indices.push(tied.unwrap_or(asm.operands.len()));
        match tied.map(|index| &mut asm.operands[index]) {
            Some(Operand {
                kind: OperandKind::Register { direction, .. }, value: output, ..
            }) => {
                *direction = if *direction == Direction::Out {
                    Direction::InOut
                } else {
                    Direction::InLateOut
                };
                *output = value;
            }
            Some(_) => {}
            None => asm.operands.push(operand(rust, constraint, value)),
        }
    }
    // Registers that can hold no value with the target's features are plain clobbers.
    for name in
        constraints.clobbers.iter().filter(|name| **name != "memory" && !FLAGS.contains(name))
    {
        let register = RegisterSpec::Explicit((*name).to_owned());
        let kind = OperandKind::Register { direction: Direction::Out, register, discarded: true };
        asm.operands.push(Operand::new(kind, Value::default()));
    }
    let options = [
        (Promise::Pure, !call.asm.side_effects),
        (Promise::NoMem, !call.memory.reads && !call.memory.writes),
        (Promise::ReadOnly, call.memory.reads && !call.memory.writes),
        (Promise::PreservesFlags, !constraints.clobbers.iter().any(|name| FLAGS.contains(name))),
        (Promise::NoStack, !call.asm.align_stack),
    ];
    asm.promises
        .extend(options.into_iter().filter_map(|(promise, is_made)| is_made.then_some(promise)));
    Ok(indices)
}

fn operand(rust: &RustFacts, constraint: &Constraint<'_>, mut value: Value) -> Operand {
    let (direction, discarded) = match constraint.subject {
        Subject::Label => return Operand::new(OperandKind::Label, value),
        Subject::Argument(_) if constraint.codes == "s" => {
            return Operand::new(OperandKind::Sym, value);
        }
        Subject::Argument(_) => (Direction::In, false),
        Subject::Result(result) if constraint.is_early => (Direction::Out, !result.is_used),
        Subject::Result(result) => (Direction::LateOut, !result.is_used),
    };
    let register = match constraint.register() {
        Some(name) => RegisterSpec::Explicit(name.to_owned()),
        None => RegisterSpec::Class(class(rust, constraint.codes, value.ty.size).to_owned()),
    };
    if discarded {
        // rustc makes up a type for `_`.
        value = Value::default();
    }
    Operand::new(OperandKind::Register { direction, register, discarded }, value)
}

/// The register class that rustc writes as `code`.
fn class<'a>(rust: &RustFacts, code: &'a str, size: Option<u64>) -> &'a str {
    let mut classes = rust.classes.iter().filter(|class| class.1 == code);
    classes.find(|class| class.2.is_none() || class.2 == size).map_or(code, |class| class.0)
}

/// Replaces LLVM's template modifiers by Rust's.
pub(super) fn restore_modifiers(asm: &mut Asm) {
    let respelled = asm.settings.target.cpu().rust.modifiers;
    for piece in &mut asm.template.pieces {
        let PieceKind::Operand { index, modifier } = &mut piece.kind else { continue };
        *modifier = match respelled.iter().find(|it| Some(it.0) == *modifier) {
            _ if !matches!(asm.operands[*index].kind, OperandKind::Register { .. }) => None,
            Some(&(_, in_rust)) => in_rust,
            None => *modifier,
        };
    }
}
