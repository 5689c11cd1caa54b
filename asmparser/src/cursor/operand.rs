//! The operands of an expression, and their relocation modifiers.

use asmlens_mc::{Definition, EvaluationError, Expr, Register, Span, Symbol, SymbolRef};

use super::literal::short_integer;
use super::symbol::Versions;
use super::{Cursor, Quoted, character};
use crate::{Result, Token};

/// Target hooks do recurse, as in `%hi(%hi(x))`.
const MAX_HOOKS: usize = 32;

/// The longest chain of modifiers, as in `x@got@tlsgd@ha`.
const MAX_MODIFIERS: usize = 4;

impl Cursor<'_> {
    /// Takes a number, character, symbol or register with any modifier, but no operator.
    #[inline]
    pub fn operand(&mut self) -> Result<Expr> {
        match self.plain_symbol() {
            Some(mention) => Ok(Expr::Symbol(mention)),
            None => self.any_operand(),
        }
    }

    /// Takes a name that has no modifier and stands for no value.
    #[inline(always)]
    pub(super) fn plain_symbol(&mut self) -> Option<SymbolRef> {
        let (name, span, after) = (self.text(), self.span(), self.bytes.get(self.at.end..)?);
        if self.token() != Token::Identifier
            || !matches!(after, [b'\n' | b',' | b'-' | b'+', ..] | [b' ', b' ', b' ', ..])
            || name == b"."
            || self.has_reserved_names()
        {
            return None;
        }
        let (symbol, start) = (self.state.context.intern(name, span), self.at);
        if self.context().has_value(symbol) {
            return None;
        }
        self.seek(self.at.end);
        if matches!(self.token(), Token::At | Token::LeftParen) {
            self.at = start;
            return None;
        }
        Some(SymbolRef { symbol, modifier: None, span })
    }

    #[inline(never)]
    pub(super) fn any_operand(&mut self) -> Result<Expr> {
        let expr = match self.token() {
            Token::Number => self.number()?,
            Token::Identifier if !self.has_reserved_names() => self.symbol_operand()?,
            Token::Character => {
                let value = character(self.text()).map_or(0, |(value, _)| value);
                self.advance();
                Expr::Constant(value.into())
            }
            _ => self.unusual_operand()?,
        };
        self.modified(expr)
    }

    fn unusual_operand(&mut self) -> Result<Expr> {
        if let Some(hook) = self.state.dialect.operand {
            if self.hooks == MAX_HOOKS {
                return Err(self.too_deep(MAX_HOOKS));
            }
            self.hooks += 1;
            let result = hook(self);
            self.hooks -= 1;
            if let Some(result) = result {
                return result;
            }
        }
        if self.at_symbol() { self.symbol_operand() } else { Err(self.expected("an expression")) }
    }

    #[inline]
    fn number(&mut self) -> Result<Expr> {
        let (text, span) = (self.text(), self.span());
        let expr = match short_integer(text) {
            Some(value) => Expr::Constant(value as i64),
            None => match self.numeric_label_operand()? {
                Some(label) => label,
                None => Expr::Constant(self.long_integer()?),
            },
        };
        self.advance();
        if self.token() == Token::Identifier {
            return Ok(self.label_direction(text, span)?.unwrap_or(expr));
        }
        Ok(expr)
    }

    #[inline]
    fn symbol_operand(&mut self) -> Result<Expr> {
        if self.text() == b"." {
            self.advance();
            return Ok(self.here());
        }
        if matches!(self.text(), [b'.', b's' | b'S', .., b'.'])
            && let Some(mention) = self.section_measure()?
        {
            return Ok(mention);
        }
        // In an expression, `@` starts a modifier.
        let (symbol, span) = self.symbol_with(Versions::Excluded)?;
        let mention = Expr::symbol(symbol, span);
        let value = match self.context().definition(symbol) {
            Definition::Equated(_) if !self.folds_symbols || self.token() == Token::At => mention,
            Definition::Equated(known @ (Expr::Constant(_) | Expr::Register(_))) => known.clone(),
            Definition::Equated(Expr::View) => mention,
            Definition::Equated(_) => {
                self.state.spend_on_value(symbol, span)?;
                let constant = self.context().constant_with(&mention, &mut |_, _| None);
                if constant == Err(EvaluationError::TooComplex) {
                    return Err(self.not_constant(span, EvaluationError::TooComplex));
                }
                match constant {
                    Ok(value) => Expr::Constant(value),
                    Err(EvaluationError::Register) => {
                        self.register_behind(&mention).unwrap_or(mention)
                    }
                    Err(_) => mention,
                }
            }
            _ => return Ok(mention),
        };
        if !matches!(value, Expr::Symbol(_)) {
            self.emit_folded(symbol, span);
        }
        Ok(value)
    }

    /// The register that `name`, at `span`, has been set to. If there is one, this is a use.
    #[inline]
    pub fn assigned_register(&mut self, name: &[u8], span: Span) -> Option<Register> {
        let symbol = self.context().find(name)?;
        let Definition::Equated(&Expr::Register(register)) = self.context().definition(symbol)
        else {
            return None;
        };
        self.emit_folded(symbol, span);
        Some(register)
    }

    #[inline]
    fn emit_folded(&mut self, symbol: Symbol, span: Span) {
        if span.end > self.folded_until {
            self.folded_until = span.end;
            self.out.resolved_reference(&self.state.context, symbol, span);
        }
    }

    /// The register at the end of a chain of plain assignments, which must have no loop.
    #[cold]
    fn register_behind(&self, mention: &Expr) -> Option<Expr> {
        let value = |expr: &&Expr| match self.context().definition(expr.as_symbol()?) {
            Definition::Equated(value) => Some(value),
            _ => None,
        };
        let last = std::iter::successors(value(&mention), value).last();
        last.filter(|it| matches!(it, Expr::Register(_))).cloned()
    }

    /// Whether a name may be a register or an operator, which the CPU must be asked about.
    #[inline(always)]
    fn has_reserved_names(&self) -> bool {
        let mode = self.context().mode();
        mode.bare_registers | mode.intel_syntax
    }

    /// `.sizeof.(section)` or `.startof.(section)`: a symbol that GNU ld defines.
    #[cold]
    fn section_measure(&mut self) -> Result<Option<Expr>> {
        let operator = find_word(&[".sizeof.", ".startof."], self.text());
        let Some(operator) = operator.filter(|_| self.is_gnu()) else { return Ok(None) };
        let start = self.span();
        self.advance();
        self.expect(Token::LeftParen)?;
        let name = [operator.as_bytes(), &self.symbol_name()?].concat();
        self.expect(Token::RightParen)?;
        let span = self.span_from(start);
        Ok(Some(Expr::symbol(self.intern(&name, span), span)))
    }

    /// What `.` stands for.
    pub(crate) fn here(&self) -> Expr {
        self.absolute_offset().map_or(Expr::Here, Expr::Constant)
    }

    /// Applies `@modifier` or `(modifier)`, if one follows.
    #[inline]
    pub(super) fn modified(&mut self, expr: Expr) -> Result<Expr> {
        match self.token() {
            Token::At => self.at_modifier(expr, 1),
            Token::LeftParen if !self.state.dialect.parenthesised_modifiers.is_empty() => {
                Ok(self.parenthesised_modifier(expr))
            }
            _ => Ok(expr),
        }
    }

    fn at_modifier(&mut self, expr: Expr, depth: usize) -> Result<Expr> {
        let at = self.span();
        self.advance();
        let name = self.identifier()?;
        let Some(modifier) = find_word(self.state.dialect.modifiers, name) else {
            let message = format!("unknown relocation modifier {}", Quoted(name));
            return Err(self.error(self.span_from(at), message));
        };
        if self.state.dialect.modifiers_with_options.contains(&modifier) {
            self.expect(Token::LeftParen)?;
            while matches!(self.token(), Token::Identifier | Token::Number | Token::Comma) {
                self.advance();
            }
            self.expect(Token::RightParen)?;
        }
        // PowerPC chains them: `x@toc@ha`.
        let expr = with_modifier(expr, modifier);
        match self.token() == Token::At && self.is_joined() && depth < MAX_MODIFIERS {
            true => self.at_modifier(expr, depth + 1),
            false => Ok(expr),
        }
    }

    fn parenthesised_modifier(&mut self, expr: Expr) -> Expr {
        let start = self.checkpoint();
        self.advance();
        let modifier = find_word(self.state.dialect.parenthesised_modifiers, self.text());
        self.advance();
        match modifier {
            Some(modifier) if self.eat(Token::RightParen) => with_modifier(expr, modifier),
            _ => {
                self.rewind(start);
                expr
            }
        }
    }
}

pub(super) fn find_word(words: &[&'static str], name: &[u8]) -> Option<&'static str> {
    words.iter().copied().find(|word| word.as_bytes().eq_ignore_ascii_case(name))
}

fn with_modifier(mut expr: Expr, modifier: &'static str) -> Expr {
    match &mut expr {
        Expr::Symbol(mention) if mention.modifier.is_none() => {
            mention.modifier = Some(modifier);
            expr
        }
        _ => Expr::Target(modifier, Box::new(expr)),
    }
}
