//! Macro calls in code.
//!
//! Only calls that may lead to asm are expanded. A call of a macro that is not defined yet, or does
//! not matter yet, waits until the rest of the crate has been read.

use std::cell::Cell;
use std::rc::Rc;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use rustc_hash::FxHashSet;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit::Visit;

use super::{AsmCall, Context, Walker};
use crate::block::SkipReason;
use crate::rust::arguments::{self, Argument, ArgumentKind, AsmMacro, Operand};
use crate::rust::cfg::Condition;
use crate::rust::limits::{
    MAX_CRATE_TOKENS, MAX_EXPANSION_TOKENS, MAX_MACRO_DEPTH, TOKENS_PER_SOURCE_BYTE, check_nesting,
};
use crate::rust::macros::{self, Definition, Fuel, Mentions, Rules, unexpandable};
use crate::rust::scope::{Name, Scopes};
use crate::rust::source::Expansion;
use crate::rust::tokens::{is_name, is_punct};
use crate::rust::types::Local;

/// A macro call.
struct Invocation {
    name: Name,
    name_span: Span,
    arguments: TokenStream,
    /// The arguments with their brackets.
    written: Span,
}

/// A call that waits until the rest of the crate has been read.
pub(super) struct DeferredCall {
    call: Invocation,
    seen: Mentions,
    context: Context,
}

/// How much more expanding is allowed.
pub(super) struct Budget {
    for_call: Fuel,
    for_crate: usize,
    /// The limit that the current outermost call has run into.
    exceeded: Option<SkipReason>,
    is_in_call: bool,
}

impl Default for Budget {
    fn default() -> Self {
        Self { for_call: Fuel(0), for_crate: MAX_CRATE_TOKENS, exceeded: None, is_in_call: false }
    }
}

impl Budget {
    pub(super) fn add_source(&mut self, bytes: usize) {
        self.for_crate += bytes * TOKENS_PER_SOURCE_BYTE;
    }

    pub(super) fn stop(&mut self, why: SkipReason) {
        self.exceeded.get_or_insert(why);
    }
}

/// The `cfg`s on the calls within one outermost call.
///
/// A macro that calls itself under `cfg(a)` and again under `cfg(not(a))`, for each line of a
/// template, has exponentially many expansions. It is enough to go down each side of each once.
#[derive(Default)]
pub(super) struct CfgBranches {
    /// The condition of the call that is being expanded.
    entered_under: Condition,
    /// What the call before this one, in the same expansion, added to that.
    previous: Option<Condition>,
    taken: FxHashSet<Condition>,
}

impl CfgBranches {
    /// Recursion this deep is a loop over the arguments, not a choice between a few rules.
    const LOOP_DEPTH: usize = 4;

    fn is_covered(&mut self, fork: &Condition, call: &Expansion) -> bool {
        let recursion =
            call.chain().filter(|outer| outer.definition.key() == call.definition.key());
        !self.taken.insert(fork.clone())
            && self.previous == Some(fork.not())
            && recursion.count() > Self::LOOP_DEPTH
    }
}

impl Walker<'_, '_> {
    pub(super) fn define_macro(&mut self, name: &Ident, item: &syn::ItemMacro) {
        let attributes = self.attributes(&item.attrs);
        let definition = Rc::new(Definition {
            rules: Rules::parse(item.mac.tokens.clone()),
            condition: self.context.condition.clone(),
            extent: self.krate.sources.extent(item.mac.delimiter.span().join()),
            is_used: Cell::new(false),
        });
        let (name, seen) = (name.unraw().to_string(), Mentions::of(None, item.mac.tokens.clone()));
        let home = self.krate.scopes.macro_home(self.context.names.scope);
        self.krate.macros.define(&name, home, definition.clone(), &seen, &self.krate.scopes);
        if attributes.has("macro_export") {
            self.krate.macros.export(&name, Scopes::ROOT, definition.clone());
            if seen.has_asm() {
                self.krate.exported.push(definition.extent.clone());
                self.exported.push((definition, self.context.clone()));
            }
        }
    }

    pub(super) fn call(&mut self, call: &syn::Macro) {
        let Some(last) = call.path.segments.last() else { return };
        self.invoke(Invocation {
            name: self.context.names.name(&call.path),
            name_span: last.ident.span(),
            arguments: call.tokens.clone(),
            written: call.delimiter.span().join(),
        });
    }

    fn invoke(&mut self, call: Invocation) {
        if let Some(branches) = macros::branches(&call.name.last, &call.arguments) {
            for (condition, body) in branches {
                self.deeper(|walker| {
                    walker.require(&condition);
                    walker.statements(body);
                });
            }
        } else if &*call.name.last == "include" {
            let from = self.krate.sources.extent(call.name_span).file;
            if let Ok(path) = syn::parse2::<syn::LitStr>(call.arguments) {
                self.include(&path.value(), &from);
            }
        } else if !self.expand_builtin(&call) {
            self.context.names.note_uses(&call.arguments);
            let seen = Mentions::of(Some(&call.name.last), call.arguments.clone());
            if !self.try_to_expand(&call, &seen) {
                self.deferred.push(DeferredCall { call, seen, context: self.context.clone() });
            }
        }
    }

    fn asm_macro(&self, name: &Name) -> Option<AsmMacro> {
        AsmMacro::named(&self.krate.macros.original(name, &self.krate.scopes).last)
    }

    fn matters(&self, call: &Mentions) -> bool {
        self.krate.macros.matters(call, self.context.names.scope, &self.krate.scopes)
    }

    fn candidates(&self, name: &Name) -> Vec<Rc<Definition>> {
        self.krate.macros.candidates(name, self.krate.macros.now(), &self.krate.scopes)
    }

    /// Handles a call that can only be the compiler's own asm macro.
    fn expand_builtin(&mut self, call: &Invocation) -> bool {
        let kind = self.asm_macro(&call.name).filter(|_| self.candidates(&call.name).is_empty());
        kind.map(|kind| self.add_site(kind, call)).is_some()
    }

    /// Expands a call of the crate's own macro by each definition that can apply, if it matters.
    fn try_to_expand(&mut self, call: &Invocation, seen: &Mentions) -> bool {
        let builtin = self.asm_macro(&call.name);
        if builtin.is_none() && !self.matters(seen) {
            return false;
        }
        let candidates = self.candidates(&call.name);
        let mut untaken = self.context.condition.clone();
        for definition in &candidates {
            // Inside its own module, a macro's condition holds already.
            let condition = definition.condition.given(&untaken);
            let taken = untaken.and(&condition);
            if condition == Condition::ALWAYS || self.solver.is_possible(&taken) {
                self.deeper(|walker| {
                    walker.context.condition = taken;
                    walker.expand(definition, call, seen);
                });
            }
            untaken = untaken.and(&condition.not());
        }
        if let Some(kind) = builtin.filter(|_| untaken != Condition::NEVER) {
            self.deeper(|walker| {
                walker.context.condition = untaken;
                walker.add_site(kind, call);
            });
        }
        builtin.is_some() || !candidates.is_empty()
    }

    fn expand(&mut self, definition: &Definition, call: &Invocation, seen: &Mentions) {
        if self.budget.is_in_call {
            return self.expand_within_budget(definition, call, seen);
        }
        let (sites, deferred) = (self.sites.len(), self.deferred.len());
        let allowed = MAX_EXPANSION_TOKENS.min(self.budget.for_crate);
        self.budget =
            Budget { for_call: Fuel(allowed), exceeded: None, is_in_call: true, ..self.budget };
        self.cfg_branches =
            CfgBranches { entered_under: self.context.condition.clone(), ..CfgBranches::default() };
        self.expand_within_budget(definition, call, seen);
        self.budget.for_crate -= allowed - self.budget.for_call.0;
        self.budget.is_in_call = false;
        if let Some(why) = self.budget.exceeded.take() {
            self.sites.truncate(sites);
            self.deferred.truncate(deferred);
            self.add_failure(call, &why);
        }
    }

    fn expand_within_budget(
        &mut self,
        definition: &Definition,
        call: &Invocation,
        seen: &Mentions,
    ) {
        let name = self.krate.sources.extent(call.name_span);
        let outer = self.context.call.clone();
        let inner = Expansion::new(name, definition.extent.clone(), outer.clone());
        if let Err(why) = macros::check_depth(inner.depth) {
            self.budget.stop(why);
        }
        if self.budget.exceeded.is_some() {
            return;
        }
        definition.is_used.set(true);
        let fork = self.context.condition.given(&self.cfg_branches.entered_under);
        if fork != Condition::ALWAYS
            && (self.cfg_branches.is_covered(&fork, &inner)
                || !self.solver.is_possible(&self.context.condition))
        {
            return;
        }
        let entered_under =
            std::mem::replace(&mut self.cfg_branches.entered_under, self.context.condition.clone());
        self.cfg_branches.previous = None;
        match definition.rules.expand(&call.arguments, &mut self.budget.for_call) {
            Ok(tokens) => {
                self.context.call = Some(inner);
                self.shallow_statements(tokens);
                self.context.call = outer;
            }
            Err(why) if self.budget.for_call.0 == 0 => self.budget.stop(why),
            Err(why) if self.krate.macros.may_write_asm(seen) => self.add_failure(call, &why),
            Err(_) => {}
        }
        self.cfg_branches.entered_under = entered_under;
        self.cfg_branches.previous = Some(fork);
    }

    /// Walks tokens that should be items, statements or expressions.
    pub(super) fn statements(&mut self, tokens: TokenStream) {
        if check_nesting(&tokens).is_err() {
            self.unparsed(tokens);
        } else {
            self.shallow_statements(tokens);
        }
    }

    /// The same, for tokens whose nesting has been checked.
    fn shallow_statements(&mut self, tokens: TokenStream) {
        if let Ok(statements) = syn::Block::parse_within.parse2(tokens.clone()) {
            statements.iter().for_each(|statement| self.visit_stmt(statement));
        } else if let Ok(list) =
            Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated.parse2(tokens.clone())
        {
            list.iter().for_each(|expression| self.visit_expr(expression));
        } else {
            self.unparsed(tokens);
        }
    }

    /// Finds the macro calls in tokens that are not Rust as we know it.
    pub(super) fn unparsed(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        // Variables may be declared in there, out of sight.
        self.nested(|walker| {
            walker.context.names.locals = None;
            for (index, token) in tokens.iter().enumerate() {
                let TokenTree::Group(group) = token else { continue };
                match &tokens[..index] {
                    [.., name, bang] if is_punct(bang, '!') && is_name(name) => {
                        let (last, scope) = (name.to_string().into(), walker.context.names.scope);
                        walker.invoke(Invocation {
                            name: Name { last, qualifier: None, scope },
                            name_span: name.span(),
                            arguments: group.stream(),
                            written: group.span(),
                        });
                    }
                    _ => walker.unparsed(group.stream()),
                }
            }
        });
    }

    /// Expands the calls that had to wait, then the exported macros that the crate never calls.
    pub(super) fn finish_calls(&mut self) {
        self.resume_calls();
        for (definition, context) in std::mem::take(&mut self.exported) {
            for body in
                definition.rules.bodies().filter(|_| !definition.is_used.get()).collect::<Vec<_>>()
            {
                self.context = context.clone();
                self.context.is_for_other_crates = true;
                self.statements(body);
            }
        }
    }

    fn resume_calls(&mut self) {
        // Another crate's macro most likely wraps the code that it is given. That guess is made
        // only once no definition can turn up.
        let mut may_guess = false;
        for _ in 0..MAX_MACRO_DEPTH {
            let mut has_progressed = false;
            for deferred in std::mem::take(&mut self.deferred) {
                self.context = deferred.context.clone();
                if self.try_to_expand(&deferred.call, &deferred.seen) {
                    has_progressed = true;
                } else if may_guess && self.matters(&deferred.seen) {
                    self.foreign_macro(&deferred.call, &deferred.seen);
                    has_progressed = true;
                } else {
                    self.deferred.push(deferred);
                }
            }
            if may_guess && !has_progressed {
                break;
            }
            may_guess = !has_progressed;
        }
    }

    fn foreign_macro(&mut self, call: &Invocation, seen: &Mentions) {
        // These make data of their arguments.
        const QUOTING: [&str; 5] =
            ["parse_quote", "parse_quote_spanned", "quote", "quote_spanned", "stringify"];
        if &*call.name.last == "paste" {
            self.statements(macros::join_names(call.arguments.clone()));
        } else if !QUOTING.contains(&&*call.name.last) {
            if self.krate.macros.is_handed_asm(seen) {
                self.add_failure(call, &unexpandable("it is not a `macro_rules!` of this crate"));
            }
            self.statements(call.arguments.clone());
        }
    }

    fn add_site(&mut self, kind: AsmMacro, call: &Invocation) {
        let mut arguments = match kind {
            AsmMacro::Legacy => Err("`llvm_asm!` is not supported".to_owned()),
            _ => arguments::parse(call.arguments.clone())
                .map_err(|error| format!("cannot read the arguments: {error}")),
        };
        for argument in arguments.iter().flatten() {
            let ArgumentKind::Operand { operand, .. } = &argument.kind else { continue };
            self.nested(|walker| {
                walker.require(&argument.condition);
                match operand {
                    Operand::Label(block) => walker.visit_block(block),
                    Operand::Register { value, .. }
                        if walker.context.names.variable(value).is_some() => {}
                    Operand::Register { value, .. } => walker.visit_expr(value),
                    Operand::Const(_) | Operand::Sym(_) => {}
                }
            });
        }
        arguments.iter_mut().for_each(|arguments| self.mark_isolated(arguments));
        self.push_site(kind, call, arguments.map_err(SkipReason::Malformed));
    }

    fn mark_isolated(&self, arguments: &mut [Argument]) {
        let names = &self.context.names;
        let variables: Vec<_> =
            arguments.iter().filter_map(|it| names.variable(it.input()?)).collect();
        let is_repeated =
            |it: Rc<Local>| variables.iter().filter(|other| Rc::ptr_eq(other, &it)).count() > 1;
        for argument in arguments {
            argument.is_isolated = argument.input().is_some_and(|value| {
                names.is_isolated(value) && !names.variable(value).is_some_and(is_repeated)
            });
        }
    }

    fn add_failure(&mut self, call: &Invocation, why: &SkipReason) {
        let why = if self.context.is_for_other_crates {
            &unexpandable("its arguments come from another crate")
        } else {
            why
        };
        self.push_site(AsmMacro::Inline, call, Err(macros::cannot_expand(&call.name.last, why)));
    }

    fn push_site(
        &mut self,
        kind: AsmMacro,
        call: &Invocation,
        arguments: Result<Vec<Argument>, SkipReason>,
    ) {
        self.sites.push(AsmCall {
            kind,
            arguments,
            name: self.krate.sources.extent(call.name_span),
            written: self.krate.sources.extent(call.written),
            context: self.context.clone(),
            generation: self.krate.macros.now(),
        });
    }
}
