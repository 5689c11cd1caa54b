//! Which archive members a link takes.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::command::{Command, Linker};
use super::inputs::{File, Inputs, Object, ObjectId};
use super::unit::{Asm, Engine, EventKind, Unit, UnitId};
use crate::name::without_default_version;
use crate::runtime::is_runtime_symbol;
use crate::{Definition, Name, Origin, Scope};

/// An entry of an object's symbol table: a definition of a global, or a reference to one.
#[derive(Clone, Debug)]
pub(super) struct Declaration {
    pub(super) name: Name,
    pub(super) definition: Definition,
    pub(super) scope: Scope,
    pub(super) object: ObjectId,
    pub(super) source: Provider,
    /// Whether the linker knows of it before it runs the optimiser.
    pub(super) is_seen: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Provider {
    MachineCode,
    SharedLibrary,
    Ir(UnitId),
    Asm(UnitId),
}

impl Provider {
    pub(super) fn unit(self) -> Option<UnitId> {
        match self {
            Self::Ir(unit) | Self::Asm(unit) => Some(unit),
            Self::MachineCode | Self::SharedLibrary => None,
        }
    }
}

/// How much of the asm a resolution takes into account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum View {
    /// What the linker sees of it.
    Linker,
    /// All of it, except in the functions of members that nothing else asks for.
    Quick,
    /// All of it: this is the link without LTO.
    Whole,
}

#[derive(Debug, Default)]
pub(super) struct Resolution {
    /// The objects of the link, in the order in which they are loaded.
    pub(super) order: Vec<ObjectId>,
    /// For each of them, the symbol that it was taken for. One that is named outright has none.
    pub(super) loaded: FxHashMap<ObjectId, Option<Name>>,
    /// What nothing defines.
    pub(super) undefined: FxHashSet<Name>,
}

impl Resolution {
    pub(super) fn has(&self, object: ObjectId) -> bool {
        self.loaded.contains_key(&object)
    }

    pub(super) fn of(command: &Command, inputs: &Inputs<'_>, roots: &[Name], view: View) -> Self {
        let (defined, offers, result) = Default::default();
        let mut resolver = Resolver { command, inputs, view, defined, offers, result };
        resolver.result.undefined.extend(roots.iter().cloned());
        for (position, entry) in inputs.entries.iter().enumerate() {
            match entry.file {
                File::Object(id) if entry.state.lazy => resolver.offer_members(id..id + 1, None),
                File::Object(id) => resolver.load(id, None),
                File::Archive(number) => {
                    let archive = &inputs.archives[number];
                    match entry.state.whole_archive {
                        true => archive.members.clone().for_each(|id| resolver.load(id, None)),
                        false => resolver.offer_members(archive.members.clone(), archive.index()),
                    }
                }
            }
            let next = inputs.entries.get(position + 1).map(|next| next.state);
            let stays_open = next.is_some_and(|next| {
                (next.group.is_some() && next.group == entry.state.group)
                    || (next.lazy && entry.state.lazy)
            });
            if command.options.linker == Linker::Gnu && !stays_open && !resolver.offers.is_empty() {
                resolver.offers = FxHashMap::default();
            }
        }
        resolver.result
    }
}

struct Resolver<'r, 'a> {
    command: &'r Command,
    inputs: &'r Inputs<'a>,
    view: View,
    defined: FxHashSet<Name>,
    /// The members that would be taken if their symbol were needed.
    offers: FxHashMap<&'r [u8], ObjectId>,
    result: Resolution,
}

impl<'r, 'a> Resolver<'r, 'a> {
    fn offer_members(
        &mut self,
        members: std::ops::Range<ObjectId>,
        index: Option<Vec<(&'a [u8], ObjectId)>>,
    ) {
        let inputs = self.inputs;
        let has_index = index.is_some();
        let mut offers: Vec<(&'r [u8], ObjectId)> = index.unwrap_or_default();
        for id in members {
            let units = &inputs.units[inputs.objects[id].units.clone()];
            let reads_asm = match self.view {
                View::Linker => false,
                View::Quick => {
                    units.iter().any(|it| it.engine == Engine::Gcc && it.has_file_scope_asm())
                }
                View::Whole => !units.is_empty(),
            };
            if reads_asm || !has_index {
                let declarations =
                    self.declarations(id).filter(|declaration| declaration.definition.is_defined());
                offers.extend(declarations.map(|declaration| (&*declaration.name, id)));
            }
        }
        offers.sort_by_key(|&(_, member)| member);
        for (name, member) in offers {
            let name = without_default_version(name);
            match self.result.undefined.get(name) {
                Some(name) => self.load(member, Some(name.clone())),
                None => drop(self.offers.entry(name).or_insert(member)),
            }
        }
    }

    fn declarations(&self, id: ObjectId) -> impl Iterator<Item = &'r Declaration> + use<'r> {
        let sees_all = self.view != View::Linker;
        self.inputs
            .declarations(id)
            .iter()
            .filter(move |declaration| sees_all || declaration.is_seen)
    }

    fn load(&mut self, id: ObjectId, reason: Option<Name>) {
        let mut pending = VecDeque::from([(id, reason)]);
        while let Some((id, reason)) = pending.pop_front() {
            if self.result.has(id) || reason.as_ref().is_some_and(|it| self.defined.contains(it)) {
                continue;
            }
            self.result.loaded.insert(id, reason);
            self.result.order.push(id);
            for declaration in
                self.declarations(id).filter(|declaration| declaration.definition.is_defined())
            {
                self.result.undefined.remove(&declaration.name);
                self.defined.insert(declaration.name.clone());
            }
            for declaration in self
                .declarations(id)
                .filter(|declaration| declaration.definition == Definition::Undefined)
            {
                let name = self.command.wrapped_name(&declaration.name);
                if !self.defined.contains(&name) {
                    pending.extend(self.offers.get(&*name).map(|&id| (id, Some(name.clone()))));
                    self.result.undefined.insert(name);
                }
            }
        }
    }
}

fn declaration(
    name: &Name,
    definition: Definition,
    scope: Scope,
    object: ObjectId,
    source: Provider,
) -> Declaration {
    let bare = without_default_version(name);
    let name = if bare.len() == name.len() { name.clone() } else { bare.into() };
    Declaration { name, definition, scope, object, source, is_seen: true }
}

impl Inputs<'_> {
    /// The global symbols that an object defines and needs.
    pub(super) fn declarations(&self, id: ObjectId) -> &[Declaration] {
        let object = &self.objects[id];
        object.declarations.get_or_init(|| {
            if object.units.is_empty() {
                return machine_declarations(id, object);
            }
            object
                .units
                .clone()
                .flat_map(|unit| unit_declarations(unit, &self.units[unit]))
                .collect()
        })
    }
}

/// What is not readable has none: the linker will say why.
fn machine_declarations(id: ObjectId, object: &Object<'_>) -> Vec<Declaration> {
    let symbols = crate::native::NativeObject::parse(object.bytes).map_or(vec![], |it| it.symbols);
    let source = if object.shared { Provider::SharedLibrary } else { Provider::MachineCode };
    let external = symbols.iter().filter(|symbol| symbol.is_external());
    external
        .map(|it| declaration(&it.name, it.attributes.definition, it.attributes.scope, id, source))
        .collect()
}

fn unit_declarations(id: UnitId, unit: &Unit<'_>) -> Vec<Declaration> {
    let external = unit.globals().iter().filter(|global| global.scope != Scope::Internal);
    let mut declarations: Vec<_> = external
        .map(|it| declaration(&it.name, it.definition, it.scope, unit.object, Provider::Ir(id)))
        .collect();
    let Some(asm) = unit.asm() else { return declarations };
    let at_file_scope = file_scope_names(asm);
    let is_declared_global =
        |name: &Name| asm.events(EventKind::Global).any(|it| it.1.name == *name);
    let guessed: FxHashSet<_> = (asm.pieces.iter().filter(|it| it.unconfirmed))
        .flat_map(|it| it.definitions())
        .map(|it| &it.name)
        .collect();
    for symbol in asm.symbols().iter().filter(|it| it.is_external() && !guessed.contains(&it.name))
    {
        // `.globl` may also export one of the compiler's statics.
        let is_exported_static =
            || unit.global(&symbol.name).is_some_and(|it| it.scope == Scope::Internal);
        if symbol.origin == Origin::Asm || is_exported_static() {
            let crate::Attributes { definition, scope, .. } = symbol.attributes;
            // LLVM parses file-scope asm for its symbol table, but misses weak references, and
            // takes a `.comm` with no `.globl` for local.
            let is_seen = unit.engine != Engine::Gcc
                && symbol.origin == Origin::Asm
                && definition != Definition::WeakUndefined
                && (definition != Definition::Tentative || is_declared_global(&symbol.name))
                && (at_file_scope.contains(&symbol.name) || symbol.name.contains(&b'@'));
            let declaration =
                declaration(&symbol.name, definition, scope, unit.object, Provider::Asm(id));
            declarations.push(Declaration { is_seen, ..declaration });
        }
    }
    declarations
}

/// What file-scope asm defines, and what it mentions that no function's asm defines.
fn file_scope_names(asm: &Asm) -> FxHashSet<&Name> {
    let events = asm.file_scope().flat_map(|piece| &piece.trace.events);
    let events = events.filter(|event| asm.is_scanned_by_llvm(event));
    let in_function = |name: &Name| asm.definition(name).is_some_and(|it| it.0.function.is_some());
    events.map(|event| &event.name).filter(|name| !in_function(name)).collect()
}

impl Resolution {
    /// The archives that have a runtime routine in a GCC member that this link does not take.
    pub(super) fn runtime_archives(&self, inputs: &Inputs<'_>) -> Vec<usize> {
        let is_left = |id: ObjectId| {
            let units = &inputs.units[inputs.objects[id].units.clone()];
            units.iter().any(|unit| unit.engine == Engine::Gcc) && !self.has(id)
        };
        let is_routine = |name: &[u8]| !name.starts_with(b"_Z") && is_runtime_symbol(name);
        let has_one = |&number: &usize| {
            let archive = &inputs.archives[number];
            archive.members.clone().any(is_left)
                && archive
                    .index()
                    .into_iter()
                    .flatten()
                    .any(|(name, id)| is_left(id) && is_routine(name))
        };
        (0..inputs.archives.len()).filter(has_one).collect()
    }

    /// GCC leaves calls to its built-in functions, such as `printf` and `free`, out of an object's
    /// symbol table. These are the ones that a member with intermediate code would have to serve.
    pub(super) fn unlisted_calls(&self, inputs: &Inputs<'_>) -> Vec<(UnitId, Name)> {
        let archives = self.runtime_archives(inputs);
        let index = archives.iter().flat_map(|&it| inputs.archives[it].index().unwrap_or_default());
        let left = index.filter(|&(_, id)| !self.has(id) && !inputs.objects[id].units.is_empty());
        let names: FxHashSet<Name> = left.map(|(name, _)| name.into()).collect();
        // A C library is compiled without built-in functions.
        let objects = self.order.iter().map(|&id| &inputs.objects[id]);
        let callers = objects.filter(|it| it.archive.is_none_or(|it| !archives.contains(&it)));
        let calls = |id: UnitId| {
            inputs.units[id].unlisted_among(&names).into_iter().map(move |it| (id, it))
        };
        callers.flat_map(|object| object.units.clone()).flat_map(calls).collect()
    }
}
