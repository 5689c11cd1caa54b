//! Scopes, and where each name in them is declared.

use std::hash::BuildHasher;

use hashbrown::{HashTable, hash_table};
use rustc_hash::FxBuildHasher;

use crate::c::lexer::{Cursor, Kind, Span, name_hash};

/// How deep `using namespace` and base classes are followed.
const MAX_IMPORT_DEPTH: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::c) struct ScopeId(u32);

impl ScopeId {
    pub(in crate::c) const FILE: Self = Self(0);

    pub(in crate::c) fn index(self) -> usize {
        self.0 as usize
    }
    /// A block in which nothing is known.
    pub(in crate::c) const LOST: Self = Self(1);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::c) struct EntryId(u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::c) enum ScopeKind {
    /// The file, or a namespace.
    Namespace,
    Class,
    /// The parameters of a template.
    Template,
    #[default]
    Block,
}

/// A C++ body in which some names from outside are `const`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::c) enum ConstContext {
    ConstMethod,
    /// Its captures are not read, so any of them may be a copy.
    Lambda,
}

#[derive(Debug, Default)]
struct Scope {
    const_context: Option<ConstContext>,
    kind: ScopeKind,
    parent: Option<ScopeId>,
    /// Base classes and `using namespace`.
    imports: Vec<ScopeId>,
    /// For a class, or the body of one of its functions: the keyword of its definition.
    class: Option<(u32, ScopeId)>,
    /// For a block in braces, the offset after them.
    end: Option<u32>,
    has_entries: bool,
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::c) enum EntryKind {
    /// A variable, function or typedef. Its declarator follows its specifiers, unless it is given.
    Declared { specifiers: u32, declarator: Option<u32> },
    /// A struct, union, class or enumeration, by its keyword.
    Tag { keyword: u32 },
    /// By the keyword of its enumeration.
    Enumerator { keyword: u32 },
    /// C++: a namespace, or a class as a scope.
    Scope(ScopeId),
    /// A class template. A specialisation has the `<` of its arguments, and a definition its body.
    ClassTemplate { pattern: Option<u32>, body: Option<ScopeId> },
    /// `using name = type`.
    Alias { ty: u32 },
    /// `using a::name`.
    Import { path: u32 },
    /// It hides outer names, and nothing more is known.
    Opaque,
}

/// The standard's name spaces: the separate sets of names in one scope.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::c) enum NameSpace {
    Ordinary,
    Tags,
    Scopes,
    Templates,
}

/// What the outline sees of a declaration without working out its type.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::c) struct Flags {
    pub(in crate::c) is_typedef: bool,
    pub(in crate::c) is_static: bool,
    pub(in crate::c) is_extern: bool,
    pub(in crate::c) is_register: bool,
    /// Whether the object itself is `const`.
    pub(in crate::c) is_const: bool,
    pub(in crate::c) is_parameter: bool,
    pub(in crate::c) is_function: bool,
    pub(in crate::c) has_body: bool,
    pub(in crate::c) has_c_linkage: bool,
    /// Whether it is assigned to, or has its address taken, in a function with asm.
    pub(in crate::c) may_change: bool,
    /// The same, other than by a step such as `p++`, or as an output of asm.
    pub(in crate::c) is_assigned: bool,
}

/// One declaration of a name.
#[derive(Clone, Copy, Debug)]
pub(in crate::c) struct Entry {
    pub(in crate::c) name: Span,
    pub(in crate::c) kind: EntryKind,
    /// Where the names in its declaration are looked up.
    pub(in crate::c) scope: ScopeId,
    pub(in crate::c) flags: Flags,
    /// The string of its `asm("label")`.
    pub(in crate::c) label: Option<u32>,
    /// The scope that holds it.
    declaring_scope: ScopeId,
    /// The entry before it with the same name, space and home.
    earlier: Option<EntryId>,
}

impl Entry {
    pub(super) fn new(name: Span, kind: EntryKind, scope: ScopeId) -> Self {
        let flags = Flags::default();
        Self { name, kind, scope, flags, label: None, declaring_scope: scope, earlier: None }
    }

    fn key<'a>(&self, text: &'a [u8]) -> Key<'a> {
        let space = match self.kind {
            EntryKind::Tag { .. } => NameSpace::Tags,
            EntryKind::Scope(_) => NameSpace::Scopes,
            EntryKind::ClassTemplate { .. } => NameSpace::Templates,
            _ => NameSpace::Ordinary,
        };
        (self.declaring_scope, space, self.name.of(text))
    }
}

/// The symbol table. It holds positions in the text, which its methods are given.
#[derive(Debug)]
pub(in crate::c) struct SymbolTable {
    scopes: Vec<Scope>,
    entries: Vec<Entry>,
    /// The last entry with each key.
    latest: HashTable<EntryId>,
}

type Key<'a> = (ScopeId, NameSpace, &'a [u8]);

fn hash(name_hash: u64, space: NameSpace, declaring_scope: ScopeId) -> u64 {
    FxBuildHasher.hash_one((name_hash, u64::from(declaring_scope.0) << 2 | space as u64))
}

impl SymbolTable {
    pub(super) fn new(expected: usize) -> Self {
        let root = |kind| Scope { kind, ..Scope::default() };
        Self {
            scopes: vec![root(ScopeKind::Namespace), root(ScopeKind::Block)],
            entries: Vec::with_capacity(expected),
            latest: HashTable::with_capacity(expected),
        }
    }

    pub(super) fn open(&mut self, kind: ScopeKind, parent: ScopeId) -> ScopeId {
        self.scopes.push(Scope { kind, parent: Some(parent), ..Scope::default() });
        ScopeId(self.scopes.len() as u32 - 1)
    }

    pub(super) fn import(&mut self, scope: ScopeId, imported: ScopeId) {
        let imports = &mut self.scopes[scope.0 as usize].imports;
        if !imports.contains(&imported) {
            imports.push(imported);
        }
    }

    /// Ties `scope` to a class, by the offset and the scope of its keyword.
    pub(super) fn set_class(&mut self, scope: ScopeId, class: Option<(u32, ScopeId)>) {
        self.scopes[scope.0 as usize].class = class;
    }

    pub(in crate::c) fn class_around(&self, scope: ScopeId) -> Option<(u32, ScopeId)> {
        self.outwards(scope).find_map(|scope| self.scopes[scope.0 as usize].class)
    }

    pub(super) fn set_const_context(&mut self, scope: ScopeId, const_context: ConstContext) {
        self.scopes[scope.0 as usize].const_context = Some(const_context);
    }

    /// The const contexts between `inner` and `outer`.
    pub(in crate::c) fn const_contexts(
        &self,
        inner: ScopeId,
        outer: ScopeId,
    ) -> impl Iterator<Item = ConstContext> {
        let between = self.outwards(inner).take_while(move |&scope| scope != outer);
        between.filter_map(|scope| self.scopes[scope.0 as usize].const_context)
    }

    pub(super) fn close(&mut self, scope: ScopeId, end: u32) {
        self.scopes[scope.0 as usize].end = Some(end);
    }

    /// An offset by which the block `scope` has ended.
    pub(in crate::c) fn end(&self, scope: ScopeId) -> Option<u32> {
        self.outwards(scope).find_map(|scope| self.scopes[scope.0 as usize].end)
    }

    pub(in crate::c) fn kind(&self, scope: ScopeId) -> ScopeKind {
        self.scopes[scope.0 as usize].kind
    }

    /// `scope` and those around it.
    pub(in crate::c) fn outwards(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |scope| self.scopes[scope.0 as usize].parent)
    }

    /// The scope that holds what is declared in `scope`: a template's parameters hold nothing else.
    pub(in crate::c) fn declaring_scope(&self, scope: ScopeId) -> ScopeId {
        self.outwards(scope).find(|&scope| self.kind(scope) != ScopeKind::Template).unwrap_or(scope)
    }

    pub(super) fn declare(
        &mut self,
        text: &[u8],
        declaring_scope: ScopeId,
        mut entry: Entry,
    ) -> EntryId {
        entry.declaring_scope = declaring_scope;
        let (id, key) = (EntryId(self.entries.len() as u32), entry.key(text));
        let key_of = |id: &EntryId| self.entries[id.0 as usize].key(text);
        let hash_of =
            |(declaring_scope, space, name): Key<'_>| hash(name_hash(name), space, declaring_scope);
        match self.latest.entry(hash_of(key), |id| key_of(id) == key, |id| hash_of(key_of(id))) {
            hash_table::Entry::Occupied(mut latest) => {
                entry.earlier = Some(std::mem::replace(latest.get_mut(), id));
            }
            hash_table::Entry::Vacant(place) => _ = place.insert(id),
        }
        self.entries.push(entry);
        self.scopes[declaring_scope.0 as usize].has_entries = true;
        id
    }

    pub(in crate::c) fn ids(&self) -> impl Iterator<Item = EntryId> {
        (0..self.entries.len() as u32).map(EntryId)
    }

    pub(in crate::c) fn entry(&self, id: EntryId) -> &Entry {
        &self.entries[id.0 as usize]
    }

    pub(super) fn flags_mut(&mut self, id: EntryId) -> &mut Flags {
        &mut self.entries[id.0 as usize].flags
    }

    /// `id`, and the declarations of the same name before it in its scope.
    pub(in crate::c) fn redeclarations(&self, id: EntryId) -> impl Iterator<Item = EntryId> {
        std::iter::successors(Some(id), |&id| self.entry(id).earlier)
    }

    pub(in crate::c) fn declarations(&self, id: EntryId) -> impl Iterator<Item = &Entry> {
        self.redeclarations(id).map(|id| self.entry(id))
    }

    /// What `name` means in `scope`, at the offset `at`.
    pub(in crate::c) fn find(
        &self,
        text: &[u8],
        name: &[u8],
        space: NameSpace,
        (scope, at): (ScopeId, u32),
    ) -> Option<EntryId> {
        let query = Query { text, name, name_hash: name_hash(name), space, at };
        self.outwards(scope).find_map(|scope| self.search(&query, scope, MAX_IMPORT_DEPTH))
    }

    /// What `name` means as a member of `scope`.
    pub(in crate::c) fn member(
        &self,
        text: &[u8],
        name: &[u8],
        space: NameSpace,
        scope: ScopeId,
    ) -> Option<EntryId> {
        let query = Query { text, name, name_hash: name_hash(name), space, at: u32::MAX };
        self.search(&query, scope, MAX_IMPORT_DEPTH)
    }

    fn search(&self, query: &Query<'_>, id: ScopeId, depth: u32) -> Option<EntryId> {
        let scope = &self.scopes[id.0 as usize];
        let is_it = |it: &EntryId| self.entry(*it).key(query.text) == (id, query.space, query.name);
        if scope.has_entries
            && let Some(&latest) = self.latest.find(hash(query.name_hash, query.space, id), is_it)
        {
            // A class's functions see its later members.
            let later = (scope.kind != ScopeKind::Block).then_some(latest);
            let is_earlier = |&id: &EntryId| self.entry(id).name.start < query.at;
            if let Some(found) = self.redeclarations(latest).find(is_earlier).or(later) {
                return Some(found);
            }
        }
        let depth = depth.checked_sub(1)?;
        scope.imports.iter().find_map(|&import| self.search(query, import, depth))
    }

    /// Reads a name, with its C++ qualifiers. Template arguments are passed only before `::`,
    /// unless `in_type`. A leading `::` is passed in C too, as callers loop while one is next.
    pub(in crate::c) fn path(
        &self,
        cursor: &mut Cursor<'_>,
        scope: ScopeId,
        in_type: bool,
    ) -> Path {
        let (text, start) = (cursor.source(), cursor.span.start);
        let mut owner = cursor.eat(Kind::Scope).then_some(ScopeId::FILE);
        loop {
            cursor.eat(Kind::Template);
            let name = cursor.expect(Kind::Name).unwrap_or_default();
            let mut path = Path { start, name, owner, has_arguments: false, scope };
            if !cursor.is_cxx {
                return path;
            }
            let mut ahead = cursor.clone();
            let has_arguments = ahead.skip_angles();
            if ahead.eat(Kind::Scope) {
                // Only `types::templates` can tell the members of one specialisation.
                let known = path.as_scope(self, text).filter(|_| !has_arguments);
                (owner, *cursor) = (Some(known.unwrap_or(ScopeId::LOST)), ahead);
                continue;
            }
            if has_arguments && in_type {
                (path.owner, path.has_arguments, *cursor) = (Some(ScopeId::LOST), true, ahead);
            }
            return path;
        }
    }
}

struct Query<'a> {
    text: &'a [u8],
    name: &'a [u8],
    name_hash: u64,
    space: NameSpace,
    at: u32,
}

/// A name as it is used: `name` or `a::b::name`.
#[derive(Clone, Copy)]
pub(in crate::c) struct Path {
    pub(in crate::c) start: u32,
    /// Whether template arguments follow the last name.
    pub(in crate::c) has_arguments: bool,
    /// Empty for a destructor or an operator.
    pub(in crate::c) name: Span,
    pub(in crate::c) owner: Option<ScopeId>,
    scope: ScopeId,
}

impl Path {
    pub(in crate::c) fn find(
        &self,
        names: &SymbolTable,
        text: &[u8],
        space: NameSpace,
    ) -> Option<EntryId> {
        let name = self.name.of(text);
        match self.owner {
            Some(owner) => names.member(text, name, space, owner),
            None => names.find(text, name, space, (self.scope, self.name.start)),
        }
    }

    pub(super) fn as_scope(&self, names: &SymbolTable, text: &[u8]) -> Option<ScopeId> {
        match names.entry(self.find(names, text, NameSpace::Scopes)?).kind {
            EntryKind::Scope(scope) => Some(scope),
            _ => None,
        }
    }
}
