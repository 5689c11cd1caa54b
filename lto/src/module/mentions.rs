//! The streamer that notes which symbols one piece of asm defines and uses.

use asmlens_targets::mc::{Attribute, Common, Context, Expr, Span, Streamer, Symbol};
use rustc_hash::FxHashSet;

use super::Mention;

#[derive(Default)]
pub(super) struct Mentions {
    pub(super) defines: Vec<Mention>,
    pub(super) uses: Vec<Mention>,
    defined: FxHashSet<Symbol>,
    used: FxHashSet<Symbol>,
}

impl Mentions {
    fn define(&mut self, context: &Context, symbol: Symbol, span: Span) {
        if !context.is_numeric_label(symbol) && self.defined.insert(symbol) {
            self.defines.push(Mention { name: context.name(symbol).as_bytes().into(), span });
        }
    }
}

impl Streamer for Mentions {
    fn label(&mut self, context: &Context, symbol: Symbol, span: Span) {
        self.define(context, symbol, span);
    }

    fn assignment(&mut self, context: &Context, symbol: Symbol, _: &Expr, span: Span) {
        self.define(context, symbol, span);
    }

    fn common(&mut self, context: &Context, symbol: Symbol, _: Common, span: Span) {
        self.define(context, symbol, span);
    }

    fn reference(&mut self, context: &Context, symbol: Symbol, span: Span) {
        if !context.is_numeric_label(symbol) && self.used.insert(symbol) {
            self.uses.push(Mention { name: context.name(symbol).as_bytes().into(), span });
        }
    }

    fn resolved_reference(&mut self, _: &Context, _: Symbol, _: Span) {}

    fn attribute(&mut self, context: &Context, symbol: Symbol, _: Attribute, span: Span) {
        self.reference(context, symbol, span);
    }

    fn weak_reference(&mut self, context: &Context, alias: Symbol, target: Symbol, span: Span) {
        self.define(context, alias, context.symbol_span(alias));
        self.reference(context, target, span);
    }
}
