//! The streamer that builds a [`Listing`].

use asmlens_targets::effects::{Destination, Effects, Flow, Machine, TargetMachine, Unmatched};
use asmlens_targets::mc::{
    Attribute, Context, Data, Expr, Instruction, Mode, SectionChange, SectionFlags, SectionId,
    Span, Streamer, Symbol, Word,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::tables::Tables;
use super::{Listing, SectionEvent, Step, StepKind};

/// The most instructions, labels and data items in a block that is analysed.
const MAX_STEPS: usize = 100_000;

/// The longest `.fill` that is decoded byte by byte.
const MAX_FILL: i64 = 64;

/// A byte of data in code.
#[derive(Clone, Copy)]
struct Byte {
    /// `None` if only the linker will know.
    value: Option<u8>,
    /// The symbol on which it then depends.
    symbol: Option<Symbol>,
    span: Span,
}

pub(crate) struct Collector<'a> {
    machine: &'a mut TargetMachine,
    listing: Listing,
    /// The instructions that have no effects, and why.
    refused: Vec<(Span, Unmatched)>,
    /// The last step of each subsection.
    tails: FxHashMap<(SectionId, u32), usize>,
    start: (SectionId, u32),
    current: (SectionId, u32),
    mode: Mode,
    /// Data in code that is yet to be decoded.
    bytes: Vec<Byte>,
    /// The symbols in the expression that is being read.
    mentions: Vec<Symbol>,
    seen: FxHashSet<Symbol>,
    tables: Tables,
}

impl<'a> Collector<'a> {
    pub(crate) fn new(machine: &'a mut TargetMachine, context: &Context) -> Self {
        let start = (context.current_section(), context.current_subsection());
        // Steps are large, so growing the list is slow.
        let mut steps = Vec::with_capacity(16);
        steps.push(Step::default());
        let listing =
            Listing { steps, modes: vec![(context.mode(), Span::NONE)], ..Listing::default() };
        Self {
            machine,
            listing,
            refused: Vec::new(),
            tails: [(start, 0)].into_iter().collect(),
            start,
            current: start,
            mode: context.mode(),
            bytes: Vec::new(),
            mentions: Vec::new(),
            seen: FxHashSet::default(),
            tables: Tables::default(),
        }
    }

    pub(crate) fn finish(mut self) -> (Listing, Vec<(Span, Unmatched)>) {
        self.decode();
        self.current = self.start;
        self.push(Step { kind: StepKind::End, ..Step::default() });
        self.listing.detours = self.tables.detours(&self.listing);
        (self.listing, self.refused)
    }

    fn is_full(&self) -> bool {
        self.listing.steps.len() >= MAX_STEPS
    }

    fn push(&mut self, step: Step) -> usize {
        if self.is_full() {
            if self.refused.is_empty() {
                let what = format!("a block beyond the limit of {MAX_STEPS} instructions");
                self.refused.push((step.span, Unmatched::Unknown(what)));
            }
            return 0;
        }
        let steps = &mut self.listing.steps;
        let at = steps.len();
        steps.push(step);
        if let Some(last) = self.tails.insert(self.current, at) {
            steps[last].next = Some(at);
        }
        at
    }

    fn push_data(&mut self, why: impl Into<String>, size: Option<u64>, span: Span) {
        self.decode();
        self.push(Step { kind: StepKind::Data(why.into()), size, span, ..Step::default() });
    }

    fn push_padding(&mut self, size: Option<u64>, span: Span) {
        self.decode();
        self.push(Step { size, span, ..Step::default() });
    }

    /// Adds an integer, an `.inst`, or one item of a fill.
    fn add_bytes(&mut self, data: &Data<'_>, value: Option<i64>, span: Span) {
        let symbol = self.mentions.first().copied();
        let bytes = self.machine.bytes_of(data, value.unwrap_or(0), self.mode).into_iter();
        self.bytes.extend(bytes.map(|byte| Byte { value: value.map(|_| byte), symbol, span }));
        self.decode_if_full();
    }

    fn decode_if_full(&mut self) {
        if self.bytes.len() > MAX_STEPS {
            self.decode();
        }
    }

    /// Turns the bytes so far into steps.
    fn decode(&mut self) {
        if self.bytes.is_empty() {
            return;
        }
        let bytes = std::mem::take(&mut self.bytes);
        let values: Vec<u8> = bytes.iter().map(|byte| byte.value.unwrap_or(0)).collect();
        let mode = if self.mode.thumb { 16 } else { self.mode.bits };
        let mut at = 0;
        while at < bytes.len() {
            let decoded = match bytes[at].value {
                Some(_) => self.machine.decode(&values[at..], Some(mode)),
                None => Err(Unmatched::Unknown("an instruction whose encoding is a symbol".into())),
            };
            let decoded = match decoded {
                Ok(decoded) => decoded,
                Err(Unmatched::Unknown(why) | Unmatched::Invalid(why)) => {
                    return self.push_data(why, Some((bytes.len() - at) as u64), bytes[at].span);
                }
            };
            let own = &bytes[at..(at + decoded.length.max(1)).min(bytes.len())];
            let mut effects = decoded.effects;
            if let Some(field) = own.iter().find(|byte| byte.value.is_none()) {
                relocate(&mut effects, field.symbol);
            }
            self.push(Step {
                kind: StepKind::Encoded,
                span: own[0].span.to(own[own.len() - 1].span),
                mnemonic: Word::new(&decoded.mnemonic).unwrap_or_default(),
                effects,
                size: Some(own.len() as u64),
                next: None,
            });
            at += own.len();
        }
    }

    fn fill(&mut self, data: &Data<'_>, count: Option<i64>, value: Option<i64>, span: Span) {
        if let Some(count @ ..=MAX_FILL) = count {
            return (0..count).for_each(|_| self.add_bytes(data, value, span));
        }
        self.decode();
        let bytes = self.machine.bytes_of(data, value.unwrap_or(0), self.mode);
        let one = self.machine.decode(&bytes, None);
        match one.is_ok_and(|one| one.effects == Effects::default()) {
            true => self.push_padding(None, span),
            false => self.push_data("data of unknown length among instructions", None, span),
        }
    }

    fn data_in_code(&mut self, context: &Context, data: &Data<'_>, span: Span) {
        let number = |expr: &Expr| context.evaluate(expr).ok()?.as_constant();
        match data {
            Data::Integer { value, .. } | Data::Instruction { size: Some(_), value } => {
                self.add_bytes(data, number(value), span);
            }
            Data::Bytes(bytes) => {
                self.bytes.extend(bytes.iter().map(|&it| Byte {
                    value: Some(it),
                    symbol: None,
                    span,
                }));
                self.decode_if_full();
            }
            Data::Fill { count, value, .. } => self.fill(data, number(count), number(value), span),
            Data::Nops(_) | Data::Align { .. } | Data::Origin(_) => self.push_padding(None, span),
            _ => self.push_data("data among instructions", None, span),
        }
    }

    fn is_in_code(&self, context: &Context) -> bool {
        context.section(self.current.0).flags.contains(SectionFlags::EXECUTABLE)
    }
}

/// Mends the effects of an instruction that was decoded with zeros in place of `symbol`.
fn relocate(effects: &mut Effects, symbol: Option<Symbol>) {
    if let Flow::Jump(to) | Flow::Branch(to) | Flow::Call(to) = &mut effects.flow
        && matches!(to, Destination::Relative(_))
    {
        *to = symbol.map_or(Destination::Unknown, |symbol| Destination::Symbol(symbol, 0));
    } else {
        effects.transfers.clear();
        effects.memory.iter_mut().for_each(|access| access.address.inexact = true);
    }
}

impl Streamer for Collector<'_> {
    fn label(&mut self, context: &Context, symbol: Symbol, span: Span) {
        self.decode();
        let kind = match self.is_in_code(context) {
            true => StepKind::Place,
            false => StepKind::Data("data".into()),
        };
        let at = self.push(Step { kind, span, size: Some(0), ..Step::default() });
        self.listing.labels.insert(symbol, at);
    }

    fn assignment(&mut self, context: &Context, symbol: Symbol, _: &Expr, _: Span) {
        self.listing.assigned.push(context.name(symbol).to_string());
    }

    fn reference(&mut self, _: &Context, symbol: Symbol, span: Span) {
        self.mentions.push(symbol);
        if self.seen.insert(symbol) {
            self.listing.references.push((symbol, span));
        } else if !self.is_full() {
            self.listing.repeated_references.push((symbol, span));
        }
    }

    fn attribute(&mut self, _: &Context, symbol: Symbol, attribute: Attribute, _: Span) {
        if matches!(attribute, Attribute::Global | Attribute::Weak) {
            self.listing.exported.insert(symbol);
        }
    }

    fn section(
        &mut self,
        context: &Context,
        section: SectionId,
        change: SectionChange,
        span: Span,
    ) {
        self.decode();
        self.tables.end_table();
        let subsection = context.current_subsection();
        self.current = (section, subsection);
        let steps_before = self.listing.steps.len();
        self.listing.sections.push(SectionEvent {
            change,
            section,
            subsection,
            steps_before,
            span,
        });
    }

    fn instruction(&mut self, context: &Context, instruction: &Instruction) {
        if self.is_full() && !self.refused.is_empty() {
            return;
        }
        self.decode();
        self.listing.last_emission = Some(instruction.span);
        let effects = self.machine.effects(instruction, context).unwrap_or_else(|why| {
            self.refused.push((instruction.span, why));
            Effects::default()
        });
        let step = Step {
            kind: StepKind::Instruction,
            span: instruction.span,
            mnemonic: instruction.mnemonic,
            effects,
            size: instruction.size.map(u64::from),
            next: None,
        };
        if step.destination().is_none() {
            self.listing.address_taken.append(&mut self.mentions);
        }
        self.push(step);
    }

    fn data(&mut self, context: &Context, data: &Data<'_>, span: Span) {
        let is_in_code = self.is_in_code(context);
        if is_in_code {
            self.data_in_code(context, data, span);
        }
        if !matches!(data, Data::Align { .. }) {
            self.listing.last_emission = Some(span);
        }
        if matches!(data, Data::Integer { .. }) {
            self.listing.address_taken.extend(self.mentions.first());
        }
        self.tables.add(&self.mentions, !is_in_code);
        self.mentions.clear();
    }

    fn mode(&mut self, _: &Context, mode: Mode, span: Span) {
        self.decode();
        self.mode = mode;
        self.listing.modes.push((mode, span));
    }

    fn macro_defined(&mut self, _: &Context, name: &str, span: Span) {
        self.listing.macros.push((name.into(), span));
    }

    fn macro_removed(&mut self, _: &Context, name: &str, _: Span) {
        self.listing.macros.retain(|(defined, _)| !defined.eq_ignore_ascii_case(name));
    }

    fn statement(&mut self, _: &Context, text: &[u8], span: Span) {
        self.mentions.clear();
        self.listing.statements.extend((!self.is_full()).then_some(span));
        let mut words = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        match (words.next(), words.next()) {
            (Some(b".altmacro"), _) => self.listing.alternate_macros = Some(span),
            (Some(b".noaltmacro"), _) => self.listing.alternate_macros = None,
            (Some(alias), Some(b".req" | b".dn" | b".qn")) => {
                self.listing.assigned.push(String::from_utf8_lossy(alias).into());
            }
            _ => {}
        }
    }
}
