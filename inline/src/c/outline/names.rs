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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::c) enum ScopeKind {
    /// The file, or a namespace.
    Namespace,
    Class,
    /// The parameters of a template.
    Template,
    Block,
}

/// A C++ body in which some names from outside are `const`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::c) enum Seal {
    ConstMethod,
    /// Its captures are not read, so any of them may be a copy.
    Lambda,
}

#[derive(Debug)]
struct Scope {
    seal: Option<Seal>,
    kind: ScopeKind,
    parent: Option<ScopeId>,
    /// Base classes and `using namespace`.
    imports: Vec<ScopeId>,
    /// For a class, or the body of one of its functions: the keyword of its definition.
    class: Option<(u32, ScopeId)>,
    /// For a block in braces, the offset after them.
    end: Option<u32>,
    is_empty: bool,
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::c) enum Meaning {
    /// A variable, function or typedef. Its declarator follows its specifiers, unless it is given.
    Declared { specifiers: u32, declarator: Option<u32> },
    /// A struct, union, class or enumeration, by its keyword.
    Tag { keyword: u32 },
    /// By the keyword of its enumeration.
    Enumerator { keyword: u32 },
    /// C++: a namespace, or a class as a scope.
    Scope(ScopeId),
    /// `using name = type`.
    Alias { ty: u32 },
    /// `using a::name`.
    Import { path: u32 },
    /// It hides outer names, and nothing more is known.
    Opaque,
}

/// The separate sets of names in one scope.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::c) enum Space {
    Ordinary,
    Tags,
    Scopes,
}

/// What the outline sees of a declaration without working out its type.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::c) struct Traits {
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
}

/// One declaration of a name.
#[derive(Clone, Copy, Debug)]
pub(in crate::c) struct Entry {
    pub(in crate::c) name: Span,
    pub(in crate::c) meaning: Meaning,
    /// Where the names in its declaration are looked up.
    pub(in crate::c) scope: ScopeId,
    pub(in crate::c) traits: Traits,
    /// The string of its `asm("label")`.
    pub(in crate::c) label: Option<u32>,
    /// The scope that holds it.
    home: ScopeId,
    /// The entry before it with the same name, space and home.
    earlier: Option<EntryId>,
}

impl Entry {
    pub(super) fn new(name: Span, meaning: Meaning, scope: ScopeId) -> Self {
        let traits = Traits::default();
        Self { name, meaning, scope, traits, label: None, home: scope, earlier: None }
    }

    fn key<'a>(&self, text: &'a [u8]) -> Key<'a> {
        let space = match self.meaning {
            Meaning::Tag { .. } => Space::Tags,
            Meaning::Scope(_) => Space::Scopes,
            _ => Space::Ordinary,
        };
        (self.home, space, self.name.of(text))
    }
}

/// The symbol table. It holds positions in the text, which its methods are given.
#[derive(Debug)]
pub(in crate::c) struct Names {
    scopes: Vec<Scope>,
    entries: Vec<Entry>,
    /// The last entry with each key.
    latest: HashTable<EntryId>,
}

type Key<'a> = (ScopeId, Space, &'a [u8]);

fn hash(name_hash: u64, space: Space, home: ScopeId) -> u64 {
    FxBuildHasher.hash_one((name_hash, u64::from(home.0) << 2 | space as u64))
}

impl Names {
    pub(super) fn new(expected: usize) -> Self {
        let root = |kind| Scope {
            kind,
            parent: None,
            imports: Vec::new(),
            class: None,
            seal: None,
            end: None,
            is_empty: true,
        };
        Self {
            scopes: vec![root(ScopeKind::Namespace), root(ScopeKind::Block)],
            entries: Vec::with_capacity(expected),
            latest: HashTable::with_capacity(expected),
        }
    }

    pub(super) fn open(&mut self, kind: ScopeKind, parent: ScopeId) -> ScopeId {
        self.scopes.push(Scope {
            kind,
            parent: Some(parent),
            imports: Vec::new(),
            class: None,
            seal: None,
            end: None,
            is_empty: true,
        });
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

    pub(super) fn seal(&mut self, scope: ScopeId, seal: Seal) {
        self.scopes[scope.0 as usize].seal = Some(seal);
    }

    /// The seals between `inner` and `outer`.
    pub(in crate::c) fn seals(&self, inner: ScopeId, outer: ScopeId) -> impl Iterator<Item = Seal> {
        let between = self.outwards(inner).take_while(move |&scope| scope != outer);
        between.filter_map(|scope| self.scopes[scope.0 as usize].seal)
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
    pub(in crate::c) fn home(&self, scope: ScopeId) -> ScopeId {
        self.outwards(scope).find(|&scope| self.kind(scope) != ScopeKind::Template).unwrap_or(scope)
    }

    pub(super) fn declare(&mut self, text: &[u8], home: ScopeId, mut entry: Entry) -> EntryId {
        entry.home = home;
        let (id, key) = (EntryId(self.entries.len() as u32), entry.key(text));
        let key_of = |id: &EntryId| self.entries[id.0 as usize].key(text);
        let hash_of = |(home, space, name): Key<'_>| hash(name_hash(name), space, home);
        match self.latest.entry(hash_of(key), |id| key_of(id) == key, |id| hash_of(key_of(id))) {
            hash_table::Entry::Occupied(mut latest) => {
                entry.earlier = Some(std::mem::replace(latest.get_mut(), id));
            }
            hash_table::Entry::Vacant(place) => _ = place.insert(id),
        }
        self.entries.push(entry);
        self.scopes[home.0 as usize].is_empty = false;
        id
    }

    pub(in crate::c) fn entry(&self, id: EntryId) -> &Entry {
        &self.entries[id.0 as usize]
    }

    pub(super) fn traits_mut(&mut self, id: EntryId) -> &mut Traits {
        &mut self.entries[id.0 as usize].traits
    }

    /// `id`, and the declarations of the same name before it in its scope.
    pub(in crate::c) fn redeclarations(&self, id: EntryId) -> impl Iterator<Item = EntryId> {
        std::iter::successors(Some(id), |&id| self.entry(id).earlier)
    }

    /// What `name` means in `scope`, at the offset `at`.
    pub(in crate::c) fn find(
        &self,
        text: &[u8],
        name: &[u8],
        space: Space,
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
        space: Space,
        scope: ScopeId,
    ) -> Option<EntryId> {
        let query = Query { text, name, name_hash: name_hash(name), space, at: u32::MAX };
        self.search(&query, scope, MAX_IMPORT_DEPTH)
    }

    fn search(&self, query: &Query<'_>, id: ScopeId, depth: u32) -> Option<EntryId> {
        let scope = &self.scopes[id.0 as usize];
        let is_it = |it: &EntryId| self.entry(*it).key(query.text) == (id, query.space, query.name);
        if !scope.is_empty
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
        let text = cursor.source();
        let mut owner = cursor.eat(Kind::Scope).then_some(ScopeId::FILE);
        loop {
            cursor.eat(Kind::Template);
            let name = cursor.expect(Kind::Name).unwrap_or_default();
            let mut path = Path { name, owner, scope };
            if !cursor.is_cxx {
                return path;
            }
            let mut ahead = cursor.clone();
            let has_arguments = ahead.skip_angles();
            if ahead.eat(Kind::Scope) {
                // Specialisations are not told apart, so nothing is known of their members.
                let known = path.as_scope(self, text).filter(|_| !has_arguments);
                (owner, *cursor) = (Some(known.unwrap_or(ScopeId::LOST)), ahead);
                continue;
            }
            if has_arguments && in_type {
                (path.owner, *cursor) = (Some(ScopeId::LOST), ahead);
            }
            return path;
        }
    }
}

struct Query<'a> {
    text: &'a [u8],
    name: &'a [u8],
    name_hash: u64,
    space: Space,
    at: u32,
}

/// A name as it is used: `name` or `a::b::name`.
#[derive(Clone, Copy)]
pub(in crate::c) struct Path {
    /// Empty for a destructor or an operator.
    pub(in crate::c) name: Span,
    pub(in crate::c) owner: Option<ScopeId>,
    scope: ScopeId,
}

impl Path {
    pub(in crate::c) fn find(&self, names: &Names, text: &[u8], space: Space) -> Option<EntryId> {
        let name = self.name.of(text);
        match self.owner {
            Some(owner) => names.member(text, name, space, owner),
            None => names.find(text, name, space, (self.scope, self.name.start)),
        }
    }

    pub(super) fn as_scope(&self, names: &Names, text: &[u8]) -> Option<ScopeId> {
        match names.entry(self.find(names, text, Space::Scopes)?).meaning {
            Meaning::Scope(scope) => Some(scope),
            _ => None,
        }
    }
}
