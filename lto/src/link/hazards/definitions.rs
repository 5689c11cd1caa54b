//! Asm defines a symbol, and the linker does not know until LTO is over.

use asmlens_driver::flags::has_prefix;
use asmlens_targets::mc::ObjectFormat;
use rustc_hash::FxHashMap;

use super::{HazardKind, Remedy, Search, Site};
use crate::link::command::Linker;
use crate::link::keep::Reference;
use crate::link::resolve::{Claim, Source};
use crate::link::unit::{Asm, Engine, NoteKind, UnitId};
use crate::{Definition, Name, Permissions, Symbol};

const MOVE_IT: &str = "move the asm to a `.S` file, or compile this file with `-fno-lto`";

impl<'p> Search<'_, 'p, '_> {
    pub(super) fn unseen_definitions(&mut self) {
        let program = self.program;
        for (id, unit, asm) in program.asm() {
            let reason = program.meant.loaded[&unit.object].as_ref();
            if let Some(name) = reason.filter(|_| !program.seen.has(unit.object))
                && let Some(claim) = self.unseen_claims(id).find(|claim| claim.name == *name)
                && let Some(site) = defining_site(id, asm, claim)
            {
                let problem = format!(
                    "the archive's index lacks `{name}`, so the linker passes this member over"
                );
                let remedy = self.extraction(id, name);
                self.report(site, HazardKind::UnseenDefinition, [problem, MOVE_IT.into()], remedy);
            }
            self.missing_before_lto(id, asm);
            self.escaping_exclusion(id, asm);
            self.dropped_with_their_function(id, asm);
            self.macros_between_functions(id, asm);
        }
    }

    /// The global definitions in a unit's asm that the linker is not told of.
    fn unseen_claims(&self, id: UnitId) -> impl Iterator<Item = &'p Claim> + use<'p> {
        let claims = self.program.inputs.claims(self.program.unit(id).object).iter();
        claims.filter(move |it| {
            it.source == Source::Asm(id) && it.definition.is_defined() && !it.is_seen
        })
    }

    fn dropped_with_their_function(&mut self, id: UnitId, asm: &'p Asm) {
        let unit = self.program.unit(id);
        for (function, piece) in asm.in_functions() {
            let Some(note) =
                piece.definitions().find(|it| self.is_needed_outside(id, function, &it.name))
            else {
                continue;
            };
            let remedy = match self.claim_of(id, function) {
                _ if self.is_overridden(id, function) || self.is_surely_compiled(id, function) => {
                    continue;
                }
                Some(_) => Remedy::Keep(Reference::to(function), unit.object),
                None if unit.engine == Engine::Gcc => Remedy::Native,
                None => Remedy::Protect(function.clone()),
            };
            let texts = [
                format!("LTO may drop `{function}`, and with it the definition of `{}`", note.name),
                format!(
                    "move the asm to file scope, or give `{function}` `__attribute__((used, noinline))`"
                ),
            ];
            self.report(Site::new(id, piece, note), HazardKind::UnseenDefinition, texts, remedy);
        }
    }

    /// GNU ld and gold go by an archive's index. The others read each member, so it must be asked for
    /// by a symbol that they see in it.
    fn extraction(&self, id: UnitId, name: &Name) -> Remedy {
        let (program, object) = (self.program, self.program.unit(id).object);
        if program.command.options.linker == Linker::Gnu
            && program.inputs.objects[object].archive.is_some()
        {
            return Remedy::Extract(name.clone());
        }
        let is_own = |claim: &&Claim| {
            claim.is_seen && program.winner(&claim.name).is_some_and(|it| it.object == object)
        };
        let anchor = program.inputs.claims(object).iter().find(is_own);
        anchor.map_or(Remedy::Native, |claim| Remedy::Extract(claim.name.clone()))
    }

    /// What asm defines comes out of LTO in an object that belongs to no archive.
    fn escaping_exclusion(&mut self, id: UnitId, asm: &'p Asm) {
        let (program, object) = (self.program, self.program.unit(id).object);
        let wins =
            |claim: &Claim| program.winner(&claim.name).is_some_and(|it| it.object == object);
        let escapes = |claim: &&Claim| {
            program.may_be_exported(claim) && wins(claim) && !claim.name.contains(&b'@')
        };
        for claim in self.unseen_claims(id).filter(|_| program.is_excluded(object)).filter(escapes)
        {
            let Some(site) = defining_site(id, asm, claim) else { continue };
            let texts = [
                format!("`--exclude-libs` does not see `{}`, so it is exported", claim.name),
                format!("add `.hidden {}` to the asm", claim.name),
            ];
            let is_thread_local = asm.symbol(&claim.name).and_then(|it| it.section.as_ref());
            let is_thread_local =
                is_thread_local.is_some_and(|it| has_prefix(".tdata .tbss", &**it));
            let reference = Reference {
                is_weak: true,
                is_hidden: true,
                is_thread_local,
                ..Reference::to(&claim.name)
            };
            self.report(site, HazardKind::UnseenDefinition, texts, Remedy::Keep(reference, object));
        }
    }

    /// Before LTO, lld checks the names in a version script, and for Windows every reference.
    fn missing_before_lto(&mut self, id: UnitId, asm: &'p Asm) {
        let program = self.program;
        let is_coff = asm.triple.format() == ObjectFormat::Coff;
        let labels = asm.notes(NoteKind::Label).filter(|it| is_coff && it.0.function.is_some());
        let labels = labels.map(|(piece, note)| Site::new(id, piece, note));
        let globals = self.unseen_claims(id).filter_map(|claim| defining_site(id, asm, claim));
        for site in globals.chain(labels) {
            let Some(name) = site.symbol.filter(|name| program.must_exist_early(name)) else {
                continue;
            };
            let problem = format!("the linker wants `{name}` before LTO, and does not see it");
            self.report(
                site,
                HazardKind::UnseenDefinition,
                [problem, MOVE_IT.into()],
                Remedy::Native,
            );
        }
    }

    fn macros_between_functions(&mut self, id: UnitId, asm: &'p Asm) {
        let mut definers = FxHashMap::default();
        for piece in &asm.pieces {
            definers.extend(
                piece.notes(NoteKind::MacroDefined).map(|it| (&it.name, piece.function.as_ref())),
            );
            for note in piece.notes(NoteKind::MacroCalled) {
                let definer = definers.get(&note.name).copied().flatten();
                let Some(definer) = definer.filter(|it| Some(*it) != piece.function.as_ref())
                else {
                    continue;
                };
                if asm.provides(self.program.host, piece, &note.name) {
                    continue;
                }
                let texts = [
                    format!(
                        "LTO may drop or move `{definer}`, whose asm defines the macro `{}`",
                        note.name
                    ),
                    "define the macro at file scope".into(),
                ];
                self.report(
                    Site::new(id, piece, note),
                    HazardKind::UnseenDefinition,
                    texts,
                    Remedy::NativeAsItIs,
                );
            }
        }
    }

    /// Whether anything but `function` needs a symbol that its asm defines.
    pub(super) fn is_needed_outside(&self, id: UnitId, function: &Name, name: &Name) -> bool {
        let (program, unit) = (self.program, self.program.unit(id));
        let Some(asm) = unit.asm() else { return false };
        let own = program.winner(name).filter(|winner| winner.source == Source::Asm(id));
        let is_wanted = |own: &Claim| {
            program.may_be_exported(own)
                || program.may_be_root(name)
                || program
                    .claims(name)
                    .any(|it| it.object != own.object && !it.definition.is_defined())
        };
        let is_used_in_source = || {
            let is_other = |(user, _): &(Name, _)| user != function;
            unit.global(name).is_some()
                && unit.uses_of(name).is_none_or(|uses| uses.iter().any(is_other))
        };
        let is_used_by_asm = || {
            let mut users =
                asm.users(name).filter(|piece| piece.function.as_ref() != Some(function));
            users.any(|piece| {
                !piece.definitions().any(|it| it.name == *name)
                    && !asm.provides(program.host, piece, name)
            })
        };
        own.is_some_and(is_wanted) || is_used_in_source() || is_used_by_asm()
    }

    pub(super) fn rival_definitions(&mut self) {
        let program = self.program;
        for (id, unit, asm) in program.asm() {
            // rustc merges file-scope asm without a linker to say which definition loses.
            let claims = program.inputs.claims(unit.object).iter().filter(|claim| {
                claim.source == Source::Asm(id)
                    && claim.definition.is_defined()
                    && (!claim.is_seen || program.is_rustc())
            });
            for claim in claims {
                for (problem, remedy) in self.rivalries(id, asm, claim) {
                    let Some(site) = defining_site(id, asm, claim) else { continue };
                    self.report(
                        site,
                        HazardKind::RivalDefinition,
                        [problem, MOVE_IT.into()],
                        remedy,
                    );
                }
            }
            self.weakened_by_asm(id, asm);
            self.default_data(id, asm);
        }
    }

    fn rivalries(&self, id: UnitId, asm: &Asm, claim: &Claim) -> Vec<(String, Remedy)> {
        let (program, name) = (self.program, &claim.name);
        let wins = program.winner(name).is_some_and(|winner| winner.source == claim.source);
        let rivalry = |rival: &Claim| {
            let (Source::Ir(other), owner) = (rival.source, program.label(rival.object)) else {
                return None;
            };
            let both_strong = [claim, rival].iter().all(|it| it.definition == Definition::Regular);
            if other == id || !rival.definition.is_defined() || !self.stays(other) || both_strong {
                None
            } else if wins && !program.is_rustc() {
                // GCC 12 inlines a weak default even when it is told that machine code overrides it.
                let problem =
                    format!("LTO takes the weak `{name}` in {owner} for the one that wins");
                Some((problem, Remedy::NativeRival(other)))
            } else {
                let problem =
                    format!("{owner} defines `{name}` too, and LTO puts both in one assembly file");
                // LLVM's assembler keeps a common symbol apart from a later definition.
                let is_unused = || !program.is_preserved(rival) && asm.users(name).next().is_none();
                let gives_way = claim.definition == Definition::Tentative
                    && (program.unit(id).engine == Engine::Gcc || is_unused());
                (program.merges(id, other) && !gives_way).then_some((problem, Remedy::Native))
            }
        };
        let is_needed =
            || program.claims(name).any(|it| it.is_seen && it.definition == Definition::Undefined);
        let is_archived = wins && is_needed() && program.is_in_drivers_archive(name);
        let member = program.needless.get(name).map(|&member| program.label(member));
        let needless =
            member.or(is_archived.then_some("a member of the driver's libraries")).map(|owner| {
                (
                    format!(
                        "the linker does not see this `{name}`, and takes {owner} for it as well"
                    ),
                    Remedy::Native,
                )
            });
        program
            .compiled_definitions(name)
            .iter()
            .copied()
            .filter_map(rivalry)
            .chain(needless)
            .collect()
    }

    /// ThinLTO gives each reader of a constant variable its own copy, which would meet the default.
    fn default_data(&mut self, id: UnitId, asm: &'p Asm) {
        let (program, unit) = (self.program, self.program.unit(id));
        let is_default_data = |symbol: &&Symbol| {
            matches!(symbol.attributes.definition, Definition::Weak | Definition::Tentative)
                && symbol.attributes.permissions != Some(Permissions::Code)
                && unit.engine == Engine::Thin
                && unit.global(&symbol.name).is_some()
        };
        for symbol in asm.symbols().iter().filter(is_default_data) {
            let name = &symbol.name;
            if let Some((piece, note)) = asm.definition(name)
                && let Some(winner) = program.winner(name).filter(|it| !program.is_preserved(it))
            {
                let owner = program.label(winner.object);
                let problem = format!(
                    "ThinLTO may copy the `{name}` of {owner} into this file, beside the default"
                );
                let remedy = Remedy::Keep(Reference::to(name), winner.object);
                self.report(
                    Site::new(id, piece, note),
                    HazardKind::RivalDefinition,
                    [problem, MOVE_IT.into()],
                    remedy,
                );
            }
        }
    }

    /// `.weak` in asm makes the compiler's symbol weak, which LTO's symbol table does not show.
    fn weakened_by_asm(&mut self, id: UnitId, asm: &'p Asm) {
        let (program, unit) = (self.program, self.program.unit(id));
        for (piece, note) in
            asm.notes(NoteKind::Weak).filter(|it| asm.definition(&it.1.name).is_none())
        {
            let name = &note.name;
            let is_strong =
                unit.global(name).is_some_and(|it| it.definition == Definition::Regular);
            let mut others = program.claims(name).filter(|it| it.object != unit.object);
            let overrides =
                |it: &&Claim| it.definition.is_defined() && it.source != Source::SharedLibrary;
            if is_strong && let Some(rival) = others.find(overrides) {
                let owner = program.label(rival.object);
                let texts = [
                    format!(
                        "the linker does not see that `{name}` is weak, and {owner} defines it too"
                    ),
                    format!("define `{name}` with `__attribute__((weak))`"),
                ];
                self.report(
                    Site::new(id, piece, note),
                    HazardKind::RivalDefinition,
                    texts,
                    Remedy::Native,
                );
            }
        }
    }
}

/// The label, or else the `.globl` or `.symver` that made the symbol.
fn defining_site<'p>(id: UnitId, asm: &'p Asm, claim: &'p Claim) -> Option<Site<'p>> {
    let original = || {
        let mut versions =
            asm.symbols().iter().filter(|it| it.name.unversioned() == claim.name.unversioned());
        versions.find_map(Symbol::alias_of)
    };
    let (piece, note) = (asm.definition(&claim.name))
        .or_else(|| asm.notes(NoteKind::Global).find(|it| it.1.name == claim.name))
        .or_else(|| asm.notes(NoteKind::Versioned).find(|it| Some(&it.1.name) == original()))?;
    Some(Site { symbol: Some(&claim.name), ..Site::new(id, piece, note) })
}
