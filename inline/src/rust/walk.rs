//! Walks a crate's syntax, through its modules and macros, and collects the calls of asm macros.

mod calls;
mod definitions;
mod items;
mod modules;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{Expr, Stmt};

use super::arguments::{Argument, AsmMacro};
use super::cfg::{Attributes, Condition, Solver};
use super::limits::MAX_SYNTAX_DEPTH;
use super::macros::{Definition, Generation, MacroTable};
use super::origin::Symbols;
use super::scope::{ScopeKind, Scopes};
use super::signatures::ForeignFunction;
use super::source::{Expansion, Extent, File, Sources};
use super::types::{Environment, Items, Prototype, TypeExpr};
use super::{Error, Options};
use crate::block::{Function, SkipReason};
use calls::{Budget, CfgBranches, DeferredCall};
use modules::Folders;

/// What surrounds a piece of code.
#[derive(Clone)]
pub(super) struct Context {
    pub(super) condition: Condition,
    pub(super) names: Environment,
    pub(super) function: Rc<EnclosingFunction>,
    /// The macro call that wrote it.
    pub(super) call: Option<Arc<Expansion>>,
    /// Whether it is the body of an exported macro, whose arguments only other crates know.
    pub(super) is_for_other_crates: bool,
    /// Whether it is inside an `if`, whose condition may be a constant.
    pub(super) is_in_branch: bool,
    folders: Rc<Folders>,
}

/// The function around a piece of code.
#[derive(Default)]
pub(super) struct EnclosingFunction {
    /// How many sites come before it, which tells it from the other functions that have any.
    pub(super) first_site: usize,
    pub(super) facts: Function,
    pub(super) is_naked: bool,
    /// Whether it names `fence` or `compiler_fence`.
    pub(super) has_fence: Cell<bool>,
    /// That of a naked one.
    pub(super) prototype: Option<Prototype>,
    /// Whether it is `#[inline]` or generic, and so compiled only where it is called.
    pub(super) is_emitted_on_use: bool,
    /// What `#[instruction_set]` says.
    pub(super) is_thumb: Option<bool>,
    result: TypeExpr,
}

/// One call of an asm macro, after the macros around it are expanded.
pub(super) struct AsmCall {
    pub(super) kind: AsmMacro,
    /// The arguments, or why there are none to be had.
    pub(super) arguments: Result<Vec<Argument>, SkipReason>,
    /// The macro's name.
    pub(super) name: Extent,
    /// The arguments in the source, with their brackets.
    pub(super) written: Extent,
    pub(super) context: Context,
    pub(super) generation: Generation,
}

/// What a walk learns of a crate.
pub(super) struct CrateIndex<'a> {
    pub(super) options: &'a Options<'a>,
    pub(super) sources: Sources<'a>,
    pub(super) scopes: Scopes,
    pub(super) macros: MacroTable,
    pub(super) items: Items,
    pub(super) symbols: Symbols,
    pub(super) foreign: Vec<ForeignFunction>,
    /// The bodies of the `#[macro_export]` macros that hold asm.
    pub(super) exported: Vec<Extent>,
    pub(super) errors: Vec<Error>,
}

pub(super) struct Walker<'a, 's> {
    krate: CrateIndex<'a>,
    sites: Vec<AsmCall>,
    solver: &'s Solver<'a>,
    context: Context,
    deferred: Vec<DeferredCall>,
    /// The `#[macro_export]` macros, and where they are defined.
    exported: Vec<(Rc<Definition>, Context)>,
    budget: Budget,
    cfg_branches: CfgBranches,
    file_uses: FxHashMap<*const File, usize>,
    /// The expressions whose value the current function returns.
    results: Vec<*const Expr>,
    depth: usize,
}

impl<'a, 's> Walker<'a, 's> {
    /// Walks the crate whose root is `root`.
    pub(super) fn run(
        options: &'a Options<'a>,
        solver: &'s Solver<'a>,
        root: &std::path::Path,
    ) -> (CrateIndex<'a>, Vec<AsmCall>) {
        let krate = CrateIndex {
            options,
            sources: Sources::new(options.read, root),
            scopes: Scopes::new(),
            macros: MacroTable::default(),
            items: Items::default(),
            symbols: Symbols::default(),
            foreign: Vec::new(),
            exported: Vec::new(),
            errors: Vec::new(),
        };
        let context = Context {
            condition: Condition::ALWAYS,
            names: Environment::new(Scopes::ROOT),
            function: Rc::default(),
            call: None,
            is_for_other_crates: false,
            is_in_branch: false,
            folders: Rc::default(),
        };
        let mut walker = Self {
            krate,
            sites: Vec::new(),
            solver,
            context,
            deferred: Vec::new(),
            exported: Vec::new(),
            budget: Budget::default(),
            cfg_branches: CfgBranches::default(),
            file_uses: FxHashMap::default(),
            results: Vec::new(),
            depth: 0,
        };
        walker.root(root);
        walker.finish_calls();
        (walker.krate, walker.sites)
    }

    /// Runs `walk`, and undoes what it does to the context.
    fn nested(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = self.context.clone();
        self.deeper(walk);
        self.context = outer;
    }

    /// Runs `walk`, and undoes what attributes do to the condition. Variables stay declared.
    fn deeper(&mut self, walk: impl FnOnce(&mut Self)) {
        let condition = self.context.condition.clone();
        self.depth += 1;
        if self.depth < MAX_SYNTAX_DEPTH {
            walk(self);
        } else {
            self.budget.stop(SkipReason::Limit(format!(
                "syntax nests deeper than the limit of {MAX_SYNTAX_DEPTH}"
            )));
        }
        self.depth -= 1;
        self.context.condition = condition;
    }

    fn require(&mut self, condition: &Condition) {
        self.context.condition = self.context.condition.and(condition);
    }

    /// Reads the attributes of what is entered next, and heeds their `cfg`.
    fn attributes(&mut self, attributes: &[syn::Attribute]) -> Attributes {
        let attributes = Attributes::of(attributes);
        self.require(&attributes.condition);
        attributes
    }

    fn enter(&mut self, kind: ScopeKind) {
        self.context.names.scope = self.krate.scopes.add(self.context.names.scope, kind);
    }

    fn bind(&mut self, pattern: &syn::Pat, ty_expr: TypeExpr, has_value: bool) {
        let Context { names, condition, .. } = &mut self.context;
        for other in names.bind(pattern, ty_expr, condition, has_value) {
            self.visit_pat(other);
        }
    }
}

impl Visit<'_> for Walker<'_, '_> {
    /// syn visits a node's attributes before the rest of it.
    fn visit_attribute(&mut self, attribute: &syn::Attribute) {
        self.attributes(std::slice::from_ref(attribute));
    }

    fn visit_item(&mut self, item: &syn::Item) {
        self.nested(|walker| walker.item(item));
    }

    fn visit_impl_item(&mut self, item: &syn::ImplItem) {
        self.nested(|walker| walker.impl_item(item));
    }

    fn visit_trait_item(&mut self, item: &syn::TraitItem) {
        self.nested(|walker| match item {
            syn::TraitItem::Fn(function) => {
                walker.function(&function.attrs, &function.sig, function.default.as_ref());
            }
            other => visit::visit_trait_item(walker, other),
        });
    }

    fn visit_block(&mut self, block: &syn::Block) {
        self.nested(|walker| {
            walker.enter(ScopeKind::Block);
            visit::visit_block(walker, block);
        });
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        self.deeper(|walker| visit::visit_stmt(walker, statement));
    }

    fn visit_local(&mut self, local: &syn::Local) {
        self.attributes(&local.attrs);
        let Some(init) = &local.init else {
            return self.bind(&local.pat, TypeExpr::Unknown, false);
        };
        self.visit_local_init(init);
        let names = &self.context.names;
        if let syn::Pat::Type(typed) = &local.pat {
            names.expect(&init.expr, &names.of_type(&typed.ty));
        }
        self.bind(&local.pat, names.of_value(&init.expr), true);
    }

    fn visit_pat_ident(&mut self, variable: &syn::PatIdent) {
        let Context { names, condition, .. } = &mut self.context;
        names.declare(
            variable.ident.unraw().to_string(),
            TypeExpr::Unknown,
            condition,
            (false, false),
        );
        visit::visit_pat_ident(self, variable);
    }

    fn visit_expr(&mut self, expression: &Expr) {
        let returned = match expression {
            Expr::Return(exit) => exit.expr.as_deref(),
            _ => self.results.contains(&std::ptr::from_ref(expression)).then_some(expression),
        };
        if let Some(value) = returned {
            self.context.names.expect(value, &self.context.function.result);
        }
        if let Expr::Path(syn::ExprPath { path, .. }) = expression
            && path
                .segments
                .last()
                .is_some_and(|it| it.ident == "fence" || it.ident == "compiler_fence")
        {
            self.context.function.has_fence.set(true);
        }
        if let Some(local) = self.context.names.variable(expression) {
            local.is_used.set(true);
        }
        match expression {
            Expr::Closure(closure) => self.nested(|walker| {
                walker.context.names.loops += 1;
                walker.attributes(&closure.attrs);
                walker.context.function = Rc::default();
                closure.inputs.iter().for_each(|input| walker.bind(input, TypeExpr::Unknown, true));
                walker.visit_expr(&closure.body);
            }),
            Expr::ForLoop(_) | Expr::If(_) | Expr::Loop(_) | Expr::While(_) => {
                self.nested(|walker| {
                    let is_if = matches!(expression, Expr::If(_));
                    walker.context.names.loops += usize::from(!is_if);
                    walker.context.is_in_branch |= is_if;
                    visit::visit_expr(walker, expression);
                })
            }
            _ => self.deeper(|walker| visit::visit_expr(walker, expression)),
        }
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        self.nested(|walker| visit::visit_arm(walker, arm));
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        self.deeper(|walker| visit::visit_field_value(walker, field));
    }

    /// A field's `cfg` must not leak to the rest of the pattern's statement.
    fn visit_field_pat(&mut self, field: &syn::FieldPat) {
        self.deeper(|walker| visit::visit_field_pat(walker, field));
    }

    /// Types hold no asm.
    fn visit_type(&mut self, _: &syn::Type) {}

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.call(call);
    }
}
