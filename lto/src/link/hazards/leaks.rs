//! Merging puts every file's asm into one assembly file, where each inherits what the last one left.
//!
//! No list of causes is needed: the merged file is assembled, and compared with the separate ones.

use rustc_hash::{FxHashMap, FxHashSet};

use super::merge::{Conflict, Merge};
use super::{Culprit, Detector, HazardKind, Remedy};
use crate::link::unit::{Asm, Engine, Event, EventKind, Piece, UnitId};
use crate::{Definition, Name};

type Mends = FxHashMap<(UnitId, usize), Vec<u8>>;

impl<'p> Detector<'_, 'p, '_> {
    pub(super) fn state_leaks(&mut self) {
        for engine in [Engine::Full, Engine::Gcc] {
            let mut conflicts = self.conflicts(engine, &self.findings.mended);
            if engine == Engine::Full && !conflicts.is_empty() && !self.program.is_rustc() {
                conflicts = self.mend(conflicts);
            }
            // Each unit that leaves may uncover what the one before it left behind.
            while !conflicts.is_empty() {
                let before = self.findings.native.len();
                conflicts.into_iter().for_each(|conflict| self.leak(conflict, Remedy::Native));
                if self.findings.native.len() == before {
                    break;
                }
                conflicts = self.conflicts(engine, &self.findings.mended);
            }
        }
    }

    fn leak(&mut self, (unit, piece, found): Conflict<'p>, remedy: Remedy) {
        let texts =
            [format!("once LTO merges the files' asm, {}", found.effect), found.advice.into()];
        let culprit = Culprit { unit, piece, span: found.span, symbol: found.symbol };
        self.report(culprit, HazardKind::StateLeak, texts, remedy);
    }

    fn merged(&self, engine: Engine) -> Vec<(UnitId, &'p Asm)> {
        let units =
            self.program.asm().filter(|(id, unit, _)| unit.engine == engine && self.stays(*id));
        units.map(|(id, _, asm)| (id, asm)).collect()
    }

    /// The first piece of each unit that comes out differently in the merged file.
    fn conflicts(&self, engine: Engine, mends: &Mends) -> Vec<Conflict<'p>> {
        let units = self.merged(engine);
        let mut conflicts = self.conflicts_in_order(engine, &units, mends);
        // rustc merges into whichever module is largest, so any crate may follow any other.
        let leaks_state = |asm: &Asm| {
            let start = asm.replay(self.program.host, &[]).start;
            asm.file_scope().last().is_some_and(|piece| piece.ends || piece.trace.end != start)
        };
        if conflicts.is_empty() && self.program.is_rustc() {
            let reversed: Vec<_> = units.iter().rev().copied().collect();
            let leaking = units.iter().filter(|(_, asm)| leaks_state(asm));
            let pairs = leaking.flat_map(|&first| {
                units.iter().filter(move |it| it.0 != first.0).map(move |&it| vec![first, it])
            });
            let mut orders = [reversed]
                .into_iter()
                .chain(pairs)
                .map(|it| self.conflicts_in_order(engine, &it, mends));
            conflicts = orders.find(|conflicts| !conflicts.is_empty()).unwrap_or_default();
        }
        conflicts
    }

    fn conflicts_in_order(
        &self,
        engine: Engine,
        units: &[(UnitId, &'p Asm)],
        mends: &Mends,
    ) -> Vec<Conflict<'p>> {
        let program = self.program;
        let merged_units =
            program.units.iter().filter(|&&id| program.unit(id).engine == engine && self.stays(id));
        let Some((_, first)) = units.first().filter(|_| merged_units.count() > 1) else {
            return Vec::new();
        };
        let folders: Vec<_> = units.iter().flat_map(|(_, asm)| asm.folders.all()).collect();
        let mut merge = Merge::new(first.replay(program.host, &folders));
        for &(id, asm) in units {
            if engine == Engine::Full && asm.triple.cpu().assembly.llvm_resets_between_modules {
                merge.replay.reset();
            }
            // The linker has LLVM discard the weak definitions that do not prevail.
            let discarded = |name: &Name| {
                engine == Engine::Full
                    && !program.is_rustc()
                    && asm
                        .symbol(name)
                        .is_some_and(|it| it.attributes.definition == Definition::Weak)
            };
            for (index, piece) in asm.file_scope().enumerate() {
                merge.file_scope(id, piece, mends.get(&(id, index)), discarded);
            }
        }
        if engine == Engine::Gcc {
            merge.compiler_output(first);
        }
        let mut definers = FxHashMap::<_, usize>::default();
        for kind in [EventKind::Label, EventKind::MacroDefined] {
            for (_, event) in units.iter().flat_map(|(_, asm)| asm.events(kind)) {
                *definers.entry(&event.name).or_default() += 1;
            }
        }
        for &(id, asm) in units {
            for (function, piece) in asm.in_functions() {
                let is_contested =
                    |event: &Event| definers.get(&event.name).is_some_and(|&count| count > 1);
                let is_contested =
                    piece.unrepeatable.is_some() && piece.trace.events.iter().any(is_contested);
                if is_contested && self.is_never_compiled(id, function) {
                    continue;
                }
                merge.replay.reset();
                merge.add(id, piece, &piece.fragment, |_| false);
            }
        }
        merge.conflicts
    }

    /// Appends directives that restore the state after each unit, if that helps. Gives the conflicts left.
    fn mend(&mut self, conflicts: Vec<Conflict<'p>>) -> Vec<Conflict<'p>> {
        let is_macro = |piece: &Piece, name: &Name| {
            piece.events(EventKind::MacroDefined).any(|it| it.name == *name)
        };
        let macros = conflicts
            .iter()
            .filter_map(|(_, piece, it)| it.symbol.filter(|name| is_macro(piece, name)));
        let macros: FxHashSet<&Name> = macros.collect();
        let restores =
            conflicts.iter().any(|it| it.2.symbol.is_none_or(|name| !macros.contains(name)));
        let mut mends = self.findings.mended.clone();
        let mut mended = Vec::new();
        for (id, asm) in self.merged(Engine::Full) {
            let replay = asm.replay(self.program.host, &[]);
            for (index, piece) in asm.file_scope().enumerate() {
                let (before, mut after) = macro_guards(asm, piece, &macros);
                after += &if restores || !after.is_empty() {
                    replay.reset_from(&piece.trace.end)
                } else {
                    String::new()
                };
                if piece.ends || !after.is_empty() {
                    let text =
                        mends.entry((id, index)).or_insert_with(|| piece.fragment.text.clone());
                    *text = [before.as_bytes(), text, b"\n", after.as_bytes()].concat();
                    mended.push(id);
                }
            }
        }
        let left = self.conflicts(Engine::Full, &mends);
        let affected: FxHashSet<_> = left.iter().map(|conflict| conflict.0).collect();
        if left.len() >= conflicts.len() {
            return conflicts;
        }
        self.findings.mended = mends;
        for conflict in conflicts.into_iter().filter(|conflict| !affected.contains(&conflict.0)) {
            // One mention of the units is enough for all of them to be rewritten.
            self.leak(conflict, Remedy::Mend(std::mem::take(&mut mended)));
        }
        left
    }
}

/// What to put before and after a piece, so that its macros replace those of any earlier file. It is
/// right in any order, and in a file of its own.
fn macro_guards(asm: &Asm, piece: &Piece, macros: &FxHashSet<&Name>) -> (String, String) {
    let (mut before, mut after) = (String::new(), String::new());
    let prefix = asm.triple.private_prefix();
    for name in
        piece.events(EventKind::MacroDefined).map(|it| &it.name).filter(|it| macros.contains(it))
    {
        let guard = format!("{prefix}asmlens.has.{name}");
        let remains = piece.events(EventKind::MacroRemoved).all(|it| it.name != *name);
        before += &format!(".ifdef {guard}\n.if {guard}\n.purgem {name}\n.endif\n.endif\n");
        after += &format!(".set {guard}, {}\n", u8::from(remains));
    }
    (before, after)
}
