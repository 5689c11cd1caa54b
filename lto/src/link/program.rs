//! The link as a whole: which definition wins, and what the optimiser must leave alone.

use std::cell::OnceCell;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::command::{Command, Linker, OutputKind, Tool};
use super::inputs::{Inputs, ObjectId};
use super::loader::Loader;
use super::resolve::{Declaration, Provider, Resolution, View};
use super::unit::{Asm, Engine, Unit, UnitId};
use super::{Host, Warning, host, pattern, script};
use crate::{Definition, Name, Scope};

pub(super) struct Program<'p, 'a> {
    pub(super) command: &'a Command,
    pub(super) host: &'a dyn Host,
    pub(super) inputs: &'p Inputs<'a>,
    /// The link as it would be without LTO.
    pub(super) without_lto: Resolution,
    /// The link as the linker sees it before it optimises.
    pub(super) before_lto: Resolution,
    /// The units that a link without LTO would take, in order.
    pub(super) units: Vec<UnitId>,
    /// The members that only the linker's view takes, by the symbol that it takes them for.
    pub(super) needless: FxHashMap<Name, ObjectId>,
    /// See [`Resolution::unlisted_calls`].
    pub(super) unlisted_calls: Vec<(UnitId, Name)>,
    roots: FxHashSet<Name>,
    /// For each symbol that a script or `--defsym` assigns, the names in its value.
    assignments: FxHashMap<Name, Vec<Name>>,
    /// The words of the version scripts.
    versioned: FxHashSet<&'a [u8]>,
    /// Whether anything chooses among the symbols to export.
    selects_exports: bool,
    /// For each object, its place in the order of a link without LTO.
    ranks: Vec<usize>,
    runtime: OnceCell<FxHashSet<Name>>,
    archived: OnceCell<FxHashSet<Name>>,
    symbols: FxHashMap<&'p [u8], GlobalSymbol<'p>>,
}

/// One global name. Thousands of files may declare it, so answers that need them all are cached.
#[derive(Default)]
struct GlobalSymbol<'p> {
    /// In the link's order.
    declarations: Vec<&'p Declaration>,
    is_hidden: bool,
    is_in_shared_library: bool,
    prevailing: OnceCell<Option<&'p Declaration>>,
    compiled_definitions: OnceCell<Box<[&'p Declaration]>>,
    /// Whether another file keeps it from LLVM's optimiser, and from GCC's.
    is_held: [OnceCell<bool>; 2],
    is_marked_used: OnceCell<bool>,
}

impl<'p, 'a> Program<'p, 'a> {
    pub(super) fn new(command: &'a Command, host: &'a dyn Host, inputs: &'p Inputs<'a>) -> Self {
        let matters = |unit: &Unit<'_>| unit.asm().is_some_and(Asm::matters);
        // GCC's functions are slow to read, so those in archives wait until they are needed.
        let waits = |unit: &Unit<'_>| {
            unit.engine == Engine::Gcc && inputs.objects[unit.object].archive.is_some()
        };
        let assignments = assignments(command, inputs);
        let roots = roots(command, inputs, &assignments);
        let mut without_lto = Resolution::of(command, inputs, &roots, View::Quick);
        let unlisted_calls = without_lto.unlisted_calls(inputs);
        let needs: Vec<_> =
            roots.iter().chain(unlisted_calls.iter().map(|it| &it.1)).cloned().collect();
        let resolve = |view| Resolution::of(command, inputs, &needs, view);
        if !unlisted_calls.is_empty() {
            without_lto = resolve(View::Quick);
        }
        let is_unread = |unit: &Unit<'_>| waits(unit) && !without_lto.has(unit.object);
        let is_left_out =
            |unit: &Unit<'_>| !without_lto.has(unit.object) && !waits(unit) && matters(unit);
        if inputs.units.iter().any(is_left_out)
            || (inputs.units.iter().any(is_unread)
                && !runtime_defines(command, host, without_lto.undefined.clone()))
        {
            without_lto = resolve(View::Whole);
        }
        let units: Vec<_> =
            without_lto.order.iter().flat_map(|&id| inputs.objects[id].units.clone()).collect();
        let mut symbols: FxHashMap<_, GlobalSymbol<'_>> = FxHashMap::default();
        for declaration in without_lto.order.iter().flat_map(|&id| inputs.declarations(id)) {
            let symbol = symbols.entry(&*declaration.name).or_default();
            symbol.declarations.push(declaration);
            symbol.is_hidden |= declaration.scope == Scope::Hidden;
            symbol.is_in_shared_library |= declaration.source == Provider::SharedLibrary;
        }
        let mut ranks = vec![usize::MAX; inputs.objects.len()];
        without_lto.order.iter().enumerate().for_each(|(rank, &id)| ranks[id] = rank);
        let before_lto = Resolution::of(command, inputs, &roots, View::Linker);
        let needless = before_lto.order.iter().filter(|&&id| !without_lto.has(id));
        let needless =
            needless.filter_map(|&id| Some((before_lto.loaded[&id].clone()?, id))).collect();
        let versioned = version_script_words(command, host, inputs);
        let options = &command.options;
        let selects_exports = options.selects_exports
            || !versioned.is_empty()
            || !options.excluded_libraries.is_empty();
        Self {
            command,
            host,
            inputs,
            without_lto,
            before_lto,
            units,
            needless,
            unlisted_calls,
            roots: roots.into_iter().collect(),
            ranks,
            runtime: OnceCell::new(),
            archived: OnceCell::new(),
            assignments,
            versioned,
            selects_exports,
            symbols,
        }
    }

    pub(super) fn unit(&self, id: UnitId) -> &'p Unit<'a> {
        &self.inputs.units[id]
    }

    pub(super) fn label(&self, object: ObjectId) -> &'p str {
        &self.inputs.objects[object].label
    }

    /// The units that have asm, in order.
    pub(super) fn asm(&self) -> impl Iterator<Item = (UnitId, &'p Unit<'a>, &'p Asm)> {
        self.units.iter().filter_map(|&id| Some((id, self.unit(id), self.unit(id).asm()?)))
    }

    /// Whether the command, a script or the start-up code may ask for the symbol.
    pub(super) fn may_be_root(&self, name: &Name) -> bool {
        self.roots.contains(name) || self.command.options.output == OutputKind::Relocatable
    }

    /// Whether the linker stops before LTO if it has seen no definition of the symbol.
    pub(super) fn must_exist_early(&self, name: &[u8]) -> bool {
        let options = &self.command.options;
        let is_needed = || {
            self.declarations(name).any(|it| it.is_seen && it.definition == Definition::Undefined)
        };
        match options.linker {
            Linker::Lld if self.is_for_windows() => is_needed(),
            Linker::Lld => !options.allows_undefined_versions && self.versioned.contains(name),
            Linker::Coff => is_needed(),
            Linker::Gnu | Linker::Mold | Linker::Darwin => false,
        }
    }

    fn is_for_windows(&self) -> bool {
        self.units.first().is_some_and(|&id| self.unit(id).triple().contains("windows"))
    }

    /// The definitions that a reference to `name` leads to, through `--wrap` and assignments.
    pub(super) fn targets(&self, name: &Name) -> Vec<&'p Declaration> {
        let name = self.command.wrapped_name(name);
        let operands = self.assignments.get(&name).into_iter().flatten();
        [&name].into_iter().chain(operands).filter_map(|name| self.prevailing(name)).collect()
    }

    /// Whether a static library that the driver adds has a member for `name`.
    pub(super) fn is_in_drivers_archive(&self, name: &Name) -> bool {
        let read = || {
            let is_static = self.command.has_option("-static");
            let files = ["libgcc.a", "libc.a", "libm.a", "libstdc++.a"];
            let files = files.into_iter().take(if is_static { files.len() } else { 1 });
            let names = |file| {
                let archives = Loader::new(self.command, self.host).load_library(file).archives;
                let index = archives.iter().flat_map(|archive| archive.index().unwrap_or_default());
                index.map(|(name, _)| Name::from(name)).collect::<Vec<_>>()
            };
            files.flat_map(names).collect()
        };
        self.command.is_driver()
            && !self.command.has_option("-nostdlib -nodefaultlibs")
            && self.archived.get_or_init(read).contains(name)
    }

    pub(super) fn runtime_defines(&self, name: &Name) -> bool {
        let all = || runtime_symbols(self.command, self.host).flatten().collect();
        self.runtime.get_or_init(all).contains(name)
    }

    pub(super) fn is_rustc(&self) -> bool {
        self.command.tool == Tool::Rustc
    }

    /// Whether the two units are compiled to one assembly file, partitions aside.
    pub(super) fn merges(&self, a: UnitId, b: UnitId) -> bool {
        let engine = self.unit(a).engine;
        a == b || (engine != Engine::Thin && engine == self.unit(b).engine)
    }

    /// What the objects of the link say of a symbol, in order.
    pub(super) fn declarations(&self, name: &[u8]) -> impl Iterator<Item = &'p Declaration> {
        self.symbols.get(name).into_iter().flat_map(|symbol| &symbol.declarations).copied()
    }

    /// What one object says of a symbol.
    pub(super) fn declarations_in(
        &self,
        object: ObjectId,
        name: &[u8],
    ) -> impl Iterator<Item = &'p Declaration> {
        let all = self.symbols.get(name).map_or(&[][..], |symbol| &symbol.declarations);
        let first =
            all.partition_point(|declaration| self.rank(declaration.object) < self.rank(object));
        all[first..].iter().copied().take_while(move |declaration| declaration.object == object)
    }

    /// The definitions of a symbol that the optimiser has, in order.
    pub(super) fn compiled_definitions(&self, name: &[u8]) -> &[&'p Declaration] {
        let Some(symbol) = self.symbols.get(name) else { return &[] };
        let is_one =
            |it: &&Declaration| matches!(it.source, Provider::Ir(_)) && it.definition.is_defined();
        symbol.compiled_definitions.get_or_init(|| self.declarations(name).filter(is_one).collect())
    }

    /// How many objects are loaded before this one.
    pub(super) fn rank(&self, object: ObjectId) -> usize {
        self.ranks[object]
    }

    /// The definition that a link without LTO would use.
    pub(super) fn prevailing(&self, name: &[u8]) -> Option<&'p Declaration> {
        let rank = |declaration: &&Declaration| match declaration.definition {
            _ if declaration.source == Provider::SharedLibrary => 3,
            Definition::Regular => 0,
            Definition::Tentative => 1,
            _ => 2,
        };
        let definitions =
            self.declarations(name).filter(|declaration| declaration.definition.is_defined());
        *self.symbols.get(name)?.prevailing.get_or_init(|| definitions.min_by_key(rank))
    }

    /// Whether `--exclude-libs` hides the symbols of this object.
    pub(super) fn is_excluded(&self, object: ObjectId) -> bool {
        let options = &self.command.options;
        self.inputs.objects[object].archive.is_some_and(|number| {
            let name =
                host::bytes(self.inputs.archives[number].path.file_name().unwrap_or_default());
            let stem = name.strip_suffix(b".a").filter(|_| options.linker == Linker::Gnu);
            options
                .excluded_libraries
                .iter()
                .any(|it| it == b"ALL" || it == name || Some(&**it) == stem)
        })
    }

    /// Whether the output might export this definition. Lists of exports are not interpreted.
    pub(super) fn may_be_exported(&self, declaration: &Declaration) -> bool {
        let options = &self.command.options;
        let Some(symbol) = self.symbols.get(&*declaration.name) else { return false };
        let exports_all = options.output == OutputKind::Shared || options.export_all;
        !symbol.is_hidden && (exports_all || options.selects_exports || symbol.is_in_shared_library)
    }

    pub(super) fn is_surely_exported(&self, declaration: &Declaration) -> bool {
        let archive =
            self.inputs.objects[declaration.object].archive.map(|it| &self.inputs.archives[it]);
        self.may_be_exported(declaration)
            && !self.selects_exports
            && !self.is_for_windows()
            && archive.is_none_or(|archive| !archive.unexported)
    }

    /// Whether the optimiser is sure to keep a global definition under its name, and as it is.
    pub(super) fn is_preserved(&self, declaration: &Declaration) -> bool {
        let name = &declaration.name;
        let (Provider::Ir(id), Some(symbol)) = (declaration.source, self.symbols.get(&**name))
        else {
            return true;
        };
        let (unit, is_visible) =
            (self.unit(id), |it: &Declaration| it.is_seen && self.before_lto.has(it.object));
        let is_outsider = |other: &Declaration| match other.source {
            Provider::MachineCode => true,
            Provider::SharedLibrary => false,
            Provider::Asm(_) => !other.definition.is_defined(),
            Provider::Ir(other) => {
                (self.unit(other).engine == Engine::Gcc) != (unit.engine == Engine::Gcc)
            }
        };
        let is_discardable = unit.global(name).is_some_and(|global| global.discardable);
        let is_held =
            || self.declarations(name).any(|other| is_visible(other) && is_outsider(other));
        let marks = |it: &Declaration| matches!(it.source, Provider::Ir(it) if self.unit(it).is_marked_used(name));
        let is_marked = || match unit.engine {
            Engine::Gcc => unit.is_marked_used(name),
            _ => *symbol.is_marked_used.get_or_init(|| self.declarations(name).any(marks)),
        };
        let is_entry = self.command.is_driver() && !self.command.options.is_freestanding;
        (is_entry && matches!(&**name, b"main" | b"_main"))
            || self.command.options.output == OutputKind::Relocatable
            // rustc keeps every symbol whose name the source chose.
            || (self.is_rustc() && !name.starts_with(b"_ZN") && !name.starts_with(b"_R"))
            || *symbol.is_held[usize::from(unit.engine == Engine::Gcc)].get_or_init(is_held)
            || (self.is_surely_exported(declaration) && !is_discardable)
            || is_marked()
    }
}

fn assignments(command: &Command, inputs: &Inputs<'_>) -> FxHashMap<Name, Vec<Name>> {
    let given = command.options.assignments.iter().flat_map(|text| script::assignments(text));
    let in_scripts = inputs.scripts.iter().flat_map(|it| it.script.assignments.iter().cloned());
    let mut assignments = FxHashMap::<Name, Vec<Name>>::default();
    for (name, operands) in given.chain(in_scripts) {
        assignments.entry(name.into()).or_default().extend(operands.into_iter().map(Name::from));
    }
    assignments
}

/// What the linker may ask for by itself. In doubt a name is listed, so that its member is read.
fn roots(
    command: &Command,
    inputs: &Inputs<'_>,
    assignments: &FxHashMap<Name, Vec<Name>>,
) -> Vec<Name> {
    let entries: &[&str] = match (command.options.output, command.options.linker) {
        (OutputKind::Program, Linker::Darwin) => &["_main"],
        (OutputKind::Program, Linker::Coff) => &["main", "mainCRTStartup"],
        (OutputKind::Program, _) if command.is_driver() => &["main", "_start"],
        (OutputKind::Program, _) => &["_start"],
        _ => &[],
    };
    let mut roots: Vec<Name> = entries.iter().map(|&entry| entry.into()).collect();
    roots.extend(assignments.values().flatten().cloned());
    for root in
        command.options.roots.iter().chain(inputs.scripts.iter().flat_map(|it| &it.script.roots))
    {
        roots.push(root[..].into());
        let archives = inputs.archives.iter().filter(|_| !pattern::is_literal(root));
        let names = archives.flat_map(|archive| archive.index().unwrap_or_default()).map(|it| it.0);
        roots.extend(names.filter(|name| pattern::matches(root, name)).map(Name::from));
    }
    roots
}

fn version_script_words<'a>(
    command: &Command,
    host: &'a dyn Host,
    inputs: &Inputs<'a>,
) -> FxHashSet<&'a [u8]> {
    let read = |path: &std::path::PathBuf| {
        let warn = |error| inputs.warnings.borrow_mut().push(Warning::io(path, &error));
        host::read_text(host, path).map_err(warn).ok()
    };
    let in_scripts =
        inputs.scripts.iter().map(|it| it.text).filter(|it| it.contains_str("VERSION"));
    let texts = command.options.version_scripts.iter().filter_map(read).chain(in_scripts);
    texts.flat_map(|text| script::tokens(text, b"{};:").filter_map(script::Token::text)).collect()
}

/// Whether the libraries that a driver adds, and the linker itself, define all these symbols.
fn runtime_defines(command: &Command, host: &dyn Host, mut left: FxHashSet<Name>) -> bool {
    let mut libraries = runtime_symbols(command, host);
    while !left.is_empty()
        && let Some(names) = libraries.next()
    {
        for name in names {
            left.remove(&name);
        }
    }
    left.is_empty()
}

/// What the linker defines, and then each of the libraries that a driver adds.
fn runtime_symbols(command: &Command, host: &dyn Host) -> impl Iterator<Item = Vec<Name>> {
    const PROVIDED: [&str; 5] =
        ["_start", "_GLOBAL_OFFSET_TABLE_", "__dso_handle", "atexit", "__stack_chk_fail_local"];
    let defined_in = move |library| {
        let runtime = Loader::new(command, host).load_library(library);
        let declarations = (0..runtime.objects.len()).flat_map(|id| runtime.declarations(id));
        declarations.filter(|it| it.definition.is_defined()).map(|it| it.name.clone()).collect()
    };
    let libraries = ["libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1"];
    [PROVIDED.map(Name::from).to_vec()].into_iter().chain(libraries.into_iter().map(defined_in))
}
