//! Inlining across files copies asm that may be assembled only once.

use rustc_hash::FxHashMap;

use super::{HazardKind, Remedy, Search, Site};
use crate::gcc::Usage;
use crate::link::command::Output;
use crate::link::resolve::Claim;
use crate::link::unit::{Engine, NoteKind, UnitId};
use crate::{Name, Scope};

/// How many callers deep inlining is followed.
const MAX_DEPTH: usize = 32;

/// Where the copies of a function's body may end up.
#[derive(Clone, Debug, Default)]
pub(super) struct Copies {
    /// The unit whose code holds each copy. None is listed more than twice.
    pub(super) homes: Vec<UnitId>,
    /// Whether any of them crossed from one unit to another, which takes LTO.
    crossed: bool,
}

impl Copies {
    fn add(&mut self, homes: &[UnitId]) {
        for &home in homes {
            let at = self.homes.partition_point(|&it| it < home);
            if self.homes.get(at + 1) != Some(&home) {
                self.homes.insert(at, home);
            }
        }
    }
}

pub(super) type Known = FxHashMap<(UnitId, Name), Copies>;

impl Search<'_, '_, '_> {
    pub(super) fn duplicated_labels(&mut self) {
        let mut known = Known::default();
        for (id, unit, asm) in self.program.asm() {
            for (function, piece) in asm.in_functions() {
                let note =
                    piece.unrepeatable.as_ref().filter(|_| !self.is_overridden(id, function));
                let Some(note) = note else { continue };
                let Copies { homes, crossed } = self.copies(id, function, &mut known, 0);
                let in_one_file =
                    unit.engine != Engine::Thin || homes.windows(2).any(|it| it[0] == it[1]);
                let global = piece.notes(NoteKind::Label).find(|it| asm.is_external(&it.name));
                if !crossed || homes.len() < 2 || !(in_one_file || global.is_some()) {
                    continue;
                }
                let note = global.unwrap_or(note);
                let advice = match note.kind {
                    NoteKind::MacroDefined => "end the asm with `.purgem`".into(),
                    _ if global.is_some() => {
                        format!("give `{function}` `__attribute__((noinline))`")
                    }
                    _ => "use a numeric label such as `1:`, or end the name with `%=`".into(),
                };
                let problem = format!(
                    "LTO may inline `{function}` into other files, and each copy defines `{}` again",
                    note.name
                );
                let remedy = match unit.engine {
                    Engine::Thin => Remedy::ForbidImport(function.clone()),
                    _ => Remedy::NativeAsItIs,
                };
                self.report(
                    Site::new(id, piece, note),
                    HazardKind::DuplicatedLabel,
                    [problem, advice],
                    remedy,
                );
            }
        }
    }

    pub(super) fn copies(
        &self,
        id: UnitId,
        function: &Name,
        known: &mut Known,
        depth: usize,
    ) -> Copies {
        let key = (id, function.clone());
        if let Some(copies) = known.get(&key) {
            return copies.clone();
        }
        // This is also the answer for a call from within itself.
        let single = Copies { homes: vec![id], crossed: false };
        known.insert(key.clone(), single.clone());
        let copies =
            if depth < MAX_DEPTH { self.inlined(id, function, known, depth) } else { None };
        let copies = copies.unwrap_or(single);
        known.insert(key, copies.clone());
        copies
    }

    /// `None` if the function is never inlined.
    fn inlined(
        &self,
        id: UnitId,
        function: &Name,
        known: &mut Known,
        depth: usize,
    ) -> Option<Copies> {
        let (program, unit) = (self.program, self.program.unit(id));
        let others = self.sharers(id, function);
        if self.claim_of(id, function).is_some_and(|claim| self.is_interposable(id, claim))
            || (others.is_empty() && unit.uses_of(function).is_some_and(|uses| uses.is_empty()))
            || !unit.may_inline(function)
        {
            return None;
        }
        let mut has_own_copy = self.is_kept(id, function);
        let (mut copies, mut calls) = (Copies::default(), 0);
        for other in [id].into_iter().chain(others) {
            let reaches = match unit.engine {
                _ if other == id => true,
                _ if !self.stays(other) || program.unit(other).engine != unit.engine => false,
                Engine::Thin => unit.may_import(function),
                _ => true,
            };
            // ThinLTO decides what is dead before it inlines.
            has_own_copy |= !reaches || (other != id && unit.engine == Engine::Thin);
            if !reaches {
                continue;
            }
            let unknown = || vec![(Name::default(), Usage::CallInLoop)];
            for (user, usage) in program.unit(other).uses_of(function).unwrap_or_else(unknown) {
                let callers = self.copies(other, &user, known, depth + 1);
                // A call through a pointer may turn out to be a direct one.
                has_own_copy |= usage == Usage::Address;
                copies.add(&callers.homes);
                copies.add(if usage == Usage::CallInLoop { &callers.homes } else { &[] });
                copies.crossed |= callers.crossed || other != id;
                calls += 1;
            }
        }
        copies.add(if has_own_copy { std::slice::from_ref(&id) } else { &[] });
        ((calls == 1 && !has_own_copy) || !unit.is_large(function)).then_some(copies)
    }

    /// GCC does not inline what another library could replace when the program is loaded.
    fn is_interposable(&self, id: UnitId, claim: &Claim) -> bool {
        let unit = self.program.unit(id);
        unit.engine == Engine::Gcc
            && self.program.command.options.output == Output::Shared
            && claim.scope == Scope::Default
            && claim.definition == crate::Definition::Regular
            && self.program.is_exported(claim)
            && !unit.gcc_options().iter().any(|option| option == "-fno-semantic-interposition")
    }
}
