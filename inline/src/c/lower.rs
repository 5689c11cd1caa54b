//! From a statement's syntax to its meaning.

use std::sync::Arc;

use super::context::Surroundings;
use super::function::DeclAttributes;
use super::lexer::{Cursor, Span};
use super::outline::{Branch, Guard, Outline, ScopeId};
use super::pragma::TargetPragmas;
use super::statement::{Statement, Strings};
use super::types::{self, AddressBase, Evaluator, Position};
use super::{Text, template};
use crate::block::{
    Address, Asm, Base, Constant, Kind, Language, Operand, OperandKind, Promise, Settings,
    Template, TypeKind, Value,
};

/// Turns the statements of one translation unit into [`Asm`].
pub(super) struct Lowering<'a> {
    text: &'a [u8],
    unit: &'a Text,
    context: Surroundings<'a>,
    outline: &'a Outline,
    settings: Arc<Settings>,
    evaluator: Evaluator<'a>,
    pragmas: TargetPragmas,
}

impl<'a> Lowering<'a> {
    pub(super) fn new(
        text: &'a Text,
        outline: &'a Outline,
        mut settings: Settings,
        asm_inputs: Vec<Span>,
    ) -> Self {
        let evaluator = Evaluator::new(text.bytes(), outline, text.is_cxx, &settings.target);
        let registers = outline.global_registers.iter().map(|&at| register(text.bytes(), at));
        settings.fixed_registers.extend(registers);
        Self {
            text: text.bytes(),
            unit: text,
            context: Surroundings::new(text, outline, asm_inputs),
            outline,
            settings: Arc::new(settings),
            evaluator,
            pragmas: TargetPragmas::read(text.bytes(), &outline.pragmas),
        }
    }

    /// Whether the tests of size around a statement let control reach it, if that is known.
    pub(super) fn is_reached(&mut self, guards: &[Guard]) -> Option<bool> {
        let verdicts: Vec<_> = guards.iter().map(|guard| self.passes(guard)).collect();
        if verdicts.contains(&Some(false)) {
            Some(false)
        } else {
            verdicts.into_iter().min().unwrap_or(Some(true))
        }
    }

    fn passes(&mut self, &Guard { condition, scope, ref wants }: &Guard) -> Option<bool> {
        let value = self.evaluator.operand(Position { offset: condition, scope }).number?;
        let (labels, live) = match wants {
            Branch::Truth(wanted) => return Some((value != 0) == *wanted),
            Branch::Case(switch, live) => (&self.outline.switches[*switch], live),
        };
        for (index, offset) in
            labels.iter().enumerate().filter_map(|(index, it)| Some((index, (*it)?)))
        {
            if self.evaluator.case(Position { offset, scope })? == value as u64 {
                return Some(live.contains(&index));
            }
        }
        Some(labels[live.clone()].contains(&None))
    }

    /// `function` is `None` at file scope. An error says why the statement is skipped.
    pub(super) fn statement(
        &mut self,
        statement: &Statement,
        scope: ScopeId,
        function: Option<&DeclAttributes>,
    ) -> Result<Asm, String> {
        // Only an output with an incoming value can share a register because of that value.
        let is_tie = |byte: &u8| byte.is_ascii_digit() || b"+[".contains(byte);
        let mut constraints =
            statement.operands.iter().map(|it| it.constraint.span().of(self.text));
        let has_tie = constraints.any(|constraint| constraint.iter().any(is_tie));
        let mut operands: Vec<_> = (0..statement.operands.len())
            .map(|index| self.operand(statement, index, scope, has_tie))
            .collect();
        operands.extend(statement.labels.iter().map(|&label| Operand {
            name: Some(self.word(label)),
            ..Operand::new(OperandKind::Label, Value::default())
        }));
        let text = statement.template.value(self.text);
        let template = if statement.is_basic() {
            Template::verbatim(text)
        } else {
            Template { pieces: template::split(&text, &operands, &self.settings)?, text }
        };
        let kind = match function {
            Some(function) if function.is_naked => Kind::Naked,
            // Only a misread function leaves operands other than constants at file scope.
            None if statement.output_count == 0 && statement.clobbers.is_empty() => Kind::FileScope,
            _ if statement.is_basic() => Kind::Basic,
            _ => Kind::Extended,
        };
        let mut asm = Asm::new(self.settings.clone(), Language::C, kind, template);
        asm.operands = operands;
        asm.clobbers = statement.clobbers.iter().map(|clobber| clobber.value(self.text)).collect();
        asm.promises.extend(statement.volatile.map(|_| Promise::Volatile));
        asm.promises.extend(statement.goto.map(|_| Promise::Goto));
        if kind != Kind::Naked && statement.precedes_unreachable(self.text) {
            asm.promises.push(Promise::NoReturn);
        }
        asm.function = function.map(|function| function.summary.clone()).unwrap_or_default();
        asm.function.features.extend_from_slice(self.pragmas.features_at(statement.keyword.start));
        Ok(asm)
    }

    fn operand(
        &mut self,
        statement: &Statement,
        index: usize,
        scope: ScopeId,
        has_tie: bool,
    ) -> Operand {
        let operand = &statement.operands[index];
        let found = self.evaluator.operand(Position { offset: operand.expression.start, scope });
        let entry = found.entry.map(|id| self.outline.names.entry(id));
        let label = entry.filter(|entry| entry.flags.is_register).and_then(|entry| entry.label);
        let kind = OperandKind::Constrained {
            constraint: operand.constraint.value(self.text),
            register: label.map(|at| register(self.text, at)),
        };
        let name = operand.name.map(|name| self.word(name));
        let mut value = self.value(&found);
        let is_local = entry.is_some_and(|it| self.outline.names.end(it.scope).is_some());
        let is_output = index < statement.output_count;
        value.read_later = match (entry, found.lives_at.map(|place| place.root)) {
            (Some(entry), Some(AddressBase::Local(_))) => {
                self.context.is_read_later(entry, statement, is_output)
            }
            (_, place) => place.map(|_| true),
        };
        value.convention = match found
            .entry
            .filter(|_| entry.is_some_and(|it| it.flags.is_function))
        {
            Some(id) => DeclAttributes::of_entry(self.unit, &self.outline.names, id).convention(),
            None => found.ty.convention().map(String::from),
        };
        let constraint = operand.constraint.span().of(self.text);
        let is_memory = constraint.iter().any(|letter| b"moVQAU".contains(letter))
            && !constraint.contains(&b'r');
        let address = if is_memory { found.lives_at } else { found.points_to };
        // One member often points into the array that another starts.
        let or_part = !is_memory || value.ty.kind != TypeKind::Aggregate;
        value.is_parameter =
            address.is_some_and(|it| self.context.is_parameter(it.root, or_part, statement, scope));
        let Self { context, evaluator, .. } = self;
        value.is_isolated = has_tie && context.is_isolated(evaluator, &found, statement, scope);
        let variable = entry.filter(|_| label.is_some() && is_local);
        let call =
            variable.and_then(|it| context.call_since_assignment(evaluator, it, statement, scope));
        value.intervening_call = call.map(|name| self.word(name));
        Operand { name, ..Operand::new(kind, value) }
    }

    fn value(&mut self, found: &types::Expr) -> Value {
        let ty = self.evaluator.summary(&found.ty);
        let symbol = found.points_to.and_then(|address| match address.root {
            AddressBase::Static(name) if address.offset == Some(0) => Some(self.word(name)),
            AddressBase::Literal(_) => Some("string_literal".into()),
            _ => None,
        });
        let is_address = match ty.kind {
            TypeKind::Integer => {
                found.number.is_none()
                    && ty.size == Some(self.settings.target.pointer_size().into())
            }
            kind => !matches!(kind, TypeKind::Float | TypeKind::Vector),
        };
        let number = found.number.map(|number| Constant::Integer(number as i64));
        Value {
            ty,
            constant: number.or(symbol.map(Constant::Symbol)),
            lives_at: found.lives_at.map(|address| self.address(address)),
            points_to: found.points_to.filter(|_| is_address).map(|address| self.address(address)),
            object: self.evaluator.object(found).filter(|_| is_address),
            is_volatile: found.ty.is_volatile(),
            ..Value::default()
        }
    }

    fn address(&self, address: types::SymbolicAddress) -> Address {
        let base = match address.root {
            AddressBase::Local(name) => Base::Local(self.word(name)),
            AddressBase::Static(name) => Base::Static(self.word(name)),
            AddressBase::Literal(literal) => Base::Static(self.spelling(literal)),
            AddressBase::Referent(name) => Base::Pointer(format!("&{}", self.word(name))),
            AddressBase::This => Base::Pointer("this".into()),
            AddressBase::Pointer { expression, .. } => Base::Pointer(self.spelling(expression)),
        };
        Address { base, offset: address.offset }
    }

    fn word(&self, span: Span) -> String {
        String::from_utf8_lossy(span.of(self.text)).into_owned()
    }

    /// The tokens of an expression, without the blanks and parentheses that macros add.
    fn spelling(&self, span: Span) -> String {
        let mut cursor = Cursor::new(self.text, span.start, false);
        let mut bytes = Vec::new();
        while cursor.span.start < span.end {
            match cursor.bump().of(self.text) {
                b"(" | b")" => {}
                token => bytes.extend_from_slice(token),
            }
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// The string literals at `offset`.
pub(super) fn string_at(text: &[u8], offset: u32) -> String {
    let strings = Strings::parse(&mut Cursor::new(text, offset, false));
    strings.map(|strings| strings.value(text)).unwrap_or_default()
}

/// The register that the label at `offset` names.
fn register(text: &[u8], offset: u32) -> String {
    string_at(text, offset).trim().trim_start_matches(['%', '#']).into()
}
