//! ThinLTO copies a function into other files, and leaves the file-scope asm behind.

use std::path::PathBuf;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::copies::{Copies, Known};
use super::merge::difference;
use super::names::is_static;
use super::{Culprit, Detector, HazardKind, Remedy};
use crate::link::program::Program;
use crate::link::unit::{Asm, Engine, EventKind, Fragment, Piece, Unit, UnitId};
use crate::{Definition, Name, Scope};

/// What a unit has under a name that imported asm uses.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct NameUse {
    is_local: bool,
    /// That of the compiler's global.
    definition: Option<Definition>,
}

impl NameUse {
    fn of(unit: &Unit<'_>, name: &Name) -> Self {
        let global = unit.global(name);
        let is_local = global.is_some_and(|it| it.scope == Scope::Internal)
            || unit.asm().is_some_and(|it| it.definition(name).is_some() && !it.is_external(name));
        Self { is_local, definition: global.map(|it| it.definition) }
    }
}

/// Picks the importers that are worth trying, since a header's asm may reach thousands that are alike.
#[derive(Default)]
struct Importers<'p> {
    /// For each unit that has any, a number for the asm that imported code would follow.
    settings: FxHashMap<UnitId, usize>,
    picked: FxHashMap<(*const Copies, Vec<&'p Name>), Vec<UnitId>>,
}

impl<'p> Importers<'p> {
    fn new(program: &Program<'p, '_>) -> Self {
        let mut numbers = FxHashMap::<(Vec<&Fragment>, Vec<PathBuf>), usize>::default();
        let number = |(id, _, asm): (UnitId, _, &'p Asm)| {
            let next = numbers.len();
            (id, *numbers.entry((setting(asm).collect(), asm.folders.all())).or_insert(next))
        };
        Self { settings: program.asm().map(number).collect(), picked: FxHashMap::default() }
    }

    /// The first two of each kind, as one may be the function's own unit.
    fn pick(
        &mut self,
        program: &Program<'p, '_>,
        copies: &Rc<Copies>,
        pieces: &[&'p Piece],
    ) -> &[UnitId] {
        let events = pieces.iter().flat_map(|piece| &piece.trace.events);
        let key = (Rc::as_ptr(copies), events.map(|event| &event.name).collect());
        self.picked.entry(key).or_insert_with_key(|(_, names)| {
            let mut counts = FxHashMap::<_, usize>::default();
            let is_new = |destination: &UnitId| {
                let owners = names.iter().map(|name| NameUse::of(program.unit(*destination), name));
                let kind = (self.settings.get(destination), owners.collect::<Vec<_>>());
                *counts.entry(kind).and_modify(|count| *count += 1).or_default() < 2
            };
            copies.destinations().filter(is_new).collect()
        })
    }
}

/// The asm that imported code comes after. That in functions counts only for the labels that it takes.
fn setting(asm: &Asm) -> impl Iterator<Item = &Fragment> {
    let is_relevant = |piece: &&Piece| piece.function.is_none() || piece.unrepeatable.is_some();
    asm.pieces.iter().filter(is_relevant).map(|piece| &piece.fragment)
}

impl<'p> Detector<'_, 'p, '_> {
    pub(super) fn lost_on_import(&mut self) {
        let program = self.program;
        let thin = || program.asm().filter(|(_, unit, _)| unit.engine == Engine::Thin);
        // Plain instructions mean the same anywhere, unless a macro has the name of one.
        let macros = thin().flat_map(|(.., asm)| asm.events(EventKind::MacroDefined));
        let macros: FxHashSet<_> = macros.map(|(_, event)| &*event.name).collect();
        let may_call_macro = |piece: &Piece| {
            let mut words = piece.fragment.text.split(|byte| b" \t\n;:".contains(byte));
            words.any(|word| macros.contains(word))
        };
        let (mut known, mut importers) = (Known::default(), None);
        for (id, _, asm) in thin() {
            self.labels_left_behind(id, asm, &mut known);
            let mut functions: Vec<_> = asm.in_functions().collect();
            functions.sort_by_key(|(function, _)| *function);
            for pieces in functions.chunk_by(|a, b| a.0 == b.0) {
                let function = pieces[0].0;
                let pieces: Vec<_> = pieces.iter().map(|(_, piece)| *piece).collect();
                if pieces.iter().all(|it| it.trace.events.is_empty() && !may_call_macro(it)) {
                    continue;
                }
                let copies = self.copies(id, function, &mut known, 0);
                let importers = importers.get_or_insert_with(|| Importers::new(program));
                let destinations = importers.pick(program, &copies, &pieces).iter().copied();
                let found =
                    destinations.filter(|&destination| destination != id).find_map(|destination| {
                        let loss = self.lost_name(id, asm, function, &pieces, destination);
                        Some((
                            destination,
                            loss.or_else(|| self.lost_meaning(id, asm, &pieces, destination))?,
                        ))
                    });
                let Some((destination, (culprit, effect))) = found else { continue };
                let texts = [
                    format!(
                        "ThinLTO may copy `{function}` into {}, where {effect}",
                        program.unit(destination).label
                    ),
                    format!(
                        "make the asm self-contained, or give `{function}` `__attribute__((noinline))`"
                    ),
                ];
                self.report(
                    culprit,
                    HazardKind::LostOnImport,
                    texts,
                    Remedy::ForbidImport(Some(function.clone())),
                );
            }
        }
    }

    /// With anything that it imports, ThinLTO copies each `.symver` whose symbol the importer has.
    /// There a default version is an error, and any other changes what the name refers to.
    pub(super) fn imported_versions(&mut self) {
        let program = self.program;
        for (id, unit, asm) in program.asm().filter(|it| it.1.engine == Engine::Thin) {
            let is_importable =
                |name: &Name| self.other_users(id, name).next().is_some() && unit.may_import(name);
            let mut defined = unit.globals().iter().filter(|it| it.definition.is_defined());
            let versions: Vec<_> =
                asm.events(EventKind::Versioned).filter(|it| it.0.function.is_none()).collect();
            if versions.is_empty() || !defined.any(|global| is_importable(&global.name)) {
                continue;
            }
            for (piece, event) in versions {
                let name = &event.name;
                let is_defined = unit.global(name).is_some_and(|it| it.definition.is_defined());
                let is_used = is_defined && unit.uses_of(name).is_none_or(|uses| !uses.is_empty());
                let has_other_version = |other: UnitId| {
                    let theirs = program.unit(other).asm().and_then(|asm| asm.version_of(name));
                    theirs != asm.version_of(name)
                };
                if is_used || self.other_users(id, name).any(has_other_version) {
                    let texts = [
                        format!(
                            "ThinLTO may copy the version of `{name}` into a file that only refers to it"
                        ),
                        "compile this file with `-fno-lto`".into(),
                    ];
                    let culprit = Culprit::new(id, piece, event);
                    self.report(
                        culprit,
                        HazardKind::SymbolVersion,
                        texts,
                        Remedy::ForbidImport(None),
                    );
                }
            }
        }
    }

    /// The compiler's own code may use a local label, and LLVM knows only of those at file scope.
    fn labels_left_behind(&mut self, id: UnitId, asm: &'p Asm, known: &mut Known) {
        let unit = self.program.unit(id);
        for (piece, event) in asm.events(EventKind::Label).filter(|it| it.0.function.is_some()) {
            let uses = unit.uses_of(&event.name).filter(|_| !asm.is_external(&event.name));
            for (user, _) in uses.into_iter().flatten() {
                if self
                    .copies(id, &user, known, 0)
                    .destinations()
                    .any(|destination| destination != id)
                {
                    let texts = [
                        format!(
                            "ThinLTO may copy `{user}` into another file, where `{}` is out of reach",
                            event.name
                        ),
                        format!("make `{}` global and hidden", event.name),
                    ];
                    self.report(
                        Culprit::new(id, piece, event),
                        HazardKind::LostOnImport,
                        texts,
                        Remedy::ForbidImport(Some(user)),
                    );
                }
            }
        }
    }

    fn lost_name(
        &self,
        id: UnitId,
        asm: &'p Asm,
        function: &Name,
        pieces: &[&'p Piece],
        destination: UnitId,
    ) -> Option<(Culprit<'p>, String)> {
        let (unit, importer) = (self.program.unit(id), self.program.unit(destination));
        let events =
            pieces.iter().flat_map(|&piece| piece.trace.events.iter().map(move |it| (piece, it)));
        events.into_iter().find_map(|(piece, event)| {
            let name = &event.name;
            let there = NameUse::of(importer, name);
            let definer = asm.definition(name).map(|(piece, _)| piece.function.as_ref());
            let is_own = definer == Some(Some(function));
            let is_left = definer.is_some() && !asm.is_external(name) && !asm.is_constant(name);
            let effect = match event.kind {
                EventKind::Use if is_own => return None,
                EventKind::Use
                    if is_static(unit, asm, name)
                        || (is_left && !asm.provides(self.program.host, piece, name)) =>
                {
                    format!("its file's own `{name}` is out of reach")
                }
                EventKind::Use if definer.is_none() && there.is_local => {
                    format!("`{name}` means something else")
                }
                EventKind::Label if there.definition.is_some() && !asm.is_external(name) => {
                    format!("`{name}` means something else")
                }
                EventKind::Weak if there.definition == Some(Definition::Regular) => {
                    format!("`{name}` is global and cannot be declared weak")
                }
                _ => return None,
            };
            Some((Culprit::new(id, piece, event), effect))
        })
    }

    fn lost_meaning(
        &self,
        id: UnitId,
        asm: &Asm,
        pieces: &[&'p Piece],
        destination: UnitId,
    ) -> Option<(Culprit<'p>, String)> {
        let theirs = self.program.unit(destination).asm();
        let folders = [asm.folders.all(), theirs.map(|it| it.folders.all()).unwrap_or_default()];
        let mut replay = asm.replay(self.program.host, &folders.concat());
        for fragment in theirs.into_iter().flat_map(setting) {
            replay.feed(fragment);
        }
        pieces.iter().find_map(|&piece| {
            replay.reset();
            let trace = replay.feed(&piece.fragment);
            let found = difference(piece, &trace, |_| false, |_| false)?;
            Some((
                Culprit { unit: id, piece, span: found.span, symbol: found.symbol },
                found.effect,
            ))
        })
    }
}
