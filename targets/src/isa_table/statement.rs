//! Reads the column of effects. A row that cannot be read is a bug, which each CPU's tests find.

use crate::effects::{Action, DelaySlot, Destination, Flow, SideEffect};

#[derive(Debug)]
pub(super) enum Statement {
    /// `to = operator sources`; `is_certain` unless `maybe` precedes it.
    Assign {
        to: Term,
        operator: Operator,
        sources: Vec<Term>,
        is_certain: bool,
    },
    /// `to <- from`
    Opaque {
        to: Vec<Term>,
        from: Vec<Term>,
        is_certain: bool,
    },
    Goes(fn(Destination) -> Flow, Option<Term>),
    Test(Term, Option<[Term; 2]>),
    SideEffect(SideEffect, Option<Action>),
    Early,
    Delayed(DelaySlot),
    Executes(Term),
    /// `@name`, with the `@`.
    Use(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Copy,
    SignExtend,
    Negate,
    Not,
    ByteSwap,
    Add,
    Subtract,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    RotateLeft,
    RotateRight,
}

/// `atom:bits@start<<shift`
#[derive(Debug)]
pub(super) struct Term {
    pub(super) atom: Atom,
    pub(super) bits: Option<Number>,
    pub(super) start: u16,
    pub(super) shift: u32,
}

#[derive(Debug)]
pub(super) enum Atom {
    Number(Number),
    Field(&'static str),
    /// `rt'`
    After(&'static str, u16),
    Base(&'static str),
    Index(&'static str),
    /// `$lr`
    Named(&'static str),
    Memory(Vec<Term>),
    Address(Vec<Term>),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Number {
    Literal(i64),
    /// `N` or `M`.
    Bound(usize),
    /// `w`
    WordBits,
    /// `L`
    Length,
}

pub(super) fn parse(column: &'static str) -> Vec<Statement> {
    let read = |text: &'static str| {
        let words: Vec<_> = text.split_ascii_whitespace().collect();
        statement(&words).unwrap_or_else(|| panic!("`{}` is not a statement", text.trim()))
    };
    column.split(';').filter(|text| !text.trim().is_empty()).map(read).collect()
}

fn statement(words: &[&'static str]) -> Option<Statement> {
    let is_certain = words[0] != "maybe";
    let words = &words[usize::from(!is_certain)..];
    let terms = |words: &[&'static str]| words.iter().map(|it| term(it)).collect::<Option<_>>();
    if let Some(arrow) = words.iter().position(|&word| word == "<-") {
        let (to, from) = (terms(&words[..arrow])?, terms(&words[arrow + 1..])?);
        return Some(Statement::Opaque { to, from, is_certain });
    }
    let assign = |to, operator, sources: &[&'static str]| {
        Some(Statement::Assign { to: term(to)?, operator, sources: terms(sources)?, is_certain })
    };
    let goes = |flow, rest: &[&'static str]| {
        let destination = if let [only] = rest { Some(term(only)?) } else { None };
        (rest.len() < 2).then_some(Statement::Goes(flow, destination))
    };
    let changes = |action| Some(Statement::SideEffect(SideEffect::ChangesState, Some(action)));
    match *words {
        [to, "=", only] => assign(to, Operator::Copy, &[only]),
        [to, "=", name, only] => assign(to, unary(name)?, &[only]),
        [to, "=", left, name, right] => assign(to, binary(name)?, &[left, right]),
        ["jump", ref rest @ ..] => goes(Flow::Jump, rest),
        ["branch", ref rest @ ..] => goes(Flow::Branch, rest),
        ["call", ref rest @ ..] => goes(Flow::Call, rest),
        ["return"] => goes(|_| Flow::Return, &[]),
        ["trap"] => goes(|_| Flow::Trap, &[]),
        ["switch"] => goes(|_| Flow::Switch, &[]),
        ["test", condition] => Some(Statement::Test(term(condition)?, None)),
        ["test", condition, left, right] => {
            Some(Statement::Test(term(condition)?, Some([term(left)?, term(right)?])))
        }
        ["barrier"] => Some(Statement::SideEffect(SideEffect::Barrier, None)),
        ["varies"] => Some(Statement::SideEffect(SideEffect::Varies, None)),
        ["environment"] => Some(Statement::SideEffect(SideEffect::ReadsEnvironment, None)),
        ["state"] => Some(Statement::SideEffect(SideEffect::ChangesState, None)),
        ["hypercall"] => Some(Statement::SideEffect(SideEffect::SystemCall, None)),
        ["syscall"] => {
            Some(Statement::SideEffect(SideEffect::SystemCall, Some(Action::EntersKernel)))
        }
        ["waits"] => changes(Action::Waits),
        ["masks"] => changes(Action::MasksInterrupts),
        ["unmasks"] => changes(Action::UnmasksInterrupts),
        ["sets-mask"] => changes(Action::SetsInterruptMask),
        ["sets-thread-pointer"] => changes(Action::SetsThreadPointer),
        ["delayed"] => Some(Statement::Delayed(DelaySlot::Always)),
        ["likely"] => Some(Statement::Delayed(DelaySlot::IfTaken)),
        ["executes", label] => Some(Statement::Executes(term(label)?)),
        ["early"] => Some(Statement::Early),
        [name] if name.starts_with('@') => Some(Statement::Use(name)),
        _ => None,
    }
}

fn unary(name: &str) -> Option<Operator> {
    Some(match name {
        "sext" => Operator::SignExtend,
        "neg" => Operator::Negate,
        "not" => Operator::Not,
        "bswap" => Operator::ByteSwap,
        _ => return None,
    })
}

fn binary(name: &str) -> Option<Operator> {
    Some(match name {
        "+" => Operator::Add,
        "-" => Operator::Subtract,
        "and" => Operator::And,
        "or" => Operator::Or,
        "xor" => Operator::Xor,
        "<<" => Operator::ShiftLeft,
        ">>" => Operator::ShiftRight,
        "rotl" => Operator::RotateLeft,
        "rotr" => Operator::RotateRight,
        _ => return None,
    })
}

pub(super) fn term(text: &'static str) -> Option<Term> {
    let sum = |text: &'static str| text.split('+').map(term).collect::<Option<_>>();
    if let Some(parts) = text.strip_prefix('&') {
        return Some(Term { atom: Atom::Address(sum(parts)?), bits: None, start: 0, shift: 0 });
    }
    let (atom, rest) = match text.strip_prefix('[') {
        Some(inner) => {
            let (parts, rest) = inner.split_once(']')?;
            (Atom::Memory(sum(parts)?), rest)
        }
        None => {
            let (name, rest) = text.split_at(text.find([':', '<']).unwrap_or(text.len()));
            (atom(name), rest)
        }
    };
    let (rest, shift) = rest.split_once("<<").unwrap_or((rest, "0"));
    let (rest, start) = rest.split_once('@').unwrap_or((rest, "0"));
    let bits = if rest.is_empty() { None } else { Some(number(rest.strip_prefix(':')?)?) };
    Some(Term { atom, bits, start: start.parse().ok()?, shift: shift.parse().ok()? })
}

fn atom(name: &'static str) -> Atom {
    (number(name).map(Atom::Number))
        .or(name.strip_prefix('$').map(Atom::Named))
        .or(name.strip_suffix("''").map(|it| Atom::After(it, 2)))
        .or(name.strip_suffix('\'').map(|it| Atom::After(it, 1)))
        .or(name.strip_suffix(".base").map(Atom::Base))
        .or(name.strip_suffix(".index").map(Atom::Index))
        .unwrap_or(Atom::Field(name))
}

fn number(text: &str) -> Option<Number> {
    Some(match text {
        "N" => Number::Bound(0),
        "M" => Number::Bound(1),
        "w" => Number::WordBits,
        "L" => Number::Length,
        _ => Number::Literal(text.parse().ok()?),
    })
}
