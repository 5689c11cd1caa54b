//! Evaluates a template argument: a string literal, or macros that end in one.

use std::path::Path;
use std::sync::Arc;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Expr, Lit};

use super::cfg::Condition;
use super::limits::{BYTES_PER_TOKEN, check_nesting};
use super::macros::{self, Fuel, unexpandable};
use super::source::{Expansion, Extent};
use super::text::Text;
use super::tokens::{flatten, is_punct};
use super::types::bare;
use super::walk::{AsmCall, CrateIndex};
use crate::block::SkipReason;

/// Writes the text of one site's templates.
pub(super) struct TemplateExpander<'e, 'a> {
    pub(super) krate: &'e mut CrateIndex<'a>,
    pub(super) site: &'e AsmCall,
    pub(super) holds: &'e mut dyn FnMut(&Condition) -> bool,
    pub(super) fuel: &'e mut Fuel,
}

impl TemplateExpander<'_, '_> {
    pub(super) fn append(&mut self, template: &Expr, text: &mut Text) -> Result<(), SkipReason> {
        self.expression(template, &self.site.context.call, 0, text)
    }

    fn expression(
        &mut self,
        expression: &Expr,
        call: &Option<Arc<Expansion>>,
        depth: usize,
        text: &mut Text,
    ) -> Result<(), SkipReason> {
        match bare(expression) {
            Expr::Lit(literal) => self.literal(&literal.lit, call, text)?,
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(minus), expr, .. })
                if let Expr::Lit(number) = bare(expr) =>
            {
                text.push("-", &self.krate.sources.extent(minus.span), call);
                self.literal(&number.lit, call, text)?;
            }
            Expr::Macro(inner) => self.call(&inner.mac, call, depth + 1, text)?,
            _ if self.site.context.is_for_other_crates => {
                return Err(unexpandable(
                    "the template comes from the macro's caller, in another crate",
                ));
            }
            _ => return Err(unexpandable("the template is not a string literal")),
        }
        self.fuel.spend(1)
    }

    fn literal(
        &mut self,
        literal: &Lit,
        call: &Option<Arc<Expansion>>,
        text: &mut Text,
    ) -> Result<(), SkipReason> {
        let extent = self.krate.sources.extent(literal.span());
        self.fuel.spend(extent.bytes.len() / BYTES_PER_TOKEN)?;
        let value = match literal {
            Lit::Str(_) => {
                text.push_string(&extent, call);
                return Ok(());
            }
            Lit::Int(number) => number.base10_digits().to_owned(),
            Lit::Float(number) => number.base10_digits().to_owned(),
            Lit::Char(character) => character.value().to_string(),
            Lit::Bool(truth) => truth.value.to_string(),
            _ => return Err(unexpandable("the template is not a string literal")),
        };
        text.push(&value, &extent, call);
        Ok(())
    }

    fn call(
        &mut self,
        inner: &syn::Macro,
        call: &Option<Arc<Expansion>>,
        depth: usize,
        text: &mut Text,
    ) -> Result<(), SkipReason> {
        let name = self.site.context.names.name(&inner.path);
        let within = |cause| macros::cannot_expand(&name.last, &cause);
        let fail = |why: &str| within(unexpandable(why));
        macros::check_depth(depth).map_err(within)?;
        let CrateIndex { macros, scopes, sources, .. } = &*self.krate;
        let span =
            inner.path.segments.last().map_or(inner.bang_token.span, |last| last.ident.span());
        let extent = sources.extent(span);
        let candidates = macros.candidates(&name, self.site.generation, scopes);
        if let Some(definition) =
            candidates.iter().find(|definition| (self.holds)(&definition.condition))
        {
            definition.is_used.set(true);
            let tokens = definition.rules.expand(&inner.tokens, self.fuel).map_err(within)?;
            let call = Some(Expansion::new(extent, definition.extent.clone(), call.clone()));
            return self.list(tokens, &call, depth, text);
        }
        let builtin = macros.original(&name, scopes).last;
        let outermost =
            call.as_deref().and_then(|it| it.chain().last()).map_or(&extent, |it| &it.name);
        match &*builtin {
            "concat" => return self.list(inner.tokens.clone(), call, depth, text),
            "stringify" => self.stringify(inner.tokens.clone(), call, text)?,
            "include_str" => {
                let mut path = Text::default();
                self.list(inner.tokens.clone(), call, depth, &mut path)?;
                let path = outermost.file.path.parent().unwrap_or(Path::new("")).join(path.value);
                let file = self.krate.sources.load(&path);
                let file = file.map_err(|error| fail(&format!("{}: {error}", path.display())))?;
                self.fuel.spend(file.text.len() / BYTES_PER_TOKEN).map_err(within)?;
                let whole = Extent { bytes: 0..file.text.len(), file };
                text.push_file(&whole);
            }
            "line" => text.push(&outermost.location().line.to_string(), &extent, call),
            "column" => text.push(&outermost.location().column.to_string(), &extent, call),
            "file" => text.push(&outermost.file.path.to_string_lossy(), &extent, call),
            "module_path" => {
                let environment = &self.krate.options.environment;
                let root = environment
                    .get("CARGO_PKG_NAME")
                    .ok_or_else(|| fail("the crate has no manifest"))?;
                text.push(&scopes.module_path(name.scope, &root.replace('-', "_")), &extent, call);
            }
            "cfg" => {
                let holds = (self.holds)(&Condition::parse_list(inner.tokens.clone()));
                text.push(&holds.to_string(), &extent, call);
            }
            "env" => {
                let variable =
                    syn::parse2::<syn::LitStr>(inner.tokens.clone()).map(|name| name.value());
                let value =
                    variable.ok().and_then(|name| self.krate.options.environment.get(&name));
                let value =
                    value.ok_or_else(|| fail("the variable is only known during the build"))?;
                text.push(value, &extent, call);
            }
            _ if let Some(branches) = macros::branches(&builtin, &inner.tokens) => {
                let taken = branches.into_iter().find(|(condition, _)| (self.holds)(condition));
                let (_, body) = taken.ok_or_else(|| fail("no branch applies"))?;
                return self.list(body, call, depth, text);
            }
            _ if candidates.is_empty() => {
                return Err(fail("it is not a `macro_rules!` of this crate"));
            }
            _ => return Err(fail("it is not defined in this configuration")),
        }
        Ok(())
    }

    /// Expressions between commas, joined.
    fn list(
        &mut self,
        tokens: TokenStream,
        call: &Option<Arc<Expansion>>,
        depth: usize,
        text: &mut Text,
    ) -> Result<(), SkipReason> {
        let mut tokens: Vec<_> = tokens.into_iter().collect();
        tokens.pop_if(|last| is_punct(last, ';'));
        let tokens = tokens.into_iter().collect();
        let list = check_nesting(&tokens)
            .and_then(|()| Punctuated::<Expr, syn::Token![,]>::parse_terminated.parse2(tokens))
            .map_err(|error| SkipReason::Malformed(format!("cannot read the template: {error}")))?;
        list.iter().try_for_each(|expression| self.expression(expression, call, depth, text))
    }

    /// Tokens that touch in the source touch in the text; between others is one space.
    fn stringify(
        &mut self,
        tokens: TokenStream,
        call: &Option<Arc<Expansion>>,
        text: &mut Text,
    ) -> Result<(), SkipReason> {
        let mut previous: Option<Extent> = None;
        for token in flatten(tokens) {
            self.fuel.spend(1)?;
            let extent = self.krate.sources.extent(token.span());
            let is_apart =
                previous.is_some_and(|previous| previous.bytes.end != extent.bytes.start);
            if is_apart && ![',', '.', ';'].into_iter().any(|tight| is_punct(&token, tight)) {
                text.push(" ", &extent, call);
            }
            if let TokenTree::Group(group) = &token {
                let (open, close) = match group.delimiter() {
                    Delimiter::Brace => ("{", "}"),
                    Delimiter::Bracket => ("[", "]"),
                    _ => ("(", ")"),
                };
                text.push(open, &self.krate.sources.extent(group.span_open()), call);
                self.stringify(group.stream(), call, text)?;
                text.push(close, &self.krate.sources.extent(group.span_close()), call);
            } else if macros::is_placeholder(&token) {
                return Err(unexpandable(
                    "the template comes from the macro's caller, in another crate",
                ));
            } else {
                text.push(&token.to_string(), &extent, call);
            }
            previous = Some(extent);
        }
        Ok(())
    }
}
