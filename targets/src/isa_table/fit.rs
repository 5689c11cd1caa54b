//! Matches an instruction to a row, or says why the assembler will refuse it.

use asmlens_mc::{Context, Expr, Instruction, Operand, OperandKind, Register};
use smallvec::SmallVec;

use super::{Class, Field, Form, IsaTable, Kind, Range, Semantics, Slot, written};
use crate::effects::{Linear, Unmatched};

/// What an operand comes to. A register that stands for zero is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    /// With its number in the field's class.
    Register(Option<Register>, u16),
    /// A constant, or a label.
    Integer(Linear),
    Memory {
        base: Option<Register>,
        index: Option<Register>,
        displacement: Linear,
    },
}

impl Value {
    /// The constant, or the register's number in its class.
    pub(crate) fn number(self) -> Option<i64> {
        match self {
            Self::Register(_, number) => Some(number.into()),
            Self::Integer(value) => value.as_constant(),
            Self::Memory { .. } => None,
        }
    }
}

/// An instruction's operands, by the names of the row's fields.
#[derive(Debug, Default)]
pub(super) struct Operands(SmallVec<[(&'static str, Value); 6]>);

impl Operands {
    pub(super) fn get(&self, name: &str) -> Option<Value> {
        self.0.iter().find(|(field, _)| *field == name).map(|(_, value)| *value)
    }

    /// The registers that stand where the first of their class would mean zero.
    pub(super) fn nonzero(&self, slots: &[Slot]) -> impl Iterator<Item = Register> {
        let pairs =
            slots.iter().zip(&self.0).flat_map(|(slot, it)| match (slot.field.kind, it.1) {
                (Kind::Register(class), Value::Register(register, _)) => {
                    [(Some(class), register); 2]
                }
                (
                    Kind::Memory { base: bases, index: indices, .. },
                    Value::Memory { base, index, .. },
                ) => [(Some(bases), base), (indices, index)],
                (Kind::Span { base: class, .. }, Value::Memory { base, .. }) => {
                    [(Some(class), base); 2]
                }
                _ => [(None, None); 2],
            });
        pairs.filter_map(|(class, it)| it.filter(|_| class.is_some_and(|it| it.first_is_zero)))
    }
}

/// Why a row does not fit. Later variants are nearer misses.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mismatch {
    /// The row is for other operands than these, which is no fault of theirs.
    OtherRow,
    /// An operand is a symbol that has no value yet.
    Unresolved,
    Count,
    /// The operand at this position is not what the noun says.
    Kind(usize, &'static str),
    Range(usize, Range),
    /// The operands at these positions are the same; without a second, the first is this number.
    Equal(usize, Option<usize>, i64),
    /// The CPU's reason, as a predicate.
    Unavailable(String),
}

impl IsaTable {
    /// The row for `instruction`. A mnemonic that has none is [`Unmatched::Unknown`].
    pub(super) fn fit(
        &self,
        cpu: &dyn Semantics,
        instruction: &Instruction,
        context: Option<&Context>,
    ) -> Result<(&Form, Operands), Unmatched> {
        let mnemonic = &instruction.mnemonic;
        let mut nearest = Mismatch::OtherRow;
        for form in self.forms(mnemonic) {
            match self.fit_form(cpu, form, instruction, context) {
                Ok(operands) => return Ok((form, operands)),
                Err(Mismatch::Unresolved) => {
                    let what = format!("`{mnemonic}` with a symbol in place of a register");
                    return Err(Unmatched::Unknown(what));
                }
                Err(mismatch) => nearest = nearest.max(mismatch),
            }
        }
        let operand = |index: usize| format!("operand {} of `{mnemonic}`", index + 1);
        Err(Unmatched::Invalid(match nearest {
            Mismatch::OtherRow | Mismatch::Unresolved => {
                return Err(Unmatched::Unknown(format!("instruction `{mnemonic}`")));
            }
            Mismatch::Count => match instruction.operands.len() {
                1 => format!("`{mnemonic}` does not take 1 operand"),
                count => format!("`{mnemonic}` does not take {count} operands"),
            },
            Mismatch::Kind(index, noun) => format!("{} must be {noun}", operand(index)),
            Mismatch::Range(index, Range { min, max, step: 1 }) => {
                format!("{} must be from {min} to {max}", operand(index))
            }
            Mismatch::Range(index, Range { min, max, step }) => {
                format!("{} must be a multiple of {step} from {min} to {max}", operand(index))
            }
            Mismatch::Equal(index, Some(other), _) => {
                format!("{} must differ from operand {}", operand(index), other + 1)
            }
            Mismatch::Equal(index, None, number) => {
                format!("{} cannot be {number}", operand(index))
            }
            Mismatch::Unavailable(reason) => format!("`{mnemonic}` {reason}"),
        }))
    }

    fn fit_form(
        &self,
        cpu: &dyn Semantics,
        form: &Form,
        instruction: &Instruction,
        context: Option<&Context>,
    ) -> Result<Operands, Mismatch> {
        let slots = written(self.slots(form), instruction.operands.len()).ok_or(Mismatch::Count)?;
        let mut given = instruction.operands.iter().enumerate();
        let mut operands = Operands::default();
        for (field, is_written) in slots {
            let value = match is_written.then(|| given.next()).flatten() {
                Some((index, operand)) => fill(cpu, field, index, operand, context)?,
                None => omitted(field),
            };
            operands.0.push((field.name, value));
        }
        for condition in self.row(form).column(2).split_ascii_whitespace() {
            if let Some((left, right)) = condition.split_once("==") {
                equal(&operands, left, right).ok_or(Mismatch::OtherRow)?;
            } else if let Some((left, right)) = condition.split_once("!=") {
                if let Some(number) = equal(&operands, left, right) {
                    let position = |name: &str| {
                        let name = name.trim_end_matches(".base");
                        operands.0.iter().position(|(field, _)| *field == name)
                    };
                    return Err(Mismatch::Equal(
                        position(left).unwrap_or(0),
                        position(right),
                        number,
                    ));
                }
            } else {
                cpu.admits(condition, instruction).map_err(Mismatch::Unavailable)?;
            }
        }
        Ok(operands)
    }
}

/// The number that two sides of a condition share, if they are known to be equal.
fn equal(operands: &Operands, left: &str, right: &str) -> Option<i64> {
    let side = |text: &str| match text.strip_suffix(".base").and_then(|name| operands.get(name)) {
        // The general registers, which bases are, come first in every CPU's numbering.
        Some(Value::Memory { base, .. }) => Some(base.map_or(0, |it| it.0.into())),
        _ => text.parse().ok().or_else(|| operands.get(text)?.number()),
    };
    side(left).filter(|&number| side(right) == Some(number))
}

fn omitted(field: &Field) -> Value {
    match field.kind {
        Kind::Register(class) => Value::Register(unless_zero(class, Register(class.first)), 0),
        _ => Value::Integer(Linear::number(0)),
    }
}

fn unless_zero(class: Class, register: Register) -> Option<Register> {
    (!class.first_is_zero || register.0 != class.first).then_some(register)
}

fn fill(
    cpu: &dyn Semantics,
    field: &Field,
    index: usize,
    operand: &Operand,
    context: Option<&Context>,
) -> Result<Value, Mismatch> {
    let value = match (operand.expr(), context) {
        (None, _) => Linear::number(0),
        (Some(expr), Some(context)) => Linear::of(expr, context),
        (Some(expr), None) => Linear::by_shape(expr),
    };
    let within = |range: Range| match value.as_constant() {
        Some(number) if range.contains(number) => Ok(value),
        // Assemblers read 0xffffffff as -1.
        Some(number @ 0..=0xffff_ffff) if range.contains((number as i32).into()) => {
            Ok(Linear::number((number as i32).into()))
        }
        Some(_) => Err(Mismatch::Range(index, range)),
        None => Ok(value),
    };
    let is_value = matches!(operand.kind, OperandKind::Immediate(_) | OperandKind::Address(_));
    let kind = match field.kind {
        Kind::Span { base, displacement } => Kind::Memory { base, index: None, displacement },
        kind => kind,
    };
    Ok(match (kind, &operand.kind) {
        // A name that is set further on may stand for a register's number.
        (Kind::Register(_), OperandKind::Immediate(Expr::Symbol(_)))
            if cpu.numbers_are_registers() =>
        {
            return Err(Mismatch::Unresolved);
        }
        (Kind::Register(class), _) => {
            let found = operand.register().and_then(|it| Some((it, class.number(it)?)));
            let (register, number) = found.ok_or(Mismatch::Kind(index, class.noun))?;
            Value::Register(unless_zero(class, register), number)
        }
        (Kind::Integer(range), _) if is_value => Value::Integer(within(range)?),
        (Kind::Integer(_), _) => return Err(Mismatch::Kind(index, "a constant")),
        (Kind::Target, _) if is_value => Value::Integer(value),
        (Kind::Target, _) => return Err(Mismatch::Kind(index, "a label")),
        (Kind::Memory { base, index: indices, displacement }, OperandKind::Memory(memory)) => {
            let part = |class: Option<Class>, register: Option<Register>| match (class, register) {
                (_, None) => Ok(None),
                (Some(class), Some(it)) if class.number(it).is_some() => Ok(unless_zero(class, it)),
                (Some(_), _) => Err(Mismatch::Kind(index, "an address with other registers")),
                (None, _) => Err(Mismatch::Kind(index, "an address with no index")),
            };
            Value::Memory {
                base: part(Some(base), memory.base)?,
                index: part(indices, memory.index)?,
                displacement: within(displacement)?,
            }
        }
        (Kind::Memory { displacement, .. }, _) if is_value => {
            Value::Memory { base: None, index: None, displacement: within(displacement)? }
        }
        (Kind::Memory { .. } | Kind::Span { .. }, _) => {
            return Err(Mismatch::Kind(index, "an address"));
        }
        (Kind::Any, OperandKind::Register(register)) => {
            Value::Register(Some(*register), register.0)
        }
        (Kind::Any, _) if is_value => Value::Integer(value),
        (Kind::Any, _) => return Err(Mismatch::Kind(index, "a register or a constant")),
    })
}

/// An instruction whose operands are the least that its fields take, or their second register.
#[cfg(test)]
pub(super) fn sample(mnemonic: asmlens_mc::Word, slots: &[Slot]) -> (Instruction, Operands) {
    use asmlens_mc::{Memory, Span};
    let (mut instruction, mut operands) = (Instruction::default(), Operands::default());
    instruction.mnemonic = mnemonic;
    let pick = |class: Class| {
        let numbers = (1..class.count).chain([0]).map(|number| Register(class.first + number));
        let mut allowed = numbers.filter_map(|it| Some((it, class.number(it)?)));
        allowed.next().expect("a class has a register")
    };
    for field in slots.iter().map(|slot| slot.field) {
        let (kind, value) = match field.kind {
            Kind::Register(class) => {
                let (register, number) = pick(class);
                (OperandKind::Register(register), Value::Register(Some(register), number))
            }
            Kind::Memory { base, .. } | Kind::Span { base, .. } => {
                let mut memory = Memory::default();
                memory.base = Some(pick(base).0);
                let displacement = Linear::number(0);
                let value = Value::Memory { base: memory.base, index: None, displacement };
                (OperandKind::Memory(memory), value)
            }
            kind => {
                let number = if let Kind::Integer(range) = kind { range.min.max(0) } else { 0 };
                (
                    OperandKind::Immediate(Expr::Constant(number)),
                    Value::Integer(Linear::number(number)),
                )
            }
        };
        instruction.operands.push(Operand::new(kind, Span::default()));
        operands.0.push((field.name, value));
    }
    (instruction, operands)
}
