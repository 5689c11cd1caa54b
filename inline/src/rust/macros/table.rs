//! Which definition a macro's name means, and which macros are worth expanding.

use std::cell::Cell;
use std::rc::Rc;

use proc_macro2::{TokenStream, TokenTree};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Rules;
use crate::rust::arguments::AsmMacro;
use crate::rust::cfg::Condition;
use crate::rust::scope::{Name, ScopeId, ScopeKind, Scopes};
use crate::rust::source::Extent;
use crate::rust::tokens::{for_each_level, is_punct, is_word};

/// One `macro_rules!`.
#[derive(Debug)]
pub(in crate::rust) struct Definition {
    pub(in crate::rust) rules: Rules,
    pub(in crate::rust) condition: Condition,
    /// Its rules in the source.
    pub(in crate::rust) extent: Extent,
    pub(in crate::rust) is_used: Cell<bool>,
}

/// How many macros had been defined at some point. Code sees only those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::rust) struct Generation(usize);

/// The definitions of one name, in order, each with a fact about it.
type Definitions<T> = Vec<(T, Rc<Definition>)>;

/// The macros of a crate.
#[derive(Debug, Default)]
pub(in crate::rust) struct MacroTable {
    textual: FxHashMap<(ScopeId, Rc<str>), Definitions<Generation>>,
    /// Those that `#[macro_export]` or `use` has made items, with the module that they are in.
    by_path: FxHashMap<Rc<str>, Definitions<ScopeId>>,
    /// `use original as alias`, for modules that get the alias by a glob or a path.
    aliases: FxHashMap<Rc<str>, Rc<str>>,
    count: usize,
    writes_asm: Propagation,
    matters: Propagation,
    /// The macros defined in blocks. Their names are common words, so nothing propagates from them.
    local: FxHashSet<String>,
}

/// A property that passes from a macro to each macro that mentions it.
#[derive(Debug, Default)]
struct Propagation {
    have_it: FxHashSet<String>,
    mentioned_by: FxHashMap<String, Vec<String>>,
}

impl Propagation {
    fn define(&mut self, name: &str, has_it: bool, mentions: &FxHashSet<String>) {
        if !has_it && mentions.is_disjoint(&self.have_it) {
            for word in mentions {
                self.mentioned_by.entry(word.clone()).or_default().push(name.to_owned());
            }
            return;
        }
        let mut pending = vec![name.to_owned()];
        while let Some(name) = pending.pop() {
            pending.extend(self.mentioned_by.remove(&name).unwrap_or_default());
            self.have_it.insert(name);
        }
    }
}

/// The macros and items that some tokens mention, before they are expanded.
#[derive(Debug, Default)]
pub(in crate::rust) struct Mentions {
    has_asm: bool,
    /// `mod name;`, `macro_rules!` or `include!`.
    has_structure: bool,
    /// Nothing but names and commas.
    is_list_of_names: bool,
    /// The macros that are called.
    calls: FxHashSet<String>,
    /// Those, and the names that may be macros handed to another.
    mentions: FxHashSet<String>,
}

impl Mentions {
    pub(in crate::rust) fn has_asm(&self) -> bool {
        self.has_asm
    }

    pub(in crate::rust) fn of(name: Option<&str>, tokens: TokenStream) -> Self {
        let is_list_of_names = tokens
            .clone()
            .into_iter()
            .all(|token| matches!(token, TokenTree::Ident(_)) || is_punct(&token, ','));
        let mut seen = Self { is_list_of_names, ..Self::default() };
        seen.calls.extend(name.map(str::to_owned));
        for_each_level(tokens, |level| {
            for (index, token) in level.iter().enumerate() {
                let TokenTree::Ident(word) = token else { continue };
                let (word, rest) = (word.to_string(), &level[index + 1..]);
                let is_followed_by =
                    |wanted| rest.first().is_some_and(|next| is_punct(next, wanted));
                seen.has_structure |= match word.as_str() {
                    "mod" => rest.iter().take(3).any(|token| is_punct(token, ';')),
                    "include" | "macro_rules" => is_followed_by('!'),
                    _ => false,
                };
                // A macro's name is called, or handed to another macro.
                let is_handed_on = rest.first().is_none_or(|next| is_word(next, "as"))
                    || is_followed_by(',')
                    || is_followed_by(';');
                if is_followed_by('!') || is_handed_on {
                    seen.has_asm |= AsmMacro::named(&word).is_some();
                    let names =
                        if is_followed_by('!') { &mut seen.calls } else { &mut seen.mentions };
                    names.insert(word);
                }
            }
        });
        seen.mentions.extend(seen.calls.iter().cloned());
        seen
    }
}

impl MacroTable {
    pub(in crate::rust) fn now(&self) -> Generation {
        Generation(self.count)
    }

    pub(in crate::rust) fn define(
        &mut self,
        name: &str,
        home: ScopeId,
        definition: Rc<Definition>,
        seen: &Mentions,
        scopes: &Scopes,
    ) {
        let now = self.now();
        self.textual.entry((home, name.into())).or_default().push((now, definition));
        self.count += 1;
        self.writes_asm.define(name, seen.has_asm, &seen.calls);
        if matches!(scopes.kind(home), ScopeKind::Block) {
            self.local.insert(name.to_owned());
        } else {
            self.matters.define(name, seen.has_asm || seen.has_structure, &seen.mentions);
        }
    }

    /// Lets a path reach `definition`, as an item of `module`.
    pub(in crate::rust) fn export(
        &mut self,
        name: &str,
        module: ScopeId,
        definition: Rc<Definition>,
    ) {
        self.by_path.entry(name.into()).or_default().push((module, definition));
    }

    /// `use original as alias`, where `original` may or may not be a macro.
    pub(in crate::rust) fn import(&mut self, alias: &str, original: &Name, scopes: &Scopes) {
        if matches!(original.qualifier.as_deref(), None | Some("self")) {
            for definition in self.textual(original, self.now(), scopes).into_iter().rev() {
                self.export(alias, original.scope, definition);
            }
        }
        if alias != &*original.last {
            self.aliases.insert(alias.into(), original.last.clone());
            let mentions = FxHashSet::from_iter([original.last.to_string()]);
            let is_asm = AsmMacro::named(&original.last).is_some();
            self.writes_asm.define(alias, is_asm, &mentions);
            self.matters.define(alias, is_asm, &mentions);
        }
    }

    /// Whether a call may expand to asm.
    pub(in crate::rust) fn may_write_asm(&self, call: &Mentions) -> bool {
        call.has_asm || !call.calls.is_disjoint(&self.writes_asm.have_it)
    }

    /// Whether all that a call is given is macros that write asm, for it to call.
    pub(in crate::rust) fn is_handed_asm(&self, call: &Mentions) -> bool {
        let writes_asm =
            |name: &String| self.writes_asm.have_it.contains(name) && !self.local.contains(name);
        let mut handed = call.mentions.difference(&call.calls).peekable();
        call.is_list_of_names && handed.peek().is_some() && handed.all(writes_asm)
    }

    /// Whether a call may expand to asm, or to modules or macros that lead to some.
    pub(in crate::rust) fn matters(
        &self,
        call: &Mentions,
        scope: ScopeId,
        scopes: &Scopes,
    ) -> bool {
        let is_in_scope = |word: &String| {
            let name = Name { last: word.as_str().into(), qualifier: None, scope };
            !self.textual(&name, self.now(), scopes).is_empty()
        };
        self.may_write_asm(call)
            || call.has_structure
            || !call.mentions.is_disjoint(&self.matters.have_it)
            || call.mentions.intersection(&self.local).any(is_in_scope)
    }

    /// The name that `name` is an alias of, or else itself.
    pub(in crate::rust) fn original(&self, name: &Name, scopes: &Scopes) -> Name {
        let mut imports =
            scopes.outwards(name.scope).flat_map(|scope| scopes.imports(scope, &name.last));
        let imported = imports.next().filter(|_| name.qualifier.is_none());
        let mut original = imported.map_or(name, |(_, original)| original).clone();
        if let Some(renamed) = self.aliases.get(&original.last)
            && !self.by_path.contains_key(&original.last)
        {
            original.last = renamed.clone();
        }
        original
    }

    /// The definitions that `name` may mean. The first whose condition holds is the one.
    pub(in crate::rust) fn candidates(
        &self,
        name: &Name,
        at: Generation,
        scopes: &Scopes,
    ) -> Vec<Rc<Definition>> {
        let textual = |at| match name.qualifier {
            None => self.textual(name, at, scopes),
            Some(_) => Vec::new(),
        };
        let mut found = textual(at);
        if found.is_empty() {
            found = self.by_path(&self.original(name, scopes), scopes);
        }
        if found.is_empty() && AsmMacro::named(&name.last).is_none() {
            // The definition is in a call whose expansion had to wait.
            found = textual(self.now());
        }
        found
    }

    fn textual(&self, name: &Name, at: Generation, scopes: &Scopes) -> Vec<Rc<Definition>> {
        let homes = scopes.outwards(name.scope).filter(|&scope| scopes.macro_home(scope) == scope);
        let mut found = Vec::new();
        for all in homes.filter_map(|home| self.textual.get(&(home, name.last.clone()))) {
            let earlier = &all[..all.partition_point(|(defined, _)| *defined < at)];
            for (_, definition) in earlier.iter().rev() {
                found.push(definition.clone());
                if definition.condition == Condition::ALWAYS {
                    return found;
                }
            }
        }
        found
    }

    fn by_path(&self, name: &Name, scopes: &Scopes) -> Vec<Rc<Definition>> {
        let qualifier = name.qualifier.as_deref();
        let all = self.by_path.get(&name.last).map_or(&[][..], Vec::as_slice);
        let is_meant = |module: ScopeId| match qualifier {
            None | Some("self" | "super") => {
                scopes.outwards(name.scope).any(|scope| scope == module)
            }
            Some(qualifier) => scopes.is_named(module, qualifier),
        };
        let is_narrowed = all.iter().any(|(module, _)| is_meant(*module))
            || matches!(qualifier, Some("arch" | "core" | "std"));
        let meant = all.iter().rev().filter(|(module, _)| !is_narrowed || is_meant(*module));
        meant.map(|(_, definition)| definition.clone()).collect()
    }
}
