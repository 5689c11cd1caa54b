//! Turns a call's constraints back into GCC's, undoing what clang does to them.

use asmlens_bitcode::{AsmArgument, AsmCall, Result};

use super::Reader;
use super::constraint::{Constraint, Constraints, Subject};
use crate::block::{Address, Asm, Base, Kind, Operand, OperandKind, Promise, TypeKind, Value};

/// What clang adds to every x86 statement.
const IMPLIED_CLOBBERS: [&str; 3] = ["dirflag", "flags", "fpsr"];

/// The constraint letters that clang spells as registers.
const X86_LETTERS: [(&str, &str); 8] = [
    ("{ax}", "a"),
    ("{bx}", "b"),
    ("{cx}", "c"),
    ("{dx}", "d"),
    ("{si}", "S"),
    ("{di}", "D"),
    ("{st}", "t"),
    ("{st(1)}", "u"),
];

/// Fills in the operands, clobbers and qualifiers. Returns the operand that each `$N` is.
pub(super) fn declare(
    reader: &Reader<'_, '_>,
    call: &AsmCall,
    constraints: &Constraints<'_>,
    asm: &mut Asm,
) -> Result<Vec<usize>> {
    let all = &constraints.operands;
    // clang writes `"+m"(x)` as an output, and as an input after those that the user wrote.
    let mut read_back = vec![None; all.len()];
    for (index, input) in all.iter().enumerate().filter(|(_, input)| !input.is_output) {
        let is_same_place = |output: &Constraint<'_>| {
            output.is_output
                && address(output)
                    .zip(address(input))
                    .is_some_and(|(one, other)| one.id == other.id)
        };
        read_back[index] = all.iter().position(is_same_place).filter(|_| input.is_indirect);
    }
    let mut indices = Vec::new();
    for (index, constraint) in all.iter().enumerate() {
        let merged = read_back[index].and_then(|output| indices.get(output).copied());
        indices.push(merged.unwrap_or(asm.operands.len()));
        if merged.is_some() {
            continue;
        }
        let value = value(reader, constraint, all)?;
        let kind = match constraint.subject {
            Subject::Label => OperandKind::Label,
            _ => spell(constraint, read_back.contains(&Some(index))),
        };
        asm.operands.push(Operand::new(kind, value));
    }
    let written = constraints.clobbers.iter().filter(|name| !IMPLIED_CLOBBERS.contains(name));
    asm.clobbers = written.map(|&name| name.to_owned()).collect();
    if asm.kind == Kind::Extended && all.is_empty() && asm.clobbers.is_empty() {
        asm.kind = Kind::Basic;
    }
    asm.promises.extend(call.asm.side_effects.then_some(Promise::Volatile));
    asm.promises.extend((call.labels > 0).then_some(Promise::Goto));
    Ok(indices)
}

fn address<'a>(constraint: &Constraint<'a>) -> Option<&'a AsmArgument> {
    match constraint.subject {
        Subject::Argument(argument) if constraint.is_indirect => Some(argument),
        _ => None,
    }
}

fn spell(constraint: &Constraint<'_>, is_read_too: bool) -> OperandKind {
    let mut text = String::new();
    text.extend(constraint.is_output.then_some(if is_read_too { '+' } else { '=' }));
    text.extend(constraint.is_early.then_some('&'));
    let register = constraint.register().filter(|name| !name.starts_with('@'));
    match constraint.register() {
        Some(_) if register.is_some() => text.push('r'),
        Some(flag) => text.push_str(flag),
        None => {
            // Among other letters, clang still writes x86's `d` as `{dx}`.
            let codes =
                X86_LETTERS.iter().fold(constraint.codes.to_owned(), |codes, (name, letter)| {
                    codes.replace(name, letter)
                });
            // `^Yk` and `@3Upa` mark codes of several letters.
            let mut letters = codes.chars();
            while let Some(letter) = letters.next() {
                match letter {
                    '^' | '*' => {}
                    '@' => drop(letters.next()),
                    '|' => text.push(','),
                    other => text.push(other),
                }
            }
        }
    }
    OperandKind::Constrained { constraint: text, register: register.map(str::to_owned) }
}

fn value(
    reader: &Reader<'_, '_>,
    constraint: &Constraint<'_>,
    all: &[Constraint<'_>],
) -> Result<Value> {
    let place = |argument: &AsmArgument| Address {
        base: Base::Pointer(format!("%{}", argument.id.0)),
        offset: Some(0),
    };
    Ok(match constraint.subject {
        Subject::Label => Value::default(),
        Subject::Result(result) => Value {
            ty: reader.ty(result.type_id)?,
            read_later: Some(result.is_used),
            ..Value::default()
        },
        Subject::Argument(argument) if constraint.is_indirect => {
            // Any other address may have been computed from one of the pointers, out of sight.
            let is_input = |other: &Constraint<'_>| {
                !other.is_indirect
                    && matches!(other.subject, Subject::Argument(pointer) if pointer.id == argument.id)
            };
            let mut ty =
                argument.element_type.map(|id| reader.ty(id)).transpose()?.unwrap_or_default();
            // clang gives an array of variable length the type of its element.
            if all.iter().any(is_input) && matches!(ty.kind, TypeKind::Integer | TypeKind::Pointer)
            {
                ty.kind = TypeKind::Aggregate;
            }
            Value {
                ty,
                lives_at: all.iter().any(is_input).then(|| place(argument)),
                ..Value::default()
            }
        }
        Subject::Argument(argument) => {
            let mut value = reader.argument(argument)?;
            value.points_to = (value.ty.kind == TypeKind::Pointer).then(|| place(argument));
            value
        }
    })
}
