//! The streamer that notes each mention and statement, in the order read.

use asmlens_mc::{Attribute, Common, Context, Expr, Flavor, Span, Streamer, Symbol, SymbolType};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Role;

/// The most mentions and statements that are noted, which keeps an index within 1 GiB.
pub(super) const MAX_EVENTS: usize = 2_000_000;

/// What tells one name from another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Symbol(Vec<u8>),
    /// One instance of a numeric label.
    Numeric(Symbol),
    Macro(Vec<u8>),
}

impl Key {
    pub(super) fn of_macro(name: &[u8], context: &Context) -> Self {
        let ignores_case = context.flavor() == Flavor::Gnu;
        Self::Macro(if ignores_case { name.to_ascii_lowercase() } else { name.into() })
    }

    fn of(symbol: Symbol, context: &Context) -> Self {
        match context.is_numeric_label(symbol) {
            true => Self::Numeric(symbol),
            false => Self::Symbol(context.name(symbol).0.into()),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Occurrence {
    /// An index into the keys.
    pub(super) id: usize,
    pub(super) span: Span,
    pub(super) role: Role,
    pub(super) value: Option<i64>,
}

#[derive(Debug, Default)]
pub(super) struct Trace {
    pub(super) keys: Vec<Key>,
    pub(super) ids: FxHashMap<Key, usize>,
    pub(super) occurrences: Vec<Occurrence>,
    pub(super) functions: FxHashSet<Symbol>,
    pub(super) statements: Vec<Span>,
    /// Each macro call, and how many statements came before it.
    pub(super) calls: Vec<(Span, usize)>,
    /// The first event beyond [`MAX_EVENTS`].
    pub(super) overflow: Option<Span>,
}

impl Trace {
    fn has_room(&mut self, span: Span) -> bool {
        if self.occurrences.len() + self.statements.len() >= MAX_EVENTS {
            self.overflow.get_or_insert(span);
        }
        self.overflow.is_none()
    }

    fn add(&mut self, key: Key, span: Span, role: Role, value: Option<i64>) {
        if !self.has_room(span) {
            return;
        }
        let id = *self.ids.entry(key).or_insert_with_key(|key| {
            self.keys.push(key.clone());
            self.keys.len() - 1
        });
        self.occurrences.push(Occurrence { id, span, role, value });
    }

    fn add_symbol(&mut self, context: &Context, symbol: Symbol, span: Span, role: Role) {
        let value = match context.definition(symbol) {
            asmlens_mc::Definition::Equated(value) => context.evaluate(value).ok(),
            _ => None,
        };
        self.add(Key::of(symbol, context), span, role, value.and_then(|it| it.as_constant()));
    }

    fn add_macro(&mut self, context: &Context, name: &str, span: Span, role: Role) {
        self.add(Key::of_macro(name.as_bytes(), context), span, role, None);
    }
}

impl Streamer for Trace {
    fn label(&mut self, context: &Context, symbol: Symbol, span: Span) {
        self.add_symbol(context, symbol, span, Role::Definition);
    }

    fn assignment(&mut self, context: &Context, symbol: Symbol, _: &Expr, span: Span) {
        self.add_symbol(context, symbol, span, Role::Definition);
    }

    fn common(&mut self, context: &Context, symbol: Symbol, _: Common, span: Span) {
        self.add_symbol(context, symbol, span, Role::Definition);
    }

    fn reference(&mut self, context: &Context, symbol: Symbol, span: Span) {
        self.add_symbol(context, symbol, span, Role::Use);
    }

    fn weak_reference(&mut self, context: &Context, _: Symbol, target: Symbol, span: Span) {
        self.add_symbol(context, target, span, Role::Use);
    }

    fn mention(&mut self, _: &Context, name: &[u8], span: Span) {
        self.add(Key::Symbol(name.into()), span, Role::Declaration, None);
    }

    fn attribute(&mut self, context: &Context, symbol: Symbol, attribute: Attribute, span: Span) {
        if let Attribute::Type(SymbolType::Function | SymbolType::IndirectFunction) = attribute {
            self.functions.insert(symbol);
        }
        self.add_symbol(context, symbol, span, Role::Declaration);
    }

    fn symbol_size(&mut self, context: &Context, symbol: Symbol, _: &Expr, span: Span) {
        self.add_symbol(context, symbol, span, Role::Declaration);
    }

    fn macro_defined(&mut self, context: &Context, name: &str, span: Span) {
        self.add_macro(context, name, span, Role::Definition);
    }

    fn macro_called(&mut self, context: &Context, name: &str, call: Span) {
        let end = call.start.saturating_add(name.len() as u32).min(call.end);
        self.add_macro(context, name, Span { end, ..call }, Role::Use);
        if self.has_room(call) {
            self.calls.push((call, self.statements.len()));
        }
    }

    fn macro_removed(&mut self, context: &Context, name: &str, span: Span) {
        self.add_macro(context, name, span, Role::Declaration);
    }

    fn statement(&mut self, _: &Context, _: &[u8], span: Span) {
        if span != Span::NONE && self.has_room(span) {
            self.statements.push(span);
        }
    }
}
