//! Modules and blocks, and the names declared in them.
//!
//! This is a sketch of name resolution, not rustc's: where it cannot tell which declaration a path
//! means, it gives several, and the caller treats the answer as unknown.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use syn::ext::IdentExt;

use super::cfg::Condition;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ScopeId(usize);

#[derive(Debug)]
struct Scope {
    parent: Option<ScopeId>,
    kind: ScopeKind,
    /// Where macros defined here belong: further out, under `#[macro_use]`.
    macro_home: ScopeId,
}

#[derive(Debug)]
pub(super) enum ScopeKind {
    Module(String),
    /// An `impl` or trait, by the name of its type.
    Type(String),
    Block,
}

/// A path as it was written, and where.
#[derive(Clone, Debug)]
pub(super) struct Name {
    pub(super) last: Rc<str>,
    /// The segment before the last.
    pub(super) qualifier: Option<Rc<str>>,
    pub(super) scope: ScopeId,
}

impl Name {
    pub(super) fn new(path: &syn::Path, scope: ScopeId) -> Self {
        let mut names =
            path.segments.iter().rev().map(|part| part.ident.unraw().to_string().into());
        Self { last: names.next().unwrap_or_default(), qualifier: names.next(), scope }
    }
}

/// When a `use` is compiled, and what it names.
type Import = (Condition, Name);

/// The tree of scopes, with what `use` brings into each.
#[derive(Debug)]
pub(super) struct Scopes {
    scopes: Vec<Scope>,
    imports: FxHashMap<(ScopeId, Rc<str>), Vec<Import>>,
}

impl Scopes {
    pub(super) const ROOT: ScopeId = ScopeId(0);

    pub(super) fn new() -> Self {
        let kind = ScopeKind::Module("crate".into());
        let root = Scope { parent: None, kind, macro_home: Self::ROOT };
        Self { scopes: vec![root], imports: FxHashMap::default() }
    }

    pub(super) fn add(&mut self, parent: ScopeId, kind: ScopeKind) -> ScopeId {
        let id = ScopeId(self.scopes.len());
        self.scopes.push(Scope { parent: Some(parent), kind, macro_home: id });
        id
    }

    /// `#[macro_use]`.
    pub(super) fn leak_macros(&mut self, module: ScopeId) {
        if let Some(parent) = self.scopes[module.0].parent {
            self.scopes[module.0].macro_home = self.macro_home(parent);
        }
    }

    pub(super) fn macro_home(&self, scope: ScopeId) -> ScopeId {
        self.scopes[scope.0].macro_home
    }

    pub(super) fn kind(&self, scope: ScopeId) -> &ScopeKind {
        &self.scopes[scope.0].kind
    }

    /// `scope` and those around it.
    pub(super) fn outwards(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |scope| self.scopes[scope.0].parent)
    }

    /// The path of the module around `scope`, in the crate called `root`.
    pub(super) fn module_path(&self, scope: ScopeId, root: &str) -> String {
        let modules = self.outwards(scope).filter_map(|scope| match self.kind(scope) {
            _ if scope == Self::ROOT => Some(root),
            ScopeKind::Module(name) => Some(name),
            _ => None,
        });
        let mut names: Vec<_> = modules.collect();
        names.reverse();
        names.join("::")
    }

    /// What `Self` stands for.
    pub(super) fn self_type(&self, scope: ScopeId) -> Option<&str> {
        self.outwards(scope).find_map(|scope| match self.kind(scope) {
            ScopeKind::Type(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// `use original as alias`.
    pub(super) fn import(&mut self, alias: &str, original: Name, condition: Condition) {
        self.imports.entry((original.scope, alias.into())).or_default().push((condition, original));
    }

    pub(super) fn imports(&self, scope: ScopeId, alias: &Rc<str>) -> &[Import] {
        self.imports.get(&(scope, alias.clone())).map_or(&[], Vec::as_slice)
    }

    pub(super) fn is_named(&self, scope: ScopeId, wanted: &str) -> bool {
        matches!(self.kind(scope), ScopeKind::Module(name) | ScopeKind::Type(name) if name == wanted)
    }
}

/// One declaration of a name.
#[derive(Debug)]
pub(super) struct Declared<T> {
    pub(super) scope: ScopeId,
    pub(super) condition: Condition,
    pub(super) value: T,
}

/// The declarations of one namespace.
#[derive(Debug)]
pub(super) struct Namespace<T>(FxHashMap<Rc<str>, Vec<Declared<T>>>);

impl<T> Default for Namespace<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T> Namespace<T> {
    /// Declarations of one name that are looked through. Past it, the name is unknown.
    const MAX_NAMESAKES: usize = 256;

    pub(super) fn declare(&mut self, name: &str, declared: Declared<T>) {
        self.0.entry(name.into()).or_default().push(declared);
    }

    /// The declaration that `name` means where `holds` tells what is compiled, if that is certain.
    pub(super) fn find(
        &self,
        name: &Name,
        scopes: &Scopes,
        holds: &dyn Fn(&Condition) -> bool,
    ) -> Option<&Declared<T>> {
        let named = |name: &Name| {
            let all = self.0.get(&name.last).filter(|all| all.len() <= Self::MAX_NAMESAKES);
            all.into_iter().flatten().filter(|declared| holds(&declared.condition))
        };
        let is_item =
            |declared: &&Declared<T>| matches!(scopes.kind(declared.scope), ScopeKind::Module(_));
        let by_path = |name: &Name| match name.qualifier.as_deref() {
            None | Some("crate" | "self" | "super") => only(named(name).filter(is_item)),
            Some(qualifier) => {
                let own =
                    if qualifier == "Self" { scopes.self_type(name.scope)? } else { qualifier };
                only(named(name).filter(|declared| scopes.is_named(declared.scope, own)))
            }
        };
        if name.qualifier.is_some() {
            return by_path(name);
        }
        for scope in scopes.outwards(name.scope) {
            if matches!(scopes.kind(scope), ScopeKind::Type(_)) {
                continue;
            } else if let Some(declared) = named(name).find(|declared| declared.scope == scope) {
                return Some(declared);
            } else if let Some((_, original)) =
                scopes.imports(scope, &name.last).iter().find(|(condition, _)| holds(condition))
            {
                return by_path(original);
            } else if matches!(scopes.kind(scope), ScopeKind::Module(_)) {
                break;
            }
        }
        // It came in by a glob.
        by_path(name)
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
