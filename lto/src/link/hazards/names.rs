//! Asm names something by text, and LTO changes what the text stands for.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{HazardKind, Remedy, Search, Site};
use crate::link::unit::{Asm, Engine, NoteKind, Unit, UnitId};
use crate::{Name, Origin, Scope};

/// Whether the compiler has a static of this name.
pub(super) fn is_static(unit: &Unit<'_>, asm: &Asm, name: &[u8]) -> bool {
    match unit.global(name) {
        Some(global) => global.scope == Scope::Internal,
        None => asm.symbol(name).is_some_and(|it| it.origin == Origin::Ir && it.is_defined()),
    }
}

impl<'p> Search<'_, 'p, '_> {
    pub(super) fn unprotected_statics(&mut self) {
        for (id, unit, asm) in self.program.asm() {
            for piece in &asm.pieces {
                for note in piece.mentions().filter(|note| is_static(unit, asm, &note.name)) {
                    let name = &note.name;
                    if unit.is_marked_used(name) {
                        continue;
                    }
                    let fate = match unit.engine {
                        Engine::Thin => "rename it when another file imports one of its users",
                        _ => "drop, rename or specialise it",
                    };
                    let texts = [
                        format!("LTO cannot see this use of the static `{name}`, and may {fate}"),
                        format!(
                            "pass `{name}` to the asm as an operand, or give it `__attribute__((used))`"
                        ),
                    ];
                    let remedy = match unit.engine {
                        Engine::Gcc => Remedy::Native,
                        _ => Remedy::Protect(name.clone()),
                    };
                    self.report(
                        Site::new(id, piece, note),
                        HazardKind::UnprotectedStatic,
                        texts,
                        remedy,
                    );
                }
            }
        }
    }

    pub(super) fn name_clashes(&mut self) {
        let program = self.program;
        let merged = || program.asm().filter(|(_, unit, _)| unit.engine != Engine::Thin);
        let notes = merged()
            .flat_map(|(.., asm)| &asm.pieces)
            .flat_map(|it| it.mentions().chain(it.definitions()));
        let names: FxHashSet<Name> = notes.map(|note| note.name.clone()).collect();
        let mut owners: FxHashMap<Name, Vec<UnitId>> = FxHashMap::default();
        for &id in program.units.iter().filter(|&&id| program.unit(id).engine != Engine::Thin) {
            for name in program.unit(id).statics_among(&names) {
                owners.entry(name).or_default().push(id);
            }
        }
        for (id, _, asm) in merged() {
            for piece in &asm.pieces {
                for note in piece.definitions().chain(piece.mentions()) {
                    let owners = owners.get(&note.name).map_or(&[][..], Vec::as_slice);
                    if let Some(problem) = self.clash(id, asm, &note.name, owners) {
                        let advice = format!("give `{}` a name that no other file uses", note.name);
                        let site = Site::new(id, piece, note);
                        self.report(site, HazardKind::NameClash, [problem, advice], Remedy::Native);
                    }
                }
            }
        }
    }

    /// `owners` are the units that have a static called `name`, in the link's order.
    fn clash(&self, id: UnitId, asm: &Asm, name: &Name, owners: &[UnitId]) -> Option<String> {
        let (program, unit) = (self.program, self.program.unit(id));
        let meets =
            |other: &UnitId| *other != id && program.merges(id, *other) && self.stays(*other);
        let label = |other: UnitId| &program.unit(other).label;
        let global = program.claims(name).filter_map(|claim| claim.source.unit()).find(meets);
        if is_static(unit, asm, name) {
            // LLVM lets the first static keep its name, and GCC renames them all. Which member of an
            // archive comes first is too fine a point to rely on.
            let is_member =
                |it: &UnitId| program.inputs.objects[program.unit(*it).object].archive.is_some();
            let first_wins = unit.engine == Engine::Full && !program.is_rustc() && !is_member(&id);
            let rivals = owners.iter().copied().take_while(|&it| it != id || !first_wins);
            let other = label(global.or(rivals.into_iter().find(meets))?);
            return Some(format!(
                "{other} has a `{name}` too, so LTO renames this file's static under the asm"
            ));
        }
        let owner = owners.iter().copied().find(meets);
        if asm.definition(name).is_some() && !asm.is_external(name) {
            let other = label(global.or(owner)?);
            return Some(format!(
                "this `{name}` is local, and LTO puts it in one assembly file with that of {other}"
            ));
        }
        // A static gives way to any global of its name that the compiler knows.
        let is_declared = program.claims(name).any(|claim| {
            matches!(claim.source, crate::link::resolve::Source::Ir(it) if program.merges(id, it) && self.stays(it))
        });
        let other = label(owner.filter(|_| !is_declared)?);
        Some(format!("once the files are merged, `{name}` here means the static in {other}"))
    }

    /// `.symver` on a reference holds for a whole assembly file, whoever wrote the rest of it.
    pub(super) fn leaked_versions(&mut self) {
        let program = self.program;
        let version = |asm: &'p Asm, name: &Name| {
            let mut versions = asm.notes(NoteKind::Version).map(|it| &it.1.name);
            versions.find(|both| both.strip_prefix(&**name).is_some_and(|it| it.starts_with(b",")))
        };
        let mut agreed = FxHashSet::default();
        for (id, _, asm) in program.asm().filter(|it| it.1.engine != Engine::Thin) {
            for (piece, note) in asm.notes(NoteKind::Versioned) {
                let name = &note.name;
                if agreed.contains(&version(asm, name)) {
                    continue;
                }
                if program
                    .claims(name)
                    .any(|it| it.definition.is_defined() && it.source.unit() == Some(id))
                {
                    continue;
                }
                let users = program.claims(name).filter(|claim| !claim.definition.is_defined());
                let mut users = users.filter_map(|claim| claim.source.unit());
                let differs = |&other: &UnitId| {
                    let theirs = program.unit(other).asm().and_then(|asm| version(asm, name));
                    other != id
                        && program.merges(id, other)
                        && self.stays(other)
                        && theirs != version(asm, name)
                };
                if let Some(other) = users.find(differs) {
                    let other = &program.unit(other).label;
                    let texts = [
                        format!("once the files are merged, this version of `{name}` is also what {other} gets"),
                        "put the `.symver` in a header that every file includes, or compile this one with `-fno-lto`".into(),
                    ];
                    self.report(
                        Site::new(id, piece, note),
                        HazardKind::SymbolVersion,
                        texts,
                        Remedy::Native,
                    );
                } else {
                    agreed.insert(version(asm, name));
                }
            }
        }
    }
}
