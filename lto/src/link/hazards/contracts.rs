//! Asm that breaks its contract may work for as long as a call to another file hides it.

use bstr::ByteSlice;

use super::copies::Known;
use super::names::is_static;
use super::{Detector, Hazard, HazardKind, Remedy};
use crate::Name;
use crate::link::resolve::Provider;
use crate::link::unit::{Asm, EventKind, FaultyAsm, LintCache, UnitId};

impl Detector<'_, '_, '_> {
    pub(super) fn broken_contracts(&mut self) {
        let program = self.program;
        let (mut cache, mut known) = (LintCache::default(), Known::default());
        for (id, unit, asm) in program.asm().filter(|_| !program.is_rustc()) {
            let is_shared = |name: &Name| self.other_users(id, name).any(|other| self.stays(other));
            if !self.stays(id)
                || asm.in_functions().next().is_none()
                || !unit.globals().iter().any(|global| is_shared(&global.name))
            {
                continue;
            }
            let mut breaches = unit.breaches(asm, &mut cache).into_iter();
            let is_exposed = |FaultyAsm { function, verdict, .. }: &FaultyAsm| {
                (!verdict.is_only_by_name || self.names_live_variable(id, asm, function))
                    && (is_shared(function)
                        || self.calls_other_unit(id, function)
                        || self
                            .copies(id, function, &mut known, 0)
                            .destinations()
                            .any(|destination| destination != id))
            };
            let Some(FaultyAsm { function, template, verdict }) = breaches.find(is_exposed) else {
                continue;
            };
            let message = verdict.message;
            let texts = [
                format!("{message}, and LTO removes the call that hid this from the compiler"),
                "`asmlens lint` shows the fault in the source, and how to mend it".into(),
            ];
            let line = template.trim_ascii().lines().next().unwrap_or_default();
            let hazard = Hazard {
                function: Some(function),
                asm: line.to_str_lossy().into(),
                ..self.hazard(id, HazardKind::BrokenContract, None, texts)
            };
            self.add(id, hazard, Remedy::NativeAsItIs);
        }
    }

    /// Whether compiled code uses something that the asm in `function` names. If none does, no access
    /// can move across the asm.
    fn names_live_variable(&self, id: UnitId, asm: &Asm, function: &Name) -> bool {
        let pieces = asm.in_functions().filter(|(holder, _)| *holder == function);
        pieces.flat_map(|(_, piece)| piece.events(EventKind::Use)).any(|event| {
            let others = self
                .program
                .declarations(&event.name)
                .filter_map(|declaration| declaration.source.unit());
            let is_static = is_static(self.program.unit(id), asm, &event.name);
            let mut units = others.filter(|_| !is_static).chain(is_static.then_some(id));
            units.any(|unit| {
                let uses = self.program.unit(unit).uses_of(&event.name).into_iter().flatten();
                let is_code = |user: &Name| {
                    !user.starts_with(b"llvm.") && !self.is_never_compiled(unit, user)
                };
                { uses }.any(|(user, _)| is_code(&user))
            })
        })
    }

    /// Whether `function` uses something that LTO could inline into it from another unit.
    fn calls_other_unit(&self, id: UnitId, function: &Name) -> bool {
        let (program, unit) = (self.program, self.program.unit(id));
        unit.globals().iter().filter(|global| !global.definition.is_defined()).any(|global| {
            let prevailing = program.prevailing(&global.name).map(|prevailing| prevailing.source);
            matches!(prevailing, Some(Provider::Ir(other)) if self.stays(other) && program.unit(other).may_inline(&global.name))
                && unit.uses_of(&global.name).is_none_or(|uses| uses.iter().any(|it| it.0 == *function))
        })
    }
}
