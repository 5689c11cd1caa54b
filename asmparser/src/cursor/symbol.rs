//! Symbols' names and definitions.

use std::borrow::Cow;

use asmlens_mc::{
    BinaryOp, Cause, Definition, Diagnostic, EvaluationError, Expr, Flavor, ObjectFormat, Span,
    Symbol, Value,
};

use super::operand::find_word;
use super::{Cursor, Quoted};
use crate::bytes::{is_name_part, name_length};
use crate::state::State;
use crate::{Result, Token};

/// What a symbol with no name of its own costs against the limit on expanded text.
const ANONYMOUS_COST: usize = 64;

/// The definitions of a label such as `1:` on either side of the cursor.
#[derive(Debug, Default)]
pub(crate) struct NumericLabel {
    backward: Option<Symbol>,
    forward: Option<Symbol>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Assignment {
    /// `.set`: the value as it is now, until the symbol is set again.
    Set,
    /// `.equiv`: the value as it is now, and it cannot be set again.
    Once,
    /// `.eqv`: the value as it is at each use.
    Lazy,
}

/// Whether `@VERSION` is part of an ELF name, as LLVM lets it be in a label or a directive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Versions {
    Included,
    Excluded,
}

impl<'a> Cursor<'a> {
    /// Whether a symbol's name starts here.
    #[inline]
    pub fn at_symbol(&self) -> bool {
        match self.token() {
            Token::Identifier | Token::String | Token::Dollar => true,
            Token::At | Token::Question => self.context().format() == ObjectFormat::Coff,
            _ => false,
        }
    }

    /// Takes a symbol's name, quoted or not. This alone is no use of the symbol.
    #[inline]
    pub fn symbol(&mut self) -> Result<(Symbol, Span)> {
        self.symbol_with(Versions::Included)
    }

    #[inline]
    pub(super) fn symbol_with(&mut self, versions: Versions) -> Result<(Symbol, Span)> {
        let first = self.span();
        let is_plain = !matches!(self.bytes.get(self.at.end), Some(b'@' | b'?'));
        if self.token() == Token::Identifier && is_plain {
            let symbol = self.state.context.intern(self.text(), first);
            self.advance();
            return Ok((symbol, first));
        }
        let name = self.symbol_name_with(versions)?;
        let span = self.span_from(first);
        Ok((self.state.context.intern(&name, span), span))
    }

    /// The symbol of this name, for one that a directive implies but does not spell.
    pub fn intern(&mut self, name: &[u8], span: Span) -> Symbol {
        self.state.context.intern(name, span)
    }

    pub(crate) fn symbol_name(&mut self) -> Result<Cow<'a, [u8]>> {
        self.symbol_name_with(Versions::Included)
    }

    fn symbol_name_with(&mut self, versions: Versions) -> Result<Cow<'a, [u8]>> {
        if !self.at_symbol() {
            return Err(self.expected("a symbol's name"));
        }
        if self.token() == Token::String {
            return if self.is_gnu() { self.quoted_name() } else { self.string() };
        }
        let rest = self.rest();
        let length = match self.context().format() {
            ObjectFormat::Coff => self.decorated_name_length(rest),
            ObjectFormat::Elf if !self.is_gnu() && versions == Versions::Included => {
                self.decorated_name_length(rest)
            }
            _ => name_length(rest),
        };
        self.advance_bytes(length);
        Ok(Cow::Borrowed(&rest[..length]))
    }

    /// GNU as joins strings that touch into one name.
    fn quoted_name(&mut self) -> Result<Cow<'a, [u8]>> {
        let mut name = unquote(self.raw_string()?);
        while self.token() == Token::String && self.is_joined() {
            name.to_mut().extend_from_slice(&unquote(self.raw_string()?));
        }
        Ok(name)
    }

    /// COFF names hold `@` and `?`, as in `_f@8`, but a modifier may still end one.
    fn decorated_name_length(&self, text: &[u8]) -> usize {
        let is_part =
            |&byte: &u8| is_name_part(byte) || b"@?".contains(&byte) && byte != self.comment;
        let name = &text[..text.iter().take_while(|byte| is_part(byte)).count()];
        let is_modifier = |&at: &usize| {
            at > 0 && find_word(self.state.dialect.modifiers, &name[at + 1..]).is_some()
        };
        memchr::memrchr(b'@', name).filter(is_modifier).unwrap_or(name.len())
    }

    /// Defines a label here. A fault is reported at once, so that the rest of the line is read.
    #[inline]
    pub(crate) fn define_label(&mut self, symbol: Symbol, span: Span) {
        let is_usual = matches!(self.context().definition(symbol), Definition::Undefined)
            && self.state.next_label_attribute.is_none()
            && self.absolute_offset().is_none();
        if is_usual || self.prepare_unusual_label(symbol, span) {
            let context = &mut self.state.context;
            context.define_label(symbol, context.position(), span);
            self.out.label(context, symbol, span);
        }
    }

    /// Whether the label is still to be defined.
    #[cold]
    fn prepare_unusual_label(&mut self, symbol: Symbol, span: Span) -> bool {
        let is_allowed = match self.context().definition(symbol) {
            Definition::Label(position) => self.is_gnu() && position == self.context().position(),
            _ => self.can_assign(symbol),
        };
        if !is_allowed {
            self.state.report(*self.redefinition(symbol, span));
            return false;
        }
        if self.is_gnu() {
            self.retire_value(symbol, span).unwrap_or_else(|error| self.state.report(*error));
        }
        if let Some(attribute) = self.state.next_label_attribute.take() {
            self.emit_attribute(symbol, attribute, span);
        }
        let Some(offset) = self.absolute_offset() else { return true };
        self.state.context.define_value(symbol, Expr::Constant(offset), span);
        self.out.assignment(&self.state.context, symbol, &Expr::Constant(offset), span);
        false
    }

    fn can_assign(&self, symbol: Symbol) -> bool {
        matches!(self.context().definition(symbol), Definition::Undefined | Definition::Equated(_))
            && !self.state.fixed_symbols.contains(&symbol)
    }

    #[cold]
    pub(crate) fn redefinition(&self, symbol: Symbol, span: Span) -> Box<Diagnostic> {
        let message = format!("{} is already defined", Quoted(self.context().name(symbol).0));
        Diagnostic::error(Cause::Redefinition, span, message)
            .with_related(self.context().symbol_span(symbol), "first defined here")
    }

    fn anonymous(&mut self, name: &[u8], span: Span) -> Result<Symbol> {
        self.state.keep(ANONYMOUS_COST, span)?;
        Ok(self.state.context.anonymous(name, span))
    }

    /// `NUMBER:`
    pub(super) fn define_numeric_label(&mut self) -> Result<()> {
        let (digits, span) = (self.text(), self.span());
        let number = label_number(digits).ok_or_else(|| {
            self.error(
                span,
                format!("{} cannot be a label: it starts with a digit", Quoted(digits)),
            )
        })?;
        self.advance();
        self.advance();
        let symbol = match self.state.numeric_labels.entry(number).or_default().forward.take() {
            Some(awaited) => awaited,
            None => self.anonymous(digits, span)?,
        };
        self.state.numeric_labels.entry(number).or_default().backward = Some(symbol);
        self.define_label(symbol, span);
        Ok(())
    }

    /// The label that the current token names, if it is `NUMBERb` or `NUMBERf`.
    pub(super) fn numeric_label_operand(&mut self) -> Result<Option<Expr>> {
        match self.text().split_last() {
            Some((&direction @ (b'b' | b'f'), digits)) => {
                self.numeric_label_use(digits, direction, self.span())
            }
            _ => Ok(None),
        }
    }

    /// Takes a `b` or `f` that stands apart from its `digits`. LLVM allows that, and Rust's
    /// `stringify!` writes it.
    #[cold]
    pub(super) fn label_direction(&mut self, digits: &[u8], start: Span) -> Result<Option<Expr>> {
        let (&[direction @ (b'b' | b'f')], Flavor::Llvm) = (self.text(), self.context().flavor())
        else {
            return Ok(None);
        };
        let label = self.numeric_label_use(digits, direction, start.to(self.span()))?;
        Ok(label.inspect(|_| self.advance()))
    }

    fn numeric_label_use(
        &mut self,
        digits: &[u8],
        direction: u8,
        span: Span,
    ) -> Result<Option<Expr>> {
        let Some(number) = label_number(digits) else { return Ok(None) };
        let label = self.state.numeric_labels.entry(number).or_default();
        if let Some(symbol) = if direction == b'b' { label.backward } else { label.forward } {
            return Ok(Some(Expr::symbol(symbol, span)));
        }
        let symbol = self.anonymous(digits, span)?;
        if direction == b'f' {
            self.state.numeric_labels.entry(number).or_default().forward = Some(symbol);
        } else {
            let message = format!("no label `{number}:` comes before this");
            self.state.report(*Diagnostic::error(Cause::UndefinedLabel, span, message));
        }
        Ok(Some(Expr::symbol(symbol, span)))
    }

    /// Takes a value, to the end of the statement, and gives it to `symbol`.
    pub(crate) fn read_assignment(
        &mut self,
        symbol: Symbol,
        span: Span,
        kind: Assignment,
    ) -> Result<()> {
        self.folds_symbols = kind != Assignment::Lazy;
        let value = self.expression();
        self.folds_symbols = true;
        let value = value?;
        self.expect_end()?;
        self.assign_as(symbol, value, span, kind)
    }

    /// Gives `symbol` a value, as `.set` does.
    pub fn assign(&mut self, symbol: Symbol, value: Expr, span: Span) -> Result<()> {
        self.assign_as(symbol, value, span, Assignment::Set)
    }

    fn assign_as(
        &mut self,
        symbol: Symbol,
        value: Expr,
        span: Span,
        kind: Assignment,
    ) -> Result<()> {
        let is_new = matches!(self.context().definition(symbol), Definition::Undefined);
        if !self.can_assign(symbol) || kind != Assignment::Set && !is_new {
            return Err(self.redefinition(symbol, span));
        }
        let mut stored = value.clone();
        if !matches!(value, Expr::Constant(_) | Expr::Register(_)) {
            if kind != Assignment::Lazy {
                self.pin(&mut stored, span)?;
            }
            self.state.dependent_symbols.insert(symbol);
            match self.state.evaluate(&stored) {
                Ok(Value { plus: Some(own), .. } | Value { minus: Some(own), .. })
                | Err(EvaluationError::Undefined(own))
                    if own == symbol =>
                {
                    let name = Quoted(self.context().name(symbol).0);
                    return Err(
                        self.error(span, format!("{name} is defined through itself, in a loop"))
                    );
                }
                Err(error @ EvaluationError::TooComplex) => {
                    return Err(self.not_constant(span, error));
                }
                Ok(known) if kind != Assignment::Lazy => stored = canonical(known, span),
                _ => {}
            }
        }
        if kind != Assignment::Set {
            self.state.fixed_symbols.insert(symbol);
        }
        self.emit_references(&value);
        if kind != Assignment::Lazy {
            self.hold(symbol, &stored);
        }
        self.retire_value(symbol, span)?;
        self.state.context.define_value(symbol, stored, span);
        self.out.assignment(&self.state.context, symbol, &value, span);
        Ok(())
    }

    /// Notes which of the symbols in `holder`'s value may yet be set, and then set again.
    #[inline]
    fn hold(&mut self, holder: Symbol, value: &Expr) {
        let State { context, holders, .. } = &mut *self.state;
        value.for_each_symbol(&mut |mention| {
            if !matches!(context.definition(mention.symbol), Definition::Label(_)) {
                let holders = holders.entry(mention.symbol).or_default();
                holders.extend((holders.last() != Some(&holder)).then_some(holder));
            }
        });
    }

    /// Before `symbol` is defined again, lets the values that mention it keep the one that it has:
    /// a forward reference means the first value.
    #[inline]
    fn retire_value(&mut self, symbol: Symbol, span: Span) -> Result<()> {
        if self.state.holders.is_empty() || !self.context().has_value(symbol) {
            return Ok(());
        }
        let Some(holders) = self.state.holders.remove(&symbol) else { return Ok(()) };
        let mut old = Expr::symbol(symbol, span);
        self.pin(&mut old, span)?;
        for holder in holders {
            self.state.spend_on_value(holder, span)?;
            let context = &mut self.state.context;
            if let (Definition::Equated(value), Some(old)) =
                (context.definition(holder), old.as_symbol())
            {
                let mut value = value.clone();
                replace_symbol(&mut value, symbol, old);
                context.define_value(holder, value, context.symbol_span(holder));
            }
        }
        Ok(())
    }

    /// Replaces whatever in `expr` may change later with what it is now.
    fn pin(&mut self, expr: &mut Expr, span: Span) -> Result<()> {
        match expr {
            Expr::Here => {
                let label = self.anonymous(b".", span)?;
                let context = &mut self.state.context;
                context.define_label(label, context.position(), span);
                *expr = Expr::symbol(label, span);
            }
            Expr::Symbol(mention) => {
                if let Definition::Equated(value) = self.context().definition(mention.symbol) {
                    let (value, name) =
                        (value.clone(), self.context().name(mention.symbol).0.to_vec());
                    mention.symbol = self.anonymous(&name, span)?;
                    self.hold(mention.symbol, &value);
                    self.state.context.define_value(mention.symbol, value, span);
                }
            }
            _ => expr.operands_mut().iter_mut().try_for_each(|operand| self.pin(operand, span))?,
        }
        Ok(())
    }
}

impl State {
    /// An error if some symbol's assignments cannot be followed to their end.
    pub(crate) fn unresolvable_symbol(&self) -> Option<Diagnostic> {
        let mut symbols = Vec::from_iter(self.dependent_symbols.iter().copied());
        symbols.sort();
        let mention = |symbol| Expr::symbol(symbol, Span::NONE);
        let is_too_deep = |&symbol: &Symbol| {
            self.context.evaluate(&mention(symbol)) == Err(EvaluationError::TooComplex)
        };
        let symbol = symbols.into_iter().find(is_too_deep)?;
        let message = format!(
            "{} has no value: {}",
            Quoted(self.context.name(symbol).0),
            EvaluationError::TooComplex
        );
        Some(*Diagnostic::error(Cause::Limit, self.context.symbol_span(symbol), message))
    }

    /// An error for each `1f` whose label never came.
    pub(crate) fn undefined_numeric_labels(&mut self) -> Vec<Diagnostic> {
        let awaited = self.numeric_labels.iter_mut().filter_map(|(number, label)| {
            let span = self.context.symbol_span(label.forward.take()?);
            let message = format!("no label `{number}:` comes after this");
            Some(*Diagnostic::error(Cause::UndefinedLabel, span, message))
        });
        let mut errors: Vec<_> = awaited.collect();
        errors.sort_by_key(|error| error.span);
        errors
    }
}

fn replace_symbol(expr: &mut Expr, from: Symbol, to: Symbol) {
    match expr {
        Expr::Symbol(mention) if mention.symbol == from => mention.symbol = to,
        _ => expr.operands_mut().iter_mut().for_each(|it| replace_symbol(it, from, to)),
    }
}

fn canonical(value: Value, span: Span) -> Expr {
    let mut expr = value.plus.map_or(Expr::Constant(0), |plus| Expr::symbol(plus, span));
    if let Some(minus) = value.minus {
        expr = Expr::binary(BinaryOp::Subtract, expr, Expr::symbol(minus, span));
    }
    match value.constant {
        0 => expr,
        constant => Expr::binary(BinaryOp::Add, expr, Expr::Constant(constant)),
    }
}

fn label_number(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok()?.parse().ok()
}

/// In a quoted name, GNU as knows only the escapes `\"` and `\\`.
fn unquote(text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'\\') {
        return Cow::Borrowed(text);
    }
    let mut name = Vec::with_capacity(text.len());
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        name.push(bytes.next_if(|next| byte == b'\\' && b"\"\\".contains(next)).unwrap_or(byte));
    }
    Cow::Owned(name)
}
