//! Items: what they declare, and the code inside them.

use std::rc::Rc;

use proc_macro2::Ident;
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{Expr, FnArg, Item, Stmt, UseTree};

use super::{EnclosingFunction, Walker};
use crate::block::{self, ItemKind, Linkage};
use crate::rust::cfg::Attributes;
use crate::rust::limits::MAX_CONST_STATEMENTS;
use crate::rust::scope::{Declared, Name, ScopeKind};
use crate::rust::tokens::{is_word, string_value};
use crate::rust::types::{TypeExpr, TypeItem, ValueItem, borrow, convention};

/// Attributes that leave an item's symbol alone. Any other may be a macro that exports it.
const INERT: &[&str] = &[
    "allow",
    "cold",
    "deny",
    "deprecated",
    "doc",
    "expect",
    "inline",
    "link_section",
    "must_use",
    "naked",
    "target_feature",
    "thread_local",
    "track_caller",
    "used",
    "warn",
];

impl Walker<'_, '_> {
    pub(super) fn item(&mut self, item: &Item) {
        match item {
            Item::Fn(function) => {
                self.function(&function.attrs, &function.sig, Some(&function.block))
            }
            Item::Mod(module) => self.module(module),
            Item::Macro(item) if let Some(name) = &item.ident => self.define_macro(name, item),
            Item::Use(import) => {
                self.attributes(&import.attrs);
                self.import(&import.tree, None);
            }
            Item::Const(item) => self.constant(&item.attrs, &item.ident, &item.ty, &item.expr),
            Item::Static(item) => {
                let attributes = self.attributes(&item.attrs);
                let is_mutable = !matches!(item.mutability, syn::StaticMutability::None);
                let ty = self.context.names.of_type(&item.ty);
                self.declare_value(&item.ident, ValueItem::Static { ty, is_mutable });
                self.declare_symbol(&item.ident, ItemKind::Variable, None, Some(&attributes));
                self.visit_expr(&item.expr);
            }
            Item::Type(alias) => {
                self.attributes(&alias.attrs);
                self.declare_type(
                    &alias.ident,
                    TypeItem::Alias(self.context.names.of_type(&alias.ty)),
                );
            }
            Item::Struct(item) => self.record(&item.attrs, &item.ident, item.fields.iter(), false),
            Item::Union(item) => {
                self.record(&item.attrs, &item.ident, item.fields.named.iter(), true)
            }
            Item::Enum(item) => self.enumeration(item),
            Item::Impl(item) => {
                self.attributes(&item.attrs);
                let name = match self.context.names.of_type(&item.self_ty) {
                    TypeExpr::Named(name) => name.last.to_string(),
                    _ => String::new(),
                };
                self.enter(ScopeKind::Type(name));
                self.declare_generics(&item.generics);
                item.items.iter().for_each(|item| self.visit_impl_item(item));
            }
            Item::Trait(item) => {
                self.enter(ScopeKind::Type(String::new()));
                self.declare_generics(&item.generics);
                visit::visit_item_trait(self, item);
            }
            Item::ForeignMod(block) => {
                self.attributes(&block.attrs);
                let convention = convention(Some(&block.abi));
                for item in &block.items {
                    self.nested(|walker| walker.foreign_item(item, &convention));
                }
            }
            Item::Macro(_) => visit::visit_item(self, item),
            // syn passes over unstable syntax, such as macros 2.0.
            Item::Verbatim(tokens) => self.unparsed(tokens.clone()),
            _ => {}
        }
    }

    pub(super) fn impl_item(&mut self, item: &syn::ImplItem) {
        match item {
            syn::ImplItem::Fn(function) => {
                self.function(&function.attrs, &function.sig, Some(&function.block))
            }
            syn::ImplItem::Const(item) => {
                self.constant(&item.attrs, &item.ident, &item.ty, &item.expr)
            }
            other => visit::visit_impl_item(self, other),
        }
    }

    fn foreign_item(&mut self, item: &syn::ForeignItem, convention: &Rc<str>) {
        let names = &self.context.names;
        let (attributes, name, value, kind) = match item {
            syn::ForeignItem::Fn(function) => {
                let prototype = || names.prototype(&function.sig, convention.clone());
                self.krate.declare_foreign(function, &self.context.condition, prototype);
                let value = ValueItem::Function {
                    result: names.of_result(&function.sig.output),
                    convention: Some(convention.clone()),
                    definition: None,
                };
                (&function.attrs, &function.sig.ident, value, ItemKind::ForeignFunction)
            }
            syn::ForeignItem::Static(item) => (
                &item.attrs,
                &item.ident,
                ValueItem::ForeignStatic(names.of_type(&item.ty)),
                ItemKind::Variable,
            ),
            _ => return,
        };
        self.attributes(attributes);
        self.declare_value(name, value);
        let convention = Some(&**convention).filter(|_| kind == ItemKind::ForeignFunction);
        self.declare_symbol(name, kind, convention, None);
    }

    pub(super) fn function(
        &mut self,
        attributes: &[syn::Attribute],
        signature: &syn::Signature,
        body: Option<&syn::Block>,
    ) {
        let attributes = self.attributes(attributes);
        let names = &self.context.names;
        let mut function = describe(&attributes, signature, names.of_result(&signature.output));
        let prototype = || names.prototype(signature, convention(signature.abi.as_ref()));
        function.prototype = function.is_naked.then(prototype);
        let is_evaluated = signature.constness.is_some() && signature.generics.params.is_empty();
        let short = body.filter(|body| is_evaluated && body.stmts.len() <= MAX_CONST_STATEMENTS);
        let definition = short.map(|body| Box::new((signature.clone(), body.clone())));
        let convention = (!function.is_naked).then(|| convention(signature.abi.as_ref()));
        let item = ValueItem::Function {
            result: function.result.clone(),
            convention: convention.clone(),
            definition,
        };
        self.declare_value(&signature.ident, item);
        let is_method =
            matches!(self.krate.scopes.kind(self.context.names.scope), ScopeKind::Type(_));
        if !is_method {
            self.context.names.locals = None;
            let kind =
                if function.is_naked { ItemKind::ForeignFunction } else { ItemKind::Function };
            self.declare_symbol(&signature.ident, kind, convention.as_deref(), Some(&attributes));
        }
        let Some(body) = body else { return };
        self.context.function =
            Rc::new(EnclosingFunction { first_site: self.sites.len(), ..function });
        self.declare_generics(&signature.generics);
        for input in &signature.inputs {
            self.deeper(|walker| walker.parameter(input));
        }
        let mut results = Vec::new();
        find_results(body, &mut results);
        let outer = std::mem::replace(&mut self.results, results);
        self.visit_block(body);
        self.results = outer;
    }

    fn parameter(&mut self, input: &FnArg) {
        let names = &mut self.context.names;
        match input {
            FnArg::Typed(typed) => {
                let ty_expr = names.of_type(&typed.ty);
                self.attributes(&typed.attrs);
                self.bind(&typed.pat, ty_expr, true);
            }
            FnArg::Receiver(receiver) => {
                let ty_expr = match &receiver.kind {
                    syn::ReceiverKind::Value => names.named("Self"),
                    syn::ReceiverKind::Reference(.., mutability) => {
                        TypeExpr::Pointer(names.named("Self").into(), borrow(mutability.is_some()))
                    }
                    _ => TypeExpr::Unknown,
                };
                names.declare("self".into(), ty_expr, &self.context.condition, (false, true));
            }
        }
    }

    /// Generic constants hide the crate's constants of the same name.
    fn declare_generics(&mut self, generics: &syn::Generics) {
        for constant in generics.const_params() {
            let names = &mut self.context.names;
            let ty_expr = names.of_type(&constant.ty);
            names.declare(
                constant.ident.to_string(),
                ty_expr,
                &self.context.condition,
                (false, true),
            );
        }
    }

    fn constant(
        &mut self,
        attributes: &[syn::Attribute],
        name: &Ident,
        ty: &syn::Type,
        value: &Expr,
    ) {
        self.attributes(attributes);
        let ty_expr = self.context.names.of_type(ty);
        // Tables are large, and never an operand's value.
        let item = match ty_expr {
            TypeExpr::Named(_) => ValueItem::Constant(ty_expr, Box::new(value.clone())),
            _ => ValueItem::Static { ty: ty_expr, is_mutable: false },
        };
        self.declare_value(name, item);
        self.visit_expr(value);
    }

    fn import(&mut self, tree: &UseTree, qualifier: Option<&Ident>) {
        let (original, alias) = match tree {
            UseTree::Path(path) => return self.import(&path.tree, Some(&path.ident)),
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.import(tree, qualifier));
            }
            UseTree::Name(name) => (&name.ident, &name.ident),
            UseTree::Rename(rename) => (&rename.ident, &rename.rename),
            _ => return,
        };
        let text = |name: &Ident| Rc::from(name.unraw().to_string());
        let original = Name {
            last: text(original),
            qualifier: qualifier.map(text),
            scope: self.context.names.scope,
        };
        self.krate.macros.import(&text(alias), &original, &self.krate.scopes);
        self.krate.scopes.import(&text(alias), original, self.context.condition.clone());
    }

    fn declared<T>(&self, value: T) -> Declared<T> {
        Declared {
            scope: self.context.names.scope,
            condition: self.context.condition.clone(),
            value,
        }
    }

    pub(super) fn declare_type(&mut self, name: &Ident, item: TypeItem) {
        let declared = self.declared(item);
        self.krate.items.types.declare(&name.unraw().to_string(), declared);
    }

    pub(super) fn declare_value(&mut self, name: &Ident, item: ValueItem) {
        let declared = self.declared(item);
        self.krate.items.values.declare(&name.unraw().to_string(), declared);
    }

    /// Records what the linker will call an item. One without `attributes` is foreign.
    fn declare_symbol(
        &mut self,
        name: &Ident,
        kind: ItemKind,
        convention: Option<&str>,
        attributes: Option<&Attributes>,
    ) {
        let text = name.unraw().to_string();
        let exported: Vec<_> = attributes
            .iter()
            .flat_map(|all| all.values("export_name"))
            .map(|(_, name)| name)
            .collect();
        let is_mangled = attributes
            .is_some_and(|all| text != "main" && (!exported.is_empty() || all.are_among(INERT)));
        let extent = self.krate.sources.extent(name.span());
        let item = |linkage| block::Item {
            kind,
            linkage,
            convention: convention.map(String::from),
            location: extent.location(),
        };
        for name in exported {
            self.krate.symbols.add(name, item(Linkage::Stable));
        }
        self.krate
            .symbols
            .add(text, item(if is_mangled { Linkage::Mangled } else { Linkage::Stable }));
    }
}

fn describe(
    attributes: &Attributes,
    signature: &syn::Signature,
    result: TypeExpr,
) -> EnclosingFunction {
    let mentions = |name, word| attributes.arguments(name).any(|token| is_word(&token, word));
    let features = attributes.arguments("target_feature").filter_map(|token| string_value(&token));
    let facts = block::Function {
        abi: Some(convention(signature.abi.as_ref()).to_string()).filter(|abi| abi != "C"),
        never_returns: matches!(&signature.output, syn::ReturnType::Type(_, ty) if matches!(**ty, syn::Type::Never(_))),
        is_inline: false,
        has_fence: false,
        never_inlined: mentions("inline", "never") || signature.ident == "main",
        features: features
            .flat_map(|list| list.split(',').map(str::to_owned).collect::<Vec<_>>())
            .collect(),
        signature: None,
    };
    let is_thumb = attributes.has("instruction_set").then(|| mentions("instruction_set", "t32"));
    EnclosingFunction {
        facts,
        is_naked: attributes.has("naked"),
        is_emitted_on_use: attributes.has("inline") && !mentions("inline", "never")
            || !signature.generics.params.is_empty(),
        is_thumb,
        result,
        ..Default::default()
    }
}

/// The expressions whose value is the value of `block`.
fn find_results(block: &syn::Block, results: &mut Vec<*const Expr>) {
    match block.stmts.last() {
        Some(Stmt::Expr(Expr::Block(inner), None)) => find_results(&inner.block, results),
        Some(Stmt::Expr(Expr::Unsafe(inner), None)) => find_results(&inner.block, results),
        Some(Stmt::Expr(value, None)) => results.push(value),
        _ => {}
    }
}
