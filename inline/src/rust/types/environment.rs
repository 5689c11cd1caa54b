//! The local variables in scope.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use proc_macro2::{TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::{Expr, Pat};

use super::{TypeExpr, bare};
use crate::rust::cfg::Condition;
use crate::rust::scope::ScopeId;
use crate::rust::tokens::for_each_level;

/// Variables that are looked through for a name. One declared further back has an unknown type.
const MAX_LOCALS: usize = 512;

/// A variable or parameter.
pub(in crate::rust) struct Local {
    pub(super) name: String,
    pub(super) condition: Condition,
    pub(super) declared: TypeExpr,
    /// What a later use asks it to be.
    pub(super) expected: RefCell<TypeExpr>,
    /// Whether it is mutable and starts with a value.
    pub(in crate::rust) can_be_updated: bool,
    pub(super) is_mutable: bool,
    /// Whether anything names it, other than as a whole operand of asm.
    pub(in crate::rust) is_used: Cell<bool>,
    /// In a constant expression, its value.
    pub(super) value: Cell<Option<i128>>,
    /// How many loops enclose its declaration.
    loops: usize,
    pub(super) previous: Option<Rc<Local>>,
}

/// The names in scope at one point.
#[derive(Clone)]
pub(in crate::rust) struct Environment {
    pub(in crate::rust) scope: ScopeId,
    pub(in crate::rust) locals: Option<Rc<Local>>,
    /// How many loops and closures enclose this point.
    pub(in crate::rust) loops: usize,
}

pub(super) fn find_local(latest: Option<&Rc<Local>>, name: &str) -> Option<Rc<Local>> {
    let locals = std::iter::successors(latest, |local| local.previous.as_ref());
    locals.take(MAX_LOCALS).find(|local| local.name == name).cloned()
}

impl Environment {
    pub(in crate::rust) fn new(scope: ScopeId) -> Self {
        Self { scope, locals: None, loops: 0 }
    }

    /// A variable that is declared without a value counts as mutable.
    pub(in crate::rust) fn declare(
        &mut self,
        name: String,
        declared: TypeExpr,
        condition: &Condition,
        (is_mutable, has_value): (bool, bool),
    ) {
        let (condition, previous) = (condition.clone(), self.locals.take());
        let (expected, is_used, loops) = (RefCell::default(), Cell::new(false), self.loops);
        let (can_be_updated, is_mutable) = (is_mutable && has_value, is_mutable || !has_value);
        self.locals = Some(Rc::new(Local {
            name,
            condition,
            declared,
            expected,
            can_be_updated,
            is_mutable,
            is_used,
            value: Cell::new(None),
            loops,
            previous,
        }));
    }

    /// Declares the variables of a pattern that are whole values or tuple fields. Returns the
    /// parts of the pattern that are something else.
    pub(in crate::rust) fn bind<'p>(
        &mut self,
        pattern: &'p Pat,
        ty_expr: TypeExpr,
        condition: &Condition,
        has_value: bool,
    ) -> Vec<&'p Pat> {
        match pattern {
            Pat::Ident(variable) if variable.by_ref.is_none() && variable.subpat.is_none() => {
                let state = (variable.mutability.is_some(), has_value);
                self.declare(variable.ident.unraw().to_string(), ty_expr, condition, state);
                Vec::new()
            }
            Pat::Type(typed) => {
                let ty_expr = TypeExpr::Cast(self.of_type(&typed.ty).into(), ty_expr.into());
                self.bind(&typed.pat, ty_expr, condition, has_value)
            }
            Pat::Tuple(tuple) if !tuple.elems.iter().any(|part| matches!(part, Pat::Rest(_))) => {
                let whole = Rc::new(ty_expr);
                let field = |index: usize| TypeExpr::Field(whole.clone(), index.to_string().into());
                let parts = tuple.elems.iter().enumerate();
                parts
                    .flat_map(|(index, part)| self.bind(part, field(index), condition, has_value))
                    .collect()
            }
            other => vec![other],
        }
    }

    /// Declares a variable of a constant expression, if `pattern` is just one.
    pub(super) fn bind_constant(&mut self, pattern: &Pat, ty: TypeExpr, value: i128) -> Option<()> {
        let is_whole = self.bind(pattern, ty, &Condition::ALWAYS, true).is_empty();
        self.locals.as_ref().filter(|_| is_whole).map(|local| local.value.set(Some(value)))
    }

    /// The variable that `expression` is.
    pub(in crate::rust) fn variable(&self, expression: &Expr) -> Option<Rc<Local>> {
        let Expr::Path(path) = bare(expression) else { return None };
        find_local(self.locals.as_ref(), &path.path.get_ident()?.unraw().to_string())
    }

    /// Notes that `expression` is used where the written type `ty_expr` is wanted.
    pub(in crate::rust) fn expect(&self, expression: &Expr, ty_expr: &TypeExpr) {
        match (bare(expression), ty_expr) {
            (Expr::Tuple(tuple), TypeExpr::Tuple(types)) => {
                tuple
                    .elems
                    .iter()
                    .zip(types.iter())
                    .for_each(|(part, ty_expr)| self.expect(part, ty_expr));
            }
            (_, TypeExpr::Unknown) => {}
            _ => {
                drop(self.variable(expression).map(|local| local.expected.replace(ty_expr.clone())))
            }
        }
    }

    /// Notes a use of each variable that the arguments of a macro may name.
    pub(in crate::rust) fn note_uses(&self, tokens: &TokenStream) {
        if self.locals.is_some() {
            for_each_level(tokens.clone(), |level| {
                let names = level.iter().filter(|token| matches!(token, TokenTree::Ident(_)));
                let locals =
                    names.filter_map(|name| find_local(self.locals.as_ref(), &name.to_string()));
                locals.for_each(|local| local.is_used.set(true));
            });
        }
    }

    /// Whether `expression` has just come from a volatile read, and nothing has seen its value.
    pub(in crate::rust) fn is_isolated(&self, expression: &Expr) -> bool {
        match self.variable(expression) {
            Some(local) => {
                !local.is_used.get()
                    && local.loops == self.loops
                    && local.declared.is_volatile_read()
            }
            None => self.of_value(expression).is_volatile_read(),
        }
    }
}

impl TypeExpr {
    fn is_volatile_read(&self) -> bool {
        match self {
            Self::Cast(_, value) => value.is_volatile_read(),
            Self::Method(_, name) => &**name == "read_volatile",
            Self::Returned(name) => &*name.last == "read_volatile",
            _ => false,
        }
    }
}
