//! One translation unit of LTO code. Everything about it is read when it is first asked for.

mod asm;
mod calls;
mod contracts;
mod folders;
mod gcc_graph;
mod replay;

use std::cell::{Cell, OnceCell, RefCell};
use std::fmt::Display;
use std::path::PathBuf;
use std::rc::Rc;

use asmlens_bitcode::{self as ir, BitcodeFile, GlobalId, Linkage, SummaryKind};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::asm::{Asm, Piece};
pub(super) use self::contracts::{FaultyAsm, LintCache};
pub(super) use self::replay::{
    AssemblerState, Event, EventKind, Fragment, Replay, Trace, TraceItem,
};
use super::command::Command;
use super::inputs::ObjectId;
use super::{Host, Warning};
use crate::budget::Budget;
use crate::gcc::{self, GccObject};
use crate::module::{ir_definition, ir_scope};
use crate::{Definition, Error, Name, Scope, name};

pub(super) type UnitId = usize;

/// What the optimiser does with a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Engine {
    /// LLVM merges it with the others, into one assembly file.
    Full,
    /// LLVM compiles it by itself, with functions imported from the others.
    Thin,
    /// GCC merges it with the others, and may split the result.
    Gcc,
}

pub(super) enum Code<'a> {
    Llvm(Box<ir::Module<'a>>),
    /// The object's bytes, what they hold, and which of its units this is.
    Gcc(&'a [u8], Rc<GccObject<'a>>, usize),
}

pub(super) struct Unit<'a> {
    pub(super) object: ObjectId,
    pub(super) label: String,
    pub(super) engine: Engine,
    pub(super) code: Code<'a>,
    /// The file that holds it. A source that the command compiles has none.
    pub(super) path: Option<PathBuf>,
    command: &'a Command,
    host: &'a dyn Host,
    budget: Budget,
    globals: OnceCell<Vec<Global>>,
    asm: OnceCell<Option<Asm>>,
    has_unread_asm: Cell<bool>,
    users: OnceCell<Option<calls::Users>>,
    graph: OnceCell<Option<gcc_graph::Graph>>,
    marked_used: OnceCell<FxHashSet<GlobalId>>,
    summaries: OnceCell<FxHashMap<GlobalId, ir::GlobalSummary>>,
    answers: RefCell<gcc_graph::Answers>,
    compiler_dump: OnceCell<Option<gcc_graph::CompilerDump>>,
    warnings: RefCell<Vec<Warning>>,
}

/// A function or variable that the compiler knows.
#[derive(Clone, Debug)]
pub(super) struct Global {
    pub(super) name: Name,
    pub(super) definition: Definition,
    pub(super) scope: Scope,
    /// Whether every user has a copy, so that being exported does not keep it.
    pub(super) discardable: bool,
    /// Its number, in bitcode.
    pub(super) id: Option<GlobalId>,
}

/// Where units come from.
pub(super) struct UnitSource<'a, 'o> {
    pub(super) command: &'a Command,
    pub(super) host: &'a dyn Host,
    pub(super) budget: &'o Budget,
    pub(super) object: ObjectId,
    pub(super) label: &'o str,
    pub(super) path: Option<PathBuf>,
}

impl<'a> UnitSource<'a, '_> {
    pub(super) fn bitcode(&self, bytes: &'a [u8]) -> Result<Vec<Unit<'a>>, Error> {
        let unit = |module: ir::Module<'a>| {
            let is_thin = module.summary_kind() == Some(SummaryKind::Thin);
            self.unit(if is_thin { Engine::Thin } else { Engine::Full }, Code::Llvm(module.into()))
        };
        Ok(BitcodeFile::parse(bytes)?.modules.into_iter().map(unit).collect())
    }

    pub(super) fn gcc(&self, bytes: &'a [u8]) -> Result<Vec<Unit<'a>>, Error> {
        let object = Rc::new(GccObject::parse(bytes, self.budget)?);
        let unit = |index| self.unit(Engine::Gcc, Code::Gcc(bytes, object.clone(), index));
        Ok((0..object.units.len()).map(unit).collect())
    }

    fn unit(&self, engine: Engine, code: Code<'a>) -> Unit<'a> {
        let Self { command, host, object, .. } = *self;
        Unit {
            object,
            label: self.label.into(),
            engine,
            code,
            path: self.path.clone(),
            command,
            host,
            budget: self.budget.clone(),
            globals: OnceCell::new(),
            asm: OnceCell::new(),
            has_unread_asm: Cell::new(false),
            users: OnceCell::new(),
            graph: OnceCell::new(),
            marked_used: OnceCell::new(),
            summaries: OnceCell::new(),
            answers: RefCell::default(),
            compiler_dump: OnceCell::new(),
            warnings: RefCell::default(),
        }
    }
}

impl<'a> Unit<'a> {
    pub(super) fn bitcode(&self) -> Option<&ir::Module<'a>> {
        match &self.code {
            Code::Llvm(module) => Some(module),
            Code::Gcc(..) => None,
        }
    }

    fn gcc(&self) -> Option<&gcc::Unit<'a>> {
        match &self.code {
            Code::Llvm(_) => None,
            Code::Gcc(_, object, index) => Some(&object.units[*index]),
        }
    }

    pub(super) fn triple(&self) -> &str {
        match &self.code {
            Code::Llvm(module) => &module.triple,
            Code::Gcc(_, object, _) => &object.triple,
        }
    }

    /// What GCC kept of the options that it was compiled with.
    pub(super) fn gcc_options(&self) -> &[String] {
        match &self.code {
            Code::Llvm(_) => &[],
            Code::Gcc(_, object, _) => &object.options,
        }
    }

    pub(super) fn warn(&self, cause: impl Display) {
        let warning = Warning::new(&self.label, cause);
        if !self.warnings.borrow().contains(&warning) {
            self.warnings.borrow_mut().push(warning);
        }
    }

    /// Whether something about it could not be read, so that a hazard may have been missed.
    pub(super) fn is_in_doubt(&self) -> bool {
        !self.warnings.borrow().is_empty()
    }

    /// The sections that the source chose for definitions. `is_wanted` selects them by name.
    pub(super) fn placed_in(&self, is_wanted: impl Fn(&[u8]) -> bool) -> Vec<(&Global, Name)> {
        let defined = self.globals().iter().filter(|global| global.definition.is_defined());
        let mut may_have_one = self.bitcode().is_some();
        if let Some(unit) = self.gcc() {
            self.or_warn(unit.each_declaration_string(|string| {
                may_have_one |= string.strip_suffix(b"\0").is_some_and(&is_wanted);
            }));
        }
        let section = |global: &Global| match self.bitcode().zip(global.id) {
            Some((module, id)) => module.section_of(&module[id]),
            None => self.gcc_node(&global.name)?.section.as_deref().map(str::as_bytes),
        };
        let placed = defined.filter(|_| may_have_one).filter_map(|it| Some((it, section(it)?)));
        placed.filter(|(_, name)| is_wanted(name)).map(|(it, name)| (it, name.into())).collect()
    }

    pub(super) fn take_warnings(&self) -> Vec<Warning> {
        self.warnings.take()
    }

    fn or_warn<T>(&self, result: Result<T, impl Display>) -> Option<T> {
        result.inspect_err(|cause| self.warn(cause)).ok()
    }

    /// Sorted by name. GCC's static variables are missing: see [`Unit::statics_among`].
    pub(super) fn globals(&self) -> &[Global] {
        self.globals.get_or_init(|| {
            let globals = match &self.code {
                Code::Llvm(module) => llvm_globals(module),
                Code::Gcc(_, object, index) => gcc_globals(&object.units[*index]),
            };
            let mut globals = self.or_warn(globals).unwrap_or_default();
            name::sort_by_name(&mut globals, |global| &global.name);
            globals.dedup_by(|later, first| later.name == first.name);
            globals
        })
    }

    pub(super) fn global(&self, name: &[u8]) -> Option<&Global> {
        let globals = self.globals();
        globals.binary_search_by(|global| (*global.name).cmp(name)).ok().map(|at| &globals[at])
    }

    /// Those of `names` that are its static functions and variables.
    pub(super) fn statics_among(&self, names: &FxHashSet<Name>) -> Vec<Name> {
        let known = self.globals().iter().filter(|global| global.scope == Scope::Internal);
        let mut found: Vec<_> =
            known.filter(|it| names.contains(&it.name)).map(|it| it.name.clone()).collect();
        if let Some(unit) = self.gcc().filter(|_| !names.is_empty()) {
            let (mut unknown, mut seen) = (Vec::new(), FxHashSet::default());
            self.or_warn(unit.each_declaration_string(|string| {
                unknown.extend(names.get(string).filter(|&name| seen.insert(name)));
            }));
            // The string may as well be the name of a field or a type.
            let is_static = |name: &&Name| {
                let is_in =
                    |graph: &gcc_graph::Graph| graph.get(*name).is_some_and(|it| it.is_static);
                self.global(name).is_none() && self.gcc_graph().is_none_or(is_in)
            };
            found.extend(unknown.into_iter().filter(is_static).cloned());
        }
        found
    }

    /// Those of `names` that it refers to, although its symbol table does not say so.
    pub(super) fn unlisted_among(&self, names: &FxHashSet<Name>) -> Vec<Name> {
        let mut found = std::collections::BTreeSet::new();
        if let Some(unit) = self.gcc().filter(|_| !names.is_empty()) {
            self.or_warn(unit.each_declaration_string(|string| found.extend(names.get(string))));
        }
        let is_used = |name: &Name| {
            self.gcc_node(name).is_some_and(|it| !it.is_defined && !it.users.is_empty())
        };
        found
            .into_iter()
            .filter(|name| self.global(name).is_none() && is_used(name))
            .cloned()
            .collect()
    }

    /// Whether the source says `used` or `externally_visible`, so that the optimiser leaves it alone.
    pub(super) fn is_marked_used(&self, name: &[u8]) -> bool {
        let Some(module) = self.bitcode() else {
            return self.gcc_node(name).is_some_and(|node| node.is_forced);
        };
        let lists =
            || [module.used(), module.compiler_used()].into_iter().flatten().flatten().collect();
        let id = self.global(name).and_then(|global| global.id);
        id.is_some_and(|id| self.marked_used.get_or_init(lists).contains(&id))
    }

    /// Whether its code needs a view of the whole program, as control-flow integrity does.
    pub(super) fn cannot_leave_lto(&self) -> bool {
        let checks_types = |global: &ir::Global<'_>| global.name.starts_with(b"llvm.type.");
        self.bitcode().is_some_and(|module| module.globals.iter().any(checks_types))
    }

    /// Its asm, if it has any.
    pub(super) fn asm(&self) -> Option<&Asm> {
        let read = || {
            let asm = self.or_warn(Asm::read(self)).flatten();
            self.has_unread_asm.set(self.is_in_doubt());
            asm
        };
        self.asm.get_or_init(read).as_ref()
    }

    /// Whether it may have asm that [`Unit::asm`] does not give, as for an unknown CPU.
    pub(super) fn has_unread_asm(&self) -> bool {
        self.asm().is_none() && self.has_unread_asm.get()
    }

    /// Unlike [`Unit::asm`], this reads no function.
    pub(super) fn has_file_scope_asm(&self) -> bool {
        match &self.code {
            Code::Llvm(module) => module.asm.iter().any(|asm| !asm.text.trim_ascii().is_empty()),
            Code::Gcc(_, object, index) => {
                self.or_warn(object.units[*index].file_scope_asm()).is_some_and(|a| !a.is_empty())
            }
        }
    }
}

fn llvm_globals(module: &ir::Module<'_>) -> Result<Vec<Global>, Error> {
    let named = module.iter_globals().filter(|(_, it)| !it.name.is_empty() && !it.is_intrinsic());
    let global = |(id, global): (GlobalId, &ir::Global<'_>)| {
        let (definition, scope) = (ir_definition(global), ir_scope(global));
        let discardable = matches!(global.linkage, Linkage::LinkOnceAny | Linkage::LinkOnceOdr);
        let name = (*module.symbol_name(id)?).into();
        Ok(Global { name, definition, scope, discardable, id: Some(id) })
    };
    named.map(global).collect()
}

/// The symbol table, then whatever has a section of its own.
fn gcc_globals(unit: &gcc::Unit<'_>) -> Result<Vec<Global>, Error> {
    let listed = unit.symbols()?.into_iter().map(|symbol| Global {
        name: symbol.name,
        definition: symbol.attributes.definition,
        scope: symbol.attributes.scope,
        discardable: symbol.attributes.comdat,
        id: None,
    });
    let statics = unit.bodies().iter().map(|body| Global {
        name: body.name().into(),
        definition: Definition::Regular,
        scope: Scope::Internal,
        discardable: false,
        id: None,
    });
    Ok(listed.chain(statics).collect())
}
