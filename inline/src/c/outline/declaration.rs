//! Finding the names that a declaration introduces.

use super::names::Flags;
use super::{
    Compound, Entry, EntryId, EntryKind, FunctionDefinition, NameSpace, Path, Scanner, ScopeId,
    ScopeKind, Terminator,
};
use crate::c::lexer::{Kind, Span, end_of_braces};
use crate::c::statement::Statement;

/// Where a declaration stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DeclContext {
    Statement,
    /// In the parentheses of `for` or `if`.
    Condition,
    Parameter,
    /// In a C struct, where the names are not in scope.
    Member,
}

/// One declarator, as far as it has been read.
#[derive(Default)]
struct Declarator {
    /// Unless it is the first.
    start: Option<u32>,
    name: Option<Span>,
    /// The `a::` of `a::name`.
    owner: Option<ScopeId>,
    /// The `(` of the list that follows the name.
    parameters: Option<u32>,
    has_star: bool,
    is_function: bool,
    label: Option<u32>,
}

impl Scanner<'_> {
    /// Whether a declaration starts here, in a function.
    pub(super) fn at_declaration(&self, context: DeclContext) -> bool {
        match self.cursor.kind {
            Kind::Name | Kind::Scope => {}
            Kind::Attribute => return true,
            Kind::OpenBracket => return self.cursor.at_standard_attribute(),
            kind => return kind.is_specifier(),
        }
        let mut ahead = self.cursor.clone();
        let path = self.outline.names.path(&mut ahead, self.scope, true);
        if ahead.kind == Kind::Name || ahead.kind.is_specifier() {
            return true;
        }
        if !matches!(ahead.kind, Kind::Star | Kind::Ampersand | Kind::And | Kind::OpenParen)
            && ahead.kind != Kind::Attribute
        {
            return false;
        }
        if let Some(is_type) = self.names_type(&path) {
            return is_type && !(ahead.is_cxx && ahead.kind == Kind::OpenParen);
        }
        // `Unknown *name = ...` is of no use as an expression.
        while matches!(ahead.kind, Kind::Star | Kind::Ampersand | Kind::And | Kind::Const) {
            ahead.bump();
        }
        ahead.eat(Kind::Name)
            && (matches!(ahead.kind, Kind::Assign | Kind::Colon | Kind::Asm)
                || context == DeclContext::Statement)
    }

    /// Whether `path` is a type, if that is known.
    fn names_type(&self, path: &Path) -> Option<bool> {
        let names = &self.outline.names;
        let entry = names.entry(path.find(names, self.cursor.source(), NameSpace::Ordinary)?);
        match entry.kind {
            EntryKind::Opaque | EntryKind::Import { .. } => None,
            _ => Some(entry.flags.is_typedef),
        }
    }

    /// Reads up to the `;`, or to the end of a function's body.
    pub(super) fn declaration(&mut self, context: DeclContext) {
        let start = self.cursor.span.start;
        let mut flags = Flags {
            is_parameter: context == DeclContext::Parameter,
            has_c_linkage: self.has_c_linkage,
            ..Flags::default()
        };
        let (mut has_type, mut declarator) = (false, Declarator::default());
        loop {
            self.declarator(&mut flags, &mut has_type, &mut declarator);
            let has_body = declarator.parameters.is_some()
                && context != DeclContext::Parameter
                && (self.function.is_none() || !self.cursor.is_cxx)
                && self.at_function_body();
            let entry = (context != DeclContext::Member)
                .then(|| self.introduce(start, Flags { has_body, ..flags }, &declarator))
                .flatten();
            if has_body {
                let function = FunctionDefinition { head: self.cursor.since(start), entry };
                return self.function_body(function, &declarator);
            }
            match self.cursor.kind {
                Kind::Asm => return self.asm(),
                Kind::Comma => {}
                _ => self.expression(Terminator::Comma),
            }
            if context == DeclContext::Parameter || !self.cursor.eat(Kind::Comma) {
                return;
            }
            declarator = Declarator { start: Some(self.cursor.span.start), ..Default::default() };
        }
    }

    /// Reads specifiers and one declarator, up to its initialiser or end.
    fn declarator(&mut self, flags: &mut Flags, has_type: &mut bool, found: &mut Declarator) {
        let mut parens = 0u32;
        loop {
            match self.cursor.kind {
                Kind::Typedef => flags.is_typedef = true,
                Kind::Static => flags.is_static = true,
                Kind::Extern => flags.is_extern = true,
                Kind::Register => flags.is_register = true,
                Kind::Primitive | Kind::Auto => *has_type = true,
                Kind::Const => flags.is_const = true,
                Kind::Star | Kind::Ampersand | Kind::And => {
                    found.has_star |= parens > 0;
                    flags.is_const = false;
                }
                Kind::Qualifier | Kind::Prefix | Kind::Arrow | Kind::Ellipsis => {}
                Kind::Operator if self.cursor.text() == b"~" => {}
                Kind::OpenParen if found.name.is_none() => parens += 1,
                Kind::CloseParen if parens > 0 => parens -= 1,
                Kind::Greater | Kind::ShiftRight => {
                    // The comma before was one between template arguments.
                    found.name = None;
                    return;
                }
                _ => match self.declarator_part(has_type, found) {
                    true => continue,
                    false => return,
                },
            }
            self.cursor.bump();
        }
    }

    /// Reads a part that is longer than one token, if one is next.
    fn declarator_part(&mut self, has_type: &mut bool, found: &mut Declarator) -> bool {
        match self.cursor.kind {
            kind @ (Kind::Attribute | Kind::Typeof | Kind::Atomic) => {
                self.cursor.bump();
                if self.cursor.kind == Kind::OpenParen {
                    *has_type |= kind != Kind::Attribute;
                    self.group();
                }
            }
            Kind::Record | Kind::Enum => {
                *has_type = true;
                self.tagged_type();
            }
            Kind::Name | Kind::Scope => self.type_or_name(has_type, found),
            Kind::OperatorName => {
                self.operator_name();
                found.name = Some(Span::default());
            }
            Kind::OpenParen => {
                if found.parameters.is_none() {
                    found.parameters = Some(self.cursor.span.start);
                    found.is_function = !found.has_star
                        || found.name.is_some_and(|name| name.end == self.cursor.previous_end);
                }
                self.group();
            }
            Kind::OpenBracket if found.name.is_none() && *has_type && self.cursor.is_cxx => {
                self.bindings();
            }
            Kind::OpenBracket => self.group(),
            Kind::Asm => return found.name.is_some() && self.label(found),
            _ => return false,
        }
        true
    }

    fn type_or_name(&mut self, has_type: &mut bool, found: &mut Declarator) {
        let path = self.path();
        // A constructor, or a function of old C, has no type before its name.
        let is_name = *has_type
            || path.name == Span::default()
            || self.cursor.kind == Kind::OpenParen
                && !matches!(self.cursor.peek().kind, Kind::Star | Kind::Ampersand)
                && self.names_type(&path) != Some(true);
        *has_type = true;
        if is_name && found.parameters.is_none() {
            found.name = (path.name != Span::default()).then_some(path.name);
            found.owner = path.owner.or(found.owner);
        }
    }

    /// `asm("name")` after a declarator. Anything more elaborate is a statement.
    fn label(&mut self, found: &mut Declarator) -> bool {
        let mut ahead = self.cursor.clone();
        let statement = Statement::parse(&mut ahead).ok();
        let label = statement.filter(|s| s.is_basic() && s.volatile.is_none());
        found.label = label.map(|label| label.template.span().start);
        if found.label.is_some() {
            self.cursor = ahead;
        }
        found.label.is_some()
    }

    fn introduce(&mut self, start: u32, flags: Flags, found: &Declarator) -> Option<EntryId> {
        let name = found.name.filter(|_| found.owner.is_none())?;
        let kind = EntryKind::Declared { specifiers: start, declarator: found.start };
        let mut entry = Entry::new(name, kind, self.scope);
        // In a C++ function, `T x(y)` is a variable.
        let may_be_function = !self.cursor.is_cxx || self.function.is_none() || flags.is_extern;
        entry.flags = Flags { is_function: found.is_function && may_be_function, ..flags };
        entry.label = found.label;
        if flags.is_register && self.function.is_none() {
            self.outline.global_registers.extend(found.label);
        }
        Some(self.declare(entry))
    }

    fn at_function_body(&mut self) -> bool {
        if self.cursor.is_cxx && self.cursor.kind == Kind::Colon {
            self.member_initialisers();
        }
        self.cursor.kind == Kind::OpenBrace
    }

    fn function_body(&mut self, function: FunctionDefinition, declarator: &Declarator) {
        let outer = self.scope;
        if let Some(owner) = declarator.owner {
            self.enter(ScopeKind::Template);
            let names = &mut self.outline.names;
            names.import(self.scope, owner);
            names.set_class(self.scope, names.class_around(owner));
        }
        self.body(Some(function), declarator.parameters);
        self.scope = outer;
    }

    /// Goes back to declare the parameters in the list that opens at `open`.
    pub(super) fn parameters(&mut self, open: u32) {
        let (body, sites) = (self.cursor.clone(), self.sites.len());
        self.cursor.seek(open);
        self.cursor.bump();
        // Blocks in the list were read before, and are passed this time.
        let depth = std::mem::replace(&mut self.depth, super::MAX_DEPTH);
        loop {
            self.declaration(DeclContext::Parameter);
            if !self.cursor.eat(Kind::Comma) {
                break;
            }
        }
        self.sites.truncate(sites);
        (self.cursor, self.depth) = (body, depth);
    }

    /// `struct name { ... }`, `enum name`, `class name : bases { ... }`
    fn tagged_type(&mut self) {
        let (is_enum, keyword) = (self.cursor.kind == Kind::Enum, self.cursor.bump().start);
        let is_scoped = is_enum && self.cursor.eat(Kind::Record);
        while self.cursor.eat(Kind::Attribute) || self.cursor.at_standard_attribute() {
            self.group();
        }
        let path = matches!(self.cursor.kind, Kind::Name | Kind::Scope).then(|| self.path());
        let bases = self.bases(is_enum);
        if self.cursor.kind == Kind::Semicolon {
            self.declare_template(path, self.scope, None);
        }
        if self.cursor.kind != Kind::OpenBrace {
            return;
        }
        let name = path.filter(|path| path.owner.is_none()).map(|path| path.name);
        if let Some(name) = name {
            self.declare(Entry::new(name, EntryKind::Tag { keyword }, self.scope));
        }
        let outer = self.scope;
        if self.cursor.is_cxx && (!is_enum || is_scoped) {
            self.enter_class(name, &bases);
            self.declare_template(path, outer, Some(self.scope));
            self.outline.names.set_class(self.scope, Some((keyword, outer)));
            let (open, scope) = (self.cursor.span.start, self.scope);
            self.outline.blocks.insert(open, Compound { scope, last_statement: open, end: open });
        }
        if is_enum {
            self.braces(|scanner| scanner.enumerators(keyword));
        } else if self.cursor.is_cxx {
            let function = self.function.take();
            self.braces(Self::items);
            self.function = function;
        } else if !self.skip_flat_members() {
            self.braces(Self::members);
        }
        self.scope = outer;
    }

    /// Passes the body of a C struct, unless other types are defined in it.
    fn skip_flat_members(&mut self) -> bool {
        self.skip_without_asm(|text, open, limit| {
            let inner = memchr::memchr(b'{', text.get(open as usize + 1..limit as usize)?);
            end_of_braces(text, open, inner.map_or(limit, |at| open + 1 + at as u32))
        })
    }

    fn members(&mut self) {
        while !matches!(self.cursor.kind, Kind::CloseBrace | Kind::End) {
            self.declaration(DeclContext::Member);
            if self.cursor.kind != Kind::CloseBrace {
                self.cursor.bump();
            }
        }
    }

    fn enumerators(&mut self, keyword: u32) {
        while let Some(name) = self.cursor.expect(Kind::Name) {
            self.declare(Entry::new(name, EntryKind::Enumerator { keyword }, self.scope));
            self.expression(Terminator::Comma);
            self.cursor.eat(Kind::Comma);
        }
        self.items();
    }
}
