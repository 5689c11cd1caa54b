//! ThinLTO copies a function into other files, and leaves the file-scope asm behind.

use std::path::PathBuf;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::company::difference;
use super::copies::{Copies, Known};
use super::names::is_static;
use super::{HazardKind, Remedy, Search, Site};
use crate::link::program::Program;
use crate::link::unit::{Asm, Engine, Fragment, NoteKind, Piece, Unit, UnitId};
use crate::{Definition, Name, Scope};

/// What a unit has under a name that imported asm uses.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Namesake {
    is_local: bool,
    /// That of the compiler's global.
    definition: Option<Definition>,
}

impl Namesake {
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
        let notes = pieces.iter().flat_map(|piece| &piece.trace.notes);
        let key = (Rc::as_ptr(copies), notes.map(|note| &note.name).collect());
        self.picked.entry(key).or_insert_with_key(|(_, names)| {
            let mut counts = FxHashMap::<_, usize>::default();
            let is_new = |home: &UnitId| {
                let namesakes = names.iter().map(|name| Namesake::of(program.unit(*home), name));
                let kind = (self.settings.get(home), namesakes.collect::<Vec<_>>());
                *counts.entry(kind).and_modify(|count| *count += 1).or_default() < 2
            };
            copies.homes().filter(is_new).collect()
        })
    }
}

/// The asm that imported code comes after. That in functions counts only for the labels that it takes.
fn setting(asm: &Asm) -> impl Iterator<Item = &Fragment> {
    let is_relevant = |piece: &&Piece| piece.function.is_none() || piece.unrepeatable.is_some();
    asm.pieces.iter().filter(is_relevant).map(|piece| &piece.fragment)
}

impl<'p> Search<'_, 'p, '_> {
    pub(super) fn lost_on_import(&mut self) {
        let program = self.program;
        let thin = || program.asm().filter(|(_, unit, _)| unit.engine == Engine::Thin);
        // Plain instructions mean the same anywhere, unless a macro has the name of one.
        let macros = thin().flat_map(|(.., asm)| asm.notes(NoteKind::MacroDefined));
        let macros: FxHashSet<_> = macros.map(|(_, note)| &*note.name).collect();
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
                if pieces.iter().all(|it| it.trace.notes.is_empty() && !may_call_macro(it)) {
                    continue;
                }
                let copies = self.copies(id, function, &mut known, 0);
                let importers = importers.get_or_insert_with(|| Importers::new(program));
                let homes = importers.pick(program, &copies, &pieces).iter().copied();
                let found = homes.filter(|&home| home != id).find_map(|home| {
                    let loss = self.lost_name(id, asm, function, &pieces, home);
                    Some((home, loss.or_else(|| self.lost_meaning(id, asm, &pieces, home))?))
                });
                let Some((home, (site, effect))) = found else { continue };
                let texts = [
                    format!(
                        "ThinLTO may copy `{function}` into {}, where {effect}",
                        program.unit(home).label
                    ),
                    format!(
                        "make the asm self-contained, or give `{function}` `__attribute__((noinline))`"
                    ),
                ];
                self.report(
                    site,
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
                |name: &Name| self.sharers(id, name).next().is_some() && unit.may_import(name);
            let mut defined = unit.globals().iter().filter(|it| it.definition.is_defined());
            let versions: Vec<_> =
                asm.notes(NoteKind::Versioned).filter(|it| it.0.function.is_none()).collect();
            if versions.is_empty() || !defined.any(|global| is_importable(&global.name)) {
                continue;
            }
            for (piece, note) in versions {
                let name = &note.name;
                let is_defined = unit.global(name).is_some_and(|it| it.definition.is_defined());
                let is_used = is_defined && unit.uses_of(name).is_none_or(|uses| !uses.is_empty());
                let has_other_version = |other: UnitId| {
                    let theirs = program.unit(other).asm().and_then(|asm| asm.version_of(name));
                    theirs != asm.version_of(name)
                };
                if is_used || self.sharers(id, name).any(has_other_version) {
                    let texts = [
                        format!(
                            "ThinLTO may copy the version of `{name}` into a file that only refers to it"
                        ),
                        "compile this file with `-fno-lto`".into(),
                    ];
                    let site = Site::new(id, piece, note);
                    self.report(site, HazardKind::SymbolVersion, texts, Remedy::ForbidImport(None));
                }
            }
        }
    }

    /// The compiler's own code may use a local label, and LLVM knows only of those at file scope.
    fn labels_left_behind(&mut self, id: UnitId, asm: &'p Asm, known: &mut Known) {
        let unit = self.program.unit(id);
        for (piece, note) in asm.notes(NoteKind::Label).filter(|it| it.0.function.is_some()) {
            let uses = unit.uses_of(&note.name).filter(|_| !asm.is_external(&note.name));
            for (user, _) in uses.into_iter().flatten() {
                if self.copies(id, &user, known, 0).homes().any(|home| home != id) {
                    let texts = [
                        format!(
                            "ThinLTO may copy `{user}` into another file, where `{}` is out of reach",
                            note.name
                        ),
                        format!("make `{}` global and hidden", note.name),
                    ];
                    self.report(
                        Site::new(id, piece, note),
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
        home: UnitId,
    ) -> Option<(Site<'p>, String)> {
        let (unit, importer) = (self.program.unit(id), self.program.unit(home));
        let notes =
            pieces.iter().flat_map(|&piece| piece.trace.notes.iter().map(move |it| (piece, it)));
        notes.into_iter().find_map(|(piece, note)| {
            let name = &note.name;
            let there = Namesake::of(importer, name);
            let definer = asm.definition(name).map(|(piece, _)| piece.function.as_ref());
            let is_own = definer == Some(Some(function));
            let is_left = definer.is_some() && !asm.is_external(name) && !asm.is_constant(name);
            let effect = match note.kind {
                NoteKind::Use if is_own => return None,
                NoteKind::Use
                    if is_static(unit, asm, name)
                        || (is_left && !asm.provides(self.program.host, piece, name)) =>
                {
                    format!("its file's own `{name}` is out of reach")
                }
                NoteKind::Use if definer.is_none() && there.is_local => {
                    format!("`{name}` means something else")
                }
                NoteKind::Label if there.definition.is_some() && !asm.is_external(name) => {
                    format!("`{name}` means something else")
                }
                NoteKind::Weak if there.definition == Some(Definition::Regular) => {
                    format!("`{name}` is global and cannot be declared weak")
                }
                _ => return None,
            };
            Some((Site::new(id, piece, note), effect))
        })
    }

    fn lost_meaning(
        &self,
        id: UnitId,
        asm: &Asm,
        pieces: &[&'p Piece],
        home: UnitId,
    ) -> Option<(Site<'p>, String)> {
        let theirs = self.program.unit(home).asm();
        let folders = [asm.folders.all(), theirs.map(|it| it.folders.all()).unwrap_or_default()];
        let mut replay = asm.replay(self.program.host, &folders.concat());
        for fragment in theirs.into_iter().flat_map(setting) {
            replay.feed(fragment);
        }
        pieces.iter().find_map(|&piece| {
            replay.reset();
            let trace = replay.feed(&piece.fragment);
            let found = difference(piece, &trace, |_| false, |_| false)?;
            Some((Site { unit: id, piece, span: found.span, symbol: found.symbol }, found.effect))
        })
    }
}
