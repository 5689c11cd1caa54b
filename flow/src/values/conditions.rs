//! Correlated branches. Where code makes one test twice, the states in which it held and in which
//! it failed are kept apart (trace partitioning), so that the second test goes as the first did.

use asmlens_targets::effects::{Effects, Flow, Place, Source};
use rustc_hash::FxHashMap;

use super::Environment;
use crate::{Code, NodeId, NodeKind};

/// The most conditions that are followed. Each may double the number of states.
const MAX_CONDITIONS: usize = 4;

/// The most nodes in code whose conditions are followed.
const MAX_NODES: usize = 2000;

/// Which conditions are known on a path, and which of those hold: a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Assumptions {
    known: u8,
    holding: u8,
}

/// What a condition is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject<'a> {
    /// The flags, until they next change.
    Flags,
    /// The flags that a comparison sets, by its text.
    Comparison(&'a [u8]),
    /// Two values that the instruction compares itself.
    Values([Source; 2]),
}

/// The conditions that some code tests more than once.
#[derive(Default)]
pub(super) struct Conditions {
    /// For each conditional instruction, the conditions that decide it, and those of them that
    /// must hold, not fail, for it to act.
    tests: FxHashMap<NodeId, Assumptions>,
    /// For each instruction, the conditions that may be different after it.
    kills: FxHashMap<NodeId, u8>,
}

impl Conditions {
    pub(super) fn new(code: &Code, environment: &dyn Environment) -> Self {
        let is_conditional =
            |it: &Effects| it.predicate.is_some() || matches!(it.flow, Flow::Branch(_));
        // Each with the instruction that reads its subject, and those that test it.
        let mut found = Vec::<((Subject<'_>, u8), NodeId, Vec<(NodeId, bool)>)>::new();
        for (id, node) in code.instructions().filter(|_| code.nodes().len() <= MAX_NODES) {
            let Some(test) = node.effects.test.filter(|_| is_conditional(&node.effects)) else {
                continue;
            };
            let subjects = match test.operands {
                Some(operands) => [Some((Subject::Values(operands), id)), None],
                None => [
                    comparison(code, id)
                        .and_then(|it| Some((Subject::Comparison(environment.spelling(it)?), it))),
                    (node.effects.flow != Flow::Next).then_some((Subject::Flags, id)),
                ],
            };
            for (subject, reader) in subjects.into_iter().flatten() {
                let (key, tester) =
                    ((subject, test.condition.0 >> 1), (id, test.condition.0 & 1 == 0));
                match found.iter_mut().find(|it| it.0 == key) {
                    Some(known) => known.2.push(tester),
                    None => found.push((key, reader, vec![tester])),
                }
            }
        }
        found.retain(|((subject, _), _, testers)| {
            let mut setters = testers.iter().map(|tester| flag_setter(code, tester.0));
            testers.len() > 1
                && match subject {
                    Subject::Flags => setters.any(|setter| setter.is_none()),
                    Subject::Comparison(_) => setters.clone().min() != setters.max(),
                    Subject::Values(_) => true,
                }
        });

        let mut conditions = Self::default();
        for (bit, ((subject, _), reader, testers)) in
            (0..MAX_CONDITIONS).map(|index| 1 << index).zip(found)
        {
            for (id, is_positive) in testers {
                let test = conditions.tests.entry(id).or_default();
                test.known |= bit;
                test.holding |= if is_positive { bit } else { 0 };
            }
            let killers = code
                .instructions()
                .filter(|(_, node)| changes(&node.effects, subject, &code[reader].effects));
            killers.for_each(|(id, _)| *conditions.kills.entry(id).or_default() |= bit);
        }
        conditions
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }

    /// Whether the conditional instruction `id` acts, if that follows from what is `assumed`.
    pub(super) fn outcome(&self, id: NodeId, assumed: Assumptions) -> Option<bool> {
        let test = self.tests.get(&id)?;
        let known = test.known & assumed.known;
        (known != 0).then_some((test.holding ^ assumed.holding) & known == 0)
    }

    /// The assumptions under which `id` acts and does not, if it has a condition that is not yet known.
    pub(super) fn cases(
        &self,
        id: NodeId,
        assumed: Assumptions,
    ) -> Option<impl Iterator<Item = Assumptions>> {
        let test = *self.tests.get(&id).filter(|test| test.known & !assumed.known != 0)?;
        let outcome = self.outcome(id, assumed);
        let possible =
            [true, false].into_iter().filter(move |&acts| outcome.is_none_or(|it| it == acts));
        Some(possible.map(move |acts| Assumptions {
            known: assumed.known | test.known,
            holding: assumed.holding & !test.known
                | if acts { test.holding } else { !test.holding & test.known },
        }))
    }

    /// What is still known after `id`.
    pub(super) fn after(&self, id: NodeId, assumed: Assumptions) -> Assumptions {
        let kept = !self.kills.get(&id).unwrap_or(&0);
        Assumptions { known: assumed.known & kept, holding: assumed.holding & kept }
    }
}

/// The instruction that sets the flags which `id` reads, if no label lies between.
fn flag_setter(code: &Code, id: NodeId) -> Option<NodeId> {
    let mut later = id;
    let mut run = code.preceding(id).take_while(|&it| {
        code[it].next == Some(std::mem::replace(&mut later, it))
            && !matches!(code[it].kind, NodeKind::Label(_))
            && !matches!(code[it].effects.flow, Flow::Call(_))
    });
    run.find(|&it| code[it].effects.flags_written.intersects(code[id].effects.flags_read))
}

/// The same, if it only compares: the same inputs then give the same flags.
fn comparison(code: &Code, id: NodeId) -> Option<NodeId> {
    flag_setter(code, id).filter(|&setter| {
        let effects = &code[setter].effects;
        code[setter].kind == NodeKind::Instruction
            && effects.writes.is_empty()
            && effects.flags_read.is_empty()
            && effects.side_effect.is_none()
            && (code[id].effects.flags_read - effects.flags_written).is_empty()
    })
}

/// Whether `effects` may change the `subject` that `reader` reads.
fn changes(effects: &Effects, subject: Subject<'_>, reader: &Effects) -> bool {
    let writes = |reg| effects.writes.iter().any(|write| write.slice.reg == reg);
    matches!(effects.flow, Flow::Call(_))
        || effects.side_effect.is_some()
        || !reader.memory.is_empty() && effects.memory.iter().any(|access| access.writes)
        || match subject {
            Subject::Flags => !effects.flags_written.is_empty(),
            Subject::Comparison(_) => reader.reads.iter().any(|read| writes(read.slice.reg)),
            Subject::Values(values) => values
                .iter()
                .any(|it| matches!(it, Source::Place(Place::Register(slice)) if writes(slice.reg))),
        }
}
