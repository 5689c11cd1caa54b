//! Merging puts every file's asm into one assembly file, where each inherits what the last one left.
//!
//! No list of causes is needed: the merged file is assembled, and compared with the separate ones.

use asmlens_targets::Arch;
use asmlens_targets::mc::{Cause, ObjectFormat, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{HazardKind, Remedy, Search, Site};
use crate::link::unit::{
    Asm, Engine, Fragment, Note, NoteKind, Piece, Replay, State, Step, Trace, UnitId,
};
use crate::{Definition, Name};

const RESTORE: &str =
    "have each file's asm start by naming its section and syntax, and end by restoring them";

/// How a piece of asm comes out in other company.
pub(super) struct Difference<'p> {
    pub(super) span: Span,
    pub(super) symbol: Option<&'p Name>,
    pub(super) effect: String,
    advice: &'static str,
}

type Victim<'p> = (UnitId, &'p Piece, Difference<'p>);
type Mends = FxHashMap<(UnitId, usize), Vec<u8>>;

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
        let (program, units) = (self.program, self.merged(engine));
        let company =
            program.units.iter().filter(|&&id| program.unit(id).engine == engine && self.stays(id));
        let Some((_, first)) = units.first().filter(|_| company.count() > 1) else {
            return Vec::new();
        };
        let folders: Vec<_> = units.iter().flat_map(|(_, asm)| asm.folders.all()).collect();
        let mut merge = Merge::new(first.replay(program.host, &folders));
        for &(id, asm) in &units {
            // LLVM starts each module's asm afresh on Arm, and has the linker remove the losers.
            if engine == Engine::Full && asm.triple.arch() == Arch::Arm {
                merge.replay.reset();
            }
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
        for &(id, asm) in &units {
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
        let tidies = victims.len() > macros.len() || macros.is_empty();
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
    let prefix = if asm.triple.format() == ObjectFormat::MachO { "L" } else { ".L" };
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

/// The merged assembly file.
struct Merge<'p> {
    replay: Replay,
    victims: Vec<Victim<'p>>,
    harmed: FxHashSet<UnitId>,
    done: FxHashSet<u64>,
    has_ended: bool,
    /// The last piece to change the section or the syntax.
    last_change: Option<(UnitId, &'p Piece)>,
}

impl<'p> Merge<'p> {
    fn new(replay: Replay) -> Self {
        let (victims, harmed, done) = Default::default();
        Self { replay, victims, harmed, done, has_ended: false, last_change: None }
    }

    fn file_scope(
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
        let before = self.replay.state();
        self.add(id, piece, mended.as_ref().unwrap_or(&piece.fragment), discarded);
        if self.replay.state() != before {
            self.last_change = Some((id, piece));
        }
    }

    fn add(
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
    fn compiler_output(&mut self, asm: &Asm) {
        let (state, start) = (self.replay.state(), &self.replay.start);
        let effect = if !is_as_good(&state, start) {
            format!(
                "this leaves `{}` as the section, and other files' functions land in it",
                state.section
            )
        } else if state.mode != start.mode && matches!(asm.triple.arch(), Arch::X86 | Arch::X86_64)
        {
            "this leaves its syntax in force for the compiler's own output".into()
        } else {
            return;
        };
        if let Some((id, piece)) = self.last_change {
            let span = piece.trace.steps.last().map_or(piece.trace.span, |step| step.span);
            self.harm(id, piece, Difference { span, symbol: None, effect, advice: RESTORE });
        }
    }

    fn harm(&mut self, id: UnitId, piece: &'p Piece, found: Difference<'p>) {
        if self.harmed.insert(id) {
            self.victims.push((id, piece, found));
        }
    }
}
