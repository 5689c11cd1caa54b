//! Merging puts every file's asm into one assembly file, where each inherits what the last one left.
//!
//! No list of causes is needed: the merged file is assembled, and compared with the separate ones.

use rustc_hash::{FxHashMap, FxHashSet};

use super::company::{Merge, Victim};
use super::{HazardKind, Remedy, Search, Site};
use crate::link::unit::{Asm, Engine, Note, NoteKind, Piece, UnitId};
use crate::{Definition, Name};

type Mends = FxHashMap<(UnitId, usize), Vec<u8>>;

impl<'p> Search<'_, 'p, '_> {
    pub(super) fn state_leaks(&mut self) {
        for engine in [Engine::Full, Engine::Gcc] {
            let mut victims = self.victims(engine, &self.findings.mended);
            if engine == Engine::Full && !victims.is_empty() && !self.program.is_rustc() {
                victims = self.mend(victims);
            }
            // Each unit that leaves may uncover what the one before it left behind.
            while !victims.is_empty() {
                let before = self.findings.native.len();
                victims.into_iter().for_each(|victim| self.leak(victim, Remedy::Native));
                if self.findings.native.len() == before {
                    break;
                }
                victims = self.victims(engine, &self.findings.mended);
            }
        }
    }

    fn leak(&mut self, (unit, piece, found): Victim<'p>, remedy: Remedy) {
        let texts =
            [format!("once LTO merges the files' asm, {}", found.effect), found.advice.into()];
        let site = Site { unit, piece, span: found.span, symbol: found.symbol };
        self.report(site, HazardKind::StateLeak, texts, remedy);
    }

    fn merged(&self, engine: Engine) -> Vec<(UnitId, &'p Asm)> {
        let units =
            self.program.asm().filter(|(id, unit, _)| unit.engine == engine && self.stays(*id));
        units.map(|(id, _, asm)| (id, asm)).collect()
    }

    /// The first piece of each unit that comes out differently in the merged file.
    fn victims(&self, engine: Engine, mends: &Mends) -> Vec<Victim<'p>> {
        let units = self.merged(engine);
        let mut victims = self.victims_in_order(engine, &units, mends);
        // rustc merges into whichever module is largest, so any crate may follow any other.
        let is_untidy = |asm: &Asm| {
            let start = asm.replay(self.program.host, &[]).start;
            asm.file_scope().last().is_some_and(|piece| piece.ends || piece.trace.end != start)
        };
        if victims.is_empty() && self.program.is_rustc() {
            let reversed: Vec<_> = units.iter().rev().copied().collect();
            let untidy = units.iter().filter(|(_, asm)| is_untidy(asm));
            let pairs = untidy.flat_map(|&first| {
                units.iter().filter(move |it| it.0 != first.0).map(move |&it| vec![first, it])
            });
            let mut orders = [reversed]
                .into_iter()
                .chain(pairs)
                .map(|it| self.victims_in_order(engine, &it, mends));
            victims = orders.find(|victims| !victims.is_empty()).unwrap_or_default();
        }
        victims
    }

    fn victims_in_order(
        &self,
        engine: Engine,
        units: &[(UnitId, &'p Asm)],
        mends: &Mends,
    ) -> Vec<Victim<'p>> {
        let program = self.program;
        let company =
            program.units.iter().filter(|&&id| program.unit(id).engine == engine && self.stays(id));
        let Some((_, first)) = units.first().filter(|_| company.count() > 1) else {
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
        for kind in [NoteKind::Label, NoteKind::MacroDefined] {
            for (_, note) in units.iter().flat_map(|(_, asm)| asm.notes(kind)) {
                *definers.entry(&note.name).or_default() += 1;
            }
        }
        for &(id, asm) in units {
            for (function, piece) in asm.in_functions() {
                let is_contested =
                    |note: &Note| definers.get(&note.name).is_some_and(|&count| count > 1);
                let is_contested =
                    piece.unrepeatable.is_some() && piece.trace.notes.iter().any(is_contested);
                if is_contested && self.is_never_compiled(id, function) {
                    continue;
                }
                merge.replay.reset();
                merge.add(id, piece, &piece.fragment, |_| false);
            }
        }
        merge.victims
    }

    /// Has units tidy up after themselves, if that helps. Gives the victims that remain.
    fn mend(&mut self, victims: Vec<Victim<'p>>) -> Vec<Victim<'p>> {
        let is_macro = |piece: &Piece, name: &Name| {
            piece.notes(NoteKind::MacroDefined).any(|it| it.name == *name)
        };
        let macros = victims
            .iter()
            .filter_map(|(_, piece, it)| it.symbol.filter(|name| is_macro(piece, name)));
        let macros: FxHashSet<&Name> = macros.collect();
        let tidies = victims.iter().any(|it| it.2.symbol.is_none_or(|name| !macros.contains(name)));
        let mut mends = self.findings.mended.clone();
        let mut mended = Vec::new();
        for (id, asm) in self.merged(Engine::Full) {
            let replay = asm.replay(self.program.host, &[]);
            for (index, piece) in asm.file_scope().enumerate() {
                let (before, mut after) = macro_guards(asm, piece, &macros);
                after += &if tidies || !after.is_empty() {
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
        let left = self.victims(Engine::Full, &mends);
        let harmed: FxHashSet<_> = left.iter().map(|victim| victim.0).collect();
        if left.len() >= victims.len() {
            return victims;
        }
        self.findings.mended = mends;
        for victim in victims.into_iter().filter(|victim| !harmed.contains(&victim.0)) {
            // One mention of the units is enough for all of them to be rewritten.
            self.leak(victim, Remedy::Mend(std::mem::take(&mut mended)));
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
        piece.notes(NoteKind::MacroDefined).map(|it| &it.name).filter(|it| macros.contains(it))
    {
        let guard = format!("{prefix}asmlens.has.{name}");
        let remains = piece.notes(NoteKind::MacroRemoved).all(|it| it.name != *name);
        before += &format!(".ifdef {guard}\n.if {guard}\n.purgem {name}\n.endif\n.endif\n");
        after += &format!(".set {guard}, {}\n", u8::from(remains));
    }
    (before, after)
}
