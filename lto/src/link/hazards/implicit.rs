//! Definitions that only the code generator or the linker will want. No asm is involved.

use asmlens_driver::flags::has_prefix;

use super::{Detector, HazardKind, Remedy};
use crate::link::command::Command;
use crate::link::inputs::Inputs;
use crate::link::keep::Reference;
use crate::link::resolve::Provider;
use crate::link::unit::{Engine, Global, Unit};
use crate::link::{host, pattern};
use crate::runtime::is_runtime_symbol;
use crate::{Name, Scope};

/// A quick test, which spares most links the resolution of their symbols.
pub(super) fn may_apply(command: &Command, inputs: &Inputs<'_>) -> bool {
    let is_relevant = |it: &Global| is_routine(command, it) || bounded_section(it).is_some();
    let mut from_gcc = inputs.units.iter().filter(|unit| unit.engine == Engine::Gcc);
    !inputs.units.is_empty() && inputs.scripts.iter().any(|it| !it.script.kept.is_empty())
        || from_gcc.any(|unit| unit.globals().iter().any(is_relevant))
}

/// Whether GCC may emit a call to this definition after it has judged it unused. LLVM keeps such
/// routines by itself. With a C library, a program's own `printf` or `sin` is left to the optimiser.
fn is_routine(command: &Command, global: &Global) -> bool {
    let name = &*global.name;
    global.definition.is_defined()
        && global.scope != Scope::Internal
        && (is_helper(name) || command.options.is_freestanding)
        && !has_prefix("_Z __wrap_ __gnu_lto", name)
        && is_runtime_symbol(name)
}

fn is_helper(name: &[u8]) -> bool {
    name.starts_with(b"__") || name.starts_with(b"mem")
}

/// The section whose bounds a reference asks for.
fn bounded_section(global: &Global) -> Option<&[u8]> {
    global.name.strip_prefix(b"__start_").filter(|_| !global.definition.is_defined())
}

impl Detector<'_, '_, '_> {
    pub(super) fn runtime_routines(&mut self) {
        let program = self.program;
        for (id, name) in &program.unlisted_calls {
            let Some(owner) = program.prevailing(name).map(|it| it.object) else { continue };
            let texts = [
                format!(
                    "GCC does not list this call to `{name}`, so the linker takes {} too late for LTO",
                    program.label(owner)
                ),
                format!("compile this file with `-fno-builtin-{name}`"),
            ];
            let hazard = self.hazard(*id, HazardKind::RuntimeRoutine, Some(name), texts);
            self.add(*id, hazard, Remedy::Keep(Reference::to(name), owner));
        }
        // If the link still fails, GCC has emitted a call to some other member of such a library.
        let is_freestanding = |_: &usize| program.command.options.is_freestanding;
        for number in
            program.without_lto.runtime_archives(program.inputs).into_iter().filter(is_freestanding)
        {
            self.findings.suspects.extend(program.inputs.archives[number].members.clone());
        }
        for (id, unit) in
            program.inputs.units.iter().enumerate().filter(|it| it.1.engine == Engine::Gcc)
        {
            for Global { name, .. } in
                unit.globals().iter().filter(|it| is_routine(program.command, it))
            {
                let remedy = match program.prevailing(name) {
                    Some(prevailing)
                        if prevailing.source == Provider::Ir(id)
                            && !program.is_preserved(prevailing) =>
                    {
                        Remedy::Keep(Reference::to(name), unit.object)
                    }
                    // After LTO, a linker can extract only machine code.
                    None if is_helper(name) && !program.without_lto.has(unit.object) => {
                        Remedy::Native
                    }
                    _ => continue,
                };
                let texts = [
                    format!("GCC may emit a call to `{name}` after LTO has dropped it"),
                    format!(
                        "define `{name}` with `__attribute__((used))`, or in a file compiled with `-fno-lto`"
                    ),
                ];
                self.add(
                    id,
                    self.hazard(id, HazardKind::RuntimeRoutine, Some(name), texts),
                    remedy,
                );
            }
        }
    }

    /// The members of a section that a script has in `KEEP`, or whose bounds the program uses.
    pub(super) fn kept_sections(&mut self) {
        let program = self.program;
        let kept: Vec<_> = program.inputs.scripts.iter().flat_map(|it| &it.script.kept).collect();
        let units = || program.units.iter().map(|&id| (id, program.unit(id)));
        // LLVM sees to these by itself.
        let from_gcc = units().filter(|(_, unit)| unit.engine == Engine::Gcc);
        let bounded: Vec<_> =
            from_gcc.flat_map(|(_, unit)| unit.globals()).filter_map(bounded_section).collect();
        for (id, unit) in units().filter(|_| !kept.is_empty() || !bounded.is_empty()) {
            let name = host::bytes(&program.inputs.objects[unit.object].name);
            let is_named = |file: &[u8]| file != b"*" && pattern::matches(file, name);
            if let Some((file, _)) = kept.iter().find(|(file, _)| is_named(file)) {
                let texts = [
                    format!(
                        "a script keeps sections of `{}`, and LTO merges that file away",
                        file.escape_ascii()
                    ),
                    "name the sections alone in the script, or compile this file with `-fno-lto`"
                        .into(),
                ];
                self.add(id, self.hazard(id, HazardKind::KeptSection, None, texts), Remedy::Native);
                continue;
            }
            let is_kept = |section: &[u8]| {
                kept.iter()
                    .any(|(file, sections)| file == b"*" && pattern::matches(sections, section))
                    || unit.engine == Engine::Gcc && bounded.contains(&section)
            };
            for (global, section) in unit.placed_in(is_kept) {
                self.kept_member(id, unit, global, &section);
            }
        }
    }

    fn kept_member(&mut self, id: usize, unit: &Unit<'_>, global: &Global, section: &Name) {
        let name = &global.name;
        let remedy = match self.declaration_of(id, name) {
            _ if self.is_kept(id, name) || self.is_overridden(id, name) => return,
            Some(_) => Remedy::Keep(Reference::to(name), unit.object),
            None if unit.engine == Engine::Gcc => Remedy::Native,
            None => Remedy::Protect(name.clone()),
        };
        let texts = [
            format!(
                "the linker gathers the section `{section}`, and LTO may drop `{name}` from it"
            ),
            format!("define `{name}` with `__attribute__((used))`"),
        ];
        self.add(id, self.hazard(id, HazardKind::KeptSection, Some(name), texts), remedy);
    }
}
