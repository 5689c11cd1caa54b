//! The declarations that only C++ has.

use super::{
    Entry, EntryKind, NameSpace, Path, Scanner, ScopeId, ScopeKind, TemplateParameter, Terminator,
};
use crate::c::lexer::{Kind, Span};

impl Scanner<'_> {
    /// `namespace a::b { ... }`, `namespace a = b;`
    pub(super) fn namespace(&mut self) {
        self.cursor.bump();
        let outer = self.scope;
        loop {
            match self.cursor.kind {
                Kind::Name if self.cursor.peek().kind == Kind::Assign => return self.scope_alias(),
                Kind::Name => self.enter_namespace(self.cursor.span),
                Kind::Scope | Kind::Qualifier | Kind::Attribute => {}
                Kind::OpenParen | Kind::OpenBracket => {
                    self.expression(Terminator::GroupEnd);
                    continue;
                }
                _ => break,
            }
            self.cursor.bump();
        }
        if self.cursor.kind == Kind::OpenBrace {
            if self.scope == outer {
                self.enter(ScopeKind::Namespace);
                self.outline.names.import(outer, self.scope);
            }
            self.braces(Self::items);
        }
        self.scope = outer;
    }

    /// `inline namespace a { ... }`, whose names are also those of the namespace around it.
    pub(super) fn inline_namespace(&mut self) {
        self.cursor.bump();
        let (outer, name) = (self.scope, self.cursor.peek());
        if name.kind == Kind::Name {
            self.enter_namespace(name.span);
            self.outline.names.import(outer, self.scope);
            self.scope = outer;
        }
        self.namespace();
    }

    fn enter_namespace(&mut self, name: Span) {
        let (text, names) = (self.cursor.source(), &self.outline.names);
        let known = names.member(text, name.of(text), NameSpace::Scopes, self.scope);
        match known.map(|id| names.entry(id).kind) {
            Some(EntryKind::Scope(scope)) => self.scope = scope,
            _ => self.enter_named(ScopeKind::Namespace, name),
        }
    }

    fn enter_named(&mut self, kind: ScopeKind, name: Span) {
        let declaring_scope = self.outline.names.declaring_scope(self.scope);
        self.enter(kind);
        let entry = Entry::new(name, EntryKind::Scope(self.scope), declaring_scope);
        self.outline.names.declare(self.cursor.source(), declaring_scope, entry);
    }

    pub(super) fn enter_class(&mut self, name: Option<Span>, bases: &[ScopeId]) {
        let outer = self.outline.names.declaring_scope(self.scope);
        match name {
            Some(name) => self.enter_named(ScopeKind::Class, name),
            None => self.enter(ScopeKind::Class),
        }
        if name.is_none() && self.outline.names.kind(outer) == ScopeKind::Class {
            self.outline.names.import(outer, self.scope);
        }
        bases.iter().for_each(|&base| self.outline.names.import(self.scope, base));
    }

    fn scope_alias(&mut self) {
        let name = self.cursor.bump();
        self.cursor.bump();
        if let Some(scope) = self.scope_path() {
            self.declare(Entry::new(name, EntryKind::Scope(scope), self.scope));
        }
    }

    fn scope_path(&mut self) -> Option<ScopeId> {
        self.path().as_scope(&self.outline.names, self.cursor.source())
    }

    /// `using namespace a;`, `using name = type;`, `using a::name;`
    pub(super) fn using(&mut self) {
        self.cursor.bump();
        if self.cursor.eat(Kind::Namespace) {
            if let Some(imported) = self.scope_path() {
                self.outline.names.import(self.scope, imported);
            }
            return;
        }
        self.cursor.eat(Kind::Qualifier);
        let start = self.cursor.span.start;
        let name = self.path().name;
        let is_alias = self.cursor.eat(Kind::Assign);
        let kind = match is_alias {
            true => EntryKind::Alias { ty: self.cursor.span.start },
            false => EntryKind::Import { path: start },
        };
        let mut entry = Entry::new(name, kind, self.scope);
        entry.flags.is_typedef = is_alias;
        self.declare(entry);
        self.expression(Terminator::Semicolon);
    }

    /// `extern "C" { ... }`, `extern "C" declaration`
    pub(super) fn linkage(&mut self) {
        self.cursor.bump();
        let outer = std::mem::replace(&mut self.has_c_linkage, self.cursor.text() == b"\"C\"");
        self.cursor.bump();
        match self.cursor.kind {
            Kind::OpenBrace => _ = self.braces(Self::items),
            _ => _ = self.nested(Self::item),
        }
        self.has_c_linkage = outer;
    }

    /// `template <class T, int N = 1>`: the names hide others in the declaration that follows.
    pub(super) fn template_parameters(&mut self) {
        self.cursor.bump();
        let mut inside = self.cursor.clone();
        if !self.cursor.skip_angles() {
            return;
        }
        self.enter(ScopeKind::Template);
        inside.bump();
        let (mut parameters, end) =
            (vec![TemplateParameter::default()], self.cursor.previous_end - 1);
        while inside.span.end < self.cursor.previous_end {
            let (kind, name) = (inside.kind, inside.span);
            if !inside.skip_angles() && inside.skip_tree().is_none() {
                break;
            }
            let ends_parameter = matches!(inside.kind, Kind::Comma | Kind::Assign | Kind::Greater);
            let Some(last) = parameters.last_mut() else { break };
            match (kind, &mut last.default) {
                (Kind::Comma, default) => {
                    default.iter_mut().for_each(|default| default.end = name.start);
                    parameters.push(TemplateParameter::default());
                }
                (Kind::Assign, None) => last.default = Some(Span { start: name.end, end }),
                (Kind::Name, None) if ends_parameter => {
                    let entry = Entry::new(name, EntryKind::Opaque, self.scope);
                    last.entry =
                        Some(self.outline.names.declare(inside.source(), self.scope, entry));
                }
                _ => {}
            }
        }
        self.outline.template_parameters.insert(self.scope, parameters);
    }

    /// Notes a class that `path` names, if it is a template or a specialisation in `scope`.
    pub(super) fn declare_template(
        &mut self,
        path: Option<Path>,
        scope: ScopeId,
        body: Option<ScopeId>,
    ) {
        let (names, text) = (&mut self.outline.names, self.cursor.source());
        if let Some(path) =
            path.filter(|it| it.start == it.name.start && names.kind(scope) == ScopeKind::Template)
        {
            let pattern = path.has_arguments.then_some(path.name.end);
            let entry = Entry::new(path.name, EntryKind::ClassTemplate { pattern, body }, scope);
            names.declare(text, names.declaring_scope(scope), entry);
        }
    }

    /// `final : public a, b`, or the underlying type of an enumeration.
    pub(super) fn bases(&mut self, is_enum: bool) -> Vec<ScopeId> {
        let mut bases = Vec::new();
        if self.cursor.is_cxx {
            self.cursor.eat_text("final");
        }
        if (is_enum || self.cursor.is_cxx) && self.cursor.eat(Kind::Colon) {
            loop {
                match self.cursor.kind {
                    Kind::Name | Kind::Scope => bases.extend(self.scope_path()),
                    Kind::OpenParen => self.expression(Terminator::GroupEnd),
                    Kind::Comma if !is_enum => _ = self.cursor.bump(),
                    Kind::Primitive | Kind::Qualifier | Kind::Typeof | Kind::Ellipsis => {
                        self.cursor.bump();
                    }
                    _ => break,
                }
            }
        }
        bases
    }

    /// Whether `const` follows parentheses in the head of a function.
    pub(super) fn is_const_method(&self, head: Span) -> bool {
        let (mut cursor, mut follows) = (self.cursor.clone(), false);
        cursor.seek(head.start);
        while cursor.is_cxx && cursor.span.start < self.cursor.span.start {
            if follows && cursor.kind == Kind::Const {
                return true;
            }
            follows = cursor.kind == Kind::CloseParen || follows && cursor.kind == Kind::Qualifier;
            cursor.bump();
        }
        false
    }

    /// `operator+`, `operator()`, `operator int`: up to the parameters.
    pub(super) fn operator_name(&mut self) {
        self.cursor.bump();
        if self.cursor.eat(Kind::OpenParen) {
            self.cursor.eat(Kind::CloseParen);
        }
        use Kind::{Asm, CloseBrace, End, OpenBrace, OpenParen, Semicolon};
        while !matches!(
            self.cursor.kind,
            OpenParen | OpenBrace | CloseBrace | Semicolon | Asm | End
        ) {
            self.cursor.bump();
        }
    }

    /// The `[a, b]` of a structured binding.
    pub(super) fn bindings(&mut self) {
        if self.cursor.at_standard_attribute() {
            return self.expression(Terminator::GroupEnd);
        }
        self.cursor.bump();
        while let Some(name) = self.cursor.expect(Kind::Name) {
            self.declare(Entry::new(name, EntryKind::Opaque, self.scope));
            self.cursor.eat(Kind::Comma);
        }
        self.expression(Terminator::Semicolon);
        self.cursor.eat(Kind::CloseBracket);
    }

    /// `: a(1), b{2}` before a constructor's body.
    pub(super) fn member_initialisers(&mut self) {
        while self.cursor.eat(Kind::Colon) || self.cursor.eat(Kind::Comma) {
            self.path();
            match self.cursor.kind {
                Kind::OpenParen => self.expression(Terminator::GroupEnd),
                Kind::OpenBrace => self.body(None, None),
                _ => {}
            }
            self.cursor.eat(Kind::Ellipsis);
        }
    }
}
