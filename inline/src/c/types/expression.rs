//! The grammar of expressions, down to their postfix operators.

use super::value::{Expr, SymbolicAddress};
use super::{Evaluator, Ty};
use crate::c::lexer::{Kind, Span};

fn precedence(operator: &[u8]) -> Option<u8> {
    Some(match operator {
        b"*" | b"/" | b"%" => 10,
        b"+" | b"-" => 9,
        b"<<" | b">>" => 8,
        b"<" | b">" | b"<=" | b">=" => 7,
        b"==" | b"!=" => 6,
        b"&" => 5,
        b"^" => 4,
        b"|" => 3,
        b"&&" => 2,
        b"||" => 1,
        _ => return None,
    })
}

impl Evaluator<'_> {
    /// With the comma operator.
    pub(super) fn expression(&mut self) -> Option<Expr> {
        let mut value = self.assignment()?;
        while self.cursor.eat(Kind::Comma) {
            value = self.assignment()?.loaded();
        }
        Some(value)
    }

    /// A constant that is not negative.
    pub(super) fn size(&mut self) -> Option<u64> {
        self.conditional()?.number?.try_into().ok()
    }

    /// One item of a list, which is passed even if it is not understood.
    pub(super) fn list_item(&mut self) -> Expr {
        let start = self.cursor.clone();
        let value = self.assignment();
        use Kind::{CloseBrace, CloseParen, Comma, End, Semicolon};
        let is_whole =
            matches!(self.cursor.kind, Comma | CloseParen | CloseBrace | Semicolon | End);
        value.filter(|_| is_whole).unwrap_or_else(|| {
            self.cursor = start;
            self.cursor.skip_item();
            Expr::default()
        })
    }

    /// `value`, or C++'s `{value}`.
    pub(super) fn initialiser(&mut self) -> Option<Expr> {
        let is_braced = self.cursor.eat(Kind::OpenBrace);
        let value = self.list_item();
        (!is_braced || self.cursor.kind == Kind::CloseBrace).then_some(value)
    }

    fn assignment(&mut self) -> Option<Expr> {
        let left = self.conditional()?;
        if self.cursor.eat(Kind::Assign) || self.cursor.eat(Kind::CompoundAssign) {
            self.nested(Self::assignment)?;
            return Some(Expr::of(left.ty));
        }
        Some(left)
    }

    fn conditional(&mut self) -> Option<Expr> {
        let start = self.cursor.span.start;
        let mut value = self.binary(0)?;
        if self.cursor.eat(Kind::Question) {
            let is_omitted = self.cursor.kind == Kind::Colon;
            let yes = if is_omitted { value.clone() } else { self.nested(Self::expression)? };
            self.cursor.expect(Kind::Colon)?;
            let no = self.nested(Self::conditional)?;
            value = self.choose(value.number, yes, no);
        }
        Some(self.spelled(value, start))
    }

    /// Identifies a pointer of unknown origin by the text of its expression.
    fn spelled(&self, mut value: Expr, start: u32) -> Expr {
        if value.points_to.is_none() {
            value.points_to = SymbolicAddress::held_by(self.cursor.since(start));
        }
        value
    }

    fn binary(&mut self, above: u8) -> Option<Expr> {
        let mut left = self.unary()?;
        while let Some(level) = precedence(self.cursor.text()).filter(|&level| level > above) {
            let operator = self.cursor.bump().of(self.text);
            let right = self.binary(level)?;
            left = self.apply(operator, left, right);
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Expr> {
        let (kind, word, start) = (self.cursor.kind, self.cursor.text(), self.cursor.span.start);
        let value = match kind {
            Kind::OpenParen if self.starts_type(&self.cursor.peek()) => self.cast_expression()?,
            Kind::Name if word == b"sizeof" => self.measure(Self::size_of)?,
            Kind::Name if matches!(word, b"_Alignof" | b"alignof") => {
                self.measure(Self::alignment_of)?
            }
            Kind::Name if matches!(word, b"__alignof" | b"__alignof__") => {
                self.measure(|_, _| None)?
            }
            Kind::Star
            | Kind::Ampersand
            | Kind::And
            | Kind::Increment
            | Kind::Prefix
            | Kind::Operator => {
                self.cursor.bump();
                let operand = self.nested(Self::unary)?;
                match kind {
                    Kind::Star => dereference(operand, self.cursor.since(start)),
                    Kind::Ampersand => {
                        Expr { points_to: operand.lives_at, ..Expr::of(operand.ty.pointer()) }
                    }
                    Kind::And => Expr::of(Ty::Void.pointer()),
                    Kind::Increment => Expr::of(operand.ty),
                    Kind::Prefix => operand,
                    _ => self.apply_unary(word, &operand)?,
                }
            }
            _ => {
                let primary = self.primary()?;
                self.postfix(primary, start)?
            }
        };
        Some(self.spelled(value, start))
    }

    /// `(type) value`, or the compound literal `(type) { ... }`.
    fn cast_expression(&mut self) -> Option<Expr> {
        let (start, inside) = (self.cursor.clone(), self.in_parentheses(Self::type_name)?);
        let Some(ty) = inside else {
            // C++'s `(T(value))` starts as a cast does.
            self.cursor = start.clone();
            let value = self.parenthesised()?;
            return self.postfix(value, start.span.start);
        };
        if self.cursor.kind == Kind::OpenBrace {
            self.cursor.skip_tree()?;
            return self.postfix(Expr::of(ty), start.span.start);
        }
        let value = self.nested(Self::unary)?;
        Some(self.cast(ty, value))
    }

    /// `sizeof` and `alignof`
    fn measure(&mut self, how: fn(&mut Self, &Ty) -> Option<u64>) -> Option<Expr> {
        self.cursor.bump();
        let ty = if self.cursor.kind == Kind::OpenParen && self.starts_type(&self.cursor.peek()) {
            self.in_parentheses(Self::type_name)?.unwrap_or_default()
        } else {
            self.nested(Self::unary)?.ty
        };
        Some(Expr::constant(self.word(false), how(self, &ty).map(i128::from)))
    }

    pub(super) fn postfix(&mut self, mut value: Expr, start: u32) -> Option<Expr> {
        loop {
            value = self.spelled(value, start);
            value = match self.cursor.kind {
                Kind::OpenBracket => {
                    self.cursor.bump();
                    let index = self.nested(Self::expression)?;
                    self.cursor.expect(Kind::CloseBracket)?;
                    self.element(value, index, self.cursor.since(start))
                }
                Kind::OpenParen => {
                    self.cursor.skip_tree()?;
                    match dereference(value, Span::default()).ty.plain() {
                        Ty::Function(result, _) => Expr::of(Ty::clone(result)),
                        _ => Expr::default(),
                    }
                }
                kind @ (Kind::Dot | Kind::Arrow) => {
                    self.cursor.bump();
                    let name = self.cursor.expect(Kind::Name)?;
                    let whole = self.cursor.since(start);
                    let record =
                        if kind == Kind::Arrow { dereference(value, whole) } else { value };
                    self.field(&record, name, whole)
                }
                Kind::Increment => {
                    self.cursor.bump();
                    Expr::of(value.ty)
                }
                _ => return Some(value),
            };
        }
    }

    fn element(&mut self, array: Expr, index: Expr, whole: Span) -> Expr {
        match array.ty.plain() {
            Ty::Vector(element, _) => Expr::object(
                Ty::clone(element).const_if(array.ty.is_const()),
                array.lives_at.map(|at| at.plus(None)),
                whole,
            ),
            Ty::Unknown if !matches!(index.ty.decayed(), Ty::Pointer(_)) => {
                let bytes = index.number.filter(|&index| index == 0);
                Expr::object(Ty::Unknown, array.points_to.map(|at| at.plus(bytes)), whole)
            }
            _ => dereference(self.apply(b"+", array, index), whole),
        }
    }

    pub(super) fn field(&mut self, record: &Expr, name: Span, whole: Span) -> Expr {
        let layout = match record.ty.plain() {
            Ty::Record(keyword) => self.layout(*keyword),
            _ => None,
        };
        let field = layout.and_then(|layout| layout.fields.get(name.of(self.text)).cloned());
        let (ty, offset) = field.map_or((Ty::Unknown, None), |field| (field.ty, field.offset));
        let place = record.lives_at.map(|at| at.plus(offset.map(i128::from)));
        Expr::object(ty.const_if(record.ty.is_const()), place, whole)
    }
}

fn dereference(pointer: Expr, whole: Span) -> Expr {
    let ty = match pointer.ty.decayed() {
        Ty::Pointer(to) => Ty::clone(&to),
        _ => Ty::Unknown,
    };
    Expr::object(ty, pointer.points_to, whole)
}
