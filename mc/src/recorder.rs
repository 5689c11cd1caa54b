//! The streamer that collects what assembly defines and needs.

mod letter;
mod state;
mod table;

use rustc_hash::FxHashMap;

pub use state::SymbolState;
pub use table::RecordedSymbol;

use crate::{
    Attribute, BinaryOp, Common, Context, Definition, Expr, Flavor, Span, Streamer, Symbol,
    SymbolType, Version, Visibility,
};

/// Keeps a [`SymbolState`] for each symbol, and what else the object's symbol table will say.
///
/// Drive it with a parser, then call [`Recorder::symbols`].
#[derive(Clone, Debug, Default)]
pub struct Recorder {
    states: Vec<SymbolState>,
    /// By symbol, one more than its place in `details`. Temporary labels have nothing to add to
    /// their state, and have 0.
    slots: Vec<u32>,
    details: Vec<Details>,
    commons: FxHashMap<Symbol, Common>,
    /// The target of each `.weakref` alias.
    weak_references: FxHashMap<Symbol, Symbol>,
    /// What each alias was last set to, unless GNU as settled its type there and then.
    open_aliases: FxHashMap<Symbol, Symbol>,
    versions: Vec<(Symbol, Version, Span)>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Details {
    symbol_type: SymbolType,
    visibility: Visibility,
    size: Option<u64>,
    first_use: Option<Span>,
    /// `.symver` is a use, but one that alone puts nothing in GNU as's symbol table.
    uses: u32,
    no_dead_strip: bool,
    declared: bool,
    /// Whether `.globl` named it, which a weak state does not show.
    exported: bool,
}

impl Recorder {
    /// A symbol's state so far. Uses through `.weakref` count only in [`Recorder::symbols`].
    pub fn state(&self, symbol: Symbol) -> SymbolState {
        self.states.get(symbol.index()).copied().unwrap_or_default()
    }

    #[inline]
    fn advance(&mut self, symbol: Symbol, step: impl FnOnce(SymbolState) -> SymbolState) {
        if symbol.index() >= self.states.len() {
            self.states.resize((symbol.index() + 1).next_power_of_two(), SymbolState::NeverSeen);
        }
        self.states[symbol.index()] = step(self.states[symbol.index()]);
    }

    fn details_mut(&mut self, symbol: Symbol) -> &mut Details {
        if symbol.index() >= self.slots.len() {
            self.slots.resize(symbol.index() + 1, 0);
        }
        let slot = &mut self.slots[symbol.index()];
        if *slot == 0 {
            self.details.push(Details::default());
            *slot = self.details.len() as u32;
        }
        &mut self.details[*slot as usize - 1]
    }

    fn details(&self, symbol: Symbol) -> Details {
        let index = self.slots.get(symbol.index()).and_then(|slot| slot.checked_sub(1));
        index.map(|index| self.details[index as usize]).unwrap_or_default()
    }
}

impl Streamer for Recorder {
    #[inline]
    fn label(&mut self, _: &Context, symbol: Symbol, _: Span) {
        self.advance(symbol, SymbolState::after_definition);
    }

    fn assignment(&mut self, context: &Context, symbol: Symbol, value: &Expr, _: Span) {
        self.advance(symbol, SymbolState::after_definition);
        if !self.open_aliases.is_empty() {
            self.open_aliases.remove(&symbol);
        }
        let Some(target) = aliased(value).filter(|&target| target != symbol) else { return };
        if context.flavor() == Flavor::Gnu {
            let inherited = self.details(target).symbol_type;
            if inherited != SymbolType::None {
                let details = self.details_mut(symbol);
                details.symbol_type = details.symbol_type.inheriting(inherited);
            }
            let base = context.evaluate(value).ok().and_then(|it| it.plus);
            if base.is_some_and(|it| matches!(context.definition(it), Definition::Label(_))) {
                return;
            }
        }
        self.open_aliases.insert(symbol, target);
    }

    #[inline]
    fn reference(&mut self, context: &Context, symbol: Symbol, span: Span) {
        self.advance(symbol, SymbolState::after_use);
        if !context.is_temporary(symbol) {
            let details = self.details_mut(symbol);
            details.first_use.get_or_insert(span);
            details.uses = details.uses.saturating_add(1);
        }
    }

    fn resolved_reference(&mut self, _: &Context, _: Symbol, _: Span) {}

    fn attribute(&mut self, _: &Context, symbol: Symbol, attribute: Attribute, _: Span) {
        let details = self.details_mut(symbol);
        details.declared = true;
        details.exported |= attribute == Attribute::Global;
        match attribute {
            Attribute::Global => self.advance(symbol, SymbolState::after_global),
            Attribute::Weak => self.advance(symbol, SymbolState::after_weak),
            Attribute::Local => self.advance(symbol, SymbolState::after_local),
            Attribute::Visibility(visibility) => details.visibility = visibility,
            Attribute::Type(new) => details.symbol_type = details.symbol_type.refined_by(new),
            Attribute::NoDeadStrip => details.no_dead_strip = true,
            Attribute::Other => {}
        }
    }

    fn symbol_size(&mut self, context: &Context, symbol: Symbol, size: &Expr, _: Span) {
        let details = self.details_mut(symbol);
        details.declared |= context.flavor() == Flavor::Gnu;
        details.size =
            context.evaluate(size).ok().and_then(|size| size.as_constant()?.try_into().ok());
    }

    fn common(&mut self, _: &Context, symbol: Symbol, storage: Common, _: Span) {
        self.advance(symbol, SymbolState::after_definition);
        if storage.section.is_none() {
            self.advance(symbol, SymbolState::after_global);
        }
        self.commons.entry(symbol).or_insert(storage);
        let details = self.details_mut(symbol);
        details.size.get_or_insert(storage.size);
        if details.symbol_type == SymbolType::None {
            details.symbol_type = SymbolType::Object;
        }
    }

    fn weak_reference(&mut self, _: &Context, alias: Symbol, target: Symbol, _: Span) {
        self.weak_references.insert(alias, target);
    }

    fn version(&mut self, _: &Context, symbol: Symbol, version: &Version, span: Span) {
        let details = self.details_mut(symbol);
        details.uses = details.uses.saturating_sub(1);
        self.versions.push((symbol, version.clone(), span));
    }
}

/// The symbol that `value` is, perhaps at an offset.
fn aliased(value: &Expr) -> Option<Symbol> {
    match value {
        Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), sides) => match &**sides {
            [base, Expr::Constant(_)] => aliased(base),
            [Expr::Constant(_), base] if *op == BinaryOp::Add => aliased(base),
            _ => None,
        },
        _ => value.as_symbol(),
    }
}

impl SymbolType {
    /// The type of an alias of something whose type is `other`: the more exact of the two.
    fn inheriting(self, other: Self) -> Self {
        use SymbolType::{Function, IndirectFunction, Object, ThreadLocal, UniqueObject};
        match (self, other) {
            (Self::None, UniqueObject) => Object,
            (Self::None, _)
            | (Object | Function, IndirectFunction)
            | (Object, Function | ThreadLocal) => other,
            _ => self,
        }
    }

    /// A plain type never undoes a more exact one.
    fn refined_by(self, new: Self) -> Self {
        match (self, new) {
            (Self::IndirectFunction, Self::Function)
            | (Self::UniqueObject | Self::ThreadLocal, Self::Object) => self,
            _ => new,
        }
    }
}
