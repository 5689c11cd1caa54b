//! Inlining across files copies asm that may be assembled only once.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Culprit, Detector, HazardKind, Remedy};
use crate::gcc::Usage;
use crate::link::command::OutputKind;
use crate::link::resolve::{Declaration, Provider};
use crate::link::unit::{Engine, EventKind, UnitId};
use crate::{Name, Scope};

/// How many callers deep inlining is followed.
const MAX_DEPTH: usize = 32;

/// Where the copies of a function's body may end up.
#[derive(Debug, Default)]
pub(super) struct Copies {
    /// The unit whose code holds each copy, and through how many callers it got there. Sorted, and
    /// no unit is listed more than twice.
    destinations: Vec<(UnitId, usize)>,
    /// Whether any of them crossed from one unit to another, which takes LTO.
    crossed: bool,
}

impl Copies {
    /// Each unit that may hold a copy, once.
    pub(super) fn destinations(&self) -> impl Iterator<Item = UnitId> {
        self.destinations.chunk_by(|a, b| a.0 == b.0).map(|copies| copies[0].0)
    }

    /// Adds a copy wherever a caller has one.
    fn follow(&mut self, caller: &Self) {
        if self.destinations.len() + caller.destinations.len() > self.destinations.capacity() {
            self.deduplicate();
            self.destinations.reserve(self.destinations.len() + caller.destinations.len());
        }
        let near = caller.destinations.iter().filter(|&&(_, distance)| distance < MAX_DEPTH);
        self.destinations.extend(near.map(|&(destination, distance)| (destination, distance + 1)));
    }

    fn deduplicate(&mut self) {
        self.destinations.sort();
        let mut last_two = [None; 2];
        self.destinations.retain(|&(destination, _)| {
            let is_third = last_two[0] == Some(destination);
            last_two = [last_two[1], Some(destination)];
            !is_third
        });
    }
}

pub(super) type Known = FxHashMap<(UnitId, Name), Rc<Copies>>;

impl Detector<'_, '_, '_> {
    pub(super) fn duplicated_labels(&mut self) {
        let mut known = Known::default();
        for (id, unit, asm) in self.program.asm() {
            for (function, piece) in asm.in_functions() {
                let event =
                    piece.unrepeatable.as_ref().filter(|_| !self.is_overridden(id, function));
                let Some(event) = event else { continue };
                let Copies { destinations, crossed } = &*self.copies(id, function, &mut known, 0);
                let in_one_file = unit.engine != Engine::Thin
                    || destinations.windows(2).any(|it| it[0].0 == it[1].0);
                let global = piece.events(EventKind::Label).find(|it| asm.is_external(&it.name));
                if !crossed || destinations.len() < 2 || !(in_one_file || global.is_some()) {
                    continue;
                }
                let event = global.unwrap_or(event);
                let advice = match event.kind {
                    EventKind::MacroDefined => "end the asm with `.purgem`".into(),
                    _ if global.is_some() => {
                        format!("give `{function}` `__attribute__((noinline))`")
                    }
                    _ => "use a numeric label such as `1:`, or end the name with `%=`".into(),
                };
                let problem = format!(
                    "LTO may inline `{function}` into other files, and each copy defines `{}` again",
                    event.name
                );
                let remedy = match unit.engine {
                    Engine::Thin => Remedy::ForbidImport(Some(function.clone())),
                    _ => Remedy::NativeAsItIs,
                };
                self.report(
                    Culprit::new(id, piece, event),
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
    ) -> Rc<Copies> {
        let key = (id, function.clone());
        if let Some(copies) = known.get(&key) {
            return copies.clone();
        }
        if let Some(prevailing) = self.prevailing_copy(id, function) {
            return self.copies(prevailing, function, known, depth);
        }
        // This is also the answer for a call from within itself.
        let single = Rc::new(Copies { destinations: vec![(id, 0)], crossed: false });
        known.insert(key.clone(), single.clone());
        let copies =
            if depth < MAX_DEPTH { self.inlined(id, function, known, depth) } else { None };
        let copies = copies.map_or(single, Rc::new);
        known.insert(key, copies.clone());
        copies
    }

    /// For one of the many copies of an inline function, the unit with the one that wins. They have
    /// the same callers, which then need to be followed only once.
    fn prevailing_copy(&self, id: UnitId, function: &Name) -> Option<UnitId> {
        self.declaration_of(id, function)?;
        let Provider::Ir(prevailing) = self.program.prevailing(function)?.source else {
            return None;
        };
        let (own, other) = (self.program.unit(id), self.program.unit(prevailing));
        let is_alike = || match own.engine {
            Engine::Thin => own.may_import(function) && other.may_import(function),
            _ => true,
        };
        let is_inlined = || own.may_inline(function) && other.may_inline(function);
        (prevailing != id
            && own.engine == other.engine
            && self.stays(prevailing)
            && is_alike()
            && is_inlined())
        .then_some(prevailing)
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
        let is_alone = self.other_users(id, function).next().is_none();
        if self
            .declaration_of(id, function)
            .is_some_and(|declaration| self.is_interposable(id, declaration))
            || (is_alone && unit.uses_of(function).is_some_and(|uses| uses.is_empty()))
            || !unit.may_inline(function)
        {
            return None;
        }
        // ThinLTO decides what is dead before it inlines.
        let mut has_own_copy =
            self.may_be_kept(id, function) || (unit.engine == Engine::Thin && !is_alone);
        let is_importable = !is_alone && (unit.engine != Engine::Thin || unit.may_import(function));
        let (mut copies, mut calls) = (Copies::default(), 0);
        let mut first_followed_in = FxHashMap::default();
        for other in
            [id].into_iter().chain(self.other_users(id, function).take_while(|_| is_importable))
        {
            if other != id && (!self.stays(other) || program.unit(other).engine != unit.engine) {
                has_own_copy = true;
                continue;
            }
            let unknown = || vec![(Name::default(), Usage::CallInLoop)];
            for (user, usage) in program.unit(other).uses_of(function).unwrap_or_else(unknown) {
                let caller = self.copies(other, &user, known, depth + 1);
                // A call through a pointer may turn out to be a direct one.
                has_own_copy |= usage == Usage::Address;
                copies.crossed |= caller.crossed || other != id;
                calls += 1;
                // Many units' copies of an inline caller come to one.
                let is_shared = self.prevailing_copy(other, &user).is_some();
                if is_shared && *first_followed_in.entry(user).or_insert(other) != other {
                    continue;
                }
                copies.follow(&caller);
                if usage == Usage::CallInLoop {
                    copies.follow(&caller);
                }
            }
        }
        copies.destinations.extend(has_own_copy.then_some((id, 0)));
        copies.deduplicate();
        copies.destinations.shrink_to_fit();
        ((calls == 1 && !has_own_copy) || !unit.is_large(function)).then_some(copies)
    }

    /// GCC does not inline what another library could replace when the program is loaded.
    fn is_interposable(&self, id: UnitId, declaration: &Declaration) -> bool {
        let unit = self.program.unit(id);
        unit.engine == Engine::Gcc
            && self.program.command.options.output == OutputKind::Shared
            && declaration.scope == Scope::Default
            && declaration.definition == crate::Definition::Regular
            && self.program.is_surely_exported(declaration)
            && !unit.gcc_options().iter().any(|option| option == "-fno-semantic-interposition")
    }
}
