//! A unit's asm, and what each piece of it does in its own file.

use std::path::PathBuf;

use asmlens_driver::flags::listed;
use asmlens_targets::mc::{Cause, Flavor, SourceMap, Span};
use asmlens_targets::{Assembler, Triple};
use rustc_hash::{FxHashMap, FxHashSet};

use super::folders::Folders;
use super::{Code, Engine, Event, EventKind, Fragment, Replay, Trace, Unit};
use crate::gcc::{AsmCandidate, asm_statements};
use crate::link::Host;
use crate::template::Template;
use crate::{AsmPiece, DumpRequest, Error, Module, Name, Reader, Symbol};

/// The most characters of asm that a message quotes.
const MAX_QUOTE: usize = 100;

pub(in crate::link) struct Asm {
    /// That at file scope first.
    pub(in crate::link) pieces: Vec<Piece>,
    pub(in crate::link) triple: Triple,
    pub(in crate::link) folders: Folders,
    flavor: Flavor,
    module: Module,
    sources: SourceMap,
    /// For each symbol that the asm defines, the first piece that does, and which of its events.
    definitions: FxHashMap<Name, (usize, usize)>,
    /// For each symbol, the pieces that use it.
    users: FxHashMap<Name, Vec<usize>>,
}

pub(in crate::link) struct Piece {
    pub(in crate::link) function: Option<Name>,
    /// Whether it may be a mere string in a GCC object.
    pub(in crate::link) unconfirmed: bool,
    /// Up to any `.end`.
    pub(in crate::link) fragment: Fragment,
    /// Whether there was an `.end`.
    pub(in crate::link) ends: bool,
    pub(in crate::link) trace: Trace,
    /// The label or macro that a second copy of the piece would define again.
    pub(in crate::link) unrepeatable: Option<Event>,
}

impl Piece {
    pub(in crate::link) fn events(&self, kind: EventKind) -> impl Iterator<Item = &Event> {
        self.trace.events(kind)
    }

    pub(in crate::link) fn definitions(&self) -> impl Iterator<Item = &Event> {
        self.trace.events.iter().filter(|event| is_definition(event))
    }

    /// Each symbol that it uses or declares, once.
    pub(in crate::link) fn mentions(&self) -> impl Iterator<Item = &Event> {
        let mut seen = FxHashSet::default();
        let kinds = [EventKind::Versioned, EventKind::Use, EventKind::Global];
        kinds.into_iter().flat_map(|kind| self.events(kind)).filter(move |it| seen.insert(&it.name))
    }
}

fn is_definition(event: &Event) -> bool {
    matches!(event.kind, EventKind::Label | EventKind::Assignment)
}

/// A unit remembers what `lto-dump` has said of it.
impl Host for Unit<'_> {
    fn assembler(&self, triple: &Triple, folders: &[PathBuf]) -> Assembler {
        self.host.assembler(triple, folders)
    }

    fn lto_dump(&self, request: &DumpRequest<'_>) -> Option<Vec<u8>> {
        self.cached_dump(request)
    }
}

impl Asm {
    pub(super) fn read(unit: &Unit<'_>) -> Result<Option<Self>, Error> {
        if let Some(module) = unit.bitcode()
            && !unit.has_file_scope_asm()
            && module.inline_asm()?.iter().all(|it| it.asm.text.trim_ascii().is_empty())
        {
            return Ok(None);
        }
        let mut folders = Folders::default();
        let mut module = read_module(unit, &folders)?;
        if module.diagnostics.iter().any(|found| found.cause == Cause::MissingFile)
            || module.asm.iter().any(|piece| names_a_file(module.sources.text(piece.span)))
        {
            folders = unit.folders();
            module = read_module(unit, &folders)?;
        }
        if module.asm.is_empty() {
            return Ok(None);
        }
        let unexplained = |it: &&asmlens_targets::mc::Diagnostic| it.cause != Cause::MissingFile;
        if let Some(error) = module.diagnostics.iter().filter(unexplained).find(|it| it.is_error())
        {
            let line = quote(&module.sources, error.span);
            unit.warn(format!("its asm is not fully understood: {error}, in `{line}`"));
        }
        // Reading it again would take as long, and end the same way.
        if module.diagnostics.iter().any(|found| found.cause == Cause::Limit) {
            return Ok(None);
        }
        let mut asm = Self {
            pieces: module.asm.iter().map(|piece| unassembled(&module, piece)).collect(),
            triple: if module.triple.is_empty() {
                Triple::host()?
            } else {
                module.triple.parse()?
            },
            flavor: if unit.engine == Engine::Gcc { Flavor::Gnu } else { Flavor::Llvm },
            folders,
            module,
            sources: SourceMap::default(),
            definitions: FxHashMap::default(),
            users: FxHashMap::default(),
        };
        asm.assemble(unit.host);
        Ok(Some(asm))
    }

    fn assemble(&mut self, host: &dyn Host) {
        let mut replay = self.replay(host, &self.folders.all());
        for (index, (piece, read)) in self.pieces.iter_mut().zip(&self.module.asm).enumerate() {
            if piece.function.is_some() {
                replay.reset();
            }
            piece.trace = replay.feed(&piece.fragment);
            let end = piece.events(EventKind::End).next().map(|event| event.span);
            if let Some(end) = end {
                let end = replay.sources().outermost(end).start.checked_sub(piece.trace.span.start);
                if let Some(length) = end.filter(|_| !piece.ends && piece.function.is_none()) {
                    piece.fragment.text.truncate(length as usize);
                    piece.ends = true;
                    return self.assemble(host);
                }
            }
            // The reader leaves out the symbols that stand in for operands, which the compiler sees.
            let typed: FxHashSet<_> = read.uses.iter().map(|mention| &mention.name).collect();
            piece.trace.events.retain(|it| it.kind != EventKind::Use || typed.contains(&it.name));
            for event in piece.events(EventKind::Use).chain(piece.events(EventKind::Constant)) {
                self.users.entry(event.name.clone()).or_default().push(index);
            }
            let events = piece.trace.events.iter().enumerate();
            for (position, event) in events.filter(|(_, event)| is_definition(event)) {
                self.definitions.entry(event.name.clone()).or_insert((index, position));
            }
        }
        for piece in self.pieces.iter_mut().filter(|piece| piece.function.is_some()) {
            let defines =
                |event: &&Event| is_definition(event) || event.kind == EventKind::MacroDefined;
            let Some(first) = piece.trace.events.iter().find(defines) else { continue };
            replay.reset();
            let again = replay.feed(&piece.fragment).errors;
            piece.unrepeatable =
                again.iter().find(|it| it.cause == Cause::Redefinition).map(|error| {
                    let mut defined = piece.trace.events.iter().filter(defines);
                    defined.find(|event| event.name == error.subject).unwrap_or(first).clone()
                });
        }
        self.sources = replay.sources().clone();
    }

    /// An empty assembly file for this unit's target.
    pub(in crate::link) fn replay(&self, host: &dyn Host, folders: &[PathBuf]) -> Replay {
        Replay::new(host, &self.triple, self.flavor, folders)
    }

    /// Whether there is anything but plain instructions in functions, which no optimiser can harm.
    pub(in crate::link) fn matters(&self) -> bool {
        self.pieces.iter().any(|piece| piece.function.is_none() || !piece.trace.events.is_empty())
    }

    pub(in crate::link) fn file_scope(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().take_while(|piece| piece.function.is_none())
    }

    pub(in crate::link) fn in_functions(&self) -> impl Iterator<Item = (&Name, &Piece)> {
        self.pieces.iter().filter_map(|piece| Some((piece.function.as_ref()?, piece)))
    }

    /// Every event of a kind, with its piece.
    pub(in crate::link) fn events(
        &self,
        kind: EventKind,
    ) -> impl Iterator<Item = (&Piece, &Event)> {
        self.pieces
            .iter()
            .flat_map(move |piece| piece.events(kind).map(move |event| (piece, event)))
    }

    /// Where the asm defines `name`.
    pub(in crate::link) fn definition(&self, name: &[u8]) -> Option<(&Piece, &Event)> {
        let &(piece, event) = self.definitions.get(name)?;
        Some((&self.pieces[piece], &self.pieces[piece].trace.events[event]))
    }

    /// The pieces that use `name`.
    pub(in crate::link) fn users(&self, name: &[u8]) -> impl Iterator<Item = &Piece> {
        self.users.get(name).into_iter().flatten().map(|&index| &self.pieces[index])
    }

    /// Whether `name` is assigned, and so may have the same value in another file.
    pub(in crate::link) fn is_constant(&self, name: &[u8]) -> bool {
        self.definition(name).is_some_and(|(_, event)| event.kind == EventKind::Assignment)
    }

    /// The unit's symbols as its object file would have them, the asm's part included.
    pub(in crate::link) fn symbols(&self) -> &[Symbol] {
        &self.module.symbols
    }

    pub(in crate::link) fn symbol(&self, name: &[u8]) -> Option<&Symbol> {
        self.module.symbol(name)
    }

    /// Whether other files can see `name`.
    pub(in crate::link) fn is_external(&self, name: &[u8]) -> bool {
        self.symbol(name).is_some_and(Symbol::is_external)
    }

    /// Whether `piece` would define `name` if no other function had, as under `.ifndef`.
    pub(in crate::link) fn provides(&self, host: &dyn Host, piece: &Piece, name: &Name) -> bool {
        let is_conditional = memchr::memmem::find(&piece.fragment.text, b".if").is_some();
        if !is_conditional && piece.events(EventKind::MacroCalled).next().is_none() {
            return false;
        }
        let mut replay = self.replay(host, &self.folders.all());
        self.file_scope().for_each(|piece| drop(replay.feed(&piece.fragment)));
        replay.reset();
        replay
            .feed(&piece.fragment)
            .events
            .iter()
            .any(|it| (is_definition(it) || it.kind == EventKind::MacroDefined) && it.name == *name)
    }

    /// Whether `span` was typed in the piece itself, and if so where.
    pub(in crate::link) fn offset_in(&self, piece: &Piece, span: Span) -> Option<usize> {
        let own = self.sources.locate(piece.trace.span)?.file;
        self.sources.locate(span).filter(|it| it.file == own).map(|it| it.range.start)
    }

    /// Whether a piece is asm, not a string literal in a GCC object. `None` if GCC cannot say.
    pub(in crate::link) fn is_real(&self, unit: &Unit<'_>, piece: &Piece) -> Option<bool> {
        let Some(function) = piece.function.as_ref().filter(|_| piece.unconfirmed) else {
            return Some(true);
        };
        let index = self.pieces.iter().position(|other| std::ptr::eq(other, piece))?;
        let body = unit.gcc()?.bodies().iter().find(|body| body.name() == &**function)?;
        let makes_it = |it: &AsmCandidate| {
            let template = Template::gcc(&it.text, it.operands).intel(piece.fragment.intel);
            template.fill(&self.triple, index).text == piece.fragment.text
        };
        let candidate = body.contents().ok()?.candidates.into_iter().find(makes_it)?;
        Some(!asm_statements(unit.gcc_body(function)?.as_bytes(), &candidate.text).is_empty())
    }

    /// Both operands of the first `.symver` for `name`.
    pub(in crate::link) fn version_of(&self, name: &[u8]) -> Option<&Name> {
        let mut versions = self.events(EventKind::Version).map(|it| &it.1.name);
        versions.find(|both| both.strip_prefix(name).is_some_and(|it| it.starts_with(b",")))
    }

    /// Whether LLVM notices this mention in file-scope asm, when it makes a module's symbol table.
    pub(in crate::link) fn is_scanned_by_llvm(&self, event: &Event) -> bool {
        let missed = ".cfi_personality .cfi_lsda .personality .seh_handler .reloc .cg_profile";
        event.kind != EventKind::Use
            || !self.quote(event.span).split(' ').any(|it| listed(missed, it))
    }

    pub(in crate::link) fn quote(&self, span: Span) -> String {
        quote(&self.sources, span)
    }
}

fn read_module(unit: &Unit<'_>, folders: &Folders) -> Result<Module, Error> {
    let mut reader = Reader::new(unit);
    reader.folders = Some(folders.all());
    // The rest is confirmed if a hazard turns out to hang on it.
    reader.confirms_little = true;
    reader.budget = unit.budget.clone();
    match &unit.code {
        Code::Llvm(module) => reader.bitcode(&unit.label, module),
        Code::Gcc(bytes, object, index) => {
            reader.gcc_unit(&unit.label, bytes, object, &object.units[*index])
        }
    }
}

fn names_a_file(text: &[u8]) -> bool {
    memchr::memchr_iter(b'.', text)
        .any(|at| text.get(at..at + 4).is_some_and(|word| word.eq_ignore_ascii_case(b".inc")))
}

fn unassembled(module: &Module, piece: &AsmPiece) -> Piece {
    let text = module.sources.text(piece.span).to_vec();
    Piece {
        function: piece.function.clone(),
        unconfirmed: piece.unconfirmed,
        fragment: Fragment {
            text,
            intel: piece.intel,
            in_function: piece.function.is_some(),
            unique: piece.unique.clone(),
        },
        ends: false,
        trace: Trace::default(),
        unrepeatable: None,
    }
}

/// The line in which `span` was typed, with single spaces.
fn quote(sources: &SourceMap, span: Span) -> String {
    let Some(location) = sources.locate(span) else { return String::new() };
    let (before, after) = sources.file_text(location.file).split_at(location.range.start);
    let start = memchr::memrchr2(b'\n', b';', before).map_or(0, |at| at + 1);
    let end = memchr::memchr2(b'\n', b';', after).unwrap_or(after.len());
    let line = [&before[start..], &after[..end]].concat();
    let words: Vec<_> = line.split(u8::is_ascii_whitespace).filter(|it| !it.is_empty()).collect();
    String::from_utf8_lossy(&words.join(&b' ')).chars().take(MAX_QUOTE).collect()
}
