//! Asm defines a symbol, and the linker does not know until LTO is over.

use asmlens_driver::flags::has_prefix;
use asmlens_targets::mc::ObjectFormat;
use rustc_hash::FxHashMap;

use super::{Culprit, Detector, HazardKind, Remedy};
use crate::link::command::Linker;
use crate::link::keep::Reference;
use crate::link::resolve::{Declaration, Provider};
use crate::link::unit::{Asm, Engine, EventKind, UnitId};
use crate::{Definition, Name, Permissions, Symbol};

const MOVE_IT: &str = "move the asm to a `.S` file, or compile this file with `-fno-lto`";

impl<'p> Detector<'_, 'p, '_> {
    pub(super) fn unseen_definitions(&mut self) {
        let program = self.program;
        for (id, unit, asm) in program.asm() {
            let reason = program.without_lto.loaded[&unit.object].as_ref();
            if let Some(name) = reason.filter(|_| !program.before_lto.has(unit.object))
                && let Some(declaration) =
                    self.unseen_declarations(id).find(|declaration| declaration.name == *name)
                && let Some(culprit) = defining_culprit(id, asm, declaration)
            {
                let problem = format!(
                    "the archive's index lacks `{name}`, so the linker passes this member over"
                );
                let remedy = self.extraction(id, name);
                self.report(
                    culprit,
                    HazardKind::UnseenDefinition,
                    [problem, MOVE_IT.into()],
                    remedy,
                );
            }
            self.missing_before_lto(id, asm);
            self.escaping_exclusion(id, asm);
            self.dropped_with_their_function(id, asm);
            self.macros_between_functions(id, asm);
        }
    }

    /// The global definitions in a unit's asm that the linker is not told of.
    fn unseen_declarations(&self, id: UnitId) -> impl Iterator<Item = &'p Declaration> + use<'p> {
        let declarations = self.program.inputs.declarations(self.program.unit(id).object).iter();
        declarations.filter(move |it| {
            it.source == Provider::Asm(id) && it.definition.is_defined() && !it.is_seen
        })
    }

    fn dropped_with_their_function(&mut self, id: UnitId, asm: &'p Asm) {
        let unit = self.program.unit(id);
        for (function, piece) in asm.in_functions() {
            let Some(event) =
                piece.definitions().find(|it| self.is_needed_outside(id, function, &it.name))
            else {
                continue;
            };
            let remedy = match self.declaration_of(id, function) {
                _ if self.is_overridden(id, function) || self.is_surely_compiled(id, function) => {
                    continue;
                }
                Some(_) => Remedy::Keep(Reference::to(function), unit.object),
                None if unit.engine == Engine::Gcc => Remedy::Native,
                None => Remedy::Protect(function.clone()),
            };
            let texts = [
                format!(
                    "LTO may drop `{function}`, and with it the definition of `{}`",
                    event.name
                ),
                format!(
                    "move the asm to file scope, or give `{function}` `__attribute__((used, noinline))`"
                ),
            ];
            self.report(
                Culprit::new(id, piece, event),
                HazardKind::UnseenDefinition,
                texts,
                remedy,
            );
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
        let is_own = |declaration: &&Declaration| {
            declaration.is_seen
                && program.prevailing(&declaration.name).is_some_and(|it| it.object == object)
        };
        let anchor = program.inputs.declarations(object).iter().find(is_own);
        anchor.map_or(Remedy::Native, |declaration| Remedy::Extract(declaration.name.clone()))
    }

    /// What asm defines comes out of LTO in an object that belongs to no archive.
    fn escaping_exclusion(&mut self, id: UnitId, asm: &'p Asm) {
        let (program, object) = (self.program, self.program.unit(id).object);
        let wins = |declaration: &Declaration| {
            program.prevailing(&declaration.name).is_some_and(|it| it.object == object)
        };
        let escapes = |declaration: &&Declaration| {
            program.may_be_exported(declaration)
                && wins(declaration)
                && !declaration.name.contains(&b'@')
        };
        for declaration in
            self.unseen_declarations(id).filter(|_| program.is_excluded(object)).filter(escapes)
        {
            let Some(culprit) = defining_culprit(id, asm, declaration) else { continue };
            let texts = [
                format!("`--exclude-libs` does not see `{}`, so it is exported", declaration.name),
                format!("add `.hidden {}` to the asm", declaration.name),
            ];
            let is_thread_local = asm.symbol(&declaration.name).and_then(|it| it.section.as_ref());
            let is_thread_local =
                is_thread_local.is_some_and(|it| has_prefix(".tdata .tbss", &**it));
            let reference = Reference {
                is_weak: true,
                is_hidden: true,
                is_thread_local,
                ..Reference::to(&declaration.name)
            };
            self.report(
                culprit,
                HazardKind::UnseenDefinition,
                texts,
                Remedy::Keep(reference, object),
            );
        }
    }

    /// Before LTO, lld checks the names in a version script, and for Windows every reference.
    fn missing_before_lto(&mut self, id: UnitId, asm: &'p Asm) {
        let program = self.program;
        let is_coff = asm.triple.format() == ObjectFormat::Coff;
        let labels = asm.events(EventKind::Label).filter(|it| is_coff && it.0.function.is_some());
        let labels = labels.map(|(piece, event)| Culprit::new(id, piece, event));
        let globals = self
            .unseen_declarations(id)
            .filter_map(|declaration| defining_culprit(id, asm, declaration));
        for culprit in globals.chain(labels) {
            let Some(name) = culprit.symbol.filter(|name| program.must_exist_early(name)) else {
                continue;
            };
            let problem = format!("the linker wants `{name}` before LTO, and does not see it");
            self.report(
                culprit,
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
                piece.events(EventKind::MacroDefined).map(|it| (&it.name, piece.function.as_ref())),
            );
            for event in piece.events(EventKind::MacroCalled) {
                let definer = definers.get(&event.name).copied().flatten();
                let Some(definer) = definer.filter(|it| Some(*it) != piece.function.as_ref())
                else {
                    continue;
                };
                if asm.provides(self.program.host, piece, &event.name) {
                    continue;
                }
                let texts = [
                    format!(
                        "LTO may drop or move `{definer}`, whose asm defines the macro `{}`",
                        event.name
                    ),
                    "define the macro at file scope".into(),
                ];
                self.report(
                    Culprit::new(id, piece, event),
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
        let own =
            program.prevailing(name).filter(|prevailing| prevailing.source == Provider::Asm(id));
        let is_wanted = |own: &Declaration| {
            program.may_be_exported(own)
                || program.may_be_root(name)
                || program
                    .declarations(name)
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
            let declarations =
                program.inputs.declarations(unit.object).iter().filter(|declaration| {
                    declaration.source == Provider::Asm(id)
                        && declaration.definition.is_defined()
                        && (!declaration.is_seen || program.is_rustc())
                });
            for declaration in declarations {
                for (problem, remedy) in self.collisions(id, asm, declaration) {
                    let Some(culprit) = defining_culprit(id, asm, declaration) else { continue };
                    self.report(
                        culprit,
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

    fn collisions(
        &self,
        id: UnitId,
        asm: &Asm,
        declaration: &Declaration,
    ) -> Vec<(String, Remedy)> {
        let (program, name) = (self.program, &declaration.name);
        let wins = program
            .prevailing(name)
            .is_some_and(|prevailing| prevailing.source == declaration.source);
        let collision = |rival: &Declaration| {
            let (Provider::Ir(other), owner) = (rival.source, program.label(rival.object)) else {
                return None;
            };
            let both_strong =
                [declaration, rival].iter().all(|it| it.definition == Definition::Regular);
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
                let is_absorbed = declaration.definition == Definition::Tentative
                    && (program.unit(id).engine == Engine::Gcc || is_unused());
                (program.merges(id, other) && !is_absorbed).then_some((problem, Remedy::Native))
            }
        };
        let is_needed = || {
            program
                .declarations(name)
                .any(|it| it.is_seen && it.definition == Definition::Undefined)
        };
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
            .filter_map(collision)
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
            if let Some((piece, event)) = asm.definition(name)
                && let Some(prevailing) =
                    program.prevailing(name).filter(|it| !program.is_preserved(it))
            {
                let owner = program.label(prevailing.object);
                let problem = format!(
                    "ThinLTO may copy the `{name}` of {owner} into this file, beside the default"
                );
                let remedy = Remedy::Keep(Reference::to(name), prevailing.object);
                self.report(
                    Culprit::new(id, piece, event),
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
        for (piece, event) in
            asm.events(EventKind::Weak).filter(|it| asm.definition(&it.1.name).is_none())
        {
            let name = &event.name;
            let is_strong =
                unit.global(name).is_some_and(|it| it.definition == Definition::Regular);
            let mut others = program.declarations(name).filter(|it| it.object != unit.object);
            let overrides = |it: &&Declaration| {
                it.definition.is_defined() && it.source != Provider::SharedLibrary
            };
            if is_strong && let Some(rival) = others.find(overrides) {
                let owner = program.label(rival.object);
                let texts = [
                    format!(
                        "the linker does not see that `{name}` is weak, and {owner} defines it too"
                    ),
                    format!("define `{name}` with `__attribute__((weak))`"),
                ];
                self.report(
                    Culprit::new(id, piece, event),
                    HazardKind::RivalDefinition,
                    texts,
                    Remedy::Native,
                );
            }
        }
    }
}

/// The label, or else the `.globl` or `.symver` that made the symbol.
fn defining_culprit<'p>(
    id: UnitId,
    asm: &'p Asm,
    declaration: &'p Declaration,
) -> Option<Culprit<'p>> {
    let original = || {
        let mut versions = asm
            .symbols()
            .iter()
            .filter(|it| it.name.unversioned() == declaration.name.unversioned());
        versions.find_map(Symbol::alias_of)
    };
    let (piece, event) = (asm.definition(&declaration.name))
        .or_else(|| asm.events(EventKind::Global).find(|it| it.1.name == declaration.name))
        .or_else(|| asm.events(EventKind::Versioned).find(|it| Some(&it.1.name) == original()))?;
    Some(Culprit { symbol: Some(&declaration.name), ..Culprit::new(id, piece, event) })
}
