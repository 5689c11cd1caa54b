//! Compares each file's asm, assembled alone, with the same asm after LTO merges it.

use asmlens_targets::mc::{Cause, Span};
use rustc_hash::FxHashSet;

use crate::Name;
use crate::link::unit::{
    Asm, AssemblerState, EventKind, Fragment, Piece, Replay, Trace, TraceItem, UnitId,
};

const RESTORE: &str =
    "have each file's asm start by naming its section and syntax, and end by restoring them";

/// The first way in which a piece of asm is assembled differently after merging.
pub(super) struct Difference<'p> {
    pub(super) span: Span,
    pub(super) symbol: Option<&'p Name>,
    pub(super) effect: String,
    pub(super) advice: &'static str,
}

pub(super) type Conflict<'p> = (UnitId, &'p Piece, Difference<'p>);

/// Compares `trace` with what `piece` does in its own file. The linker removes the labels that are
/// `discarded`. An item may be skipped if an equal one is `done`, as under an include guard.
pub(super) fn difference<'p>(
    piece: &'p Piece,
    trace: &Trace,
    discarded: impl Fn(&Name) -> bool,
    done: impl Fn(u64) -> bool,
) -> Option<Difference<'p>> {
    let own = &piece.trace;
    let is_new = |message: &String| own.errors.iter().all(|error| error.message != *message);
    let mut errors =
        trace.errors.iter().filter(|it| is_new(&it.message) && it.cause != Cause::MissingFile);
    if let Some(error) =
        errors.find(|it| it.cause != Cause::Redefinition || !discarded(&it.subject))
    {
        let event = own.events.iter().find(|event| event.name == error.subject);
        let advice = match event.map(|event| event.kind) {
            Some(EventKind::MacroDefined) => {
                "guard the macro with `.ifndef`, or remove it after use with `.purgem`"
            }
            Some(_) if error.cause == Cause::Redefinition => {
                "give it a name that no other file uses"
            }
            _ => RESTORE,
        };
        let first = own.items.iter().find(|item| item.is_instruction).or(own.items.first());
        let span = event.map(|it| it.span).or(first.map(|it| it.span)).unwrap_or(own.span);
        let effect = format!("the assembler says: {}", error.message);
        return Some(Difference { span, symbol: event.map(|event| &event.name), effect, advice });
    }
    let counts = |item: &&TraceItem| !item.label.as_ref().is_some_and(&discarded);
    let mut items = trace.items.iter().filter(counts).peekable();
    for expected in own.items.iter().filter(counts) {
        let (effect, advice) = match items.next_if(|item| item.hash_value == expected.hash_value) {
            None if done(expected.hash_value) => continue,
            None => return Some(changed_meaning(piece, trace, expected.span)),
            Some(item) if !is_as_good(&item.state, &expected.state) => (
                format!(
                    "this lands in `{}`, not in `{}`",
                    item.state.section, expected.state.section
                ),
                RESTORE,
            ),
            Some(item) if item.is_instruction && item.state.mode != expected.state.mode => {
                ("this is read in another syntax or instruction set".into(), RESTORE)
            }
            Some(_) => continue,
        };
        let label =
            own.events(EventKind::Label).find(|it| Some(&it.name) == expected.label.as_ref());
        return Some(Difference {
            span: expected.span,
            symbol: label.map(|it| &it.name),
            effect,
            advice,
        });
    }
    items.next().map(|_| changed_meaning(piece, trace, own.span))
}

fn changed_meaning<'p>(piece: &'p Piece, trace: &Trace, span: Span) -> Difference<'p> {
    let is_lost = |name: &Name| trace.events(EventKind::MacroCalled).all(|it| it.name != *name);
    let advice = "give macros and constants names that no other file uses";
    match piece.events(EventKind::MacroCalled).find(|event| is_lost(&event.name)) {
        Some(event) => {
            let effect = format!("the macro `{}` is not defined", event.name);
            Difference { span: event.span, symbol: Some(&event.name), effect, advice }
        }
        None => {
            let effect = "a macro or a constant that this uses has another value".into();
            Difference { span, symbol: None, effect, advice }
        }
    }
}

/// Any section of ordinary code will do for `.text`.
fn is_as_good(state: &AssemblerState, expected: &AssemblerState) -> bool {
    state.section == expected.section
        || (*expected.section == *b".text" && state.is_code && state.section.starts_with(b".text."))
}

/// The merged assembly file.
pub(super) struct Merge<'p> {
    pub(super) replay: Replay,
    pub(super) conflicts: Vec<Conflict<'p>>,
    affected: FxHashSet<UnitId>,
    done: FxHashSet<u64>,
    has_ended: bool,
    /// The pieces that have changed the section or the syntax since it was last the initial one.
    leaking: Vec<(UnitId, &'p Piece)>,
}

impl<'p> Merge<'p> {
    pub(super) fn new(replay: Replay) -> Self {
        let (conflicts, affected, done) = Default::default();
        Self { replay, conflicts, affected, done, has_ended: false, leaking: Vec::new() }
    }

    pub(super) fn file_scope(
        &mut self,
        id: UnitId,
        piece: &'p Piece,
        mend: Option<&Vec<u8>>,
        discarded: impl Fn(&Name) -> bool,
    ) {
        if self.has_ended {
            let effect = "this is ignored, since an earlier file's asm has `.end`".into();
            let found = Difference {
                span: piece.trace.span,
                symbol: None,
                effect,
                advice: "remove the `.end`",
            };
            return self.add_conflict(id, piece, found);
        }
        self.has_ended = piece.ends && mend.is_none();
        let mended = mend.map(|text| Fragment { text: text.clone(), ..piece.fragment.clone() });
        self.add(id, piece, mended.as_ref().unwrap_or(&piece.fragment), discarded);
        if self.replay.state() == self.replay.start {
            self.leaking.clear();
        } else if piece.trace.end != self.replay.start {
            self.leaking.push((id, piece));
        }
    }

    pub(super) fn add(
        &mut self,
        id: UnitId,
        piece: &'p Piece,
        fragment: &Fragment,
        discarded: impl Fn(&Name) -> bool,
    ) {
        let trace = self.replay.feed(fragment);
        if let Some(found) = difference(piece, &trace, discarded, |item| self.done.contains(&item))
        {
            self.add_conflict(id, piece, found);
        }
        self.done.extend(trace.items.iter().map(|item| item.hash_value));
    }

    /// GCC writes its own code straight after the asm, and assumes the initial section and syntax.
    pub(super) fn compiler_output(&mut self, asm: &Asm) {
        let (state, start) = (self.replay.state(), &self.replay.start);
        let effect = if !is_as_good(&state, start) {
            format!(
                "this leaves `{}` as the section, and other files' functions land in it",
                state.section
            )
        } else if state.mode != start.mode && !asm.triple.cpu().assembly.gcc_restates_mode {
            "this leaves its syntax in force for the compiler's own output".into()
        } else {
            return;
        };
        for (id, piece) in std::mem::take(&mut self.leaking) {
            let span = piece.trace.items.last().map_or(piece.trace.span, |item| item.span);
            self.add_conflict(
                id,
                piece,
                Difference { span, symbol: None, effect: effect.clone(), advice: RESTORE },
            );
        }
    }

    fn add_conflict(&mut self, id: UnitId, piece: &'p Piece, found: Difference<'p>) {
        if self.affected.insert(id) {
            self.conflicts.push((id, piece, found));
        }
    }
}
