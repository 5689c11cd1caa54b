//! A merged program may be split into several assembly files, and all file-scope asm goes to the first.

use super::names::is_static;
use super::{Culprit, Detector, HazardKind, Remedy};
use crate::link::command::Partitioning;
use crate::link::unit::{Asm, Engine, Event, EventKind, Piece, UnitId};

/// GCC's default for `--param lto-min-partition`, in instructions.
const SMALLEST_PARTITION: usize = 10_000;

/// A program of more instructions takes minutes to compile on one core. Then it costs less to take
/// the few files with such asm out of LTO.
const MAX_IN_ONE_PARTITION: usize = 2_000_000;

impl<'p> Detector<'_, 'p, '_> {
    pub(super) fn split_partitions(&mut self) {
        let program = self.program;
        for engine in [Engine::Full, Engine::Gcc] {
            let partitioning = program.command.options.partitioning;
            if partitioning == Partitioning::One
                || (partitioning == Partitioning::Default && engine == Engine::Full)
            {
                continue;
            }
            let units =
                program.asm().filter(|(id, unit, _)| unit.engine == engine && self.stays(*id));
            let dependencies: Vec<_> =
                units.flat_map(|(id, _, asm)| self.dependencies(id, asm)).collect();
            if dependencies.is_empty() {
                continue;
            }
            let staying = program.units.iter().filter(|&&id| self.stays(id));
            let size: usize = staying.map(|&id| program.unit(id).gcc_instructions()).sum();
            let smallest = program.command.options.smallest_partition.unwrap_or(SMALLEST_PARTITION);
            if partitioning == Partitioning::Default && size < smallest {
                continue;
            }
            for (culprit, kind, problem) in dependencies {
                let advice = match kind {
                    HazardKind::SymbolVersion => {
                        "use `__attribute__((symver(\"NAME@VERSION\")))` in place of the asm"
                    }
                    _ => {
                        "make what the asm shares global and hidden, or compile this file with `-fno-lto`"
                    }
                };
                let remedy =
                    if size > MAX_IN_ONE_PARTITION { Remedy::Native } else { Remedy::OnePartition };
                self.report(culprit, kind, [problem, advice.into()], remedy);
            }
        }
    }

    fn dependencies(&self, id: UnitId, asm: &'p Asm) -> Vec<(Culprit<'p>, HazardKind, String)> {
        let events = asm
            .pieces
            .iter()
            .flat_map(|piece| piece.trace.events.iter().map(move |it| (piece, it)));
        let dependency = |(piece, event): (&'p Piece, &'p Event)| {
            let kind = match event.kind {
                EventKind::Versioned => HazardKind::SymbolVersion,
                _ => HazardKind::SplitPartition,
            };
            let problem = format!(
                "LTO may put {} in another partition than this asm",
                self.dependency(id, asm, piece, event)?
            );
            Some((Culprit::new(id, piece, event), kind, problem))
        };
        events.filter_map(dependency).collect()
    }

    /// What must be assembled together with the event's statement.
    fn dependency(&self, id: UnitId, asm: &Asm, piece: &Piece, event: &Event) -> Option<String> {
        let (unit, name) = (self.program.unit(id), &event.name);
        let is_compilers = unit.global(name).is_some() && asm.definition(name).is_none();
        let is_defined = unit.global(name).is_some_and(|global| global.definition.is_defined());
        let is_shared = || match &piece.function {
            Some(function) => self.is_needed_outside(id, function, name),
            None => unit.global(name).is_some() || asm.users(name).any(|it| it.function.is_some()),
        };
        match event.kind {
            EventKind::Label | EventKind::Assignment if !asm.is_external(name) && is_shared() => {
                Some(format!("code that uses the local symbol `{name}`"))
            }
            EventKind::Use | EventKind::Global if is_static(unit, asm, name) => {
                Some(format!("the static `{name}`"))
            }
            EventKind::AliasTarget if is_defined => Some(format!("`{name}`")),
            EventKind::Versioned | EventKind::Weak | EventKind::Hidden
                if is_compilers && piece.function.is_none() =>
            {
                Some(if is_defined { format!("`{name}`") } else { format!("the uses of `{name}`") })
            }
            EventKind::MacroCalled if piece.function.is_some() => {
                let defines =
                    |it: &Piece| it.events(EventKind::MacroDefined).any(|it| it.name == *name);
                let is_own =
                    asm.pieces.iter().any(|it| it.function == piece.function && defines(it));
                (!is_own).then(|| format!("the macro `{name}`"))
            }
            _ => None,
        }
    }
}
