//! Asm uses a global symbol, and neither the linker nor the optimiser knows.

use super::{Culprit, Detector, HazardKind, Remedy};
use crate::Definition;
use crate::link::command::Linker;
use crate::link::inputs::ObjectId;
use crate::link::keep::Reference;
use crate::link::resolve::{Declaration, Provider};
use crate::link::unit::{Asm, Engine, Event, EventKind, UnitId};

impl<'p> Detector<'_, 'p, '_> {
    pub(super) fn unseen_references(&mut self) {
        let program = self.program;
        for (id, unit, asm) in program.asm() {
            for piece in &asm.pieces {
                for event in piece.mentions() {
                    let own = asm.symbol(&event.name).map(|symbol| symbol.attributes.definition);
                    let is_static = unit
                        .global(&event.name)
                        .is_some_and(|it| it.scope == crate::Scope::Internal);
                    // A weak or common symbol of the asm's own yields to a strong definition.
                    let is_default = matches!(own, Some(Definition::Weak | Definition::Tentative))
                        && event.kind == EventKind::Use;
                    if is_static
                        || (asm.definition(&event.name).is_some() && !is_default)
                        || (own.is_some_and(Definition::is_defined)
                            && !asm.is_external(&event.name))
                    {
                        continue;
                    }
                    for prevailing in program.targets(&event.name) {
                        self.reference(Culprit::new(id, piece, event), event, prevailing);
                    }
                }
            }
            self.weak_declarations(id);
            self.weakened_references(id, asm);
        }
    }

    fn reference(&mut self, culprit: Culprit<'p>, event: &Event, prevailing: &'p Declaration) {
        let (program, how) = (self.program, event.kind);
        let (unit, name, owner) =
            (program.unit(culprit.unit), &prevailing.name, program.label(prevailing.object));
        let Some((asm, typed)) = unit.asm().zip(culprit.symbol) else { return };
        let is_weak = asm
            .symbol(typed)
            .is_some_and(|it| it.attributes.definition == Definition::WeakUndefined);
        let is_scanned = unit.engine != Engine::Gcc
            && culprit.piece.function.is_none()
            && asm.is_scanned_by_llvm(event);
        let is_scanned = is_scanned && *name == program.command.wrapped_name(typed);
        if is_scanned && !is_weak && asm.definition(typed).is_none() {
            return;
        }
        let is_late = !program.before_lto.has(prevailing.object);
        let problem = match prevailing.source {
            Provider::Asm(_) if !prevailing.is_seen => return,
            Provider::MachineCode if !self.needs_lto_code(prevailing.object) => return,
            _ if is_late && !is_weak => format!(
                "only asm asks for `{name}`, so the linker takes {owner} too late for LTO, or not at all"
            ),
            _ if program.is_preserved(prevailing) => return,
            _ if is_weak => format!(
                "LTO drops `{name}` from {owner}, and the weak reference silently becomes null"
            ),
            _ if how == EventKind::Versioned => {
                format!("LTO drops or hides `{name}`, so its version cannot be made")
            }
            _ => format!(
                "LTO cannot see this use of `{name}` from {owner}, and may drop, rename or specialise it"
            ),
        };
        let (kind, advice) = match how {
            EventKind::Versioned => (
                HazardKind::SymbolVersion,
                format!(
                    "give `{name}` `__attribute__((symver(\"NAME@VERSION\")))` in place of the asm"
                ),
            ),
            _ if is_weak => (HazardKind::WeakReference, weak_advice(name)),
            _ if is_late => (
                HazardKind::UnseenReference,
                format!("pass `{name}` to the asm as an operand, or link with `-u {name}`"),
            ),
            _ => (
                HazardKind::UnseenReference,
                format!(
                    "pass `{name}` to the asm as an operand, or define it with `__attribute__((used))`"
                ),
            ),
        };
        // GNU ld refuses an untyped reference to a thread-local variable.
        let operators =
            asm.quote(culprit.span).replace(&typed.to_string(), "").to_ascii_lowercase();
        let is_thread_local = ["tpoff", "tprel", "tls"].iter().any(|it| operators.contains(it));
        let reference = Reference { is_weak, is_thread_local, ..Reference::to(name) };
        self.report(culprit, kind, [problem, advice], Remedy::Keep(reference, prevailing.object));
    }

    /// `--wrap` redirects undefined symbols, and once LTO has merged the files this one is defined.
    pub(super) fn wrapped_references(&mut self) {
        let program = self.program;
        let is_lld = matches!(program.command.options.linker, Linker::Lld | Linker::Coff);
        for (id, _, asm) in program.asm().filter(|_| !is_lld) {
            for (piece, event) in asm.events(EventKind::Use) {
                let name = &event.name;
                let definer =
                    program.prevailing(name).and_then(|prevailing| prevailing.source.unit());
                if program.command.is_wrapped(name)
                    && definer
                        .is_some_and(|it| it != id && program.merges(id, it) && self.stays(it))
                {
                    let texts = [
                        format!(
                            "LTO binds this use of `{name}` to its definition, so `--wrap` misses it"
                        ),
                        format!(
                            "name `__wrap_{name}` in the asm, or compile this file with `-fno-lto`"
                        ),
                    ];
                    self.report(
                        Culprit::new(id, piece, event),
                        HazardKind::WrappedSymbol,
                        texts,
                        Remedy::Native,
                    );
                }
            }
        }
    }

    /// Linkers go back to their archives after LTO. That is soon enough for machine code, unless it
    /// needs something that was the optimiser's.
    fn needs_lto_code(&self, object: ObjectId) -> bool {
        let program = self.program;
        let (mut pending, mut visited) = (vec![object], rustc_hash::FxHashSet::default());
        while let Some(object) = pending.pop() {
            if program.before_lto.has(object) || !visited.insert(object) {
                continue;
            }
            for prevailing in program
                .inputs
                .declarations(object)
                .iter()
                .filter_map(|it| program.prevailing(&it.name))
            {
                match prevailing.source.unit() {
                    None => pending.push(prevailing.object),
                    Some(_)
                        if program.before_lto.has(prevailing.object)
                            && program.is_preserved(prevailing) => {}
                    Some(_) => return true,
                }
            }
        }
        false
    }

    /// `.weak` in asm makes the compiler's references weak too, and the linker learns of it too late.
    fn weakened_references(&mut self, id: UnitId, asm: &'p Asm) {
        let (program, unit) = (self.program, self.program.unit(id));
        for (piece, event) in
            asm.events(EventKind::Weak).filter(|it| asm.definition(&it.1.name).is_none())
        {
            let name = &event.name;
            let is_strong =
                |declaration: &&Declaration| declaration.definition == Definition::Undefined;
            if !program
                .declarations_in(unit.object, name)
                .any(|declaration| is_strong(&declaration))
            {
                continue;
            }
            let mut strong =
                program.declarations(name).filter(is_strong).map(|declaration| declaration.object);
            if (strong.next(), strong.next()) != (Some(unit.object), None) || program.is_rustc() {
                continue;
            }
            let effect = match program.prevailing(name) {
                Some(prevailing)
                    if program.without_lto.loaded[&prevailing.object].as_ref() == Some(name) =>
                {
                    format!("takes {} for it", program.label(prevailing.object))
                }
                None if !program.runtime_defines(name) => "demands a definition".into(),
                _ => continue,
            };
            let texts = [
                format!("the linker does not see that `{name}` is weak, and {effect}"),
                format!("declare `{name}` with `__attribute__((weak))`"),
            ];
            self.report(
                Culprit::new(id, piece, event),
                HazardKind::WeakReference,
                texts,
                Remedy::Native,
            );
        }
    }

    /// LLVM's assembler refuses `.globl` after `.weak`, so the two must not meet in one file.
    fn weak_declarations(&mut self, id: UnitId) {
        let program = self.program;
        let Some(asm) = program.unit(id).asm().filter(|_| program.unit(id).engine == Engine::Full)
        else {
            return;
        };
        for (piece, event) in
            asm.events(EventKind::Weak).filter(|it| asm.definition(&it.1.name).is_none())
        {
            let Some(prevailing) = program.prevailing(&event.name) else { continue };
            let meets = |other| other != id && program.merges(id, other) && self.stays(other);
            if prevailing.definition == Definition::Regular
                && prevailing.source.unit().is_some_and(meets)
            {
                let (name, owner) = (&event.name, program.label(prevailing.object));
                let problem =
                    format!("once merged with {owner}, `{name}` is declared both weak and global");
                let texts = [problem, weak_advice(name)];
                self.report(
                    Culprit::new(id, piece, event),
                    HazardKind::WeakReference,
                    texts,
                    Remedy::Native,
                );
            }
        }
    }
}

fn weak_advice(name: &crate::Name) -> String {
    format!("declare `{name}` weak in the source, and pass its address to the asm as an operand")
}
