//! Names that lead through C++ templates: `word<4>::type`, `same<T>`, `traits<T>::size`.
//!
//! A class template is instantiated only as far as choosing its specialisation and binding its
//! parameters. One of its members is then read again, with those in place.

use std::mem::{replace, take};

use super::{Evaluator, Expr, Position, Ty};
use crate::c::lexer::{Cursor, Kind, Span};
use crate::c::outline::{EntryId, EntryKind, NameSpace, Path, ScopeId};

/// How many names one operand may lead through, so that recursive templates end.
pub(super) const MAX_INSTANTIATIONS: u32 = 512;

/// A template argument. A type is an expression with no value.
#[derive(Clone)]
pub(super) struct Argument {
    pub(super) expr: Expr,
    pub(super) is_type: bool,
}

/// Template parameters, with their arguments.
pub(super) type Bindings = Vec<(EntryId, Argument)>;

/// What a name stands for in one instantiation.
enum Found {
    Scope(ScopeId, Bindings),
    Member(EntryId, Bindings),
}

impl Evaluator<'_> {
    /// The type or the constant that `path` names as a template parameter, or through a template.
    pub(super) fn instantiate(&mut self, path: &Path) -> Option<Argument> {
        if path.owner != Some(ScopeId::LOST) {
            let id =
                (!self.bindings.is_empty()).then(|| self.resolve(path, NameSpace::Ordinary))??;
            return Some(self.bindings.iter().rfind(|(parameter, _)| *parameter == id)?.1.clone());
        }
        let position = Position { offset: path.start, scope: self.scope };
        let text = self.cursor.source();
        let found = self.read_at(position, |this| {
            this.cursor = Cursor::new(text, path.start, true);
            this.qualified_name()
        });
        let Found::Member(id, bindings) = found? else { return None };
        let is_type = self.outline.names.entry(id).flags.is_typedef;
        let expr = self.with_bindings(bindings, |this| match is_type {
            true => Expr::of(this.declaration(id).ty),
            false => this.named_value(id, path.name),
        });
        Some(Argument { expr, is_type })
    }

    /// What has been worked out under other bindings does not hold under these.
    fn with_bindings<T>(&mut self, bindings: Bindings, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = replace(&mut self.bindings, bindings);
        let known =
            (take(&mut self.declarations), take(&mut self.layouts), take(&mut self.enumerations));
        let result = read(self);
        (self.declarations, self.layouts, self.enumerations) = known;
        self.bindings = outer;
        result
    }

    fn qualified_name(&mut self) -> Option<Found> {
        let (names, text) = (&self.outline.names, self.text);
        let mut owner = self.cursor.eat(Kind::Scope).then_some(ScopeId::FILE);
        let mut bindings = self.bindings.clone();
        loop {
            self.instantiations_left = self.instantiations_left.checked_sub(1)?;
            self.cursor.eat(Kind::Template);
            let (name, scope) = (self.cursor.expect(Kind::Name)?, self.scope);
            let find = |space| match owner {
                Some(owner) => names.member(text, name.of(text), space, owner),
                None => names.find(text, name.of(text), space, (scope, name.start)),
            };
            let found = if self.cursor.kind == Kind::Less {
                let arguments = self.template_arguments(|this| this.template_argument())?;
                match find(NameSpace::Templates) {
                    Some(template) => self.specialisation(template, arguments, bindings)?,
                    None => {
                        let id = find(NameSpace::Ordinary)?;
                        Found::Member(id, self.bind(names.entry(id).scope, arguments, bindings)?.0)
                    }
                }
            } else if let Some(EntryKind::Scope(scope)) =
                find(NameSpace::Scopes).map(|id| names.entry(id).kind)
            {
                Found::Scope(scope, bindings)
            } else {
                Found::Member(find(NameSpace::Ordinary)?, bindings)
            };
            if !self.cursor.eat(Kind::Scope) {
                return Some(found);
            }
            let (scope, inner) = self.scope_of(found)?;
            (owner, bindings) = (Some(scope), inner);
        }
    }

    /// The class that `found` is, or is an alias of.
    fn scope_of(&mut self, found: Found) -> Option<(ScopeId, Bindings)> {
        let (id, bindings) = match found {
            Found::Scope(scope, bindings) => return Some((scope, bindings)),
            Found::Member(id, bindings) => (id, bindings),
        };
        let entry = self.outline.names.entry(id);
        let (EntryKind::Alias { ty: offset } | EntryKind::Declared { specifiers: offset, .. }) =
            entry.kind
        else {
            return None;
        };
        self.with_bindings(bindings, |this| {
            this.read_at(Position { offset, scope: entry.scope }, |this| {
                while this.cursor.eat(Kind::Typedef) || this.cursor.eat(Kind::Qualifier) {}
                let found = this.qualified_name()?;
                this.scope_of(found)
            })
        })
    }

    /// Reads each item between the `<` here and its `>`.
    fn template_arguments<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let (start, mut after) = (self.cursor.span.end, self.cursor.clone());
        after.skip_angles().then_some(())?;
        // With the text cut short, the `>` cannot be taken for an operator.
        self.cursor = Cursor::new(&self.text[..after.previous_end as usize - 1], start, true);
        let mut items = Vec::new();
        while self.cursor.kind != Kind::End {
            items.push(self.nested(&mut read)?);
            (self.cursor.eat(Kind::Comma) || self.cursor.kind == Kind::End).then_some(())?;
        }
        self.cursor = after;
        Some(items)
    }

    fn template_argument(&mut self) -> Option<Argument> {
        let is_type = self.starts_type(&self.cursor.clone());
        let expr = if is_type { Expr::of(self.type_name()?) } else { self.list_item().loaded() };
        Some(Argument { expr, is_type })
    }

    /// Binds the parameters of `template`. Also gives the arguments, with the defaults added.
    fn bind(
        &mut self,
        template: ScopeId,
        mut arguments: Vec<Argument>,
        mut bindings: Bindings,
    ) -> Option<(Bindings, Vec<Argument>)> {
        let parameters = self.outline.template_parameters.get(&template)?;
        for (index, parameter) in parameters.iter().enumerate() {
            if index == arguments.len() {
                let Span { start, end } = parameter.default?;
                arguments.push(self.with_bindings(bindings.clone(), |this| {
                    this.read_at(Position { offset: start, scope: template }, |this| {
                        this.cursor = Cursor::new(&this.text[..end as usize], start, true);
                        this.template_argument()
                    })
                })?);
            }
            bindings.extend(parameter.entry.map(|id| (id, arguments[index].clone())));
        }
        (arguments.len() == parameters.len()).then_some((bindings, arguments))
    }

    /// The definition of a class template for these arguments, if that is certain.
    fn specialisation(
        &mut self,
        template: EntryId,
        arguments: Vec<Argument>,
        outer: Bindings,
    ) -> Option<Found> {
        let declarations =
            self.outline.names.declarations(template).filter_map(|entry| match entry.kind {
                EntryKind::ClassTemplate { pattern, body } => Some((entry.scope, pattern, body)),
                _ => None,
            });
        let (primaries, special): (Vec<_>, Vec<_>) = declarations.partition(|it| it.1.is_none());
        // Any declaration may have the default arguments.
        let (_, arguments) =
            primaries.iter().find_map(|it| self.bind(it.0, arguments.clone(), outer.clone()))?;
        let mut matches = Vec::new();
        for (scope, pattern, body) in special {
            let position = Position { offset: pattern?, scope };
            let deduce =
                |this: &mut Self| this.read_at(position, |this| this.deduce(scope, &arguments));
            let deduced = self.with_bindings(outer.clone(), deduce)?;
            matches.extend(deduced.zip(body));
        }
        // The most specialised one has the fewest parameters of its own.
        match matches.into_iter().min_by_key(|(deduced, _)| deduced.len()) {
            Some((deduced, body)) => Some(Found::Scope(body, [outer, deduced].concat())),
            None => {
                let (scope, body) = primaries.iter().find_map(|it| Some((it.0, it.2?)))?;
                Some(Found::Scope(body, self.bind(scope, arguments, outer)?.0))
            }
        }
    }

    /// Matches `arguments` with the `<...>` here. `Some(None)` says that they differ.
    fn deduce(&mut self, template: ScopeId, arguments: &[Argument]) -> Option<Option<Bindings>> {
        let (mut deduced, mut arguments) = (Bindings::new(), arguments.iter());
        let verdicts = self.template_arguments(|this| {
            let (argument, next) = (arguments.next()?, this.cursor.peek());
            let own = this.outline.names.member(
                this.text,
                this.cursor.text(),
                NameSpace::Ordinary,
                template,
            );
            let Some(parameter) = own.filter(|_| matches!(next.kind, Kind::Comma | Kind::End))
            else {
                return Some(are_equal(&this.template_argument()?, argument));
            };
            this.cursor.bump();
            if let Some((_, earlier)) = deduced.iter().find(|(id, _)| *id == parameter) {
                return Some(are_equal(earlier, argument));
            }
            deduced.push((parameter, argument.clone()));
            Some(Some(true))
        })?;
        if verdicts.contains(&Some(false)) {
            return Some(None);
        }
        (!verdicts.contains(&None) && arguments.len() == 0).then_some(Some(deduced))
    }
}

fn are_equal(one: &Argument, other: &Argument) -> Option<bool> {
    fn same(one: &Ty, other: &Ty) -> Option<bool> {
        match (one, other) {
            (Ty::Unknown, _) | (_, Ty::Unknown) => None,
            (Ty::Pointer(one), Ty::Pointer(other)) => same(one, other),
            _ => Some(one == other),
        }
    }
    match one.is_type && other.is_type {
        true => same(&one.expr.ty, &other.expr.ty),
        false => Some(one.expr.number? == other.expr.number?),
    }
}
