//! Assembles pieces of asm in a chosen order, and records what each one did.
//!
//! Asm means the same after LTO if it gives the same [`Trace`] among its new neighbours as it gives
//! in its own file.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::path::PathBuf;

use asmlens_targets::cpu::Cpu;
use asmlens_targets::mc::{
    self, Attribute, Cause, Common, Context, Data, Expr, Flavor, Instruction, Mode, SectionFlags,
    SourceMap, Span, Streamer, Symbol, Version,
};
use asmlens_targets::{Assembler, Triple};
use rustc_hash::{FxHashSet, FxHasher};

use crate::Name;
use crate::link::Host;

/// What `%=` first becomes: a number that nobody types, so that names made from it can be told.
const FIRST_UNIQUE: usize = 739_100_000;

/// The statements of a piece past this many are compared as one, so that they take no memory.
const MAX_STEPS: usize = 1 << 20;

/// Asm as its compiler will hand it over.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(in crate::link) struct Fragment {
    pub(in crate::link) text: Vec<u8>,
    pub(in crate::link) intel: bool,
    pub(in crate::link) in_function: bool,
    /// Where `%=` stands.
    pub(in crate::link) unique: Vec<Range<usize>>,
}

#[derive(Debug, Default)]
pub(in crate::link) struct Trace {
    pub(in crate::link) items: Vec<TraceItem>,
    /// Each kind and name once, without the names that `%=` makes unique.
    pub(in crate::link) events: Vec<Event>,
    pub(in crate::link) errors: Vec<AsmError>,
    /// Where the text lies in the replay's sources.
    pub(in crate::link) span: Span,
    /// The state that it leaves behind.
    pub(in crate::link) end: AssemblerState,
}

/// A label, an instruction or an item of data.
#[derive(Clone, Debug)]
pub(in crate::link) struct TraceItem {
    /// A hash of the text as typed, the macro calls before it, and the values of its symbols.
    pub(in crate::link) hash_value: u64,
    pub(in crate::link) label: Option<Name>,
    pub(in crate::link) is_instruction: bool,
    pub(in crate::link) state: AssemblerState,
    pub(in crate::link) span: Span,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::link) struct AssemblerState {
    pub(in crate::link) section: Name,
    pub(in crate::link) is_code: bool,
    pub(in crate::link) mode: Mode,
}

#[derive(Clone, Debug)]
pub(in crate::link) struct Event {
    pub(in crate::link) kind: EventKind,
    pub(in crate::link) name: Name,
    pub(in crate::link) span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::link) enum EventKind {
    /// A label, or storage.
    Label,
    Assignment,
    Use,
    /// A use of an assigned number, which the parser folds away.
    Constant,
    /// The right side of an assignment, which must lie in the same assembly file.
    AliasTarget,
    Global,
    Weak,
    Hidden,
    /// The first operand of `.symver`.
    Versioned,
    /// Both of its operands.
    Version,
    MacroDefined,
    MacroCalled,
    MacroRemoved,
    /// The path of `.incbin` or `.include`.
    File,
    End,
    /// `ldr r0, =VALUE`, with no `.ltorg` after it.
    Literal,
}

#[derive(Clone, Debug)]
pub(in crate::link) struct AsmError {
    pub(in crate::link) cause: Cause,
    pub(in crate::link) message: String,
    /// The text that it points at.
    pub(in crate::link) subject: Name,
}

impl Trace {
    pub(in crate::link) fn events(&self, kind: EventKind) -> impl Iterator<Item = &Event> {
        self.events.iter().filter(move |event| event.kind == kind)
    }
}

impl AssemblerState {
    fn of(context: &Context, known: &Self) -> Self {
        let section = context.section(context.current_section());
        let same = *known.section == section.name[..];
        Self {
            section: if same { known.section.clone() } else { section.name[..].into() },
            is_code: section.flags.contains(SectionFlags::EXECUTABLE),
            mode: context.mode(),
        }
    }
}

/// One assembly file in the making.
pub(in crate::link) struct Replay {
    assembler: Assembler,
    cpu: &'static Cpu,
    unique: usize,
    /// The state in which a file starts.
    pub(in crate::link) start: AssemblerState,
}

impl Replay {
    pub(in crate::link) fn new(
        host: &dyn Host,
        triple: &Triple,
        flavor: Flavor,
        folders: &[PathBuf],
    ) -> Self {
        let mut assembler = host.assembler(triple, folders);
        assembler.set_flavor(flavor);
        let start = AssemblerState::of(assembler.context(), &AssemblerState::default());
        Self { assembler, cpu: triple.cpu(), unique: FIRST_UNIQUE, start }
    }

    pub(in crate::link) fn sources(&self) -> &SourceMap {
        self.assembler.context().sources()
    }

    pub(in crate::link) fn state(&self) -> AssemblerState {
        AssemblerState::of(self.assembler.context(), &self.start)
    }

    /// The directives that lead from `state` back to the start.
    pub(in crate::link) fn reset_from(&self, state: &AssemblerState) -> String {
        let section = if state.section == self.start.section { "" } else { ".text\n" };
        section.to_owned() + &(self.cpu.assembly.mode_directives)(state.mode, self.start.mode)
    }

    /// Goes back to the first section and syntax, as a compiler does for its own code.
    pub(in crate::link) fn reset(&mut self) {
        let text = self.reset_from(&self.state());
        self.directives(&text);
    }

    fn directives(&mut self, text: &str) {
        if !text.is_empty() {
            self.assembler.feed("", text.as_bytes().to_vec(), &mut ());
        }
    }

    pub(in crate::link) fn feed(&mut self, fragment: &Fragment) -> Trace {
        self.unique += 1;
        let unique = self.unique.to_string();
        let mut text = fragment.text.clone();
        for range in fragment.unique.iter().rev() {
            text.splice(range.clone(), unique.bytes());
        }
        self.directives(if fragment.intel { ".intel_syntax noprefix" } else { "" });
        let earlier = self.assembler.diagnostics().len();
        let mut tracer = Tracer { unique: unique.as_bytes(), ..Tracer::default() };
        self.assembler.set_in_function(fragment.in_function);
        let span = self.assembler.feed("", text, &mut tracer);
        let mut trace = Trace { span, ..tracer.trace };
        let errors = self.assembler.diagnostics()[earlier..].iter().filter(|it| it.is_error());
        trace.errors.extend(errors.map(|error| AsmError {
            cause: error.cause,
            message: error.message.clone(),
            subject: self.sources().text(error.span).into(),
        }));
        self.directives(if fragment.intel { ".att_syntax" } else { "" });
        trace.end = self.state();
        trace.items.shrink_to_fit();
        trace.events.shrink_to_fit();
        trace
    }
}

#[derive(Default)]
struct Tracer<'a> {
    trace: Trace,
    unique: &'a [u8],
    recorded: FxHashSet<(EventKind, Name)>,
    /// What has come since the last item, and counts in the next one's hash.
    pending: FxHasher,
    /// The item that the current statement makes, if any: its label, and whether it is an instruction.
    item: Option<(Option<Name>, bool)>,
    embeds_file: bool,
    state: AssemblerState,
}

impl Tracer<'_> {
    fn record(&mut self, kind: EventKind, name: &[u8], span: Span) {
        let name = Name::from(name);
        if find(&name, self.unique).is_none() && self.recorded.insert((kind, name.clone())) {
            self.trace.events.push(Event { kind, name, span });
        }
    }

    fn record_symbol(&mut self, kind: EventKind, context: &Context, symbol: Symbol, span: Span) {
        if !context.is_numeric_label(symbol) {
            self.record(kind, context.name(symbol).as_bytes(), span);
        }
    }

    fn hash_constants(&mut self, context: &Context, text: &[u8], span: Span) {
        let words = text.split(|byte| !byte.is_ascii_alphanumeric() && !b"_.".contains(byte));
        for symbol in words.filter(|word| !word.is_empty()).filter_map(|word| context.find(word)) {
            if let mc::Definition::Equated(value) = context.definition(symbol) {
                let number = context.evaluate(value).ok().and_then(|value| value.as_constant());
                number.hash(&mut self.pending);
                self.record_symbol(EventKind::Constant, context, symbol, span);
            }
        }
    }

    /// Hashes the text as typed, where `\@` is not yet a number, and without what `%=` became.
    fn hash_text(&mut self, context: &Context, span: Span) {
        let sources = context.sources();
        let Some(location) = sources.locate(span) else { return };
        let mut text = sources.file_text(location.file).get(location.range).unwrap_or_default();
        while let Some(at) = find(text, self.unique) {
            text[..at].hash(&mut self.pending);
            text = &text[at + self.unique.len()..];
        }
        text.hash(&mut self.pending);
    }
}

/// Most texts are too short to be worth setting up a search for.
fn find(text: &[u8], number: &[u8]) -> Option<usize> {
    memchr::memchr_iter(*number.first()?, text).find(|&at| text[at..].starts_with(number))
}

impl Streamer for Tracer<'_> {
    fn label(&mut self, context: &Context, symbol: Symbol, span: Span) {
        self.record_symbol(EventKind::Label, context, symbol, span);
        self.item = Some((Some(context.name(symbol).as_bytes().into()), false));
    }

    fn common(&mut self, context: &Context, symbol: Symbol, storage: Common, span: Span) {
        // Any number of `.comm`s make one symbol.
        let kind = if storage.section.is_some() { EventKind::Label } else { EventKind::Assignment };
        self.record_symbol(kind, context, symbol, span);
    }

    fn assignment(&mut self, context: &Context, symbol: Symbol, value: &Expr, span: Span) {
        self.record_symbol(EventKind::Assignment, context, symbol, span);
        if let Some(target) = context.evaluate(value).ok().and_then(|value| value.plus) {
            self.record_symbol(EventKind::AliasTarget, context, target, span);
        }
    }

    fn reference(&mut self, context: &Context, symbol: Symbol, span: Span) {
        self.record_symbol(EventKind::Use, context, symbol, span);
    }

    fn resolved_reference(&mut self, _: &Context, _: Symbol, _: Span) {}

    fn attribute(&mut self, context: &Context, symbol: Symbol, attribute: Attribute, span: Span) {
        let kind = match attribute {
            Attribute::Global => EventKind::Global,
            Attribute::Weak => EventKind::Weak,
            Attribute::Visibility(_) => EventKind::Hidden,
            _ => return,
        };
        self.record_symbol(kind, context, symbol, span);
    }

    fn weak_reference(&mut self, context: &Context, alias: Symbol, target: Symbol, span: Span) {
        self.record_symbol(EventKind::Assignment, context, alias, span);
        self.record_symbol(EventKind::Use, context, target, span);
    }

    fn version(&mut self, context: &Context, symbol: Symbol, version: &Version, span: Span) {
        let both = [context.name(symbol).as_bytes(), b",", &version.name].concat();
        self.record(EventKind::Version, &both, span);
        self.record_symbol(EventKind::Versioned, context, symbol, span);
    }

    fn instruction(&mut self, _: &Context, _: &Instruction) {
        self.item = Some((None, true));
    }

    fn data(&mut self, _: &Context, data: &Data<'_>, span: Span) {
        if let Data::File { path, .. } = data {
            self.record(EventKind::File, path, span);
            self.embeds_file = true;
        }
        if !matches!(data, Data::Align { .. }) {
            self.item = Some((None, matches!(data, Data::Instruction { .. })));
        }
    }

    fn macro_defined(&mut self, _: &Context, name: &str, span: Span) {
        self.record(EventKind::MacroDefined, name.as_bytes(), span);
    }

    fn macro_called(&mut self, context: &Context, name: &str, span: Span) {
        self.record(EventKind::MacroCalled, name.as_bytes(), span);
        self.hash_text(context, span);
    }

    fn macro_removed(&mut self, _: &Context, name: &str, span: Span) {
        self.record(EventKind::MacroRemoved, name.as_bytes(), span);
    }

    fn include(&mut self, _: &Context, path: &[u8], span: Span) {
        self.record(EventKind::File, path, span);
    }

    fn end(&mut self, _: &Context, span: Span) {
        self.record(EventKind::End, b".end", span);
    }

    fn statement(&mut self, context: &Context, text: &[u8], span: Span) {
        if matches!(text.trim_ascii(), b".ltorg" | b".pool") {
            self.trace.events.retain(|event| event.kind != EventKind::Literal);
            self.recorded.remove(&(EventKind::Literal, "=".into()));
        }
        if let Some((label, is_instruction)) = self.item.take() {
            let mut operands = text.split(|&byte| byte == b',');
            if is_instruction && operands.any(|it| it.trim_ascii_start().starts_with(b"=")) {
                self.record(EventKind::Literal, b"=", span);
            }
            // A repair may spell the path of an `.incbin` differently.
            if !std::mem::take(&mut self.embeds_file) {
                self.hash_text(context, span);
                self.hash_constants(context, text, span);
            }
            self.state = AssemblerState::of(context, &self.state);
            let (hash_value, state) = (self.pending.finish(), self.state.clone());
            match self.trace.items.get_mut(MAX_STEPS - 1) {
                Some(last) => last.hash_value = last.hash_value.rotate_left(5) ^ hash_value,
                None => self.trace.items.push(TraceItem {
                    hash_value,
                    label,
                    is_instruction,
                    state,
                    span,
                }),
            }
        }
        self.pending = FxHasher::default();
    }
}
