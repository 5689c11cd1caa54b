//! Asm names something by text, and LTO changes what the text stands for.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Culprit, Detector, HazardKind, Remedy};
use crate::link::resolve::Provider;
use crate::link::unit::{Asm, Engine, EventKind, Unit, UnitId};
use crate::{Name, Origin, Scope};

/// The units of one optimiser that have a name, each in the link's order.
#[derive(Default)]
struct NameOwners {
    statics: VecDeque<UnitId>,
    globals: VecDeque<UnitId>,
    /// Those of `globals` whose compiler knows it.
    declarers: VecDeque<UnitId>,
}

/// Whether the compiler has a static of this name.
pub(super) fn is_static(unit: &Unit<'_>, asm: &Asm, name: &[u8]) -> bool {
    match unit.global(name) {
        Some(global) => global.scope == Scope::Internal,
        None => asm.symbol(name).is_some_and(|it| it.origin == Origin::Ir && it.is_defined()),
    }
}

impl<'p> Detector<'_, 'p, '_> {
    pub(super) fn unprotected_statics(&mut self) {
        for (id, unit, asm) in self.program.asm() {
            for piece in &asm.pieces {
                for event in piece.mentions().filter(|event| is_static(unit, asm, &event.name)) {
                    let name = &event.name;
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
                        Culprit::new(id, piece, event),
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
        let events = merged()
            .flat_map(|(.., asm)| &asm.pieces)
            .flat_map(|it| it.mentions().chain(it.definitions()));
        let names: FxHashSet<Name> = events.map(|event| event.name.clone()).collect();
        let mut owners: FxHashMap<(Engine, Name), NameOwners> = FxHashMap::default();
        for &id in program.units.iter().filter(|&&id| program.unit(id).engine != Engine::Thin) {
            for name in program.unit(id).statics_among(&names) {
                owners.entry((program.unit(id).engine, name)).or_default().statics.push_back(id);
            }
        }
        for declaration in names.iter().flat_map(|name| program.declarations(name)) {
            let Some(id) = declaration.source.unit() else { continue };
            let found =
                owners.entry((program.unit(id).engine, declaration.name.clone())).or_default();
            found.globals.push_back(id);
            found.declarers.extend((declaration.source == Provider::Ir(id)).then_some(id));
        }
        for (id, unit, asm) in merged() {
            for piece in &asm.pieces {
                for event in piece.definitions().chain(piece.mentions()) {
                    let found = owners.get_mut(&(unit.engine, event.name.clone()));
                    if let Some(problem) = found.and_then(|it| self.clash(id, asm, &event.name, it))
                    {
                        let advice =
                            format!("give `{}` a name that no other file uses", event.name);
                        let culprit = Culprit::new(id, piece, event);
                        self.report(
                            culprit,
                            HazardKind::NameClash,
                            [problem, advice],
                            Remedy::Native,
                        );
                    }
                }
            }
        }
    }

    /// The first of `units` that is still in LTO, other than `except`.
    fn first_staying(
        &self,
        units: &mut VecDeque<UnitId>,
        except: Option<UnitId>,
    ) -> Option<UnitId> {
        while units.pop_front_if(|first| !self.stays(*first)).is_some() {}
        units.iter().copied().find(|&it| Some(it) != except && self.stays(it))
    }

    fn clash(&self, id: UnitId, asm: &Asm, name: &Name, others: &mut NameOwners) -> Option<String> {
        let (program, unit) = (self.program, self.program.unit(id));
        let label = |other: UnitId| &program.unit(other).label;
        let global = self.first_staying(&mut others.globals, Some(id));
        let owner = self.first_staying(&mut others.statics, Some(id));
        if is_static(unit, asm, name) {
            // LLVM lets the first static keep its name, and GCC renames them all. Which member of an
            // archive comes first is too fine a point to rely on.
            let is_member =
                |it: &UnitId| program.inputs.objects[program.unit(*it).object].archive.is_some();
            let first_wins = unit.engine == Engine::Full && !program.is_rustc() && !is_member(&id);
            let place = |id: UnitId| (program.rank(program.unit(id).object), id);
            let other = label(global.or(owner.filter(|&it| !first_wins || place(it) < place(id)))?);
            return Some(format!(
                "{other} has a `{name}` too, so LTO renames this file's static under the asm"
            ));
        }
        if asm.definition(name).is_some() && !asm.is_external(name) {
            let other = label(global.or(owner)?);
            return Some(format!(
                "this `{name}` is local, and LTO puts it in one assembly file with that of {other}"
            ));
        }
        // The compiler renames a static if it knows a global of that name.
        let is_declared = self.first_staying(&mut others.declarers, None).is_some();
        let other = label(owner.filter(|_| !is_declared)?);
        Some(format!("once the files are merged, `{name}` here means the static in {other}"))
    }

    /// `.symver` on a reference holds for a whole assembly file, whoever wrote the rest of it.
    pub(super) fn leaked_versions(&mut self) {
        let program = self.program;
        let mut agreed = FxHashSet::default();
        for (id, _, asm) in program.asm().filter(|it| it.1.engine != Engine::Thin) {
            for (piece, event) in asm.events(EventKind::Versioned) {
                let name = &event.name;
                if agreed.contains(&asm.version_of(name)) {
                    continue;
                }
                if program
                    .declarations(name)
                    .any(|it| it.definition.is_defined() && it.source.unit() == Some(id))
                {
                    continue;
                }
                let users = program
                    .declarations(name)
                    .filter(|declaration| !declaration.definition.is_defined());
                let mut users = users.filter_map(|declaration| declaration.source.unit());
                let differs = |&other: &UnitId| {
                    let theirs = program.unit(other).asm().and_then(|asm| asm.version_of(name));
                    other != id
                        && program.merges(id, other)
                        && self.stays(other)
                        && theirs != asm.version_of(name)
                };
                if let Some(other) = users.find(differs) {
                    let other = &program.unit(other).label;
                    let texts = [
                        format!("once the files are merged, this version of `{name}` is also what {other} gets"),
                        "put the `.symver` in a header that every file includes, or compile this one with `-fno-lto`".into(),
                    ];
                    self.report(
                        Culprit::new(id, piece, event),
                        HazardKind::SymbolVersion,
                        texts,
                        Remedy::Native,
                    );
                } else {
                    agreed.insert(asm.version_of(name));
                }
            }
        }
    }
}
