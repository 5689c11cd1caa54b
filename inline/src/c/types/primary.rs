//! Primary expressions: literals, names, parentheses and the compiler's built-in forms.

use std::rc::Rc;

use super::value::{AddressBase, Expr, SymbolicAddress};
use super::{Evaluator, Position, Ty};
use crate::c::lexer::{Kind, Span};
use crate::c::literal::{self, Number};
use crate::c::outline::{ConstContext, EntryId, EntryKind, NameSpace, ScopeKind};
use crate::c::statement::Strings;

impl Evaluator<'_> {
    pub(super) fn primary(&mut self) -> Option<Expr> {
        let kind = self.cursor.kind;
        match kind {
            Kind::OpenParen => self.parenthesised(),
            Kind::Number => {
                let number = literal::number(self.cursor.bump().of(self.text));
                Some(number.map(|number| self.number(&number)).unwrap_or_default())
            }
            Kind::Character => Some(self.character()),
            Kind::String => self.string(),
            _ if self.cursor.is_cxx && self.starts_type(&self.cursor.clone()) => {
                let ty = self.specifiers()?.ty;
                let is_braced = self.cursor.kind == Kind::OpenBrace;
                let value = if is_braced { self.initialiser()? } else { self.parenthesised()? };
                self.cursor.expect(Kind::CloseBrace).map(drop).or((!is_braced).then_some(()))?;
                Some(self.cast(ty, value))
            }
            Kind::Name | Kind::Scope => self.built_in_form().unwrap_or_else(|| self.name()),
            _ => None,
        }
    }

    /// `( expression )`, or the statement expression `({ ...; expression; })`.
    pub(super) fn parenthesised(&mut self) -> Option<Expr> {
        let value = self.in_parentheses(|this| {
            if this.cursor.kind != Kind::OpenBrace {
                return this.expression();
            }
            let block = *this.outline.blocks.get(&this.cursor.span.start)?;
            let last = Position { offset: block.last_statement, scope: block.scope };
            this.cursor.seek(block.end);
            let read =
                |this: &mut Self| this.expression().filter(|_| this.cursor.eat(Kind::Semicolon));
            let mut value = this.read_at(last, read).unwrap_or_default().loaded();
            // Its own variables' names mean nothing outside it.
            value.points_to = value.points_to.filter(SymbolicAddress::is_stable);
            Some(value)
        });
        value.map(Option::unwrap_or_default)
    }

    fn number(&self, number: &Number) -> Expr {
        match *number {
            Number::Float { suffix: b'f' } => Expr::of(Ty::Float(4)),
            Number::Float { suffix: b'l' } => Expr::of(Ty::Float(self.model.long_double)),
            Number::Float { .. } => Expr::of(Ty::Float(8)),
            Number::Integer { value, is_decimal, is_unsigned, longs } => {
                let sizes = [4, self.model.long, 8].into_iter().skip(longs.min(2));
                let mut types = sizes.flat_map(|size| [(size, true), (size, false)]);
                let fits = |&(size, is_signed): &(u8, bool)| {
                    let is_allowed =
                        if is_signed { !is_unsigned } else { is_unsigned || !is_decimal };
                    is_allowed && u128::from(value) >> (8 * size - u8::from(is_signed)) == 0
                };
                let (size, is_signed) = types.find(fits).unwrap_or((8, false));
                Expr::constant(Ty::integer(size, is_signed), Some(value.into()))
            }
        }
    }

    fn character(&mut self) -> Expr {
        let token = self.cursor.bump().of(self.text);
        let mut bytes = Vec::new();
        literal::decode(token, |byte, _| bytes.push(byte));
        match bytes[..] {
            _ if token[0] != b'\'' => Expr::default(),
            [byte @ ..0x80] if self.cursor.is_cxx => Expr::constant(self.char(), Some(byte.into())),
            [byte @ ..0x80] => Expr::constant(Ty::INT, Some(byte.into())),
            _ => Expr::default(),
        }
    }

    fn char(&self) -> Ty {
        Ty::integer(1, self.model.char_is_signed)
    }

    fn string(&mut self) -> Option<Expr> {
        let is_narrow = self.cursor.text().starts_with(b"\"");
        let strings = Strings::parse(&mut self.cursor)?;
        let length = is_narrow.then(|| strings.value(self.text).len() as u64 + 1);
        let ty = Ty::Array(Rc::new(if is_narrow { self.char() } else { Ty::Unknown }), length);
        Some(Expr::object(
            ty,
            SymbolicAddress::of(AddressBase::Literal(strings.span())),
            strings.span(),
        ))
    }

    /// Reads a keyword or built-in function, if one is next.
    fn built_in_form(&mut self) -> Option<Option<Expr>> {
        let read: fn(&mut Self) -> Option<Expr> = match (self.cursor.text(), self.cursor.is_cxx) {
            (b"__builtin_choose_expr", _) => Self::chosen_expression,
            (b"__builtin_offsetof", _) => Self::offset_of,
            (b"_Generic", _) => Self::generic_selection,
            (b"__builtin_expect" | b"__builtin_assume_aligned", _) => Self::hinted,
            (b"__builtin_constant_p", _) => |this| {
                // For anything else, the answer depends on the optimiser.
                Some(Expr::constant(Ty::INT, this.list_item().number.map(|_| 1)))
            },
            (b"static_cast" | b"reinterpret_cast" | b"const_cast", true) => {
                return Some(self.named_cast());
            }
            _ => return None,
        };
        self.cursor.bump();
        Some(self.in_parentheses(read).map(Option::unwrap_or_default))
    }

    /// `condition, yes, no`
    fn chosen_expression(&mut self) -> Option<Expr> {
        let condition = self.list_item().number?;
        let mut argument = || self.cursor.expect(Kind::Comma).map(|_| self.list_item());
        let (yes, no) = (argument()?, argument()?);
        Some(if condition != 0 { yes } else { no })
    }

    /// `value, hints`
    fn hinted(&mut self) -> Option<Expr> {
        let value = self.list_item().loaded();
        while self.cursor.skip_tree().is_some() {}
        let is_pointer = matches!(value.ty, Ty::Pointer(_));
        let ty = if is_pointer { Ty::Void.pointer() } else { Ty::integer(self.model.long, true) };
        Some(self.cast(ty, value))
    }

    /// `type, member[1].member`
    fn offset_of(&mut self) -> Option<Expr> {
        let ty = self.type_name()?;
        self.cursor.expect(Kind::Comma)?;
        let name = self.cursor.expect(Kind::Name)?;
        let record = Expr::object(ty, SymbolicAddress::of(AddressBase::Local(name)), name);
        let member = self.field(&record, name, name);
        let offset = self.postfix(member, name.start)?.lives_at.and_then(|place| place.offset);
        Some(Expr::constant(self.word(false), offset.map(i128::from)))
    }

    /// `value, type: value, default: value`
    ///
    /// Types of one size are not told apart, so only what all their choices share is known.
    fn generic_selection(&mut self) -> Option<Expr> {
        let selector = self.list_item().ty.decayed();
        let (mut matching, mut otherwise) = (Vec::new(), None);
        while self.cursor.eat(Kind::Comma) {
            let ty = if self.cursor.eat_text("default") { None } else { Some(self.type_name()?) };
            self.cursor.expect(Kind::Colon)?;
            let value = self.list_item();
            match ty.as_ref().map(Ty::plain) {
                None => otherwise = Some(value),
                Some(Ty::Unknown) => return None,
                Some(Ty::Pointer(_)) if matches!(selector, Ty::Pointer(_)) => return None,
                Some(ty) => matching.extend((*ty == selector).then_some(value)),
            }
        }
        match &matching[..] {
            _ if selector == Ty::Unknown => None,
            [] => otherwise,
            [first, rest @ ..] => {
                rest.iter().all(|other| other.ty == first.ty).then(|| Expr::of(first.ty.clone()))
            }
        }
    }

    /// `static_cast<type>(value)`
    fn named_cast(&mut self) -> Option<Expr> {
        self.cursor.bump();
        let mut after = self.cursor.clone();
        after.skip_angles().then_some(())?;
        self.cursor.bump();
        let target = self.specifiers().and_then(|specifiers| self.declarator(&specifiers));
        self.cursor = after;
        let value = self.parenthesised()?;
        Some(match target {
            Some(to) if to.is_reference => Expr::object(to.ty, value.lives_at, Span::default()),
            _ => self.cast(target.map(|to| to.ty).unwrap_or_default(), value),
        })
    }

    fn name(&mut self) -> Option<Expr> {
        let path = self.outline.names.path(&mut self.cursor, self.scope, false);
        (path.name != Span::default()).then_some(())?;
        if let Some(found) = self.instantiate(&path) {
            return Some(found.expr);
        }
        let Some(id) = self.resolve(&path, NameSpace::Ordinary) else {
            return Some(match path.name.of(self.text) {
                b"true" => Expr::constant(Ty::Bool, Some(1)),
                b"false" => Expr::constant(Ty::Bool, Some(0)),
                b"nullptr" | b"__null" => Expr::constant(Ty::Void.pointer(), Some(0)),
                b"this" => Expr::of(self.this_class().unwrap_or_default().pointer()),
                _ => Expr::default(),
            });
        };
        Some(self.named_value(id, path.name))
    }

    /// The variable, function or enumerator `id`, as `name` names it.
    pub(super) fn named_value(&mut self, id: EntryId, name: Span) -> Expr {
        let entry = self.outline.names.entry(id);
        let EntryKind::Enumerator { keyword } = entry.kind else {
            return self.variable(id, name);
        };
        let enumeration = self.enumeration(Position { offset: keyword, scope: entry.scope });
        let (ty, number) =
            (enumeration.ty.clone(), enumeration.values.get(&entry.name.start).copied());
        match number {
            Some(small)
                if i32::try_from(small).is_ok() && (!self.cursor.is_cxx || ty == Ty::Unknown) =>
            {
                Expr::constant(Ty::INT, number)
            }
            Some(_) if ty == Ty::Unknown => Expr::constant(Ty::integer(8, true), number),
            _ => Expr::constant(ty, number),
        }
    }

    /// The class whose member function this is.
    fn this_class(&self) -> Option<Ty> {
        let (keyword, scope) = self.outline.names.class_around(self.scope)?;
        let is_const = self.outline.names.const_contexts(self.scope, scope).next().is_some();
        Some(Ty::Record(Position { offset: keyword, scope }).const_if(is_const))
    }

    fn variable(&mut self, id: EntryId, name: Span) -> Expr {
        let names = &self.outline.names;
        let entry = names.entry(id);
        let (flags, declaring_scope) =
            (entry.flags, names.kind(names.declaring_scope(entry.scope)));
        let mut declaration = self.declaration(id);
        let is_shared = flags.is_static || flags.is_extern || flags.is_function;
        let is_automatic = declaring_scope == ScopeKind::Block && !is_shared;
        let is_member = declaring_scope == ScopeKind::Class && !is_shared;
        let mut const_contexts = names.const_contexts(self.scope, entry.scope);
        declaration.ty = declaration
            .ty
            .const_if(const_contexts.any(|it| is_member || it == ConstContext::Lambda));
        if is_member {
            let this = SymbolicAddress::of(AddressBase::This);
            let class = Expr::object(self.this_class().unwrap_or_default(), this, name);
            return Expr::object(declaration.ty, self.field(&class, name, name).lives_at, name);
        }
        let place = SymbolicAddress::of(match () {
            () if declaration.is_reference => AddressBase::Referent(name),
            () if is_automatic => AddressBase::Local(name),
            () => AddressBase::Static(name),
        });
        let variable = (!declaration.is_reference).then_some(id);
        let place = place.map(|place| SymbolicAddress { variable, ..place });
        let is_overloaded =
            self.cursor.is_cxx && flags.is_function && names.redeclarations(id).nth(1).is_some();
        let ty = if is_overloaded { Ty::Function(Rc::default(), "C") } else { declaration.ty };
        let mut value = Expr { entry: Some(id), ..Expr::object(ty, place, name) };

        // C++ can change a variable through a reference, which the outline does not see.
        let is_unchanged = is_automatic && !flags.may_change && !self.cursor.is_cxx;
        let is_stable = (declaration.is_const || is_unchanged) && !declaration.is_volatile;
        if is_stable && matches!(value.ty.plain(), Ty::Bool | Ty::Integer(_) | Ty::Pointer(_)) {
            let initial = self.initial_value(id, &value.ty);
            value.number = initial.number;
            let own = SymbolicAddress::of(AddressBase::Pointer { expression: name, is_stable });
            value.points_to = initial.points_to.filter(SymbolicAddress::is_stable).or(own);
        }
        value
    }

    fn initial_value(&mut self, id: EntryId, ty: &Ty) -> Rc<Expr> {
        let Some(declaration) = self.declarations.get_mut(&id) else { return Rc::default() };
        // Taken, so that an initialiser that mentions its variable finds nothing.
        let Some(offset) = declaration.initialiser.take() else {
            return declaration.initial.clone();
        };
        let position = Position { offset, scope: self.outline.names.entry(id).scope };
        let value = self.read_at(position, Self::initialiser).unwrap_or_default();
        let value = Rc::new(self.cast(ty.clone(), value));
        self.declarations.entry(id).or_default().initial = value.clone();
        value
    }
}
