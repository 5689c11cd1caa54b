//! How a piece of asm comes out in other files' company, compared with how it does at home.

use asmlens_targets::mc::{Cause, Span};
use rustc_hash::FxHashSet;

use crate::Name;
use crate::link::unit::{Asm, Fragment, NoteKind, Piece, Replay, State, Step, Trace, UnitId};

const RESTORE: &str =
    "have each file's asm start by naming its section and syntax, and end by restoring them";

/// How a piece of asm comes out in other company.
pub(super) struct Difference<'p> {
    pub(super) span: Span,
    pub(super) symbol: Option<&'p Name>,
    pub(super) effect: String,
    pub(super) advice: &'static str,
}

pub(super) type Victim<'p> = (UnitId, &'p Piece, Difference<'p>);

/// Compares `trace` with what `piece` does in its own file. The linker removes the labels that are
/// `discarded`. A step may be skipped if an equal one is `done`, as under an include guard.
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
        let note = own.notes.iter().find(|note| note.name == error.subject);
        let advice = match note.map(|note| note.kind) {
            Some(NoteKind::MacroDefined) => {
                "guard the macro with `.ifndef`, or remove it after use with `.purgem`"
            }
            Some(_) if error.cause == Cause::Redefinition => {
                "give it a name that no other file uses"
            }
            _ => RESTORE,
        };
        let first = own.steps.iter().find(|step| step.is_instruction).or(own.steps.first());
        let span = note.map(|it| it.span).or(first.map(|it| it.span)).unwrap_or(own.span);
        let effect = format!("the assembler says: {}", error.message);
        return Some(Difference { span, symbol: note.map(|note| &note.name), effect, advice });
    }
    let counts = |step: &&Step| !step.label.as_ref().is_some_and(&discarded);
    let mut steps = trace.steps.iter().filter(counts).peekable();
    for expected in own.steps.iter().filter(counts) {
        let (effect, advice) = match steps.next_if(|step| step.meaning == expected.meaning) {
            None if done(expected.meaning) => continue,
            None => return Some(changed_meaning(piece, trace, expected.span)),
            Some(step) if !is_as_good(&step.state, &expected.state) => (
                format!(
                    "this lands in `{}`, not in `{}`",
                    step.state.section, expected.state.section
                ),
                RESTORE,
            ),
            Some(step) if step.is_instruction && step.state.mode != expected.state.mode => {
                ("this is read in another syntax or instruction set".into(), RESTORE)
            }
            Some(_) => continue,
        };
        let label = own.notes(NoteKind::Label).find(|it| Some(&it.name) == expected.label.as_ref());
        return Some(Difference {
            span: expected.span,
            symbol: label.map(|it| &it.name),
            effect,
            advice,
        });
    }
    steps.next().map(|_| changed_meaning(piece, trace, own.span))
}

fn changed_meaning<'p>(piece: &'p Piece, trace: &Trace, span: Span) -> Difference<'p> {
    let is_lost = |name: &Name| trace.notes(NoteKind::MacroCalled).all(|it| it.name != *name);
    let advice = "give macros and constants names that no other file uses";
    match piece.notes(NoteKind::MacroCalled).find(|note| is_lost(&note.name)) {
        Some(note) => {
            let effect = format!("the macro `{}` is not defined", note.name);
            Difference { span: note.span, symbol: Some(&note.name), effect, advice }
        }
        None => {
            let effect = "a macro or a constant that this uses has another value".into();
            Difference { span, symbol: None, effect, advice }
        }
    }
}

/// Any section of ordinary code will do for `.text`.
fn is_as_good(state: &State, expected: &State) -> bool {
    state.section == expected.section
        || (*expected.section == *b".text" && state.is_code && state.section.starts_with(b".text."))
}

/// The merged assembly file.
pub(super) struct Merge<'p> {
    pub(super) replay: Replay,
    pub(super) victims: Vec<Victim<'p>>,
    harmed: FxHashSet<UnitId>,
    done: FxHashSet<u64>,
    has_ended: bool,
    /// The pieces that have left another section or syntax, since the first were last in force.
    untidy: Vec<(UnitId, &'p Piece)>,
}

impl<'p> Merge<'p> {
    pub(super) fn new(replay: Replay) -> Self {
        let (victims, harmed, done) = Default::default();
        Self { replay, victims, harmed, done, has_ended: false, untidy: Vec::new() }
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
            return self.harm(id, piece, found);
        }
        self.has_ended = piece.ends && mend.is_none();
        let mended = mend.map(|text| Fragment { text: text.clone(), ..piece.fragment.clone() });
        self.add(id, piece, mended.as_ref().unwrap_or(&piece.fragment), discarded);
        if self.replay.state() == self.replay.start {
            self.untidy.clear();
        } else if piece.trace.end != self.replay.start {
            self.untidy.push((id, piece));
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
        if let Some(found) = difference(piece, &trace, discarded, |step| self.done.contains(&step))
        {
            self.harm(id, piece, found);
        }
        self.done.extend(trace.steps.iter().map(|step| step.meaning));
    }

    /// GCC writes its own code straight after the asm, and takes it that nothing has changed.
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
        for (id, piece) in std::mem::take(&mut self.untidy) {
            let span = piece.trace.steps.last().map_or(piece.trace.span, |step| step.span);
            self.harm(
                id,
                piece,
                Difference { span, symbol: None, effect: effect.clone(), advice: RESTORE },
            );
        }
    }

    fn harm(&mut self, id: UnitId, piece: &'p Piece, found: Difference<'p>) {
        if self.harmed.insert(id) {
            self.victims.push((id, piece, found));
        }
    }
}
