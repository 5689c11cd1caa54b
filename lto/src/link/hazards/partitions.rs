//! A merged program may be split into several assembly files, and all file-scope asm goes to the first.

use super::names::is_static;
use super::{HazardKind, Remedy, Search, Site};
use crate::link::command::Partitioning;
use crate::link::unit::{Asm, Engine, Note, NoteKind, Piece, UnitId};

/// GCC's default for `--param lto-min-partition`, in instructions.
const SMALLEST_PARTITION: usize = 10_000;

/// A program of more instructions takes minutes to compile on one core. Then it costs less to take
/// the few files with such asm out of LTO.
const MAX_IN_ONE_PARTITION: usize = 2_000_000;

impl<'p> Search<'_, 'p, '_> {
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
            let ties: Vec<_> = units.flat_map(|(id, _, asm)| self.ties(id, asm)).collect();
            if ties.is_empty() {
                continue;
            }
            let staying = program.units.iter().filter(|&&id| self.stays(id));
            let size: usize = staying.map(|&id| program.unit(id).gcc_instructions()).sum();
            let smallest = program.command.options.smallest_partition.unwrap_or(SMALLEST_PARTITION);
            if partitioning == Partitioning::Default && size < smallest {
                continue;
            }
            for (site, kind, problem) in ties {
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
                self.report(site, kind, [problem, advice.into()], remedy);
            }
        }
    }

    fn ties(&self, id: UnitId, asm: &'p Asm) -> Vec<(Site<'p>, HazardKind, String)> {
        let notes =
            asm.pieces.iter().flat_map(|piece| piece.trace.notes.iter().map(move |it| (piece, it)));
        let tie = |(piece, note): (&'p Piece, &'p Note)| {
            let kind = match note.kind {
                NoteKind::Versioned => HazardKind::SymbolVersion,
                _ => HazardKind::SplitPartition,
            };
            let problem = format!(
                "LTO may put {} in another partition than this asm",
                self.tie(id, asm, piece, note)?
            );
            Some((Site::new(id, piece, note), kind, problem))
        };
        notes.filter_map(tie).collect()
    }

    /// What must be assembled together with the note's statement.
    fn tie(&self, id: UnitId, asm: &Asm, piece: &Piece, note: &Note) -> Option<String> {
        let (unit, name) = (self.program.unit(id), &note.name);
        let is_compilers = unit.global(name).is_some() && asm.definition(name).is_none();
        let is_defined = unit.global(name).is_some_and(|global| global.definition.is_defined());
        let is_shared = || match &piece.function {
            Some(function) => self.is_needed_outside(id, function, name),
            None => unit.global(name).is_some() || asm.users(name).any(|it| it.function.is_some()),
        };
        match note.kind {
            NoteKind::Label | NoteKind::Assignment if !asm.is_external(name) && is_shared() => {
                Some(format!("code that uses the local symbol `{name}`"))
            }
            NoteKind::Use | NoteKind::Global if is_static(unit, asm, name) => {
                Some(format!("the static `{name}`"))
            }
            NoteKind::AliasTarget if is_defined => Some(format!("`{name}`")),
            NoteKind::Versioned | NoteKind::Weak | NoteKind::Hidden
                if is_compilers && piece.function.is_none() =>
            {
                Some(if is_defined { format!("`{name}`") } else { format!("the uses of `{name}`") })
            }
            NoteKind::MacroCalled if piece.function.is_some() => {
                let defines =
                    |it: &Piece| it.notes(NoteKind::MacroDefined).any(|it| it.name == *name);
                let is_own =
                    asm.pieces.iter().any(|it| it.function == piece.function && defines(it));
                (!is_own).then(|| format!("the macro `{name}`"))
            }
            _ => None,
        }
    }
}
